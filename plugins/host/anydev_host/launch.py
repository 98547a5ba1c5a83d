"""Kernel handles and their launches."""

from __future__ import annotations

import ctypes
import math
import struct
from ctypes import c_bool, c_double, c_uint64, c_void_p

from anydev.plugin import (
    KernelInfo,
    Launch,
    LaunchError,
    NativeLaunch,
    Occupancy,
    Parameter,
    Resources,
    hookimpl,
)
from anydev_host import runtime, streams
from anydev_host.devices import MAX_THREADS, PREFERRED_THREADS, Device
from anydev_host.functions import Function
from anydev_host.modules import Module
from anydev_host.streams import Stream

_SHAPE = struct.Struct("=8Q")
_PADDING = [bytes(-size % 16) for size in range(16)]
_ONE_ITEM = (1, 1, 1, 1, 1, 1, 1, 0)
_WORDS = 16
_LAST_ITEM_BYTES = {1: 16, 2: 40}
"""The size of the item that follows the arguments, by calling convention."""


class _Kernel(ctypes.Structure):
    _fields_ = (
        ("run", c_void_p),
        ("scratch", c_void_p),
        ("cost", c_double),
        ("argument_count", c_uint64),
        ("argument_sizes", ctypes.POINTER(c_uint64)),
        ("copied", c_uint64),
        ("prints", c_bool),
    )


def _packed_size(parameter: Parameter) -> int:
    if parameter.space == "private" and not parameter.pointer and parameter.dtype is not None:
        return parameter.dtype.itemsize
    return parameter.size or _WORDS


class Kernel:
    """A kernel that runs work-groups. `record` is None while its arguments' sizes are unknown."""

    def __init__(self, module: Module, info: KernelInfo, sanitize: bool = False) -> None:
        symbol = info.symbol or info.name
        self.info = info = module.finished(info)
        self.address = module.address(symbol)
        self._scratch = module.address(symbol, "_scratch")
        self.convention = 2 if info.extra.get("convention") == 2 else 1
        self.checked = None
        if sanitize:
            from anydev_host.sanitizer.launching import Checked

            self.checked = Checked(module, symbol)
        self.record: _Kernel | None = None
        if info.parameters is not None:
            last = _LAST_ITEM_BYTES[self.convention]
            self.record = self.make_record([*map(_packed_size, info.parameters), last])

    def __int__(self) -> int:
        return self.address

    def make_record(self, sizes: list[int]) -> _Kernel:
        cost = self.info.extra.get("cost")
        return _Kernel(
            run=self.address,
            scratch=self._scratch,
            cost=math.inf if cost is None else max(cost, 1),
            argument_count=len(sizes),
            argument_sizes=(c_uint64 * len(sizes))(*sizes),
            copied=sum(sizes),
            prints=bool(self.info.extra.get("printf", "cost" not in self.info.extra)),
        )


@hookimpl
def anydev_get_kernel(device: Device, module: Module, info: KernelInfo) -> Kernel | Function:
    return Function(module, info) if info.function else Kernel(module, info, device.sanitize)


@hookimpl
def anydev_convention(kernel: Kernel) -> int:
    return kernel.convention


@hookimpl
def anydev_launch(device: Device, launch: Launch, stream: Stream) -> bytes | None:
    kernel: Kernel | Function = launch.kernel
    if isinstance(kernel, Function):
        streams.anydev_sync(device, stream)
        return kernel.call(launch)
    items = launch.packed()
    if kernel.checked:
        _launch_checked(device, launch, stream, items)
        return None
    record = kernel.record or kernel.make_record([len(item) for item in items])
    block = _pack((*launch.grid, *launch.block, launch.dims, launch.shared), items)
    if not device.debug:
        address = ctypes.addressof(record)
        runtime.submit(device.runtime.launch_packed, address, stream.address, block, None)
    elif fault := _run(device, record, stream, block):
        raise LaunchError(fault.decode(errors="replace"))
    return None


def _pack(shape: tuple[int, ...], items: list[bytes]) -> bytes:
    parts = [_SHAPE.pack(*shape)]
    for item in items:
        parts += item, _PADDING[len(item) % 16]
    return b"".join(parts)


def _run(device: Device, record: _Kernel, stream: Stream, block: bytes) -> bytes | None:
    """Launch a kernel, wait for it, and return its fault."""
    args = (device.runtime.launch_packed, ctypes.addressof(record), stream.address, block)
    report = streams.submit_with_event(device, *args)
    try:
        streams.anydev_event_sync(device, report)
        fault: bytes | None = device.runtime.event_fault(report)
    finally:
        device.runtime.event_release(report)
    return fault


def _launch_checked(device: Device, launch: Launch, stream: Stream, items: list[bytes]) -> None:
    """Run the sanitizer as a kernel of one work-item, with its plan before the arguments."""
    kernel = launch.kernel
    streams.anydev_sync(device, stream)  # The plan depends on what earlier work has written.
    plan, reader = kernel.checked.prepare(launch)
    items = [plan, *items]
    record = kernel.make_record([len(item) for item in items])
    record.run, record.scratch = kernel.checked.entry()
    if fault := _run(device, record, stream, _pack(_ONE_ITEM, items)):
        raise LaunchError(reader.explain(fault))


@hookimpl
def anydev_native_launch(device: Device, kernel: Kernel | Function) -> NativeLaunch | None:
    if device.debug or isinstance(kernel, Function) or kernel.record is None:
        return None
    function = ctypes.cast(device.runtime.launch, c_void_p).value
    assert function is not None
    return NativeLaunch(function=function, context=ctypes.addressof(kernel.record), owner=kernel)


@hookimpl
def anydev_native_call(kernel: Function) -> NativeLaunch | None:
    return kernel.offer()


@hookimpl
def anydev_native_command(device: Device, kind: str) -> NativeLaunch | None:
    # Only the Python hooks note which bytes a copy or a fill writes.
    function = None if device.sanitize else device.runtime.commands.get(kind)
    return None if function is None else NativeLaunch(function=function, context=0)


@hookimpl
def anydev_resources(kernel: Kernel | Function) -> Resources:
    if isinstance(kernel, Function):
        return Resources()
    most = min(kernel.info.extra.get("max_threads", MAX_THREADS), MAX_THREADS)
    return Resources(shared_bytes=kernel.info.shared_bytes, max_threads=most)


@hookimpl
def anydev_occupancy(kernel: Kernel | Function, block: int | None) -> Occupancy:
    # A core runs one work-group at a time, whatever its size.
    usual = min(kernel.info.extra.get("max_threads", MAX_THREADS), PREFERRED_THREADS)
    block = block or (math.prod(kernel.info.block) if kernel.info.block else usual)
    return Occupancy(block=block, active_threads=block, active_blocks=1)
