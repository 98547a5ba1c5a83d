"""Turns a short vector for each lane, such as a `float4`, into a vector for each element, and back.

The shuffles stay within 16 bytes, where every CPU has quick ones. Left to itself, LLVM crosses
whole registers, which takes about three times as long.
"""

from __future__ import annotations

from collections.abc import Sequence

from anydev_clc.ir.builder import Builder
from anydev_clc.ir.types import Type, Value
from anydev_clc.outputs.cpu.warps import concatenate

PIECE = 16


def is_transposed(kind: Type) -> bool:
    """Tell whether a type's values fill pieces of 16 bytes, one or two to a piece."""
    if kind.kind != "vector" or kind.element.kind == "pointer":
        return False
    return (kind.length, kind.element.bits) in ((2, 32), (4, 32), (2, 64))


def to_elements(out: Builder, items: Sequence[Value]) -> list[Value]:
    """A vector for each element, from each lane's value."""
    kind, width = items[0].type, len(items)
    if not is_transposed(kind):
        whole, count = concatenate(out, items), kind.length
        return [out.shuffle(whole, range(i, count * width, count)) for i in range(count)]
    rows = [concatenate(out, [items[lane] for lane in row]) for row in _lanes_in_rows(kind, width)]
    if kind.size < PIECE:
        return [
            _within_pieces(out, rows[0], rows[1], picks) for picks in ((0, 2, 4, 6), (1, 3, 5, 7))
        ]
    return _square(out, rows)


def to_lanes(out: Builder, kind: Type, parts: Sequence[Value]) -> list[Value]:
    """The inverse of `to_elements`."""
    width = parts[0].type.length
    if not is_transposed(kind):
        return [out.assemble(kind, (out.extract(p, lane) for p in parts)) for lane in range(width)]
    if kind.size < PIECE:
        low, high = parts
        rows = [_within_pieces(out, low, high, picks) for picks in ((0, 4, 1, 5), (2, 6, 3, 7))]
    else:
        rows = _square(out, parts)
    items = {
        lane: out.shuffle(row, range(place * kind.length, (place + 1) * kind.length))
        for row, lanes in zip(rows, _lanes_in_rows(kind, width), strict=True)
        for place, lane in enumerate(lanes)
    }
    return [items[lane] for lane in range(width)]


def _lanes_in_rows(kind: Type, width: int) -> list[list[int]]:
    """The lanes whose values share each register, so that no element leaves its piece."""
    in_piece = PIECE // kind.size
    rows = range(kind.length)
    return [[n for n in range(width) if n // in_piece % kind.length == row] for row in rows]


def _square(out: Builder, rows: Sequence[Value]) -> list[Value]:
    """Transpose the squares of 2 or 4 elements a side that lie across these rows."""
    if len(rows) == 2:
        return [_within_pieces(out, rows[0], rows[1], picks) for picks in ((0, 2), (1, 3))]
    mixed = [
        [_within_pieces(out, rows[n], rows[n + 1], picks) for n in (0, 2)]
        for picks in ((0, 4, 1, 5), (2, 6, 3, 7))
    ]
    halves = ((0, 1, 4, 5), (2, 3, 6, 7))
    return [
        _within_pieces(out, first, second, picks) for first, second in mixed for picks in halves
    ]


def _within_pieces(out: Builder, first: Value, second: Value, picks: Sequence[int]) -> Value:
    """Shuffle each piece of one vector with the same piece of another, all in the same way."""
    count, length = len(picks), first.type.length
    starts = range(0, length, count)
    return out.shuffle(
        first, [start + p % count + p // count * length for start in starts for p in picks], second
    )
