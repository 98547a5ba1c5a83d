"""Infers which objects, and so which address spaces, a kernel's generic pointers may point into.

Every call must be inlined. Addresses are followed through integers, aggregates and memory, with no
regard to the order of the code. A pointer may be given too many spaces, but never too few.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from anydev_clc.ir.model import COMPARISONS, Function, Instruction
from anydev_clc.ir.primitives import PRIMITIVES
from anydev_clc.ir.types import GLOBAL, LOCAL, Type, Value

PRIVATE = 0
COPIES = ("memcpy", "memcpy.inline", "memmove")
"""The intrinsics that copy from their second operand to their first."""
FILLS = ("memset", "memset.inline")

# A set of origins is an integer. These are its first bits, and each object has one of the others.
_NOWHERE, _NUMBER, _FOREIGN = 1, 2, 4
_UNKNOWN = _NUMBER | _FOREIGN
_LEAST_ADDRESS = 4096
_DERIVING = ("alloca", "getelementptr", "addrspacecast", "phi", "select", "freeze")


class Provenance:
    """The origins of a kernel's values.

    `code` is its instructions in reverse postorder. `variables` has the space of each global.
    """

    def __init__(
        self, kernel: Function, code: Sequence[Instruction], variables: Mapping[str, int]
    ) -> None:
        self._origins: dict[str, int] = {"null": _NOWHERE, "zeroinitializer": _NOWHERE}
        self._spaces: dict[int, int] = {GLOBAL: _UNKNOWN}
        self._objects: dict[str, int] = {}
        self._contents: dict[int, int] = {}
        self._next = _FOREIGN << 1
        self._given = 0
        for (kind, name), passing in zip(kernel.parameters, kernel.passing, strict=True):
            if "byval" in passing:
                self._given |= self._add(name, PRIVATE)
            elif kind.kind == "pointer":
                self._add(name, LOCAL if kind.space == LOCAL else GLOBAL)
            else:
                self._origins[name] = _NUMBER
        for name, space in variables.items():
            self._add(name, space)
        for each in code:
            if each.op == "alloca":
                self._add(each.name, PRIVATE)
        self._settle(code)
        self._written = 0
        for each in code:
            for address in written_by(each):
                self._written |= self._of(address)

    def spaces(self, pointer: Value) -> list[int]:
        """The spaces that it may point into. There is at least one."""
        origins = self._of(pointer)
        return [space for space, bits in self._spaces.items() if origins & bits] or [GLOBAL]

    def objects(self, pointer: Value) -> list[str]:
        """The parameters, variables and allocations that it may point into."""
        return [name for name, bit in self._objects.items() if self._of(pointer) & bit]

    def published(self) -> list[str]:
        """The objects outside global memory whose addresses the kernel may store there."""
        stored = self._contents.get(_UNKNOWN, 0)
        return [name for name, bit in self._objects.items() if stored & bit]

    def may_be_nowhere(self, pointer: Value) -> bool:
        """Tell whether it may be null, or another number that is no address."""
        return bool(self._of(pointer) & _NOWHERE)

    def is_foreign(self, pointer: Value) -> bool:
        """Tell whether it may be an address that was made before the launch and kept as data."""
        origins = self._of(pointer)
        return bool(origins & _FOREIGN) or origins & ~_NOWHERE == _NUMBER

    def may_be_written(self, pointer: Value) -> bool:
        """Tell whether the kernel writes to an object that it may point into."""
        origins = self._of(pointer) & ~_NOWHERE
        return bool(origins & self._written or (origins | self._written) & _UNKNOWN)

    def _add(self, name: str, space: int) -> int:
        bit = self._origins[name] = self._objects[name] = self._next
        self._spaces[space] = self._spaces.get(space, 0) | bit
        self._next <<= 1
        return bit

    def _of(self, value: Value) -> int:
        if (found := self._origins.get(value.name)) is None:
            return _NUMBER if abs(value.integer or 0) >= _LEAST_ADDRESS else 0
        return found

    def _settle(self, code: Sequence[Instruction]) -> None:
        pointers = [i for i in code if _holds_pointer(i.accessed) or i.op == "ptrtoint"]
        if all(each.op in _DERIVING and not _from_null(each) for each in pointers):
            code = pointers
        changed = True
        while changed:
            before, changed = dict(self._contents), False
            for each in code:
                found = self._step(each)
                if each.name and found & ~(known := self._origins.get(each.name, 0)):
                    self._origins[each.name], changed = found | known, True
            changed |= before != self._contents

    def _step(self, each: Instruction) -> int:
        op, operands = each.op, each.operands
        if op == "store":
            self._store(operands[1], self._of(operands[0]))
        elif op in ("load", "atomicrmw", "cmpxchg"):
            if op != "load":
                self._store(operands[0], self._of(operands[-1]))
            unknown = _FOREIGN if _holds_pointer(each.type) else _NUMBER
            return self._load(operands[0], unknown) | _NOWHERE
        elif op == "getelementptr" and not _from_null(each):
            return self._of(operands[0])
        elif each.callee and each.intrinsic in COPIES:
            self._store(operands[0], self._load(operands[1], _NUMBER))
        elif op not in COMPARISONS:
            found = _NOWHERE if op in ("inttoptr", "bitcast") else 0
            for value in operands:
                found |= self._of(value)
            return found
        return 0

    def _keys(self, address: Value) -> Iterator[int]:
        """The keys of `_contents`. Buffers may overlap, so all global memory has one."""
        origins = self._of(address) & ~_NOWHERE
        if origins & self._spaces[GLOBAL]:
            yield _UNKNOWN
        origins &= ~self._spaces[GLOBAL]
        while origins:
            yield origins & -origins
            origins &= origins - 1

    def _load(self, address: Value, from_outside: int) -> int:
        found = 0
        for key in self._keys(address):
            found |= self._contents.get(key, 0)
            found |= from_outside if key & (_UNKNOWN | self._given) else 0
        return found

    def _store(self, address: Value, origins: int) -> None:
        for key in self._keys(address):
            kept = origins & ~self._spaces[GLOBAL] if key == _UNKNOWN else origins
            self._contents[key] = self._contents.get(key, 0) | kept


def written_by(each: Instruction) -> list[Value]:
    """The pointers that an instruction may write through."""
    if each.op == "store":
        return each.operands[1:]
    if each.op in ("atomicrmw", "cmpxchg") or each.intrinsic in COPIES + FILLS:
        return each.operands[:1]
    if (
        each.callee
        and not each.intrinsic
        and each.callee not in PRIMITIVES
        and "vload" not in each.callee
    ):
        return [value for value in each.operands if value.type.kind == "pointer"]
    return []


def _holds_pointer(kind: Type) -> bool:
    return any(scalar.kind == "pointer" for scalar in kind.scalars)


def _from_null(each: Instruction) -> bool:
    """Tell whether it makes a pointer of an integer, in the way that LLVM sometimes spells that."""
    return each.op == "getelementptr" and each.operands[0].name == "null"
