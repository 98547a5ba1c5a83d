"""Compiles on other threads, while `build` stays on the caller's."""

import threading
from collections import Counter
from itertools import count

import pytest
from support import toy

import anydev
from anydev.plugin import CompileError, hookimpl
from anydev.tuning import compiling, timing

pytestmark = pytest.mark.filterwarnings("ignore:tune. The first valid")  # toy kernels do nothing


class Watched(toy.Shout):
    """Notes each compile. Those of other threads wait for one another, in pairs."""

    def __init__(self):
        super().__init__()
        self.compiled, self.running, self.pair = [], set(), None

    @hookimpl
    def anydev_compile(self, source):
        elsewhere = threading.current_thread() is not threading.main_thread()
        self.running.add(source)
        if elsewhere and self.pair:
            self.pair.wait(60)
        self.compiled.append((source.text.strip(), elsewhere))
        self.running.discard(source)
        if "BAD" in source.text:
            raise CompileError("refused", "error: bad")
        return super().anydev_compile(source)


@pytest.fixture
def compiler(plug, monkeypatch):
    monkeypatch.setenv("ANYDEV_TUNE_THREADS", "2")
    monkeypatch.setattr(compiling.Compilers, "_pays_off", lambda *_: True)
    return plug(Watched(), "shout")


def bound(dev, text, **keywords):
    module = dev.compile(text, "shout", **keywords)
    return module[module.kernels[0]].bind(size=1)


def test_each_source_is_compiled_once_and_never_during_a_timing(dev, compiler, monkeypatch):
    threads, finished, compiler.pair = set(), [], threading.Barrier(2)

    def once(candidate):
        assert not compiler.running
        return 9.0 ** len(finished)

    def build(name, block):
        threads.add(threading.current_thread())
        launch = bound(dev, name)
        finished.append(name)
        return launch

    monkeypatch.setattr(timing, "_once", once)
    best = anydev.tune(build, {"block": [1, 2], "name": ["A", "B", "BAD", "C", "D"]})
    assert sorted(compiler.compiled) == [(it, it != "A") for it in ("A", "B", "BAD", "C", "D")]
    assert [it.reason for it in best.trials if it.reason] == [
        "CompileError: refused\nerror: bad"
    ] * 2
    assert len(best.trials) == 10 and threads == {threading.main_thread()}
    assert not [each for each in threading.enumerate() if "tuner" in each.name]


@pytest.mark.parametrize("handler", ["returns", "raises"])
def test_a_build_that_catches_everything_loses_no_choice(handler, dev, compiler):
    def build(name):
        try:
            return bound(dev, name)
        except BaseException:
            if handler == "raises":
                raise ValueError from None
            return None

    assert not any(trial.reason for trial in anydev.tune(build, {"name": list("ABCD")}).trials)


def test_a_build_that_never_makes_one_source_twice(dev, compiler):
    names = count()
    best = anydev.tune(lambda x: bound(dev, f"K{next(names)}"), {"x": range(4)})
    assert [trial.reason for trial in best.trials] == [None] * 4


def test_a_build_that_writes_its_header_compiles_on_its_own_thread(dev, compiler, tmp_path):
    def build(name):
        (tmp_path / "h").write_text(name)
        launch = bound(dev, '#include "h"\nUSE h', include_dirs=[tmp_path])
        assert name.lower() in repr(launch).split()
        return launch

    assert len(anydev.tune(build, {"name": list("ABCD")}).trials) == 4
    assert not any(elsewhere for _, elsewhere in compiler.compiled)


@pytest.mark.parametrize("setting", ["1", ""])
def test_a_short_search_or_one_thread_ends_no_call_early(setting, dev, plug, monkeypatch):
    monkeypatch.setenv("ANYDEV_TUNE_THREADS", setting)
    monkeypatch.setattr(compiling, "WORTHWHILE_SECONDS", 0 if setting else 1e6)
    compiler = plug(Watched(), "shout")
    anydev.tune(lambda name: bound(dev, name), {"name": list("ABC")})
    assert compiler.compiled == [("A", False), ("B", False), ("C", False)]


def test_ctrl_c_during_the_compiles_leaves_later_ones_alone(dev, compiler, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(compiling, "wait_for", interrupt)
    with pytest.raises(KeyboardInterrupt):
        anydev.tune(lambda name: bound(dev, name), {"name": list("ABCDEF")})
    assert dev.compile("F", "shout").kernels == ("f",) and ("F", False) in compiler.compiled
    for thread in threading.enumerate():
        if "tuner" in thread.name:
            thread.join()


def test_a_driver_builds_each_source_once_on_the_callers_thread(dev, backend, compiler):
    calls = []

    def build(name):
        calls.append(name)
        return dev.compile(name, "toy")[name].bind(size=1)

    anydev.tune(build, {"name": list("abcd")})
    assert calls[:4] == list("abcd")
    assert [code.data for code in backend.loads if code.format == "toy"] == [
        b"a\n",
        b"b\n",
        b"c\n",
        b"d\n",
    ]


def test_a_bad_thread_count(dev, monkeypatch):
    monkeypatch.setenv("ANYDEV_TUNE_THREADS", "many")
    with pytest.raises(anydev.ArgumentError, match="ANYDEV_TUNE_THREADS"):
        anydev.tune(lambda x: None, {"x": [1]})


@pytest.mark.parametrize("target", ["host", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_real_compiles_and_specialising(target, monkeypatch):
    monkeypatch.setenv("ANYDEV_TUNE_THREADS", "2")
    monkeypatch.setattr(compiling, "WORTHWHILE_SECONDS", 0)
    dev, calls = anydev.device(target), Counter()
    source = "kernel void tuned(global int* p, int n) { *p += N + n; } kernel void other() {}"
    data, before = dev.zeros(1, "int32"), anydev.cache.stats().compiles

    def build(n):
        calls[n] += 1
        kernel = dev.compile(source, defines={"N": n})["tuned"]
        return kernel.specialize({"n": 7 - min(n, 2)}).bind(data, size=1)

    best = anydev.tune(build, {"n": [1, 2, 3]})
    assert [trial.reason for trial in best.trials] == [
        None,
        None,
        "another result: p[0] is 8, not 7",
    ]
    assert calls[3] > 2 and anydev.cache.stats().compiles - before == 6
