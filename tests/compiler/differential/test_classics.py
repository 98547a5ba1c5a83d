"""Kernels in the style of the vendors' old SDKs, checked against NumPy.

They run on an OpenCL driver too, which shows that they are valid OpenCL C.
"""

import math
from pathlib import Path

import numpy as np
import pytest
from compiler.differential.campaign import default_peers
from numpy.lib.stride_tricks import sliding_window_view

import anydev

FOLDER = Path(__file__).with_name("classics")


@pytest.fixture(params=["host", "opencl", pytest.param("cuda", marks=pytest.mark.gpu)])
def dev(request):
    return anydev.device(default_peers()[0] if request.param == "opencl" else request.param)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_bitonic_sort(dev, random):
    module, keys = dev.load(FOLDER / "sort.cl"), random.permutation(2048)
    pairs = dev.upload(np.column_stack([keys, np.arange(2048)]).astype(np.uint32))
    module["bitonicLocal"](pairs, size=1024)
    for level in range(9, 12):
        for step in reversed(range(level)):
            module["bitonicMerge"](pairs, 1 << level, 1 << step, size=1024, block=128)
    np.testing.assert_array_equal(pairs.numpy().T, [np.sort(keys), np.argsort(keys)])


def test_radix_sort(dev, random):
    original = random.integers(0, 1 << 12, (5, 256), np.uint32)
    keys, counts = dev.upload(original), np.zeros((5, 16), np.uint32)
    scratch = anydev.Local(256, "uint32")
    dev.load(FOLDER / "sort.cl")["radixBlocks"](keys, counts, scratch, 12, grid=5, block=64)
    np.testing.assert_array_equal(keys.numpy(), np.sort(original))
    np.testing.assert_array_equal(counts, [np.bincount(row >> 8, minlength=16) for row in original])


def test_scan(dev, random):
    module = dev.load(FOLDER / "scan.cl", options=["-DDATA_TYPE=int", "-cl-std=CL1.1"])
    original = random.integers(-99, 99, 5000, np.int32)
    data, totals, tree = dev.upload(original), dev.zeros(40, "int32"), anydev.Local(136, "int32")
    module["scanBlocks"](data, totals, tree, 5000, grid=40, block=64)
    module["scanTotals"](totals, tree, 40, grid=1, block=32)
    module["addTotals"](data, totals, 5000, grid=40, block=128)
    np.testing.assert_array_equal(data.numpy(), np.cumsum(original) - original)


@pytest.mark.parametrize(
    ("dtype", "option", "tolerance"),
    [("complex64", "-cl-mad-enable", 1e-4), ("complex128", "-DDOUBLE_PRECISION", 1e-12)],
)
def test_fft(dev, random, dtype, option, tolerance):
    signals = (random.normal(size=(3, 512)) + 1j * random.normal(size=(3, 512))).astype(dtype)
    work = dev.upload(signals)
    dev.load(FOLDER / "fft.cl", options=[option])["fft512"](work, size=3 * 64)
    np.testing.assert_allclose(work.numpy(), np.fft.fft(signals.astype(complex)), 0, tolerance)


@pytest.mark.parametrize("options", [[], ["-cl-fast-relaxed-math"]], ids=["strict", "relaxed"])
def test_molecular_dynamics(dev, random, options):
    side, cutoff, alpha = 6.0, 2.5, 0.7
    lattice = np.indices((5, 5, 5)).reshape(3, -1).T * 1.2 + random.uniform(-0.1, 0.1, (125, 3))
    atoms = np.column_stack([lattice, random.uniform(-1, 1, 125)]).astype(np.float32)
    forces, energies = np.zeros((125, 3), np.int64), np.zeros(8, np.float32)
    box = ((side, side, side, 0), cutoff**2, alpha, 125)
    kernel = dev.load(FOLDER / "dynamics.cl", options=options)["computeForces"]
    kernel(dev.upload(atoms), forces, energies, box, grid=(4, 2), block=(32, 1))

    delta = atoms[:, None, :3].astype(float) - atoms[:, :3]
    delta -= side * np.rint(delta / side)
    r = np.linalg.norm(delta, axis=2) + np.eye(125) * side
    coulomb, inside = np.outer(atoms[:, 3], atoms[:, 3]) / r, r < cutoff
    screened = coulomb * np.vectorize(math.erfc)(alpha * r)
    gaussian = coulomb * 2 / np.sqrt(np.pi) * alpha * r * np.exp(-((alpha * r) ** 2))
    pull = inside * (48 * r**-12 - 24 * r**-6 + screened + gaussian) / r**2
    tolerance = 0.1 if options else 0.01
    np.testing.assert_allclose(forces / 2**24, (pull[..., None] * delta).sum(1), 1e-3, tolerance)
    energy = (inside * (4 * r**-12 - 4 * r**-6 + screened)).sum() / 2
    assert energies.sum() == pytest.approx(energy, rel=tolerance / 100)


def neighbourhoods(picture, radius):
    padded = np.pad(picture, [(radius, radius), (radius, radius), (0, 0)], "edge")
    return sliding_window_view(padded, (2 * radius + 1,) * 2, (0, 1))


def test_median_filter(dev, random):
    picture = random.integers(0, 256, (23, 37, 4), np.uint8)
    result = np.zeros_like(picture)
    kernel = dev.load(FOLDER / "filters.cl")["median3x3"]
    kernel(picture.view(np.uint32), result.view(np.uint32), 37, 23, cover=(37, 23), block=(16, 4))
    np.testing.assert_array_equal(result, np.median(neighbourhoods(picture, 1), (3, 4)))


def test_bilateral_filter(dev, random):
    picture = random.integers(0, 256, (23, 37, 4), np.uint8)
    gaussian = np.float32([1, 0.6, 0.2])
    source, target = (dev.upload(picture, scope="global.texture") for _ in range(2))
    dev.load(FOLDER / "filters.cl")["bilateral"](source, target, gaussian, 2, 90, cover=(37, 23))

    around, taps = neighbourhoods(picture, 2).astype(float), gaussian[[2, 1, 0, 1, 2]]
    distances = ((around - picture[..., None, None]) ** 2).sum(2, keepdims=True)
    weights = np.outer(taps, taps) * np.exp(-0.5 * distances / 90**2)
    expected = (weights * around).sum((3, 4)) / weights.sum((3, 4))
    np.testing.assert_allclose(target.numpy(), expected, 0, 0.51)
