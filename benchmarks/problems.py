"""The portable kernels' inputs, launch shapes and right answers, sized for a CPU or a GPU."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from anydev import Local

Array = np.ndarray[Any, Any]
GROUP, TILE = 256, 16
_SAMPLES = 64


@dataclass(frozen=True)
class Problem:
    """A launch of the kernel `name` in kernels/`file`. Its first argument is its result.

    Attributes:
        goal: The most that `host` may take as a multiple of the faster driver's time, if that
            is less than for other kernels.
        own_block: The block that the kernel is written for, if it is not the usual one.
    """

    file: str
    name: str
    args: tuple[Any, ...]
    size: int | tuple[int, int]
    is_right: Callable[[Array], Any]
    suffix: str = ".cl"
    shared: int = 0
    goal: float | None = None
    own_block: tuple[int, int] | None = None

    @property
    def block(self) -> int | tuple[int, int]:
        return self.own_block or (GROUP if isinstance(self.size, int) else (TILE, TILE))

    def in_cuda(self) -> Problem:
        """The same launch of the CUDA C++ twin, where a `Local` is dynamic shared memory."""
        args = tuple(a for a in self.args if not isinstance(a, Local))
        shared = sum(a.nbytes for a in self.args if isinstance(a, Local))
        return replace(self, args=args, suffix=".cu", shared=shared)


def problems(gpu: bool, long: bool = False) -> Iterator[Problem]:
    """Each takes some milliseconds on two cores, and 0.2 to 3 ms on a large GPU.

    A `long` one has four times the data.
    """
    scale = (4 if gpu else 1) * (2 if long else 1)
    yield from _streaming(2048 * scale)
    yield _sparse(2**17 * scale**2)
    yield from _cooperative(2**21 * scale**2)
    yield from _matmuls(512 * scale)
    yield _nbody(4096 * scale**2 // (2 if gpu else 1))
    yield from _pointwise(2**21 * scale**2)
    yield _mandelbrot(1024 * scale)
    if not gpu:  # Their blocks are a trial for vectors, and would leave most of a GPU idle.
        yield from (_median_filter(128), _column_fft(1000))


def small_problems() -> Iterator[Problem]:
    """Each takes an interpreter about a second."""
    yield from _streaming(256)
    yield _sparse(2**13)
    yield from _cooperative(2**14)
    yield from _matmuls(64)
    yield _nbody(512)
    yield from _pointwise(2**16)
    yield _mandelbrot(128)
    yield from (_median_filter(24), _column_fft(32))


def tiny_problems() -> Iterator[Problem]:
    """A few groups of each kernel, in both languages."""
    cooperative = list(_cooperative(2**12))
    for problem in (
        *(*_streaming(32), _sparse(512), *cooperative, *_matmuls(32), _nbody(GROUP)),
        *(*_pointwise(512), _mandelbrot(32), _median_filter(4), _column_fft(2)),
    ):
        yield from (problem, problem.in_cuda())
    yield shuffling(cooperative[0])


def shuffling(reduction: Problem) -> Problem:
    """The reduction by warp shuffles, which only CUDA C++ has."""
    return replace(reduction.in_cuda(), name="shuffle_reduction", shared=0)


def _random(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).random(shape, np.float32)


def _close(expected: Array, where: Any = slice(None)) -> Callable[[Array], bool]:
    tolerance = 1e-4 * float(np.abs(expected).max())
    return lambda result: bool(np.abs(result[where] - expected).max() <= tolerance)


def _sample(count: int) -> slice:
    """Some of `count` items, where working out all the answers would take longer than the run."""
    return slice(None, None, max(count // _SAMPLES - 1, 1))


def _streaming(side: int) -> Iterator[Problem]:
    a, n = _random(side, side), side * side
    zeros, shape = np.zeros_like(a), (side, side)
    yield Problem("streaming", "saxpy", (a, a, 2.0, n), n, _close(3 * a))
    blurred = (a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[:-2, 1:-1] + a[2:, 1:-1]) / 5
    inside = _close(blurred, np.s_[1:-1, 1:-1])
    yield Problem("streaming", "stencil", (zeros, a, *shape), shape, inside)
    args = (zeros, a, *shape, 1, side)
    yield Problem("streaming", "strided_stencil", args, shape, inside, goal=1.0)
    rows = _sample(side)
    yield Problem("streaming", "transpose", (zeros, a, *shape), shape, _close(a.T[rows], rows))


def _sparse(rows: int) -> Problem:
    rng = np.random.default_rng(0)
    lengths = rng.integers(8, 25, rows)
    starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    count = int(starts[-1])
    near = rng.integers(-2000, 2000, count, np.int32)
    columns = (np.repeat(np.arange(rows, dtype=np.int32), lengths) + near) & (rows - 1)
    values, x = _random(count), _random(rows, seed=1)
    expected = np.add.reduceat(values * x[columns], starts[:-1])
    args = (np.zeros_like(x), starts, columns, values, x, rows)
    return Problem("streaming", "spmv", args, rows, _close(expected))


def _cooperative(n: int) -> Iterator[Problem]:
    x = _random(n // GROUP, GROUP)
    sums = x.sum(axis=1)
    args: tuple[Any, ...] = (np.zeros_like(sums), x, Local(GROUP, "float32"), n)
    yield Problem("cooperative", "reduction", args, n, _close(sums))
    whole = (x * 100).astype(np.int32)
    running = whole.cumsum(axis=1, dtype=np.int32)
    args = (np.zeros_like(whole), whole, Local(GROUP, "int32"))
    yield Problem("cooperative", "scan", args, n, lambda result: (result == running).all())
    data = np.random.default_rng(0).integers(0, 256, n, np.uint8)
    counts = 4 * np.bincount(data)
    args = (np.zeros(256, np.uint32), np.tile(data, 4), 4 * n)
    yield Problem("cooperative", "histogram", args, n // 16, lambda r: (r == counts).all())


def _matmuls(side: int) -> Iterator[Problem]:
    a, b, rows = _random(side, side), _random(side, side, seed=1), _sample(side)
    for name in ("naive_matmul", "tiled_matmul"):
        args = (np.zeros_like(a), a, b, side)
        yield Problem("matmul", name, args, (side, side), _close(a[rows] @ b, rows))


def _nbody(n: int) -> Problem:
    bodies, softening, some = _random(n, 4), 0.01, _sample(n)
    apart = bodies[None, :, :3] - bodies[some, None, :3]
    weights = bodies[:, 3] * ((apart**2).sum(axis=2, dtype=np.float64) + softening) ** -1.5
    pulls = _close(np.einsum("ij,ijk->ik", weights, apart), np.s_[some, :3])
    return Problem("arithmetic", "nbody", (np.zeros_like(bodies), bodies, softening, n), n, pulls)


def _pointwise(n: int) -> Iterator[Problem]:
    u, some, rate, volatility = _random(3, n), _sample(n // 64), 0.02, 0.3
    inputs = (5 + 25 * u[0], 1 + 99 * u[1], 0.25 + 9.75 * u[2])
    price, strike, years = (each[some].astype(np.float64) for each in inputs)
    cumulative = np.vectorize(lambda d: math.erfc(-d / math.sqrt(2)) / 2)
    spread = volatility * np.sqrt(years)
    d = (np.log(price / strike) + rate * years) / spread + spread / 2
    call = price * cumulative(d) - strike * np.exp(-rate * years) * cumulative(d - spread)
    args = (np.zeros_like(u[0]), *inputs, rate, volatility)
    yield Problem("arithmetic", "black_scholes", args, n, _close(call, some))
    x = u[0, some]
    ripples = _close(np.sin(40 * x) * np.cos(7 * x) + x**1.7, some)
    yield Problem("arithmetic", "ripples", (np.zeros_like(u[0]), u[0]), n, ripples)


def _mandelbrot(side: int) -> Problem:
    limit, some = 256, _sample(side)
    axis = 3 * np.arange(side)[some] / side
    c = axis[None, :] - 2 + 1j * (axis[:, None] - 1.5)
    z, steps = np.zeros_like(c), np.zeros(c.shape, np.int32)
    for _ in range(limit):
        inside = abs(z) <= 2
        z, steps = np.where(inside, z * z + c, z), steps + inside

    def is_right(result: Array) -> bool:
        # Rounding decides the fate of a few points on the boundary.
        return bool((result[some, some] == steps).mean() > 0.99)

    args = (np.zeros((side, side), np.int32), side, limit)
    return Problem("arithmetic", "mandelbrot", args, (side, side), is_right)


def _median_filter(side: int) -> Problem:
    image = _random(side, side)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 3, "edge"), (7, 7))
    medians = np.median(windows, axis=(2, 3))
    args = (np.zeros_like(image), image, Local(64, "float32"), side, side)
    problem = Problem("narrow", "median_filter", args, (8, side), lambda r: (r == medians).all())
    return replace(problem, goal=1.0, own_block=(8, 1))


def _column_fft(width: int) -> Problem:
    def pairs(numbers: Array) -> Array:
        return np.stack([numbers.real, numbers.imag], axis=-1).astype(np.float32)

    length, sharers = 480, 60
    data = _random(length, width, 2) - 0.5
    spectra = pairs(np.fft.fft(data[..., 0] + 1j * data[..., 1], axis=0))
    roots = pairs(np.exp(-2j * np.pi * np.arange(length) / length))
    args = (np.zeros_like(data), data, roots, width)
    problem = Problem("narrow", "column_fft", args, (width, sharers), _close(spectra))
    return replace(problem, goal=1.0, own_block=(1, sharers))
