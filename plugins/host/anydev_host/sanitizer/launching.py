"""Turns a launch into one of `sanitizer_run`, which runs the kernel with its checks."""

from __future__ import annotations

import ctypes
import functools
import math
from ctypes import c_bool, c_size_t, c_uint64, c_void_p
from typing import Any

from anydev.plugin import Launch, UnsupportedError
from anydev_host import runtime, sanitizer
from anydev_host.modules import Module
from anydev_host.sanitizer import reports
from anydev_host.sanitizer.description import Description, watched
from anydev_host.sanitizer.records import Stamps
from anydev_host.symbols import SANITIZED

_FEWEST_TICK_BITS = 8
_LIST_BITS = 31
"""The bits below the group's in a cell, which must hold the number of a list."""


class _Plan(ctypes.Structure):
    _fields_ = (
        ("run", c_void_p),
        ("run_work", c_void_p),
        ("shape", c_uint64 * 8),
        *((name, c_uint64) for name in ("scratch", "local_start", "local_end", "watched")),
        *((f"{name}_shift", c_uint64) for name in ("local", "item", "tick", "group")),
        *((name, c_uint64) for name in ("interleaves", "publishes", "parallel")),
    )


@functools.cache
def _all_written() -> Any:
    address = sanitizer.library().address("sanitizer_all_written")
    return ctypes.CFUNCTYPE(c_bool, c_void_p, c_size_t)(address)


class Checked:
    """A kernel that was built for the sanitizer."""

    def __init__(self, module: Module, symbol: str) -> None:
        self._run = module.address(symbol)
        self._scratch = ctypes.CFUNCTYPE(c_uint64, c_void_p)(module.address(symbol, "_scratch"))
        self._description = Description(module.address(symbol, SANITIZED))

    @staticmethod
    @functools.cache
    def entry() -> tuple[int, int]:
        """Return the two functions that stand in for a kernel's own."""
        library = sanitizer.library()
        return library.address("sanitizer_run"), library.address("sanitizer_scratch")

    def prepare(self, launch: Launch) -> tuple[bytes, reports.Reader]:
        """Return the first argument of `sanitizer_run`, and what explains its fault."""
        description = self._description
        shape = (c_uint64 * 8)(*launch.grid, *launch.block, launch.dims, launch.shared)
        spans, local = description.lay_out(launch, shape)
        stamps = Stamps.for_launch(launch, len(description.sites))
        if stamps.group - stamps.tick < _FEWEST_TICK_BITS or stamps.group < _LIST_BITS:
            raise UnsupportedError(
                f"host-sanitize cannot tell the work-items of {math.prod(launch.grid):,} groups "
                "apart; check a smaller launch"
            )
        unwritten = [
            not (each.local or each.field is not None or _all_written()(start, size))
            for each, start, size in spans
        ]
        plan = _Plan(
            run=self._run,
            run_work=runtime.shared().run_work,
            shape=shape,
            scratch=self._scratch(shape),
            local_start=local.start,
            local_end=local.stop,
            watched=watched(spans, unwritten),
            item_shift=stamps.item,
            tick_shift=stamps.tick,
            group_shift=stamps.group,
            **description.traits,
        )
        return bytes(plan), reports.Reader(launch, description, spans, stamps)
