"""Launches on CuPy's and PyTorch's arrays, beside those libraries' own ways to run a kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from harness import Row, find
from launches import BATCH, ONES, ZEROS, N, Saxpy, cupy, race, rows
from peers import SOURCES, optional

import anydev

TRITON_BLOCK = 1024
TURNS, LARGE = 200, 1 << 24  # each launch outlasts its call, so the host runs far ahead


def on_cupy_arrays(kernel: anydev.Kernel, cp: Any) -> dict[str, float]:
    y, x, n = cp.asarray(ZEROS), cp.asarray(ONES), N

    def batch() -> None:
        for _ in range(BATCH):
            kernel(y, x, 2.0, n, cover=n, stream="current")

    ours = Saxpy(batch, cp.cuda.Stream.null.synchronize, y.get)
    return race({"anydev": ours, "CuPy RawKernel": cupy(cp, min(N, kernel.occupancy().block))})


def on_tensors(kernel: anydev.Kernel, saxpy: Any, torch: Any, wait: bool) -> dict[str, float]:
    y, their_y, x = (torch.tensor(values, device="cuda") for values in (ZEROS, ZEROS, ONES))
    # The stream's own wait is quicker than `torch.cuda.synchronize`, and the grid is ready made.
    sync, n, grid = torch.cuda.current_stream().synchronize, N, (-(-N // TRITON_BLOCK),)

    def ours_queued() -> None:
        for _ in range(BATCH):
            kernel(y, x, 2.0, n, cover=n, stream="current")

    def theirs_queued() -> None:
        for _ in range(BATCH):
            saxpy[grid](their_y, x, 2.0, n, TRITON_BLOCK)

    def ours_waiting() -> None:
        for _ in range(BATCH):
            kernel(y, x, 2.0, n, cover=n)

    def theirs_waiting() -> None:
        for _ in range(BATCH):
            saxpy[grid](their_y, x, 2.0, n, TRITON_BLOCK)
            sync()

    ours, theirs = (ours_waiting, theirs_waiting) if wait else (ours_queued, theirs_queued)
    peer = "Triton and a synchronize" if wait else "Triton"
    return race(
        {
            "anydev": Saxpy(ours, sync, lambda: y.cpu().numpy()),
            peer: Saxpy(theirs, sync, lambda: their_y.cpu().numpy()),
        }
    )


def peaks(torch: Any, launch: Callable[[Any, Any], object]) -> tuple[int, int]:
    """Return the most bytes allocated, and reserved, by a loop that drops a tensor on each turn."""
    y = torch.zeros(LARGE, device="cuda")
    launch(y, torch.zeros_like(y))  # compiles
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    for turn in range(TURNS):
        launch(y, torch.full_like(y, turn))
    torch.cuda.synchronize()
    most = torch.cuda.max_memory_allocated(), torch.cuda.max_memory_reserved()
    np.testing.assert_array_equal(y.cpu().numpy(), 2 * sum(range(TURNS)))
    return most


def peak_memory(dev: anydev.Device, kernel: anydev.Kernel, saxpy: Any, torch: Any) -> Iterator[Row]:
    n, grid = LARGE, (LARGE // TRITON_BLOCK,)
    # Triton goes first, so that nothing which anydev holds on to can count against it.
    theirs = peaks(torch, lambda y, x: saxpy[grid](y, x, 2.0, n, TRITON_BLOCK))
    ours = peaks(torch, lambda y, x: kernel(y, x, 2.0, n, cover=n, stream="current"))
    for kind, *nbytes in zip(("allocated", "reserved"), ours, theirs, strict=True):
        yield Row(
            f"drop tensors in a loop: peak {kind}", str(dev.target), "Triton", *nbytes, 1.0, "bytes"
        )


def run() -> Iterator[Row]:
    if not (dev := find("cuda")):
        return
    kernel = dev.load(SOURCES / "saxpy.cl")["saxpy"]
    if cp := optional("cupy"):
        times = on_cupy_arrays(kernel, cp)
        yield from rows('CuPy arrays, stream="current"', dev, times, {"CuPy RawKernel": 1.0})
    if (torch := optional("torch")) and torch.cuda.is_available() and optional("triton"):
        from triton_saxpy import saxpy

        times = on_tensors(kernel, saxpy, torch, wait=False)
        yield from rows('PyTorch tensors, stream="current"', dev, times, {"Triton": 0.45})
        times = on_tensors(kernel, saxpy, torch, wait=True)
        yield from rows(
            "PyTorch tensors, no stream=", dev, times, {"Triton and a synchronize": 1.0}
        )
        yield from peak_memory(dev, kernel, saxpy, torch)
