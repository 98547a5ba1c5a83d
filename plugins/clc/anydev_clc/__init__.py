"""The compiler plugin that turns OpenCL C into CPU objects and PTX.

Warm starts import this module and ask for its version, so the compiler itself loads only on use.
"""

from __future__ import annotations

from collections.abc import Sequence

from anydev.plugin import Code, Compiler, Description, Format, Source, hookimpl
from anydev_clc.toolchain import ptx_version, version


@hookimpl
def anydev_compilers() -> Sequence[Compiler]:
    return (
        Compiler(language="opencl-c", format="cpu-object", version=version),
        Compiler(language="opencl-c", format="ptx", version=ptx_version),
        Compiler(language="opencl-c", format="", version=version),
    )


@hookimpl
def anydev_compile(source: Source, format: Format) -> Code:
    from anydev_clc.compiler import compile_source

    return compile_source(source, format)


@hookimpl
def anydev_describe(source: Source, format: Format) -> Description:
    from anydev_clc.describing import describe

    return describe(source, format)
