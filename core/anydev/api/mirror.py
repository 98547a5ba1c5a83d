"""A host array with a twin on a device."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

import anydev
from anydev.api.buffer import Buffer, copy
from anydev.errors import ArgumentError, ReleasedError
from anydev.launch.arguments import Mirrored
from anydev.memory.layout import as_array_type
from anydev.memory.view import View
from anydev.names import publish
from anydev.targets.syntax import Target


class Mirror:
    """A NumPy array, a device twin, and a note of which side has newer data.

    A copy happens only when its source is dirty. The host counts as dirty until a twin has its
    data. As a kernel argument a mirror is uploaded if need be, and becomes device-dirty unless the
    parameter is const. After writing to `host` yourself, call `set_host_dirty`.
    """

    def __init__(self, array: NDArray[Any]) -> None:
        if not isinstance(array, np.ndarray):
            raise ArgumentError(f"a Mirror holds a NumPy array, not a {type(array).__name__}")
        as_array_type(array.shape, array.dtype)
        self._host = array
        self._twin: Buffer | None = None
        self._host_written = self._device_dirty = False
        self._unsent = True
        self._lock = threading.RLock()

    @property
    def host(self) -> NDArray[Any]:
        """The array itself. It is stale while `device_dirty`: call `copy_to_host` first."""
        return self._host

    @property
    def device(self) -> anydev.Device | None:
        """The twin's device, or None if there is no twin."""
        twin = self._twin
        return None if twin is None else twin.device

    @property
    def host_dirty(self) -> bool:
        """Whether the array has data that the twin lacks."""
        return self._host_written or self._unsent

    @property
    def device_dirty(self) -> bool:
        """Whether the twin has data that the array lacks."""
        return self._device_dirty

    def set_host_dirty(self, dirty: bool = True) -> None:
        """Say that the array was written; or, with False, that its data need not be sent."""
        with self._lock:
            if dirty and self._device_dirty:
                raise ArgumentError(
                    "both sides of the mirror would be dirty. Call copy_to_host() before writing "
                    "to the array, or set_device_dirty(False) to discard the twin's data."
                )
            self._host_written, self._unsent = bool(dirty), False

    def set_device_dirty(self, dirty: bool = True) -> None:
        """Say that the twin was written; or, with False, that its data are not wanted."""
        with self._lock:
            if dirty:
                self._check_writable()
                self._unsent = False
            self._device_dirty = bool(dirty)

    def _check_writable(self) -> None:
        if self._twin is None:
            raise ArgumentError("the mirror has no twin to be dirty. Call device_malloc(dev).")
        if self._host_written:
            raise ArgumentError(
                "both sides of the mirror would be dirty. Call copy_to_device() first, or "
                "set_host_dirty(False) to discard the array's data."
            )
        if not self._host.flags.writeable:
            raise ArgumentError("the mirror's array is read-only, so its twin cannot be written")

    def device_malloc(self, device: anydev.Device | Target | str) -> Buffer:
        """Return the twin on a device, making it if need be. Nothing is uploaded.

        A twin on another device is copied to the host if dirty, and freed.
        """
        chosen = anydev.device(device)
        with self._lock:
            if self._twin is None or self._twin.device is not chosen:
                twin = chosen.empty(self._host.shape, self._host.dtype)
                self.device_free()
                with twin._context.tracker.lock:
                    twin._context.mirrors.add(self)
                self._twin = twin
            return self._twin.view()

    def copy_to_device(self, device: anydev.Device | Target | str | None = None) -> Buffer:
        """Give the twin the newest data, and return it. With no device, use the twin's."""
        with self._lock:
            if (chosen := device or self.device) is None:
                raise ArgumentError("the mirror has no twin yet, so copy_to_device needs a device")
            twin = self.device_malloc(chosen)
            if self.host_dirty:
                copy(twin, self._host)
                self._host_written = self._unsent = False
            return twin

    def copy_to_host(self) -> None:
        """Give the array the newest data."""
        with self._lock:
            if self._device_dirty:
                copy(self._host, self._twin)
                self._device_dirty = False

    def device_sync(self) -> None:
        """Wait for the work on the twin."""
        if (twin := self._twin) is not None:
            twin._context.guard.refuse_capture("a wait")
            twin._live().lease.resource.wait()

    def device_free(self) -> None:
        """Copy dirty data to the host, then free the twin."""
        with self._lock:
            if (twin := self._twin) is not None:
                self.copy_to_host()
                self._unsent, self._twin = True, None
                with twin._context.tracker.lock:
                    twin._context.mirrors.discard(self)
                twin.free()

    def __reduce__(self) -> tuple[Any, ...]:
        self.copy_to_host()
        return Mirror, (self._host,)

    def __repr__(self) -> str:
        twin = "no twin" if self.device is None else f"twin on {self.device.target}"
        dirty = (
            "device dirty" if self.device_dirty else "host dirty" if self.host_dirty else "clean"
        )
        return f"<anydev Mirror {self._host.dtype}{list(self._host.shape)}, {twin}, {dirty}>"


class MirrorArgument(Mirrored):
    """A mirror, unwrapped for one launch on a device."""

    def __init__(self, mirror: Mirror, device: anydev.Device) -> None:
        self.host = mirror.host
        self._mirror = mirror
        self._device = device

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MirrorArgument) and other._mirror is self._mirror

    def upload(self) -> View:
        self._twin = self._mirror.copy_to_device(self._device)
        return self._twin._live()

    def mark_written(self) -> bool:
        mirror = self._mirror
        with mirror._lock:
            if self._twin._root is not mirror._twin:
                raise ReleasedError(
                    "another thread freed or moved the mirror's twin during the launch, so the "
                    "mirror may lack the kernel's result"
                )
            was_clean = not mirror.device_dirty
            mirror.set_device_dirty()
            return was_clean

    def mark_clean(self) -> None:
        self._mirror.set_device_dirty(False)


publish("anydev", Mirror)
