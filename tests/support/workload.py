"""A random program on a device, beside a model of it in NumPy, with hooks that fail."""

import gc
import random
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from support.fakes import ADD_SOURCE

import anydev
from anydev.plugin import hookimpl, hookspecs

DEVICE_HOOKS = [
    name.removeprefix("anydev_")
    for name, spec in vars(hookspecs).items()
    if name.startswith("anydev_") and ("probe" in spec.__annotations__ or name == "anydev_open")
]
MAKING_HOOKS = (
    "open", "malloc", "pinned_alloc", "image_alloc", "stream_create", "event_record", "load_module",
    "graph_create", "image_create",
)  # fmt: skip
SHAPES = ((16,), (48,), (6, 16), (40, 8), (3, 4, 4))
ADD_SOURCES = {
    "wgsl": Path(__file__).with_name("add.wgsl").read_text("utf-8"),
    "opencl-c": ADD_SOURCE,
    "fake": "add",
}


class Injected(anydev.LaunchError):
    pass


def observer(wrappers):
    """Make a plugin of generator functions, given by the name of their hook."""
    members = {f"anydev_{hook}": hookimpl(wrapper=True)(f) for hook, f in wrappers.items()}
    return type("Observer", (), {name: staticmethod(f) for name, f in members.items()})()


class Audit:
    """Checks that all that is made is ended exactly once."""

    def __init__(self):
        self.live = {}
        self.faults = []
        self.makes = {hook: self._makes(hook) for hook in MAKING_HOOKS}
        self.ends = {
            "release": lambda device: (yield from self._ends("open", device)),
            "free": lambda memory: (yield from self._ends("malloc", memory)),
            "pinned_free": lambda array: (yield from self._ends("pinned_alloc", array)),
            "image_free": lambda image: (yield from self._ends("image_alloc", image)),
            "image_destroy": lambda image: (yield from self._ends("image_create", image)),
            "stream_destroy": lambda stream: (yield from self._ends("stream_create", stream)),
            "event_destroy": lambda event: (yield from self._ends("event_record", event)),
            "unload_module": lambda module: (yield from self._ends("load_module", module)),
            "graph_destroy": lambda graph: (yield from self._ends("graph_create", graph)),
        }

    def _makes(self, hook):
        def wrapper():
            result = yield
            handle = result.handle if hook == "load_module" else result
            self.live.setdefault((hook, id(handle)), []).append(handle)
            return result

        return wrapper

    def _ends(self, hook, handle):
        if held := self.live.get((hook, id(handle))):
            held.pop()
        elif hook != "open":  # a backend need not have that hook
            self.faults.append(f"ended what {hook} had not made, or ended it twice")
        return (yield)

    def leaks(self):
        return [hook for (hook, _), held in self.live.items() if held]


class Saboteur:
    """Fails some calls of one hook, before or after the backend has run."""

    def __init__(self, hook, seed):
        self.hook = hook
        self.armed = False
        self.failures = Counter()
        self._random = random.Random(seed)

    def wrapper(self):
        def wrapper():
            when = self._random.choice(("before", "after", None, None)) if self.armed else None
            self.failures[when] += 1
            if when == "before":
                raise Injected(self.hook)
            result = yield
            if when == "after":
                raise Injected(self.hook)
            return result

        return wrapper


@dataclass(eq=False)
class Memory:
    """One allocation and the stream of its latest work. `buffer` is None once it is freed."""

    buffer: anydev.Buffer | None
    model: np.ndarray
    stream: anydev.Stream | None = None


@dataclass(eq=False)
class View:
    memory: Memory
    buffer: anydev.Buffer
    model: np.ndarray


class Workload:
    """Each `do_` method is one operation. It names what it writes before it calls anydev.

    After an injected failure those allocations are written afresh, since the work may or may not
    have run. Every other one must still be right.
    """

    def __init__(self, dev, seed, saboteur=None, releases=True):
        self.dev = dev
        languages = [name for name in ADD_SOURCES if name in dev.languages]
        self.language = languages[seed % len(languages)]
        self.releases = releases
        self.random = random.Random(seed)
        self.saboteur = saboteur or Saboteur(None, 0)
        self.operations = [getattr(self, name) for name in dir(self) if name.startswith("do_")]
        self.compared = 0
        self._reset()

    def _reset(self):
        self.views, self.written, self.replays = [], [], []
        self.streams, self.kernel = [None], None

    def run(self, steps):
        for _ in range(steps):
            self.written = []
            self.saboteur.armed = True
            try:
                (self.random.choice(self.operations) if len(self.views) > 1 else self.do_make)()
            except Injected:
                self.saboteur.armed = False
                self.dev.sync()
                for memory in self.written:
                    if memory.buffer is not None:
                        anydev.copy(memory.buffer, memory.model)
            self.saboteur.armed = False
        for view in self.views:
            self._compare(view)
        self._reset()

    def _compare(self, view):
        np.testing.assert_array_equal(view.buffer.numpy(), view.model)
        self.compared += 1

    def _values(self, shape):
        return np.random.default_rng(self.random.getrandbits(32)).integers(-9, 9, shape, "int32")

    def _keep(self, items, item, most):
        items.append(item)
        if len(items) > most:
            del items[self.random.randrange(len(items))]

    def _own(self, buffer, model, stream=None):
        self._keep(self.views, View(Memory(buffer, model, stream), buffer, model), 10)

    def _stream_for(self, written, *read):
        """Choose a stream, and order it after the other streams' work on some allocations."""
        stream = self.random.choice(self.streams) or self.dev.default_stream
        for memory in (*written, *read):
            if memory.stream not in (None, stream):
                stream.wait(memory.stream.record())
        for memory in (*written, *read):
            # Should the work fail to be queued, this stream still follows all the earlier work.
            memory.stream = stream
        self.written += written
        return stream

    def _pick(self, like=None, dense=False):
        """Choose a view; failing that, make one."""
        fitting = [
            view
            for view in self.views
            if (like is None or view.model.shape == like.model.shape)
            and (not dense or (view.model.flags.c_contiguous and view.buffer.scope == "global"))
        ]
        if fitting:
            return self.random.choice(fitting)
        model = self._values(16)
        buffer = self.dev.upload(model)
        return View(Memory(buffer, model), buffer, model)

    def _add(self):
        if self.kernel is None:
            self.kernel = self.dev.compile(ADD_SOURCES[self.language], self.language)["add"]
        return self.kernel

    def _pair(self):
        y, x = self._pick(dense=True), self._pick(dense=True)
        if y.memory is x.memory:
            model = self._values(y.model.shape)
            x = View(Memory(buffer := self.dev.upload(model), model), buffer, model)
        return y, x, min(y.model.size, x.model.size)

    @staticmethod
    def _model_add(y, x, a, n):
        y.model.reshape(-1)[:n] += np.int32(a) * x.model.reshape(-1)[:n]

    def do_make(self):
        shape = self.random.choice(SHAPES)
        textured = len(shape) == 3 and "texture" in self.dev.features
        scope = "global.texture" if textured else "global"
        if "images" in self.dev.features and len(shape) > 1 and self.random.random() < 0.5:
            scope = "image2d" if shape[-1] == 4 else "image1d-array"
        if self.random.random() < 0.5:
            self._own(self.dev.zeros(shape, "int32", scope), np.zeros(shape, "int32"))
        else:
            self._own(self.dev.upload(model := self._values(shape), scope), model)

    def do_make_and_fill(self):
        shape, stream = self.random.choice(SHAPES), self._stream_for(())
        buffer = self.dev.workspace(shape, "int32")
        buffer.fill(value := self.random.randrange(99), stream)
        self._own(buffer, np.full(shape, value, "int32"), stream)

    def do_view(self):
        view = self._pick()
        axis = self.random.randrange(view.model.ndim)
        start = self.random.randrange(view.model.shape[axis])
        index = (*[slice(None)] * axis, slice(start, None, self.random.choice((1, 1, 2, -1))))
        self._keep(self.views, View(view.memory, view.buffer[index], view.model[index]), 10)

    def do_fill(self):
        view, value = self._pick(), self.random.randrange(-99, 99)
        view.buffer.fill(value, self._stream_for([view.memory]))
        view.model[...] = value

    def do_copy(self):
        src = self._pick(like=(dst := self._pick()))
        anydev.copy(dst.buffer, src.buffer, self._stream_for([dst.memory], src.memory))
        dst.model[...] = src.model.copy()

    def do_clone(self):
        view = self._pick()
        clone = view.buffer.to(self.dev, self._stream_for((), view.memory))
        self._own(clone, view.model.copy())

    def do_upload(self):
        view = self._pick()
        values = self._values(view.model.shape)
        self.written.append(view.memory)
        anydev.copy(view.buffer, values)
        view.model[...] = values

    def do_upload_pinned(self):
        view = self._pick()
        pinned = self.dev.pinned(view.model.shape, "int32")
        pinned[...] = self._values(pinned.shape)
        anydev.copy(view.buffer, pinned, self._stream_for([view.memory]))
        view.model[...] = pinned

    def do_download(self):
        self._compare(self._pick())

    def do_launch(self):
        (y, x, n), a = self._pair(), self.random.randrange(-3, 4)
        stream = self._stream_for([y.memory], x.memory)
        self._add()(y.buffer, x.buffer, a, n, cover=n, stream=stream)
        self._model_add(y, x, a, n)

    def do_launch_on_host_data(self):
        x = self._pick(dense=True)
        array, n = self._values(x.model.size), x.model.size
        expected = array + 2 * x.model.reshape(-1)
        y = self.random.choice((array, mirror := anydev.Mirror(array)))
        self._add()(y, x.buffer, 2, n, cover=n, stream=self._stream_for((), x.memory))
        mirror.copy_to_host()
        np.testing.assert_array_equal(array, expected)

    def do_record(self):
        y, x, n = self._pair()
        replay = self._add().bind(y.buffer, x.buffer, anydev.Param("a", 1), n, cover=n)
        if self.random.random() < 0.5:
            with self.dev.capture() as graph:
                replay()
            replay = graph.replay
        self._keep(self.replays, (replay, y, x, n), 3)

    def do_replay(self):
        if self.replays:
            (replay, y, x, n), a = self.random.choice(self.replays), self.random.randrange(-3, 4)
            replay({"a": a}, self._stream_for([y.memory], x.memory))
            self._model_add(y, x, a, n)

    def do_free(self):
        memory = self._pick().memory
        doomed = [view for view in self.views if view.memory is memory]
        self.views = [view for view in self.views if view.memory is not memory]
        self.replays = [r for r in self.replays if memory not in (r[1].memory, r[2].memory)]
        memory.buffer.free()
        for view in doomed:
            _expect_released(view.buffer)

    def do_new_stream(self):
        self._keep(self.streams, self.dev.stream(), 3)

    def do_housekeeping(self):
        roll = self.random.randrange(8)
        if roll == 0 and self.kernel is not None:
            self.kernel.module.unload()
            self.kernel = None
        elif roll == 1 and self.releases:
            self.dev.release()
            for view in self.views:
                _expect_released(view.buffer)
            self._reset()
        elif roll == 2:
            self.dev.trim()
        elif roll == 3:
            self.dev.sync()
        elif roll == 4:
            assert self.dev.memory_stats().in_use >= max(v.model.nbytes for v in self.views)
        elif roll == 5:
            start = self._stream_for(()).record()
            self._stream_for(()).record().elapsed_since(start)
            assert start.done
        else:
            assert self._pick().memory.buffer.native is not None


def _expect_released(buffer):
    try:
        buffer.numpy()
    except anydev.ReleasedError:
        return
    raise AssertionError(f"{buffer} is still usable")


@contextmanager
def observing(plugin):
    """Register an observer for the length of a `with` block."""
    anydev.register(plugin, name := f"observer{id(plugin)}")
    try:
        yield plugin
    finally:
        anydev.unregister(name)


def run_with_failures(dev, hook, seed, steps):
    """Run a workload while one hook fails. Return how often it failed."""
    dev.release()
    audit, saboteur = Audit(), Saboteur(hook, seed)
    # Later plugins wrap earlier ones. The audit must see all that is really made and ended, and
    # the core runs a clean-up hook past the observers if one of them stops it.
    with (
        observing(observer(audit.makes)),
        observing(observer({hook: saboteur.wrapper()})),
        observing(observer(audit.ends)),
    ):
        workload = Workload(dev, seed, saboteur)
        workload.run(steps)
        assert workload.compared
        dev.release()
        if audit.leaks():
            gc.collect()  # a failure's traceback may hold a pinned array, which outlives release
            dev.release()
    assert (audit.faults, audit.leaks()) == ([], [])
    return saboteur.failures["before"] + saboteur.failures["after"]
