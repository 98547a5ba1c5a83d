"""Finds the parameters of a kernel that are `__restrict__`.

The kernel that wraps it must say so too, or fewer loads go through the read-only cache. Neither a
symbol nor debug information has that qualifier, so it is spelt as one that the second does have.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Mapping
from dataclasses import replace

from anydev.plugin import Format, KernelInfo, Source
from anydev_cuda import nvrtc
from anydev_cuda.formats.symbols import are_alike

_HEADER = "anydev_restrict.h"
_AS_VOLATILE = "#define __restrict__ volatile\n#define __restrict volatile\n"
_ASKS_IF_DEFINED = re.compile(rb"\b(?:ifn?def|defined)\W*__restrict")


def restricted_parameters(
    source: Source,
    kernel: KernelInfo,
    format: Format,
    more: Mapping[str, str],
    texts: tuple[bytes, ...],
) -> frozenset[int]:
    """Return the positions of those that surely are. `texts` are the source's files."""
    names = tuple(name for name in source.names if name.removeprefix("&") == kernel.name)
    return _find(replace(source, names=names), kernel.symbol, format, tuple(more.items()), texts)


@functools.lru_cache(16)  # A kernel is often specialised on many values in a row.
def _find(
    source: Source,
    symbol: str,
    format: Format,
    more: tuple[tuple[str, str], ...],
    texts: tuple[bytes, ...],
) -> frozenset[int]:
    def volatile(header: str) -> frozenset[int]:
        probe = replace(source, options=(f"--pre-include={_HEADER}", *source.options))
        types = nvrtc.Job(probe, format, {**dict(more), _HEADER: header}).types
        types.read()
        found = types.covering([])
        # The symbol of an unnamed namespace depends on the options.
        (own,) = [symbol] if symbol in found else [it for it in found if are_alike(symbol, it)]
        return frozenset(found.volatile_parameters(own))

    settings = [*source.options, *(value for _, value in source.defines)]
    everything = b" ".join([*texts, *map(os.fsencode, settings)])
    if b"__restrict" not in everything or _ASKS_IF_DEFINED.search(everything):
        return frozenset()
    try:
        marked = volatile(_AS_VOLATILE)
        return marked - volatile("") if marked and b"volatile" in everything else marked
    except (LookupError, ValueError):  # `volatile` is illegal in some place where the other is not
        return frozenset()
