"""`anydev.trace` and `ANYDEV_TRACE`."""

import json
import threading
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from support.fakes import ADD_SOURCE
from support.scripts import python

import anydev
from anydev.registry import observers
from anydev.tracing.file import TraceFile

SLOW = """
kernel void slow(global uint* x, uint rounds) {
    uint value = *x;
    for (uint i = 0; i < rounds; i++) value = value * value + i;
    *x = value;
}
"""
TARGETS = [
    "host",
    "opencl-pocl",
    pytest.param("cuda", marks=pytest.mark.gpu),
    pytest.param("opencl-nvidia", marks=pytest.mark.gpu),
]
PROGRAM = f"""
import multiprocessing, sys, anydev

def work(count):
    dev = anydev.device("host")
    add, x = dev.compile({ADD_SOURCE!r})["add"], dev.zeros(8, "int32")
    for _ in range(count):
        add(x, x, 1, 8, cover=8)
    return x

def waited(count):
    work(count).numpy()

if __name__ == "__main__":
    work(1)
    for count, method in enumerate(sys.argv[1:], 2):
        multiprocessing.get_context(method).Process(target=waited, args=(count,)).start()
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a tracé.json"


def read(path, category=None):
    events = json.loads(path.read_text())["traceEvents"]
    chosen = [event for event in events if category in (None, event.get("cat"))]
    return sorted(chosen, key=lambda event: event.get("ts", 0))


def end(event):
    return event["ts"] + event["dur"]


@pytest.mark.parametrize("target", TARGETS)
def test_device_work_has_its_time_and_its_streams_track(target, path):
    dev = anydev.device(target)
    slow, x = dev.compile(SLOW)["slow"], dev.zeros(1, "uint32")
    first, second = dev.stream(), dev.stream()
    slow(x, 1, size=1)
    dev.sync()
    with anydev.trace(path) as trace:
        before = first.record()
        slow(x, 3_000_000, size=1, stream=first)
        second.wait(after := first.record())
        slow(x, 1, size=1, stream=second)
        x.fill(0, stream=second)
    long, short = read(path, "launch")
    assert long["args"] == {"grid": [1, 1, 1], "block": [1, 1, 1], "shared": 0}
    assert 1000 < long["dur"] <= after.elapsed_since(before) * 1e6 + 2
    assert short["ts"] >= end(long) - 2
    assert long["tid"] != short["tid"] == read(path, "fill")[0]["tid"]
    names = {e["tid"]: e["args"]["name"] for e in read(path) if e["name"] == "thread_name"}
    assert [names[long["tid"]], names[short["tid"]]] == [f"{dev.target} stream {i}" for i in (0, 1)]
    header, row = map(str.split, trace.summary().splitlines())
    assert header == ["kernel", "target", "launches", "total_ms", "mean_us", "min_us", "max_us"]
    assert row[:3] == ["slow", str(dev.target), "2"]
    assert float(row[3]) == pytest.approx((long["dur"] + short["dur"]) / 1000, abs=0.002)
    assert read(path)[-1]["args"]["kernels"][0]["launches"] == 2


@pytest.mark.parametrize("target", TARGETS)
def test_fast_paths_are_traced_and_spans_never_overlap(target, path):
    dev = anydev.device(target)
    add, x = dev.compile(ADD_SOURCE)["add"], dev.zeros(8, "int32")
    bound = add.bind(x, x, 1, 8, cover=8)
    with dev.capture() as graph:
        add(x, x, 1, 8, cover=8)

    def work():
        for _ in range(60):
            add(x, x, 1, 8, cover=8), bound(), graph.replay()

    with anydev.trace(path):
        threads = [threading.Thread(target=work) for _ in range(3)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
    launches = read(path, "launch")
    assert len(launches) == 540
    assert all(end(a) <= b["ts"] + 0.002 for a, b in pairwise(launches))


def test_compiles_allocations_and_copies(host, path):
    host.trim()
    with anydev.trace(path):
        host.compile(f"// {path}\nkernel void quiet() {{ }}")
        grid = host.upload(np.zeros((40, 30), "float32"))
        anydev.copy(grid[:2], grid[2:4])
        grid[:, :10].numpy()
        host.upload(np.zeros((2, 3, 4), "float32"), "global.texture")
        host.pinned(100, "uint8")
        with pytest.raises(anydev.CompileError):
            host.compile("nonsense")
        grid.free()
        host.trim()
    compiles = [(e["name"], e["args"].get("error")) for e in read(path, "compile")]
    assert compiles == [("compile", None), ("load", None), ("compile", "CompileError")]
    copies = [(e["name"], e["args"]["bytes"]) for e in read(path, "copy")]
    assert copies == [("upload", 4800), ("copy", 240), ("download", 1600), ("upload", 96)]
    assert sorted(e["name"] for e in read(path, "memory")) == [
        "free", "image_alloc", "image_free", "malloc", "pinned_alloc", "pinned_free",
    ]  # fmt: skip


def test_work_survives_the_end_of_its_stream_and_its_device(lazy, path):
    dev, _ = lazy
    with anydev.trace(path):
        for _ in range(3):
            dev.empty(8, "int32").fill(1, stream=dev.stream())
            dev.trim()
            dev.empty(8, "int32").fill(1)
            dev.release()
    assert len(read(path, "fill")) == 6


def test_an_exception_ends_the_trace_and_leaves_no_observer(host, path):
    with pytest.raises(ZeroDivisionError), anydev.trace(path), anydev.trace(f"{path}2"):
        host.zeros(8, "int32")
        raise ZeroDivisionError
    assert len(read(path, "fill")) == 1
    assert not observers.wrapped


def test_a_path_that_will_not_do(tmp_path):
    for bad in (tmp_path, tmp_path / "no" / "folder.json", "nul\0"):
        with pytest.raises(anydev.ArgumentError, match="cannot write a trace"), anydev.trace(bad):
            pass
    with pytest.raises(anydev.ArgumentError, match="path"):
        anydev.trace(3)
    assert not observers.wrapped


def test_a_full_disk_costs_one_warning_and_leaves_a_valid_file(host, path, monkeypatch):
    put = TraceFile._put

    def short_of_room(self, offset, data):
        put(self, offset, data[:9])
        if len(data) > 9:
            raise OSError("no space left")

    with pytest.warns(match="no space left") as warned, anydev.trace(path):
        host.zeros(8, "int32").numpy()
        monkeypatch.setattr(TraceFile, "_put", short_of_room)
        for _ in range(3):
            assert not host.zeros(8, "int32").numpy().any()
    assert len(warned) == len(read(path, "fill")) == 1


def test_processes_share_the_variables_file_and_a_later_run_replaces_it(path, tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    for methods in (["fork", "spawn"], []):
        done = python(program, *methods, ANYDEV_TRACE=path)
        launches = Counter(event["pid"] for event in read(path, "launch"))
        assert sorted(launches.values()) == [1, 2, 3][: 1 + len(methods)]
        assert done.stderr.splitlines()[-1].split()[:3] == ["add", "host", "1"]


def test_off_it_is_not_even_imported_and_a_bad_variable_only_warns(tmp_path):
    program = "import anydev, sys; anydev.device('host'); print('anydev.tracing' in sys.modules)"
    assert python("-c", program).stdout == "False\n"
    assert "ANYDEV_TRACE is ignored" in python("-c", program, ANYDEV_TRACE=tmp_path).stderr


def test_a_plugin_that_opens_a_device_as_it_is_imported_starts_no_second_trace(path, tmp_path):
    (tmp_path / "eager.py").write_text("import anydev; anydev.device('host')")
    (metadata := tmp_path / "eager-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: eager\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[anydev.plugins]\neager = eager\n")
    program = "import anydev; anydev.device('host').compile('kernel void k() {}')['k'](size=1)"
    done = python("-c", program, ANYDEV_TRACE=path, PYTHONPATH=tmp_path)
    assert done.stderr.count("anydev trace of process") == len(read(path, "launch")) == 1
