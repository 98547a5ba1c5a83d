"""Spelling a kernel in C++, given its symbol, and checking that the spelling found that kernel."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from anydev.plugin import KernelInfo, demangle
from anydev_cuda.formats.bodies import only_code

_SCOPE = re.compile(rb"\bnamespace\s+([\w:\s]+?)\s*\{|\{|\}|\b(\w+)(?=\s*\()")
# Such a scope's length, its kind, a hash, and the length of the file's name, which comes next.
_INVENTED = re.compile(r"(\d{1,9})_(GLOBAL__N_|INTERNAL)_[0-9a-f]{8}_(\d{1,9})_")
# What differs when a symbol is part of another: the numbers of its back-references, and the
# brackets around a static function's name, which gets a scope there. A `__grid_constant__`
# parameter may also have become a reference.
_UNSTEADY = re.compile(r"S[0-9A-Z]*_|[NE]|OK")


def spellings(kernel: KernelInfo, texts: Iterable[bytes]) -> Iterator[tuple[str, str]]:
    """Guess at a kernel's qualified name, and at a cast that picks it among overloads.

    The likeliest guess comes first. `texts` are the files that may declare the kernel.
    """
    found = demangle(kernel.symbol)
    if kernel.name == found.name or found.parameters is None:
        yield f"::{found.name}", ""
    if found.parameters is not None:
        yield f"::{found.name}", f"(void (*)({', '.join(it.name for it in found.parameters)}))"
    if found.name == kernel.symbol:  # That of an `extern "C"` function leaves out its namespaces.
        scopes = (it for text in texts for it in _namespaces_around(found.name.encode(), text))
        yield from ((f"::{scope}::{found.name}", "") for scope in dict.fromkeys(scopes) if scope)


def _namespaces_around(name: bytes, text: bytes) -> Iterator[str]:
    opened: list[bytes] = []
    for match in _SCOPE.finditer(only_code(text)):
        if match[0].endswith(b"{"):
            opened.append(match[1] or b"")
        elif match[0] == b"}":
            del opened[-1:]
        elif match[2] == name:
            yield b"::".join(filter(None, opened)).decode()


def is_argument(symbol: str, instance: str) -> bool:
    """Tell whether a symbol's function is the first argument of a template's instance.

    The second must be the character `$`, which shows where the first ends.
    """
    return are_alike(symbol, "_Z" + instance.partition("L_Z")[2].rpartition("Lc36E")[0])


def are_alike(kernel: str, function: str) -> bool:
    """Tell whether a kernel's symbol and a device function's come from the same declaration."""
    return _steady(kernel) == _steady(function)


def _steady(symbol: str) -> str:
    symbol = symbol if symbol.startswith("_Z") else f"_Z{len(symbol)}{symbol}"
    return _UNSTEADY.sub("", lasting(symbol).replace("<INTERNAL>", ""))


def lasting(symbol: str) -> str:
    """Blank the scopes that NVRTC invents, whose names may hold the time and the process's id."""
    for scope in reversed([*_INVENTED.finditer(symbol)]):
        digits, least = scope[1], scope.end() - scope.end(1) + int(scope[3])
        # The name before may end in digits too.
        lengths = (digits[-count:] for count in range(1, len(digits) + 1))
        if length := next((it for it in lengths if int(it) >= least), ""):
            before, after = symbol[: scope.end(1) - len(length)], scope.end(1) + int(length)
            symbol = f"{before}<{scope[2]}>{symbol[after:]}"
    return symbol
