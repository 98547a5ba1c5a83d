"""Checks of CUDA C++: `names=`, `shared=`, global variables and the checks on arguments."""

from __future__ import annotations

import numpy as np

import anydev
from anydev.testing.expect import Unsupported, assume, raises, same
from anydev.testing.manifest import KERNELS
from anydev.testing.rig import Rig

_NAMES = ("demo::scale<float, 2>", "demo::scale<short, -3>")


def load(rig: Rig) -> anydev.Module:
    """Load a new module, with fresh variables. After the first, it comes from the cache."""
    assume("cuda" in rig.dev.languages, "the device takes no CUDA C++")
    return rig.dev.load(KERNELS / "cuda_cpp.cu", names=_NAMES)


def check_names_instantiate_templates(rig: Rig) -> None:
    module = load(rig)
    for name, dtype, factor in zip(_NAMES, ("float32", "int16"), (2, -3), strict=True):
        x, given = rig.uploaded(64, dtype)
        y = rig.dev.zeros(64, dtype)
        module[name.replace(" ", "")](y, given, grid=2, block=32)
        same(y, factor * x, name)
    with raises(anydev.ModuleError, "names"):
        module["demo::scale<int, 2>"]


def check_dynamic_shared_memory(rig: Rig) -> None:
    mirror = load(rig)["mirror"]
    for block in (5, 32):
        values, buffer = rig.uploaded((3, block), "int32")
        mirror(buffer, grid=3, block=block, shared=4 * block)
        same(buffer, values[:, ::-1], f"blocks of {block}")
    assert (mirror.resources.shared_bytes or 4) >= 4, mirror.resources
    with raises(anydev.LaunchError, rig.dev.limits.max_shared):
        mirror(buffer, grid=1, block=32, shared=rig.dev.limits.max_shared)


def check_launch_bounds(rig: Rig) -> None:
    mirror = load(rig)["mirror"]
    assume(mirror.resources.max_threads, "the backend does not know a kernel's largest block")
    with raises(anydev.LaunchError, 65):
        mirror(rig.dev.zeros(65, "int32"), grid=1, block=65, shared=260)


def check_global_variables(rig: Rig) -> None:
    module, out = load(rig), rig.dev.zeros(3, "float32")
    try:
        weights, launches = module.globals["weights"], module.globals["launches"]
    except anydev.UnsupportedError as error:
        raise Unsupported(str(error)) from error
    assert weights.dtype == np.float32 and (weights.shape, launches.shape) == ((3,), ())
    module["weigh"](out, grid=1, block=3)
    same(out, [1, 2, 3])
    weights[1:].fill(7)
    module["weigh"](out, grid=1, block=3)
    same(out, [1, 7, 7])
    same(launches, 2)
    fresh = load(rig).globals
    same(fresh["weights"], [1, 2, 3])
    same(fresh["launches"], 0)


def check_values_keep_cudas_layout(rig: Rig) -> None:
    evaluate, out = load(rig)["evaluate"], rig.dev.zeros(2, "float32")
    for _ in range(2):
        evaluate(out, (-1, (1, 2, 3), 1000), True, 200, grid=1, block=1)
    same(out, [2 * (1000 - 321), 200])


def check_wrong_arguments(rig: Rig) -> None:
    module, floats = load(rig), rig.dev.zeros(2, "float32")
    line = 1, (1, 2, 3), 0
    with raises(anydev.ArgumentError, "y", "int32"):
        module[_NAMES[0]](rig.dev.zeros(2, "int32"), floats, grid=1, block=2)
    with raises(anydev.ArgumentError, "count"):
        module["evaluate"](floats, line, True, 256, grid=1, block=1)
    with raises(anydev.ArgumentError, "doubled", "count"):
        module["evaluate"](floats, line, grid=1, block=1)
    same(floats, 0)
