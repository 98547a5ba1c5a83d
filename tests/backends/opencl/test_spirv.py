import contextlib
import struct

import numpy as np
import pytest
from backends.opencl.drivers import SPIRV
from hypothesis import given
from hypothesis import strategies as st

import anydev
from anydev.plugin import describe_spirv


def test_signatures_blocks_and_barriers_are_read():
    saxpy, reverse, settle = describe_spirv(SPIRV)
    assert [(p.name, p.dtype, p.pointer, p.const) for p in saxpy.parameters] == [
        ("y", "f4", True, False),
        ("x", "f4", True, True),
        ("a", "f4", False, False),
        ("n", "u4", False, False),
    ]
    assert (saxpy.block, saxpy.cooperative) == (None, False)
    assert (reverse.block, reverse.cooperative) == ((4, 1, 1), True)
    out, settings, offset, scratch = settle.parameters
    assert out.dtype == offset.dtype == np.dtype(("f4", (4,)))
    assert (settings.dtype.itemsize, settings.alignment, settings.pointer) == (32, 16, False)
    assert (offset.lanes, scratch.space) == (3, "local")


def test_without_type_names_a_pointer_to_integers_takes_anything():
    _, reverse, _ = describe_spirv(SPIRV.replace(b"kernel_arg_type", b"something_else_"))
    assert reverse.parameters[0].dtype is None


def test_every_truncation_is_refused():
    for length in [1, 7, *range(0, len(SPIRV), 4)]:
        with pytest.raises(anydev.ModuleError):
            describe_spirv(SPIRV[:length])


def test_a_shader_is_refused():
    physical, logical = (struct.pack("<4I", 3 << 16 | 14, *m, 0)[:12] for m in [(2, 2), (0, 1)])
    with pytest.raises(anydev.ModuleError, match="shader"):
        describe_spirv(SPIRV.replace(physical, logical))


@given(st.dictionaries(st.integers(0, len(SPIRV) - 1), st.integers(0, 255), max_size=8))
def test_damage_raises_nothing_else(changes):
    data = bytes(changes.get(index, byte) for index, byte in enumerate(SPIRV))
    with contextlib.suppress(anydev.ModuleError):
        assert describe_spirv(data)
