"""The compiler plugin: front ends translate sources to LLVM IR, and outputs turn that into code.

A language or an output is a folder and one line in a table below. Every start imports this module
and may ask for its version, so the compiler itself is imported only on use.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NamedTuple

from anydev.plugin import Code, Compiler, Description, Format, Source, UnsupportedError, hookimpl
from anydev_clc.toolchain import ptx_version, version


class _Language(NamedTuple):
    """A language that the compiler reads.

    Attributes:
        frontend: The module in `frontends` that has its `translate`.
        defines: `kernels`, which run over a grid, or `functions`, which are called once.
        described: That module also has a `describe`, for drivers that compile the language.
    """

    frontend: str
    defines: str
    described: bool = False


class _Output(NamedTuple):
    """A format that the compiler writes, for every language that `defines` the same things.

    Attributes:
        folder: Its package in `outputs`.
        backend: The one backend that can load it, if others that list the format cannot.
    """

    format: str
    defines: str
    folder: str
    version: Callable[[], str] = version
    backend: str = ""


_LANGUAGES = {
    "c": _Language("native.c", "functions"),
    "c++": _Language("native.c", "functions"),
    "llvm-ir": _Language("native.llvm_ir", "functions"),
    "opencl-c": _Language("opencl", "kernels", described=True),
}
_OUTPUTS = (
    _Output("cpu-object", "functions", "functions", backend="host"),
    _Output("cpu-object", "kernels", "cpu"),
    _Output("ptx", "kernels", "ptx", ptx_version),
)


def _outputs_for(language: str) -> dict[str, _Output]:
    return {each.format: each for each in _OUTPUTS if each.defines == _LANGUAGES[language].defines}


@hookimpl
def anydev_compilers() -> Sequence[Compiler]:
    offers = [
        Compiler(language=name, format=each.format, version=each.version, backend=each.backend)
        for name in _LANGUAGES
        for each in _outputs_for(name).values()
    ]
    described = (name for name, language in _LANGUAGES.items() if language.described)
    return offers + [Compiler(language=name, format="", version=version) for name in described]


@hookimpl
def anydev_compile(source: Source, format: Format) -> Code:
    from anydev_clc.pipeline import compile_source

    outputs = _outputs_for(source.language)
    if format.name not in outputs:
        raise UnsupportedError(f"clc writes {' and '.join(outputs)}, not {format.name!r}.")
    output = f"anydev_clc.outputs.{outputs[format.name].folder}"
    return compile_source(source, format, _frontend(source), output)


@hookimpl
def anydev_describe(source: Source, format: Format) -> Description:
    description: Description = import_module(_frontend(source)).describe(source, format)
    return description


def _frontend(source: Source) -> str:
    return f"anydev_clc.frontends.{_LANGUAGES[source.language].frontend}"
