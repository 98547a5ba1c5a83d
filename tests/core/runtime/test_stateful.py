"""Random programs over several streams: no wrong data, no leak and no double free."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.workload import DEVICE_HOOKS, Workload, run_with_failures

import anydev

# These only answer questions that the workload does not ask, or need a feature of the backend.
NOT_CALLED = {
    "copy_rect", "export_array", "sync_foreign", "get_global", "function_address", "occupancy",
    "native_launch", "native_call", "stream_captured", "stream_id", "transfer", "convention",
    "image_object", "mark_memory",
}  # fmt: skip
# The fake has only textures, so real devices test these.
IMAGE_HOOKS = {"image_create", "image_destroy", "image_copy_box"}
HOOKS = [hook for hook in DEVICE_HOOKS if hook not in NOT_CALLED | IMAGE_HOOKS]
TARGETS = [
    "host",
    "opencl-pocl",
    "opengl",
    pytest.param("cuda", marks=pytest.mark.gpu),
    pytest.param("opencl-nvidia", marks=pytest.mark.gpu),
]


@pytest.mark.parametrize("seed", range(4))
def test_the_laziest_device_gives_the_models_results(lazy, seed):
    Workload(lazy[0], seed).run(1500)


@pytest.mark.parametrize("hook", HOOKS)
def test_the_laziest_device_survives_each_hook_failing(lazy, hook):
    assert run_with_failures(lazy[0], hook, seed=HOOKS.index(hook), steps=500)


@pytest.mark.parametrize("target", [*TARGETS, "vulkan"])
def test_a_real_device_gives_the_models_results(target):
    Workload(anydev.device(target), 0).run(1500)


# Vulkan has OpenGL's hooks, and is slower to open.
@pytest.mark.parametrize("target", TARGETS)
def test_a_real_device_survives_each_hook_failing(target):
    dev = anydev.device(target)
    failed = {hook for hook in DEVICE_HOOKS if run_with_failures(dev, hook, len(hook), steps=120)}
    assert failed >= {"malloc", "free", "copy", "sync", "launch", "fill", "event_record"}
    for hook in IMAGE_HOOKS if "images" in dev.features else ():
        assert run_with_failures(dev, hook, seed=1, steps=600), hook


def test_the_sanitizing_device_survives_its_own_hook_failing():
    assert run_with_failures(anydev.device("host-sanitize"), "mark_memory", seed=0, steps=120)


@pytest.mark.parametrize("target", [*TARGETS, "vulkan"])
def test_threads_share_a_devices_pool_and_default_stream(target, restless):
    dev = anydev.device(target)
    dev.release()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda seed: Workload(dev, seed, releases=False).run(300), range(4)))
    dev.trim()
    assert dev.memory_stats().in_use == dev.memory_stats().pooled == 0
