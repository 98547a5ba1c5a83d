"""Ctrl-C at each instruction of a call, on a device that puts work off and notices misuse."""

import os
import weakref
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
from support import fakes

import anydev
from anydev.memory import staging
from anydev.plugin import hookimpl
from anydev.testing import interrupting

N = 16
EXHAUSTIVE = bool(os.environ.get("ANYDEV_TEST_EXHAUSTIVE"))
# The modules that own lifetimes. The exhaustive run takes all of the core.
KEEPERS = tuple(
    import_module(f"anydev.{name}").__name__
    for name in (
        "api.device", "api.graph", "api.mirror", "api.stream", "launch.placing", "launch.recording",
        "memory.staging", "memory.transfers", "runtime.binding", "runtime.collector",
        "runtime.context", "runtime.guard", "runtime.lifetime", "runtime.pools.accounts",
        "runtime.pools.linear", "runtime.submission", "runtime.tracker",
    )
)  # fmt: skip


class Watchful(fakes.Lazy):
    """Also notices work on a host array that has gone, and a stream that ends under its work."""

    def __init__(self):
        super().__init__(staged_transfers=True)
        self.pinned = {}

    def _watch(self, stream, *sides):
        """Queue a check that the host sides of the next copy are still there."""
        owners = [weakref.ref(root(side)) for side in sides if isinstance(side, np.ndarray)]
        things = [
            thing
            for thing in self.pinned.values()
            for side in sides
            if isinstance(side, np.ndarray) and np.shares_memory(side, thing.data)
        ]

        def check():
            self._use(*things)
            if not things and not all(owner() is not None for owner in owners):
                self.faults.append("used a freed array")
                stream.pending.popleft()  # the copy itself

        self._queue(stream, check)

    @hookimpl
    def anydev_copy(self, dst, src, stream):
        self._watch(stream, dst, src)
        super().anydev_copy(dst, src, stream)

    @hookimpl
    def anydev_image_copy(self, dst, src, stream):
        self._watch(stream, dst, src)
        super().anydev_image_copy(dst, src, stream)

    @hookimpl
    def anydev_transfer(self, memory, offset, array, upload, stream):
        sides = anydev.plugin.Region(memory, offset, array.nbytes), array.reshape(-1).view("uint8")
        self.anydev_copy(*sides[:: 1 if upload else -1], stream)
        self.anydev_sync(stream)

    @hookimpl
    def anydev_pinned_alloc(self, nbytes):
        thing = self._make("pinned memory", data=np.zeros(nbytes, "uint8"))
        self.pinned[thing.data.ctypes.data] = thing
        return thing.data

    @hookimpl
    def anydev_pinned_free(self, array):
        self._end(self.pinned.pop(array.ctypes.data))


def root(array):
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def sevens():
    return np.full(N, 7, "int32")


def upload(dev, add, target):
    anydev.copy(target, sevens())


def download(dev, add, target):
    dev.upload(sevens()).numpy()


def staged(dev, add, target):
    anydev.copy(target, dev.upload(np.tile(sevens(), 8)).numpy()[:N])


def strided(dev, add, target):
    anydev.copy(target[::-8], sevens()[:2], dev.stream())


def texture(dev, add, target):
    image = dev.upload(sevens().reshape(2, 2, 4), "global.texture")
    anydev.copy(target.reshape(2, 2, 4), image, dev.stream())


def fill(dev, add, target):
    target[:15].view(dtype="i4,i4,i4").fill((7, 7, 7), dev.stream())
    dev.empty(N, "int32").fill(13, dev.stream())


def pinned(dev, add, target):
    array = dev.pinned(N, "int32")
    array[:] = 7
    anydev.copy(target, array, dev.stream())


def launch(dev, add, target):
    dev.compile("add", "fake")["add"](target, sevens(), 1, N, cover=N, stream=dev.stream())


def mirror(dev, add, target):
    twin = anydev.Mirror(np.zeros(N, "int32"))
    add(twin, sevens(), 1, N, cover=N)
    twin.device_free()


def graph(dev, add, target):
    x = dev.upload(sevens())
    with dev.capture() as captured:
        add(target, x, anydev.Param("a", 2), N, cover=N)
    captured.replay({"a": 1}, dev.stream())


def free(dev, add, target):
    x, stream = dev.upload(sevens()), dev.stream()
    anydev.copy(target, x, stream)
    x.free()
    dev.empty(N, "int32").fill(13)
    dev.trim()


def moments(action, reset, seen):
    """List an action's moments. The short run leaves out those that an earlier action had."""

    def survey(anywhere):
        reset()
        return interrupting.moments(action, wanted, anywhere)

    def wanted(name):
        core = name.startswith("anydev.") and not name.startswith("anydev.testing")
        return name in (*KEEPERS, __name__) or (EXHAUSTIVE and core)

    action()
    found, signalled = survey(True), set(survey(False))
    reset()
    ours = [m for m in found if m.code.co_filename != __file__ or "transfer" in m.code.co_name]
    fresh = [m for m in ours if EXHAUSTIVE or m in signalled or m[:2] not in seen]
    seen.update(m[:2] for m in found)
    return fresh


@pytest.fixture(scope="module")
def seen():
    return set()


@pytest.fixture
def watchful(register, monkeypatch):
    monkeypatch.setattr(staging, "SMALLEST_BYTES", 8 * N)
    monkeypatch.setattr(staging, "_SMALLEST_STEP_BYTES", 256)
    monkeypatch.setattr(staging, "CHUNK_BYTES", 256)
    monkeypatch.setattr(staging, "pays", lambda nbytes: True)
    copier = SimpleNamespace(copy=lambda dst, src, *_: np.copyto(dst, src), rouse=bool)
    monkeypatch.setattr(staging, "_copier", lambda: copier)
    dev = anydev.device(register(backend := Watchful()))
    yield dev, backend
    dev.release()
    assert not backend.faults


@pytest.mark.parametrize(
    "scene", [upload, download, staged, strided, texture, fill, pinned, launch, mirror, graph, free]
)
def test_no_work_outlives_its_memory(watchful, seen, scene):
    dev, backend = watchful
    add, target = dev.compile("add", "fake")["add"], dev.zeros(N, "int32")
    other = dev.stream()

    def action():
        scene(dev, add, target)

    def reset():
        target.fill(0)
        dev.sync()

    found = moments(action, reset, seen)
    assert len(found) > 50
    assert scene is not staged or "staging" in dev._context.helpers
    for turn, moment in enumerate(found):
        for again in range(4) if EXHAUSTIVE else [turn % 4]:
            interrupting.interrupt(action, moment, again)
            array = dev.pinned(N, "int32")
            array[:] = 101
            heir = dev.empty(N, "int32")
            heir.fill(101, other)
            other.sync()
            result = target.numpy()
            dev.trim()
            dev.sync()
            assert not backend.faults, moment
            assert set(result) <= {0, 7} and (result == target.numpy()).all(), moment
            assert set(heir.numpy()) == set(array) == {101}, moment
            reset()


def test_release_ends_or_can_be_repeated(watchful):
    dev, backend = watchful

    def prepare():
        twin, buffer = anydev.Mirror(sevens()), dev.zeros(N, "int32")
        twin.copy_to_device(dev)
        buffer.fill(1, dev.stream())
        return twin, buffer

    held = prepare()
    for turn, moment in enumerate(interrupting.moments(dev.release, KEEPERS.__contains__, True)):
        held = prepare()
        interrupting.interrupt(dev.release, moment, turn % 3)
        fresh = dev.zeros(N, "int32")
        dev.sync()
        assert not fresh.numpy().any() and not backend.faults, moment
        dev.release()
        assert (held[0].copy_to_device(dev).numpy() == 7).all()


def test_a_mirror_and_its_twin_agree_and_params_stay_settable(watchful):
    dev, _ = watchful
    add, ones = dev.compile("add", "fake")["add"], dev.upload(np.ones(N, "int32"))
    twin, total = anydev.Mirror(np.zeros(N, "int32")), dev.zeros(N, "int32")
    with dev.capture() as captured:
        total.fill(0)
        add(total, ones, anydev.Param("a", 1), N, cover=N)

    def action():
        captured.replay({"a": 2})
        add(twin, ones, 1, N, cover=N)

    chosen = ("anydev.api.graph", "anydev.launch.recording", "anydev.launch.placing")
    for turn, moment in enumerate(interrupting.moments(action, chosen.__contains__, True)):
        captured.replay({"a": 1})
        interrupting.interrupt(action, moment)
        captured.replay({"a": 1 + turn % 2})
        twin.copy_to_host()
        assert total.numpy()[0] == 1 + turn % 2, moment
        assert twin.copy_to_device(dev).numpy()[0] == twin.host[0], moment


def test_a_wrapped_array_outlasts_an_interrupted_finalizer(register):
    dev = anydev.device(register(fakes.Listing(fakes.card(language="fake", pointers=True))))

    def action():
        arrays.append(weakref.ref(array := sevens()))
        wrapped = dev.wrap(array.ctypes.data, N, "int32", array)
        del array
        anydev.copy(target, wrapped)

    arrays, target = [], dev.empty(N, "int32")
    found = interrupting.moments(action, "anydev.runtime.lifetime".__eq__, True)
    ending = [moment for moment in found if moment.code.co_qualname == "Loan.__del__"]
    assert ending
    for moment in ending:
        interrupting.interrupt(action, moment)
        assert arrays[-1]() is not None
        dev.sync()
        assert arrays[-1]() is None


@pytest.mark.needs("anydev.speedups._launcher")
@pytest.mark.parametrize("bound", [False, True])
def test_a_native_launch_is_noted_though_its_marking_is_interrupted(register, bound):
    card = fakes.card(language="fake", pointers=True)
    dev = anydev.device(register(backend := fakes.Recorder(card, kernels=(fakes.ADD,))))
    add, stream = dev.compile("add", "fake")["add"], dev.stream()
    y, x = dev.empty(N, "int32"), dev.empty(N, "int32")
    call = add.bind(y, x, 1, N, cover=N, stream=stream)
    action = call if bound else lambda: add(y, x, 1, N, cover=N, stream=stream)
    interrupting.interrupt(
        action, interrupting.Moment(type(y._lease.resource).mark_used.__code__, -1, 1)
    )
    assert [path for path, *_ in backend.seen] == ["native"]
    for lease in (y._lease, x._lease, add.module._live()):
        assert stream._queue in dict(lease.resource.uses())
