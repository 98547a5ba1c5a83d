"""Host functions: called once, on the caller's thread, through a thunk that knows their ABI.

A thunk is `void thunk(void **args, void *result, void *function)`. The compiler plugin adds one for
each function of a source. For a binary, one is generated from the signature that the user gave.
"""

from __future__ import annotations

import ctypes
import functools
from ctypes import c_bool, c_char_p, c_size_t, c_void_p
from typing import Any

from anydev.plugin import (
    ArgumentError,
    KernelInfo,
    Launch,
    LaunchError,
    Parameter,
    UnsupportedError,
    Zig,
    hookimpl,
)
from anydev_host import linking, machine
from anydev_host.modules import Module

_POINTER = Parameter(name="", pointer=True, space="global")
_MESSAGE_BYTES = 1024


@functools.cache
def _caller() -> Any:
    prototype = ctypes.CFUNCTYPE(
        c_bool, c_void_p, c_void_p, c_size_t, c_void_p, c_char_p, c_char_p, c_size_t
    )
    return prototype(linking.support_library("support/call.cpp").address("host_call"))


@functools.cache
def _load_thunk(text: str) -> int:
    # Wide vectors travel in the widest registers that this machine has.
    options = Zig().target_options(machine.architecture(), machine.processor().extensions)
    return linking.generated_library(text, *options, "-fexceptions").address("thunk")


def _size(parameter: Parameter | None) -> int:
    if parameter is None:
        return 0
    return 8 if parameter.pointer or parameter.dtype is None else parameter.dtype.itemsize


class Function:
    def __init__(self, module: Module, info: KernelInfo) -> None:
        self.info = info
        self.address = module.address(info.extra.get("address") or info.symbol or info.name)
        self._own_thunk = module.address(info.extra["thunk"]) if "thunk" in info.extra else None
        self._plan: tuple[object, int, Any] | None = None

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
        plan = self._plan
        if plan is None or plan[0] is not parameters:
            plan = self._plan = (parameters, *self._prepare(parameters, info.returns))
        _, thunk, sizes = plan
        block = b"".join(
            item[:size] for item, size in zip(launch.packed()[:-1], sizes, strict=False)
        )
        output = ctypes.create_string_buffer(max(sizes[-1], _MESSAGE_BYTES))
        if not _caller()(thunk, self.address, len(parameters), sizes, block, output, len(output)):
            text = output.value.decode(errors="replace")
            raise LaunchError(f"{info.name} threw a C++ exception: {text}")
        return None if info.returns is None else output.raw[: sizes[-1]]

    def _prepare(
        self, parameters: tuple[Parameter, ...], returns: Parameter | None
    ) -> tuple[int, Any]:
        sizes = (c_size_t * (len(parameters) + 1))(*map(_size, parameters), _size(returns))
        if self._own_thunk:
            return self._own_thunk, sizes
        from anydev_host.thunks import write_thunk

        return _load_thunk(write_thunk(parameters, returns)), sizes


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
