"""The filters in NumPy: what every device must match, bit for bit."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint32]

BINS = 256
_WEIGHTS = (1, 8, 28, 56, 70, 56, 28, 8, 1)


class Filtered(NamedTuple):
    """The output of each filter. The edges and the histogram are those of the blurred picture."""

    blur: Words
    edges: Words
    histogram: Words


def pack(rgb: NDArray[Any]) -> Words:
    """Turn an array of shape (height, width, 3) into words 0x00BBGGRR."""
    red, green, blue = (rgb[..., channel].astype(np.uint32) for channel in range(3))
    return np.asarray(red | green << 8 | blue << 16, np.uint32)


def unpack(pixels: Words) -> NDArray[np.uint8]:
    """Undo `pack`."""
    return np.stack([(pixels >> shift).astype(np.uint8) for shift in (0, 8, 16)], axis=-1)


def blur(pixels: Words) -> Words:
    """Apply a 9 x 9 Gaussian, across and then down, repeating the pixels at the border."""
    radius = len(_WEIGHTS) // 2
    padded = np.pad(unpack(pixels), [(radius, radius), (radius, radius), (0, 0)], "edge")
    rgb: Any = padded.astype(np.uint16)
    for axis in (1, 0):
        windows = np.lib.stride_tricks.sliding_window_view(rgb, len(_WEIGHTS), axis)
        rgb = (sum(weight * windows[..., k] for k, weight in enumerate(_WEIGHTS)) + 128) >> 8
    return pack(rgb)


def edges(pixels: Words) -> Words:
    """Measure Sobel's gradient of the brightness, from 0 to 255."""
    grey = np.pad(_brightness(pixels).astype(np.int16), 1, "edge")
    across, down = grey[:, 2:] - grey[:, :-2], grey[2:] - grey[:-2]
    dx = across[:-2] + 2 * across[1:-1] + across[2:]
    dy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    return np.asarray(np.minimum(abs(dx) + abs(dy), 255), np.uint32)


def histogram(pixels: Words) -> Words:
    """Count the pixels of each brightness."""
    return np.bincount(_brightness(pixels).ravel(), minlength=BINS).astype(np.uint32)


def _brightness(pixels: Words) -> Words:
    weighed = 77 * (pixels & 255) + 150 * (pixels >> 8 & 255) + 29 * (pixels >> 16 & 255)
    return np.asarray(weighed >> 8, np.uint32)
