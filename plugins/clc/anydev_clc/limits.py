"""Limits on a program's size, so that a source that would take hours fails at once."""

from __future__ import annotations

import re
from collections.abc import Mapping

from anydev_clc.errors import Refusal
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
MOST_EXPANDED_LINES = 1_000_000
"""The same in one function, with calls inlined and loops unrolled as its pragmas ask."""

_NEARBY = 50
"""How many lines before a loop its counter's first value is looked for."""
_TEST = re.compile(
    rf"(%{NAME}) = load i\d+, ptr (%{NAME}).*\n.* = icmp \w+ i\d+ \1, (-?\d+)(?:,.*)?\n  br .*"
)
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


def check_expansion(module: Module, name: str, source_name: str, inlined: Mapping[str, int]) -> int:
    """Count a function's lines, given those of the callees to inline. Raise `Refusal` if too many.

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
            total = before + (total - before) * _copies(module, loop, lines, start, index)
    if total > MOST_EXPANDED_LINES:
        raise Refusal(
            f"With its calls inlined and its loops unrolled, {source_name} has about "
            f"{total:,} instructions, and the limit is {MOST_EXPANDED_LINES:,}. Unroll less, or "
            "turn repeated code into a loop."
        )
    return total


def _copies(module: Module, loop: str, lines: list[str], start: int, end: int) -> int:
    """How often the pragma of the loop from line `start` to line `end` has its body copied."""
    hints = {hint[0]: hint[1:] for hint in map(module.items, module.items(loop)[1:]) if hint}
    if count := hints.get("llvm.loop.unroll.count"):
        asked = int(count[0]) % 2**32
        return min(asked, _trips(lines, start, end) or asked)
    return _trips(lines, start, end) or 1 if "llvm.loop.unroll.full" in hints else 1


def _trips(lines: list[str], start: int, end: int) -> int | None:
    """The trip count of a loop whose counter starts at a constant and is compared with one."""
    header, _, body = "\n".join(lines[start:end]).partition("\n\n")
    if not (test := _TEST.search(header)):
        return None
    store = rf"store i\d+ (-?\d+|%{NAME}), ptr {re.escape(test[2])},"
    first = re.findall(store, "\n".join(lines[max(start - _NEARBY, 0) : start]))[-1:]
    step = re.findall(rf" = (\w+) (?:n[su]w )*i\d+ %{NAME}, (-?\d+).*\n  {store}", body)[-1:]
    if not first or first[0][0] == "%" or not step:
        return None
    operation, amount = step[0][0], abs(int(step[0][1]))
    if operation not in ("add", "sub"):  # It shifts, multiplies or divides.
        return 64
    return abs(int(test[3]) - int(first[0])) // max(amount, 1) + 1
