"""Chooses, at run time, how to load or store at an address that is scaled (see `strides`)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

from anydev_clc.ir.types import I64, TRUE, Type, Value, integer
from anydev_clc.outputs.cpu.context import SPREAD
from anydev_clc.outputs.cpu.lanes import Lanes, VectorBuilder
from anydev_clc.outputs.cpu.steps import computed_again, is_within, step_of

_CACHE_LINE = 64


class Access(Protocol):
    """One load or store. `memory` says what its methods do."""

    out: VectorBuilder
    address: Value
    kind: Type

    def in_a_run(self, step: int, guard: Value) -> Sequence[Value]: ...
    def at_any_addresses(self) -> Sequence[Value]: ...


def by_its_step(
    access: Access, dense: int | None, at: Callable[[Sequence[Value]], Sequence[Value]]
) -> Sequence[Value]:
    """Access one vector if the stride turns out to be `dense`, or else each lane's place, `at`."""
    out, address = access.out, access.address
    step, guard = step_of(out, address), out.guard(address)

    def anyhow() -> Sequence[Value]:
        usual = out.values[address.name]
        out.values[address.name] = Lanes([computed_again(out, address)])
        loaded = access.at_any_addresses()
        out.values[address.name] = usual
        return loaded

    def apart() -> Sequence[Value]:
        if not out.shapes.schedule.layout.flow.loops:  # Only then may rows be long.
            _note_spread(out, address, step)
        if access.kind.size in out.machine.scattered and not access.kind.members:
            return anyhow()
        even = out.both(guard, out.all(out.mask))
        return out.choose(even, lambda: at(_places(out, out.first(address), step)), anyhow)

    if not dense:
        return apart()
    holds, elements = out.compare("eq", step, dense), dense // access.kind.element.size
    return out.choose(out.both(guard, holds), lambda: access.in_a_run(elements, TRUE), apart)


def _note_spread(out: VectorBuilder, address: Value, step: Value) -> None:
    """Set `SPREAD` if a step is long, unless an access with the same strides has seen to that."""
    pending, factors = [address.name], set[str]()
    for name in pending:
        made = out.definitions[name]
        pending += {v.name for v in made.operands if v.name in out.shapes.scaled} - set(pending)
        factors.update(v.name for v in made.operands if made.op == "mul" and out.is_uniform(v))
    if (key := (out.mask.name, *sorted(factors))) not in out.noted:
        out.noted.add(key)
        near = out.cast("zext", is_within(out, out.freeze(step), _CACHE_LINE), I64)
        # Volatile, or LLVM takes seconds to carry the flag in a register past many accesses.
        out.do(f"store volatile {TRUE}, {out.offset(SPREAD, near)}")


def _places(out: VectorBuilder, start: Value, step: Value) -> list[Value]:
    """Each lane's address, in fours, so that x86's addressing modes do most of the arithmetic."""
    # LLVM cannot see through this. It would keep a counter in memory for every lane's address.
    start = out.call(start.type, "@llvm.launder.invariant.group", start)
    thrice, places = out.binary("mul", step, 3), []
    for _ in range(out.width // 4):
        twice = out.offset(start, step, integer(16))
        places += [start, out.offset(start, step), twice, out.offset(start, thrice)]
        start = out.offset(start, step, integer(32))
    return places
