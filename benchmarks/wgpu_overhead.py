"""A launch and wait, and 64 MiB each way, beside the same in plain wgpu-py.

The peer has a device of its own on the same adapter, and makes its pipeline, bind group and staging
buffers once. It uses wgpu-py's public calls.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import Row, find, medians, timed

import anydev

SOURCES = Path(__file__).with_name("overheads")
COUNT, BLOCK, LAUNCHES = 1024, 64, 200
NBYTES = 64 << 20
ROUNDS = 15
STORAGE = "STORAGE|COPY_SRC|COPY_DST"


def plain_saxpy(gpu: Any, immediate: bool) -> tuple[Callable[[float], None], Any]:
    """Return a function that launches saxpy and waits, and the buffer that it adds to."""
    text = (SOURCES / "saxpy.wgsl").read_text()
    if immediate:
        text = text.replace("@group(0) @binding(2) var<uniform>", "var<immediate>")
    y = gpu.create_buffer(size=4 * COUNT, usage=STORAGE)
    x = gpu.create_buffer_with_data(data=np.ones(COUNT, "float32"), usage=STORAGE)
    uniform = gpu.create_buffer(size=16, usage="UNIFORM|COPY_DST")
    bound = [(y, "storage"), (x, "read-only-storage"), (uniform, "uniform")][: 3 - immediate]
    layout = gpu.create_bind_group_layout(
        entries=[
            {"binding": index, "visibility": "COMPUTE", "buffer": {"type": kind}}
            for index, (_, kind) in enumerate(bound)
        ]
    )
    entries = [{"binding": i, "resource": {"buffer": each}} for i, (each, _) in enumerate(bound)]
    group = gpu.create_bind_group(layout=layout, entries=entries)
    pipeline = gpu.create_compute_pipeline(
        layout=gpu.create_pipeline_layout(
            bind_group_layouts=[layout], immediate_size=8 * immediate
        ),
        compute={"module": gpu.create_shader_module(code=text), "entry_point": "saxpy"},
    )
    queue, pack = gpu.queue, struct.Struct("fi").pack

    def launch(a: float) -> None:
        if not immediate:
            queue.write_buffer(uniform, 0, pack(a, COUNT))
        encoder = gpu.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        compute.set_bind_group(0, group)
        if immediate:
            compute.set_immediates(0, pack(a, COUNT), 0, 8)
        compute.dispatch_workgroups(COUNT // BLOCK)
        compute.end()
        queue.submit([encoder.finish()])
        queue.on_submitted_work_done_sync()

    return launch, y


def launches(dev: anydev.Device, gpu: Any, name: str, source: str, immediate: bool) -> Row:
    saxpy = dev.load(SOURCES / source)["saxpy"]
    y, x = dev.zeros(COUNT, "float32"), dev.upload(np.ones(COUNT, "float32"))
    theirs, their_y = plain_saxpy(gpu, immediate)

    def ours(a: float) -> None:
        saxpy(y, x, a, COUNT, cover=COUNT)
        dev.sync()

    def timer(launch: Callable[[float], None]) -> Callable[[], float]:
        return timed(lambda: [launch(float(turn)) for turn in range(LAUNCHES)])

    times = medians({"ours": timer(ours), "theirs": timer(theirs)}, ROUNDS)
    expected = (ROUNDS + 1) * sum(range(LAUNCHES))
    for result in (y.numpy(), np.frombuffer(gpu.queue.read_buffer(their_y), "float32")):
        np.testing.assert_array_equal(result, expected)
    peer = f"wgpu-py, {'immediates' if immediate else 'uniform'}"
    each = (seconds / LAUNCHES for seconds in times.values())
    return Row(f"launch and wait, {name}", str(dev.target), peer, *each, goal=1.0)


def copies(dev: anydev.Device, gpu: Any) -> Iterator[Row]:
    data = np.random.default_rng(0).integers(0, 256, NBYTES, "uint8")
    ours, theirs = dev.empty(NBYTES, "uint8"), gpu.create_buffer(size=NBYTES, usage=STORAGE)
    outbox = gpu.create_buffer(size=NBYTES, usage="MAP_WRITE|COPY_SRC")
    readback = gpu.create_buffer(size=NBYTES, usage="MAP_READ|COPY_DST")
    our_array, their_array = np.zeros_like(data), np.zeros_like(data)

    def move(dst: Any, src: Any) -> None:
        encoder = gpu.create_command_encoder()
        encoder.copy_buffer_to_buffer(src, 0, dst, 0, NBYTES)
        gpu.queue.submit([encoder.finish()])

    def written() -> None:
        gpu.queue.write_buffer(theirs, 0, data)
        gpu.queue.submit([])
        gpu.queue.on_submitted_work_done_sync()

    def mapped() -> None:
        outbox.map_sync("WRITE")
        outbox.write_mapped(data)
        outbox.unmap()
        move(theirs, outbox)
        gpu.queue.on_submitted_work_done_sync()

    def download(array: Any) -> None:
        move(readback, theirs)
        readback.map_sync("READ")
        array[:] = np.frombuffer(readback.read_mapped(copy=False), "uint8")
        readback.unmap()

    for work, own, peers in (
        ("upload", lambda: anydev.copy(ours, data), {"write_buffer": written, "mapped": mapped}),
        (
            "download",
            lambda: anydev.copy(our_array, ours),
            {"mapped": lambda: download(their_array)},
        ),
        ("download to a new array", ours.numpy, {"mapped": lambda: download(np.empty_like(data))}),
    ):
        times = medians({name: timed(way) for name, way in {"": own, **peers}.items()}, ROUNDS)
        best = min(peers, key=times.__getitem__)
        yield Row(
            f"{work}, 64 MiB", str(dev.target), f"wgpu-py, {best}", times[""], times[best], 1.0
        )
    assert np.array_equal(our_array, data) and np.array_equal(their_array, data)


def run() -> Iterator[Row]:
    if dev := find("webgpu"):
        adapter = dev.native.adapter
        features = adapter.features & {"immediates"}
        gpu = adapter.request_device_sync(required_features=list(features))
        yield launches(dev, gpu, "WGSL", "saxpy.wgsl", immediate=False)
        yield from copies(dev, gpu)
        yield launches(dev, gpu, "OpenCL C", "saxpy.cl", immediate=bool(features))
