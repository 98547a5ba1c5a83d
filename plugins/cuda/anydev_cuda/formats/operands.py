"""Finds the parameters whose values would make an instruction undefined as constants.

A GPU gives a result for a shift past the width, a division by zero, or a conversion out of range,
and kernels rely on that, as in `(1u << bits) - 1`. C++ does not. Given such a constant, NVRTC drops
the code that uses the result.
"""

from __future__ import annotations

import operator
import re
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

Formula = list[Any]
"""An operation, its type and its operands. `ld` has a parameter's position and an offset."""

_LIMITED = re.compile(
    r"\b(?:(sh[lr]|div|rem)\.([sub]\d+)[^;]*|cvt\.rzi(?:\.ftz)?\.([su]\d+)\.(f32|f64)[^;]*),\s*(%\w+);"
)
_DEFINITION = re.compile(r"^\s*(@\S+\s+)?([a-z][\w.:]*)\s+(%\w+|\{[^;}]*\})\s*,([^;]*);", re.M)
_PARAMETER = re.compile(r"\s*\[[\w$]+_param_(\d+)(?:\+(\d+))?\]")
_OPERATIONS: dict[str, Callable[..., int]] = {
    **dict.fromkeys(("mov", "cvt"), int),
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs", "xor")},
    **{"and": operator.and_, "or": operator.or_, "not": operator.invert, "min": min, "max": max},
    "mad": lambda a, b, c: a * b + c,
    "shl": lambda a, count: a << min(count % 2**32, 64),
    "shr": lambda a, count: a >> min(count % 2**32, 64),
    "div": lambda a, b: b and abs(a) // abs(b) * (-1 if a * b < 0 else 1),
}
_EXACT = re.compile(
    rf"({'|'.join(_OPERATIONS)})(?:\.lo|\.wide)?(?:\.[sub]\d+)?\.([sub]\d+)|(mov)\.(f32|f64)"
)
_MOST_DEPTH = 5


def limited(body: str) -> list[Formula]:
    """List a kernel's counts, divisors and converted floats that follow from its parameters alone.

    Each is `[operation, the operand's type, the limiting type, the operand's formula]`.
    """
    if not (uses := dict.fromkeys(_LIMITED.findall(body))):
        return []
    definitions: dict[str, tuple[str, int, str] | None] = {}
    for guard, op, results, operands in _DEFINITION.findall(body):
        for lane, name in enumerate(re.findall(r"%\w+", results)):
            plain = not guard and name not in definitions and (name == results or op[:3] == "ld.")
            definitions[name] = (op, lane, operands) if plain else None

    def formula(operand: str, depth: int) -> Formula | int | None:
        if re.fullmatch(r"-?\d{1,20}", operand):
            return int(operand)
        if depth > _MOST_DEPTH or not (definition := definitions.get(operand)):
            return None
        op, lane, operands = definition
        if op.startswith("ld.param") and (place := _PARAMETER.match(operands)):
            kind = op.rpartition(".")[2]
            return ["ld", kind, int(place[1]), int(place[2] or 0) + lane * int(kind[1:]) // 8]
        if not (known := _EXACT.fullmatch(op)):
            return None
        parts = [formula(each.strip(), depth + 1) for each in operands.split(",")]
        return None if None in parts else [*filter(None, known.groups()), *parts]

    found = []
    for op, kind, integer, real, operand in uses:
        if isinstance(value := formula(operand, 0), list):
            own = real or ("u32" if op.startswith("sh") else kind)
            found.append([op or "cvt", own, kind or integer, value])
    return found


def undefined(operands: Iterable[Formula], values: Mapping[int, bytes]) -> set[int]:
    """Return the positions of the values that put one of those operands out of range."""
    found: set[int] = set()
    for op, own, limit, formula in operands:
        if (used := {*_parameters(formula)}) <= values.keys():
            value, bits = _as(own, _evaluate(formula, values)), int(limit[1:])
            if op == "cvt":
                data = value.to_bytes(int(own[1:]) // 8, "little")
                (number,) = struct.unpack("<f" if own == "f32" else "<d", data)
                least = -(1 << bits - 1) if limit[0] == "s" else 0
                defined = least - 1 < number < least + (1 << bits)
            else:
                defined = value < bits if op.startswith("sh") else value != 0
            found |= set() if defined else used
    return found


def _parameters(formula: Formula | int) -> Iterator[int]:
    if isinstance(formula, list):
        if formula[0] == "ld":
            yield formula[2]
        else:
            yield from (each for operand in formula[2:] for each in _parameters(operand))


def _evaluate(formula: Formula | int, values: Mapping[int, bytes]) -> int:
    if isinstance(formula, int):
        return formula
    op, kind, *operands = formula
    if op == "ld":
        return _as(kind, int.from_bytes(values[operands[0]][operands[1] :][:8], "little"))
    return _OPERATIONS[op](*(_as(kind, _evaluate(each, values)) for each in operands))


def _as(kind: str, value: int) -> int:
    """Read a register as a type. A float stays as its bits."""
    bits = int(kind[1:])
    least = -(1 << bits - 1) if kind[0] == "s" else 0
    return (value - least) % (1 << bits) + least
