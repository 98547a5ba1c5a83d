"""Run many mixed operations on one device, check the results, and see that memory stays flat.

python benchmarks/soak.py TARGET [--operations N]
"""

from __future__ import annotations

import argparse
import ctypes
import gc
import os
import random
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import anydev
from anydev.testing.rig import Rig

N = 256
SAMPLES = 20
# Growth allowed from the second quarter of a run to the last, which is half of its operations. In
# a run of a million, that is 2 bytes of heap for each operation, or a Python object for every 500.
# Resident memory also counts the holes that a driver's compiler leaves in the heap.
MOST_GROWTH = {"resident": 8 << 20, "heap": 1 << 20, "objects": 1000, "held": 1 << 20}


class Mix:
    """Small jobs on one opening of a device. Each returns how many operations it made."""

    def __init__(self, dev: anydev.Device, chance: random.Random) -> None:
        self.dev, self.chance, self.rig = dev, chance, Rig(dev)
        self.saxpy = self.rig.kernel("saxpy")
        self.ones = dev.upload(np.ones(N, "float32"))
        self.total, self.expected = dev.zeros(N, "float32"), 0
        self.streams = [dev.default_stream, dev.stream()]
        with dev.capture() as self.graph:
            for _ in range(2):
                self.saxpy(self.total, self.ones, anydev.Param("a", 1.0), N, cover=N)
        weights: dict[Callable[[], int], int] = {
            self.temporaries: 400,
            self.replay: 150,
            self.sizes: 150,
            self.views: 80,
            self.transfers: 60,
            self.two_streams: 40,
            self.host_arguments: 30,
            self.textures: 20 * ("texture" in dev.features),
            self.new_stream_and_graph: 10,
            self.refusal: 10,
            self.check: 10,
            self.new_module: 1,
        }
        self.jobs, self.weights = list(weights), list(weights.values())

    def step(self) -> int:
        return self.chance.choices(self.jobs, self.weights)[0]()

    def temporaries(self) -> int:
        with self.dev.empty(N, "float32") as x:
            x.fill(1)
            self.saxpy(self.total, x, 1.0, N, cover=N)
        self.expected += 1
        return 4

    def replay(self) -> int:
        self.graph.replay({"a": (a := self.chance.randrange(3))})
        self.expected += 2 * a
        return 1

    def sizes(self) -> int:
        # Shapes given as lists stay out of a small cache, whose filling and emptying is noise here.
        held = [self.dev.empty([int(2 ** self.chance.uniform(4, 18))], "uint8") for _ in range(3)]
        return 2 * len(held)

    def views(self) -> int:
        grid = self.dev.zeros((4, N), "float32")
        anydev.copy(grid[1:3, 8:40], self.ones[:64].reshape(2, 32))
        self.saxpy(self.total, grid[3], 1.0, N, cover=N)
        return 4

    def transfers(self) -> int:
        pinned, value = self.dev.pinned(N, "float32"), self.chance.randrange(99)
        pinned[:] = value
        buffer = self.dev.empty(N, "float32")
        anydev.copy(buffer, pinned, stream=self.chance.choice(self.streams))
        expect(buffer.numpy(), value)
        return 6

    def two_streams(self) -> int:
        first, second = self.streams
        x = self.dev.empty(N, "float32")
        x.fill(2, stream=second)
        first.wait(second.record())
        self.saxpy(self.total, x, 1.0, N, cover=N)
        self.expected += 2
        return 6

    def host_arguments(self) -> int:
        mirror = anydev.Mirror(np.zeros(N, "float32"))
        self.saxpy(mirror, np.ones(N, "float32"), 3.0, N, cover=N)
        mirror.copy_to_host()
        expect(mirror.host, 3)
        return 2

    def textures(self) -> int:
        shape = self.chance.randint(1, 8), self.chance.randint(1, 8), 4
        texture = self.dev.workspace(shape, "float32", "global.texture")
        anydev.copy(texture, self.ones.view(shape))
        expect(texture.numpy(), 1)
        return 4

    def new_stream_and_graph(self) -> int:
        y = self.dev.zeros(N, "float32")
        with self.dev.capture() as graph:
            self.saxpy(y, self.ones, 1.0, N, cover=N)
        graph.replay(stream=self.dev.stream())
        return 5

    def new_module(self) -> int:
        self.saxpy = self.rig.recompile("saxpy")["saxpy"]
        return 1

    def refusal(self) -> int:
        try:
            self.saxpy(self.total, self.ones, 1.0, 1.5, cover=N)
        except anydev.ArgumentError:
            return 1
        raise AssertionError("1.5 was taken for an int")

    def check(self) -> int:
        expect(self.total.numpy(), self.expected)
        self.total.fill(0)
        self.expected = 0
        return 2


def expect(array: np.ndarray, value: int) -> None:
    if not (array == value).all():
        raise AssertionError(f"expected {value} everywhere, but found {np.unique(array)}")


@dataclass(frozen=True)
class Sample:
    """Bytes that are resident, bytes in use from malloc, Python objects, and anydev's bytes."""

    operations: int
    resident: int
    heap: int
    objects: int
    held: int


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


class Mallinfo(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    _fields_ = tuple(
        (name, ctypes.c_size_t)
        for name in (
            "arena", "ordblks", "smblks", "hblks", "hblkhd", "usmblks", "fsmblks", "uordblks",
            "fordblks", "keepcost",
        )
    )  # fmt: skip


def heap_bytes() -> int:
    """Count what malloc has handed out and not got back. Only glibc 2.33 and later tell."""
    mallinfo = getattr(ctypes.CDLL(None), "mallinfo2", None)
    if mallinfo is None:
        return 0
    mallinfo.restype = Mallinfo
    info = mallinfo()
    return int(info.uordblks + info.hblkhd)


def soak(dev: anydev.Device, operations: int) -> Iterator[Sample]:
    """Run the jobs, and measure at even intervals."""
    mix, done = Mix(dev, random.Random(0)), 0
    for sample in range(1, SAMPLES + 1):
        while done < operations * sample // SAMPLES:
            done += mix.step()
        mix.check()
        dev.sync()
        stats = dev.memory_stats()
        gc.collect()
        objects, held = sys.getallocatedblocks(), stats.in_use + stats.pooled
        yield Sample(done, resident_bytes(), heap_bytes(), objects, held)


def growth(samples: list[Sample]) -> dict[str, int]:
    """Compare the last quarter's medians with the second's. The first is the warm-up."""
    quarter = len(samples) // 4

    def median(part: list[Sample], name: str) -> int:
        return int(np.median([getattr(sample, name) for sample in part]))

    early, late = samples[quarter : 2 * quarter], samples[-quarter:]
    return {name: median(late, name) - median(early, name) for name in MOST_GROWTH}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("--operations", type=int, default=1_000_000, metavar="N")
    args = parser.parse_args()
    dev, start, samples = anydev.device(args.target), time.perf_counter(), []
    print(f"{dev.target}: {dev.name}\noperations  resident MiB  heap KiB  Python objects  held KiB")
    for sample in soak(dev, args.operations):
        samples.append(sample)
        print(
            f"{sample.operations:10}  {sample.resident / 2**20:12.1f}  {sample.heap >> 10:8}  "
            f"{sample.objects:14}  {sample.held >> 10:8}",
            flush=True,
        )
    grown = growth(samples)
    over = [name for name, most in MOST_GROWTH.items() if grown[name] > most]
    verdict = f"NOT FLAT: {', '.join(over)}" if over else "flat"
    print(f"{verdict} after {time.perf_counter() - start:.0f} s; growth {grown}")
    return bool(over)


if __name__ == "__main__":
    sys.exit(main())
