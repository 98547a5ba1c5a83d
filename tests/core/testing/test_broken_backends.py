"""The suite bites: each backend here has one fault, and fails the tests that look for it."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import pytest

from anydev.plugin import Region, UnsupportedError
from anydev.testing import Outcome, run


def failures(target, *only):
    report = run(target, only=only)
    failed = set(report.tests(Outcome.FAILED))
    assert report.ok == (not failed)
    return failed


def from_the_start(item):
    return replace(item, offset=0) if isinstance(item, Region) else item


def test_offset_ignored_in_copies(backend, generated):
    def copy(dst, src):
        generated.anydev_copy(from_the_start(dst), from_the_start(src))

    failed = failures(backend(anydev_copy=copy), "views")
    assert {"views.offsets", "views.indexing"} <= failed


def test_offset_ignored_in_launches(backend, generated):
    def launch(launch):
        generated.anydev_launch(replace(launch, args=tuple(map(from_the_start, launch.args))))

    failed = failures(backend(anydev_launch=launch), "arguments")
    assert failed == {"arguments.views_at_an_offset", "arguments.one_buffer_twice"}


def test_x_and_y_swapped(backend, generated):
    def launch(launch):
        if launch.dims > 1:
            x, y, z = launch.grid
            launch = replace(launch, grid=(y, x, z))
        generated.anydev_launch(launch)

    assert "launch.x_comes_first" in failures(backend(anydev_launch=launch), "launch")


@pytest.mark.parametrize("unit", [4, 2**16])
def test_short_copy(backend, generated, unit):
    def copy(dst, src):
        kept = dst.nbytes - dst.nbytes % unit if dst.nbytes > unit else dst.nbytes
        generated.anydev_copy(
            replace(dst, nbytes=kept) if isinstance(dst, Region) else dst[:kept], src
        )

    assert "buffers.every_bit_survives" in failures(backend(anydev_copy=copy), "buffers.every*")


def queued(generated, waits):
    """Hooks that hand launches and pinned copies to a thread, as a real driver would."""
    worker, last = ThreadPoolExecutor(1), Future()
    last.set_result(None)

    def submit(function, *args):
        nonlocal last
        last = worker.submit(function, *args)

    def slow_copy(dst, src):
        time.sleep(0.2)
        generated.anydev_copy(dst, src)

    def copy(dst, src, pinned):
        submit(slow_copy if pinned else generated.anydev_copy, dst, src)
        if not pinned:
            last.result()

    def free(memory):
        last.result()  # so that the fault gives wrong data and not a crash
        generated.anydev_free(memory)

    return {
        "anydev_copy": copy,
        "anydev_free": free,
        "anydev_launch": lambda launch: submit(generated.anydev_launch, launch),
        "anydev_sync": lambda: last.result() if waits else None,
        "anydev_pinned_alloc": lambda nbytes: generated._aligned(nbytes)[:nbytes],
        "anydev_pinned_free": lambda: last.result(),
    }


def test_sync_returns_early(backend, generated):
    test = "streams.stream_sync_waits"
    assert not failures(backend(**queued(generated, waits=True)), test)
    assert failures(backend(**queued(generated, waits=False)), test) == {test}


def claiming(generated, flag, **limits):
    (info,) = generated.anydev_devices()
    claimed = replace(info, features=info.features | {flag}, limits=replace(info.limits, **limits))
    return lambda: [claimed]


def test_texture_claimed_and_not_honoured(backend, generated):
    tests = ("textures.flag_tells_the_truth", "textures.layouts")
    honest = run(backend(), only=tests)
    assert [result.outcome for result in honest.results] == [Outcome.PASSED, Outcome.UNSUPPORTED]
    devices = claiming(generated, "texture", max_texture=(4096, 4096))
    assert failures(backend(anydev_devices=devices), *tests) == set(tests)


def test_fp16_claimed_and_not_honoured(backend, generated):
    def load_module(code):
        if any(kernel.name == "halves" for kernel in code.kernels):
            raise UnsupportedError("no half precision after all")
        return generated.anydev_load_module(code)

    target = backend(anydev_devices=claiming(generated, "fp16"), anydev_load_module=load_module)
    assert failures(target, "types.fp16", "types.fp64") == {"types.fp16"}
