"""Random programs get a report exactly if a plain model of happens-before finds a race in them."""

import os
import random
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import anydev

END, READ, WRITE, ADD, BARRIER, SYNCWARP, SIGNAL, WAIT = range(8)
SHARED_BYTES, BYTES, BLOCK, BUSY_GROUPS, STEPS = 16, 40, 64, 3, 40
THREADS = (0, 1, 2, 17, 31, 32, 33, 63)
PROGRAMS = 3000 if os.environ.get("ANYDEV_TEST_EXHAUSTIVE") else 100


class Access(NamedTuple):
    who: tuple[int, int]
    operation: int
    touched: set[tuple[int | None, int]]
    byte: int
    follows: list["Access"]

    def repeats(self, other):
        """Say whether both write the same value to some byte."""
        both_write = self.operation == other.operation == WRITE
        return both_write and self.byte == other.byte and self.touched & other.touched

    def reads_back(self, write):
        """Where all write one value, each may read it back with no barrier. Those go untried."""
        return self.operation == READ and any(earlier.repeats(write) for earlier in self.follows)

    def clashes(self, other):
        harmless = self.operation == other.operation != WRITE or self.repeats(other)
        return self.touched & other.touched and not harmless


class Program:
    """Steps, with every earlier access that each thread's next one is ordered after."""

    def __init__(self, rng, warps, flags):
        self.rng, self.repeats = rng, rng.random() < 0.4
        self.sizes = rng.choice([(4,), (4,), (4, 8), (1, 2, 4, 8)])
        self.places = rng.sample(range(0, BYTES, 8), rng.choice([1, 1, 3]))
        self.orderings = [BARRIER, *[SYNCWARP] * 3 * warps, *[SIGNAL, WAIT] * 2 * flags]
        self.steps, self.known = defaultdict(list), defaultdict(set)
        self.accesses, self.signals = [], []
        self.data = np.zeros(BYTES, np.int8)

    def order(self, group):
        rng, operation = self.rng, self.rng.choice(self.orderings)
        thread, value = rng.choice(THREADS), 0
        meeting = range(BLOCK) if operation == BARRIER else ()
        if operation == SYNCWARP:
            thread, value = rng.randrange(2), rng.choice([-1, rng.getrandbits(32) - 2**31])
            meeting = [t for t in range(BLOCK) if t // 32 == thread and value >> t % 32 & 1]
        elif operation == SIGNAL:
            value = len(self.signals)
            self.signals.append(set(self.known[group, thread]))
        elif operation == WAIT:
            if not self.signals:
                return
            value = rng.randrange(len(self.signals))
            self.known[group, thread] |= self.signals[value]
        known = set().union(*(self.known[group, each] for each in meeting))
        self.known.update({(group, each): set(known) for each in meeting})
        self.steps[group].append((operation, thread, 0, value))

    def access(self, group, racing):
        """Add a random access, if it races with as many other threads as `racing`."""
        rng, thread = self.rng, self.rng.choice(THREADS)
        operation = rng.choice([READ, READ, READ, WRITE, WRITE, ADD])
        size = 4 if operation == ADD else rng.choice(self.sizes)
        start = rng.choice(self.places) + rng.randrange(0, 8, size)
        owner = group if start < SHARED_BYTES else None
        byte = rng.choice([0, 1, 1, 2]) if self.repeats else len(self.accesses) + 1
        touched = {(owner, start + each) for each in range(size)}
        known = self.known[group, thread]
        new = Access((group, thread), operation, touched, byte, [self.accesses[i] for i in known])
        rivals = [old for i, old in enumerate(self.accesses) if i not in known and new.clashes(old)]
        if len({old.who for old in rivals}) != racing:
            return None
        if any(new.reads_back(old) or old.reads_back(new) for old in rivals):
            return None
        known.add(len(self.accesses))
        self.accesses.append(new)
        self.steps[group].append((operation, thread, start, size << 8 | byte))
        if owner is None and operation == WRITE:
            self.data[start : start + size] = byte
        elif owner is None and operation == ADD:
            self.data.view(np.int32)[start // 4] += 1
        return [{old.who, new.who} for old in rivals]

    def write(self, racing):
        """Add the steps of each group in turn. Return the pairs of threads that race."""
        faulty, pairs = self.rng.randrange(BUSY_GROUPS), []
        for group in range(BUSY_GROUPS):
            self.add_safe_steps(group, 30)
            if group == faulty:
                attempts = (self.access(group, racing) for _ in range(100 * racing))
                pairs = next(filter(None, attempts), [])
                self.add_safe_steps(group, 10)
        return pairs

    def add_safe_steps(self, group, most):
        for _ in range(self.rng.randrange(most)):
            self.order(group) if self.rng.random() < 0.3 else self.access(group, 0)


@pytest.fixture(scope="module")
def module():
    source = (Path(__file__).parent / "kernels/scripted.cu").read_text()
    names = ["run<false, false>", "run<true, false>", "run<true, true>"]
    return anydev.device("host-sanitize").compile(source, "cuda", names=names)


@pytest.mark.parametrize(("warps", "flags"), [(False, False), (True, False), (True, True)])
def test_a_report_comes_exactly_if_there_is_a_race(module, warps, flags):
    kernel, races = module[f"run<{warps}, {flags}>".lower()], 0
    for seed in range(PROGRAMS):
        program = Program(rng := random.Random(seed), warps, flags)
        pairs = program.write(racing=(0, 0, 1, 1, 2)[seed % 5])
        # Idle groups make a launch large enough to be tried on several threads.
        groups, spread = rng.choice([(3, 1), (4, 1), (40, 1), (40, 15)])
        steps = np.zeros((groups, STEPS, 4), np.int32)
        for group, listed in program.steps.items():
            steps[group * spread, : len(listed)] = listed
        data, signals = np.zeros(BYTES, np.int8), np.zeros(100, np.int32)
        args = (steps, STEPS, data, signals, np.zeros(groups * BLOCK, np.int32))
        try:
            kernel(*args, grid=groups, block=BLOCK)
        except anydev.LaunchError as error:
            named = re.findall(r"blockIdx \((\d+), 0, 0\), threadIdx \((\d+)", str(error))
            assert {(int(g) // spread, int(t)) for g, t in named} in pairs, seed
            races += 1
        else:
            assert not pairs, seed
            assert data.tolist() == program.data.tolist(), seed
    assert races > PROGRAMS // 4
