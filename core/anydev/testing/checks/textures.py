"""Checks buffers that are laid out as RGBA images."""

from __future__ import annotations

import pickle
from functools import partial
from itertools import pairwise

import numpy as np

import anydev
from anydev.testing.expect import raises, same
from anydev.testing.rig import Rig

SCOPE = "global.texture"
DTYPES = ("float32", "float16", "int8", "int16", "int32", "uint8", "uint16", "uint32")

# A scope, a shape, and the image's height and width.
LAYOUTS = (
    (SCOPE, (2, 3, 5, 7, 4), (30, 7)),
    (SCOPE, (5, 7, 4), (5, 7)),
    ("global.texture-weight", (2, 3, 5, 7, 4), (2, 105)),
    ("global.texture-nhwc", (2, 3, 5, 7, 4), (6, 35)),
    ("global.texture-nhwc", (5, 7, 4), (5, 7)),
)


def check_flag_tells_the_truth(rig: Rig) -> None:
    if "texture" in rig.dev.features:
        same(rig.dev.zeros((3, 5, 4), "float32", scope=SCOPE), 0)
    else:
        for allocate in (rig.dev.empty, rig.dev.workspace):
            with raises(anydev.UnsupportedError, rig.dev.backend):
                allocate((3, 5, 4), "float32", scope=SCOPE)


def check_layouts(rig: Rig) -> None:
    rig.need("texture")
    for scope, shape, image_shape in LAYOUTS:
        values, texture = rig.uploaded(shape, scope=scope)
        assert (texture.scope, texture.shape, texture.image_shape) == (scope, shape, image_shape)
        same(texture, values, scope)


def check_channel_types(rig: Rig) -> None:
    rig.need("texture")
    for dtype in DTYPES:
        bits = np.frombuffer(rig.rng.bytes(3 * 5 * 4 * np.dtype(dtype).itemsize), "uint8")
        texture = rig.dev.upload(bits.view(dtype).reshape(3, 5, 4), scope=SCOPE)
        same(texture.numpy().view("uint8").ravel(), bits, dtype)
        texture.fill(3)
        same(texture, 3, dtype)


def check_bad_requests(rig: Rig) -> None:
    rig.need("texture")
    for shape, dtype in (((8, 4), "f4"), ((8, 8, 3), "f4"), ((8, 8, 4), "f8"), ((8, 8, 4), "i8")):
        with raises(anydev.ArgumentError):
            rig.dev.empty(shape, dtype, scope=SCOPE)
    width, height = rig.dev.limits.max_texture
    for shape, most in (((1, width + 1, 4), width), ((height + 1, 1, 4), height)):
        with raises(anydev.Error, most + 1, most):
            rig.dev.empty(shape, "uint8", scope=SCOPE)


def check_longest_sides(rig: Rig) -> None:
    rig.need("texture")
    width, height = rig.dev.limits.max_texture
    for shape in ((1, width, 4), (height, 1, 4), (0, 5, 4)):
        values, texture = rig.uploaded(shape, "uint8", SCOPE)
        same(texture, values, shape)


def check_copies(rig: Rig) -> None:
    rig.need("texture")
    dev = rig.dev
    for dtype in ("uint8", "float32"):
        values = rig.data((2, 3, 5, 4), dtype)
        shape = values.shape
        zeros = partial(dev.zeros, shape, dtype)
        places: list[anydev.Buffer] = [
            zeros(scope=SCOPE),
            zeros(scope=SCOPE),
            zeros(scope="global.texture-weight"),
            zeros(),
            zeros(scope=SCOPE),
            dev.zeros(values.size + 1, dtype)[1:].reshape(shape),
            zeros(scope="global.texture-nhwc"),
            dev.zeros((2, 6, 5, 8), dtype)[:, ::2, :, 4:],
            zeros(scope=SCOPE),
            rig.other.zeros(shape, dtype),
            zeros(scope=SCOPE),
        ]
        anydev.copy(places[0], np.asfortranarray(values))
        for step, (source, place) in enumerate(pairwise(places), 1):
            anydev.copy(place, source)
            same(place, values, f"{dtype}, step {step}")
        same(places[0].to(rig.other), values)
        same(pickle.loads(pickle.dumps(places[0])), values)


def check_corner_views(rig: Rig) -> None:
    rig.need("texture")
    model, texture = rig.uploaded((32, 32, 4), scope=SCOPE)
    corner = texture.view(shape=(16, 12, 4))
    assert corner.image_shape == (32, 32)
    same(corner, model[:16, :12])
    patch = rig.data((16, 12, 4))
    for source in (patch, rig.dev.upload(patch + 1), rig.dev.upload(patch + 2, scope=SCOPE)):
        anydev.copy(corner, source)
        model[:16, :12] = np.asarray(source)
        same(texture, model)
    corner.view(shape=(3, 5, 4)).fill(0)
    model[:3, :5] = 0
    anydev.copy(corner, texture.view(shape=(16, 12, 4)))
    same(texture, model)
    with raises(anydev.ArgumentError):
        texture.view(shape=(16, 64, 4))


def check_copies_follow_the_stream(rig: Rig) -> None:
    rig.need("texture")
    stream, work = rig.dev.stream(), rig.slow_work()
    first, second = (rig.dev.zeros((4, 4, 4), "uint32", scope=SCOPE) for _ in range(2))
    anydev.copy(first, work.start(stream).state[:64].reshape((4, 4, 4)), stream=stream)
    anydev.copy(second, first, stream=stream)
    first.free()
    rig.dev.zeros((4, 4, 4), "uint32", scope=SCOPE)
    same(second, work.expected)


def check_not_a_pointer(rig: Rig) -> None:
    rig.need("texture")
    texture = rig.dev.zeros((2, 2, 4), "float32", scope=SCOPE)
    with raises(anydev.ArgumentError, "saxpy", "x"):
        rig.saxpy(rig.dev.zeros(16, "float32"), texture, 2.0, 16)
