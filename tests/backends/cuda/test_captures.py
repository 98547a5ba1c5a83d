"""Other libraries' graph captures, which nothing that anydev does unasked may disturb."""

import gc
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from backends.cuda.samples import BASICS, run_python

import anydev

pytestmark = pytest.mark.gpu

N = 256
MODES = {"global": 0, "thread-local": 1, "relaxed": 2}


@pytest.fixture(scope="module")
def cupy():
    cupy = pytest.importorskip("cupy")
    cupy.zeros(N, "f4").__iadd__(1)  # compiles the kernel that each capture holds
    return cupy


@contextmanager
def capturing(cupy, stream, mode):
    """Capture an increment on each side of the block, then replay them."""
    counts = cupy.zeros(N, "f4")
    cupy.cuda.Device().synchronize()
    with stream:
        stream.begin_capture(MODES[mode])
        try:
            counts += 1
            yield
            counts += 1
        finally:
            graph = stream.end_capture()
        graph.launch()
        stream.synchronize()
    assert counts.get().tolist() == [2] * N


def on_another_thread(work):
    done = []
    thread = threading.Thread(target=lambda: done.append(work()))
    thread.start()
    thread.join()
    assert done


@pytest.mark.parametrize("where", [lambda work: work(), on_another_thread], ids=["here", "there"])
@pytest.mark.parametrize("non_blocking", [True, False])
@pytest.mark.parametrize("mode", MODES)
def test_dropping_and_working_beside_a_capture(dev, module, cupy, mode, non_blocking, where):
    theirs, saxpy = cupy.cuda.Stream(non_blocking=non_blocking), module["saxpy"]
    exported, x = dev.zeros(N, "f4"), dev.upload(np.ones(N, "f4"))
    cupy.from_dlpack(exported)
    imported = anydev.from_dlpack(cupy.zeros(N, "f4"))
    borrowed = [dev.stream(native=theirs), dev.stream(native=0)]
    with dev.capture() as graph:
        x.fill(1)
    graph.replay()
    dev.sync()
    for stream in borrowed:  # work that anydev does not know to have ended
        dev.empty(N, "f4").fill(1, stream=stream)
    bound = saxpy.bind(cupy.zeros(N, "f4"), x, 1.0, N, cover=N)
    doomed = [
        exported, imported, graph, dev.load(BASICS), dev.stream(), borrowed[0].record(),
        dev.pinned(N, "f4"), dev.empty((2, 2, 4), "f4", "global.texture"), borrowed,
    ]  # fmt: skip
    doomed.append(doomed)
    del exported, imported, graph, borrowed, stream

    def work():
        nonlocal doomed
        doomed = None
        gc.collect()
        y = dev.zeros(N, "f4")
        saxpy(y, x, 2.0, N, cover=N)
        bound()
        assert y.numpy().tolist() == [2] * N
        assert dev.upload(np.ones(1 << 20, "f4")).numpy().all()
        assert not hasattr(y, "__sycl_usm_array_interface__")
        dev.default_stream.record().sync()
        dev.memory_stats()
        dev.trim()

    with capturing(cupy, theirs, mode):
        where(work)
    dev.sync()
    dev.trim()
    assert not dev._context.tracker.collector.waiting


@pytest.mark.parametrize("mode", MODES)
def test_our_own_stream_can_be_captured_and_waits_for_it_are_refused(dev, module, cupy, mode):
    ours = dev.stream()
    theirs = cupy.cuda.ExternalStream(int(ours.native))
    x, y = dev.upload(np.ones(N, "f4")), dev.zeros(N, "f4")
    dev.empty(N, "f4")
    with capturing(cupy, theirs, mode):
        module["saxpy"](y, x, 1.0, N, cover=N, stream=ours)
        event = ours.record()
        dev.empty(4 * N, "f4")
        assert not event.done
        for wait in (ours.sync, event.sync, y.numpy, dev.sync):
            with pytest.raises(anydev.UnsupportedError, match="capturing a CUDA graph"):
                wait()
    event.sync()
    assert y.numpy().tolist() == [1] * N
    with capturing(cupy, theirs, mode):
        dev.sync()  # none of our work is on the stream


@pytest.mark.parametrize("mode", ["global", "thread_local", "relaxed"])
def test_launches_on_tensors_join_a_torch_graph(dev, module, mode):
    torch = pytest.importorskip("torch")
    x, y = torch.ones(N, device="cuda"), torch.zeros(N, device="cuda")
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    ours = dev.stream(native=side)
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        module["saxpy"](y, x, 1.0, N, cover=N, stream=ours)
    with torch.cuda.graph(graph, stream=side, capture_error_mode=mode):
        for _ in range(300):
            module["saxpy"](y, x, 1.0, N, cover=N, stream=ours)
    graph.replay()
    graph.replay()
    torch.cuda.synchronize()
    dev.sync()
    assert y.tolist() == [601] * N


@pytest.mark.parametrize("extension", [True, False])
def test_the_threads_capture_mode_stays_as_it_was(extension):
    hide = "" if extension else "import sys; sys.modules['anydev_cuda._native'] = None"
    program = """
        import anydev, numpy as np
        from cuda.bindings import driver as cu
        dev, modes = anydev.device("cuda"), cu.CUstreamCaptureMode
        stream = dev.stream()
        cu.cuCtxSetCurrent(dev.native)
        theirs = cu.cuStreamCreate(1)[1]
        cu.cuThreadExchangeStreamCaptureMode(modes(1))
        cu.cuStreamBeginCapture(theirs, modes(0))
        print(dev.upload(np.arange(3)).numpy(), dev.trim())
        print(int(cu.cuStreamEndCapture(theirs)[0]))
        print(int(cu.cuThreadExchangeStreamCaptureMode(modes(0))[1]))
    """
    assert run_python(hide, program) == "[0 1 2] None\n0\n1\n"
