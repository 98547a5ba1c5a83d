"""Staged transfers, on a CPU driver that is told to use them."""

import dataclasses
import importlib
import os
import threading
import time
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from support.needs import need

import anydev
from anydev.memory import staging
from anydev.testing.spy import Spy

need("anydev.speedups._copier")
_copier = importlib.import_module("anydev.speedups._copier")

MIB = 1 << 20


@pytest.fixture
def dev(monkeypatch):
    dev = anydev.device("opencl-pocl")
    info = dataclasses.replace(dev._context.info, staged_transfers=True)
    monkeypatch.setattr(dev._context, "info", info)
    monkeypatch.setattr(staging, "_copier", lambda: _copier)
    monkeypatch.setattr(staging, "_threads", lambda nbytes: 3)
    yield dev
    dev.trim()


def noise(nbytes, seed=0):
    return np.random.default_rng(seed).integers(0, 256, nbytes, np.uint8)


@pytest.mark.parametrize("observed", [False, True])  # which rules out `anydev_transfer`
@pytest.mark.parametrize("nbytes", [MIB, MIB + 1, 5 * MIB - 3, 19 * MIB + 77])
def test_unaligned_round_trip_touches_nothing_else(dev, monkeypatch, nbytes, observed):
    monkeypatch.setattr(staging, "_WAKING_BYTES", 0)
    data, back = noise(nbytes + 1)[1:], np.zeros(nbytes + 8, np.uint8)
    buffer = dev.zeros(nbytes + 8, "uint8")
    with Spy(dev) if observed else nullcontext():
        anydev.copy(buffer[3:-5], data)
        anydev.copy(back[5:-3], buffer[3:-5])
    assert np.array_equal(back, np.pad(data, (5, 3)))
    assert np.array_equal(buffer.numpy(), np.pad(data, (3, 5)))
    assert dev._context.helpers["staging"].memory.size <= 2 * staging.CHUNK_BYTES


@pytest.mark.parametrize(
    ("burst", "awake", "staged"), [(-1, True, False), (60, False, False), (60, True, True)]
)
def test_a_small_transfer_never_waits_for_threads_to_wake(dev, monkeypatch, burst, awake, staged):
    copier = SimpleNamespace(copy=_copier.copy, rouse=lambda threads: awake)
    monkeypatch.setattr(staging, "_copier", lambda: copier)
    monkeypatch.setattr(staging, "_BURST_SECONDS", burst)
    assert np.array_equal(dev.upload(data := noise(staging.SMALLEST_BYTES)).numpy(), data)
    assert ("staging" in dev._context.helpers) == staged


def test_without_the_extension_the_driver_copies(dev, monkeypatch):
    monkeypatch.setattr(staging, "_copier", lambda: None)
    assert np.array_equal(dev.upload(data := noise(5 * MIB - 3)).numpy(), data)
    assert "staging" not in dev._context.helpers


def test_threads_share_the_chunks(dev):
    right = []

    def work(seed):
        data = noise(6 * MIB, seed)
        right.extend(np.array_equal(dev.upload(data).numpy(), data) for _ in range(3))

    threads = [threading.Thread(target=work, args=(seed,)) for seed in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert right == [True] * 12


def test_roused_threads_are_soon_awake():
    deadline = time.monotonic() + 30
    while not _copier.rouse(2):
        assert time.monotonic() < deadline


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_copier_works_after_a_fork():
    src, dst = noise(MIB), np.zeros(MIB, np.uint8)
    _copier.copy(dst.copy(), src, 4, False)
    if not (child := os.fork()):
        _copier.copy(dst, src, 4, True)
        os._exit(not np.array_equal(dst, src))
    assert os.waitpid(child, 0)[1] == 0


def test_the_copier_takes_any_length_at_any_alignment():
    src, room = noise(200), np.zeros(300, np.uint8)
    for nbytes in range(200):
        for start in range(17):
            room[:] = 0
            _copier.copy(room[start : start + nbytes], src[:nbytes], 1, True)
            assert np.array_equal(room, np.pad(src[:nbytes], (start, 300 - start - nbytes)))


def test_release_leaves_a_chunk_alone_while_it_is_being_filled(monkeypatch):
    dev = anydev.device("opencl-pocl")
    context = dev._context
    context.info = dataclasses.replace(context.info, staged_transfers=True)
    releaser, order = threading.Thread(target=dev.release), []

    def copy(*args):
        releaser.start()
        releaser.join(0.3)
        order.append("filled" if releaser.is_alive() else "freed while filling")

    monkeypatch.setattr(staging, "_copier", lambda: SimpleNamespace(copy=copy))
    monkeypatch.setattr(staging, "pays", lambda nbytes: True)
    with pytest.raises(anydev.ReleasedError):
        dev.upload(noise(MIB))
    releaser.join()
    assert order == ["filled"]
