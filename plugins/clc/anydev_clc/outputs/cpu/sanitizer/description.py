"""What a kernel tells the sanitizer of itself, so that an object file needs nothing beside it."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import Any

from anydev_clc.ir.builder import Builder
from anydev_clc.ir.model import Instruction
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import I64, POINTER, Value
from anydev_clc.outputs.cpu.context import Storage
from anydev_clc.outputs.cpu.faults import Reporter
from anydev_clc.outputs.cpu.lines import source_line
from anydev_clc.outputs.cpu.sanitizer.accesses import Accesses
from anydev_clc.outputs.cpu.sanitizer.interface import MOST_SITES, SUFFIX
from anydev_clc.outputs.cpu.sanitizer.objects import Reach

_SHAPE, _PLACES = Value(POINTER, "%shape"), Value(POINTER, "%places")
_MOST_PLACES = 1 << 14
"""The host has room for no more. A report cannot name the variables that are left."""
_WORDS = ("item", "group", "sub_group", "barrier", "sub_group_barrier", "fence", "local")


class Description:
    """Numbers a kernel's sites. Each is a line, and the object that it reaches if that is known."""

    def __init__(self, module: Module, accesses: Accesses) -> None:
        self._module, self._accesses = module, accesses
        self._lines: dict[str, str] = {}
        # A record with site 0 would look empty. Site 1 serves when the numbers run out.
        self._sites: dict[tuple[str, int | None], int] = {("", None): 0, ("a later line", None): 1}

    def site(self, instruction: Instruction, reach: Reach | None = None) -> int:
        if (location := instruction.location) not in self._lines:
            self._lines[location] = source_line(self._module, instruction)
        key = self._lines[location], reach.named if reach else None
        if len(self._sites) == MOST_SITES:
            return self._sites.get(key, 1)
        return self._sites.setdefault(key, len(self._sites))

    def define(
        self,
        reporter: Reporter,
        symbol: str,
        storage: Storage,
        layout: Callable[[Builder], Sequence[Value]],
    ) -> None:
        """Add the exported function. `layout` gives the first of its `places`, from `%shape`."""
        accesses, out = self._accesses, Builder()
        places, objects = list(layout(out)), list[dict[str, Any]]()
        for index, each in enumerate(accesses.objects.listed):
            notes = {"local": each.local, "element": each.element, **each.notes}
            if each.value.name in storage.statics:
                notes["offset"] = storage.statics.place(each.value.name, 0, 1)
            elif "shape" in notes and len(places) < _MOST_PLACES:
                notes["place"] = len(places)
                places.append(out.cast("ptrtoint", each.value, I64))
            objects.append({**notes, "written": index in accesses.written})
        for index, place in enumerate(places):
            out.store(place, out.offset(_PLACES, index, I64))
        described = {
            "words": {word: getattr(reporter.dialect, word) for word in _WORDS},
            "independent": reporter.dialect.independent,
            "objects": objects,
            "sites": list(self._sites),
            "cell": accesses.cell,
            **accesses.traits(),
        }
        out.do(f"ret {reporter.string(json.dumps(described))}")
        name = f"@{symbol}{SUFFIX}"
        self._module.definitions[name] = out.define(name, (_SHAPE, _PLACES), "nounwind", POINTER)
