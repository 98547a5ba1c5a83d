"""Finds the device that a target names, or that holds another library's array."""

from __future__ import annotations

from typing import Any

import anydev
from anydev.api.buffer import Buffer, owner
from anydev.api.device import Device
from anydev.memory.exchange import importing
from anydev.names import publish
from anydev.targets import routing
from anydev.targets.adapter import Adapter
from anydev.targets.syntax import Target

_devices: dict[Adapter, Device] = {}


def _device_of(adapter: Adapter) -> Device:
    known = _devices.get(adapter)
    return known or _devices.setdefault(adapter, object.__new__(Device)._start(adapter))


def device(target: str | Target | Device | None = None) -> Device:
    """Return the first device that a target matches.

    A target is flags joined by `-`, then an optional `:index`, with `,` between alternatives: as in
    `host`, `cuda:1`, `opencl-gpu-fp64` or `cuda,host`. `auto` is the best device of any backend.
    The command `anydev devices` lists the devices and their flags. If the target gets a CPU because
    a GPU that it could have had is unusable, a `RuntimeWarning` gives the cause, once.

    Args:
        target: The target. A `Device` is returned as it is. Default: the environment variable
            `ANYDEV_TARGET`, or else `auto`.

    Returns:
        The device, which is the same object each time.

    Raises:
        TargetError: The target is malformed, or no usable device matches. The message says why.

    Examples:
        >>> cpu = anydev.device("host")
        >>> cpu.backend, "fp64" in cpu.features
        ('host', True)
        >>> anydev.device("host-fp64") is cpu
        True
    """
    return target if isinstance(target, Device) else _device_of(routing.first(target))


def devices(target: str | Target | None = None) -> list[Device]:
    """List every device that a target matches.

    A device whose driver is broken is listed only for a target that gives its index.

    Args:
        target: A target, as for `device`. Default: every device but those with `debug`,
            such as `host-debug` and `host-sanitize`.

    Returns:
        The devices, best first within each alternative of the target. The list may be empty.

    Raises:
        TargetError: The target is malformed, or has an unknown flag. A flag that may name a
            backend that is not installed gives only a warning.
    """
    return list(map(_device_of, routing.matching(target)))


def from_dlpack(array: Any, device: Device | Target | str | None = None) -> Buffer:
    """Make a buffer that shares another library's array, without copying it.

    Work on the buffer follows what that library has queued on the array so far. Ordering any later
    work of the two is up to you.

    Args:
        array: An array that offers DLPack, as NumPy's, PyTorch's and CuPy's do.
        device: Chooses among devices that see the same memory, such as `host` and `host-debug`.
            Default: the first that does.

    Returns:
        A buffer that keeps the array's memory alive. It is read-only if the array is.

    Raises:
        ArgumentError: The array cannot be shared, or the device cannot reach it. The error is
            also a `BufferError`.
        TargetError: `device` matches no device.
        UnsupportedError: This thread is capturing a graph on the device.

    Examples:
        >>> array = np.zeros(3, "int32")
        >>> shared = anydev.from_dlpack(array)
        >>> shared.fill(5)
        >>> shared.device.sync()
        >>> array.tolist()
        [5, 5, 5]
    """
    if isinstance(array, Buffer) and device in (None, array.device):
        return array.view()
    chosen = _device_of(importing.adapter_of(array)) if device is None else anydev.device(device)
    return owner(importing.adopt(array, chosen._context))


publish("anydev", device, devices, from_dlpack)
