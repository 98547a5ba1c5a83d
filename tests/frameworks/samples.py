"""The tests' kernels, and what they repeat."""

from pathlib import Path

import pytest

KERNELS = Path(__file__).with_name("kernels.cl")
LATE_KERNEL = Path(__file__).with_name("late.cu")
WAYS = [pytest.param({}, id="no stream"), pytest.param({"stream": "current"}, id="current")]
# A call may take another path once anydev has seen its like, so tests make it more than once.
TURNS = 3


def values(array):
    """Return the distinct values of a buffer, or of any library's array of one axis."""
    return set((array if hasattr(array, "tolist") else array.numpy()).tolist())
