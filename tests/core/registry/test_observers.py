"""Wrappers see every operation, and no hook is ever broadcast."""

import numpy as np
import pytest
from support.fakes import Listing
from support.workload import DEVICE_HOOKS, observer

import anydev
from anydev.plugin import hookimpl


def logger(log, hooks):
    def logging(hook):
        def wrapper():
            log.append(hook)
            return (yield)

        return wrapper

    return observer({hook: logging(hook) for hook in hooks})


def test_a_late_observer_sees_the_fast_paths_of_an_open_device(host, add, observing):
    x, log = host.upload(np.ones(8, "int32")), []
    bound = add.bind(x, x, 1, 8, cover=8)
    with host.capture() as graph:
        add(x, x, 1, 8, cover=8)

    def work():
        add(x, x, 1, 8, cover=8), bound(), graph.replay()
        return x.numpy()[0]

    assert work() == 2**3
    with observing(logger(log, ["launch", "copy"])):
        assert work() == 2**6
    assert work() == 2**9
    assert log == ["launch"] * 3 + ["copy"]


@pytest.mark.parametrize("hook", ["launch", "copy", "fill", "graph_launch"])
def test_a_backends_graph_hides_no_step_and_loses_no_param(lazy, observing, hook):
    dev, log = lazy[0], []
    x, y, add = dev.empty(8, "int32"), dev.empty(8, "int32"), dev.compile("add", "fake")["add"]
    with dev.capture() as graph:
        x.fill(1), anydev.copy(y, x), add(y, x, anydev.Param("a", 0), 8, cover=8)
    with observing(logger(log, [hook])):
        graph.replay({"a": 5})
    assert log == [hook]
    graph.replay()
    assert (y.numpy() == 6).all()


def test_later_observers_wrap_earlier_ones(lazy, observing):
    dev, log = lazy[0], []

    def wrapper(name):
        def sync(probe):
            log.append((name, probe.target, probe.info.name))
            yield
            log.append(name)

        return observer({"sync": sync})

    with observing(wrapper("inner")), observing(wrapper("outer")):
        dev.sync()
    seen = str(dev.target), "Lazy"
    assert log == [("outer", *seen), ("inner", *seen), "inner", "outer"]


@pytest.mark.parametrize("hooks", [[], DEVICE_HOOKS])
def test_a_hook_that_returns_nothing_reaches_one_backend(register, observing, hooks):
    first, second = Listing(), Listing()
    dev, other = (anydev.device(register(backend)) for backend in (first, second))
    kept = other.empty(8, "int32")  # both backends' first allocations have the same address
    with observing(logger([], [*hooks, "devices"])):
        dev.empty(8, "int32").free()
        dev.trim()
    assert kept and (first.held, second.held) == (0, 256)


def test_marks_pass_no_observer_and_end_with_the_device(lazy, observing):
    (dev, backend), log, marks = lazy, [], []

    def fill(probe, stream):
        marks[:] = probe, probe.mark(stream)
        return (yield)

    x = dev.empty(8, "int32")
    with observing(observer({"fill": fill})), observing(logger(log, DEVICE_HOOKS)):
        for _ in range(50):
            x.fill(1)
        probe, mark = marks
        assert not probe.reached(mark) and probe.seconds(mark, mark) == 0 and probe.reached(mark)
    assert set(log) == {"fill"} and len(backend.live) < 8
    dev.release()
    with pytest.raises(anydev.ReleasedError):
        probe.reached(mark)


def test_a_wrapper_that_returns_nothing_changes_nothing(host, observing):
    class Forgetful:
        @hookimpl(wrapper=True)
        def anydev_malloc(self):
            yield

    with observing(Forgetful()):
        assert host.upload(np.arange(3)).numpy().tolist() == [0, 1, 2]
