"""Makes integer division safe for every divisor."""

from __future__ import annotations

import re

from anydev_clc.ir.builder import Builder
from anydev_clc.ir.parser import Module

_DIVISION = re.compile(r"^  \S+ = [su](?:div|rem) .*", re.MULTILINE)
_PREFIX = "d"
"""Of the names that it adds, so that it knows a division which it has guarded before."""


def guard_divisions(text: str) -> str:
    """Make `x / 0` give an unspecified value, as on a GPU, and not a signal or lost code.

    This edits IR before it is optimised, while LLVM has drawn no conclusion from a zero divisor.
    """
    out, reader = Builder(prefix=_PREFIX), Module("")

    def guarded(match: re.Match[str]) -> str:
        division = reader.instruction(match[0])
        dividend, divisor = division.operands
        if divisor.integer not in (None, 0, -1) or divisor.name.startswith(f"%-{_PREFIX}"):
            return match[0]
        out.lines.clear()
        divisor = out.freeze(divisor)
        if division.op[0] == "u":
            safe = out.select(out.compare("ne", divisor, 0), divisor, 1)
        else:
            safe = out.select(out.compare("ugt", out.binary("add", divisor, 1), 1), divisor, 1)
        if division.op == "sdiv":
            negated = out.binary("mul", dividend, -1)
            dividend = out.select(out.compare("eq", divisor, -1), negated, dividend)
        division.operands = [dividend, safe]
        return "\n".join([*out.lines, str(division)])

    return _DIVISION.sub(guarded, text)
