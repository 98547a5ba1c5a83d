"""Runs clang on OpenCL C: a user's source, or the builtins that a kernel in any language calls."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from anydev.plugin import CompileError, Source
from anydev_clc import library
from anydev_clc.frontends import clang
from anydev_clc.frontends.standards import dialect, refuse_unknown, version_of
from anydev_clc.ir.model import declared, substitute
from anydev_clc.ir.primitives import BARRIER, NO_EFFECTS, PRINTF
from anydev_clc.ir.program import Target

_ARGUMENTS = (
    *("-U__NVPTX__", "-U__PTX__", "-U__CUDA_ARCH__"),
    *("-x", "cl", "-cl-std=CL1.2", "-fdeclare-opencl-builtins", "-cl-kernel-arg-info"),
    # Kernels written for vendors' drivers rely on older compilers' leniency.
    "-Wno-error=incompatible-pointer-types",
    "-Wno-error=int-conversion",
    "-Wno-error=implicit-int",
)
_PRIMITIVES = {
    "@_Z12get_local_idj": "@anydev.local_id",
    "@_Z12get_group_idj": "@anydev.group_id",
    "@_Z13get_global_idj": "@anydev.global_id",
    "@_Z14get_local_sizej": "@anydev.local_size",
    "@_Z14get_num_groupsj": "@anydev.group_count",
    "@_Z15get_global_sizej": "@anydev.global_size",
    "@_Z17get_global_offsetj": "@anydev.global_offset",
    "@_Z12get_work_dimv": "@anydev.work_dims",
    "@__translate_sampler_initializer": "@anydev.sampler",
    **{f"@__to_{space}": f"@anydev.to_{space}" for space in ("global", "local", "private")},
    "@_Z7barrierj": BARRIER,
    "@printf": PRINTF,
}


def run_clang(
    source: Source, features: Collection[str], arguments: Sequence[str]
) -> tuple[str, str, tuple[str, ...]]:
    """Translate a source for a device with `features`, or raise `CompileError`.

    Return the IR, what clang said, and the headers that it read.
    """
    ir, log, included = _run(source, features, ["-emit-llvm", *arguments])
    # Only declared functions are renamed, since a source may define one of these itself.
    names = {f"{name}(": f"{_PRIMITIVES[name]}(" for name in declared(ir) if name in _PRIMITIVES}
    return substitute(ir, names), log, included


def preprocess(
    source: Source, features: Collection[str], arguments: Sequence[str]
) -> tuple[str, str, tuple[str, ...]]:
    """Like `run_clang`, but return the text that the preprocessor gives."""
    return _run(source, features, ["-E", "-P", *arguments])


def _run(
    source: Source, features: Collection[str], arguments: Sequence[str]
) -> tuple[str, str, tuple[str, ...]]:
    version = version_of(arguments)
    text, log, included = clang.run(source, [*_ARGUMENTS, *dialect(version, features), *arguments])
    if text is None:
        refuse_unknown(source.name, log)
        raise CompileError(f"{source.name} does not compile as OpenCL C:", log)
    return text, log, included


def translate_builtins(
    wanted: Sequence[str], target: Target, fast_math: bool, exact_sqrt: bool
) -> str:
    """Return the IR of the library's functions that have these names.

    A target with no library has a driver with the same builtins, so the names are only checked.
    """
    if not wanted:
        return ""
    text, missing = library.definitions(
        map(clang.source_name, wanted), target.library or "cpu", fast_math, exact_sqrt
    )
    if missing:
        raise CompileError(
            f"No definition of {', '.join(missing)}: the source has none, and it is not among "
            "the builtins supported."
        )
    if not target.library:
        return ""
    source = Source(language="opencl-c", data=text.encode(), name="<builtins>")
    arguments = [f"-D{macro}" for macro in target.macros]
    arguments += ["-cl-fp32-correctly-rounded-divide-sqrt", "-w"]
    ir, _, _ = run_clang(source, ("fp64", "fp16", "texture"), arguments)
    # Besides primitives and intrinsics, the library calls only the math in libm and libdevice.
    return re.sub(r"(?m)^declare [^@\n]*@(?!llvm\.|anydev\.).*", rf"\g<0> {NO_EFFECTS}", ir)
