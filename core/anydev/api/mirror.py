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
    """A NumPy array with a twin buffer on a device, copied only when one side has newer data.

    The side with the newer data is called dirty. The host counts as dirty until a twin has its
    data. As a kernel's argument, a mirror is uploaded if need be, and becomes device-dirty unless
    the parameter is const. Call `copy_to_host` before you read the array, and `set_host_dirty`
    after you write to it. A mirror pickles as its newest values, with no twin.

    Args:
        array: The array to mirror. It is not copied.

    Raises:
        ArgumentError: `array` is not a NumPy array, or a device cannot hold its dtype.

    Examples:
        >>> source = "kernel void twice(global int* p) { p[get_global_id(0)] *= 2; }"
        >>> twice = anydev.device().compile(source)["twice"]
        >>> mirror = anydev.Mirror(np.int32([1, 2, 3]))
        >>> twice(mirror, size=3)  # uploads
        >>> twice(mirror, size=3)  # does not
        >>> mirror.device_dirty, mirror.host.tolist()
        (True, [1, 2, 3])
        >>> mirror.copy_to_host()
        >>> mirror.device_dirty, mirror.host.tolist()
        (False, [4, 8, 12])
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
        """Say that you wrote to the array, so that the twin's next use uploads it.

        Args:
            dirty: False says instead that the array's data need not be sent.

        Raises:
            ArgumentError: The twin is dirty too, so one side's data would be lost.
        """
        with self._lock:
            if dirty and self._device_dirty:
                raise ArgumentError(
                    "both sides of the mirror would be dirty. Call copy_to_host() before writing "
                    "to the array, or set_device_dirty(False) to discard the twin's data."
                )
            self._host_written, self._unsent = bool(dirty), False

    def set_device_dirty(self, dirty: bool = True) -> None:
        """Say that you wrote to the twin, so that `copy_to_host` downloads it.

        A launch that is given the mirror does this by itself.

        Args:
            dirty: False says instead that the twin's data are not wanted.

        Raises:
            ArgumentError: There is no twin, or the array is read-only or was marked dirty.
        """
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
        """Allocate the twin on a device, unless it is there already. Nothing is uploaded.

        A twin on another device is copied to the host if it is dirty, and freed.

        Args:
            device: The device, or a target that picks it.

        Returns:
            A view of the twin, valid until the twin is freed or moved.

        Raises:
            TargetError: The target matches no device.
            OutOfMemoryError: The twin does not fit.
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
        """Give the twin the newest data, allocating or moving it if need be.

        Args:
            device: The device, or a target that picks it. Default: where the twin is.

        Returns:
            A view of the twin, valid until the twin is freed or moved.

        Raises:
            ArgumentError: There is no twin yet, and no device was given.
            TargetError: The target matches no device.
            OutOfMemoryError: The twin does not fit.
            UnsupportedError: An upload is needed while this thread is capturing a graph.
        """
        with self._lock:
            if (chosen := device or self.device) is None:
                raise ArgumentError("the mirror has no twin yet, so copy_to_device needs a device")
            twin = self.device_malloc(chosen)
            if self.host_dirty:
                copy(twin, self._host)
                self._host_written = self._unsent = False
            return twin

    def copy_to_host(self) -> None:
        """Give the array the newest data: if the twin is dirty, wait for its work and download it.

        Raises:
            UnsupportedError: A download is needed while this thread is capturing a graph.
        """
        with self._lock:
            if self._device_dirty:
                copy(self._host, self._twin)
                self._device_dirty = False

    def device_sync(self) -> None:
        """Wait for the work on the twin, if there is one. Nothing is copied.

        Raises:
            UnsupportedError: This thread is capturing a graph.
        """
        if (twin := self._twin) is not None:
            twin._context.guard.refuse_capture("a wait")
            twin._live().lease.resource.wait()

    def device_free(self) -> None:
        """Copy the twin to the host if it is dirty, and then free it. The mirror stays usable.

        Raises:
            UnsupportedError: A download is needed while this thread is capturing a graph.
        """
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
