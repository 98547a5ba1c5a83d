"""Loads and stores with one instruction for each lane, for lanes that do not lie in a run."""

from __future__ import annotations

from collections.abc import Sequence

from anydev_clc.ir.types import Type, Value
from anydev_clc.outputs.cpu.context import DYNAMIC, MARGIN
from anydev_clc.outputs.cpu.lanes import VectorBuilder
from anydev_clc.outputs.cpu.transposing import to_elements, to_lanes


class OneByOne:
    """One load of a `kind` for each lane, or one store of `data`."""

    def __init__(
        self, out: VectorBuilder, kind: Type, data: Sequence[Value], alignment: int
    ) -> None:
        self.out, self.kind, self.alignment = out, kind, alignment
        self.items = to_lanes(out, kind, data) if data else []

    def at(self, places: Sequence[Value]) -> Sequence[Value]:
        """Access a place for every lane, active or not."""
        return self._joined(self._move(places))

    def where_active(self, address: Value) -> Sequence[Value]:
        return self.at(self._active_places(address))

    def usually_all(self, address: Value, stride: int | None) -> Sequence[Value]:
        """As `where_active`, but faster if all are active and lie `stride` apart, if given."""
        out = self.out
        usual = out.all(out.mask)
        if stride:
            usual = out.both(usual, out.guard(address))
        # Before the branch, so that later accesses can share the work.
        known = [] if stride else out.each_lane(address)

        def every() -> Sequence[Value]:
            steps = range(0, stride * out.width, stride) if stride else ()
            return self._move(known or [out.offset(out.first(address), step) for step in steps])

        return self._joined(
            out.choose(usual, every, lambda: self._move(self._active_places(address)))
        )

    def _active_places(self, address: Value) -> list[Value]:
        """Each lane's address, but one in the margin of the scratch memory for the idle ones."""
        out, (addresses,) = self.out, self.out.parts(address)
        spare = out.splat(out.offset(DYNAMIC, -MARGIN), out.width)
        places = out.select(out.mask, addresses, spare)
        return [out.extract(places, lane) for lane in range(out.width)]

    def _move(self, places: Sequence[Value]) -> list[Value]:
        if not self.items:
            return [self.out.load(self.kind, place, self.alignment) for place in places]
        for item, place in zip(self.items, places, strict=True):
            self.out.store(item, place, self.alignment)
        return []

    def _joined(self, loaded: Sequence[Value]) -> Sequence[Value]:
        if loaded and not self.kind.members:
            return [self.out.assemble(self.out.wide(self.kind), iter(loaded))]
        return loaded and to_elements(self.out, loaded)
