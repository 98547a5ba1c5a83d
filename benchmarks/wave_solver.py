"""A whole job: 4,000 small time steps of a 2-D wave, from upload to download."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from harness import Row, find, medians, timed
from peers import SOURCES, PyOpenCL, optional

import anydev

N, STEPS, GRAPH_STEPS = 256, 4000, 100
BLOCK = 32, 8
COURANT2 = 0.25
Solver = Callable[[], np.ndarray]


def pulse() -> np.ndarray:
    y, x = np.ogrid[:N, :N]
    return np.exp(-((x - N / 3) ** 2 + (y - N / 2) ** 2) / 50).astype(np.float32)


START = pulse()


def reference() -> np.ndarray:
    older, now = START.copy(), START.copy()
    for _ in range(STEPS):
        middle = now[1:-1, 1:-1]
        around = now[1:-1, :-2] + now[1:-1, 2:] + now[:-2, 1:-1] + now[2:, 1:-1]
        older[1:-1, 1:-1] = 2 * middle - older[1:-1, 1:-1] + COURANT2 * (around - 4 * middle)
        older, now = now, older
    return now


def ours(dev: anydev.Device, with_graph: bool) -> Solver:
    advance = dev.load(SOURCES / "wave.cl")["advance"]

    def solve() -> np.ndarray:
        a, b = dev.upload(START), dev.upload(START)

        def steps(count: int) -> None:
            for _ in range(count // 2):
                advance(a, b, COURANT2, N, cover=(N, N), block=BLOCK)
                advance(b, a, COURANT2, N, cover=(N, N), block=BLOCK)

        if with_graph:
            with dev.capture() as graph:
                steps(GRAPH_STEPS)
            for _ in range(STEPS // GRAPH_STEPS):
                graph.replay()
        else:
            steps(STEPS)
        return b.numpy()

    return solve


def cupy(cp: Any) -> Solver:
    advance = cp.RawKernel((SOURCES / "wave.cu").read_text(), "advance")
    grid, courant2, n = (N // BLOCK[0], N // BLOCK[1]), np.float32(COURANT2), np.int32(N)

    def solve() -> np.ndarray:
        a, b = cp.asarray(START), cp.asarray(START)
        for _ in range(STEPS // 2):
            advance(grid, BLOCK, (a, b, courant2, n))
            advance(grid, BLOCK, (b, a, courant2, n))
        return b.get()

    return solve


def pyopencl(dev: anydev.Device) -> Solver:
    peer = PyOpenCL(dev, "wave.cl", "advance")

    def solve() -> np.ndarray:
        a, b = peer.upload(START), peer.upload(START)
        for _ in range(STEPS // 2):
            peer.kernel(peer.queue, (N, N), BLOCK, a, b, COURANT2, N)
            peer.kernel(peer.queue, (N, N), BLOCK, b, a, COURANT2, N)
        return peer.download(b).reshape(N, N)

    return solve


def compare(dev: anydev.Device, peers: dict[str, Solver], expected: np.ndarray) -> Iterator[Row]:
    ways = {"wave, a call per step": ours(dev, False), "wave, graph replay": ours(dev, True)}
    for name, solve in (ways | peers).items():
        np.testing.assert_allclose(solve(), expected, atol=1e-4, err_msg=name)
    times = medians({name: timed(solve) for name, solve in (ways | peers).items()}, 5)
    for work in ways:
        for peer in peers:
            yield Row(work, str(dev.target), peer, times[work], times[peer])


def run() -> Iterator[Row]:
    expected = reference()
    if dev := find("cuda"):
        peers = {"CuPy RawKernel": cupy(cp)} if (cp := optional("cupy")) else {}
        if card := find("opencl-nvidia"):
            peers["PyOpenCL"] = pyopencl(card)
        yield from compare(dev, peers, expected)
    if pocl := find("opencl-pocl"):
        yield from compare(anydev.device("host"), {"PyOpenCL on PoCL": pyopencl(pocl)}, expected)
