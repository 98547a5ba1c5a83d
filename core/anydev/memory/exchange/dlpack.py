"""DLPack's C structures, and the capsules that carry them."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from typing import Any

import numpy as np

from anydev.errors import ArgumentError, ExchangeError
from anydev.modules.dtypes import extension_dtype
from anydev.runtime.lifetime import hide_from_collector

VERSION = (1, 0)
CPU = (1, 0)
CUDA = 2
DEFAULT_STREAMS = {2: 1, 10: 0, 13: 1}
"""The device types that have streams, each with the number of its default stream.

They are CUDA, ROCm and CUDA's managed memory. CUDA forbids 0, and ROCm forbids 1 and 2.
"""
NO_SYNC = -1
"""In place of a stream: the consumer needs no wait."""
READ_ONLY = 1
_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_BFLOAT = 4


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", ctypes.POINTER(c_int64)),
        ("strides", ctypes.POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class Unversioned(ctypes.Structure):
    _fields_ = (("tensor", Tensor), ("manager", c_void_p), ("deleter", c_void_p))
    major, flags = 1, 0


class Versioned(ctypes.Structure):
    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("manager", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", Tensor),
    )


class _ExchangeTable(ctypes.Structure):
    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("others", c_void_p * 5),
        ("current_stream", ctypes.PYFUNCTYPE(c_int32, c_int32, c_int32, ctypes.POINTER(c_void_p))),
    )


def _api(name: str, result: Any, *parameters: Any) -> Any:
    # A prototype of our own: those on `ctypes.pythonapi` are shared with every other library.
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


_is_valid = _api("PyCapsule_IsValid", ctypes.c_int, ctypes.py_object, c_char_p)
_pointer = _api("PyCapsule_GetPointer", c_void_p, ctypes.py_object, c_char_p)
_rename = _api("PyCapsule_SetName", ctypes.c_int, ctypes.py_object, c_char_p)
_DELETER = ctypes.PYFUNCTYPE(None, c_void_p)

# A capsule keeps only a pointer to its name, so these live as long as the module.
_NAMES = {
    Versioned: (b"dltensor_versioned", b"used_dltensor_versioned"),
    Unversioned: (b"dltensor", b"used_dltensor"),
}


def contents(capsule: Any) -> Versioned | Unversioned:
    """Return the structure in a capsule, without consuming it."""
    for kind, (name, _) in _NAMES.items():
        if _is_valid(capsule, name):
            return kind.from_address(_pointer(capsule, name))  # type: ignore[return-value]
    raise ExchangeError("__dlpack__ did not return an unused DLPack capsule")


def exchange_table(kind: type) -> int:
    """Return the address of the C functions that a type of array offers, or 0."""
    capsule, name = getattr(kind, "__dlpack_c_exchange_api__", None), b"dlpack_exchange_api"
    address = _pointer(capsule, name) if _is_valid(capsule, name) else 0
    return address if address and _ExchangeTable.from_address(address).major == VERSION[0] else 0


def stream_getter(table: int) -> Callable[[int, int], int]:
    """Return the function of an exchange table that gives a device's current stream."""
    function = _ExchangeTable.from_address(table).current_stream

    def current_stream(device_type: int, device_id: int) -> int:
        stream = c_void_p()
        function(device_type, device_id, stream)  # it sets Python's error if it fails
        return stream.value or 0

    return current_stream


class Consumed:
    """A tensor taken out of its capsule. Dropping this calls the producer's deleter, once."""

    _deleter: Any = None  # until the capsule is ours

    def __init__(self, capsule: Any, managed: Versioned | Unversioned) -> None:
        self._address = ctypes.addressof(managed)
        _rename(capsule, _NAMES[type(managed)][1])
        self._deleter = _DELETER(managed.deleter) if managed.deleter else None
        hide_from_collector(self)

    def __del__(self) -> None:
        if self._deleter is not None:
            self._deleter(self._address)


def type_code(dtype: np.dtype[Any]) -> int:
    """Return DLPack's code for a dtype."""
    if dtype.name == "bfloat16":
        return _BFLOAT
    if dtype.kind not in _CODES or dtype.itemsize > (16 if dtype.kind == "c" else 8):
        raise ExchangeError(f"DLPack has no type for {dtype}. Share buffer.view(dtype='uint8').")
    return _CODES[dtype.kind]


def dtype_of(code: int, bits: int, lanes: int) -> np.dtype[Any]:
    """Return the dtype for DLPack's description of one."""
    if (code, bits, lanes) == (_BFLOAT, 16, 1):
        return extension_dtype("bfloat16", ArgumentError)
    for kind, known in _CODES.items():
        sizes = {"b": (8,), "f": (16, 32, 64), "c": (64, 128)}.get(kind, (8, 16, 32, 64))
        if code == known and bits in sizes and lanes == 1:
            return np.dtype(f"{kind}{bits // 8}")
    raise ExchangeError(
        f"NumPy has no dtype for DLPack's code {code} with {bits} bits and {lanes} lanes"
    )
