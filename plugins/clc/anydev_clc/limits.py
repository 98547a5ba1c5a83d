"""Bounds on a program's size, which end at once what would take a compiler hours."""

from __future__ import annotations

import re
from collections.abc import Mapping

from anydev_clc.errors import Refusal
from anydev_clc.ir.calls import source_name
from anydev_clc.ir.model import NAME
from anydev_clc.ir.parser import Module

CLANG_SECONDS = 20
MOST_IR_BYTES = 256 << 20
MOST_CONSTANT_BYTES = 256 << 20
MOST_PARAMETERS = 1024
MOST_BARRIERS = 1000
"""In one kernel for the CPU, where the code between two of them becomes a function."""
MOST_FUNCTIONS = 20_000
MOST_LINES = 2_000_000
"""The lines of unoptimised IR in all of a source's functions."""
MOST_EXPANDED_LINES = 300_000
"""The same in one function, with calls inlined and loops unrolled as its pragmas ask."""

_UPPER_BOUND = re.compile(rf"icmp (?:[su]l[te]|ne) i\d+ %{NAME}, ([1-9]\d*)(?:,|$)")
_MARK = re.compile(
    rf"^({NAME}):|label %({NAME})(?:, label %{NAME})?,.*?!llvm.loop (!\d+)|(@{NAME})\("
)


def check(count: int, most: int, things: str, owner: str = "The source") -> None:
    """Raise `Refusal` if `owner` has too many of something."""
    if count > most:
        raise Refusal(f"{owner} has {count:,} {things}, and the limit is {most:,}.")


def check_translation(ir: str) -> None:
    """Raise `Refusal` for clang's output if it is too large to read."""
    check(ir.count("\ndefine "), MOST_FUNCTIONS, "functions")
    check(ir.count("\n  "), MOST_LINES, "instructions")


def check_expansion(function: str, lines: int) -> None:
    """Raise `Refusal` if `expanded_lines` gave too many."""
    if lines > MOST_EXPANDED_LINES:
        raise Refusal(
            f"With its calls inlined and its loops unrolled, {source_name(function)} has about "
            f"{lines:,} instructions, and the limit is {MOST_EXPANDED_LINES:,}. Unroll less, or "
            "turn repeated code into a loop."
        )


def expanded_lines(module: Module, name: str, inlined: Mapping[str, int]) -> int:
    """Count a function's lines, given those of the callees to inline.

    Clang writes a loop's blocks in one run, from its header to the jump that carries its pragma.
    """
    lines = module.definitions[name].split("\n")
    total = 0
    headers: dict[str, tuple[int, int]] = {}
    for index, line in enumerate(lines[1:], 1):
        total += 1
        if not (mark := _MARK.search(line) if ":" in line or "!" in line or "@" in line else None):
            continue
        label, header, loop, callee = mark.groups()
        if label:
            headers[label] = index, total
        elif callee:
            total += inlined.get(callee, 0)
        elif header in headers:
            start, before = headers[header]
            test = lines[start:index] if header.startswith("do.") else _block(lines, start)
            total = before + (total - before) * _copies(module, loop, test)
    return total


def _block(lines: list[str], start: int) -> list[str]:
    end = start
    while lines[end].strip("}"):
        end += 1
    return lines[start:end]


def _copies(module: Module, loop: str, test: list[str]) -> int:
    """How often a loop's body is copied. `test` ends with the loop's condition."""
    hints = {hint[0]: hint[1:] for hint in map(module.items, module.items(loop)[1:]) if hint}
    bound = _UPPER_BOUND.search("".join(test[-2:-1]) if test[-1].lstrip()[:2] == "br" else test[-1])
    trips = [int(bound[1]) + 1] if bound else []
    if count := hints.get("llvm.loop.unroll.count"):
        return min([int(count[0]) % 2**32, *trips])
    return min(trips, default=1) if "llvm.loop.unroll.full" in hints else 1
