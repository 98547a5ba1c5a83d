"""Makes an outline's machine code a part at a time, through the cache."""

from __future__ import annotations

import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from anydev._version import __version__
from anydev.cache import ahead, chain
from anydev.errors import ModuleError
from anydev.modules import serialization
from anydev.plugin.code import Code, KernelInfo
from anydev.plugin.devices import DeviceInfo
from anydev.registry.compilers import Route

_MADE_BEFORE_HELP = 3
"""A program that has waited for this many parts is likely to want the rest."""
_MOST_COMPILERS = 8


def with_finish(code: Code, route: Route | None, device: DeviceInfo) -> Code:
    """Give an outline its `finish`. Other code is returned as it is."""
    if not code.parts:
        return code
    assert route is not None
    cores = device.limits.compute_units if device.host_memory else None
    return replace(code, finish=_Finisher(code, route, min(cores or 1, _MOST_COMPILERS)))


def with_accesses(code: Code, info: KernelInfo) -> KernelInfo:
    """Add the note on a kernel's accesses, which an outline has only once that part is made."""
    note = code.finish.accesses.get(info.symbol) if isinstance(code.finish, _Finisher) else None
    return info if note is None else replace(info, extra={**info.extra, "accesses": note})


class _Finisher:
    """An outline's `finish`.

    Once several parts have been compiled, the other cores compile the next ones into the cache.
    They begin a part only while a caller waits, so they soon stop when the asking does. It needs no
    lock: a race can only start one thread too many or too few.
    """

    def __init__(self, code: Code, route: Route, cores: int) -> None:
        assert route.plugin is not None
        self._compile = partial(route.plugin.call, "finish", code, route.format)
        self._identity = chain.make_key(["part", __version__, *route.identity(), code.data])
        self._cores, self._made = cores, 0
        self._untaken = dict.fromkeys(reversed(range(len(code.parts))), True)
        self.accesses: dict[str, Any] = {}
        self._callers: set[object] = set()
        self._helpers: list[threading.Thread] = []

    def __call__(self, part: int | None) -> Code:
        if part is None:
            return self._obtain(part)
        caller, ours = object(), self._untaken.pop(part, False)
        try:
            self._callers.add(caller)
            if self._made >= _MADE_BEFORE_HELP:
                self._start_helpers(self._cores - ours)
            code = self._obtain(part)
            self.accesses |= {
                each.symbol: each.extra.get("accesses") for each in code.kernels or ()
            }
            return code
        finally:
            self._callers.discard(caller)

    def _obtain(self, part: int | None) -> Code:
        def build() -> tuple[Code, bytes]:
            code: Code = self._compile(part)
            self._made += 1
            return code, serialization.pack(serialization.write_code(code), [code.data])

        return ahead.obtain(
            chain.make_key([self._identity, str(part)]), _read, build, counted=False
        )

    def _start_helpers(self, count: int) -> None:
        self._helpers = [helper for helper in self._helpers if helper.is_alive()]
        for _ in range(min(count - len(self._helpers), len(self._untaken))):
            helper = threading.Thread(target=self._help, name="anydev compiler", daemon=True)
            with suppress(RuntimeError):  # at exit, or past the system's limit on threads
                helper.start()
                self._helpers.append(helper)

    def _help(self) -> None:
        with suppress(Exception):  # Whoever asks for that part gets its error.
            while self._callers and self._untaken:
                self._obtain(self._untaken.popitem()[0])


def _read(payload: bytes) -> Code | None:
    with suppress(ModuleError), serialization.reading("a cache entry"):
        record, (data,) = serialization.unpack(payload)
        return serialization.read_code(record, data)
    return None
