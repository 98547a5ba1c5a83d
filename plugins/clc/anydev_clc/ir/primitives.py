"""The primitives, which are the calls that each output implements, and the effects of calls.

A front end spells its language's work-item functions, barrier and `printf` with these names, and
passes decide by `PRIMITIVES` what a call does.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from enum import Flag, auto

from anydev_clc.ir.calls import CallGraph
from anydev_clc.ir.model import NAME
from anydev_clc.ir.scans import SCANS
from anydev_clc.ir.types import I32, Value


class Effect(Flag):
    """What a primitive does besides computing a result from its arguments."""

    NONE = 0
    READS_LAUNCH = auto()
    """It reads the launch's shape, or the work-item's place in the whole grid."""
    READS_GROUP = auto()
    """It reads which group the work-item is in, or its place in that group."""
    SYNCHRONIZES = auto()
    """It waits for the rest of the group, and their writes may become visible."""
    IN_SUB_GROUP = auto()
    """It waits only for its own sub-group, so other sub-groups may be anywhere else."""
    REPORTS = auto()
    """It prints, or reports a fault."""


BARRIER, PRINTF, FAULT, DIMS = "@anydev.barrier", "@anydev.printf", "@anydev.fault", "@anydev.dims"
IS_LOCAL, IS_PRIVATE = "@anydev.is_local", "@anydev.is_private"
"""Whether a generic pointer, which is a `ptr` like a private one, points into that memory."""
DYNAMIC_SHARED = "@anydev.dynamic_shared"
"""An external variable in local memory: the launch's `shared` bytes, aligned to 16 or more."""
IMAGE_CALLS = "@anydev.image."
"""What the names of CUDA's texture calls start with. A front end defines them for images in memory,
and an output may replace them."""

SUB_GROUP_SIZE = 32
"""Sub-groups follow the linear local id, as NVIDIA's warps do. A group's last may be smaller.

Each of their primitives first takes an `i32` mask, with a bit for each lane that takes part.
Lanes in it that have returned are left out. All others must reach the same call with the same mask,
or in a dialect whose threads are `independent`, any call of the same primitive with that mask.
"""
SUB_GROUP_BARRIER = "@anydev.sub_group.barrier"
ACTIVE = "@anydev.sub_group.active"
"""The lanes of the mask that came the same way through the code. The others need not call it."""
NO_LANES = Value(I32, "0")
"""With this mask `ACTIVE` gives 0 and waits for nobody. It only marks a place where ways meet."""
BALLOT = "@anydev.sub_group.ballot"
"""A bit for each lane whose `i32` is not 0."""
SHUFFLES = ("@anydev.sub_group.shuffle.u32", "@anydev.sub_group.shuffle.u64")
"""Given a value and a lane, modulo 32: that lane's value, undefined if it takes no part."""

_IN_GROUP = Effect.SYNCHRONIZES | Effect.READS_GROUP
_IN_SUB_GROUP = _IN_GROUP | Effect.IN_SUB_GROUP
PRIMITIVES = {
    # Outputs implement these. The first four have the meanings of NVIDIA's special registers.
    **{f"@anydev.tid.{axis}": Effect.READS_GROUP for axis in "xyz"},
    **{f"@anydev.ctaid.{axis}": Effect.READS_GROUP for axis in "xyz"},
    **{f"@anydev.ntid.{axis}": Effect.READS_LAUNCH for axis in "xyz"},
    **{f"@anydev.nctaid.{axis}": Effect.READS_LAUNCH for axis in "xyz"},
    **{f"@anydev.offset.{axis}": Effect.READS_LAUNCH for axis in "xyz"},
    DIMS: Effect.READS_LAUNCH,
    BARRIER: Effect.SYNCHRONIZES,
    PRINTF: Effect.REPORTS,
    FAULT: Effect.REPORTS,
    IS_LOCAL: Effect.NONE,
    IS_PRIVATE: Effect.NONE,
    **dict.fromkeys((SUB_GROUP_BARRIER, ACTIVE, BALLOT, *SHUFFLES), _IN_SUB_GROUP),
    **{name: _IN_SUB_GROUP if scan.in_sub_group else _IN_GROUP for name, scan in SCANS.items()},
    # primitives.ll defines these in terms of those above.
    "@anydev.local_id": Effect.READS_GROUP,
    "@anydev.group_id": Effect.READS_GROUP,
    "@anydev.global_id": Effect.READS_LAUNCH,
    "@anydev.local_size": Effect.READS_LAUNCH,
    "@anydev.group_count": Effect.READS_LAUNCH,
    "@anydev.global_size": Effect.READS_LAUNCH,
    "@anydev.global_offset": Effect.READS_LAUNCH,
    "@anydev.work_dims": Effect.READS_LAUNCH,
    "@anydev.sampler": Effect.NONE,
    **{f"@anydev.to_{space}": Effect.NONE for space in ("global", "local", "private")},
}
WAITS = frozenset(name for name in PRIMITIVES if Effect.SYNCHRONIZES in PRIMITIVES[name])
"""The primitives at which a work-item waits for others."""
GROUP_WAITS = frozenset(name for name in WAITS if Effect.IN_SUB_GROUP not in PRIMITIVES[name])
"""Those at which it waits for its whole group."""
HINTS = ("lifetime.start", "lifetime.end", "assume", "experimental.noalias.scope.decl", "prefetch")
"""LLVM's intrinsics that only advise the optimiser or the cache."""
NO_EFFECTS = '"anydev-no-effects"'
"""The attribute by which a front end vouches for an external function, such as libm's."""

_DECLARATION = re.compile(rf"^declare [^@\n]*(@{NAME})\(.*\).*?(#\d+)?$", re.MULTILINE)
_CONSTANT = re.compile(rf"^(@{NAME}) = (?:[a-z_]+(?:\(\w+\))? )*?constant ", re.MULTILINE)
_ONLY_ARGUMENTS = re.compile(r"memory\((none|argmem: \w+)\)")
# Through a pointer that is made from data, a function could reach any memory.
_UNBOUNDED = re.compile(r"inttoptr|load [^,\n]*ptr\b| asm ")


def effects(names: Iterable[str]) -> Effect:
    """Combine the effects of the primitives among `names`."""
    found = Effect.NONE
    for name in PRIMITIVES.keys() & names:
        found |= PRIMITIVES[name]
    return found


def without_effects(header: str, definitions: Mapping[str, str]) -> set[str]:
    """Find the globals that are known to have no effect, except through pointers passed to them.

    These are constants, primitives that the table lists so, declarations whose attributes say so,
    and functions that use nothing else. Anything unknown is left out.
    """
    groups = dict(re.findall(r"^attributes (#\d+) = (.*)", header, re.MULTILINE))
    found = set(_CONSTANT.findall(header))
    for name, group in _DECLARATION.findall(header):
        attributes = groups.get(group, "")
        if name in PRIMITIVES:
            known = not PRIMITIVES[name]
        elif name.startswith("@llvm."):
            alone = bool(_ONLY_ARGUMENTS.search(attributes)) and "convergent" not in attributes
            known = alone or name.removeprefix("@llvm.").startswith(HINTS)
        else:
            known = NO_EFFECTS in attributes
        if known:
            found.add(name)
    graph = CallGraph(definitions)
    for name in filter(definitions.__contains__, graph.callees_first(definitions)):
        if found.issuperset(graph.uses[name]) and not _UNBOUNDED.search(definitions[name]):
            found.add(name)
    return found
