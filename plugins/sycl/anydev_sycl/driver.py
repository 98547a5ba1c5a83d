"""dpctl's C interface.

It works on bare addresses, which dpctl's Python classes do not, and nothing that it makes has a
finalizer to run at exit. It catches SYCL's exceptions and returns null.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_size_t, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from typing import Any

from dpctl import _sycl_queue

# A search of the extension's symbols covers the libraries that it needs, libsycl among them.
_library = ctypes.CDLL(_sycl_queue.__file__)

PROFILING, IN_ORDER = 1, 2
UNKNOWN_STATUS, COMPLETE = 0, 3


def address(name: str) -> int:
    """Return the address of a function of dpctl's or of libsycl's."""
    return ctypes.cast(_library[name], c_void_p).value or 0


def _function(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    return ctypes.CFUNCTYPE(result, *parameters)(address(f"DPCTL{name}"))


_REF = c_void_p

allocators = {
    scope: _function(f"aligned_alloc_{kind}", c_void_p, c_size_t, c_size_t, _REF)
    for scope, kind in (("global", "device"), ("shared", "shared"), ("host", "host"))
}
free = _function("free_with_queue", None, c_void_p, _REF)
memcpy = _function("Queue_Memcpy", _REF, _REF, c_void_p, c_void_p, c_size_t)
fills = {
    size: _function(f"Queue_Fill{8 * size}", _REF, _REF, c_void_p, value, c_size_t)
    for size, value in ((1, c_uint8), (2, c_uint16), (4, c_uint32), (8, c_uint64), (16, c_char_p))
}

queue_create = _function("Queue_Create", _REF, _REF, _REF, c_void_p, c_int)
queue_copy = _function("Queue_Copy", _REF, _REF)
queue_delete = _function("Queue_Delete", None, _REF)
barrier = _function("Queue_SubmitBarrierForEvents", _REF, _REF, c_void_p, c_size_t)

event_status = _function("Event_GetCommandExecutionStatus", c_int, _REF)
event_wait = _function("Event_Wait", None, _REF)
event_end = _function("Event_GetProfilingInfoEnd", c_uint64, _REF)
event_copy = _function("Event_Copy", _REF, _REF)
event_delete = _function("Event_Delete", None, _REF)

bundle_from_spirv = _function(
    "KernelBundle_CreateFromSpirv", _REF, _REF, _REF, c_char_p, c_size_t, c_char_p
)
bundle_kernel = _function("KernelBundle_GetKernel", _REF, _REF, c_char_p)
bundle_delete = _function("KernelBundle_Delete", None, _REF)

kernel_count = _function("Kernel_GetNumArgs", c_size_t, _REF)
kernel_max_threads = _function("Kernel_GetWorkGroupSize", c_size_t, _REF)
kernel_private_bytes = _function("Kernel_GetPrivateMemSize", c_size_t, _REF)
kernel_delete = _function("Kernel_Delete", None, _REF)


def wrap(module: Any, maker: str, *args: Any) -> Any:
    """Wrap a copy of a C reference in a dpctl object, by the Cython function named `maker`."""
    capsule = ctypes.py_object(module.__pyx_capi__[maker])
    api = ctypes.pythonapi
    name = ctypes.PYFUNCTYPE(c_char_p, ctypes.py_object)(("PyCapsule_GetName", api))(capsule)
    pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(("PyCapsule_GetPointer", api))
    return ctypes.PYFUNCTYPE(ctypes.py_object, *map(type, args))(pointer(capsule, name))(*args)
