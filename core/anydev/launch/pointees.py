"""Decides which arrays a pointer parameter takes."""

from __future__ import annotations

from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from anydev.memory import packing
from anydev.plugin.code import Parameter

UNTYPED = np.dtype("V1")
"""The dtype of plain memory, which fits every pointer whatever its length."""


@lru_cache(maxsize=1024)
def granule(pointee: np.dtype[Any] | None, dtype: np.dtype[Any]) -> int:
    """Return the bytes that an array of `dtype` must be a multiple of; 0 if it does not match."""
    if pointee is None or dtype in (pointee, UNTYPED):
        return 1
    if pointee.shape and pointee.base == dtype:
        return pointee.itemsize
    is_struct = pointee.base.type is np.void
    if is_struct and dtype.kind in "iu" and dtype.itemsize == 1:
        return 1
    if is_struct and pointee.base.names is None:  # only the struct's size is known
        return int(dtype.kind in "Vc" and dtype.itemsize == pointee.itemsize)
    if dtype.kind == "c" and pointee.kind == "f":
        return int(dtype.itemsize == 2 * pointee.itemsize)
    compound = dtype.kind == "c" or dtype.names is not None
    return int(compound and packing.same_layout(dtype, pointee))


def fits_any_local(dtype: np.dtype[Any]) -> bool:
    """Tell whether a `Local` of this dtype is a number of bytes, which suits every pointee."""
    return dtype.type is np.uint8


def alignment(parameter: Parameter) -> int:
    """Return the bytes that the pointer's address must be a multiple of."""
    pointee = parameter.dtype
    if parameter.alignment or pointee is None:
        return parameter.alignment or 1
    return pointee.itemsize & -pointee.itemsize if pointee.shape else pointee.alignment


def check(parameter: Parameter, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """Raise `ValueError` unless an array's elements are what the parameter points at."""
    pointee, unit = parameter.dtype, granule(parameter.dtype, dtype)
    if pointee is None or (unit == 1 and not parameter.lanes):
        return
    if not unit:
        raise ValueError(
            f"it has dtype {packing.describe(dtype)}, not {packing.describe(pointee.base)}. "
            "Convert the data, or reinterpret them with .view(dtype=)"
        )
    if parameter.lanes and unit > 1 and len(shape) > 1 and shape[-1] == parameter.lanes:
        raise ValueError(
            f"it has shape {shape}, but a vector of {parameter.lanes} takes {pointee.shape[0]} "
            f"slots. Pad the last axis to {pointee.shape[0]}"
        )
    if prod(shape) * dtype.itemsize % unit:
        raise ValueError(
            f"its {prod(shape)} elements do not make whole vectors of {pointee.shape[0]}"
        )
