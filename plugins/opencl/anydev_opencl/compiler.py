"""The driver's compiler: making a built program from text, a binary or SPIR-V."""

from __future__ import annotations

import ctypes
import os
from typing import Any

import pyopencl as cl
from pyopencl._cl import _create_program_with_il, _Program

from anydev.plugin import CompileError, ModuleError, Source, driver_input
from anydev_opencl import driver
from anydev_opencl.errors import check, status_name

# `_Program` is the class beneath `pyopencl.Program`. Unlike that, it has no cache, adds no options
# and prints no warnings.


def build_source(context: Any, source: Source) -> tuple[Any, str]:
    """Compile OpenCL C, and return the program and the compiler's warnings."""
    with driver_input(source) as given:
        program = _Program(context, given.text)
        status = _build(program, given.option_line)
        if status and b"ptxas" in _log(program, context):
            # NVIDIA's driver writes bad PTX for a kernel with no parameters, so ask for less.
            plain = tuple(word for word in given.options if word != "-cl-kernel-arg-info")
            program = _Program(context, given.text)
            status = _build(program, given._replace(options=plain).option_line)
    log = given.readable(_log(program, context))
    if status == cl.status_code.INVALID_BUILD_OPTIONS:
        raise CompileError(f"the OpenCL driver refused the options {list(source.options)}", log)
    if status:
        raise CompileError(f"the OpenCL driver could not compile {source.name}", log)
    return program, log


def build_binary(context: Any, format_name: str, data: bytes) -> Any:
    """Load SPIR-V or a driver's own binary. The driver trusts it, and may crash on a bad one."""
    try:
        if format_name == "spirv":
            program = _create_program_with_il(context, data)
        else:
            program = _Program(context, context.devices, [data])
    except cl.Error as error:
        status, log = error.code, b""
    else:
        status = _build(program, "-cl-kernel-arg-info")
        if not status:
            return program
        log = _log(program, context)
    raise ModuleError(
        f"the OpenCL driver refused this {format_name} module with {status_name(status)}. It may "
        f"be damaged, or made for another device.\n{log.decode(errors='replace')}".rstrip("\0\n")
    )


def binary_of(program: Any) -> bytes:
    """Return the driver's binary of a built program. PoCL generates all its code to answer."""
    size = ctypes.c_size_t()
    _query(program, cl.program_info.BINARY_SIZES, size)
    binary = ctypes.create_string_buffer(size.value)
    _query(program, cl.program_info.BINARIES, ctypes.c_void_p(ctypes.addressof(binary)))
    return binary.raw


def _query(program: Any, what: int, answer: Any) -> None:
    status = driver.program_info(
        program.int_ptr, what, ctypes.sizeof(answer), ctypes.byref(answer), None
    )
    check(status, "give a program's binary")


def _build(program: Any, options: str) -> int:
    return driver.build_program(program.int_ptr, 0, None, os.fsencode(options), None, None)


def _log(program: Any, context: Any) -> bytes:
    """Read the log as bytes: pyopencl fails on one that is not UTF-8."""
    of = (program.int_ptr, context.devices[0].int_ptr, cl.program_build_info.LOG)
    size = ctypes.c_size_t()
    driver.build_info(*of, 0, None, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value + 1)
    driver.build_info(*of, size.value, log, None)
    return log.value
