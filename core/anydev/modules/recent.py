"""Keeps a device's recent modules loaded, so that asking for one again costs microseconds.

Only code that the backend calls stateless is kept. Nobody can tell two copies of that apart, so
all who ask for it share one.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from anydev.modules.origins import Ingredients, Origin
from anydev.plugin.code import Code, KernelInfo, Source
from anydev.runtime.lifetime import Lease

# A source that is seen once, as in a search for the best constants, soon makes way.
_MOST_NEW = 8
_MOST_REPEATED = 256
_MOST_SEEN = 1024
_MOST_BYTES = 32 * 2**20  # in each of the two


@dataclass(frozen=True)
class Program:
    """What a `compile` or a `load` made, which several modules may share.

    Attributes:
        content: What was asked for. With `signatures`, it makes the same in another process.
        infos: The kernels, with `signatures` applied.
        origin: What it was made from, if it may be shared.
        made_from: Its source, if a kernel can be compiled again from that.
        names: The names that users have asked for, and which kernel each means.
        kernels: Each kernel so far, ready to launch, by name and symbol.
        specialized: The same for the latest specialised kernels, oldest first.
    """

    content: Source | Code
    signatures: dict[str, str]
    lease: Lease
    code: Code
    infos: tuple[KernelInfo, ...]
    origin: Origin | None
    made_from: Ingredients | None
    names: dict[str, KernelInfo] = field(default_factory=dict)
    kernels: dict[tuple[str, str], Any] = field(default_factory=dict)
    specialized: dict[Hashable, Any] = field(default_factory=dict)


_Tier = dict[Hashable, tuple[Program, int]]


class Recent:
    """The programs that a device keeps, with their sizes, by request. The oldest comes first.

    It needs no lock: a race can only lose an entry, which is then loaded again.
    """

    def __init__(self) -> None:
        self._new: _Tier = {}
        self._repeated: _Tier = {}
        self._seen: deque[int] = deque(maxlen=_MOST_SEEN)

    def find(self, request: Hashable) -> Program | None:
        """Return the program for a request, unless something that it was made from has changed."""
        repeated = self._repeated
        entry = repeated.get(request) or self._new.get(request)
        if entry is None:
            return None
        origin = entry[0].origin
        current = origin is not None and origin.reuse()
        was_new = repeated.pop(request, None) is None
        if current:
            repeated[request] = entry
        if was_new:
            self._new.pop(request, None)
            _shrink(repeated, _MOST_REPEATED)
        return entry[0] if current else None

    def keep(self, request: Hashable, program: Program) -> None:
        """Keep a program, if it may be shared."""
        if program.origin is None:
            return
        size = len(program.content.data) + len(program.code.data) + program.origin.files.nbytes
        if size > _MOST_BYTES:
            return
        if (mark := hash(request)) in self._seen:
            tier, most = self._repeated, _MOST_REPEATED
        else:
            tier, most = self._new, _MOST_NEW
            self._seen.append(mark)
        tier[request] = program, size
        _shrink(tier, most)

    def forget(self, lease: Lease | None) -> None:
        """Stop keeping the program that has this lease."""
        for tier in (self._new, self._repeated):
            for request, (program, _) in tier.copy().items():
                if program.lease is lease:
                    tier.pop(request, None)


def _shrink(tier: _Tier, most: int) -> None:
    total = 0
    for count, (request, (_, size)) in enumerate(reversed(tier.copy().items()), 1):
        total += size
        if count > most or total > _MOST_BYTES:
            tier.pop(request, None)
