"""OpenCL's build options, checked and turned into clang's."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace

from anydev.plugin import SYNTAX_ONLY, CompileError, Source, is_syntax_only, translation_units
from anydev_clc.frontends.standards import VERSIONS
from anydev_clc.toolchain.clang import macro_options

_FAST = "-cl-fast-relaxed-math"
_EXACT = "-cl-fp32-correctly-rounded-divide-sqrt"
_UNOPTIMISED = ("-cl-opt-disable", "-O0")
_FUSING = (_FAST, "-cl-mad-enable", "-cl-unsafe-math-optimizations")
_RELAXATIONS = (*_FUSING, "-cl-finite-math-only", "-cl-no-signed-zeros")
_PASSED_ON = (
    *_RELAXATIONS,
    "-cl-single-precision-constant",
    _EXACT,
    *VERSIONS,
    "-w",
)
# These ask for what the compiler does anyway, and the next permit what it is free not to do.
_USUAL = ("-cl-kernel-arg-info", "-cl-uniform-work-group-size", "-O2", "-O3")
_IGNORED = ("-cl-denorms-are-zero", "-cl-strict-aliasing", "-g", "-O1")


@dataclass(frozen=True)
class Options:
    """What a source asks of the compiler. `notes` are lines for the log."""

    arguments: tuple[str, ...]
    optimize: bool
    fast_math: bool
    exact_sqrt: bool
    notes: tuple[str, ...]


def read_units(source: Source) -> list[tuple[Source, Options]]:
    """List a source's translation units, each with its options.

    Units are inlined into each other, so a relaxation is kept only if all of them ask for it.
    """
    units = [unit.source for unit in translation_units(source)]
    if len(set(map(is_syntax_only, units))) > 1:
        raise CompileError(f"{SYNTAX_ONLY} must be given to all units of {source.name}, or none.")
    dropped = {word for word in _RELAXATIONS if any(word not in unit.options for unit in units)}

    def strict(unit: Source) -> Source:
        macros = ["-D__FAST_RELAXED_MATH__=1"] * (_FAST in dropped and _FAST in unit.options)
        return replace(unit, options=(*macros, *(it for it in unit.options if it not in dropped)))

    return [(unit, read_options(strict(unit))) for unit in units]


def read_options(source: Source, *, for_driver: bool = False) -> Options:
    """Gather defines, folders and options. A driver may know options that this compiler lacks."""
    arguments = macro_options(source)
    words, notes = iter(source.options), []
    for word in words:
        if word.startswith(("-D", "-U", "-I")):
            value = word[2:].strip() or next(words, "")
            if not value:
                raise CompileError(f"The option {word} needs a value after it.")
            arguments.append(word[:2] + (os.path.abspath(value) if word[1] == "I" else value))
        elif word in _PASSED_ON or word.startswith("-W"):
            arguments.append(word)
        elif word in _IGNORED or word.startswith("-cl-nv-"):
            notes.append(f"warning: the option {word} has no effect on this device")
        elif not (word in (*_USUAL, *_UNOPTIMISED, SYNTAX_ONLY) or for_driver):
            others = (*_PASSED_ON, SYNTAX_ONLY, *_UNOPTIMISED, *_USUAL, *_IGNORED)
            known = ", ".join(("-D, -U, -I, -W...", *others))
            raise CompileError(f"Unknown OpenCL C option {word!r}. The options are: {known}.")
    if any(word in _FUSING for word in arguments):
        arguments.append("-ffp-contract=fast")
    optimize = source.optimize and not any(word in _UNOPTIMISED for word in source.options)
    notes *= "-w" not in arguments
    return Options((*arguments,), optimize, _FAST in arguments, _EXACT in arguments, (*notes,))
