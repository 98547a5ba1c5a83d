"""The kinds, formats and sizes of images, in OpenCL's terms and in anydev's."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import anydev
from anydev_icd import client
from anydev_icd.errors import Code, Refusal
from anydev_icd.objects.devices import Device

IMAGE2D, IMAGE3D, IMAGE2D_ARRAY, IMAGE1D, IMAGE1D_ARRAY, IMAGE1D_BUFFER = range(0x10F1, 0x10F7)


class Kind(NamedTuple):
    """A kind of image: anydev's scope, and how many of x, y and z it has, its layers included."""

    scope: str
    axes: int

    @property
    def type_name(self) -> str:
        """Its type in OpenCL C."""
        return f"{self.scope.replace('-', '_')}_t"

    def largest(self, device: Device) -> tuple[int, ...]:
        """Return its greatest size, x first."""
        return tuple(getattr(device.limits, f"max_{self.scope.replace('-', '_')}"))


KINDS = {
    IMAGE1D: Kind("image1d", 1),
    IMAGE1D_ARRAY: Kind("image1d-array", 2),
    IMAGE2D: Kind("image2d", 2),
    IMAGE2D_ARRAY: Kind("image2d-array", 3),
    IMAGE3D: Kind("image3d", 3),
}
CHANNELS = {0x10B0: 1, 0x10B2: 2, 0x10B5: 4}
"""The channels of R, RG and RGBA."""
_NORMALIZED = dict(zip(range(0x10D0, 0x10D4), ("i1", "i2", "u1", "u2"), strict=True))
_PLAIN = "i1", "i2", "i4", "u1", "u2", "u4", "f2", "f4"
TYPES = _NORMALIZED | dict(zip(range(0x10D7, 0x10DF), _PLAIN, strict=True))
"""The dtype for each `cl_channel_type`."""


@dataclass(frozen=True)
class Geometry:
    """An image's kind, format and size.

    Attributes:
        size: Along x, y and z, as a region gives it. So a 1-D array has its layers along y.
    """

    type: int
    order: int
    channel_type: int
    size: tuple[int, ...]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(TYPES[self.channel_type])

    @property
    def normalized(self) -> bool:
        return self.channel_type in _NORMALIZED

    @property
    def channels(self) -> int:
        return CHANNELS[self.order]

    @property
    def pixel_bytes(self) -> int:
        return self.channels * self.dtype.itemsize

    @property
    def scope(self) -> str:
        return KINDS[self.type].scope + "-normalized" * self.normalized

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of its anydev buffer."""
        return (*reversed(self.size[: KINDS[self.type].axes]), self.channels)

    @property
    def has_slices(self) -> bool:
        """Whether OpenCL gives it a slice pitch."""
        return self.type not in (IMAGE1D, IMAGE2D)

    def pitches(
        self, region: tuple[int, ...], row: int, layer: int, code: Code = Code.INVALID_VALUE
    ) -> tuple[int, int]:
        """Check the client's row and slice pitch for a region, and fill in those that are 0."""
        row = row or region[0] * self.pixel_bytes
        least = row if self.type == IMAGE1D_ARRAY else row * region[1]
        layer = layer if layer and self.has_slices else least
        if row < region[0] * self.pixel_bytes or layer < least:
            raise Refusal(code, f"the pitches {row} and {layer} are too small for {region} pixels")
        return row, layer

    def strides(self, pitches: tuple[int, int]) -> tuple[int, ...]:
        """Return the bytes along z, y, x and the channels."""
        row, layer = pitches
        rows = layer if self.type == IMAGE1D_ARRAY else row
        return layer, rows, self.pixel_bytes, self.dtype.itemsize

    def in_host(
        self, address: int, region: tuple[int, ...], pitches: tuple[int, int]
    ) -> NDArray[Any]:
        """Return a region's pixels in the client's memory."""
        shape = *reversed(region), self.channels
        return client.strided(address, shape, self.dtype, self.strides(pitches))

    def index(self, origin: tuple[int, ...], region: tuple[int, ...]) -> tuple[slice, ...]:
        """Check a box of the image, and return it as slices along z, y and x."""
        sides = [*zip(origin, region, self.size, strict=True)]
        if not all(length and start + length <= whole for start, length, whole in sides):
            cause = f"a region of {region} at {origin} is empty or outside an image of {self.size}"
            raise Refusal(Code.INVALID_VALUE, cause)
        return tuple(slice(start, start + length) for start, length, _ in reversed(sides))

    def pixel(self, color: bytes) -> NDArray[Any]:
        """Convert a colour of four floats or integers, as `write_imagef` and its kin do."""
        dtype = self.dtype
        as_float = self.normalized or dtype.kind == "f"
        values = np.frombuffer(color, "f4" if as_float else f"{dtype.kind}4", self.channels)
        with np.errstate(all="ignore"):
            if dtype.kind != "f":
                limits = np.iinfo(dtype)
                if self.normalized:
                    values = np.rint(np.nan_to_num(values * np.float32(limits.max)))
                values = values.clip(limits.min, limits.max)
            return values.astype(dtype)


@cache
def supported(device: Device, type: int) -> list[tuple[int, int]]:
    """List the channel orders and types that a device has for a kind of image."""
    found = []
    for format in product(CHANNELS, TYPES) if device.has_images and type in KINDS else ():
        trial = Geometry(type, *format, (2, 2, 2))
        try:
            device.runtime.empty(trial.shape, trial.dtype, trial.scope).free()
        except anydev.UnsupportedError:
            continue
        found.append(format)
    return found
