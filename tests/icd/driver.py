"""Calls the platform's library in this process, with no loader and no change to the environment.

PyOpenCL works on its handles all the same, since a loader only follows a handle to its table.
"""

import ctypes
import os
import re
import struct
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest

import anydev
from anydev_icd.errors import Code
from anydev_icd.native import building
from anydev_icd.native.table import ENTRIES
from anydev_icd.objects.devices import Device

HEADERS = Path(sys.prefix, "include/CL")
SOURCE = Path(__file__).with_name("kernels.cl").read_text()
CUDA = pytest.param("cuda", marks=pytest.mark.gpu)
MEM = cl.mem_flags

WORD = ctypes.c_size_t
OBJECT_CALLBACK = ctypes.CFUNCTYPE(None, WORD, WORD)
EVENT_CALLBACK = ctypes.CFUNCTYPE(None, WORD, ctypes.c_int32, WORD)
ERROR_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_char_p, WORD, WORD, WORD)

_ENTRIES = {entry.name: entry for entry in ENTRIES}
_TYPES = {"w": ctypes.c_uint64, "u": ctypes.c_uint32, "i": ctypes.c_int32}


class Failure(Exception):
    """A call returned an error. `code` is its name, and `result` is what came with it."""

    def __init__(self, code, result):
        self.code, self.result = Code(code).name, result
        super().__init__(self.code)


@cache
def library():
    path = Path(os.environ["ANYDEV_CACHE_DIR"], f"{os.getpid()}-{building.LIBRARY}")
    path.write_bytes(building.library())
    loaded = ctypes.CDLL(str(path))
    with pytest.MonkeyPatch.context() as patch:  # each is read only on first use
        patch.setenv("ANYDEV_ICD_PREFIX", sys.prefix)
        patch.setenv("ANYDEV_ICD_TARGET", "host")
        platform, count = WORD(), ctypes.c_uint32()
        assert loaded.clGetPlatformIDs(1, ctypes.byref(platform), None) == 0
        assert loaded.clGetDeviceIDs(platform, WORD(1), 0, None, ctypes.byref(count)) == 0
    return loaded


@cache
def device(target):
    """Return a device of the platform. It lists only `host`, so that tests pay for no other."""
    if target == "host":
        call("clGetDeviceIDs", 0, cl.device_type.ALL, 1, found := WORD(), None)
        return cl.Device.from_int_ptr(found.value)
    library()
    return cl.Device.from_int_ptr(Device(anydev.device(target)).handle)


def _number(value, kept):
    """Turn an argument into an integer. A list or a tuple becomes an array of words."""
    if value is None or isinstance(value, int):
        return value or 0
    if hasattr(value, "int_ptr"):
        return value.int_ptr
    if isinstance(value, ctypes._CFuncPtr):
        return ctypes.cast(value, ctypes.c_void_p).value
    if isinstance(value, list | tuple):
        value = np.array([_number(each, kept) for each in value], np.uint64)
    elif isinstance(value, str | bytes):
        value = ctypes.create_string_buffer(value.encode() if isinstance(value, str) else value)
    elif isinstance(value, np.generic):
        value = np.array(value)
    kept.append(value)
    return value.ctypes.data if isinstance(value, np.ndarray) else ctypes.addressof(value)


def call(name, *args):
    """Call a function, less its pointer for the error code. Return what it makes, or raise."""
    entry, kept, code = _ENTRIES[name], [], ctypes.c_int32()
    given = [_TYPES[c](_number(arg, kept)) for c, arg in zip(entry.letters, args, strict=True)]
    function = library()[name]
    if entry.kind in ("object", "address"):
        function.restype = WORD
        result = function(*given, ctypes.byref(code))
    else:
        result, code.value = None, function(*given)
    if code.value:
        raise Failure(code.value, result)
    return result


def code(name, *args):
    """Return the name of a call's code."""
    try:
        call(name, *args)
    except Failure as failure:
        return failure.code
    return "SUCCESS"


def code_of(function, *args, **keywords):
    """Return the name of the code with which a function fails, be it PyOpenCL's or one of these."""
    with pytest.raises((cl.Error, Failure)) as caught:
        function(*args, **keywords)
    found = caught.value.code
    return found if isinstance(found, str) else Code(found).name


def info(name, *args):
    """Return the bytes that answer a query."""
    call(name, *args, 0, None, size := WORD())
    call(name, *args, size.value, data := ctypes.create_string_buffer(size.value), None)
    return data.raw


def number(name, *args):
    """Return the integer that answers a query."""
    data = info(name, *args)
    return struct.unpack({4: "i", 8: "Q"}[len(data)], data)[0]


@cache
def constants():
    """Return the numbers that cl.h defines, by their names without `CL_`."""
    found = re.findall(r"#define CL_(\w+) +(-?\d+|0x\w+)\s", (HEADERS / "cl.h").read_text())
    return {name: int(value, 0) for name, value in found}


def create(context, source):
    """Make a program. PyOpenCL's own class would keep binaries in the user's cache."""
    handle = call("clCreateProgramWithSource", context, 1, [source], None)
    return cl._cl._Program.from_int_ptr(handle, False)


def build(context, source=SOURCE, options=""):
    program = create(context, source)
    call("clBuildProgram", program, 0, None, options, None, None)
    return program


def kernel(program, name, *args):
    """Make a kernel, and set its first arguments."""
    made = cl.Kernel.from_int_ptr(call("clCreateKernel", program, name), False)
    for at, arg in enumerate(args):
        made.set_arg(at, arg)
    return made


def launch(queue, program, name, size, *args, block=None, offset=None, wait_for=None):
    size = size if isinstance(size, tuple) else (size,)
    made = kernel(program, name, *args)
    return cl.enqueue_nd_range_kernel(queue, made, size, block, offset, wait_for)


def upload(context, array, flags=0):
    return cl.Buffer(context, MEM.COPY_HOST_PTR | flags, hostbuf=np.ascontiguousarray(array))


def download(queue, buffer, dtype="i4", **keywords):
    found = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
    cl.enqueue_copy(queue, found, buffer, **keywords)
    return found


def placed(array, past):
    """Copy an array to an address that is `past` bytes after a multiple of 128."""
    room = np.zeros(array.nbytes + 256, np.uint8)
    found = room[-room.ctypes.data % 128 + past :][: array.nbytes].view(array.dtype)
    found[:] = array.ravel()
    return found.reshape(array.shape)


def noise(*shape, dtype="u1"):
    """Return numbers below 100 that fit any dtype, and follow no pattern."""
    return np.random.default_rng(shape).integers(0, 100, shape).astype(dtype)
