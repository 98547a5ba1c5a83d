"""Names the functions and variables of a binary, which says nothing of their types."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from anydev.plugin import KernelInfo, Variable
from anydev_host import elf, libraries

# Starts every symbol that the compilers here add to a module.
RESERVED = "anydev."
# Starts the symbol of a kernel that runs work-groups.
_KERNEL = "anydev_kernel_"


def kernels(contents: elf.Contents) -> tuple[KernelInfo, ...]:
    exported = dict.fromkeys(contents.functions)
    portable = [s for s in exported if s.startswith(_KERNEL) and f"{s}_scratch" in exported]
    if portable:
        return tuple(KernelInfo(name=s.removeprefix(_KERNEL), symbol=s) for s in portable)
    found = [symbol for symbol in exported if _is_users(symbol)]
    names = shortest_names([_split(libraries.demangle(symbol)) for symbol in found])
    return tuple(
        KernelInfo(name=name, symbol=symbol, function=True)
        for name, symbol in zip(names, found, strict=True)
    )


def variables(contents: elf.Contents) -> tuple[Variable, ...]:
    found = filter(_is_users, contents.variables)
    return tuple(Variable(name=libraries.demangle(symbol), symbol=symbol) for symbol in found)


def shortest_names(functions: Sequence[tuple[str, str]]) -> list[str]:
    """Given each function's name and parameter list, add the list only to tell overloads apart."""
    counts = Counter(name for name, _ in functions)
    return [name + parameters * (counts[name] > 1) for name, parameters in functions]


def _is_users(symbol: str) -> bool:
    # _ZT and _ZG are C++ tables, thunks and guards.
    return symbol not in ("_init", "_fini") and not symbol.startswith((RESERVED, "_ZT", "_ZG"))


def _split(declaration: str) -> tuple[str, str]:
    """Cut `float ns::f<float>(int)` into `ns::f<float>` and `(int)`."""
    depth, start, end = 0, 0, len(declaration)
    for match in re.finditer(r"operator\W+?(?=\()|operator \w+|[<(\[>)\] ]", declaration):
        token = match[0]
        if depth == 0 and token == " ":
            start = match.end()
        elif depth == 0 and token == "(" and match.start() > start:
            end = match.start()
            break
        depth += (token in "<([") - (token in ">)]")
    return declaration[start:end], declaration[end:]
