"""Compiling CUDA C++ with NVRTC.

A source is compiled twice, side by side. One run makes the code. The other makes PTX with debug
information, from which come the parameters' names and types. That one can take thirty times as
long, so it is given functions whose bodies are unreachable.
"""

from __future__ import annotations

import functools
import logging
import os
import re
import struct
import threading
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from anydev.plugin import (
    Code,
    CompileError,
    Format,
    Source,
    with_requested_names,
)
from anydev_cuda import headers, running, toolkit
from anydev_cuda.formats import bodies, ptx, traits
from anydev_cuda.formats.dwarf import Declarations
from anydev_nvrtc import Output, Request

_ARCH_OPTION = re.compile(r"(?:-arch|--gpu-architecture)=(?:sm|compute)_(\w+)")
_OPTIMISES_UNDER_DEBUG = re.compile(r"--?dopt[= ]on")  # and so leaves no types
_OPENMP = re.compile(rb'^[ \t]*#[ \t]*pragma[ \t]+omp\b|_Pragma\("omp\b', re.MULTILINE)
_NOT_BRACKETS = re.compile(
    rb"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\n])*+"|'.'|[^][(){}/"']+|[/"']""", re.DOTALL
)
_MOST_DEPTH = 2000
_MANY_KERNELS = 16
_ASSEMBLER_THREADS = 4
_NO_CACHE, _SEED, _SPLIT = "--no-cache", "--frandom-seed", "--ptxas-options=--split-compile"
# The oldest NVRTC that is known to take each. The code is right without them.
_SINCE = {_NO_CACHE: (12, 9), _SEED: (12, 9), _SPLIT: (12, 8)}
# NVRTC 12.8 and 12.9 say this of every GPU before Turing, and no option stops them.
_DEPRECATION = re.compile(r"nvrtc: warning: Architectures prior to .*\n*")

_logger = logging.getLogger("anydev")


def compile_source(source: Source, format: Format, more: Mapping[str, str] | None = None) -> Code:
    """Compile to a cubin or to PTX. `more` has the texts of further stand-ins for headers."""
    job = Job(source, format, more or {})
    helper = threading.Thread(target=job.types.read)
    try:
        helper.start()
        code, text, symbols = job.run()
        functions, outside = ptx.split(text)
        kernels, variables = ptx.contents(functions, outside)
    finally:
        if helper.is_alive():
            helper.join()
    constants = []
    try:
        declarations = job.types.covering(
            [it.symbol for it in kernels] + [it.symbol for it in variables]
        )
        kernels = tuple(map(declarations.typed_kernel, kernels))
        variables = tuple(map(declarations.typed_variable, variables))
        constants = [it.symbol for it in variables if declarations.is_constant(it.symbol)]
    except (ValueError, LookupError, TypeError):
        _logger.debug("%s: no debug information, so types come from symbols alone", source.name)
    kernels = tuple(map(traits.Module(functions, outside, constants).noted, kernels))
    return replace(
        code,
        kernels=tuple(with_requested_names(kernels, symbols)),
        variables=tuple(with_requested_names(variables, symbols)),
    )


class Job:
    """A source that is ready for NVRTC, with its headers read."""

    def __init__(self, source: Source, format: Format, more: Mapping[str, str]) -> None:
        self._source, self._format, self._sm = source, format, _architecture(source, format)
        _check_architecture(self._sm)
        _check_nesting(source)
        self._files = headers.user_files(source)
        self._seeded, self._stand_ins = _with_seed(source), headers.stand_ins(source, more)
        self.types = _Types(self._seeded, self._files, self._stand_ins, self._sm)

    def run(self, edit: Callable[[bytes], bytes] = bytes) -> tuple[Code, str, dict[str, str]]:
        """Make the code, still undescribed. Also return its PTX, and the symbols of `names`.

        `edit` changes the headers, if their copies would mean the same.
        """
        source, format = self._source, self._format
        edit = edit if edit is bytes or headers.movable(source, self._files) else bytes
        with headers.edited(self._seeded, self._files, edit) as (clean, prefix):
            options = [*_code_options(source, self._sm, format), *_options(clean)]
            output = _run(clean, self._stand_ins, options)
        log = _DEPRECATION.sub("", output.log).replace(prefix, "")
        if not output.ok:
            raise CompileError(f"NVRTC could not compile {source.name}", log)
        if _OPENMP.search(source.data):  # NVRTC reports the other pragmas that it ignores.
            log = f"{source.name}: warning: '#pragma omp' has no effect on a GPU\n{log}".strip()
        data = output.cubin if format.name == "cubin" else output.ptx
        if not data:
            raise CompileError(
                f"with the options {' '.join(source.options)} NVRTC makes no {format.name}"
            )
        code = Code(
            format=format.name,
            data=data,
            arch=format.arch,
            log=log,
            dependencies=tuple(sorted(self._files)),
            extra={"any_ptx_version": True} if format.name == "ptx" else {},
        )
        return code, output.ptx.decode("ascii", "replace"), output.symbols


def load() -> None:
    """Load NVRTC and find its headers, or raise `CompileError`."""
    _bindings()
    toolkit.loaded_nvrtc()
    toolkit.include_folders()


def macros(source: Source, format: Format) -> dict[str, str]:
    """Return the macros that NVRTC defines for a source, and that its conditions may test."""
    major, minor = _version()
    return {
        **dict.fromkeys(("__CUDACC__", "__CUDACC_RTC__", "__NVCC__"), "1"),
        **dict.fromkeys(("CUDA_VERSION", "CUDART_VERSION"), str(1000 * major + 10 * minor)),
        "__CUDA_ARCH__": _architecture(source, format).rstrip("af") + "0",
        "__CUDACC_VER_MAJOR__": str(major),
        "__CUDACC_VER_MINOR__": str(minor),
        **({"__SIZEOF_LONG__": "8", "__LP64__": "1"} if struct.calcsize("l") == 8 else {}),
    }


def _architecture(source: Source, format: Format) -> str:
    asked = [match[1] for each in source.options if (match := _ARCH_OPTION.fullmatch(each))]
    return asked[-1] if asked else format.arch.removeprefix("sm_")


class _Types:
    """The compile for types. It skips the functions' code, unless that fails or loses a symbol."""

    def __init__(
        self, source: Source, files: dict[str, bytes], stand_ins: dict[bytes, bytes], sm: str
    ) -> None:
        self._source, self._files, self._stand_ins, self._sm = source, files, stand_ins, sm
        self._found: Declarations | None = None
        self._tried_whole = False

    def read(self) -> None:
        """Compile, on any thread."""
        texts = self._source.data, *self._files.values()
        cut = functools.partial(
            bodies.unreachable, in_macros=not any(map(bodies.makes_strings, texts))
        )
        source = replace(self._source, data=cut(self._source.data))
        edit = cut if headers.movable(source, self._files) else bytes
        with suppress(OSError):  # there is no room for the headers' copies
            self._found = self._compile(source, edit)
        if self._found is None:
            self._read_whole()

    def covering(self, symbols: Sequence[str]) -> Declarations:
        """Return the declarations, or raise `LookupError` if there are none."""
        found = self._found
        if not self._tried_whole and (found is None or not all(it in found for it in symbols)):
            self._read_whole()
        if self._found is None:
            raise LookupError
        return self._found

    def _read_whole(self) -> None:
        _logger.debug("%s: compiling the functions' bodies too for the types", self._source.name)
        self._found, self._tried_whole = self._compile(self._source, bytes), True

    def _compile(self, source: Source, edit: Callable[[bytes], bytes]) -> Declarations | None:
        with headers.edited(source, self._files, edit) as (source, _):
            given = (it for it in _options(source) if not _OPTIMISES_UNDER_DEBUG.fullmatch(it))
            options = [f"-arch=compute_{self._sm}", *given, "-G", "-w"]
            output = _run(source, self._stand_ins, options)
        try:
            return Declarations(output.ptx.decode("ascii", "replace"))
        except (ValueError, LookupError, TypeError):
            return None


def _with_seed(source: Source) -> Source:
    """Have both compiles give an unnamed namespace one symbol. NVRTC may put the time in it."""
    if any("frandom-seed" in option for option in source.options):
        return source
    seed = zlib.crc32(ascii(source).encode()) >> 1
    return replace(source, options=(*_if_known(_SEED, f"={seed}"), *source.options))


@functools.cache
def _bindings() -> Any:
    try:
        toolkit.preload("nvrtc")
        from cuda.bindings import nvrtc

        version = nvrtc.nvrtcVersion()[1:]
    except (ImportError, RuntimeError, OSError) as error:
        raise CompileError(
            f"NVRTC, which compiles CUDA C++, cannot be loaded. {toolkit.install_command()}",
            str(error),
        ) from error
    toolkit.check_loaded("nvrtc", version)
    return nvrtc


def _version() -> tuple[int, int]:
    _, major, minor = _bindings().nvrtcVersion()
    return major, minor


def _if_known(option: str, value: str = "") -> list[str]:
    return [option + value] if _version() >= _SINCE[option] else []


def _check_architecture(sm: str) -> None:
    known = _bindings().nvrtcGetSupportedArchs()[1]
    number = int(digits) if (digits := sm.rstrip("af")).isdecimal() else 0
    if number in known:
        return
    advice = ""
    if toolkit.oldest_gpu(toolkit.OLDEST) <= number < min(known):
        advice = f" CUDA {toolkit.OLDEST} can. {toolkit.install_command(toolkit.OLDEST)}"
    elif number > min(known):  # sm_103 came after sm_120
        advice = " A newer GPU needs newer CUDA wheels."
    major, minor = _version()
    raise CompileError(
        f"NVRTC {major}.{minor} cannot compile for sm_{sm}. "
        f"It knows {', '.join(f'sm_{it}' for it in known)}.{advice}"
    )


def _check_nesting(source: Source) -> None:
    """Refuse deeply nested brackets: NVRTC parses by recursion in this process, with no limit."""
    code = np.frombuffer(_NOT_BRACKETS.sub(b"", source.data), np.uint8)
    depth = np.where(np.isin(code, list(b"([{")), 1, -1).cumsum().max(initial=0)
    if depth > _MOST_DEPTH:
        raise CompileError(
            f"{source.name} nests brackets {depth:,} deep, and the limit is {_MOST_DEPTH:,}"
        )


def _code_options(source: Source, sm: str, format: Format) -> list[str]:
    """List the options that the compile for the code has, and the one for types lacks."""
    options = [f"-arch={'sm' if format.name == 'cubin' else 'compute'}_{sm}"]
    if not source.optimize:
        return [*options, "-G"]
    many = source.data.count(b"__global__") + len(source.names) >= _MANY_KERNELS
    if many and format.name == "cubin" and "split-compile" not in " ".join(source.options):
        # This splits only the assembler's work, and it treats each kernel apart anyway.
        options += _if_known(_SPLIT, f"={_ASSEMBLER_THREADS}")
    return options


def _options(source: Source) -> list[str]:
    return [
        # NVRTC's own cache would start the driver.
        *_if_known(_NO_CACHE),
        *(f"-D{name}={value}" for name, value in source.defines),
        *(f"-I{folder}" for folder in source.include_dirs),
        *(option for option in source.options if not _ARCH_OPTION.fullmatch(option)),
        *(f"-I{folder}" for folder in toolkit.include_folders()),
    ]


def _run(source: Source, stand_ins: dict[bytes, bytes], options: list[str]) -> Output:
    # NVRTC does not escape the name when it writes it into PTX.
    name = re.sub(rb'["\n\0]', b"_", source.name.encode(errors="replace"))
    words = [*map(os.fsencode, options)]
    libraries = toolkit.loaded_nvrtc()
    output = running.run(Request(libraries, source.data, name, stand_ins, source.names, words))
    return output._replace(log=output.log.replace(name.decode(), source.name))
