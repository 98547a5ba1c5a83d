"""Lists a binary's functions and variables by name. A binary holds no types."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence

from anydev.plugin import KernelInfo, ModuleError, Variable
from anydev_host import systems
from anydev_host.systems.records import Contents

SANITIZED = "_sanitize_1"
"""The suffix of the function that marks a kernel as built for `host-sanitize`, and describes it."""

# The entry of a kernel that runs work-groups, and the markers of the blocks that it allows.
_KERNEL = re.compile(r"anydev_\d+_(\w*)")
_BLOCK = re.compile(r"(anydev_\d+_\w*)_block_(\d+)_(\d+)_(\d+)")
_THREADS = re.compile(r"(anydev_\d+_\w*)_threads_(\d+)")
_VARIABLE_PREFIX = re.compile(r"^anydev_variable_\d+_")


def kernels(contents: Contents) -> tuple[KernelInfo, ...]:
    exported = dict.fromkeys(contents.functions)
    if portable := _portable_kernels(exported):
        return portable
    found = filter(_is_user_symbol, exported)
    declarations = {symbol: _split(_demangle(symbol)) for symbol in found}
    overloads = Counter(name for name, _ in declarations.values())
    return tuple(
        KernelInfo(name=name + parameters * (overloads[name] > 1), symbol=symbol, function=True)
        for symbol, (name, parameters) in declarations.items()
    )


def check_mode(contents: Contents, listed: Sequence[KernelInfo] | None, sanitize: bool) -> None:
    """Raise unless every kernel was built for `host-sanitize` or, without `sanitize`, none was."""
    exported = dict.fromkeys(contents.functions)
    for info in _portable_kernels(exported) if listed is None else listed:
        if info.function or ((info.symbol or info.name) + SANITIZED in exported) == sanitize:
            continue
        if sanitize:
            raise ModuleError(
                f"the kernel {info.name} was not built for host-sanitize, and would run unchecked; "
                "compile its source on that device, or build it with --target host-sanitize"
            )
        raise ModuleError(
            f"the kernel {info.name} was built for host-sanitize, and runs only there; compile "
            "its source on this device, or build it with --target host"
        )


def variables(contents: Contents) -> tuple[Variable, ...]:
    found = filter(_is_user_symbol, contents.variables)
    names = {symbol: _VARIABLE_PREFIX.sub("", _demangle(symbol)) for symbol in found}
    uses = Counter(names.values())  # two kernels may each have a static variable of one name
    return tuple(
        Variable(name=name if uses[name] == 1 else symbol, symbol=symbol)
        for symbol, name in names.items()
    )


def _demangle(symbol: str) -> str:
    return systems.current().libraries.demangle(symbol)


def _portable_kernels(exported: Collection[str]) -> tuple[KernelInfo, ...]:
    blocks = {
        marker[1]: (int(marker[2]), int(marker[3]), int(marker[4]))
        for marker in map(_BLOCK.fullmatch, exported)
        if marker
    }
    bounds = {
        marker[1]: {"max_threads": int(marker[2])}
        for marker in map(_THREADS.fullmatch, exported)
        if marker and f"{marker[0]}_scratch" not in exported
    }
    return tuple(
        KernelInfo(
            name=entry[1],
            symbol=entry[0],
            block=blocks.get(entry[0]),
            cooperative=f"{entry[0]}_cooperative" in exported,
            extra=bounds.get(entry[0], {})
            | ({"convention": 2} if f"{entry[0]}_convention_2" in exported else {}),
        )
        for entry in map(_KERNEL.fullmatch, exported)
        if entry and f"{entry[0]}_scratch" in exported
    )


def _is_user_symbol(symbol: str) -> bool:
    # The compiler plugin adds `anydev.` symbols. _ZT and _ZG are C++ tables, thunks and guards.
    return symbol not in ("_init", "_fini") and not symbol.startswith(("anydev.", "_ZT", "_ZG"))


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
