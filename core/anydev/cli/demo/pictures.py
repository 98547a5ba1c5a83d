"""Reads the user's picture as a viewer would show it."""

from __future__ import annotations

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from anydev.errors import ArgumentError

_MOST_PIXELS = 2**25  # at four bytes each, the largest buffer that every device can bind
_LONGEST_SIDE = 16 * 65535  # the most tiles that every device runs along one axis


def read(path: Path) -> Image.Image:
    """Return a file's first frame as 8-bit RGB, upright, with any transparency over white."""
    try:
        with warnings.catch_warnings():
            # Pillow warns of odd metadata and of large pictures, and still reads both.
            warnings.simplefilter("ignore")
            with Image.open(path) as opened:
                opened.load()
                return _rgb(_upright(opened))
    except UnidentifiedImageError as error:
        raise ArgumentError(
            f"cannot read {path}: it is not a picture in a format that Pillow reads, "
            "such as PNG, JPEG, WebP, TIFF, GIF or BMP"
        ) from error
    except Exception as error:  # on a damaged file, Pillow's decoders raise errors of many types
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise ArgumentError(f"cannot read {path}: {reason}") from error


def fitted(picture: Image.Image) -> Image.Image:
    """Return the picture, reduced by a whole factor if some device could not take it."""
    width, height = picture.size
    factor = 1
    while (
        -(-width // factor) * -(-height // factor) > _MOST_PIXELS
        or max(width, height) > factor * _LONGEST_SIDE
    ):
        factor += 1
    return picture if factor == 1 else picture.reduce(factor)


def _upright(picture: Image.Image) -> Image.Image:
    try:
        return ImageOps.exif_transpose(picture) or picture
    except (SyntaxError, ValueError, TypeError):
        return picture  # the pixels are sound though the EXIF block is not


def _rgb(picture: Image.Image) -> Image.Image:
    if picture.mode == "F" or picture.mode.startswith("I"):
        picture = _eight_bit(picture)
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    white = Image.new("RGBA", picture.size, "white")
    return Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")


def _eight_bit(picture: Image.Image) -> Image.Image:
    """Scale 16-bit, 32-bit or float grey to 8 bits. Pillow's conversion would clip it at 255."""
    values = np.asarray(picture, np.float64)
    finite = values[np.isfinite(values)]
    black, white = 0.0, 1.0 if picture.mode == "F" else 65535.0
    if finite.size and (finite.min() < black or finite.max() > white):
        black, white = min(finite.min(), black), max(finite.max(), black)
    grey = np.clip(np.nan_to_num((values - black) / (white - black)), 0, 1)
    if "transparency" in picture.info:
        grey[values == picture.info["transparency"]] = 1
    return Image.fromarray(np.rint(grey * 255).astype(np.uint8))
