"""Backends made for the tests, which show what real ones hide."""

import ctypes
import struct
from collections import deque
from dataclasses import replace

import numpy as np

from anydev.plugin import (
    DeviceInfo,
    Format,
    KernelInfo,
    Limits,
    Loaded,
    NativeLaunch,
    OutOfMemoryError,
    Parameter,
    Region,
    hookimpl,
)

INT = np.dtype("int32")
ADD = KernelInfo(
    name="add",
    parameters=(
        Parameter(name="y", dtype=INT, pointer=True, space="global"),
        Parameter(name="x", dtype=INT, pointer=True, space="global", const=True),
        Parameter(name="a", dtype=INT),
        Parameter(name="n", dtype=INT),
    ),
)
ADD_SOURCE = """
kernel void add(global int* y, global const int* x, int a, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] += a * x[i];
}
"""
POISON = 0xAB


def card(name="Card", features=(), language="opencl-c", **fields):
    """Describe a device that loads one language as text."""
    formats = (Format(language),)
    return DeviceInfo(name=name, features=frozenset(features), formats=formats, **fields)


class Listing:
    """The seven hooks, over memory that is only counted. Every module has the kernels given."""

    def __init__(self, *infos, kernels=(ADD,), capacity=None):
        self.infos = list(infos) or [card(language="fake", limits=Limits(max_allocation=1 << 40))]
        self.kernels = kernels
        self.capacity = capacity
        self.live = {}
        self.held = self.mallocs = 0

    @hookimpl
    def anydev_devices(self):
        return self.infos

    @hookimpl
    def anydev_malloc(self, nbytes):
        if self.capacity is not None and self.held + nbytes > self.capacity:
            raise OutOfMemoryError("the card is full")
        self.mallocs += 1
        self.held += nbytes
        self.live[address := self.mallocs << 40] = nbytes
        return address

    @hookimpl
    def anydev_free(self, memory):
        self.held -= self.live.pop(memory)

    @hookimpl
    def anydev_copy(self):
        pass

    @hookimpl
    def anydev_sync(self):
        pass

    @hookimpl
    def anydev_load_module(self):
        return Loaded(handle={info.name: info for info in self.kernels}, kernels=self.kernels)

    @hookimpl
    def anydev_launch(self):
        pass


NATIVE_FUNCTION = ctypes.CFUNCTYPE(
    ctypes.c_int,
    ctypes.c_size_t,
    ctypes.c_size_t,
    ctypes.POINTER(ctypes.c_uint64),
    ctypes.POINTER(ctypes.c_void_p),
)


class Recorder(Listing):
    """Notes each step's stream, shape and bytes, and which of the two launchers it came through."""

    def __init__(self, *infos, kernels):
        super().__init__(*infos, kernels=kernels)
        self.seen, self.streams = [], 100
        natively = {"launch": self._launch, "copy": self._copy, "fill": self._fill}
        self.functions = {kind: NATIVE_FUNCTION(each) for kind, each in natively.items()}

    def _offer(self, kind, context=0):
        address = ctypes.cast(self.functions[kind], ctypes.c_void_p).value
        return NativeLaunch(function=address, context=context)

    def _launch(self, index, stream, shape, args):
        parameters = self.kernels[index].parameters
        sizes = [16 if p.pointer else p.size or p.dtype.itemsize for p in parameters] + [8]
        items = [ctypes.string_at(args[i], size) for i, size in enumerate(sizes)]
        self.seen.append(("native", stream, tuple(shape[:8]), items))
        return 0

    def _copy(self, context, stream, shape, args):
        sides = [struct.unpack("QQ", ctypes.string_at(args[i], 16)) for i in (0, 1)]
        self.seen.append(("native", stream, "copy", sides))
        return 0

    def _fill(self, context, stream, shape, args):
        region = struct.unpack("QQ", ctypes.string_at(args[0], 16))
        pattern = ctypes.string_at(args[1], ctypes.c_uint64.from_address(args[2]).value)
        assert region[0] % len(pattern) == 0
        self.seen.append(("native", stream, region, pattern * (16 // len(pattern))))
        return 0

    @hookimpl
    def anydev_launch(self, launch, stream):
        *items, dims = launch.packed()
        sizes = [None if p.pointer else p.size or None for p in launch.info.parameters]
        items = [item[:size] for item, size in zip(items, sizes, strict=True)]
        shape = (*launch.grid, *launch.block, launch.dims, launch.shared)
        self.seen.append(("python", stream, shape, [*items, dims[:8]]))

    @hookimpl
    def anydev_copy(self, dst, src, stream):
        if isinstance(dst, Region) and isinstance(src, Region):
            self.seen.append(
                ("python", stream, "copy", [(s.address, s.nbytes) for s in (dst, src)])
            )

    @hookimpl
    def anydev_fill(self, dst, pattern, stream):
        region = dst.address, dst.nbytes
        self.seen.append(("python", stream, region, pattern * (16 // len(pattern))))

    @hookimpl
    def anydev_stream_create(self, native):
        self.streams += 1
        return native or self.streams

    @hookimpl
    def anydev_native_launch(self, kernel):
        return self._offer("launch", self.kernels.index(kernel))

    @hookimpl
    def anydev_native_command(self, kind):
        return self._offer(kind) if kind in self.functions else None


class Thing:
    """A handle of the lazy backend."""

    def __init__(self, kind, **fields):
        self.kind = kind
        vars(self).update(fields)


def _unowned(side):
    """Keep only a host array's address, as a driver does."""
    if not isinstance(side, np.ndarray):
        return side
    return np.frombuffer((ctypes.c_char * side.size).from_address(side.ctypes.data), "uint8")


class Lazy:
    """A device that puts all work off until something waits for it: the worst legal schedule.

    It poisons new and freed memory, and lists in `faults` every use of a dead handle.
    """

    def __init__(self, **fields):
        limits = Limits(offset_alignment=64, max_texture=(64, 64))
        self.info = replace(card("Lazy", ["texture"], "fake", limits=limits), **fields)
        self.live = set()
        self.faults = []

    def _make(self, kind, **fields):
        self.live.add(thing := Thing(kind, **fields))
        return thing

    def _use(self, *things):
        self.faults += [f"used a dead {thing.kind}" for thing in things if thing not in self.live]

    def _end(self, thing):
        self._use(thing)
        self.live.discard(thing)
        if hasattr(thing, "data"):
            thing.data.fill(POISON)

    def _bytes(self, side):
        if isinstance(side, np.ndarray):
            return side
        self._use(side.handle)
        if isinstance(side, Region):
            return side.handle.data[side.offset :][: side.nbytes]
        return side.handle.data[side.y :, side.x :][: side.height, : side.width]

    def _queue(self, stream, work):
        self._use(stream)
        stream.pending.append(work)

    def _run(self, stream, done):
        while not done():
            stream.pending.popleft()()

    @hookimpl
    def anydev_devices(self):
        return [self.info]

    @hookimpl
    def anydev_open(self):
        return self._make("device")

    @hookimpl
    def anydev_release(self, device):
        self._end(device)

    @hookimpl
    def anydev_malloc(self, device, nbytes):
        self._use(device)
        return self._make("memory", data=np.full(nbytes, POISON, "uint8"))

    @hookimpl
    def anydev_free(self, device, memory):
        self._use(device)
        self._end(memory)

    @hookimpl
    def anydev_image_alloc(self, width, height, dtype):
        shape = height, width, 4 * dtype.itemsize
        return self._make("image", data=np.full(shape, POISON, "uint8"))

    @hookimpl
    def anydev_image_free(self, image):
        self._end(image)

    @hookimpl
    def anydev_copy(self, dst, src, stream):
        dst, src = _unowned(dst), _unowned(src)
        self._queue(stream, lambda: np.copyto(self._bytes(dst), self._bytes(src)))

    @hookimpl
    def anydev_image_copy(self, dst, src, stream):
        dst, src = _unowned(dst), _unowned(src)

        def work():
            to = self._bytes(dst)
            to[...] = self._bytes(src).reshape(to.shape)

        self._queue(stream, work)

    @hookimpl
    def anydev_fill(self, dst, pattern, stream):
        data = np.frombuffer(pattern * (dst.nbytes // len(pattern)), "uint8")
        self._queue(stream, lambda: np.copyto(self._bytes(dst), data))

    @hookimpl
    def anydev_load_module(self):
        return Loaded(handle=self._make("module"), kernels=(ADD,))

    @hookimpl
    def anydev_unload_module(self, module):
        self._end(module)

    @hookimpl
    def anydev_get_kernel(self, module):
        return module

    @hookimpl
    def anydev_launch(self, launch, stream):
        def work():
            self._use(launch.kernel)
            y, x = (self._bytes(region).view(INT) for region in launch.args[:2])
            a, n = np.frombuffer(b"".join(launch.args[2:]), INT)
            y[:n] += a * x[:n]

        if any(region.offset % 64 for region in launch.args[:2]):
            self.faults.append("a misaligned argument")
        self._queue(stream, work)

    @hookimpl
    def anydev_graph_create(self, steps):
        return self._make("graph", steps=list(steps))

    @hookimpl
    def anydev_graph_launch(self, graph, updates, stream):
        self._queue(stream, lambda: self._use(graph))
        for index, launch in updates.items():
            graph.steps[index] = launch
        for step in graph.steps:
            if hasattr(step, "kernel"):
                self.anydev_launch(step, stream)
            elif hasattr(step, "pattern"):
                self.anydev_fill(step.dst, step.pattern, stream)
            else:
                self.anydev_copy(step.dst, step.src, stream)

    @hookimpl
    def anydev_graph_destroy(self, graph):
        self._end(graph)

    @hookimpl
    def anydev_stream_create(self):
        return self._make("stream", pending=deque())

    @hookimpl
    def anydev_stream_destroy(self, stream):
        self.anydev_sync(stream)  # only events may be left; other work would touch dead handles
        self._end(stream)

    @hookimpl
    def anydev_sync(self, stream):
        self._use(stream)
        self._run(stream, lambda: not stream.pending)

    @hookimpl
    def anydev_event_record(self, stream):
        event = self._make("event", stream=stream, done=False)
        self._queue(stream, lambda: setattr(event, "done", True))
        return event

    @hookimpl
    def anydev_event_done(self, event):
        self._use(event)
        return event.done

    @hookimpl
    def anydev_event_sync(self, event):
        self._use(event)
        self._run(event.stream, lambda: event.done)

    @hookimpl
    def anydev_event_wait(self, stream, event):
        self._use(event)
        self._queue(stream, lambda: self._run(event.stream, lambda: event.done))

    @hookimpl
    def anydev_event_elapsed(self):
        return 0.0

    @hookimpl
    def anydev_event_destroy(self, event):
        self._end(event)
