"""Runs one of opencl_platform.py's jobs on the first OpenCL platform, once for each line of input.

It answers each line with a figure, and checks the job's result.
"""

from __future__ import annotations

import gc
import importlib
import os
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyopencl as cl

SAXPY = Path(__file__).with_name("overheads") / "saxpy.cl"
COUNT, LAUNCHES, CALLS = 1024, 1000, 100_000
FROM_HOST = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR


class Saxpy:
    """A context with a kernel that adds a multiple of `ones` to `total`."""

    def __init__(self) -> None:
        self.context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
        self.queue = cl.CommandQueue(self.context)
        self.program = cl.Program(self.context, SAXPY.read_text()).build()
        self.kernel = cl.Kernel(self.program, "saxpy")
        self.host = np.ones(COUNT, "float32")
        self.ones = cl.Buffer(self.context, FROM_HOST, hostbuf=self.host)
        self.total = cl.Buffer(self.context, FROM_HOST, hostbuf=np.zeros_like(self.host))

    def check(self, expected: float) -> None:
        result = np.empty_like(self.host)
        cl.enqueue_copy(self.queue, result, self.total)
        np.testing.assert_array_equal(result, expected)


def launches(way: str) -> Iterator[float]:
    """Yield the seconds of a launch and a wait. The scalar differs from launch to launch."""
    rig, expected = Saxpy(), 0
    kernel, queue, y, x, n = rig.kernel, rig.queue, rig.total, rig.ones, np.int32(COUNT)
    if way == "typed":
        kernel.set_scalar_arg_dtypes([None, None, np.float32, np.int32])
    factors = [np.float32(turn % 8) for turn in range(LAUNCHES)]
    while True:
        start = time.perf_counter()
        if way == "wait":
            for a in factors:
                kernel(queue, (COUNT,), None, y, x, a, n).wait()
        else:
            for a in factors:
                kernel(queue, (COUNT,), None, y, x, a, n)
                queue.finish()
        seconds = time.perf_counter() - start
        rig.check(expected := expected + sum(factors))
        yield seconds / LAUNCHES


def whole_job(name: str) -> Iterator[float]:
    """Yield the seconds of a program's job, from the host's arrays to the host's arrays."""
    job = importlib.import_module(name).Job()
    job.check(job.run())
    while True:
        start = time.perf_counter()
        job.run()
        yield time.perf_counter() - start


class Mix(Saxpy):
    """Small jobs. Each returns how many calls it made at least, releases included."""

    def __init__(self) -> None:
        super().__init__()
        self.timed = cl.CommandQueue(
            self.context, None, cl.command_queue_properties.PROFILING_ENABLE
        )
        self.launched = 0
        self.weights = {
            self.launch_and_wait: 300,
            self.temporary: 200,
            self.mapping: 100,
            self.two_queues: 100,
            self.sub_buffer: 50,
            self.host_pointer: 50,
            self.user_event: 30,
            self.image: 30,
            self.refusal: 30,
            self.new_kernel_and_queue: 20,
            self.new_program: 1,
        }

    def add(self, queue: cl.CommandQueue, ones: cl.Buffer, *after: cl.Event) -> cl.Event:
        self.launched += 1
        arguments = self.total, ones, np.float32(1), np.int32(COUNT)
        return self.kernel(queue, (COUNT,), None, *arguments, wait_for=after)

    def launch_and_wait(self) -> int:
        self.add(self.queue, self.ones).wait()
        return 7

    def temporary(self) -> int:
        buffer = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, 4 * COUNT << random.randrange(6))
        cl.enqueue_fill_buffer(self.queue, buffer, np.float32(1), 0, 4 * COUNT)
        self.add(self.queue, buffer)
        return 10

    def mapping(self) -> int:
        flags = cl.map_flags.READ | cl.map_flags.WRITE
        mapped, _ = cl.enqueue_map_buffer(self.queue, self.ones, flags, 0, COUNT, "float32")
        mapped[:] = 1
        mapped.base.release(self.queue)
        return 4

    def two_queues(self) -> int:
        written = cl.enqueue_copy(self.queue, self.ones, self.host, is_blocking=False)
        event = self.add(self.timed, self.ones, written)
        event.wait()
        assert event.profile.start <= event.profile.end
        return 11

    def sub_buffer(self) -> int:
        whole = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, 8 * COUNT)
        half = whole.get_sub_region(4 * COUNT, 4 * COUNT)
        cl.enqueue_copy(self.queue, half, self.ones)
        self.add(self.queue, half)
        return 12

    def host_pointer(self) -> int:
        flags = cl.mem_flags.READ_ONLY | cl.mem_flags.USE_HOST_PTR
        self.add(self.queue, cl.Buffer(self.context, flags, hostbuf=self.host)).wait()
        return 9

    def user_event(self) -> int:
        gate = cl.UserEvent(self.context)
        event = self.add(self.queue, self.ones, gate)
        event.set_callback(cl.command_execution_status.COMPLETE, lambda status: None)
        gate.set_status(cl.command_execution_status.COMPLETE)
        self.queue.finish()
        return 11

    def image(self) -> int:
        image = cl.image_from_array(self.context, self.host.reshape(32, 32))
        cl.Sampler(self.context, False, cl.addressing_mode.CLAMP, cl.filter_mode.NEAREST)
        cl.enqueue_copy(self.queue, self.ones, image, offset=0, origin=(0, 0), region=(32, 32))
        return 6

    def refusal(self) -> int:
        try:
            self.kernel.set_arg(2, np.float64(1))
        except cl.LogicError:
            return 1
        raise AssertionError("a double was taken for a float")

    def new_kernel_and_queue(self) -> int:
        self.queue.finish()
        self.kernel, self.queue = cl.Kernel(self.program, "saxpy"), cl.CommandQueue(self.context)
        return 5

    def new_program(self) -> int:
        self.program = cl.Program(self.context, SAXPY.read_text()).build()
        return 3


def mixed_calls() -> Iterator[float]:
    """Yield the resident bytes after each batch of calls."""
    from soak import resident_bytes

    random.seed(0)
    mix = Mix()
    jobs, weights = [*mix.weights], [*mix.weights.values()]
    while True:
        calls = 0
        while calls < CALLS:
            calls += random.choices(jobs, weights)[0]()
        mix.check(mix.launched)
        gc.collect()
        yield resident_bytes()


def main(job: str) -> None:
    # The clients print too, so the answers keep the real output to themselves.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    own = {way: launches(way) for way in ("wait", "finish", "typed")} | {"mix": mixed_calls()}
    for _, figure in zip(sys.stdin, own.get(job) or whole_job(job), strict=False):
        print(figure, file=answers, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
