"""Random programs get a report exactly if a plain model of happens-before finds a race in them."""

import os
import random
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import anydev

END, READ, WRITE, ADD, READ_BYTE, WRITE_BYTE, BARRIER, SYNCWARP, SIGNAL, WAIT = range(10)
SHARED_PLACES, PLACES, BLOCK, BUSY_GROUPS = 4, 10, 64, 3
THREADS = (0, 1, 2, 17, 31, 32, 33, 63)
KINDS = {READ: "read", READ_BYTE: "read", WRITE: "write", WRITE_BYTE: "write", ADD: "atomic"}
PROGRAMS = 3000 if os.environ.get("ANYDEV_TEST_EXHAUSTIVE") else 100


class Program:
    """Steps, with every earlier access that each thread's next one is ordered after."""

    def __init__(self, rng, warps, flags):
        self.rng, self.narrow = rng, rng.random() < 0.3
        self.places = rng.sample(range(PLACES), rng.choice([1, 2, 5]))
        self.orderings = [BARRIER, *[SYNCWARP] * 3 * warps, *[SIGNAL, WAIT] * 2 * flags]
        self.steps, self.known = defaultdict(list), defaultdict(set)
        self.accesses, self.signals = [], []
        self.data = np.zeros(PLACES, np.int32)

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
        rng = self.rng
        thread, place, byte = rng.choice(THREADS), rng.choice(self.places), rng.randrange(4)
        bytewise = [READ_BYTE, WRITE_BYTE] * (self.narrow and place >= SHARED_PLACES)
        operation = rng.choice([READ, READ, READ, WRITE, WRITE, ADD, *bytewise])
        owner = group if place < SHARED_PLACES else None
        touched = {(owner, place, b) for b in ([byte] if operation in bytewise else range(4))}
        kind = KINDS[operation]
        rivals = {
            (other_group, other_thread)
            for index, (other_group, other_thread, other_kind, others) in enumerate(self.accesses)
            if touched & others and index not in self.known[group, thread]
            if kind == "write" or kind != other_kind
        }
        if len(rivals) != racing:
            return None
        self.known[group, thread].add(len(self.accesses))
        self.accesses.append((group, thread, kind, touched))
        value = len(self.accesses) * 0x01010101  # no two writes store the same byte
        self.steps[group].append((operation, thread, 4 * place + byte, value))
        if owner is None and operation == WRITE_BYTE:
            self.data.view(np.uint8)[4 * place + byte] = value % 256
        elif owner is None and kind != "read":
            self.data[place] = value if kind == "write" else self.data[place] + 1
        return [{rival, (group, thread)} for rival in rivals]

    def write(self, racing):
        """Add the steps of each group in turn. Return the pairs of threads that race."""
        last = self.rng.randrange(BUSY_GROUPS)
        for group in range(last + 1):
            for _ in range(self.rng.randrange(30)):
                self.order(group) if self.rng.random() < 0.3 else self.access(group, 0)
        attempts = (self.access(last, racing) for _ in range(100 * racing))
        return next(filter(None, attempts), [])


@pytest.fixture(scope="module")
def module():
    source = Path(__file__).with_name("scripted.cu").read_text()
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
        steps = np.zeros((groups, 32, 4), np.int32)
        for group, listed in program.steps.items():
            steps[group * spread, : len(listed)] = listed
        data, signals = np.zeros(PLACES, np.int32), np.zeros(100, np.int32)
        args = (steps, 32, data, signals, np.zeros(groups * BLOCK, np.int32))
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
