"""What it costs to start a kernel, beside each vendor's own binding."""

from __future__ import annotations

import ctypes
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from harness import Row, find, medians
from peers import SOURCES, PyOpenCL, cuda, optional

import anydev

N = 1024
BATCH = 500  # more would fill the driver's queue, and time the device
ROUNDS = 61
ONES = np.ones(N, np.float32)
ZEROS = np.zeros(N, np.float32)


@dataclass
class Saxpy:
    """A contender. `batch` adds 2 to each element `launches` times, and `read` fetches them."""

    batch: Callable[[], object]
    sync: Callable[[], object]
    read: Callable[[], np.ndarray]
    launches: int = BATCH
    prepare: Callable[[], object] = lambda: None
    expected: float | None = None  # what `read` gives, where the calls add nothing


def race(contenders: dict[str, Saxpy], with_wait: bool = False) -> dict[str, float]:
    """Return each contender's seconds for one launch, having checked that every launch ran."""

    def timer(saxpy: Saxpy) -> Callable[[], float]:
        def measure() -> float:
            saxpy.prepare()
            start = time.perf_counter()
            saxpy.batch()
            queued = time.perf_counter()
            saxpy.sync()
            return ((time.perf_counter() if with_wait else queued) - start) / saxpy.launches

        return measure

    times = medians({name: timer(saxpy) for name, saxpy in contenders.items()}, ROUNDS)
    for name, saxpy in contenders.items():
        saxpy.prepare()
        expected = 2 * saxpy.launches * (ROUNDS + 1) if saxpy.expected is None else saxpy.expected
        np.testing.assert_array_equal(saxpy.read(), expected, name)
    return times


def rows(
    work: str, dev: anydev.Device, times: dict[str, float], goals: dict[str, float]
) -> Iterator[Row]:
    for peer, goal in goals.items():
        if peer in times:
            yield Row(work, str(dev.target), peer, times["anydev"], times[peer], goal)


def ours(dev: anydev.Device, wait: bool = False) -> Saxpy:
    kernel = dev.load(SOURCES / "saxpy.cl")["saxpy"]
    y, x, n = dev.upload(ZEROS), dev.upload(ONES), N

    def batch() -> None:
        for _ in range(BATCH):
            kernel(y, x, 2.0, n, cover=n)
            if wait:
                dev.sync()

    return Saxpy(batch, dev.sync, y.numpy)


def pyopencl(dev: anydev.Device, wait: bool = False) -> Saxpy:
    peer = PyOpenCL(dev, "saxpy.cl", "saxpy")
    kernel, queue, y, x, n = peer.kernel, peer.queue, peer.upload(ZEROS), peer.upload(ONES), N

    def batch() -> None:
        for _ in range(BATCH):
            kernel(queue, (n,), None, y, x, 2.0, n)
            if wait:
                queue.finish()

    return Saxpy(batch, queue.finish, lambda: peer.download(y))


def dpctl(dev: anydev.Device) -> Saxpy:
    import dpctl.memory
    import dpctl.program

    queue = dpctl.SyclQueue(dev.default_stream.native.sycl_device, property="in_order")
    program = dpctl.program.create_program_from_source(queue, (SOURCES / "saxpy.cl").read_text())
    kernel = program.get_sycl_kernel("saxpy")
    y, x = (dpctl.memory.MemoryUSMDevice(4 * N, queue=queue) for _ in range(2))
    y.copy_from_host(ZEROS.view(np.uint8))
    x.copy_from_host(ONES.view(np.uint8))

    def batch() -> None:
        for _ in range(BATCH):
            queue.submit_async(kernel, [y, x, ctypes.c_float(2.0), ctypes.c_int(N)], [N])

    return Saxpy(batch, queue.wait, lambda: y.copy_to_host().view(np.float32))


def cupy(cp: Any, block: int) -> Saxpy:
    kernel = cp.RawKernel((SOURCES / "saxpy.cu").read_text(), "saxpy")
    y, x, a, n = cp.asarray(ZEROS), cp.asarray(ONES), np.float32(2), np.int32(N)
    grid = (-(-N // block),)

    def batch() -> None:
        for _ in range(BATCH):
            kernel(grid, (block,), (y, x, a, n))

    return Saxpy(batch, cp.cuda.Stream.null.synchronize, y.get)


def cuda_core(core: Any, dev: anydev.Device, block: int) -> Saxpy:
    device = core.Device(0)
    device.set_current()
    stream, launch = device.create_stream(), core.launch
    options = core.ProgramOptions(arch=f"sm_{device.arch}")
    program = core.Program((SOURCES / "saxpy.cu").read_text(), "c++", options)
    kernel = program.compile("cubin").get_kernel("saxpy")
    config = core.LaunchConfig(grid=-(-N // block), block=block)
    buffers = dev.upload(ZEROS), dev.upload(ONES)
    y, x, a, n = buffers[0].native, buffers[1].native, np.float32(2), np.int32(N)

    def batch() -> None:
        for _ in range(BATCH):
            launch(stream, config, kernel, y, x, a, n)

    return Saxpy(batch, stream.sync, lambda: buffers[0].numpy())


def c_loop(dev: anydev.Device, block: int, count: int = BATCH) -> tuple[Saxpy, anydev.Stream]:
    from cuda.bindings import driver

    cuda(driver.cuCtxSetCurrent(dev.native))
    kernel, stream = dev.load(SOURCES / "saxpy.cl")["saxpy"], dev.stream()
    y, x = dev.upload(ZEROS), dev.upload(ONES)
    entry = ctypes.cast(ctypes.CDLL("libcuda.so.1").cuLaunchKernel, ctypes.c_void_p).value
    loop = anydev.device("host").load(SOURCES / "loop.c")["loop"]
    # Through ctypes, so that it runs on this thread, whose context is set.
    types = [ctypes.c_uint64] * 5 + [ctypes.c_float] + [ctypes.c_int] * 3
    call = ctypes.CFUNCTYPE(ctypes.c_int, *types)(loop.address)
    call.keeps = loop, kernel, x
    args = entry, int(kernel.native), int(stream.native), y.native, x.native, 2.0, N, block, count
    return Saxpy(lambda: call(*args), stream.sync, y.numpy, count), stream


def cuda_launches(dev: anydev.Device) -> Iterator[Row]:
    from cuda.bindings import driver

    block = min(N, dev.load(SOURCES / "saxpy.cl")["saxpy"].occupancy().block)
    contenders = {"anydev": ours(dev), "C loop": c_loop(dev, block)[0]}
    if core := optional("cuda.core"):
        contenders["cuda.core"] = cuda_core(core, dev, block)
    if cp := optional("cupy"):
        contenders["CuPy RawKernel"] = cupy(cp, block)
    contenders["anydev"].prepare = lambda: driver.cuCtxSetCurrent(0)  # as in a program of its own
    for name in contenders.keys() - {"anydev"}:
        contenders[name].prepare = lambda: driver.cuCtxSetCurrent(dev.native)
    goals = {"cuda.core": 0.9, "CuPy RawKernel": 0.7, "C loop": 1.2}
    yield from rows("queue a launch", dev, race(contenders), goals)


def cuda_graphs(dev: anydev.Device, kernels: int = 100) -> Iterator[Row]:
    from cuda.bindings import driver

    kernel = dev.load(SOURCES / "saxpy.cl")["saxpy"]
    block = min(N, kernel.occupancy().block)
    y, x = dev.upload(ZEROS), dev.upload(ONES)
    with dev.capture() as graph:
        for _ in range(kernels):
            kernel(y, x, 2.0, N, cover=N, block=block)

    loop, stream = c_loop(dev, block, kernels)
    handle, mode = stream.native, driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
    cuda(driver.cuStreamBeginCapture(handle, mode))
    loop.batch()
    native = cuda(driver.cuGraphInstantiate(cuda(driver.cuStreamEndCapture(handle)), 0))
    contenders = {
        "anydev": Saxpy(graph.replay, dev.default_stream.sync, y.numpy, kernels),
        "native CUDA graph": Saxpy(
            lambda: driver.cuGraphLaunch(native, handle),
            lambda: driver.cuStreamSynchronize(handle),
            loop.read,
            kernels,
        ),
    }
    times = {name: each * kernels for name, each in race(contenders, with_wait=True).items()}
    yield from rows(f"replay {kernels} kernels and wait", dev, times, {"native CUDA graph": 1.1})


def run() -> Iterator[Row]:
    if dev := find("cuda"):
        yield from cuda_launches(dev)
        yield from cuda_graphs(dev)
    for dev in anydev.devices("opencl"):
        times = race({"anydev": ours(dev), "PyOpenCL": pyopencl(dev)})
        yield from rows("queue a launch", dev, times, {"PyOpenCL": 1.0})
        times = race({"anydev": ours(dev, True), "PyOpenCL": pyopencl(dev, True)})
        goal = 1.1 if "nvidia" in dev.features else None
        yield Row("launch and wait", str(dev.target), "PyOpenCL", *times.values(), goal)
    if dev := find("sycl"):
        times = race({"anydev": ours(dev), "dpctl": dpctl(dev)})
        yield from rows("queue a launch", dev, times, {"dpctl": 1.0})
    if pocl := find("opencl-pocl"):
        dev = anydev.device("host")
        times = race({"anydev": ours(dev, True), "PyOpenCL on PoCL": pyopencl(pocl, True)})
        yield from rows("launch and wait", dev, times, {"PyOpenCL on PoCL": 0.2})
