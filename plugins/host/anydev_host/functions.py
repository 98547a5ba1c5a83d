"""Host functions: called once, on the caller's thread, through a thunk that knows their ABI.

A thunk is `void thunk(void **args, void *result, void *function)`. The compiler plugin adds one for
each function of a source. For a binary, one is generated from the signature that the user gave.
"""

from __future__ import annotations

import ctypes
import functools
from ctypes import c_char_p, c_int, c_size_t, c_void_p

from anydev.plugin import (
    ArgumentError,
    KernelInfo,
    Launch,
    LaunchError,
    NativeLaunch,
    Parameter,
    Region,
    UnsupportedError,
    Zig,
    hookimpl,
)
from anydev_host import linking, machine, runtime, systems
from anydev_host.modules import Module
from anydev_host.systems.toolchain import PACKAGE

_POINTER = Parameter(name="", pointer=True, space="global")
_MESSAGE_BYTES = 1024
_CALLER = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p, c_void_p)


class _Plan(ctypes.Structure):
    _fields_ = (
        ("thunk", c_void_p),
        ("function", c_void_p),
        ("count", c_size_t),
        ("sizes", ctypes.POINTER(c_size_t)),
        ("flush", c_void_p),
    )


@functools.cache
def _caller() -> int:
    return linking.own_library([PACKAGE / "call.cpp"]).address("host_call")


@functools.cache
def _load_thunk(text: str) -> int:
    # Wide vectors travel in the widest registers that this machine has.
    options = Zig().target_options(systems.architecture(), machine.processor().extensions)
    return linking.own_library([text], *options, "-fexceptions").address("thunk")


def _size(parameter: Parameter | None) -> int:
    if parameter is None:
        return 0
    return 8 if parameter.pointer or parameter.dtype is None else parameter.dtype.itemsize


class Function:
    def __init__(self, module: Module, info: KernelInfo) -> None:
        self.info = info
        self.address = module.address(info.extra.get("address") or info.symbol or info.name)
        self._own_thunk = module.address(info.extra["thunk"]) if "thunk" in info.extra else None
        self._sanitize = module.sanitize
        self._plan: tuple[object, _Plan] | None = None

    def __int__(self) -> int:
        return self.address

    def call(self, launch: Launch) -> bytes | None:
        info = launch.info
        if refusal := info.extra.get("refusal"):
            raise UnsupportedError(
                f"{info.name} {refusal}, so it cannot be called from Python; call it from a "
                "function that takes numbers, plain structs and pointers, or use its .address"
            )
        parameters = _assume_pointers(launch) if info.parameters is None else info.parameters
        plan = self._plan_for(parameters, info.returns)
        if self._sanitize:
            _share_arguments(launch)
        result_bytes = plan.sizes[plan.count]
        output = ctypes.create_string_buffer(max(result_bytes, _MESSAGE_BYTES))
        items = (c_char_p * (plan.count + 2))(*launch.packed(), ctypes.addressof(output))
        if _CALLER(_caller())(ctypes.byref(plan), None, None, items):
            raise LaunchError(f"{info.name} {output.value.decode(errors='replace')}")
        return None if info.returns is None else output.raw[:result_bytes]

    def offer(self) -> NativeLaunch | None:
        """Let the core's C launcher make the calls."""
        if self.info.parameters is None or self.info.extra.get("refusal") or self._sanitize:
            return None
        plan = self._plan_for(self.info.parameters, self.info.returns)
        return NativeLaunch(function=_caller(), context=ctypes.addressof(plan), owner=plan)

    def _plan_for(self, parameters: tuple[Parameter, ...], returns: Parameter | None) -> _Plan:
        if (known := self._plan) is None or known[0] is not parameters:
            sizes = (c_size_t * (len(parameters) + 1))(*map(_size, parameters), _size(returns))
            thunk = self._own_thunk or _generate_thunk(parameters, returns)
            plan = _Plan(thunk, self.address, len(parameters), sizes, runtime.shared().flush)
            known = self._plan = parameters, plan
        return known[1]


def _share_arguments(launch: Launch) -> None:
    """Count a call's buffers as written for good, since the function may keep their addresses."""
    from anydev_host.sanitizer import written

    for arg in launch.args:
        if isinstance(arg, Region):
            written.forget(arg.address, arg.nbytes)


def _generate_thunk(parameters: tuple[Parameter, ...], returns: Parameter | None) -> int:
    from anydev_host.thunks import write_thunk

    return _load_thunk(write_thunk(parameters, returns))


def _assume_pointers(launch: Launch) -> tuple[Parameter, ...]:
    if any(isinstance(arg, bytes) for arg in launch.args):
        raise ArgumentError(
            f"the types of {launch.info.name}'s parameters are unknown, and a C function takes "
            f"integers and floats in different registers; load it with "
            f"signatures={{{launch.info.name!r}: 'float* y, float a, int n'}}"
        )
    return (_POINTER,) * len(launch.args)


@hookimpl
def anydev_function_address(kernel: Function) -> int:
    return kernel.address
