"""Compiles what NVRTC does not take as it is: HIP, and files written for nvcc or for CuPy."""

from __future__ import annotations

import re
import sys
from dataclasses import replace

from anydev.plugin import (
    CUDA_CPP_HEADERS,
    Code,
    CompileError,
    Format,
    Source,
    Specialization,
    device_code,
)
from anydev_cuda import folding, library, nvrtc

_NOT_FOUND = "cannot open source file"
_CURABLE = re.compile(
    rf'{_NOT_FOUND}|not allowed in JIT mode|namespace "std"|at least C\+\+ ?17|--device-int128'
    r"|<cub/cub\.cuh>|annotation on lambda"
)
"""The errors of a source that is worth adapting. One with host code has the first or second."""
_OLD_STANDARD = re.compile(r"--?std=c\+\+(03|11|14)")
_SWITCHES = [("-default-device", "--device-as-default-execution-space")]
_SWITCHES += [("--device-int128", "-device-int128")] * (sys.platform == "linux")
_IMPLICIT = "anydev_implicit.h"


def compile_source(source: Source, format: Format) -> Code:
    """Compile to a cubin or to PTX. A source that NVRTC takes is never adapted."""
    if source.specialization:
        return _specialized(source, format, source.specialization)
    if source.language != "hip":
        try:
            return nvrtc.compile_source(source, format)
        except CompileError as error:
            if not _CURABLE.search(error.log) and not library.cures(error.log):
                raise
    try:
        return _leniently(source, format)
    except CompileError as error:
        if not error.log or error.__cause__:  # NVRTC never read the source.
            raise
        failure = error
    try:
        cut = device_code(source, nvrtc.macros(source, format))
    except CompileError as error:
        # The header that NVRTC missed may be the system's, and the one that matters a later one.
        raise (error if _NOT_FOUND in failure.log else failure) from None
    if cut is None:
        raise failure
    return replace(_leniently(cut.source, format, cut=True), dependencies=cut.dependencies)


def _specialized(source: Source, format: Format, wanted: Specialization) -> Code:
    """Adapt the source just as it was for its module, whose other kernels may have decided how."""
    if (adapted := wanted.kernel.extra.get("adapted")) is None:
        return folding.fold(source, wanted, format, {})
    cut = device_code(source, nvrtc.macros(source, format)) if adapted["cut"] else None
    source, stand_ins = _lenient(cut.source if cut else source, adapted["cures"])
    code = _without_our_headers(folding.fold(source, wanted, format, stand_ins))
    return replace(code, dependencies=cut.dependencies) if cut else code


def _leniently(source: Source, format: Format, cut: bool = False) -> Code:
    """Compile, adding each declaration that the errors miss. The kernels note what was done."""
    cures: list[str] = []
    while True:
        lenient, stand_ins = _lenient(source, cures)
        try:
            code = nvrtc.compile_source(lenient, format, stand_ins)
            break
        except CompileError as error:
            if not (more := [line for line in library.cures(error.log) if line not in cures]):
                raise
            cures += more
    note = {"adapted": {"cut": cut, "cures": cures}}
    kernels = (replace(it, extra={**it.extra, **note}) for it in code.kernels or ())
    return _without_our_headers(replace(code, kernels=tuple(kernels)))


def _lenient(source: Source, cures: list[str]) -> tuple[Source, dict[str, str]]:
    """Add more headers, and take every function for device code, as CuPy does."""
    implicit = [library.built_in_functions()]
    implicit += ["#include <hip/hip_runtime.h>\n"] * (source.language == "hip")
    # libcu++, which stands in for the standard headers, needs C++17.
    options = [_OLD_STANDARD.sub("-std=c++17", option) for option in source.options]
    options = [f"--pre-include={_IMPLICIT}", *options, f"-I{CUDA_CPP_HEADERS}"]
    options += (spellings[0] for spellings in _SWITCHES if {*spellings}.isdisjoint(options))
    stand_ins = library.cxx_headers() | {_IMPLICIT: "".join([*implicit, *cures])}
    return replace(source, options=tuple(options)), stand_ins


def _without_our_headers(code: Code) -> Code:
    own = (path for path in code.dependencies if not path.startswith(str(CUDA_CPP_HEADERS)))
    return replace(code, dependencies=tuple(own))
