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
from pathlib import Path
from typing import Any, TypeVar

from anydev.plugin import Code, CompileError, Format, KernelInfo, Source, Variable
from anydev_cuda.formats import ptx
from anydev_cuda.formats.contents import retyped
from anydev_cuda.formats.dwarf import Declarations

_STANDARD_HEADERS = (
    "assert.h", "cassert", "cfloat", "climits", "cmath", "cstddef", "cstdint", "cstdio", "float.h",
    "limits.h", "math.h", "stddef.h", "stdint.h", "stdio.h", "stdlib.h",
)  # fmt: skip
_ARCH_OPTION = re.compile(r"(?:-arch|--gpu-architecture)=(?:sm|compute)_(\w+)")
_FOLDER_OPTION = re.compile(r"(?:-I=?|--include-path=)(.+)")
_FILE_OPTION = re.compile(r"(?:-include=?|--pre-include=)(.+)")
_FILE_NAME = re.compile(rb'"([^"\n\0]+)"|<([^<>\n\0]+)>')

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
    options = _options(source)
    real = [f"-arch={'sm' if format.name == 'cubin' else 'compute'}_{sm}", *options]
    debug = [f"-arch=compute_{sm}", *options, "-G", "-w"]

    described: list[_Output] = []
    helper = threading.Thread(target=lambda: described.append(_run(source, debug)), daemon=True)
    helper.start()
    try:
        output = _run(source, real if source.optimize else [*real, "-G"])
    finally:
        helper.join()
    if not output.ok:
        raise CompileError(f"NVRTC could not compile {source.name}", output.log)
    data = output.cubin if format.name == "cubin" else output.ptx
    if not data:
        raise CompileError(
            f"with the options {' '.join(source.options)} NVRTC makes no {format.name}"
        )

    kernels, variables = ptx.describe(output.ptx.decode("ascii", "replace"))
    try:
        declarations = Declarations(described[0].ptx.decode("ascii", "replace"))
        kernels = tuple(retyped(it, declarations.parameters(it.symbol)) for it in kernels)
        variables = tuple(_typed(it, declarations) for it in variables)
    except (ValueError, LookupError, TypeError):
        _logger.debug("%s: no debug information, so types come from symbols alone", source.name)
    return Code(
        format=format.name,
        data=data,
        arch=format.arch,
        kernels=tuple(_as_asked(kernels, output.symbols)),
        variables=tuple(_as_asked(variables, output.symbols)),
        log=output.log,
        dependencies=_dependencies(source),
        extra={"any_ptx_version": True} if format.name == "ptx" else {},
    )


def _typed(variable: Variable, declarations: Declarations) -> Variable:
    dtype = declarations.dtype(variable.symbol)
    return variable if dtype is None else replace(variable, dtype=dtype.base, shape=dtype.shape)


def _as_asked(items: Sequence[_Named], symbols: dict[str, str]) -> Iterator[_Named]:
    """Call what `names=` instantiated by the user's own spelling."""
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


@functools.cache
def _toolkit_headers() -> list[str]:
    from cuda.pathfinder import find_nvidia_header_directory

    folders = (find_nvidia_header_directory(part) for part in ("cudart", "cccl"))
    return list(dict.fromkeys(filter(None, folders)))


def _options(source: Source) -> list[str]:
    return [
        # NVRTC's own cache would start the driver.
        "--no-cache",
        *(f"-D{name}={value}" for name, value in source.defines),
        *(f"-I{folder}" for folder in source.include_dirs),
        *(option for option in source.options if not _ARCH_OPTION.fullmatch(option)),
        *(f"-I{folder}" for folder in _toolkit_headers()),
    ]


def _run(source: Source, options: list[str]) -> _Output:
    nvrtc = _bindings()

    def fetch(what: str) -> bytes:
        buffer = bytearray(getattr(nvrtc, f"nvrtcGet{what}Size")(program)[1] or 0)
        if buffer:
            getattr(nvrtc, f"nvrtcGet{what}")(program, buffer)
        return bytes(buffer)

    folders = _search_path(source)
    stand_ins = [
        name.encode()
        for name in _STANDARD_HEADERS
        if not any(os.path.isfile(os.path.join(folder, name)) for folder in folders)
    ]
    contents = [Path(__file__).with_name("standard.h").read_bytes()] * len(stand_ins)
    name = source.name.encode(errors="replace")
    status, program = nvrtc.nvrtcCreateProgram(
        source.data, name, len(stand_ins), contents, stand_ins
    )
    if status:
        return _Output(False, status.name)
    try:
        for expression in source.names:
            nvrtc.nvrtcAddNameExpression(program, expression.encode())
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [*map(os.fsencode, options)])
        log = fetch("ProgramLog").rstrip(b"\0").decode(errors="replace").strip()
        if status:
            return _Output(False, log or status.name)
        symbols = {
            expression: nvrtc.nvrtcGetLoweredName(program, expression.encode())[1].decode()
            for expression in source.names
        }
        return _Output(True, log, fetch("PTX").rstrip(b"\0"), fetch("CUBIN"), symbols)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _search_path(source: Source) -> list[str]:
    """The user's folders. NVRTC also looks beside the name that the source is given."""
    extra = [match[1] for each in source.options if (match := _FOLDER_OPTION.fullmatch(each))]
    folders = [os.path.dirname(source.name), *source.include_dirs, *extra]
    return [os.path.abspath(folder) for folder in folders]


def _dependencies(source: Source) -> tuple[str, ...]:
    """Find the user's headers, which NVRTC does not report.

    Every file that an `#include` or a macro could name counts: one too many only costs a rebuild.
    """
    folders = _search_path(source)
    forced = [match[1] for each in source.options if (match := _FILE_OPTION.fullmatch(each))]
    words = [*(f'"{name}"' for name in forced), *source.options, *(it for _, it in source.defines)]
    command_line = os.fsencode("".join(f"#define {word}\n" for word in words))
    pending = [(command_line + source.data, folders[0])]
    found: set[str] = set()
    for text, here in pending:
        lines = re.findall(rb"#[ \t]*(?:include|define)\b.*", text.replace(b"\\\n", b""))
        for quoted, angled in _FILE_NAME.findall(b"\n".join(lines)):
            for folder in (here, *folders):
                path = os.path.abspath(os.path.join(folder, os.fsdecode(quoted or angled)))
                if path not in found and os.path.isfile(path) and os.access(path, os.R_OK):
                    found.add(path)
                    pending.append((Path(path).read_bytes(), os.path.dirname(path)))
    return tuple(sorted(found))
