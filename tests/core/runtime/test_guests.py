"""`stream="current"` on a device that puts all work off, beside a library that destroys streams."""

import ctypes
import gc
import random
import sys
import weakref
from collections import Counter, defaultdict, deque
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from support import fakes
from support.arrays import GPU, Array, Streamless

import anydev
from anydev.launch import plans
from anydev.plugin import Loaded, NativeLaunch, Region, hookimpl

N = 16


def memory(address, nbytes=4 * N):
    return np.frombuffer((ctypes.c_char * nbytes).from_address(address), "uint8")


class Gpu:
    """Streams and events are numbers. A stream's work runs only when something waits for it."""

    kernels, records = (fakes.ADD,), True

    def __init__(self):
        self.allocations, self.pending = {}, defaultdict(deque)
        self.events, self.captured, self.destroyed = {}, {}, set()
        self.faults, self.paths, self.loaded, self.made = [], Counter(), 0, 100
        self.functions = [*map(fakes.NATIVE_FUNCTION, (self._launch, self._record, self._identify))]
        self.reuses = Counter()

    def reuse(self, stream):
        """Destroy a stream, and give its number to a new one. Its work goes on."""
        self.reuses[stream] += 1
        self.pending[stream] = deque()

    def queue(self, stream, work):
        if stream in self.destroyed:
            self.faults.append("used a destroyed stream")
        self.captured.get(stream, self.pending[stream]).append(work)

    def run(self, pending, done):
        while pending and not done:
            pending.popleft()()

    def _add(self, stream, y, x, a):
        def work():
            self.faults += ["ran an unloaded kernel"] * (not self.loaded)
            memory(y).view("int32")[:] += a * memory(x).view("int32")

        self.queue(stream, work)

    def _launch(self, context, stream, shape, items):
        self.paths["native"] += 1
        y, x = (ctypes.c_uint64.from_address(items[i]).value for i in (0, 1))
        self._add(stream, y, x, ctypes.c_int32.from_address(items[2]).value)
        return 0

    def _record(self, context, stream, shape, items):
        if stream not in self.captured:
            self._mark(stream, ctypes.c_uint64.from_address(items[0]).value)
        return stream in self.captured

    def _identify(self, context, stream, shape, items):
        ctypes.c_uint64.from_address(items[0]).value = self.anydev_stream_id(stream)
        return 0

    def _mark(self, stream, event):
        self.events[event] = self.pending[stream], (done := [])
        self.queue(stream, lambda: done.append(True))
        return event

    def _offer(self, index):
        address = ctypes.cast(self.functions[index], ctypes.c_void_p).value
        return NativeLaunch(function=address, context=0)

    @hookimpl
    def anydev_devices(self):
        return [fakes.card(language="fake", pointers=True, dlpack=GPU)]

    @hookimpl
    def anydev_malloc(self, nbytes):
        data = np.full(nbytes, fakes.POISON, "uint8")
        self.allocations[data.ctypes.data] = data
        return data.ctypes.data

    @hookimpl
    def anydev_free(self, memory):
        self.allocations[memory].fill(fakes.POISON)

    @hookimpl
    def anydev_copy(self, dst, src, stream):
        sides = [memory(s.address, s.nbytes) if isinstance(s, Region) else s for s in (dst, src)]
        self.queue(stream, lambda: np.copyto(*sides))

    @hookimpl
    def anydev_load_module(self):
        self.loaded += 1
        return Loaded(handle={"add": None}, kernels=self.kernels)

    @hookimpl
    def anydev_unload_module(self):
        self.loaded -= 1

    @hookimpl
    def anydev_launch(self, launch, stream):
        y, x, a, _ = launch.args
        self._add(stream, y.address, x.address, int.from_bytes(a, "little", signed=True))

    @hookimpl
    def anydev_native_launch(self):
        return self._offer(0)

    @hookimpl
    def anydev_native_command(self, kind):
        if kind == "identify":
            return self._offer(2)
        return self._offer(1) if kind == "record" and self.records else None

    @hookimpl
    def anydev_stream_create(self, native):
        self.made += 1
        return native or self.made

    @hookimpl
    def anydev_stream_captured(self, stream):
        return stream in self.captured

    @hookimpl
    def anydev_stream_id(self, stream):
        return 0 if stream in self.captured else stream + self.reuses[stream]

    @hookimpl
    def anydev_sync(self, stream):
        self.queue(stream, tuple)
        self.run(self.pending[stream], [])

    @hookimpl
    def anydev_event_record(self, stream):
        self.faults += ["recorded in a capture"] * (stream in self.captured)
        return self._mark(stream, len(self.events) + 1)

    @hookimpl
    def anydev_event_done(self, event):
        return bool(self.events[event][1])

    @hookimpl
    def anydev_event_sync(self, event):
        self.run(*self.events[event])

    @hookimpl
    def anydev_event_wait(self, stream, event):
        point = self.events[event]
        self.queue(stream, lambda: self.run(*point))

    @hookimpl
    def anydev_event_elapsed(self):
        return 0.0


@pytest.fixture
def gpu(register, monkeypatch):
    monkeypatch.setattr(Array, "stream", 1 << 20)
    backend = Gpu()
    backend.dev = anydev.device(register(backend))
    yield backend
    backend.dev.release()
    assert backend.faults == []


@pytest.fixture(params=["C", "Python"])
def launcher(request):
    return lambda kernel: kernel if request.param == "C" else kernel._launch


@pytest.fixture
def add(gpu, launcher):
    launch = launcher(gpu.dev.compile("add", "fake")["add"])
    return lambda y, x, stream="current": launch(y, x, 1, N, size=N, stream=stream)


def ones():
    return Array(np.ones(N, "int32"))


@pytest.mark.parametrize("seed", range(6))
def test_random_programs_give_the_models_results(gpu, add, seed):
    dev, pick = gpu.dev, random.Random(seed)
    side = dev.stream() if seed % 2 else None  # with a second stream, fences come early
    own = [(dev.zeros(N, "int32"), np.zeros(N, "int32")) for _ in range(3)]
    theirs = {stream: (ones(), np.ones(N, "int32")) for stream in (0, 1 << 20, 2 << 20)}
    ended = []
    for step in range(600):
        if pick.random() < 0.3:
            Array.stream = pick.choice(list(theirs))
        Array.stream = Array.stream if Array.stream in theirs else 0
        action, ours, their = pick.random(), pick.choice(own), theirs[Array.stream]
        if action < 0.7:
            y, x = pick.choice([(ours, their), (their, ours), (ours, pick.choice(own))])
            add(y[0], x[0], pick.choice(["current"] * 9 + [None] * (x is not their is not y)))
            y[1][:] += x[1]
        elif action < 0.78:
            (dst, to), (src, from_) = pick.sample([ours, their], 2)
            anydev.copy(dst, src, stream="current")
            to[:] = from_
        elif action < 0.86:
            own[pick.randrange(3)] = dev.zeros(N, "int32"), np.zeros(N, "int32")
        elif action < 0.94:
            assert ours[0].numpy().tolist() == ours[1].tolist()
        elif action < 0.96 and Array.stream:
            ended.append(their)
            gpu.reuse(Array.stream)
            theirs[Array.stream] = ones(), np.ones(N, "int32")
        elif action < 0.98 and Array.stream:
            ended.append(theirs.pop(Array.stream))
            gpu.destroyed.add(Array.stream)
            theirs[step + 3 << 20] = ones(), np.ones(N, "int32")
        elif side is not None:
            dev.trim()
    dev.sync()
    for array, model in (*theirs.values(), *ended):
        assert array.data.tolist() == model.tolist()


@pytest.mark.skipif(plans.extension is None, reason="the extension is not in use")
@pytest.mark.parametrize("stream", [None, "current"])
@pytest.mark.parametrize("theirs", [0, 1 << 20])
def test_a_steady_loop_stays_in_c(gpu, stream, theirs):
    Array.stream, y, x = theirs, ones(), gpu.dev.upload(np.ones(N, "int32"))
    add = gpu.dev.compile("add", "fake")["add"]
    for _ in range(20):
        add(y, x, 1, N, size=N, stream=stream)
    gpu.dev.sync()
    assert (gpu.paths["native"], y.data.tolist()) == (19, [21] * N)
    assert len(gpu.events) <= 2


def test_current_waits_for_nothing_and_holds_no_array(gpu, add):
    y, kept = ones(), []
    for _ in range(3):
        x = ones()
        kept.append(x.data)  # as their pool would
        watched, before = weakref.ref(x), sys.getrefcount(kept[-1])
        add(y, x)
        after = sys.getrefcount(kept[-1])
        del x
        assert (watched(), after) == (None, before)
    assert y.data.tolist() == [1] * N
    gpu.dev.sync()
    assert y.data.tolist() == [4] * N


def test_a_borrowed_stream_keeps_their_arrays_until_the_work_ends(gpu, add):
    y, borrowed, watched = ones(), gpu.dev.stream(native=Array.stream), []
    for _ in range(3):
        x = ones()
        watched.append(weakref.ref(x.data))
        add(y, x, borrowed)
    del x
    gpu.dev.stream()  # which collects
    assert all(each() is not None for each in watched)
    borrowed.sync()
    assert (y.data.tolist(), [each() for each in watched]) == ([4] * N, [None] * 3)


def test_no_stream_waits_and_follows_the_default_stream(gpu, add):
    y, x = ones(), ones()
    for turn in range(1, 4):
        add(y, x, None)
        assert y.data.tolist() == [1 + turn] * N
    shared = anydev.from_dlpack(x)
    add(shared, shared, None)
    add(y, x, None)
    assert y.data.tolist() == [6] * N


@pytest.mark.parametrize("stream", [None, "current"])
@pytest.mark.parametrize("pinned", [False, True])
def test_a_numpy_array_beside_theirs_holds_its_result_on_return(gpu, add, stream, pinned):
    y = gpu.dev.pinned(N, "int32") if pinned else np.empty(N, "int32")
    y[:] = 5
    add(y, ones(), stream)
    assert y.tolist() == [6] * N


def test_a_refused_call_leaves_nothing_to_ask_of_their_stream(gpu):
    pointers = tuple(replace(fakes.ADD.parameters[0], name=name) for name in "xyz")
    gpu.kernels = (replace(fakes.ADD, parameters=pointers),)
    kernel, freed = gpu.dev.compile("three", "fake")["add"], gpu.dev.empty(N, "int32")
    freed.free()
    with pytest.raises(anydev.ArgumentError):  # which opens the guest queue
        kernel(ones(), 1, 1, size=N, stream="current")
    with pytest.raises(anydev.ReleasedError):
        kernel(gpu.dev.zeros(N, "int32"), ones(), freed, size=N, stream="current")
    gpu.destroyed.add(Array.stream)
    gpu.dev.sync()


@pytest.mark.parametrize("way", ["traced", "bound", "no record command"])
def test_a_loop_that_never_waits_frees_its_events(register, monkeypatch, tmp_path, way):
    monkeypatch.setattr(Array, "stream", 1 << 20)
    gpu, y, x = Gpu(), ones(), ones()
    gpu.records = way == "traced"
    dev = anydev.device(register(gpu))
    add = dev.compile("add", "fake")["add"]
    step = partial(add.bind if way == "bound" else add, y, x, 1, N, size=N, stream="current")
    step = step() if way == "bound" else step
    with anydev.trace(tmp_path / "trace.json") if way == "traced" else nullcontext():
        for _ in range(500):
            step()
        held = len(dev._context.tracker.live)
        gpu.run(gpu.pending[Array.stream], [])
    assert (y.data.tolist(), gpu.faults) == ([501] * N, [])
    assert held < 100


def test_a_dropped_kernel_stays_loaded_until_it_has_run(gpu, launcher):
    y, x = ones(), ones()
    kernel = gpu.dev.compile("add", "fake")["add"]
    for _ in range(3):
        launcher(kernel)(y, x, 1, N, size=N, stream="current")
    gpu.destroyed.add(Array.stream)
    kernel.module.unload()
    gpu.dev.stream()  # which collects
    gpu.dev.release()
    assert y.data.tolist() == [4] * N


@pytest.mark.parametrize("stream", [None, "current"])
@pytest.mark.parametrize("warm", [0, 2])
def test_launches_join_their_capture_and_their_kernel_stays(gpu, launcher, stream, warm):
    dev, y = gpu.dev, ones()
    module, x = dev.compile("add", "fake"), dev.zeros(N, "int32")
    for _ in range(warm):
        launcher(module["add"])(y, x, 1, N, size=N, stream=stream)
    x.fill(1)
    graph = gpu.captured[Array.stream] = []
    for _ in range(100):
        launcher(module["add"])(y, x, 1, N, size=N, stream=stream)
    with pytest.raises(anydev.ArgumentError, match="cannot be bound or captured"):
        launcher(module["add"])(y, np.ones(N, "int32"), 1, N, size=N, stream=stream)
    module.unload()
    gc.collect()
    dev.sync()
    dev.trim()
    assert (len(graph), y.data.tolist()) == (100, [1] * N)
    for work in gpu.captured.pop(Array.stream):
        work()
    assert y.data.tolist() == [101] * N


def test_a_new_stream_with_an_old_number_follows_the_work_on_our_buffer(gpu, add):
    own, x, y = gpu.dev.zeros(N, "int32"), ones(), ones()
    for _ in range(400):
        add(own, x)
        gpu.reuse(Array.stream)
    add(y, own, None)
    assert y.data.tolist() == [401] * N
    assert len(gpu.dev._context.tracker.queues) < 5


def test_a_trace_times_nothing_in_their_capture(gpu, add, tmp_path):
    y, x = ones(), ones()
    graph = gpu.captured[Array.stream] = []
    with anydev.trace(tmp_path / "trace.json"):
        add(y, x)
    assert len(graph) == 1


def test_only_so_many_streams_are_remembered(gpu, add):
    y = gpu.dev.zeros(N, "int32")
    x = ones()
    for Array.stream in range(1 << 20, (1 << 20) + 400):
        add(y, x)
        gpu.destroyed.add(Array.stream)
    assert y.numpy().tolist() == [400] * N
    gpu.dev.trim()
    assert len(gpu.dev._context.tracker.queues) < 150


def test_a_library_with_no_current_stream_is_refused(gpu, add):
    y, x = ones(), Streamless(np.ones(N, "int32"))
    with pytest.raises(anydev.ArgumentError, match=r"no current stream.*dev.stream\(native="):
        add(y, x)
    add(y, x, None)
    assert y.data.tolist() == [2] * N
