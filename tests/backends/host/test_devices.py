import os

import numpy as np
import pytest
from backends.host.rig import run

import anydev
from anydev_host import anydev_bundle_formats, machine
from anydev_host.systems.linux import machine as linux


def test_debug_is_a_device_of_its_own(dev):
    debug = anydev.device("host-debug")
    assert debug is not dev
    assert debug.features - dev.features == {"debug"}
    assert {"cpu", "fp64", "texture"} <= dev.features


def test_listing_compiles_and_starts_nothing(tmp_path):
    script = """
        import anydev_host
        before = thread_count()
        print(len(anydev_host.anydev_devices()), thread_count() - before)
    """
    assert run(script, ANYDEV_CACHE_DIR=str(tmp_path / "cache")) == "3 0"
    assert not (tmp_path / "cache").exists()


def test_a_warm_start_runs_no_compiler():
    script = """
        started = []
        sys.addaudithook(lambda event, args: event == "subprocess.Popen" and started.append(args))
        dev = anydev.device("host")
        y = np.zeros(4, "int32")
        dev.load(KERNELS)["add"](y, 3, size=4)
        twice = dev.compile("int twice(int x) { return 2 * x; }", "c")["twice"]
        print(twice(y[3]), len(started), "llvmlite" in sys.modules)
    """
    run(script)
    assert run(script) == "6 0 False"


@pytest.mark.parametrize("value", ["0", "-1", "many", "2.5", "100000", "9" * 5000])
def test_a_bad_thread_count_is_explained(monkeypatch, value):
    monkeypatch.setenv("ANYDEV_HOST_THREADS", value)
    with pytest.raises(anydev.TargetError, match=r"ANYDEV_HOST_THREADS.*from 1 to 1024"):
        machine.threads()


@pytest.fixture
def system_files(monkeypatch):
    files = {}
    monkeypatch.delenv("ANYDEV_HOST_THREADS", raising=False)
    monkeypatch.setattr(linux, "_read", lambda path, size=-1: files.get(path, ""))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(12)))
    return files


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("", {}, 12),
        ("0::/a/b", {"a/b/cpu.max": "max 100000"}, 12),
        ("0::/a/b", {"a/b/cpu.max": "800000 100000", "a/cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "5000 100000"}, 1),
        ("3:cpu,cpuacct:/a", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 12),
        ("3:cpu,cpuacct:/a", {"cpu/cpu.cfs_quota_us": "400", "cpu/cpu.cfs_period_us": "100"}, 4),
    ],
)
def test_threads_follow_affinity_and_quota(system_files, membership, files, expected):
    system_files.update({f"/sys/fs/cgroup/{name}": text for name, text in files.items()})
    system_files["/proc/self/cgroup"] = membership
    assert machine.threads() == expected


def test_memory_follows_the_control_group(system_files):
    system_files["/proc/self/cgroup"] = "0::/job"
    system_files["/sys/fs/cgroup/job/memory.max"] = "1000000"
    system_files["/sys/fs/cgroup/job/memory.stat"] = "anon 300000\nfile 600000\n"
    assert machine.memory() == (700000, 1000000)


def test_more_than_the_machine_has_is_refused_though_linux_would_grant_it(dev):
    held = []
    with pytest.raises(anydev.OutOfMemoryError):
        for _ in range(5):
            held.append(dev.empty(dev.limits.max_allocation // 4, "uint8"))
    held.clear()
    dev.trim()
    assert dev.upload(np.arange(3)).numpy().tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("flags", "uses"), [((), set()), (("avx2",), {"avx2"}), (("avx512",), {"avx2", "avx512"})]
)
def test_a_bundle_variant_uses_nothing_beyond_its_flags(flags, uses):
    format = anydev_bundle_formats(frozenset(flags), "x86-64-linux")[0]
    assert (format.name, format.arch) == ("cpu-object-2", "x86-64-linux")
    assert format.features - {"fp16", "fp64", "texture", "images"} == uses


def test_an_emulator_does_not_lend_arm_the_real_machines_flags(system_files):
    system_files["/proc/cpuinfo"] = "vendor_id: GenuineIntel\nmodel name: Xeon\nflags: avx fma"
    assert linux.processor("x86-64-linux") == ("Xeon", {"intel"}, {"avx", "fma"})
    assert linux.processor("aarch64-linux")[1:] == (set(), {"neon"})
    system_files["/proc/cpuinfo"] = "Features: fp asimd\nCPU implementer: 0x41"
    assert linux.processor("aarch64-linux")[1:] == ({"arm"}, {"neon"})
