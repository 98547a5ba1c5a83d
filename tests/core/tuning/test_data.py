"""Every run starts from the user's data, and that is as it was afterwards."""

import os
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from support.workload import observer

import anydev
from anydev.testing import interrupting
from anydev.tuning import records, saving, timing

GPUS = [pytest.param(name, marks=pytest.mark.gpu) for name in ("cuda", "opencl-nvidia")]
CUDA_CPP = ["host", GPUS[0]]
HOW = {"how": [0, 1, 2, 3]}
START = np.arange(64, dtype="int32")
EXHAUSTIVE = bool(os.environ.get("ANYDEV_TEST_EXHAUSTIVE"))


def dropped(best):
    return [trial.choice["how"] for trial in best.trials if trial.reason]


@pytest.mark.parametrize("target", ["host", "opencl-pocl", "sycl", *GPUS])
def test_every_run_starts_from_the_same_data(target, kernels_on, monkeypatch):
    bump, dev = kernels_on(target)["bump"], anydev.device(target)
    data, starts, once = dev.upload(START), [], timing._once
    monkeypatch.setattr(timing, "_once", lambda it: starts.append(data.numpy()) or once(it))
    best = anydev.tune(lambda how: bump.bind(data, how, size=64), HOW)
    assert dropped(best) == [3] and len(starts) > 6
    assert all((each == START).all() for each in (*starts, data.numpy()))
    best.launch()
    assert (data.numpy() == START + 1).all()


@pytest.mark.parametrize("target", ["host", "opencl-pocl", *GPUS])
def test_views_streams_and_params(target, kernels_on):
    module, dev = kernels_on(target), anydev.device(target)
    data, stream, other = dev.empty(1000, "int32"), dev.stream(), dev.stream()
    data.fill(4, stream=other)  # which nobody waits for

    def build(how):  # OpenCL must stage a view at this offset
        return module["bump"].bind(data[3:67], anydev.Param("how", how), size=64, stream=stream)

    best = anydev.tune(build, HOW)
    assert dropped(best) == [3] and (data.numpy() == 4).all()
    best.launch({"how": 3})
    assert data.numpy().sum() == 4000 + 128


def test_overlapping_views(host, kernels):
    data = host.upload(START)
    build = lambda how: kernels["bump_both"].bind(data[:40], data[24:], how, size=40)  # noqa: E731
    assert dropped(anydev.tune(build, HOW)) == [] and (data.numpy() == START).all()


def test_buffers_that_only_later_choices_use(host, kernels):
    buffers = [host.upload(START) for _ in range(4)]
    best = anydev.tune(lambda how: kernels["bump"].bind(buffers[how], how, size=64), HOW)
    assert dropped(best) == [3] and all((each.numpy() == START).all() for each in buffers)


def test_buffers_that_build_makes_are_not_kept(host, kernels):
    made, peaks, base = {}, [], host.memory_stats().in_use

    def build(how, again):
        made["data"] = host.zeros(1 << 16, "int32")
        peaks.append(host.memory_stats().in_use - base)
        return kernels["bump"].bind(made["data"], how, size=64)

    best = anydev.tune(build, HOW | {"again": range(4)})
    assert dropped(best) == [3] * 4 and max(peaks) <= 3 << 18
    best.launch()
    assert made["data"].numpy().sum() == 64, "the winner was built last"


def test_what_build_sets_up_is_there_for_every_run(host, kernels, priced):
    out, table = host.zeros(8, "uint8"), host.zeros(16, "uint8")

    def build(start):
        table.fill(0)
        table[start : start + 8].fill(9)
        return kernels["move"].bind(out, table[start:], 0.0, size=8)

    def cost(start):
        assert out.numpy().tolist() == [9] * 8
        return 1 + abs(start - 4) / 100

    best = anydev.tune(priced(build, cost), {"start": [0, 4, 8]})
    best.launch()
    assert best.choice == {"start": 4} and out.numpy().tolist() == [9] * 8


@pytest.mark.parametrize("target", ["host", "opencl-pocl", *GPUS])
@pytest.mark.parametrize(
    ("name", "shape", "scope"),
    [("paint", (5, 6, 4), "global.texture"), ("paint_layers", (2, 5, 6, 4), "image2d-array")],
)
def test_the_whole_image_behind_a_view(target, name, shape, scope, kernels_on):
    pixels = np.random.default_rng(0).random(shape, "float32")
    image = anydev.device(target).upload(pixels, scope)
    corner, kernel = image[..., :2, :3, :], kernels_on(target)[name]
    best = anydev.tune(lambda how: kernel.bind(corner, how, size=shape[-2::-1]), HOW)
    assert dropped(best) == [3] and (image.numpy() == pixels).all()


@pytest.mark.parametrize("target", CUDA_CPP)
def test_variables_and_surfaces(target):
    dev = anydev.device(target)
    module, out = dev.load(Path(__file__).with_name("variables.cu")), dev.zeros(1, "int32")
    best = anydev.tune(lambda how: module["count"].bind(out, how, grid=1, block=1), HOW)
    assert best.trials[3].reason == "another result: launches is 7, not 6" and dropped(best) == [3]
    assert (module.globals["launches"].numpy(), out.numpy()) == (5, 0)

    to, given = (dev.upload(np.full((2, 4), 3, "float32"), "image2d") for _ in range(2))
    texture = given, anydev.Sampler()
    best = anydev.tune(lambda how: module["paint"].bind(to, texture, how, grid=1, block=4), HOW)
    assert dropped(best) == [3] and (to.numpy() == 3).all()


class Foreign:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_another_librarys_array(kernels):
    array = START.copy()
    best = anydev.tune(lambda how: kernels["bump"].bind(Foreign(array), how, size=64), HOW)
    assert dropped(best) == [3] and (array == START).all()


@pytest.mark.gpu
@pytest.mark.parametrize("stream", [None, "current"])
def test_a_cupy_array_with_work_on_its_own_stream(stream, kernels_on):
    cupy, bump = pytest.importorskip("cupy"), kernels_on("cuda")["bump"]
    with cupy.cuda.Stream(non_blocking=True):
        array = cupy.zeros(1 << 24, "int32")
        for _ in range(200):
            array += 1
        best = anydev.tune(lambda how: bump.bind(array, how, size=64, stream=stream), HOW)
        assert dropped(best) == [3] and bool((array == 200).all())


def test_copies_go_to_the_host_when_the_device_is_full(host, kernels, monkeypatch):
    def full(view):
        raise anydev.OutOfMemoryError("full")

    data = host.upload(START)
    monkeypatch.setattr(saving.allocation, "temporary", full)
    best = anydev.tune(lambda how: kernels["bump"].bind(data, how, size=64), HOW)
    assert dropped(best) == [3] and (data.numpy() == START).all()


def test_a_choice_that_faults_is_dropped():
    dev = anydev.device("host-debug")
    source = "kernel void f(global int* p, int at) { p[0] += 1; p[at] += 0 * at + (at > 63); }"
    kernel, data = dev.compile(source)["f"], dev.upload(START)
    best = anydev.tune(lambda how: kernel.bind(data, how, size=1), {"how": [64, 1, 99, 2]})
    assert dropped(best) == [64, 99] and best.trials[0].reason.startswith("LaunchError")
    assert (data.numpy() == START).all()


def test_a_lost_device_ends_the_search_and_names_the_choice(host, kernels, monkeypatch):
    def lose(*_):
        raise anydev.DeviceLostError("an illegal address")

    data = host.upload(START)
    monkeypatch.setattr(timing, "_once", lose)
    with pytest.raises(anydev.DeviceLostError) as caught:
        anydev.tune(lambda how: kernels["bump"].bind(data, how, size=64), {"how": [2, 1]})
    assert caught.value.__notes__ == ["tune was trying how=2."]


def test_the_search_ends_if_data_cannot_be_put_back(host, kernels, observing):
    data, broken = host.upload(START), []

    def copy():
        if broken:
            raise anydev.LaunchError("the copy failed")
        return (yield)

    with observing(observer({"copy": copy})), pytest.raises(anydev.LaunchError) as caught:
        build = lambda how: kernels["bump"].bind(data, how, size=64)  # noqa: E731
        anydev.tune(build, HOW, check=broken.append)
    assert len(broken) == 1 and "could not put back" in caught.value.__notes__[0]


@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemExit, ZeroDivisionError])
def test_an_error_in_check_escapes(error, host, kernels):
    data = host.upload(START)

    def check(choice):
        if choice["how"] == 2:
            raise error

    with pytest.raises(error):
        anydev.tune(lambda how: kernels["bump"].bind(data, how, size=64), HOW, check=check)
    assert (data.numpy() == START).all()


def test_ctrl_c_at_any_moment(host, kernels, monkeypatch):
    data, keys = host.upload(START), count()
    monkeypatch.setattr(records, "key_for", lambda *_: f"{next(keys):064x}")
    monkeypatch.setattr(records, "store", lambda *_: None)
    monkeypatch.setattr(timing, "_MOST_RUNS", 1)

    def action():
        anydev.tune(lambda how: kernels["bump"].bind(data, how, size=64), {"how": [0, 3]})

    action()
    wanted = ("anydev",) if EXHAUSTIVE else ("anydev.tuning.saving", "anydev.tuning.timing")
    moments = interrupting.moments(action, lambda name: name.startswith(wanted))
    assert len(moments) > 30
    for moment in moments:
        interrupting.interrupt(action, moment)
        assert (data.numpy() == START).all(), moment
        if moment.code is timing._once.__code__:
            for again in range(1, 12, 1 if EXHAUSTIVE else 5):
                interrupting.interrupt(action, moment, again)
                assert (data.numpy() == START).all(), (moment, again)
