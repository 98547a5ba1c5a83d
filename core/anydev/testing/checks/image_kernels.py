"""Checks textures as `image2d_t`, with samplers, against the OpenCL specification's formulas."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

import anydev
from anydev.testing.checks.textures import DTYPES, LAYOUTS, SCOPE
from anydev.testing.expect import close, raises, same
from anydev.testing.rig import Rig

_Array = NDArray[Any]
_HEIGHT, _WIDTH = 4, 8

_MODES: tuple[tuple[bool, Any], ...] = (
    (False, "clamp"),
    (False, "clamp_to_edge"),
    (True, "clamp"),
    (True, "clamp_to_edge"),
    (True, "repeat"),
    (True, "mirrored_repeat"),
)


def _kernel(rig: Rig, name: str) -> anydev.Kernel:
    rig.need("texture")
    return rig.portable("images", name)


def _texels(image: _Array, x: _Array, y: _Array, addressing: str) -> _Array:
    """Read whole pixels, which may lie outside the image."""
    modes: dict[str, Any] = {"clamp": "constant", "clamp_to_edge": "edge", "repeat": "wrap"}
    margin = 4 * _WIDTH
    padded = np.pad(image, [(margin, margin)] * 2 + [(0, 0)], modes.get(addressing, "symmetric"))
    return np.asarray(padded[y.astype(int) + margin, x.astype(int) + margin])


def _sampled(rig: Rig, image: _Array, points: _Array, sampler: anydev.Sampler) -> anydev.Buffer:
    kernel, out = _kernel(rig, "sample"), rig.dev.zeros((len(points), 4), "float32")
    given = points / (_WIDTH, _HEIGHT) if sampler.normalized else points
    texture = rig.dev.upload(image, scope=SCOPE)
    kernel(out, texture, sampler, given.astype("float32"), size=len(points))
    return out


def _points(rig: Rig) -> _Array:
    """Choose points in and around the image, never on a pixel's edge or centre."""
    return np.asarray(rig.rng.integers(-20, 36, (64, 2)) / 2 + 0.25)


def check_read_and_write(rig: Rig) -> None:
    for dtype in DTYPES:
        kind = np.dtype(dtype).kind
        twice = _kernel(rig, f"twice_{kind}")
        values = rig.data((5, 7, 4), dtype) // 2 - (0 if kind == "u" else 25)
        out = rig.dev.empty(values.shape, dtype, scope=SCOPE)
        twice(out, rig.dev.upload(values, scope=SCOPE), size=(7, 5))
        same(out, 2 * values + 1, dtype)


def check_kernels_see_the_layout(rig: Rig) -> None:
    for scope, shape, (height, width) in LAYOUTS:
        kernel = _kernel(rig, "sample")
        values, texture = rig.uploaded(shape, scope=scope)
        points = np.stack([rig.rng.integers(0, side, 64) for side in (width, height)], -1)
        out = rig.dev.zeros((64, 4), "float32")
        kernel(out, texture, anydev.Sampler(), points.astype("float32") + 0.5, size=64)
        same(out, values.reshape(height, width, 4)[points[:, 1], points[:, 0]], scope)


def check_nearest_sampling(rig: Rig) -> None:
    image, points = rig.data((_HEIGHT, _WIDTH, 4)), _points(rig)
    x, y = np.floor(points).T
    for normalized, addressing in _MODES:
        sampler = anydev.Sampler(normalized, addressing, "nearest")
        same(_sampled(rig, image, points, sampler), _texels(image, x, y, addressing), sampler)


def check_linear_sampling(rig: Rig) -> None:
    image, points = rig.data((_HEIGHT, _WIDTH, 4)), _points(rig)
    (x, y), (a, b) = np.floor(points - 0.5).T, ((points - 0.5) % 1).T[..., None]
    for normalized, addressing in _MODES:
        expected = sum(
            (a if right else 1 - a)
            * (b if below else 1 - b)
            * _texels(image, x + right, y + below, addressing)
            for right in (0, 1)
            for below in (0, 1)
        )
        sampler = anydev.Sampler(normalized, addressing, "linear")
        close(_sampled(rig, image, points, sampler), expected, 1e-3, sampler)


def check_a_corner_view_passes_the_whole_image(rig: Rig) -> None:
    measure, out = _kernel(rig, "measure"), rig.dev.zeros(2, "int32")
    texture = rig.dev.zeros((9, 14, 4), "float32", scope=SCOPE)
    measure(out, texture.view(shape=(5, 7, 4)), size=1)
    same(out, [9, 14])
    source = rig.dev.zeros((5, 7, 4), "float32", scope=SCOPE)
    _kernel(rig, "twice_f")(texture.view(shape=(5, 7, 4)), source, size=(7, 5))
    same(texture, np.pad(np.ones((5, 7, 4)), [(0, 4), (0, 7), (0, 0)]))


def check_wrong_arguments_raise(rig: Rig) -> None:
    sample, out = _kernel(rig, "sample"), rig.dev.zeros((1, 4), "float32")
    texture, points = rig.dev.zeros((2, 2, 4), "float32", scope=SCOPE), rig.dev.zeros(2, "float32")
    for image in (rig.dev.zeros((2, 2, 4), "float32"), None, 0):
        with raises(anydev.ArgumentError, "sample", "in"):
            sample(out, image, anydev.Sampler(), points, size=1)
    for sampler in (None, texture, "nearest"):
        with raises(anydev.ArgumentError, "sample", "sampler"):
            sample(out, texture, sampler, points, size=1)
    with raises(anydev.ArgumentError):
        sample(out, texture[1:], anydev.Sampler(), points, size=1)


def check_a_texture_of_the_wrong_kind_is_refused(rig: Rig) -> None:
    rig.need("texture")
    texture, out = rig.dev.zeros((2, 2, 4), "float32", SCOPE), rig.dev.zeros(4, "float32")
    for name, kind in (("layered", "image2d_array_t"), ("solid", "image3d_t")):
        with raises(anydev.ArgumentError, "2-D", kind):
            rig.portable("image_kinds", name)(out, texture, size=1)


def check_a_texture_of_the_wrong_channel_type_is_refused(rig: Rig) -> None:
    rig.need("texture")
    convert, either = (rig.portable("image_kinds", name) for name in ("convert", "either"))
    reals, signed, unsigned = (
        rig.dev.upload(np.full((1, 1, 4), value, dtype), scope=SCOPE)
        for value, dtype in ((3, "float16"), (-5, "int16"), (7, "uint8"))
    )
    out = rig.dev.zeros(4, "float32")
    for args in ((unsigned, signed), (signed, reals)):
        with raises(anydev.ArgumentError, "int16", "read_imagei"):
            convert(*args, size=1)
    with raises(anydev.ArgumentError, "uint8", "read_imageui"):
        either(out, unsigned, size=1)
    convert(unsigned, reals, size=1)
    same(unsigned, np.full((1, 1, 4), 3))
    for texture, value in ((reals, 3), (signed, -5)):
        either(out, texture, size=1)
        same(out, [value] * 4)
