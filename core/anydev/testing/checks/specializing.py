"""Checks of `Kernel.specialize`. They hold whether or not a compiler folds the values."""

from __future__ import annotations

import pickle

import numpy as np

import anydev
from anydev.testing.checks import cuda_cpp
from anydev.testing.expect import Unsupported, raises, same
from anydev.testing.rig import Rig

_N = 100


def _tripling(rig: Rig) -> anydev.Kernel:
    return rig.kernel("saxpy").specialize({"a": 3.0})


def check_the_other_parameters_remain(rig: Rig) -> None:
    kernel, x, y = _tripling(rig), rig.ones(_N), rig.ones(_N)
    assert [each.name for each in kernel.signature or ()] == ["y", "x", "n"], kernel.signature
    kernel(y, x, _N, cover=_N)
    kernel({"n": 10, "x": x, "y": y}, cover=_N)
    rig.saxpy(y, x, 100.0, 1)
    same(y, [107] + [7] * 9 + [4] * (_N - 10))
    with raises(anydev.ArgumentError, 3, 4):
        kernel(y, x, 3.0, _N, cover=_N)


def check_values_are_exact(rig: Rig) -> None:
    out = rig.dev.zeros(3, "uint32")
    for bits in (0x80000000, 0xFFC12345):  # -0.0, and a NaN with a sign and a payload
        values = {"i": -(2**31), "u": 2**32 - 1, "f": np.uint32(bits).view("float32")}
        rig.kernel("scalars").specialize(values)(out, cover=1)
        same(out, [2**31, 2**32 - 1, bits])


def check_bound_launches_graphs_and_pickles(rig: Rig) -> None:
    kernel, x, y = _tripling(rig), rig.ones(_N), rig.ones(_N)
    bound = kernel.bind(y, x, anydev.Param("n", _N), cover=_N)
    with rig.dev.capture() as graph:
        kernel(y, x, anydev.Param("n", _N), cover=_N)
    bound({"n": 1})
    graph.replay({"n": 2})
    pickle.loads(pickle.dumps(kernel))(y, x, 3, cover=_N)
    same(y, [10, 7, 4] + [1] * (_N - 3))


def check_refusals(rig: Rig) -> None:
    saxpy = rig.kernel("saxpy")
    for name, value in ("b", 1), ("x", rig.ones(1)), ("x", None), ("n", 0.5), ("n", 2**31):
        with raises(anydev.ArgumentError, name, case=(name, value)):
            saxpy.specialize({name: value})
    with raises(anydev.LaunchError, "declares"):
        rig.kernel("block_sum").specialize({}, block=32)


def check_a_fixed_block(rig: Rig) -> None:
    mirror = cuda_cpp.load(rig)["mirror"].specialize({}, block=5)
    values, buffer = rig.uploaded((3, 5), "int32")
    mirror(buffer, grid=3, shared=20)
    same(buffer, values[:, ::-1])
    with raises(anydev.LaunchError, "declares"):
        mirror(buffer, grid=1, block=15, shared=60)


def check_variables_are_shared(rig: Rig) -> None:
    module, out = cuda_cpp.load(rig), rig.dev.zeros(3, "float32")
    weigh = module["weigh"].specialize({}, block=3)
    try:
        module.globals["weights"].fill(7)
    except anydev.UnsupportedError as error:
        raise Unsupported(str(error)) from error
    weigh(out, grid=1)
    same(out, 7)
    module["weigh"](out, grid=1, block=3)
    same(module.globals["launches"], 2)
