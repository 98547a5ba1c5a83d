"""Checks that the device opens, describes itself, pickles and is released."""

from __future__ import annotations

import pickle

import numpy as np

import anydev
from anydev.registry import discovery
from anydev.testing.expect import raises, same
from anydev.testing.rig import Rig


def check_target_reopens_it(rig: Rig) -> None:
    dev = rig.dev
    assert anydev.device(str(dev.target)) is dev
    assert anydev.device(f"  {str(dev.target).upper()} ") is dev
    assert anydev.Target.parse(str(dev.target)) == dev.target
    assert dev in anydev.devices(str(dev.target))


def check_flags_select_it(rig: Rig) -> None:
    dev = rig.dev
    mode = "".join(f"-{flag}" for flag in ("debug", "sanitize") if flag in dev.features)
    for api in rig.info.apis:
        assert dev in anydev.devices(f"{api}{mode}"), api
    for flag in dev.features.difference(["debug", dev.backend], discovery.api_flags()):
        assert dev in anydev.devices(f"{dev.backend}{mode}-{flag}"), flag
    for flag in {"fp64", "fp16", "texture", "cpu", "gpu"} - dev.features:
        assert dev not in anydev.devices(f"{dev.backend}{mode}-{flag}"), flag


def check_description(rig: Rig) -> None:
    dev, limits = rig.dev, rig.dev.limits
    assert dev.name.strip()
    assert dev.backend in repr(dev)
    assert dev.languages
    assert not {"cpu", "gpu"} <= dev.features
    assert 1 <= limits.preferred_threads <= limits.max_threads
    assert min(*limits.max_block, *limits.max_grid, limits.max_allocation) >= 1
    assert limits.offset_alignment.bit_count() == 1
    assert (min(limits.max_texture) > 0) == ("texture" in dev.features)


def check_native_handles(rig: Rig) -> None:
    buffer = rig.dev.zeros(64, "int32")
    assert buffer.native is not None
    assert rig.kernel("saxpy").native is not None
    _ = rig.dev.native, rig.dev.default_stream.native  # either may be None, but must not raise


def check_pickling(rig: Rig) -> None:
    dev = rig.dev
    assert pickle.loads(pickle.dumps(dev)) is dev
    assert pickle.loads(pickle.dumps(dev.target)) == dev.target
    rig.confirm_usable(pickle.loads(pickle.dumps(rig.kernel("saxpy"))))
    rig.confirm_usable(pickle.loads(pickle.dumps(rig.module_of("saxpy")))["saxpy"])
    values, buffer = rig.uploaded((4, 6))
    pickled = pickle.dumps(buffer[1:, ::2])
    buffer.fill(0)
    loaded = pickle.loads(pickled)
    assert loaded.device is dev
    same(loaded, values[1:, ::2])


def check_release(rig: Rig) -> None:
    dev, saxpy, module = rig.dev, rig.kernel("saxpy"), rig.module_of("saxpy")
    buffer, stream = dev.zeros(100, "float32"), dev.stream()
    view, event = buffer[10:], stream.record()
    bound = saxpy.bind(buffer, dev.zeros(100, "float32"), 2.0, 100, cover=100)
    with dev.capture() as graph:
        buffer.fill(1)
    mirror = anydev.Mirror(np.zeros(100, "float32"))
    saxpy(mirror, np.ones(100, "float32"), 3.0, 100, cover=100)
    pinned = dev.pinned(100, "float32")
    rig.stall(stream)

    rig.release()

    assert anydev.device(str(dev.target)) is dev
    assert dev.memory_stats().in_use == dev.memory_stats().pooled == 0
    same(mirror.host, 3, "a release copies dirty data to the host")
    pinned[:] = 5  # pinned memory outlives the release
    fresh = dev.upload(pinned)
    same(fresh, 5)
    for use in (
        buffer.numpy,
        view.numpy,
        stream.sync,
        event.sync,
        bound,
        graph.replay,
        lambda: buffer.fill(1),
        lambda: module["saxpy"],
        lambda: saxpy(fresh, fresh, 2.0, 100, cover=100),
        lambda: rig.saxpy(fresh, buffer, 2.0, 100),
        lambda: fresh.fill(1, stream=stream),
    ):
        with raises(anydev.ReleasedError):
            use()
    buffer.free()
    rig.confirm_usable()
