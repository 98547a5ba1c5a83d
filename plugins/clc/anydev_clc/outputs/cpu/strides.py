"""Finds the addresses whose stride is known only at run time, as that of `a[x * sx]` is.

Such a value is *scaled*. Vector code carries its step from lane to lane beside it (see `steps`),
and each access tests that step. So one array may be contiguous while another is not.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable

from anydev.plugin import KernelInfo
from anydev_clc.ir.model import DIVISIONS, Instruction, address_terms
from anydev_clc.ir.types import I1, I32, I64, WORD_BITS, Value
from anydev_clc.outputs.cpu.context import LOCAL_ID, PARAMETERS
from anydev_clc.outputs.cpu.pointers import into_scratch
from anydev_clc.outputs.cpu.shapes import UNIFORM, Shapes

_SUMS = ("add", "sub", "getelementptr")
_CASTS = ("trunc", "sext", "zext", "ptrtoint", "inttoptr")
_CHOICES = ("select", "phi", "freeze", "smin", "smax", "umin", "umax", "usub.sat", "abs")
_LOGIC = ("icmp", "and", "or", "xor", "select", "freeze")
LARGEST_ELEMENT = 16
_IDS = {value.name for value in PARAMETERS if value.type.kind == "int"}


def find_strides(shapes: Shapes, kernel: KernelInfo) -> None:
    """Fill in `shapes.scaled` for one of a kernel's regions."""
    flow = shapes.schedule.layout.flow
    code = list(flow.function.instructions(shapes.schedule.layout.order))
    if any(_factor(shapes, each) for each in code):
        shapes.scaled = _Finder(shapes, code).scaled(into_scratch(flow.function, kernel))


def is_linear(shapes: Shapes, instruction: Instruction) -> bool:
    """Tell whether an instruction's step follows from its operands' steps."""
    op, operands = instruction.op, instruction.operands
    if op == "mul":
        return any(shapes[value].stride == 0 for value in operands)
    if op == "shl":
        return shapes[operands[1]] == UNIFORM
    if op == "phi":
        joins = map(shapes.schedule.layout.flow.function.blocks.get, shapes.schedule.joins)
        return not any(block and instruction in block.instructions for block in joins)
    if op == "getelementptr":
        return all(index.type.bits == 64 for index, _ in address_terms(instruction)[1])
    if op in _CASTS:
        return operands[0].type.bits in ((64,) if op == "inttoptr" else WORD_BITS)
    return op in _SUMS or "disjoint" in instruction.flags or bool(unit_of(instruction))


def _factor(shapes: Shapes, instruction: Instruction) -> Value | None:
    """The variable, the same in all lanes, by which an instruction multiplies what differs."""
    if instruction.op != "mul" or instruction.type.kind != "int":
        return None
    factor, index = sorted(instruction.operands, key=lambda value: shapes[value].stride != 0)
    fixed = shapes[factor].stride == 0 and factor.integer is None
    return factor if fixed and shapes[index].stride != 0 else None


def _kind(instruction: Instruction) -> str:
    return instruction.intrinsic or instruction.op


def _is_term(instruction: Instruction) -> bool:
    return instruction.op in (*_CASTS, "add", "sub", "mul", "shl")


def unit_of(instruction: Instruction) -> int:
    """What it divides by, if it turns bytes into elements or is how LLVM narrows an index; or 0."""
    op = instruction.op
    if op not in ("lshr", "ashr", "sdiv", "udiv", "and") or instruction.type not in (I32, I64):
        return 0
    number = instruction.operands[1].integer or 0
    if op == "and":
        ones = number | (LARGEST_ELEMENT - 1)
        return int(ones == -1 or (ones >= 2**24 - 1 and not ones & (ones + 1)))
    unit = number if op.endswith("div") else 1 << number % 64
    narrows = op == "ashr" and instruction.type is I64 and 24 < number <= 32
    return unit if narrows or 1 < unit <= LARGEST_ELEMENT else 0


class _Finder:
    """Tells strides from other factors, which would only make the code longer.

    A wrong guess costs time, but never changes a result.
    """

    def __init__(self, shapes: Shapes, code: list[Instruction]) -> None:
        self.shapes, self.code = shapes, code
        self.made = {each.name: each for each in code if each.name}
        flow = shapes.schedule.layout.flow
        self.counters = {i.name for i in flow.function.instructions(flow.loops) if i.op == "phi"}
        self.moving = self._following(_IDS | self.counters, [each for each in code if each.pure])
        self.extents = self._extents()

    def scaled(self, scratch: Collection[str]) -> dict[str, int]:
        regular = self._regular()
        likely: dict[str, int] = {}
        for name, each in regular.items():
            likely[name] = self._likely_stride(each, likely)
        roots = [name for name, each in regular.items() if likely[name] and self._is_root(each)]
        rooted = self._following(roots, regular.values())
        addresses = (each.operands[-1] for each in self.code if each.plain_access)
        wanted = [a for a in addresses if a.name in rooted and a.name not in scratch]
        names = [address.name for address in wanted if self._may_be_dense(address)]
        needed = self._sources(names, lambda i: i.name in regular and is_linear(self.shapes, i))
        return {name: likely[name] for name in needed if name in regular}

    def _sources(self, names: Iterable[str], through: Callable[[Instruction], bool]) -> set[str]:
        """These values, and those that they are made of by the instructions that pass a test."""
        found = set(pending := list(names))
        for name in pending:
            if name in self.made and through(self.made[name]):
                new = {value.name for value in self.made[name].operands} - found
                found |= new
                pending += new
        return found

    def _following(self, names: Iterable[str], code: Collection[Instruction]) -> set[str]:
        """These values, and what `code` makes of them."""
        found, count = set(names), 0
        while count != len(found):
            count = len(found)
            found.update(i.name for i in code if any(v.name in found for v in i.operands))
        return found

    def _extents(self) -> set[str]:
        """The values that bound an index, as `n` does in `k < n`. They are lengths, not strides."""

        def keeps_size(each: Instruction) -> bool:
            shifted = _kind(each) in ("add", "smax", "umax", "and") and any(
                value.integer is not None for value in each.operands
            )
            return shifted or each.op in _CASTS

        moving, found = self.moving, set[str]()
        for each in self.code:
            if _kind(each) in ("icmp", "smin", "umin"):
                index, bound = sorted(
                    (v.name for v in each.operands), key=lambda n: n not in moving
                )
                if index in moving and bound not in moving and bound[0] == "%":
                    # In `x * sx >= sx`, the bound is a stride after all.
                    found |= self._sources([bound], keeps_size) - self._sources([index], _is_term)
        return {name for name in found if name[0] == "%"}

    def _is_length(self, factor: Value) -> bool:
        parts = self._sources([factor.name], _is_term)
        return any(map(parts.intersection, (self.extents, self.counters, _IDS)))

    def _is_root(self, instruction: Instruction) -> bool:
        return _factor(self.shapes, instruction) is not None

    def _regular(self) -> dict[str, Instruction]:
        """The values without a fixed stride that follow from ids and uniform values, not data."""
        shapes, blocks = self.shapes, self.shapes.schedule.layout.flow.function.blocks
        found = {
            each.name: each
            for each in self.code
            if each.name and shapes[each.value].stride is None and self._may_be_regular(each)
        }
        rooted = self._following((n for n, i in found.items() if self._is_root(i)), found.values())
        forks = [blocks[label].terminator.operands[0] for label in shapes.schedule.divergent]

        def needs(each: Instruction) -> list[Value]:
            joined = each.op == "phi" and not is_linear(shapes, each)
            return [*each.operands, *forks] if joined else each.operands

        strays = [name for name, each in found.items() if unit_of(each) and name not in rooted]
        while True:
            for name in strays:
                del found[name]
            strays = [
                name
                for name, each in found.items()
                if any(shapes[v].stride is None and v.name not in found for v in needs(each))
            ]
            if not strays:
                return found

    def _may_be_regular(self, each: Instruction) -> bool:
        if each.type is I1:
            return each.op in _LOGIC
        if each.type.kind not in ("int", "pointer") or each.type.bits not in WORD_BITS:
            return False
        if self._counts_densely(each.name):
            return False  # Each work-item walks through a share of its own.
        if factor := _factor(self.shapes, each):
            return not self._is_length(factor)
        choice = _kind(each) in _CHOICES or (each.op in _CASTS and each.operands[0].type is I1)
        return choice or is_linear(self.shapes, each)

    def _counts_densely(self, name: str) -> bool:
        """Tell whether a value is a loop's counter that grows by a small constant."""
        nexts = self.made[name].operands if name in self.counters else ()
        sums = (self.made[v.name] for v in nexts if v.name in self.made)
        return any(
            each.op in _SUMS
            and each.operands[0].name == name
            and all(0 < abs(v.integer or 0) <= LARGEST_ELEMENT for v in each.operands[1:])
            for each in sums
        )

    def _may_be_dense(self, address: Value) -> bool:
        """Tell a stride from the `n` of `a[x * n + y]`, which another index makes contiguous."""

        def is_sum(each: Instruction) -> bool:
            small = each.op == "shl" and 0 <= (each.operands[1].integer or -1) <= 3
            chosen = _kind(each) in _CHOICES and each.type is not I1
            return small or chosen or each.op in (*_SUMS, *_CASTS) or "disjoint" in each.flags

        terms = self._sources([address.name], is_sum)
        ops = {self.made[name].op for name in terms if name in self.made}
        if "inttoptr" in ops and "ptrtoint" not in ops:
            return False  # An image's pixel, whose common formats have code of their own.
        ids = (axis.name for axis in LOCAL_ID)
        moving = (self.made[name] for name in terms & self.moving if name in self.made)
        unravelled = any(each.op in DIVISIONS and not unit_of(each) for each in moving)
        return terms.isdisjoint(ids) and not (unravelled or any(map(self._counts_densely, terms)))

    def _likely_stride(self, each: Instruction, likely: dict[str, int]) -> int:
        """Its stride if all the factors are 1."""
        strides = [self.shapes[v].stride or likely.get(v.name, 0) for v in each.operands]
        op, number = each.op, each.operands[-1].integer
        if each.type is I1:
            return 0
        if op == "getelementptr":
            indexed = dict(zip(each.operands, strides, strict=True))
            return strides[0] + sum(indexed[v] * size for v, size in address_terms(each)[1])
        if op == "sub":
            return strides[0] - strides[1]
        if op == "add" or "disjoint" in each.flags:
            return sum(strides)
        if op == "mul" and number is not None:
            return strides[0] * number
        if op == "shl" and number is not None:
            return strides[0] << number % 64
        if (unit := unit_of(each)) and strides[0] % unit == 0:
            return strides[0] // unit
        return next(filter(None, strides), 0)
