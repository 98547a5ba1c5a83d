"""Random programs for kernels/scripted.cu, and their races, found by trying every pair."""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

NOTHING, READ, WRITE, ADD, PUBLISH, AWAIT = range(6)
BLOCKS, THREADS, STEPS, BYTES = 3, 36, 6, 32
# A few threads act: three of a block's first warp, and two of its second.
_ACTIVE = (0, 1, 17, 32, 33)
_FIELDS = "action", "shared", "offset", "size", "value", "barrier"
STEP = np.dtype([*((name, "int32") for name in _FIELDS), ("mask", "uint32")])


class Access(NamedTuple):
    """`block` and `thread` make an access at `step`. `after` has the steps that come before it."""

    block: int
    thread: int
    step: int
    action: int
    shared: bool
    bytes: range
    value: int
    after: frozenset[tuple[int, int, int]]


def script(seed: int) -> np.recarray:
    """Make a program with no race, and for every other seed add one access that may have some."""
    rng = random.Random(seed)
    steps = np.zeros((BLOCKS, THREADS, STEPS), STEP).view(np.recarray)
    barriers, meetings, flags = (rng.choice([0, 0.3, 0.6]) for _ in range(3))
    published: list[tuple[int, int]] = []
    for block, step in itertools.product(range(BLOCKS), range(STEPS)):
        if rng.random() < barriers:
            steps.barrier[block, :, step] = 1
        elif rng.random() < meetings:
            lanes = rng.choice([(0, 1), (1, 17), (0, 17), (32, 33), range(32)])
            steps.mask[block, list(lanes), step] = sum(1 << lane % 32 for lane in lanes)
        if rng.random() < flags:
            earlier = [flag for flag, owner in published if owner < block]
            thread = rng.choice(_ACTIVE)
            if earlier and rng.random() < 0.6:
                action, flag = AWAIT, rng.choice(earlier)
            else:
                action, flag = PUBLISH, len(published)
                published.append((flag, block))
            steps.action[block, thread, step], steps.value[block, thread, step] = action, flag
    free = list(itertools.product(range(BLOCKS), _ACTIVE, range(STEPS)))
    free = [place for place in rng.sample(free, len(free)) if steps.action[place] == NOTHING]
    order, made = _order(steps), []
    sizes = rng.choice([(4,), (4, 8), (1, 2, 4, 8)])
    actions = rng.choice([(READ, WRITE), (READ, READ, READ, WRITE), (READ, WRITE, ADD)])
    risky = []
    for place in free[: rng.choice([6, 15, 40])]:
        action = rng.choice(actions)
        size = 4 if action == ADD else rng.choice(sizes)
        start = rng.randrange(0, 8, size)
        what = action, rng.random() < 0.4, range(start, start + size), rng.choice([0, 1, 1, 2])
        access = Access(*place, *what, order[place])
        if any(race(access, other) for other in made):
            risky.append(access)
        else:
            made.append(access)
    if risky and seed % 2:  # The access with the fewest races is the hardest to find.
        made.append(min(risky, key=lambda access: sum(race(access, other) for other in made)))
    for access in made:
        fields = access.action, access.shared, access.bytes.start, len(access.bytes), access.value
        for name, value in zip(_FIELDS, fields, strict=False):
            steps[name][access[:3]] = value
    return steps


def _order(steps: np.recarray) -> dict[tuple[int, int, int], frozenset[tuple[int, int, int]]]:
    """For each step of an active thread, give the steps that happen before it."""
    order, flags = {}, {}
    for block in range(BLOCKS):
        known = dict.fromkeys(_ACTIVE, frozenset())
        for step in range(STEPS):
            for thread in _ACTIVE:
                place = block, thread, step
                order[place] = known[thread]
                known[thread] |= {place}
                if steps.action[place] == PUBLISH:
                    flags[steps.value[place]] = known[thread]
                elif steps.action[place] == AWAIT:
                    known[thread] |= flags[steps.value[place]]
            meet = steps.barrier[block, :, step] | (steps.mask[block, :, step] != 0)
            met = [thread for thread in _ACTIVE if meet[thread]]
            known.update(dict.fromkeys(met, frozenset().union(*(known[t] for t in met))))
    return order


def race(a: Access, b: Access) -> bool:
    if a.shared != b.shared or (a.shared and a.block != b.block) or not {*a.bytes} & {*b.bytes}:
        return False
    if a.action == b.action and (a.action != WRITE or a.value == b.value):
        return False
    return a[:3] not in b.after and b[:3] not in a.after


def races(steps: np.recarray) -> Iterator[tuple[Access, Access]]:
    order, accesses = _order(steps), []
    for place in order:
        action, shared, start, size, value = steps[place].item()[:5]
        if action in (READ, WRITE, ADD):
            what = action, bool(shared), range(start, start + size), value
            accesses.append(Access(*place, *what, order[place]))
    return (pair for pair in itertools.combinations(accesses, 2) if race(*pair))
