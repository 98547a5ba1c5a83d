"""Calls that a caller's thread makes by itself, beside those that the worker makes."""

import threading

import numpy as np
import pytest

from anydev_wgpu import driver, native


@pytest.fixture
def saxpy(vulkan, shaders):
    return vulkan.load(shaders / "saxpy.wgsl")["saxpy"]


@pytest.fixture(autouse=True)
def _as_on_a_gpu(monkeypatch):
    monkeypatch.setattr(driver.Device, "submits_at_once", True)


def ones(dev):
    return dev.upload(np.ones(64, "float32"))


def test_polling_does_not_take_running_work_for_finished(vulkan):
    text = """
        @group(0) @binding(0) var<storage, read_write> state: array<u32>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
            for (var i = 0; i < 50000; i++) { state[id.x] = state[id.x] * state[id.x] + 3; }
        }"""
    slow, state = vulkan.compile(text, "wgsl")["main"], vulkan.zeros(1024, "uint32")
    queue, answers = native.Queue(vulkan.native), []
    for _ in range(3):  # this thread may be held up for as long as the kernel runs
        vulkan.sync()
        slow(state, size=1024)
        answers.append(queue.finishes_within(0))
        assert queue.finishes_within(60)
    assert False in answers


def test_a_launch_from_a_signals_handler_leaves_the_interrupted_one_intact(
    vulkan, saxpy, monkeypatch
):
    x, outer, inner, seen = ones(vulkan), ones(vulkan), ones(vulkan), []

    def interrupted(*args):
        monkeypatch.undo()
        saxpy(inner, x, 5.0, 64, cover=64)
        seen.append((threading.current_thread(), inner.numpy()[0]))
        native.Queue.dispatch(*args)

    vulkan.sync()
    monkeypatch.setattr(native.Queue, "dispatch", interrupted)
    saxpy(outer, x, 2.0, 64, cover=64)
    assert seen == [(threading.current_thread(), 6)]
    assert outer.numpy()[0] == 3


def test_launches_keep_their_order_as_they_move_between_threads(vulkan, saxpy, monkeypatch):
    monkeypatch.setattr(driver, "_SUBMITS_IN_FLIGHT", 7)
    chain = [ones(vulkan) for _ in range(40)]  # more than a pipeline keeps bind groups for
    for _ in range(2):
        for y, x in zip(chain[1:], chain, strict=False):
            saxpy(y, x, 1.0, 64, cover=64)
    assert chain[-1].numpy()[0] == sum(range(41))
