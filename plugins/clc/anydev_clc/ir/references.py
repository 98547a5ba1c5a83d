"""Edits that follow a module's references to its globals: renaming, and dropping the unused."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from anydev_clc.ir.model import NAME
from anydev_clc.ir.parser import Module

GLOBAL_NAME = re.compile(rf'(@{NAME})|"[^"\n]*"')
"""Matches a global's name as its first group, and skips strings."""
_IN_CODE = re.compile(f"(@{NAME})")
"""The same for a function, which has no strings. It is many times as fast."""
_VARIABLE = re.compile(rf"^(@{NAME}) = (.*)\n", re.MULTILINE)
DECLARATION = re.compile(rf"^declare (?:!dbg !\d+ )?([^@\n]*(@{NAME}).*)\n", re.MULTILINE)


def variable_lines(module: Module) -> dict[str, str]:
    """What follows the `=` of each global variable."""
    return dict(_VARIABLE.findall(module.header))


def rename(module: Module, names: Mapping[str, str]) -> None:
    """Give globals new names."""

    def renamed(word: re.Match[str]) -> str:
        return names.get(word[0], word[0])

    module.header = GLOBAL_NAME.sub(renamed, module.header)
    module.definitions = {
        names.get(name, name): _IN_CODE.sub(renamed, text)
        for name, text in module.definitions.items()
    }


def keep_reached(module: Module, roots: Iterable[str]) -> None:
    """Drop the functions, declarations and variables that `roots` do not lead to."""
    texts = variable_lines(module) | module.definitions
    reached = set(roots)
    pending = [*reached]
    while pending:
        pattern = _IN_CODE if pending[-1] in module.definitions else GLOBAL_NAME
        found = set(pattern.findall(texts.get(pending.pop(), ""))) - reached
        reached |= found
        pending += found
    module.definitions = {n: text for n, text in module.definitions.items() if n in reached}
    header = _VARIABLE.sub(lambda line: line[0] * (line[1] in reached), module.header)

    def declaration(line: re.Match[str]) -> str:
        wanted = line[2] in reached
        reached.discard(line[2])  # Two may have been given one name.
        return f"declare {line[1]}\n" * wanted

    module.header = DECLARATION.sub(declaration, header)
