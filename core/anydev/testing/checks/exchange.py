"""Checks that memory and streams are shared with other libraries, without a copy."""

from __future__ import annotations

import ctypes
import gc
import importlib
import importlib.util
import weakref
from typing import Any

import numpy as np

import anydev
from anydev.memory.exchange import dlpack
from anydev.testing.expect import Unsupported, assume, raises, same
from anydev.testing.rig import DLPackOnly, Rig
from anydev.testing.spy import Spy

_N = 5000
_DLPACK_CPU = 1
_INTERFACES = ("__cuda_array_interface__", "__sycl_usm_array_interface__")
_DELETER = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)


class _Legacy(DLPackOnly):
    """A producer from before DLPack 1.0, which knows only `stream`."""

    def __init__(self, array: Any) -> None:
        super().__init__(array)
        self.__dlpack__ = lambda stream=None: array.__dlpack__(stream=stream)


class _Edited(DLPackOnly):
    """A producer that uses `byte_offset`, as few do, and counts the calls of its deleter."""

    def __init__(self, buffer: anydev.Buffer, lanes: int = 1) -> None:
        super().__init__(buffer)
        self._capsules = [buffer.__dlpack__(max_version=(1, 0))]
        self.__dlpack__ = lambda **_: self._capsules.pop()
        self.deletions = 0
        managed = dlpack.contents(self._capsules[0])
        managed.tensor.data -= 64
        managed.tensor.byte_offset += 64
        managed.tensor.lanes = lanes
        self._original, self._counting = _DELETER(managed.deleter), _DELETER(self._delete)
        managed.deleter = ctypes.cast(self._counting, ctypes.c_void_p).value

    def _delete(self, address: int) -> None:
        self.deletions += 1
        self._original(address)


def _need_dlpack(rig: Rig) -> None:
    assume(rig.info.dlpack is not None, "the device has no DLPack type")


def _need_numpy_to_share(rig: Rig) -> None:
    _need_dlpack(rig)
    assume(rig.info.dlpack == (_DLPACK_CPU, 0), "NumPy cannot reach the device's memory")


def _peers(rig: Rig) -> list[Any]:
    """Import the array libraries that share this device's memory."""
    _need_dlpack(rig)
    names = [*rig.peers, *(["numpy"] if rig.info.dlpack == (_DLPACK_CPU, 0) else [])]
    assume(names, "name an array library for this device with --peer")
    return [importlib.import_module(name) for name in names]


def check_dlpack_claim_tells_the_truth(rig: Rig) -> None:
    buffer = rig.dev.zeros(4, "float32")
    if rig.info.dlpack is None:
        with raises((BufferError, anydev.UnsupportedError)):
            buffer.__dlpack__()
    else:
        assert tuple(buffer.__dlpack_device__()) == rig.info.dlpack
        assert "dltensor_versioned" in repr(buffer.__dlpack__(max_version=(1, 0)))
        assert '"dltensor"' in repr(buffer.__dlpack__())
    with raises(anydev.ArgumentError):
        anydev.from_dlpack([1, 2, 3])


def check_round_trip_shares_memory(rig: Rig) -> None:
    _need_dlpack(rig)
    for producer in (DLPackOnly, _Legacy):
        for dtype in ("?", "u1", "i2", "f2", "f4", "i8", "c8"):
            model, buffer = rig.uploaded((5, 6), dtype)
            for index in (np.s_[1:], np.s_[1::2, 3:], np.s_[2, 2], np.s_[:0]):
                imported = anydev.from_dlpack(producer(buffer[index]), device=rig.dev)
                assert (imported.device, imported.dtype) == (rig.dev, model.dtype)
                same(imported, model[index], index)
                imported.fill(0)
                model[index] = 0
                rig.dev.sync()
                same(buffer, model, index)


def check_byte_offset_and_deleter(rig: Rig) -> None:
    _need_dlpack(rig)
    values = rig.data(100)
    producer = _Edited(rig.dev.upload(values)[32:])
    imported = anydev.from_dlpack(producer, device=rig.dev)
    same(imported, values[32:])
    assert producer.deletions == 0
    imported.free()
    del imported
    rig.reclaim()
    assert producer.deletions == 1


def check_failed_import_frees_the_tensor(rig: Rig) -> None:
    _need_dlpack(rig)
    before = rig.idle_stats().in_use
    producer = _Edited(rig.dev.zeros(_N, "float32"), lanes=3)
    with raises(BufferError, "lanes"):
        anydev.from_dlpack(producer, device=rig.dev)
    del producer.__dlpack_device__  # which holds the buffer
    assert rig.idle_stats().in_use == before
    assert producer.deletions <= 1  # 0 where the capsule, still ours, frees it directly


def check_import_follows_pending_work(rig: Rig) -> None:
    _need_dlpack(rig)
    work = rig.stall(rig.dev.stream())
    same(anydev.from_dlpack(DLPackOnly(work.state), device=rig.dev), work.expected)


def check_exports_keep_memory_until_dropped(rig: Rig) -> None:
    _need_dlpack(rig)
    before = rig.idle_stats().in_use
    values, buffer = rig.uploaded(_N)
    imported = anydev.from_dlpack(DLPackOnly(buffer), device=rig.dev)
    capsules = [buffer.__dlpack__(), buffer.__dlpack__(max_version=(1, 0))]
    buffer.free()
    rig.scribble(_N)
    same(imported, values)
    del imported
    while capsules:
        assert rig.idle_stats().in_use > before, "an unconsumed capsule must keep its memory"
        capsules.pop()
    assert rig.idle_stats().in_use == before


def check_dlpack_arguments(rig: Rig) -> None:
    _need_dlpack(rig)
    values, x = rig.uploaded(_N)
    y = rig.dev.zeros(_N, "float32")
    rig.saxpy(DLPackOnly(y[1:]), _Legacy(x[2:]), 2.0, _N - 2)
    same(y[1:-1], 2 * values[2:])
    for wrong in (x[::2], x.view(dtype="int32")):
        with raises(anydev.ArgumentError, "saxpy", "x"):
            rig.saxpy(y, DLPackOnly(wrong), 2.0, 8)


def check_imports_let_go_exactly_once(rig: Rig) -> None:
    _need_numpy_to_share(rig)
    array, y = np.ones(_N, "float32"), rig.dev.zeros(_N, "float32")
    alive = weakref.ref(array)
    first, second = (anydev.from_dlpack(array, device=rig.dev) for _ in range(2))
    del array
    first.free()
    first.free()
    del first
    rig.reclaim()
    assert alive() is not None
    rig.stall()
    rig.saxpy(y, second, 2.0, _N)
    del second
    rig.scribble(_N)
    same(y, 2)
    rig.reclaim()
    assert alive() is None


def check_failed_import_lets_go(rig: Rig) -> None:
    array = np.ones(8, "int64")
    alive, y = weakref.ref(array), rig.dev.zeros(8, "float32")
    with raises(anydev.ArgumentError):
        rig.saxpy(y, DLPackOnly(array), 2.0, 8)
    del array
    rig.reclaim()
    assert alive() is None


def check_read_only_imports(rig: Rig) -> None:
    _need_numpy_to_share(rig)
    array = np.ones(8, "float32")
    array.flags.writeable = False
    frozen, y = anydev.from_dlpack(array, device=rig.dev), rig.dev.zeros(8, "float32")
    rig.saxpy(y, frozen, 2.0, 8)
    with raises(anydev.ArgumentError):
        rig.saxpy(frozen, y, 2.0, 8)
    with raises(anydev.ArgumentError):
        frozen[1:].fill(0)
    with raises(anydev.ArgumentError):
        anydev.copy(frozen, y)
    assert not np.from_dlpack(frozen).flags.writeable
    same(array, 1)


def check_peers_share_memory(rig: Rig) -> None:
    for peer in _peers(rig):
        model, buffer = rig.uploaded((5, 6))
        theirs = peer.from_dlpack(buffer[1:, 1::2])
        theirs += 1
        model[1:, 1::2] += 1
        same(anydev.from_dlpack(theirs[1:], device=rig.dev), model[2:, 1::2], peer.__name__)
        same(buffer, model, peer.__name__)
        buffer.free()
        rig.scribble((5, 6))
        same(theirs.tolist(), model[1:, 1::2], peer.__name__)


def check_peers_wait_for_our_work(rig: Rig) -> None:
    for peer in _peers(rig):
        work = rig.stall(rig.dev.stream())
        theirs = peer.from_dlpack(work.state.view(dtype="int32")[:8])
        same(np.array(theirs.tolist()) % 2**32, work.expected, peer.__name__)


def check_peer_arguments_are_ordered_both_ways(rig: Rig) -> None:
    count = 2**20
    for peer in _peers(rig):
        theirs = peer.from_dlpack(rig.dev.zeros(count, "float32")) + 0  # now in their own memory
        rig.stall()
        for _ in range(20):
            theirs += 1
        rig.saxpy(DLPackOnly(theirs), DLPackOnly(theirs + 0), 2.0, count)
        theirs *= 2
        assert (float(theirs.min()), float(theirs.max())) == (120, 120), peer.__name__


def check_wrapped_pointers(rig: Rig) -> None:
    backing = rig.dev.zeros(_N, "float32")
    if not rig.info.pointers:
        with raises(anydev.UnsupportedError, rig.dev.backend):
            rig.dev.wrap(4096, _N, "float32", owner=backing)
        return
    assume(isinstance(backing.native, int), "a buffer's native handle is not its address")
    owner = DLPackOnly(backing)
    alive = weakref.ref(owner)
    rig.dev.sync()
    wrapped = rig.dev.wrap(backing.native + 4, _N - 1, "float32", owner=owner)
    del owner
    rig.saxpy(wrapped, np.ones(_N, "float32"), 2.0, _N - 1)
    gc.collect()
    assert alive() is not None
    wrapped.free()
    rig.reclaim()
    assert alive() is None
    same(backing, 2 * (np.arange(_N) > 0))


def check_borrowed_streams(rig: Rig) -> None:
    own = rig.dev.stream()
    assume(own.native is not None, "the backend has no native streams")
    try:
        borrowed = rig.dev.stream(native=own.native)
    except anydev.UnsupportedError as error:
        raise Unsupported(str(error)) from error
    work = rig.slow_work()
    seen = rig.dev.zeros(work.state.shape, "uint32")
    rig.dev.sync()
    anydev.copy(seen, work.start(own).state, stream=borrowed)
    same(seen, work.expected)
    del borrowed
    rig.reclaim()
    same(work.start(own).state, work.expected)


def check_array_interfaces(rig: Rig) -> None:
    buffer = rig.dev.zeros((4, 6), "float32")[1:]
    for protocol in _INTERFACES:
        if (interface := getattr(buffer, protocol, None)) is not None:
            assert (tuple(interface["shape"]), interface["typestr"][1:]) == ((3, 6), "f4")
            assert interface["data"][0] and not interface["data"][1]
            return
    raise Unsupported("the backend exports no array interface")


def check_asking_for_a_missing_interface_waits_for_nothing(rig: Rig) -> None:
    buffer = rig.dev.zeros(4, "float32")
    for protocol in _INTERFACES:
        buffer.fill(1)
        with Spy(rig.dev) as spy:
            offered = hasattr(buffer, protocol)
        assert offered or not spy.calls, f"{protocol}: {spy.calls}"


def check_bfloat16(rig: Rig) -> None:
    assume(importlib.util.find_spec("ml_dtypes") is not None, "ml_dtypes is not installed")
    values = rig.data(9).astype(importlib.import_module("ml_dtypes").bfloat16)
    buffer = rig.dev.upload(values)
    buffer[:3].fill(1.5)
    values[:3] = 1.5
    if rig.info.dlpack:
        buffer = anydev.from_dlpack(DLPackOnly(buffer), device=rig.dev)
    assert buffer.dtype == values.dtype == rig.dev.empty(1, "bfloat16").dtype
    same(buffer, values)
