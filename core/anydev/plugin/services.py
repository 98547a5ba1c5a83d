"""Work that many plugins need, done once."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

_SPIN_SECONDS = 2e-3
_LONGEST_NAP = 5e-3


def wait_until(done: Callable[[], bool]) -> None:
    """Poll `done` until it is true, in a way that Ctrl-C interrupts.

    It spins at first, since a sleep takes longer than a small kernel, and then naps for a fiftieth
    of the time waited so far.
    """
    if done():
        return
    start = time.perf_counter()
    while not done():
        waited = time.perf_counter() - start
        if waited > _SPIN_SECONDS:
            time.sleep(min(waited / 50, _LONGEST_NAP))


def cached(key: Sequence[str | bytes], build: Callable[[], bytes]) -> bytes:
    """Return what `build` makes, from the compile cache if it is there.

    For a plugin's own support code. `key` starts with the plugin's name and covers everything that
    the result depends on. It does not count in `cache.stats()`.
    """
    from anydev.cache.chain import support_file

    return support_file(key, build)
