"""`host-debug` names the kernel, the source line and the work-item of a fault."""

import re

import numpy as np
import pytest
from compiler.corpus import FOLDER

import anydev

PATH = FOLDER / "faults.cl"


@pytest.fixture(scope="module")
def module():
    return anydev.device("host-debug").load(PATH, options=["-w"])


def place(mark):
    (number,) = (n for n, line in enumerate(PATH.read_text().splitlines(), 1) if mark in line)
    return f"{PATH}:{number}"


def fault(kernel, *args, size=64, block=16):
    with pytest.raises(anydev.LaunchError) as caught:
        kernel(*args, size=size, block=block)
    assert f"kernel '{kernel.name}'" in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("name", "item", "access", "where", "size"),
    [
        ("past_the_end", 40, "write of 4 bytes at offset 160", "global argument 'a'", 160),
        ("before_the_start", 0, "read of 4 bytes at offset -4", "global argument 'a'", 160),
        ("in_a_helper", 20, "read of 4 bytes at offset 160", "global argument 'a'", 160),
        ("in_a_builtin", 37, "read of 16 bytes at offset 148", "global argument 'a'", 160),
        ("atomically", 40, "atomic update of 4 bytes at offset 160", "global argument 'a'", 160),
        ("whole_struct", 13, "write of 12 bytes at offset 156", "global argument 'a'", 160),
        ("local_array", 15, "read of 4 bytes at offset 64", "local variable 'tile'", 64),
        ("private_array", 3, "write of 4 bytes at offset 12", "private variable 'few'", 12),
        ("constant_array", 2, "read of 2 bytes at offset 4", "constant variable 'PAIR'", 4),
        ("either_array", 5, "write of 4 bytes at offset 20", "private variable 'small'", 16),
    ],
)
def test_an_access_out_of_bounds(module, name, item, access, where, size):
    message = fault(module[name], np.zeros(40, np.int32))
    assert f"{place(f'/* {name} */')}, work-item ({item}, 0, 0): out-of-bounds" in message
    assert f"{where}, which has {size} bytes" in message
    if name != "in_a_builtin":  # The library may split a vector's access.
        assert access in message


def test_the_bounds_are_those_of_the_view_and_nothing_beyond_is_written(module):
    whole = anydev.device("host-debug").zeros(100, "int32")
    assert "which has 40 bytes" in fault(module["past_the_end"], whole[10:20])
    assert not whole.numpy()[20:].any()
    module["past_the_end"](whole, size=100)
    assert whole.numpy().all()


def test_a_null_pointer(module):
    assert "which has 0 bytes" in fault(module["past_the_end"], None)


def test_a_local_argument_in_two_dimensions(module):
    message = fault(module["local_argument"], anydev.Local(10, "int32"), size=(8, 8), block=(4, 4))
    assert "work-item (2, 2, 0)" in message and "local argument 'room'" in message


def test_a_barrier_that_some_work_items_miss(module):
    message = fault(module["missed_barrier"], np.zeros(64, np.int32))
    assert f"work-item (32, 0, 0) waits at {place('/* missed */')}" in message
    assert "work-item (40, 0, 0) returned" in message


def test_work_items_at_different_barriers(module):
    message = fault(module["different_barriers"], np.zeros(64, np.int32))
    assert re.findall(r"\((\d+), 0, 0\) waits at (.*?:\d+)", message) == [
        ("0", place("/* even */")),
        ("1", place("/* odd */")),
    ]


@pytest.mark.parametrize("use", ["*o = read_imagei(a, at).x;", "write_imagei(b, at, (int4)(1));"])
def test_an_image_used_as_the_wrong_type_where_only_the_run_can_tell(use):
    dev = anydev.device("host-debug")
    kernel = dev.compile(f"""
        kernel void k(global int* o, read_only image2d_t a, write_only image2d_t b, int whole) {{
            int2 at = (int2)(0);
            if (whole) {use}
            else write_imagef(b, at, read_imagef(a, at) + 1);
        }}""")["k"]
    a, b = (dev.zeros((1, 1, 4), "float32", "global.texture") for _ in "ab")
    with pytest.raises(anydev.LaunchError, match=r"<source>:4, .* does not hold signed integers"):
        kernel(None, a, b, 1, size=1)
    kernel(None, a, b, 0, size=1)
    assert (b.numpy() == 1).all()
