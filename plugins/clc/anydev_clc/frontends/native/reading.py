"""The steps that C, C++ and LLVM IR share: clang writes IR, and that becomes a `Program`."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from anydev.plugin import CompileError, Format, Source, Zig
from anydev_clc.frontends.native.exports import Exports, export_functions
from anydev_clc.ir.parser import Module
from anydev_clc.ir.program import Program
from anydev_clc.toolchain.clang import compile_natively

_TO_IR = ["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-fno-discard-value-names"]
_ALWAYS_LINKED = {"c", "m", "dl", "rt", "pthread", "c++", "stdc++"}


def read_program(
    source: Source,
    format: Format,
    data: bytes,
    defaults: Sequence[str],
    find_exports: Callable[[Module], Exports],
    debug: bool = False,
) -> Program:
    """Translate `data`. The source's own options follow `defaults`, and so override them.

    With `debug`, `find_exports` gets debug information, which the object has only on request.
    """
    options, linked = _separate_libraries(source.options, format.arch)
    arguments = [*defaults, *options, *["-g"] * debug, *_TO_IR]
    output, log, dependencies = compile_natively(source, format, data, arguments)
    text = output.decode(errors="replace")
    if "\ntarget triple" not in text:
        raise CompileError(f"options={list(source.options)} keep clang from compiling", log)
    module = Module(text, any_type=True)
    entries, variables = find_exports(module)
    kernels, thunks = export_functions(module, entries)
    if missing := set(source.names).difference(info.name for info in kernels.values()):
        raise CompileError(
            f"names= asks for {min(missing)!r}, but {source.name} defines no such function"
        )
    if debug and not any(option.startswith("-g") for option in options):
        text = text.replace("emissionKind: FullDebug", "emissionKind: NoDebug")
    return Program(
        source,
        text + thunks,
        kernels,
        source.optimize,
        options=tuple(options),
        variables=tuple(variables),
        log=log,
        dependencies=dependencies,
        extra=linked,
    )


def _separate_libraries(
    options: Sequence[str], arch: str
) -> tuple[list[str], dict[str, list[str]]]:
    """Take -l and -L out of the options: they are for the loader."""
    rest: list[str] = []
    linked: dict[str, list[str]] = {"libraries": [], "library_dirs": []}
    words = iter(options)
    for word in words:
        if not word.startswith(("-l", "-L")):
            rest.append(word)
            continue
        value = word[2:] or next(words, "")
        if word.startswith("-L"):
            linked["library_dirs"].append(os.path.abspath(value))
        elif value not in _ALWAYS_LINKED:
            file = value[1:] if value.startswith(":") else Zig().library_file(arch, value)
            linked["libraries"].append(file)
    return rest, linked
