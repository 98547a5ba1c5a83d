import ctypes
import threading
from pathlib import Path

import numpy as np
import pytest
from backends.host.rig import KERNELS, Gate

import anydev

SOURCE = Path(__file__).with_name("functions.c")


@pytest.fixture(params=[True, False], ids=["optimized", "unoptimized"])
def module(request, dev):
    return dev.load(SOURCE, optimize=request.param)


def test_signatures_come_from_the_compiler(module):
    described = [(p.name, p.dtype, p.pointer, p.const) for p in module["saxpy"].signature]
    assert described == [
        ("y", np.float32, True, False),
        ("x", np.float32, True, True),
        ("a", np.float32, False, False),
        ("n", np.uint64, False, False),
    ]
    assert "helper" not in module.kernels
    with pytest.raises(anydev.ArgumentError, match="float64"):
        module["saxpy"](np.zeros(2), np.zeros(2, "float32"), 1, 2)


def test_buffers_and_arrays(dev, module):
    y = dev.upload(np.ones(100, "float32"))
    assert module["saxpy"](y, np.arange(100, dtype="float32"), 2, 100) is None
    np.testing.assert_array_equal(y.numpy(), 1 + 2 * np.arange(100))
    assert module["trace"](2, np.eye(3, dtype="float32")) == 3
    assert module["is_null"](None) and not module["is_null"](y)


def test_numbers_of_every_width(module):
    args = (-128, 0.5, 255, 0.25, -32768, 65535, -(2**31), 2**32 - 1, -(2**40), True, 1)
    args += (1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.5)
    assert module["mixed"](*args) == sum(args)
    assert module["largest"]() == 2**64 - 1
    assert module["negate"](5) == -5
    assert module["rotate"](1 + 2j) == -2 + 1j


def test_structs_and_vectors_by_value(module):
    assert tuple(module["scale"]((1, 2, 3), 2)) == (2, 4, 6)
    assert tuple(module["update"]((1, 0.5), 2)) == (2, 2.5)
    record = module["heavier"]((3, 1.5, (0, 0, 10)))
    assert (record["tag"], record["weight"], record["values"][2]) == (3, 14.5, 10)
    assert module["unpack"]((1, 70000)) == 70001
    assert list(module["twice"]((1, 2, 3, 4))) == [2, 4, 6, 8]


def test_libc_and_libm(module):
    values = np.array([5, 1, 3], "int32")
    assert module["use_libc"](values, 3, np.frombuffer(b"four\0", "int8")) == 28
    assert values.tolist() == [1, 3, 5]
    assert module["cbrt"](8) == -8


def test_the_address_can_be_called_from_c(module):
    assert ctypes.CFUNCTYPE(ctypes.c_int8, ctypes.c_int8)(module["negate"].address)(3) == -3


def test_a_variadic_function_has_only_an_address(module):
    assert module["first"].address
    with pytest.raises(anydev.UnsupportedError, match="variable arguments"):
        module["first"](1)


def test_each_load_has_its_own_variables(dev):
    one, other = dev.load(SOURCE), dev.load(SOURCE)
    assert [one["count_calls"](), one["count_calls"](), other["count_calls"]()] == [1, 2, 1]
    assert one.globals["calls"].numpy() == 2
    table = one.globals["table"]
    assert (table.shape, table.dtype) == ((2, 3), np.float32)
    table[1].fill(9)
    assert (one["table_at"](1, 2), other["table_at"](1, 2)) == (9, 6)


def test_a_call_waits_for_its_stream(dev):
    y, x, saxpy = dev.zeros(4, "float32"), dev.zeros(4, "float32"), dev.load(SOURCE)["saxpy"]
    with Gate(dev.load(KERNELS)) as gate:
        x.fill(3)
        threading.Timer(0.05, gate.open).start()
        saxpy(y, x, 1, 4)
    assert y.numpy().tolist() == [3] * 4


def test_two_modules_may_define_one_symbol(dev):
    source = "int value(void) { return V; }"
    modules = [dev.compile(source, "c", defines={"V": value}) for value in (1, 2, 1)]
    assert [module["value"]() for module in modules] == [1, 2, 1]
    addresses = [module["value"].address for module in modules]
    assert addresses[0] == addresses[2] != addresses[1]


def test_an_unresolved_symbol_is_named(dev):
    with pytest.raises(anydev.ModuleError, match=r"unresolved.*nowhere_defined"):
        dev.compile("int nowhere_defined(void); int f(void) { return nowhere_defined(); }", "c")


def test_an_error_has_the_users_file_and_line(dev, tmp_path):
    path = tmp_path / 'my "é" \\file.c'
    path.write_bytes(b"\xef\xbb\xbfint f(void) {\r\n  return missing;\r\n}")
    with pytest.raises(anydev.CompileError) as caught:
        dev.load(path)
    assert f"{path.name}:2:" in caught.value.log


def test_a_header_found_through_options_is_a_dependency(dev, tmp_path):
    header = tmp_path / "my é #1 $dir" / "value.h"
    header.parent.mkdir()
    for value in (1, 2):
        header.write_text(f"#define V {value}\n")
        options = ["-include", str(header)]
        assert dev.compile("int f(void) { return V; }", "c", options=options)["f"]() == value


@pytest.mark.parametrize("options", [["--no-such-option"], ["-E"], ["-fsyntax-only"]])
def test_options_that_cannot_work(dev, options):
    with pytest.raises(anydev.CompileError):
        dev.compile("int f(void) { return 1; }", "c", options=options)


def test_a_cast_to_a_vector_takes_an_array_at_any_address(dev):
    source = """
        typedef float wide __attribute__((vector_size(64)));
        void twice(float* p) { *(wide*)p *= 2; }"""
    for start in range(4):
        dev.compile(source, "c")["twice"](array := np.ones(20, "float32")[start:][:16])
        assert (array == 2).all()


def test_what_has_no_effect_is_in_the_log(dev):
    source = "int f(void) {\n#pragma omp parallel\n{}\nreturn A + B; }"
    module = dev.compile(source, "c", options=["-DA=1 -DB=2 -Werror -Wl,--no-undefined"])
    assert module["f"]() == 3 and "pragma omp" in module.log and "--no-undefined" in module.log
    assert "-O1 had no effect" in dev.load(module.binary, options=["-O1"]).log
