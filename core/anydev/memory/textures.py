"""How the texture scopes lay an array out as an RGBA image."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from anydev.errors import ArgumentError, UnsupportedError
from anydev.memory.layout import Layout, Shape, as_shape, c_strides
from anydev.memory.view import View
from anydev.plugin.commands import ImageRegion
from anydev.runtime.context import Context
from anydev.runtime.lifetime import Resource
from anydev.runtime.pools.images import Image

SCOPES = ("global.texture", "global.texture-weight", "global.texture-nhwc")
_DTYPES = ("float32", "float16", "int8", "uint8", "int16", "uint16", "int32", "uint32")


def _row_axes(shape: Shape, scope: str) -> int:
    """Return how many leading axes make the image's rows."""
    if len(shape) < 3 or shape[-1] != 4:
        raise ArgumentError(
            f"a texture needs three or more axes, the last of 4 (RGBA), not the shape {shape}"
        )
    if scope == "global.texture":
        return len(shape) - 2
    return 2 if scope == "global.texture-nhwc" and len(shape) > 3 else 1


def _extent(shape: Shape, scope: str) -> tuple[int, int]:
    rows = _row_axes(shape, scope)
    return prod(shape[:rows]), prod(shape[rows:-1])


def _strides(shape: Shape, scope: str, itemsize: int, pitch: int) -> Shape:
    rows = _row_axes(shape, scope)
    return c_strides(shape[:rows], pitch) + c_strides(shape[rows:], itemsize)


def allocate(context: Context, shape: Shape, dtype: np.dtype[Any], scope: str, exact: bool) -> View:
    """Lease an image for an array."""
    if "texture" not in context.info.features:
        raise UnsupportedError(
            f"the {context.adapter.backend} backend has no textures on {context.target}. "
            "Use scope='global', or a target with the flag 'texture'."
        )
    if dtype.name not in _DTYPES:
        raise ArgumentError(f"a texture's dtype is one of {', '.join(_DTYPES)}; not {dtype}")
    height, width = _extent(shape, scope)
    most_width, most_height = context.info.limits.max_texture
    if width > most_width or height > most_height:
        raise ArgumentError(
            f"the shape {shape} in {scope} is an image {width} wide and {height} high, but "
            f"{context.target} allows at most {most_width} by {most_height}"
        )
    if height and width:
        lease = context.image_pool.allocate(height, width, dtype, exact)
    else:
        lease = context.tracker.borrow(None, None)
    pitch = (image_shape(lease.resource)[1] or 1) * 4 * dtype.itemsize
    strides = _strides(shape, scope, dtype.itemsize, pitch)
    return View(Layout(context, shape, dtype, scope, strides, 0, pitch), lease)


def image_shape(resource: Resource) -> tuple[int, int]:
    """Return the height and width of the image behind a texture."""
    return (resource.height, resource.width) if isinstance(resource, Image) else (0, 0)


def rectangle(view: View) -> ImageRegion | None:
    """Return the rectangle of pixels that a view covers row by row, or None if there is none."""
    layout = view.layout
    pixel = 4 * layout.dtype.itemsize
    y, start = divmod(layout.offset, layout.pitch)
    run, rows = layout.dtype.itemsize, 1
    for extent, stride in zip(layout.shape[::-1], layout.strides[::-1], strict=True):
        if extent == 1:
            continue
        if rows == 1 and stride == run and start + run * extent <= layout.pitch:
            run *= extent
        elif stride == rows * layout.pitch:
            rows *= extent
        else:
            return None
    if start % pixel or run % pixel or not layout.nbytes:
        return None
    return ImageRegion(view.lease.handle, start // pixel, y, run // pixel, rows, layout.dtype)


def corner(view: View, shape: Any) -> Layout:
    """View the top-left corner of a texture as an array of another shape."""
    layout, extents = view.layout, as_shape(shape)
    height, width = _extent(extents, layout.scope)
    whole = rectangle(view)
    if height and width and (whole is None or height > whole.height or width > whole.width):
        has = "is not a rectangle" if whole is None else f"is {whole.width} by {whole.height}"
        raise ArgumentError(
            f"a view of shape {extents} is {width} wide and {height} high, but the texture {has}"
        )
    strides = _strides(extents, layout.scope, layout.dtype.itemsize, layout.pitch)
    return layout.derive(extents, strides, layout.offset)
