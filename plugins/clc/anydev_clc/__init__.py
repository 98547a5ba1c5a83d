"""The compiler plugin: front ends translate sources to LLVM IR, and outputs turn that into code.

A language or an output is a folder and one line in a table below. Every start imports this module
and may ask for its version, so the compiler itself is imported only on use.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NamedTuple

from anydev.plugin import Code, Compiler, Description, Format, Source, UnsupportedError, hookimpl
from anydev_clc.toolchain import cuda_version, functions_version, ptx_version, version


class _Output(NamedTuple):
    """A format that the compiler writes.

    Attributes:
        folder: Its package in `outputs`.
        backend: The one backend that can load it, if others that list the format cannot.
    """

    folder: str
    version: Callable[[], str] = version
    backend: str = ""


class _Language(NamedTuple):
    """A language that the compiler reads.

    Attributes:
        frontend: The module that has its `translate`.
        outputs: What it compiles to, by the format's name.
        described: That module also has a `describe`, for drivers that compile the language.
    """

    frontend: str
    outputs: dict[str, _Output]
    described: bool = False


# Kernels run over a grid, and functions are called once.
_FOR_KERNELS = {
    "cpu-object": _Output("cpu"),
    "cpu-object-2": _Output("cpu"),
    "ptx": _Output("ptx", ptx_version),
    "ptx-2": _Output("ptx", ptx_version),
    "wgsl-2": _Output("wgsl"),
}
_FOR_CUDA = {
    "cpu-object-2": _Output("cpu", cuda_version),
    "opencl-c-2": _Output("opencl", cuda_version),
    "wgsl-2": _Output("wgsl", cuda_version),
}
_FOR_FUNCTIONS = {"cpu-object": _Output("functions", functions_version, backend="host")}
_LANGUAGES = {
    "c": _Language("anydev_clc.frontends.native.c", _FOR_FUNCTIONS),
    "c++": _Language("anydev_clc.frontends.native.c", _FOR_FUNCTIONS),
    "cuda": _Language("anydev_clc.frontends.cuda", _FOR_CUDA),
    "hip": _Language("anydev_clc.frontends.cuda", _FOR_CUDA),
    "llvm-ir": _Language("anydev_clc.frontends.native.llvm_ir", _FOR_FUNCTIONS),
    "opencl-c": _Language("anydev_clc.frontends.opencl", _FOR_KERNELS, described=True),
}


@hookimpl
def anydev_compilers() -> Sequence[Compiler]:
    offers = [
        Compiler(
            language=name,
            format=format,
            version=output.version,
            backend=output.backend,
            specializes=language.outputs is not _FOR_FUNCTIONS,
        )
        for name, language in _LANGUAGES.items()
        for format, output in language.outputs.items()
    ]
    described = (name for name, language in _LANGUAGES.items() if language.described)
    return offers + [
        Compiler(language=name, format="", version=version, specializes=True) for name in described
    ]


@hookimpl
def anydev_compile(source: Source, format: Format) -> Code:
    from anydev_clc.pipeline import compile_source

    frontend, outputs, _ = _LANGUAGES[source.language]
    if format.name not in outputs:
        raise UnsupportedError(f"clc writes {', '.join(outputs)}, not {format.name!r}.")
    output = f"anydev_clc.outputs.{outputs[format.name].folder}"
    return compile_source(source, format, frontend, output)


@hookimpl
def anydev_finish(code: Code, format: Format, part: int | None) -> Code:
    from anydev_clc.pipeline import finish_code

    return finish_code(code, format, part, f"anydev_clc.outputs.{_FOR_KERNELS[format.name].folder}")


@hookimpl
def anydev_describe(source: Source, format: Format) -> Description:
    frontend = import_module(_LANGUAGES[source.language].frontend)
    description: Description = frontend.describe(source, format)
    return description
