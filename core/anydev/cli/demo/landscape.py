"""The picture that the demo uses when given none: mountains over a lake at sunset."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_WIDTH, _HEIGHT, _SHORE = 1600, 1000, 640
_SKY = {0.0: (24, 26, 78), 0.35: (112, 58, 132), 0.6: (236, 104, 106), 0.85: (255, 198, 112)}
_SUN = (1040, 330, 92)  # column, row, radius
# From far to near: a ridge's mean row, its roughness, and its colour.
_RIDGES = (
    (430, 130, (168, 78, 122)),
    (485, 110, (108, 52, 112)),
    (545, 80, (60, 36, 88)),
    (605, 36, (24, 20, 54)),
)


def paint() -> Image.Image:
    """Paint the picture. It is the same each time."""
    random = np.random.default_rng(11)
    land = _sky(random)
    rows = np.arange(_SHORE, dtype=np.float32)[:, None]
    for row, roughness, colour in _RIDGES:
        depth = (rows - row - roughness * _skyline(random))[..., None].astype(np.float32)
        mist = np.clip(depth / 420, 0, 0.5)
        shade = _rgb(*colour) * (1 - mist) + _rgb(240, 140, 130) * mist
        land += (shade - land) * np.clip(depth, 0, 1)
    scene = np.concatenate([land, _reflection(land, random)])
    return Image.fromarray(np.clip(scene, 0, 255).astype(np.uint8))


def _rgb(*channels: int) -> NDArray[np.float32]:
    return np.array(channels, np.float32)


def _sky(random: np.random.Generator) -> NDArray[Any]:
    rows, columns = np.ogrid[:_SHORE, :_WIDTH]
    channels = [np.interp(rows / _SHORE, list(_SKY), c) for c in zip(*_SKY.values(), strict=True)]
    sky = np.stack(channels, axis=-1).astype(np.float32).repeat(_WIDTH, axis=1)
    stars = random.integers(0, (_SHORE // 3, _WIDTH), (140, 2))
    for row, column in stars:
        sky[row : row + 2, column : column + 2] += 200 * random.random() * (1 - 3 * row / _SHORE)
    beyond = (np.hypot(columns - _SUN[0], rows - _SUN[1]) - _SUN[2])[..., None].astype(np.float32)
    light = np.maximum(0.6 * np.exp(-np.maximum(beyond, 0) / 130), np.clip(-beyond, 0, 1))
    return np.asarray(sky + (_rgb(255, 236, 178) - sky) * light)


def _skyline(random: np.random.Generator) -> NDArray[Any]:
    """Fractal noise, roughly between -1 and 1."""
    across = np.linspace(0, 1, _WIDTH)
    octaves = [
        np.interp(across, np.linspace(0, 1, knots), random.uniform(-1, 1, knots)) * 6 / knots
        for knots in (7, 15, 31, 67, 139, 283)
    ]
    return np.asarray(np.sum(octaves, axis=0))


def _reflection(land: NDArray[Any], random: np.random.Generator) -> NDArray[Any]:
    depth, columns = np.ogrid[: _HEIGHT - _SHORE, :_WIDTH]
    waves = np.sin(26 * np.log1p(depth / 14) + 1.5 * np.sin(columns / 170 + depth / 23))
    ripples = waves * depth / 22 + random.normal(0, 1, depth.shape) * depth / 60
    rows = np.clip(_SHORE - 1 - 1.25 * depth + ripples / 2, 0, _SHORE - 1).astype(int)
    mirrored = land[rows, np.clip(columns + ripples, 0, _WIDTH - 1).astype(int)]
    return np.asarray(mirrored * (0.72 + 0.05 * waves[..., None]) + (4, 10, 26))
