"""Processes that share a cache or a trace file."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

import anydev
from anydev.cache import chain, disk, locks
from anydev.plugin import cached
from anydev.tracing.file import TraceFile

HOLD = 'cached(["k"], lambda: print(flush=True) or input().encode())'


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache. It returns the folder of its entries."""
    monkeypatch.setenv("ANYDEV_CACHE_DIR", str(tmp_path / "caché 缓存"))
    chain._memory.clear()
    return tmp_path / "caché 缓存" / "v1"


@pytest.fixture
def start():
    """Start a Python that is killed when the test ends."""
    with ExitStack() as stack:

        def start(code, *arguments):
            imports = "import sys, time\nfrom anydev.plugin import cached\n"
            pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
            command = [sys.executable, "-c", imports + code, *map(str, arguments)]
            child = subprocess.Popen(command, stderr=subprocess.STDOUT, text=True, **pipes)
            stack.enter_context(child)
            stack.callback(child.kill)
            return child

        yield start


def run_together(children):
    """Wait until each has printed a line, let all go on, and return what else they print."""
    assert [child.stdout.readline() for child in children] == ["\n"] * len(children)
    for child in children:
        print(file=child.stdin, flush=True)
    return [child.communicate()[0] for child in children]


def test_of_processes_that_miss_together_one_builds(cache, start):
    code = """
print(flush=True), input()
for key in "abcde":
    def build():
        print("built", key)
        time.sleep(0.1)
        return key.encode() * 100_000
    assert cached([key], build) == key.encode() * 100_000
"""
    printed = "".join(run_together([start(code) for _ in range(4)]))
    assert sorted(printed.splitlines()) == [f"built {key}" for key in "abcde"]
    assert [path.suffix for path in cache.iterdir()] == [""] * 5


def test_a_killed_builder_blocks_nobody(cache, start):
    child = start(HOLD)
    child.stdout.readline()
    assert list(cache.glob("*.lock"))
    child.kill()
    began = time.monotonic()
    assert cached(["k"], lambda: b"mine") == b"mine"
    assert time.monotonic() - began < locks.PATIENCE_SECONDS
    assert not list(cache.glob("*.lock"))


def test_a_builder_that_hangs_is_waited_for_and_then_passed(cache, start, monkeypatch):
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0.5)
    child = start(HOLD)
    child.stdout.readline()
    began = time.monotonic()
    assert cached(["k"], lambda: b"mine") == b"mine"
    assert time.monotonic() - began >= 0.5
    assert child.communicate("late\n") == ("", None)


@pytest.mark.filterwarnings("error")
def test_an_entry_that_another_process_has_open_stays_whole(cache, start):
    key = chain.make_key(["k"])
    disk.write(key, b"old")
    child = start("file = open(sys.argv[1]); print(flush=True); input()", cache / key)
    child.stdout.readline()
    disk.write(key, b"new")
    assert disk.read_own(key) in (b"old", b"new")
    assert [path.name for path in cache.iterdir()] == [key]
    anydev.cache.clear()
    child.communicate("\n")
    disk.write(key, b"new")
    assert disk.read_own(key) == b"new"


def test_a_cache_in_a_deep_folder(cache, monkeypatch):
    # With an entry's name, this passes the 259 characters of a plain path on Windows.
    monkeypatch.setenv("ANYDEV_CACHE_DIR", f"{cache.parent}-".ljust(220, "x"))
    assert cached(["k"], lambda: b"first") == b"first"
    chain._memory.clear()
    assert cached(["k"], lambda: b"second") == b"first"
    anydev.cache.clear()
    assert cached(["k"], lambda: b"third") == b"third"
    anydev.cache.clear()


def test_processes_share_one_trace_file(tmp_path, start):
    code = """
from anydev.tracing.file import TraceFile
file = TraceFile(sys.argv[1])
print(flush=True), input()
for number in range(100):
    file.write([{"name": f"{sys.argv[2]} {number}"}])
"""
    path = tmp_path / "tracé.json"
    stale = TraceFile(str(path))
    stale.write([{"name": "from an earlier run"}])
    stale.close()
    assert run_together([start(code, path, name) for name in "abc"]) == [""] * 3
    names = [event["name"] for event in json.loads(path.read_bytes())["traceEvents"]]
    assert sorted(names) == sorted(f"{name} {number}" for name in "abc" for number in range(100))
