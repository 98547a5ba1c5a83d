"""The offers to compile C, C++ and LLVM IR. The work is in `native`, which a warm start skips."""

from __future__ import annotations

import functools

from anydev.plugin import Code, Compiler, Format, Source, hookimpl
from anydev_host import toolchain


@functools.cache
def _version() -> str:
    return toolchain.fingerprint(
        "native/*.py", "support/*.h", "cxx.py", "symbols.py", "toolchain.py"
    )


@hookimpl
def anydev_compilers() -> list[Compiler]:
    return [
        Compiler(language=language, format="cpu-object", version=_version)
        for language in ("c", "c++", "llvm-ir")
    ]


@hookimpl
def anydev_compile(source: Source, format: Format) -> Code:
    from anydev_host.native import build

    return build.compile_object(source, format)
