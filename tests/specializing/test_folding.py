"""Specialised kernels have their values in their code, on every route from source to device."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from support.folding import is_folded, passing_zeros
from support.needs import need

import anydev

_TARGETS = ["host", "opencl-intel-cpu"]
_TARGETS += ["opencl-pocl", "sycl-cpu"] * bool(os.environ.get("ANYDEV_TEST_EXHAUSTIVE"))
_TARGETS += [pytest.param(name, marks=pytest.mark.gpu) for name in ("cuda", "opencl-nvidia")]
_NAMES = ["sized<short>", "sized<double>"]


@pytest.fixture(scope="module", params=_TARGETS)
def dev(request):
    if request.param == "opencl-pocl":
        need(request.param)
    return anydev.device(request.param)


def load(dev, suffix):
    return dev.load(Path(__file__).with_name(f"values.{suffix}"), names=_NAMES * (suffix == "cu"))


@pytest.fixture(scope="module", params=["cl", "cu"])
def module(dev, request):
    return load(dev, request.param)


def run(kernel, count=1, dtype="int32", **shape):
    """Launch with zeros in place of the fixed values, so that only folded ones can show."""
    out = kernel.device.zeros(count, dtype)
    passing_zeros(kernel)(out, **shape or {"size": count})
    return out.numpy().tolist()


def test_values_are_folded_to_the_bit(module):
    word = np.zeros((), module["bits"].signature[-1].dtype)
    word.reshape(1).view("uint32")[0] = 0x7F800001
    signalling = np.uint32(0xFFA00001).view("float32")
    values = {"f": signalling, "d": -0.0, "c": -128, "u": 2**64 - 1, "v": (1, 2, 3), "w": word[()]}
    found = run(module["bits"].specialize(values), 6, "uint64", size=1)
    assert found == [0xFFA00001, 2**63, 2**64 - 128, 2**64 - 1, 30201, 0x7F800001]


def test_each_item_may_change_its_own_copy_of_a_value(module):
    kernel = module["line"].specialize({"line": (-2, (1, 2, 3), 50, (10, 200, 400)), "count": 3})
    assert run(kernel, 48, "float32") == [1257, 1647, 1457] * 16


def test_a_block_with_local_memory(module):
    kernel = module["reverse"].specialize({"add": 5}, block=(6, 3))
    assert run(kernel, 18, grid=1) == [*range(22, 4, -1)]


def test_a_zero_that_the_kernel_never_divides_by(module):
    kernel = module["divide"].specialize({"by": 0})
    assert run(kernel) == [-1]


def test_a_division_by_zero_spoils_only_its_own_result(module):
    out = module.device.zeros(2, "int32")
    module["every"].specialize({"n": 0}, block=1)(out, size=1)
    assert out.numpy()[1] == 4


def test_shifts_and_conversions_keep_cudas_results(dev):
    values = {"bits": 32, "skip": (1, 0), "limit": np.inf, "plain": 31}
    kernel, out = load(dev, "cu")["edges"].specialize(values), dev.zeros(4, "uint32")
    kernel(out, size=1)
    assert out.numpy().tolist() == [2**32 - 1, 0, 2**31 - 1, 2**31]
    assert run(kernel, 4, "uint32", size=1)[3] == 2**31


def test_a_table_of_constants_is_no_variable(module):
    assert run(module["scaled"].specialize({"by": 10}), 4) == [20, 30, 50, 70]


def test_a_called_kernel_keeps_its_parameter(dev):
    assert run(load(dev, "cl")["caller"].specialize({"value": 4})) == [5]


def test_flags_empty_structs_and_unnamed_parameters(dev):
    kernel = load(dev, "cu")["flagged"]
    none = np.zeros((), kernel.signature[1].dtype)[()]
    assert run(kernel.specialize({"none": none, "yes": True, "arg3": 1})) == [7]


def test_overloads_and_templates(dev):
    module = load(dev, "cu")
    for kind, expected in ("int", 3), ("float", -3):
        kernel = module[f"twin(int*, {kind})"].specialize({"value": 3})
        assert run(pickle.loads(pickle.dumps(kernel))) == [expected]
    assert run(module["sized<double>"].specialize({"value": 3})) == [24]


def test_a_variable_behind_a_table_stays_shared():
    source = """__device__ int total;
        __global__ void add(int step) { static int* const all[] = {&total}; *all[0] += step; }"""
    module = anydev.device("host").compile(source, "cuda")
    module["add"].specialize({"step": 4})(size=1)
    assert module.globals["total"].numpy() == 4


def test_a_table_of_virtual_functions_stays_the_modules_own():
    source = """struct Shape { __device__ virtual int sides() { return 3; } };
        __global__ void make(char* room, int at) { new (room + at) Shape; }"""
    kernel = anydev.device("host").compile("#include <new>\n" + source, "cuda")["make"]
    assert not is_folded(kernel.specialize({"at": 0}))


def test_variables_stay_shared(dev):
    module, out = load(dev, "cu"), dev.zeros(1, "int32")
    module["add"].specialize({"step": 4})(size=1)
    module["recount"].specialize({"step": 10})(out, size=1)
    assert (module.globals["total"].numpy(), out.numpy()[0]) == (4, 14)
    module["count"](out, 1, size=1)
    module["count"].specialize({"step": 2})(out, size=1)
    assert out.numpy()[0] == 3
