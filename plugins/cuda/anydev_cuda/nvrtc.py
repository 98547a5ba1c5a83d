"""Compiling CUDA C++ with NVRTC.

A source is compiled twice, side by side. One run makes the code. The other makes PTX with debug
information, from which come the parameters' names and types.
"""

from __future__ import annotations

import functools
import logging
import os
import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from anydev.plugin import Code, CompileError, Format, KernelInfo, Source, Variable
from anydev_cuda import headers
from anydev_cuda.formats import ptx
from anydev_cuda.formats.dwarf import Declarations

_ARCH_OPTION = re.compile(r"(?:-arch|--gpu-architecture)=(?:sm|compute)_(\w+)")
_OPENMP = re.compile(rb'^[ \t]*#[ \t]*pragma[ \t]+omp\b|_Pragma\("omp\b', re.MULTILINE)
_NOT_BRACKETS = re.compile(
    rb"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\n])*+"|'.'|[^][(){}/"']+|[/"']""", re.DOTALL
)
_MOST_DEPTH = 2000

_logger = logging.getLogger("anydev")
_Named = TypeVar("_Named", KernelInfo, Variable)


@dataclass(frozen=True)
class _Output:
    ok: bool
    log: str
    ptx: bytes = b""
    cubin: bytes = b""
    symbols: dict[str, str] = field(default_factory=dict)


def compile_source(source: Source, format: Format) -> Code:
    """Compile to a cubin or to PTX."""
    asked = [match[1] for each in source.options if (match := _ARCH_OPTION.fullmatch(each))]
    sm = asked[-1] if asked else format.arch.removeprefix("sm_")
    _check_architecture(sm)
    _check_nesting(source)
    files = headers.user_files(source)
    with headers.without_byte_order_marks(source, files) as (clean, prefix):
        output, debug = _run_with_debug_pass(clean, sm, format.name)
    log = output.log.replace(prefix, "")
    if not output.ok:
        raise CompileError(f"NVRTC could not compile {source.name}", log)
    if _OPENMP.search(source.data):  # NVRTC reports the other pragmas that it ignores.
        log = f"{source.name}: warning: '#pragma omp' has no effect on a GPU\n{log}".strip()
    data = output.cubin if format.name == "cubin" else output.ptx
    if not data:
        raise CompileError(
            f"with the options {' '.join(source.options)} NVRTC makes no {format.name}"
        )

    kernels, variables = ptx.describe(output.ptx.decode("ascii", "replace"))
    try:
        declarations = Declarations(debug.ptx.decode("ascii", "replace"))
        kernels = tuple(map(declarations.typed_kernel, kernels))
        variables = tuple(map(declarations.typed_variable, variables))
    except (ValueError, LookupError, TypeError):
        _logger.debug("%s: no debug information, so types come from symbols alone", source.name)
    return Code(
        format=format.name,
        data=data,
        arch=format.arch,
        kernels=tuple(_with_requested_names(kernels, output.symbols)),
        variables=tuple(_with_requested_names(variables, output.symbols)),
        log=log,
        dependencies=tuple(sorted(files)),
        extra={"any_ptx_version": True} if format.name == "ptx" else {},
    )


def _run_with_debug_pass(source: Source, sm: str, format: str) -> tuple[_Output, _Output]:
    """Compile the code, and on a second thread the PTX that has debug information."""
    options = _options(source)
    real = [f"-arch={'sm' if format == 'cubin' else 'compute'}_{sm}", *options]
    debug = [f"-arch=compute_{sm}", *options, "-G", "-w"]
    outputs = [_Output(False, "")]
    helper = threading.Thread(target=lambda: outputs.append(_run(source, debug)))
    helper.start()
    try:
        output = _run(source, real if source.optimize else [*real, "-G"])
    finally:
        helper.join()
    return output, outputs[-1]


def _with_requested_names(items: Sequence[_Named], symbols: dict[str, str]) -> Iterator[_Named]:
    """Name each instance of a template as the user spelt it in `names=`."""
    for item in items:
        names = [name for name, symbol in symbols.items() if symbol == item.symbol]
        for name in names or [item.name]:
            yield replace(item, name=name.removeprefix("&"))


@functools.cache
def _bindings() -> Any:
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError, OSError) as error:
        raise CompileError(
            "NVRTC, which compiles CUDA C++, cannot be loaded. "
            "Run: pip install 'nvidia-cuda-nvrtc==13.*'",
            str(error),
        ) from error
    return nvrtc


def _check_architecture(sm: str) -> None:
    nvrtc = _bindings()
    known = [str(number) for number in nvrtc.nvrtcGetSupportedArchs()[1]]
    if sm.rstrip("af") not in known:
        _, major, minor = nvrtc.nvrtcVersion()
        raise CompileError(
            f"NVRTC {major}.{minor} cannot compile for sm_{sm}. It knows sm_{', sm_'.join(known)}."
        )


def _check_nesting(source: Source) -> None:
    """Refuse deeply nested brackets: NVRTC parses by recursion in this process, with no limit."""
    code = np.frombuffer(_NOT_BRACKETS.sub(b"", source.data), np.uint8)
    depth = np.where(np.isin(code, list(b"([{")), 1, -1).cumsum().max(initial=0)
    if depth > _MOST_DEPTH:
        raise CompileError(
            f"{source.name} nests brackets {depth:,} deep, and the limit is {_MOST_DEPTH:,}"
        )


def _options(source: Source) -> list[str]:
    return [
        # NVRTC's own cache would start the driver.
        "--no-cache",
        *(f"-D{name}={value}" for name, value in source.defines),
        *(f"-I{folder}" for folder in source.include_dirs),
        *(option for option in source.options if not _ARCH_OPTION.fullmatch(option)),
        *(f"-I{folder}" for folder in headers.toolkit_folders()),
    ]


def _run(source: Source, options: list[str]) -> _Output:
    nvrtc = _bindings()

    def fetch(what: str) -> bytes:
        buffer = bytearray(getattr(nvrtc, f"nvrtcGet{what}Size")(program)[1] or 0)
        if buffer:
            getattr(nvrtc, f"nvrtcGet{what}")(program, buffer)
        return bytes(buffer)

    standard_headers = headers.standard_headers(source)
    # NVRTC does not escape the name when it writes it into PTX.
    name = re.sub(rb'["\n\0]', b"_", source.name.encode(errors="replace"))
    status, program = nvrtc.nvrtcCreateProgram(
        source.data, name, len(standard_headers), [*standard_headers.values()], [*standard_headers]
    )
    if status:
        return _Output(False, status.name)
    try:
        for expression in source.names:
            nvrtc.nvrtcAddNameExpression(program, expression.encode())
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [*map(os.fsencode, options)])
        log = fetch("ProgramLog").rstrip(b"\0").decode(errors="replace").strip()
        log = log.replace(name.decode(), source.name)
        if status:
            return _Output(False, log or status.name)
        symbols = {
            expression: nvrtc.nvrtcGetLoweredName(program, expression.encode())[1].decode()
            for expression in source.names
        }
        return _Output(True, log, fetch("PTX").rstrip(b"\0"), fetch("CUBIN"), symbols)
    finally:
        nvrtc.nvrtcDestroyProgram(program)
