"""Whole programs: discovery, release, failures, and one bundle on every backend."""

import os
from functools import partial

import numpy as np
import pytest
from support.scripts import run_script

import anydev
from anydev.cli import main
from anydev_wgpu import boxes

run = partial(run_script, XDG_RUNTIME_DIR=None)  # without it, Wayland's library complains


def test_the_flags_name_one_plugins_devices():
    vulkan, opengl = anydev.device("vulkan"), anydev.device("opengl")
    assert (vulkan.backend, opengl.backend) == ("vulkan", "opengl")
    assert anydev.device("openglcompute") is opengl
    assert {vulkan, opengl} <= set(anydev.devices("webgpu"))
    assert anydev.device("webgpu") is vulkan
    assert anydev.device("metal,d3d12compute,vulkan-wgsl") is vulkan
    assert {"wgsl", "opencl-c"} <= vulkan.languages


def test_native_objects_are_wgpus(vulkan, shaders):
    import wgpu

    assert isinstance(vulkan.native, wgpu.GPUDevice)
    assert isinstance(vulkan.default_stream.native, wgpu.GPUQueue)
    assert isinstance(vulkan.zeros(4, "uint8").native, wgpu.GPUBuffer)
    assert isinstance(vulkan.load(shaders / "saxpy.wgsl")["saxpy"].native, wgpu.GPUComputePipeline)


def test_with_no_adapter_the_error_says_what_to_install():
    program = """
        import sys, anydev, anydev_wgpu
        assert "wgpu" not in sys.modules
        try:
            anydev.device("vulkan")
        except anydev.TargetError as error:
            print(error)
    """
    hidden = ("VK_ICD_FILENAMES", "VK_DRIVER_FILES", "__EGL_VENDOR_LIBRARY_FILENAMES")
    assert "apt install mesa-vulkan-drivers" in run(program, **dict.fromkeys(hidden, os.devnull))


@pytest.mark.parametrize("target", ["vulkan-cpu", "opengl-cpu"])
def test_running_out_of_memory_leaves_the_device_usable(target):
    program = f"""
        import resource, anydev
        dev = anydev.device({target!r})
        dev.zeros(9, "int32").numpy()
        with open("/proc/self/statm") as statm:
            used = int(statm.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, resource.RLIM_INFINITY))
        try:
            dev.zeros(3 * 2**29, "uint8")
        except anydev.OutOfMemoryError:
            print(dev.zeros(3, "int32").numpy())
    """
    assert run(program) == "[0 0 0]\n"


@pytest.mark.parametrize("target", ["vulkan", "opengl"])
def test_release_ends_the_wgpu_device_without_the_collector(target):
    program = f"""
        import gc, threading, anydev
        gc.disable()
        dev, threads = anydev.device({target!r}), set()
        for _ in range(3):
            dev.zeros(9, "int32").numpy()
            dev.release()
            threads.add(threading.active_count())
        print(len(threads))
    """
    assert run(program) == "1\n"


@pytest.mark.parametrize("wait", [anydev.Stream.sync, lambda stream: stream.record().sync()])
def test_either_kind_of_wait_raises_what_queued_work_failed_with(vulkan, monkeypatch, wait):
    def fail(*args):
        raise MemoryError

    buffer = vulkan.upload(np.arange(4))
    monkeypatch.setattr(boxes, "fill", fail)
    buffer.fill(1)
    with pytest.raises(anydev.OutOfMemoryError):
        wait(vulkan.default_stream)
    assert buffer.numpy().tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("target", ["vulkan", "opengl"])
def test_a_lost_device_is_a_device_lost_error(target):
    program = f"""
        import logging, anydev
        logging.disable()
        dev = anydev.device({target!r})
        buffer = dev.zeros(8, "int32")
        dev.sync()
        dev.native.destroy()
        first = [lambda: dev.empty(9999, "int32"), lambda: (buffer.fill(1), dev.sync())]
        for call in (first[dev.backend == "opengl"], buffer.numpy):
            try:
                call()
            except anydev.DeviceLostError as error:
                print("device is lost" in str(error))
    """
    assert run(program) == "True\nTrue\n"


def test_one_bundle_runs_on_every_backend(shaders, tmp_path):
    bundle = tmp_path / "saxpy.anydev"
    targets = [f"--target={t}" for t in ("host", "cuda-sm_80", "opencl", "sycl", "webgpu")]
    sources = [str(shaders / name) for name in ("saxpy.cl", "saxpy.wgsl")]
    assert main(["build", *sources, *targets, "-o", str(bundle)]) == 0
    devices = [anydev.device(target) for target in ("host", "opencl", "sycl", "vulkan", "opengl")]
    for dev in devices + anydev.devices("cuda"):
        x, y = dev.upload(np.arange(1000, dtype="float32")), dev.zeros(1000, "float32")
        dev.load(bundle)["saxpy"](y, x, 2.0, 1000, cover=1000)
        np.testing.assert_array_equal(y.numpy(), 2 * np.arange(1000), str(dev.target))
