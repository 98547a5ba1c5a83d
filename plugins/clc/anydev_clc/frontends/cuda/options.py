"""NVRTC's options, checked and turned into clang's."""

from __future__ import annotations

import os
import re
import struct
from dataclasses import dataclass

from anydev.plugin import CompileError, Format, Source

_STANDARDS = ("c++03", "c++11", "c++14", "c++17", "c++20")
_SHORT = {
    "D": "define-macro", "U": "undefine-macro", "I": "include-path", "include": "pre-include",
    "arch": "gpu-architecture", "G": "device-debug", "lineinfo": "generate-line-info",
    "default-device": "device-as-default-execution-space", "w": "disable-warnings",
    "rdc": "relocatable-device-code", "dc": "device-c", "dw": "device-w", "ewp":
    "extensible-whole-program", "Xptxas": "ptxas-options", "err-no": "display-error-number",
    "no-err-no": "no-display-error-number", "brief-diag": "brief-diagnostics", "Werror":
    "warning-as-error", "Ofc": "Ofast-compile", "use-fast-math": "use_fast_math",
}  # fmt: skip
_SWITCHES = ("fmad", "ftz", "prec-div", "prec-sqrt")
_WITH_VALUE = ("define-macro", "undefine-macro", "include-path", "pre-include", "std", *_SWITCHES)
_WITHOUT_VALUE = ("use_fast_math", "device-debug", "disable-warnings")
# These tune NVIDIA's code or messages, or ask for what this compiler does anyway.
_HARMLESS_WITH_VALUE = (
    *("gpu-architecture", "maxrregcount", "ptxas-options", "relocatable-device-code", "dopt"),
    *("diag-suppress", "diag-warn", "diag-error", "brief-diagnostics", "split-compile"),
    *("builtin-move-forward", "builtin-initializer-list", "frandom-seed", "Ofast-compile"),
    *("optimization-info", "warning-as-error"),
)
_HARMLESS = (
    *("generate-line-info", "device-as-default-execution-space", "device-c", "device-w"),
    *("extensible-whole-program", "extra-device-vectorization", "restrict", "device-int128"),
    *("display-error-number", "no-display-error-number", "minimal", "no-cache", "pch"),
    *("modify-stack-limit", "no-source-include", "expt-relaxed-constexpr", "extended-lambda"),
    *("expt-extended-lambda", "Wno-deprecated-gpu-targets", "O1", "O2", "O3"),
)


@dataclass(frozen=True)
class Options:
    """What a source asks of the compiler.

    Attributes:
        arguments: Clang's options.
        folders: The user's include folders.
        opening: The directives for the user's macros and forced headers. They follow the prelude,
            which a macro such as `T` would break.
    """

    arguments: tuple[str, ...]
    folders: tuple[str, ...]
    opening: bytes
    optimize: bool
    fast_math: bool


def read_options(source: Source, format: Format) -> Options:
    """Gather defines, folders and options, or raise `CompileError` for one that is unknown."""
    macros = [f"#define {name} {value}" for name, value in source.defines]
    folders, forced = [*source.include_dirs], []
    settings = {"std": "c++17", "fmad": "true"}
    for name, value in _split(source.options):
        if name == "include-path":
            folders.append(os.path.abspath(value))
        elif name == "pre-include":
            forced.append(os.path.abspath(value) if os.path.isfile(value) else value)
        elif name == "define-macro":
            macro, given, text = value.partition("=")
            macros += [
                f"#undef {macro.partition('(')[0]}",
                f"#define {macro} {text if given else 1}",
            ]
        elif name == "undefine-macro":
            macros.append(f"#undef {value}")
        else:
            allowed = _STANDARDS if name == "std" else ("true", "false") * (name in _SWITCHES)
            if allowed and value not in allowed:
                raise CompileError(f"--{name} takes {', '.join(allowed)}, not {value!r}.")
            settings[name] = value
    optimize = source.optimize and ("device-debug" not in settings or "dopt" in settings)
    fast = "use_fast_math" in settings
    arguments = [f"-I{folder}" for folder in folders]
    # The prelude needs C++17. NVRTC's older standards are all but subsets of it.
    arguments.append(f"-std={'c++20' if settings['std'] == 'c++20' else 'c++17'}")
    # With `fast`, LLVM leaves a product that is used twice unfused, which lengthens a loop's chain.
    arguments.append(f"-ffp-contract={'on' if settings['fmad'] == 'true' else 'off'}")
    # As for NVRTC, `long` is as wide as the host's. A CPU's format names its system.
    named = format.name.startswith("cpu-object")
    if format.arch.endswith("windows") if named else struct.calcsize("l") == 4:
        arguments += ["-aux-triple", "x86_64-w64-windows-gnu"]
    arguments += ["-D__ANYDEV_SANITIZE__"] * ("sanitize" in format.features)
    arguments += ["-D__ANYDEV_SCOPED_FENCES__"] * ("scoped_fences" in format.features)
    arguments += ["-w"] * ("disable-warnings" in settings)
    # An empty line ends a value whose last character is a backslash.
    lines = [*macros, "#include <anydev/assert.h>", *(f'#include "{name}"' for name in forced)]
    opening = "".join(f"{line.splitlines()[0]}\n\n" for line in lines)
    return Options((*arguments,), (*folders,), os.fsencode(opening), optimize, fast)


def _split(options: tuple[str, ...]) -> list[tuple[str, str]]:
    """Give each option's long name and its value."""
    words, found = iter(options), []
    for word in words:
        match = re.fullmatch(r"-([DUI])[= ]*(.*)|--?([-\w]+)(?:[= ] *(.*))?", word.strip(), re.S)
        name = (match[1] or match[3]) if match else ""
        name, value = _SHORT.get(name, name), (match[2] or match[4] or "") if match else ""
        if name in _WITH_VALUE + _HARMLESS_WITH_VALUE:
            if not (value := value or next(words, "")):
                raise CompileError(f"The option {word} needs a value after it.")
        elif name not in _WITHOUT_VALUE + _HARMLESS:
            known = ", ".join(f"--{each}" for each in _WITH_VALUE + _WITHOUT_VALUE)
            raise CompileError(
                f"Unknown CUDA C++ option {word!r}. These have an effect on this device: {known}. "
                "NVRTC's options that only tune the code or the messages are accepted too."
            )
        found.append((name, value))
    return found
