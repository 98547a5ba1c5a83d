import errno
import fcntl
import os
import signal
import stat
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

import anydev
from anydev.cache import chain, disk, locks, settings
from anydev.plugin import cached


def entries(folder):
    return sorted((folder / "v1").iterdir())


def never():
    raise AssertionError("built again")


def start(code):
    command = [sys.executable, "-c", code]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_memory_then_disk(dev, forget):
    dev.compile("a 4", "toy")
    dev.compile("a 4", "toy")
    forget()
    dev.compile("a 4", "toy")
    dev.compile("a 4", "toy")
    assert dict(anydev.cache.stats()) == {"memory_hits": 2, "disk_hits": 1, "compiles": 1}


def test_support_files_are_kept_but_not_counted(cache_dir, forget):
    assert cached(["p", "ab"], lambda: b"") == b""
    forget()
    assert cached(["p", b"ab"], never) == b""
    assert cached(["pa", "b"], lambda: b"other") == b"other"
    assert anydev.cache.stats().compiles == 0


def test_a_site_hit_is_promoted_and_the_site_is_never_written(
    cache_dir, tmp_path, monkeypatch, forget
):
    cached(["k"], lambda: b"prebuilt")
    site = cache_dir.rename(tmp_path / "site")
    forget()
    monkeypatch.setenv("ANYDEV_CACHE_READONLY", f"{tmp_path / 'absent'}{os.pathsep}{site}")
    assert cached(["k"], never) == b"prebuilt"
    assert [path.name for path in entries(cache_dir)] == [path.name for path in entries(site)]
    cached(["new"], lambda: b"mine")
    anydev.cache.clear()
    assert (len(entries(site)), len(entries(cache_dir))) == (1, 0)


def test_every_truncation_and_flipped_byte_is_rebuilt(cache_dir, forget):
    cached(["k"], lambda: b"payload")
    (path,) = entries(cache_dir)
    good = path.read_bytes()
    flipped = (good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in range(len(good)))
    for damaged in (*(good[:end] for end in range(len(good))), *flipped, good + b"\0"):
        path.write_bytes(damaged)
        forget()
        assert cached(["k"], lambda: b"rebuilt") == b"rebuilt"
    forget()
    assert cached(["k"], never) == b"rebuilt"


def test_an_entry_under_another_name_is_refused(cache_dir, forget):
    cached(["a"], lambda: b"a")
    entries(cache_dir)[0].rename(cache_dir / "v1" / chain.make_key(["support", "b"]))
    assert cached(["b"], lambda: b"b") == b"b"


def test_folders_and_entries_are_private(cache_dir, forget):
    previous = os.umask(0)
    try:
        cached(["k"], lambda: b"mine")
    finally:
        os.umask(previous)
    (path,) = entries(cache_dir)
    modes = [stat.S_IMODE(item.stat().st_mode) for item in (cache_dir, path.parent, path)]
    assert modes == [0o700, 0o700, 0o600]
    path.chmod(0o666)
    path.parent.chmod(0o777)
    forget()
    with pytest.warns(RuntimeWarning, match="other users can write"):
        assert cached(["k"], lambda: b"fresh") == b"fresh"


def test_eviction_keeps_what_was_used_last(cache_dir, monkeypatch, forget):
    monkeypatch.setenv("ANYDEV_CACHE_SIZE", "50 KiB")
    cached(["favourite"], lambda: bytes(5000))
    stranger = cache_dir / "v1" / "notes.txt"
    stranger.write_text("not ours")
    for index in range(30):
        for path in entries(cache_dir):
            os.utime(path, (0, path.stat().st_mtime - 1))
        forget()
        cached(["favourite"], never)
        cached([str(index)], lambda: bytes(5000))
        assert disk.usage(str(cache_dir))[1] <= 50 * 1024
    assert cached(["0"], lambda: b"evicted") == b"evicted"
    anydev.cache.clear()
    assert entries(cache_dir) == [stranger]


@pytest.mark.parametrize(
    ("text", "cap"), [("", 2**30), ("0", 0), ("4096", 4096), ("1.5g", 3 << 29), (" 2 MB ", 2 << 20)]
)
def test_size_setting(text, cap, monkeypatch):
    monkeypatch.setenv("ANYDEV_CACHE_SIZE", text)
    assert settings.size_cap() == cap


def test_a_cap_of_zero_leaves_the_disk_alone(cache_dir, monkeypatch):
    monkeypatch.setenv("ANYDEV_CACHE_SIZE", "0")
    assert cached(["k"], lambda: b"x") == cached(["k"], never)
    assert not cache_dir.exists()


def test_memory_is_bounded(cache_dir, monkeypatch):
    monkeypatch.setenv("ANYDEV_CACHE_SIZE", "0")
    monkeypatch.setattr(chain, "_MEMORY_BYTES", 1000)
    for index in range(50):
        cached([str(index)], lambda: bytes(100))
    assert len(chain._memory) == 10


def failing(number):
    def fail(*args, **keywords):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.mark.parametrize("trouble", ["home", "file", "read-only", "full", "setting"])
def test_trouble_costs_one_warning(trouble, dev, cache_dir, monkeypatch):
    if trouble == "home":
        for variable in ("ANYDEV_CACHE_DIR", "XDG_CACHE_HOME", "HOME"):
            monkeypatch.delenv(variable, raising=False)
        monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    elif trouble == "file":
        cache_dir.write_text("in the way")
    elif trouble == "read-only":  # permissions would not stop root
        monkeypatch.setattr(os, "mkdir", failing(errno.EROFS))
    elif trouble == "full":
        monkeypatch.setattr(os, "replace", failing(errno.ENOSPC))
    else:
        monkeypatch.setenv("ANYDEV_CACHE_SIZE", "lots")
    with pytest.warns(RuntimeWarning, match="ANYDEV_CACHE") as caught:
        assert [dev.compile(name, "toy").kernels for name in "aba"] == [("a",), ("b",), ("a",)]
    assert len(caught) == 1
    assert anydev.cache.stats().memory_hits == 1
    assert not list(cache_dir.glob("v1/*.*"))


@pytest.mark.parametrize(
    ("base", "folder"),
    [("", "/home/me/.cache"), ("relative", "/home/me/.cache"), ("/scratch/me", "/scratch/me")],
)
def test_the_default_folder(monkeypatch, base, folder):
    monkeypatch.delenv("ANYDEV_CACHE_DIR")
    monkeypatch.setenv("HOME", "/home/me")
    monkeypatch.setenv("XDG_CACHE_HOME", base)
    assert settings.user_folder() == f"{folder}/anydev"


def test_trouble_is_no_error_even_when_warnings_are(cache_dir, capsys):
    cache_dir.write_text("in the way")
    with warnings.catch_warnings(action="error"):
        assert cached(["k"], lambda: b"x") == b"x"
    assert "ANYDEV_CACHE_DIR" in capsys.readouterr().err


def test_threads_that_miss_together_compile_once(dev, shout):
    shout.meanwhile = lambda: time.sleep(0.05)
    with ThreadPoolExecutor(8) as pool:
        modules = list(pool.map(lambda _: dev.compile("A", "shout"), range(8)))
    assert [module.kernels for module in modules] == [("a",)] * 8
    assert anydev.cache.stats().compiles == 1


def test_sixteen_processes_compile_once_and_a_warm_one_imports_no_compiler(cache_dir):
    code = """
import sys, anydev
dev = anydev.device("host")
y = dev.zeros(4, "int32")
dev.compile("kernel void k(global int* y) { y[get_global_id(0)] = 7; }")["k"](y, size=4)
print(y.numpy().sum(), anydev.cache.stats().compiles, "llvmlite.binding" in sys.modules)
"""
    results = [child.communicate() for child in [start(code) for _ in range(16)]]
    assert sorted(out.split()[:2] for out, _ in results) == [["28", "0"]] * 15 + [["28", "1"]]
    assert [err for _, err in results] == [""] * 16
    assert not list(cache_dir.glob("v1/*.*"))
    out, _ = start("import subprocess; subprocess.Popen = None" + code).communicate()
    assert out.split()[:2] == ["28", "0"]


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_killed_or_stopped_writer_blocks_nobody(fate, cache_dir, monkeypatch):
    if fate == signal.SIGSTOP:
        monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0.2)
    code = """
import time, anydev.plugin
anydev.plugin.cached(["k"], lambda: print(flush=True) or time.sleep(600))
"""
    with start(code) as child:
        try:
            child.stdout.readline()
            assert list(cache_dir.glob("v1/*.lock"))
            child.send_signal(fate)
            assert cached(["k"], lambda: b"mine") == b"mine"
        finally:
            child.kill()


def test_a_file_system_without_locks(cache_dir, monkeypatch, forget):
    monkeypatch.setattr(fcntl, "lockf", failing(errno.ENOLCK))
    cached(["k"], lambda: b"x")
    forget()
    assert cached(["k"], never) == b"x"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_a_build_gets_the_result(cache_dir):
    building, forked = threading.Event(), threading.Event()

    def build():
        building.set()
        forked.wait()
        return b"parent's"

    thread = threading.Thread(target=cached, args=(["k"], build))
    thread.start()
    building.wait()
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(30)
        os._exit(cached(["k"], lambda: b"child's") != b"parent's")
    forked.set()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0


def test_a_failed_build_is_not_kept_and_frees_the_lock(dev, cache_dir):
    for _ in range(2):
        with pytest.raises(anydev.CompileError, match="no good"):
            dev.compile("!no good", "toy")
    assert entries(cache_dir) == []
