"""`anydev_launch.h` compiles, and describes what `Launch.packed` makes."""

import ctypes
import struct
from importlib.resources import files
from pathlib import Path

import pytest

import anydev
from anydev.plugin import KernelInfo, Launch, LocalMemory, Region, Sampler

Words = ctypes.c_uint64 * 16
LaunchFunction = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 4)


@pytest.mark.parametrize("language", ["c", "c++"])
def test_c_reads_a_packed_launch_through_the_header(language):
    module = anydev.device("host").compile(
        Path(__file__).with_name("read_launch.c").read_text(),
        language,
        include_dirs=[str(files("anydev.plugin"))],
        options=["-Wall", "-Wextra", "-Wpedantic"],
    )
    assert not module.log
    sampler = Sampler(True, "repeat", "linear")
    args = (Region(4096, 16, 40), struct.pack("I", 77), LocalMemory(32, 64), sampler)
    launch = Launch(None, KernelInfo(name="k"), (4, 5, 6), (7, 8, 9), 3, 96, args)
    shape, out = Words(*launch.grid, *launch.block, launch.dims, launch.shared), Words()
    items = (ctypes.c_char_p * 5)(*launch.packed())
    assert LaunchFunction(int(module["reader_address"]()))(out, 11, shape, items) == 0
    assert list(out) == [11, 4, 5, 6, 7, 8, 9, 3, 96, 4112, 40, 77, 32, 64, int(sampler), 3]
