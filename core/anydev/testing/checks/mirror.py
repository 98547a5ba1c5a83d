"""Checks `anydev.Mirror`: a host array, its copy on a device, and their dirty flags."""

from __future__ import annotations

import numpy as np

import anydev
from anydev.testing.expect import raises, same
from anydev.testing.rig import Rig
from anydev.testing.spy import Spy


def _ones() -> anydev.Mirror:
    return anydev.Mirror(np.ones(100, "float32"))


def _changed_on_the_device(rig: Rig) -> anydev.Mirror:
    """Make a mirror that holds 1 on the host and 2 on the device."""
    mirror = _ones()
    rig.saxpy(mirror, _ones(), 1.0, 100)
    return mirror


def _seen_by_a_kernel(rig: Rig, mirror: anydev.Mirror) -> anydev.Buffer:
    """Return what a kernel sees in a mirror."""
    seen = rig.dev.zeros(100, "float32")
    rig.saxpy(seen, mirror, 1.0, 100)
    return seen


def check_without_a_twin(rig: Rig) -> None:
    array = rig.data(100)
    mirror = anydev.Mirror(array)
    assert mirror.host is array and not mirror.device_dirty
    mirror.copy_to_host()
    mirror.device_free()
    with raises(anydev.Error):
        mirror.copy_to_device()


def check_copies_only_when_dirty(rig: Rig) -> None:
    mirror = _ones()
    mirror.copy_to_device(rig.dev)
    assert not mirror.host_dirty and not mirror.device_dirty
    mirror.host[:] = 5
    mirror.copy_to_device()
    mirror.copy_to_host()
    same(mirror.host, 5)
    same(_seen_by_a_kernel(rig, mirror), 1)
    mirror.set_host_dirty()
    mirror.copy_to_device()
    same(_seen_by_a_kernel(rig, mirror), 5)
    mirror.host[:] = 0
    mirror.set_device_dirty()
    mirror.copy_to_host()
    same(mirror.host, 5)
    assert not mirror.host_dirty and not mirror.device_dirty


def check_device_malloc_loses_no_data(rig: Rig) -> None:
    mirror = _ones()
    rig.scribble(100)
    mirror.device_malloc(rig.dev)
    mirror.device_malloc(rig.dev)
    same(_seen_by_a_kernel(rig, mirror), 1)


def check_both_sides_dirty_is_an_error(rig: Rig) -> None:
    mirror = _changed_on_the_device(rig)
    with raises(anydev.Error, "dirty"):
        mirror.set_host_dirty()
        mirror.copy_to_device()


def check_ten_kernels_cost_two_copies(rig: Rig) -> None:
    y, x = _ones(), rig.ones(100)
    with Spy(rig.dev) as spy:
        for _ in range(10):
            rig.saxpy(y, x, 1.0, 100)
        assert y.device_dirty and not y.host_dirty
        y.device_sync()
        y.copy_to_host()
        y.copy_to_host()
    assert spy.calls["upload"] <= 1 and spy.calls["download"] <= 1, spy.calls
    assert spy.calls["launch"] == 10, spy.calls
    same(y.host, 11)


def check_const_parameters_leave_it_clean(rig: Rig) -> None:
    mirror = _ones()
    same(_seen_by_a_kernel(rig, mirror), 1)
    assert not mirror.device_dirty and not mirror.host_dirty


def check_refused_launch_leaves_it_clean(rig: Rig) -> None:
    mirror = _ones()
    with raises(anydev.ArgumentError):
        rig.kernel("saxpy")(mirror, _ones(), 1.0, 0.5, cover=100)
    assert not mirror.device_dirty


def check_device_free_brings_data_home(rig: Rig) -> None:
    mirror = _changed_on_the_device(rig)
    mirror.device_free()
    same(mirror.host, 2)
    assert not mirror.device_dirty
    rig.scribble(100)
    same(_seen_by_a_kernel(rig, mirror), 2)


def check_migration_takes_the_newest_data(rig: Rig) -> None:
    mirror = _changed_on_the_device(rig)
    mirror.copy_to_device(rig.other)
    same(_seen_by_a_kernel(rig, mirror), 2)
    mirror.copy_to_host()
    mirror.host[:] = 7
    mirror.set_host_dirty()
    mirror.copy_to_device(rig.other)
    same(_seen_by_a_kernel(rig, mirror), 7)


def check_strided_host_array(rig: Rig) -> None:
    array = np.ones(200, "float32")
    mirror = anydev.Mirror(array[::2])
    rig.saxpy(mirror, _ones(), 1.0, 100)
    mirror.copy_to_host()
    same(array, np.tile([2, 1], 100))
