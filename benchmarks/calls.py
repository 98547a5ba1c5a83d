"""Every way to write a call: on CUDA beside CuPy, and elsewhere beside a plain launch.

Each contender makes its dicts, lists and slices anew for each call, as a program does. A batch is a
comprehension, since a function around each call would add the same time to both sides of a ratio.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from harness import Row, find
from launches import BATCH, ONES, ROUNDS, ZEROS, N, Saxpy, cupy, race, rows
from peers import SOURCES, optional

import anydev

SMALL = 256  # floats, so 1 KiB
AS_FAST = 1.05  # what "as fast as" allows for noise
SHORT_BATCH = 50  # for slow calls, and where a long batch would need large shapes


def fresh_sizes(least: int, count: int) -> Iterator[list[int]]:
    """Give `count` sizes for each batch of a race. None comes twice, so no cache helps."""
    sizes = list(range(least, least + count * (ROUNDS + 1)))
    random.Random(0).shuffle(sizes)
    return iter([sizes[start : start + count] for start in range(0, len(sizes), count)])


def keeping_the_last(
    batch: Callable[[], Any],
    sync: Callable[[], object],
    read: Callable[[Any], Any],
    expected: float,
) -> Saxpy:
    """Make a contender of calls that each return something. `read` looks at the last result."""
    last = [None]

    def keep() -> None:
        last[0] = batch()

    return Saxpy(keep, sync, lambda: read(last[0]), expected=expected)


class Ours:
    """anydev's contenders. A launch works on `n` elements, and a batch is `count` calls."""

    def __init__(self, dev: anydev.Device, n: int, count: int) -> None:
        self.dev, self.n, self.count = dev, n, count
        self.saxpy = dev.load(SOURCES / "saxpy.cl")["saxpy"]

    def parts(self) -> tuple[anydev.Kernel, anydev.Buffer, anydev.Buffer, int, range]:
        y, x = (self.dev.upload(values[: self.n]) for values in (ZEROS, ONES))
        return self.saxpy, y, x, self.n, range(self.count)

    def adding(self, batch: Callable[[], object], read: Callable[[], np.ndarray]) -> Saxpy:
        return Saxpy(batch, self.dev.sync, read, self.count)

    def plain(self) -> Saxpy:
        kernel, y, x, n, calls = self.parts()
        return self.adding(lambda: [kernel(y, x, 2.0, n, cover=n) for _ in calls], y.numpy)

    def by_name(self) -> Saxpy:
        kernel, y, x, n, calls = self.parts()
        return self.adding(
            lambda: [kernel({"y": y, "x": x, "a": 2.0, "n": n}, cover=n) for _ in calls], y.numpy
        )

    def lists(self) -> Saxpy:
        kernel, y, x, n, calls = self.parts()
        return self.adding(
            lambda: [kernel(y, x, 2.0, n, grid=[1, 1, 1], block=[n, 1, 1]) for _ in calls], y.numpy
        )

    def local(self) -> Saxpy:
        _, y, x, n, calls = self.parts()
        kernel = self.dev.load(SOURCES / "forms.cl", defines={"BYTES": 8})["with_local"]
        return self.adding(
            lambda: [
                kernel(y, x, 2.0, n, anydev.Local(n, "float32"), cover=n, block=n) for _ in calls
            ],
            y.numpy,
        )

    def struct(self, nbytes: int) -> Saxpy:
        _, y, x, n, calls = self.parts()
        kernel = self.dev.load(SOURCES / "forms.cl", defines={"BYTES": nbytes})["with_struct"]
        spare = [("spare", "float32", (nbytes // 4 - 2,))] if nbytes > 8 else []
        settings = np.zeros(1, [("a", "float32"), ("n", "int32"), *spare])[0]
        settings["a"], settings["n"] = 2, n
        return self.adding(lambda: [kernel(y, x, settings, cover=n) for _ in calls], y.numpy)

    def arrays(self, convert: Callable[[np.ndarray], Any] = np.asarray) -> Saxpy:
        kernel, _, _, n, calls = self.parts()
        y, x = convert(ZEROS[:n].copy()), convert(ONES[:n].copy())
        return self.adding(
            lambda: [kernel(y, x, 2.0, n, cover=n) for _ in calls], lambda: np.from_dlpack(y)
        )

    def new_sizes(self, count: int) -> Saxpy:
        kernel, y, x, n, _ = self.parts()
        sizes = fresh_sizes(n, count)
        return Saxpy(
            lambda: [kernel(y, x, 2.0, n, cover=size) for size in next(sizes)],
            self.dev.sync, y.numpy, count,
        )  # fmt: skip

    def slices(self) -> Saxpy:
        kernel, _, _, n, calls = self.parts()
        y, x = (self.dev.upload(np.tile(values[:n], 3)) for values in (ZEROS, ONES))
        end = 2 * n
        return self.adding(
            lambda: [kernel(y[n:end], x[n:end], 2.0, n, cover=n) for _ in calls], y[n:end].numpy
        )

    def function(self) -> Saxpy:
        _, y, x, n, calls = self.parts()
        function = self.dev.load(SOURCES / "saxpy.c")["saxpy"]
        return self.adding(lambda: [function(y, x, 2.0, n) for _ in calls], y.numpy)

    def ptx(self, signatures: dict[str, str] | None) -> Saxpy:
        _, y, x, n, calls = self.parts()
        kernel = self.dev.load(SOURCES / "saxpy.ptx", signatures=signatures)["saxpy"]
        a, count = np.float32(2), np.int32(n)
        return self.adding(lambda: [kernel(y, x, a, count, cover=n) for _ in calls], y.numpy)

    def fill(self) -> Saxpy:
        y, calls = self.dev.zeros(SMALL, "float32"), range(self.count)
        return Saxpy(
            lambda: [y.fill(2.0) for _ in calls], self.dev.sync, y.numpy, self.count, expected=2
        )

    def copy(self) -> Saxpy:
        y, x, calls = (
            self.dev.upload(ZEROS[:SMALL]),
            self.dev.upload(ONES[:SMALL]),
            range(self.count),
        )
        return Saxpy(
            lambda: [anydev.copy(y, x) for _ in calls],
            self.dev.sync,
            y.numpy,
            self.count,
            expected=1,
        )

    def zeros(self) -> Saxpy:
        dev = self.dev

        def batch() -> anydev.Buffer:
            dev.empty(SMALL, "float32").fill(1)  # leaves the pool a block that needs zeroing
            for _ in range(BATCH):
                made = dev.zeros(SMALL, "float32")
            return made

        return keeping_the_last(batch, dev.sync, lambda made: made.numpy(), 0)

    def record(self) -> Saxpy:
        stream = self.dev.stream()

        def batch() -> anydev.Event:
            for _ in range(BATCH):
                event = stream.record()
            return event

        return keeping_the_last(batch, stream.sync, lambda event: event.done, True)


class CuPy:
    """CuPy's way to write each of the calls that `Ours` has under the same name."""

    def __init__(self, cp: Any, block: int) -> None:
        self.cp, self.block, self.sync = cp, block, cp.cuda.Stream.null.synchronize
        self.saxpy = cp.RawKernel((SOURCES / "saxpy.cu").read_text(), "saxpy")

    def new_sizes(self) -> Saxpy:
        kernel, block, sizes = self.saxpy, self.block, fresh_sizes(N, BATCH)
        y, x, a, n = self.cp.asarray(ZEROS), self.cp.asarray(ONES), np.float32(2), np.int32(N)
        return Saxpy(
            lambda: [kernel((-(-size // block),), (block,), (y, x, a, n)) for size in next(sizes)],
            self.sync, y.get,
        )  # fmt: skip

    def slices(self) -> Saxpy:
        kernel, grid, block = self.saxpy, (-(-N // self.block),), (self.block,)
        y, x = (self.cp.asarray(np.tile(values, 3)) for values in (ZEROS, ONES))
        a, n, start, end = np.float32(2), np.int32(N), N, 2 * N
        return Saxpy(
            lambda: [kernel(grid, block, (y[start:end], x[start:end], a, n)) for _ in range(BATCH)],
            self.sync, y[start:end].get,
        )  # fmt: skip

    def fill(self) -> Saxpy:
        y = self.cp.zeros(SMALL, "float32")
        return Saxpy(lambda: [y.fill(2.0) for _ in range(BATCH)], self.sync, y.get, expected=2)

    def copy(self) -> Saxpy:
        cp = self.cp
        y, x = cp.asarray(ZEROS[:SMALL]), cp.asarray(ONES[:SMALL])
        return Saxpy(lambda: [cp.copyto(y, x) for _ in range(BATCH)], self.sync, y.get, expected=1)

    def zeros(self) -> Saxpy:
        cp = self.cp

        def batch() -> Any:
            cp.empty(SMALL, "float32").fill(1)
            for _ in range(BATCH):
                made = cp.zeros(SMALL, "float32")
            return made

        return keeping_the_last(batch, self.sync, lambda made: made.get(), 0)

    def record(self) -> Saxpy:
        stream = self.cp.cuda.Stream(non_blocking=True)

        def batch() -> Any:
            for _ in range(BATCH):
                event = stream.record()
            return event

        return keeping_the_last(batch, stream.synchronize, lambda event: event.done, True)


def on_cuda(dev: anydev.Device) -> Iterator[Row]:
    from cuda.bindings import driver

    def duel(work: str, ours: Saxpy, peer: str, theirs: Saxpy, goal: float) -> Iterator[Row]:
        # Each side has the context that it would have in a program of its own.
        ours.prepare = lambda: driver.cuCtxSetCurrent(0)
        theirs.prepare = lambda: driver.cuCtxSetCurrent(dev.native if peer == "CuPy" else 0)
        return rows(work, dev, race({"anydev": ours, peer: theirs}), {peer: goal})

    we, typed = Ours(dev, N, BATCH), {"saxpy": "float* y, const float* x, float a, int n"}
    yield from duel(
        "PTX with no signature", we.ptx(None), "the same PTX with one", we.ptx(typed), AS_FAST
    )
    if cp := optional("cupy"):
        driver.cuCtxSetCurrent(dev.native)
        they = CuPy(cp, min(N, we.saxpy.occupancy().block))
        for work, ours, theirs, goal in [
            ("arguments by name", we.by_name(), cupy(cp, they.block), 0.9),
            ("a new size on every call", we.new_sizes(BATCH), they.new_sizes(), 0.75),
            ("two fresh slices", we.slices(), they.slices(), 0.7),
            ("fill 1 KiB", we.fill(), they.fill(), 0.7),
            ("copy 1 KiB on the device", we.copy(), they.copy(), 0.7),
            (f"zeros({SMALL})", we.zeros(), they.zeros(), 1.0),
            ("record an event", we.record(), they.record(), 1.2),
        ]:
            yield from duel(work, ours, "CuPy", theirs, goal)


def beside_a_plain_launch(dev: anydev.Device, count: int, goal: float | None) -> Iterator[Row]:
    we = Ours(dev, 1, count)  # one element, so that the call is all that takes time
    large = 4096 if dev.backend == "host" else 512  # OpenCL promises only 1 KiB of arguments
    forms = {
        "arguments by name": we.by_name(),
        "lists for grid= and block=": we.lists(),
        "a Local": we.local(),
        "a NumPy struct of 8 bytes": we.struct(8),
        f"a NumPy struct of {large} bytes": we.struct(large),
        "NumPy arrays": we.arrays(),
        "a new shape on every call": we.new_sizes(SHORT_BATCH),
        "fill 1 KiB": we.fill(),
        "copy 1 KiB on the device": we.copy(),
    }
    if "c" in dev.features:
        forms["a C function"] = we.function()
    goals = dict.fromkeys(forms, goal)
    if dev.backend == "host" and (torch := optional("torch")):
        forms["PyTorch tensors"] = we.arrays(torch.from_numpy)
    for work, form in forms.items():
        times = race({"anydev": form, "a plain launch": we.plain()})
        yield from rows(work, dev, times, {"a plain launch": goals.get(work)})


def run() -> Iterator[Row]:
    if dev := find("cuda"):
        yield from on_cuda(dev)
    yield from beside_a_plain_launch(anydev.device("host"), BATCH, 4.0)
    for dev in [*anydev.devices("opencl"), *anydev.devices("sycl")]:
        yield from beside_a_plain_launch(dev, SHORT_BATCH, None)
