"""Allocation, strided copies and transfers, beside CuPy, the CUDA driver and PyOpenCL."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from harness import Row, find, medians, timed
from peers import PyOpenCL, cuda, optional

import anydev

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
SIZES = (64, *(n * KIB for n in (4, 64, 256, 768)), *(n * MIB for n in (1, 2, 4, 8, 16, 128)), GIB)
SIDE = 8192


def size_name(nbytes: int) -> str:
    units = (GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB"), (1, "B")
    return next(f"{nbytes // unit} {name}" for unit, name in units if nbytes >= unit)


def compare(ours: Callable[[], object], theirs: Callable[[], object], nbytes: int) -> list[float]:
    """Time two ways to do one job, repeating a small one so that the clock does not show."""
    repeats = max(1, min(100, 4 * MIB // nbytes))

    def timer(work: Callable[[], object]) -> Callable[[], float]:
        def measure() -> float:
            start = time.perf_counter()
            for _ in range(repeats):
                work()
            return (time.perf_counter() - start) / repeats

        return measure

    rounds = 3 if nbytes >= GIB else 7 if nbytes > 16 * MIB else 21
    return list(medians({"ours": timer(ours), "theirs": timer(theirs)}, rounds).values())


def pattern(nbytes: int) -> np.ndarray:
    return np.arange(nbytes // 4, dtype=np.uint32)


def check(result: np.ndarray, expected: np.ndarray) -> None:
    if not np.array_equal(result, expected):
        raise AssertionError(f"a copy of {expected.nbytes} bytes arrived wrong")


def allocation(dev: anydev.Device, cp: Any) -> Iterator[Row]:
    pool = cp.get_default_memory_pool()
    dev.zeros(MIB, np.uint8).numpy()  # so that the block has a past, as in a real program
    peers = {
        "cupy.empty": lambda: cp.empty(MIB, np.uint8),
        "CuPy's pool, bytes only": lambda: pool.malloc(MIB),
    }
    for name, peer in peers.items():
        times = compare(lambda: dev.empty(MIB, np.uint8), peer, 1)
        yield Row("allocate and free 1 MiB", str(dev.target), name, *times, 0.5)


def ordinary(dev: anydev.Device, cp: Any, nbytes: int) -> Iterator[Row]:
    data, back, their_back = pattern(nbytes), *np.ones((2, nbytes // 4), np.uint32)
    buffer, array = dev.empty(data.shape, data.dtype), cp.empty(data.shape, data.dtype)
    wait = cp.cuda.Stream.null.synchronize
    jobs = {
        "upload {}": (lambda: anydev.copy(buffer, data), lambda: (array.set(data), wait())),
        "download {}": (lambda: anydev.copy(back, buffer), lambda: array.get(out=their_back)),
        "download {} to a new array": (buffer.numpy, array.get),
    }
    for work, job in jobs.items():
        times, goal = compare(*job, nbytes), 1 / 3 if nbytes == GIB else 1.0
        yield Row(work.format(size_name(nbytes)), str(dev.target), "CuPy", *times, goal)
    for result in (back, their_back, buffer.numpy()):
        check(result, data)


def lone_download(dev: anydev.Device, cp: Any, nbytes: int) -> Row:
    """Time downloads so far apart that the threads which share a copy are asleep for each."""
    data = pattern(nbytes)
    buffer, array = dev.upload(data), cp.asarray(data)

    def after_a_pause(work: Callable[[], object]) -> Callable[[], float]:
        def measure() -> float:
            end = time.perf_counter() + 3e-3
            while time.perf_counter() < end:
                pass
            return timed(work)()

        return measure

    times = medians({"ours": after_a_pause(buffer.numpy), "theirs": after_a_pause(array.get)}, 101)
    check(buffer.numpy(), data)
    return Row(f"a lone download of {size_name(nbytes)}", str(dev.target), "CuPy", **times, goal=1)


def strided(dev: anydev.Device, cp: Any) -> Iterator[Row]:
    """Copy views of one square of floats. Each call makes its view, and each batch waits."""
    square = pattern(4 * SIDE * SIDE).view(np.float32).reshape(SIDE, SIDE)
    buffer, array = dev.upload(square), cp.asarray(square)
    wait = cp.cuda.Stream.null.synchronize

    def race(work: str, ours: Any, theirs: Any, model: np.ndarray, index: Any, goal: float) -> Row:
        expected = model[index]
        dst, their_dst = dev.zeros(expected.shape, "float32"), cp.zeros(expected.shape, "float32")
        batch = range(10 if expected.nbytes > MIB else 200)

        def our_batch() -> None:
            for _ in batch:
                anydev.copy(dst, ours[index])
            dev.sync()

        def their_batch() -> None:
            for _ in batch:
                cp.copyto(their_dst, theirs[index])
            wait()

        times = medians({"ours": timed(our_batch), "theirs": timed(their_batch)}, 21).values()
        for result in (dst.numpy(), their_dst.get()):
            check(result.view(np.uint32), expected.view(np.uint32))
        return Row(work, str(dev.target), "CuPy", *(each / len(batch) for each in times), goal)

    views = {
        "copy b[:, ::2] of 8192² floats": (np.s_[:, ::2], 1.1),
        "copy b[:, ::-1]": (np.s_[:, ::-1], 1.1),
        "copy b[1:-1, 1:-1]": (np.s_[1:-1, 1:-1], 1.1),
        "copy one column, b[:, 3]": (np.s_[:, 3], 0.8),
    }
    for work, (index, goal) in views.items():
        yield race(work, buffer, array, square, index, goal)
    yield race("copy a transposed array", anydev.from_dlpack(array.T), array.T, square.T, ..., 1.1)


def pinned(dev: anydev.Device, nbytes: int) -> Iterator[Row]:
    from cuda.bindings import driver

    cuda(driver.cuCtxSetCurrent(dev.native))
    data, back = (dev.pinned(nbytes // 4, np.uint32) for _ in range(2))
    data[:] = pattern(nbytes)
    buffer, spare = (dev.empty(data.shape, data.dtype) for _ in range(2))
    there, here = spare.native, data.ctypes.data
    jobs = {
        "upload {}, pinned": (
            lambda: anydev.copy(buffer, data),
            lambda: cuda(driver.cuMemcpyHtoD(there, here, nbytes)),
        ),
        "download {}, pinned": (
            lambda: anydev.copy(back, buffer),
            lambda: cuda(driver.cuMemcpyDtoH(here, there, nbytes)),
        ),
    }
    for work, job in jobs.items():
        times = compare(*job, nbytes)
        yield Row(work.format(size_name(nbytes)), str(dev.target), "the driver", *times, 1 / 0.95)
    check(back, pattern(nbytes))


def opencl(dev: anydev.Device, nbytes: int) -> Iterator[Row]:
    data, back = pattern(nbytes), np.ones(nbytes // 4, np.uint32)
    peer = PyOpenCL(dev, "saxpy.cl", "saxpy")
    buffer, theirs, copy = dev.upload(data), peer.upload(data), peer.cl.enqueue_copy
    times = compare(
        lambda: anydev.copy(buffer, data), lambda: copy(peer.queue, theirs, data), nbytes
    )
    yield Row(f"upload {size_name(nbytes)}", str(dev.target), "PyOpenCL", *times)
    times = compare(
        lambda: anydev.copy(back, buffer), lambda: copy(peer.queue, data, theirs), nbytes
    )
    yield Row(f"download {size_name(nbytes)}", str(dev.target), "PyOpenCL", *times)
    check(back, pattern(nbytes))


def run() -> Iterator[Row]:
    if dev := find("cuda"):
        if cp := optional("cupy"):
            yield from allocation(dev, cp)
            yield from strided(dev, cp)
            for nbytes in SIZES:
                yield from ordinary(dev, cp, nbytes)
            yield from (lone_download(dev, cp, n * KIB) for n in (768, 896, 1024))
        for nbytes in (16 * MIB, GIB):
            yield from pinned(dev, nbytes)
    if dev := find("opencl-gpu"):
        for nbytes in (16 * MIB, GIB):
            yield from opencl(dev, nbytes)
