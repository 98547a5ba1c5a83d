"""The kernel's side of `interface.h` in the host backend's sanitizer, which explains these names.

Bundles hold kernels that were built with it, so a change needs a new `SUFFIX`.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntFlag

from anydev_clc.ir.builder import Builder, constant
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import I8, I64, POINTER, VOID, Type, Value, integer
from anydev_clc.outputs.cpu.context import FAULT, SLOT

SUFFIX = "_sanitize_1"
SITE_SHIFT, MOST_SITES = 11, 1 << 14
ALWAYS = 63
"""The bit of `watched` that is always set."""
DOUBT = 2
ALL_FENCES = 3
TRANSFERS = ("begin_transfer", "leave_transfer", "await_transfers")
"""The library's asynchronous copies call these as primitives."""
_FIELDS = (
    *("now", "settled", "shared", "unit", "cells", "watched", "spoilt", "departed"),
    *("access", "copy", "fill", "use", "barrier", "meet", "fence"),
    *(*TRANSFERS, "stamps"),
)
_TEXT_BYTES = 1024
_STRICT, _DEFINED, _LIST = 1 << 3, 1 << 5, 1 << 6
_ADDRESS, _HOW, _VALUE, _ORIGIN = (Value(I64, f"%{n}") for n in ("at", "how", "value", "origin"))
_PARAMETERS = (FAULT, _ADDRESS, _HOW, _VALUE, _ORIGIN)
NONE = constant(I64, 0)
"""The origin of a number that was not loaded from unwritten bytes."""


class How(IntFlag):
    """What an access does. A plain read has none of these."""

    WRITE = 1
    ATOMIC = 2
    FLAG = 4
    ACQUIRES = 1 << 32
    GUARDED = 1 << 33
    LOCKS = 1 << 34
    UNLOCKS = 1 << 35
    FIELDS = 1 << 36
    ELEMENT = 1 << 37

    def when(self, condition: bool) -> How:
        return self if condition else How(0)


UPDATE = How.WRITE | How.ATOMIC


def _place(out: Builder, field: str) -> Value:
    return out.offset(FAULT, _TEXT_BYTES + 8 * _FIELDS.index(field))


def _read(out: Builder, field: str) -> Value:
    if field in ("unit", "cells", "watched"):
        return out.emit(I64, f"load i64, {_place(out, field)}, align 8, !invariant.load !{{}}")
    return out.load(I64, _place(out, field))


def _call(out: Builder, field: str, *arguments: Value, result: Type = VOID) -> Value:
    return out.call(result, out.load(POINTER, _place(out, field)).name, FAULT, *arguments)


def enter_item(out: Builder, slot: Value) -> None:
    """Tell the sanitizer which work-item runs next."""
    out.store(out.load_item(I64, _place(out, "stamps"), slot), _place(out, "now"))


def is_in_doubt(out: Builder) -> Value:
    """Whether a work-item has stopped at unwritten bytes, and the others should still run."""
    return out.compare("eq", out.load(I8, FAULT), DOUBT)


class Hooks:
    """Defines the small functions through which a kernel calls the sanitizer.

    Attributes:
        cell: The bytes of local memory for each cell.
        inlined: They are inlined, which a kernel with very many accesses cannot afford.
    """

    def __init__(self, module: Module, cell: int, inlined: bool) -> None:
        self.module, self.cell, self.inlined = module, cell, inlined

    def _define(
        self,
        name: str,
        parameters: tuple[Value, ...],
        result: Type,
        write: Callable[[Builder], None],
    ) -> str:
        inlining = "alwaysinline" if self.inlined else "noinline"
        name = f"@anydev.sanitize.{name}.{inlining}"
        if name not in self.module.definitions:
            write(out := Builder())
            self.module.definitions[name] = out.define(
                name, parameters, f"{inlining} nounwind", result
            )
        return name

    def tell(self, out: Builder, field: str, *arguments: Value, when: Value | None = None) -> None:
        """Call one of the sanitizer's functions of words that has no result, if `when` is not 0."""
        condition, *words = (Value(I64, f"%word{i}") for i in range(len(arguments) + 1))

        def write(body: Builder) -> None:
            body.branch(body.compare("eq", condition, 0), done := body.fresh())
            _call(body, field, *words)
            body.jump(done)
            body.label(done)
            body.do("ret void")

        name = self._define(field, (FAULT, condition, *words), VOID, write)
        out.call(VOID, name, FAULT, when or constant(I64, 1), *arguments)

    def leave_barrier(self, out: Builder, fences: Value) -> None:
        """Tell the sanitizer of a barrier, if this work-item is the first to leave it."""
        first = out.compare("ule", SLOT, _read(out, "departed"))
        out.store(SLOT, _place(out, "departed"))
        self.tell(out, "barrier", out.cast("zext", fences, I64), when=out.cast("zext", first, I64))

    def ask(self, out: Builder, field: str, *arguments: Value) -> Value:
        """Call one of the sanitizer's functions of words that returns one."""
        words = [Value(I64, f"%word{i}") for i in range(len(arguments))]

        def write(body: Builder) -> None:
            body.do(f"ret {_call(body, field, *words, result=I64)}")

        return out.call(I64, self._define(field, (FAULT, *words), I64, write), FAULT, *arguments)

    def is_watched(self, out: Builder, objects: int, private: bool) -> Value:
        """A word that is not 0 if one of these objects needs checks, or private memory does."""

        def write(body: Builder) -> None:
            body.do(f"ret {_watched(body, Value(I64, '%objects'), private)}")

        name = self._define(f"watched.{private}", (FAULT, Value(I64, "%objects")), I64, write)
        return out.call(I64, name, FAULT, constant(I64, objects))

    def access(self, out: Builder, objects: int, private: bool, size: int, *words: Value) -> Value:
        """Check an access, given its address, `how`, value and origin, if it `is_watched`."""
        mask = Value(I64, "%objects")

        def write(body: Builder) -> None:
            needed = body.binary("or", _watched(body, mask, private), _ORIGIN)
            body.branch(body.compare("eq", needed, 0), other=(slow := body.fresh()), likely=True)
            body.do("ret i64 0")
            _ask(body, slow, size)

        name = self._define(f"access.{size}.{private}", (*_PARAMETERS, mask), I64, write)
        return out.call(I64, name, FAULT, *words, constant(I64, objects))

    def local_access(self, out: Builder, kind: How, size: int, *words: Value) -> Value:
        """Check a read, write or update of local memory, with no call in the usual cases."""

        def write(body: Builder) -> None:
            cells = _Cells(body, self.cell, size)
            {How(0): cells.read, How.WRITE: cells.write, UPDATE: cells.update}[kind]()
            body.label(cells.done)
            body.do("ret i64 0")
            _ask(body, cells.slow, size)

        name = self._define(f"local.{kind:d}.{size}.{self.cell}", _PARAMETERS, I64, write)
        return out.call(I64, name, FAULT, *words)


def _watched(out: Builder, objects: Value, private: bool) -> Value:
    found = out.binary("and", out.binary("or", _read(out, "watched"), 1 << ALWAYS), objects)
    return out.binary("or", found, _read(out, "spoilt")) if private else found


def _ask(out: Builder, label: str, size: int) -> None:
    out.label(label)
    arguments = (_ADDRESS, constant(I64, size), _HOW, _VALUE, _ORIGIN)
    out.do(f"ret {_call(out, 'access', *arguments, result=I64)}")


class _Cells:
    """The cells of one access to local memory. Unless they are all alike, it goes to `slow`."""

    def __init__(self, out: Builder, cell: int, size: int) -> None:
        self.out, self.size, self.count = out, size, size // cell
        self.slow, self.done = out.fresh(), out.fresh()
        self.require(out.compare("eq", out.binary("and", _ADDRESS, cell - 1), 0))
        at = out.binary("add", _read(out, "cells"), out.binary("mul", _ADDRESS, 8 // cell))
        self.place = out.cast("inttoptr", at, POINTER)
        self.first = out.load(I64, self.place)
        for index in range(1, self.count):
            self.require(out.compare("eq", out.load_item(I64, self.place, index), self.first))

    def require(self, condition: Value) -> None:
        self.out.branch(condition, other=self.slow, likely=True)

    def has(self, bits: int, wanted: int) -> Value:
        return self.out.compare("eq", self.out.binary("and", self.first, bits), wanted)

    def record(self, marks: Value) -> None:
        out = self.out
        new = out.binary("or", out.binary("and", _HOW, (1 << 32) - 1), _DEFINED)
        new = out.binary("or", out.binary("or", _read(out, "now"), new), marks)
        out.store(out.splat(new, self.count) if self.count > 1 else new, self.place, 8)
        out.jump(self.done)

    def replace_if_settled(self) -> None:
        """Replace a record that a barrier orders. Go on if it is the work-item's own plain one."""
        out, recent = self.out, self.out.fresh()
        out.branch(out.compare("ult", self.first, _read(out, "settled")), other=recent)
        self.record(NONE)
        out.label(recent)
        age = out.binary("sub", self.first, _read(out, "now"))
        self.require(out.compare("ult", age, _read(out, "unit")))
        self.require(self.has(How.ATOMIC, 0))

    def skip_if_repeated(self, kind: int) -> None:
        """Leave a cell alone whose record, since the last barrier, is of this kind too."""
        out, first = self.out, self.out.fresh()
        out.branch(self.has(UPDATE | _DEFINED | _LIST, kind | _DEFINED), other=first)
        out.branch(out.compare("uge", self.first, _read(out, "shared")), self.done, first, True)
        out.label(first)

    def update(self) -> None:
        self.skip_if_repeated(UPDATE)
        self.out.jump(self.slow)

    def read(self) -> None:
        out = self.out
        self.skip_if_repeated(0)
        self.require(self.has(_DEFINED | _LIST, _DEFINED))
        self.replace_if_settled()
        out.jump(self.done)

    def write(self) -> None:
        out, kind = self.out, integer(8 * self.size)
        self.require(out.compare("eq", _ORIGIN, 0))
        self.require(self.has(_LIST, 0))
        self.replace_if_settled()
        old = out.load(kind, out.cast("inttoptr", _ADDRESS, POINTER), 1)
        same = out.compare("eq", old, out.cast("trunc", _VALUE, kind))
        again = out.both(self.has(How.WRITE | _STRICT, How.WRITE), same)
        self.record(out.select(again, NONE, _STRICT))
