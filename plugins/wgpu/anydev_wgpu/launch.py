"""Kernels: launching them, and reporting what they use."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from anydev.plugin import Argument, ArgumentError, Launch, Region, Resources, hookimpl
from anydev_wgpu import boxes
from anydev_wgpu.boxes import Place
from anydev_wgpu.compiled.kernels import CompiledKernel
from anydev_wgpu.driver import Device, Range
from anydev_wgpu.formats.model import Binding, round_up
from anydev_wgpu.modules import Kernel
from anydev_wgpu.signatures import values_in


@dataclass(frozen=True)
class _Temporary:
    """A buffer that stands in for an argument: a copy of `source`, or zeros."""

    nbytes: int
    source: Place | None = None


@hookimpl
def anydev_launch(device: Device, launch: Launch) -> None:
    """Check what WebGPU asks beyond the core's checks, and queue the launch."""
    if isinstance(launch.kernel, CompiledKernel):
        return launch.kernel.launch(launch)
    entry = launch.kernel.prepare(device, launch.block)
    ranges: list[Range | _Temporary] = []
    uniforms = immediates = b""
    given, written = iter(launch.args), set()
    for binding in entry.bindings:
        if binding.kind == "immediate":
            immediates = _values(binding, given, 4)
        elif binding.kind == "uniform":
            data = _values(binding, given, device.limits["min-uniform-buffer-offset-alignment"])
            ranges.append((device.uniforms, len(uniforms), len(data)))
            uniforms += data
        else:
            storage = _storage(device, launch, binding, next(given))
            ranges.append(storage)
            if binding.kind == "storage" and isinstance(storage, tuple):
                written.add(storage[0])
    # WebGPU refuses one buffer bound both read-only and writable, even in disjoint ranges.
    for index, (binding, item) in enumerate(zip(entry.bindings, ranges, strict=False)):
        if binding.kind != "storage" and isinstance(item, tuple) and item[0] in written:
            ranges[index] = _Temporary(item[2], Place(*item[:2]))
    bound = tuple([item for item in ranges if isinstance(item, tuple)])
    values = uniforms, immediates
    if len(bound) == len(ranges):
        return device.post(partial(_dispatch, device, launch, bound, *values), brief=True)
    # It waits, so that running out of memory is this call's error.
    return device.call(partial(_dispatch_with_temporaries, device, launch, ranges, *values))


@hookimpl
def anydev_convention(kernel: Kernel | CompiledKernel) -> int:
    """Say that compiled kernels take an offset, which a shader has no way to see."""
    return 2 if isinstance(kernel, CompiledKernel) else 1


@hookimpl
def anydev_resources(kernel: Kernel | CompiledKernel) -> Resources:
    """Report workgroup memory. wgpu tells nothing of registers."""
    if isinstance(kernel, CompiledKernel):
        return kernel.resources()
    return Resources(shared_bytes=kernel.entry.shared_bytes)


def _values(binding: Binding, given: Iterator[Argument], multiple: int) -> bytes:
    data = bytearray(round_up(binding.type.size, multiple))
    for member in values_in(binding):
        value = next(given)
        assert isinstance(value, bytes)
        # A vector of three comes with a fourth slot, where the next member may lie.
        data[member.offset : member.offset + member.type.size] = value[: member.type.size]
    return bytes(data)


def _storage(
    device: Device, launch: Launch, binding: Binding, given: Argument
) -> Range | _Temporary:
    least, most = binding.type.size, device.limits["max-storage-buffer-binding-size"]
    if not isinstance(given, Region):
        return _Temporary(round_up(least, 4))  # WebGPU has no null or empty binding
    if not least <= given.nbytes <= most:
        rule = f"its type, {binding.type.name}, needs {least:,}"
        if given.nbytes > most:
            rule = f"this device binds at most {most:,}. Pass slices of it to several launches"
        raise ArgumentError(
            f"{launch.info.name}: the buffer for {binding.name} has {given.nbytes:,} bytes, "
            f"but {rule}"
        )
    return given.handle, given.offset, round_up(given.nbytes, 4)


def _dispatch(
    device: Device, launch: Launch, bound: tuple[Range, ...], uniforms: bytes, immediates: bytes
) -> None:
    pipeline = launch.kernel.pipelines[launch.block]
    device.dispatch(pipeline, bound, [(launch.grid, immediates)], uniforms)


def _dispatch_with_temporaries(
    device: Device,
    launch: Launch,
    ranges: list[Range | _Temporary],
    uniforms: bytes,
    immediates: bytes,
) -> None:
    with ExitStack() as cleanup:
        bound = []
        for item in ranges:
            if isinstance(item, tuple):
                bound.append(item)
                continue
            memory = device.allocate(item.nbytes)
            cleanup.callback(device.free, memory)
            if item.source:
                boxes.copy(device, Place(memory, 0), item.source, (item.nbytes, 1, 1))
            bound.append((memory, 0, item.nbytes))
        _dispatch(device, launch, tuple(bound), uniforms, immediates)
