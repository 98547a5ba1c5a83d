"""The two records that pass between a front end and an output."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from anydev.plugin import Format, KernelInfo, Source, Variable
from anydev_clc.ir.dialects import Dialect


class Target(NamedTuple):
    """What an output tells a front end about its machine.

    Attributes:
        library: The folder of the builtin library that has the machine's own definitions.
        macros: The macros to define when that library is compiled.
        widest_alignment: The most that the output's code assumes of a pointer that a kernel casts.
        convention: The calling convention. 2 adds the launch's offset and the longer image header.
        scoped_fences: The output must tell a fence for a group from one for the device.
    """

    library: str = ""
    macros: tuple[str, ...] = ()
    widest_alignment: int = 1
    convention: int = 1
    scoped_fences: bool = False


def convention_of(format: Format) -> int:
    """Return the calling convention that a format's name stands for."""
    return 2 if format.name in ("cpu-object-2", "ptx-2", "wgsl-2") else 1


def convention_note(format: Format) -> dict[str, int]:
    """Return what `KernelInfo.extra` says of the convention. It says nothing of the first."""
    convention = convention_of(format)
    return {} if convention == 1 else {"convention": convention}


@dataclass(frozen=True)
class Program:
    """A translated source. The last four fields go to `Code` unchanged.

    Attributes:
        source: What was translated.
        ir: The user's code, unoptimised. Kernels ask for their machine's help only through
            `primitives`.
        kernels: Its kernels or functions, by their names in `ir`.
        optimize: False if the source or one of its options asks for unoptimised code.
        builtins: The IR of the library's functions that `ir` calls.
        source_names: What the source calls each function in `ir`. A kernel may have two there.
        options: The source's options for clang, for an output that runs it again.
        dialect: The language's rules for threads, and its words.
    """

    source: Source
    ir: str
    kernels: dict[str, KernelInfo]
    optimize: bool
    builtins: str = ""
    source_names: Mapping[str, str] = field(default_factory=dict)
    options: tuple[str, ...] = ()
    dialect: Dialect = field(default_factory=Dialect)
    variables: tuple[Variable, ...] = ()
    log: str = ""
    dependencies: tuple[str, ...] = ()
    extra: Mapping[str, Any] = field(default_factory=dict)
