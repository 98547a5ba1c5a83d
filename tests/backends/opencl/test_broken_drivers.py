"""A driver that cannot build. PoCL plays one, given flags that spoil every source."""

import json
import os
from types import SimpleNamespace

import pytest
from backends.opencl.drivers import run_python

import anydev
from anydev_opencl import pocl

pytestmark = pytest.mark.needs("opencl-pocl")

SPOILT = {"POCL_EXTRA_BUILD_FLAGS": "-Dkernel=spoilt"}
# Prints how many programs each of two picks builds.
COUNT_BUILDS = """
    import anydev
    from anydev_opencl import driver
    builds, build = [], driver.build_program
    driver.build_program = lambda *args: builds.append(1) or build(*args)
    for target in ("auto", "opencl-cpu"):
        dev = anydev.device(target)
        print(len(builds))
    print("pocl" in dev.features)
"""


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ANYDEV_CACHE_DIR", str(tmp_path / "anydev"))


def run(program, **environment):
    return run_python(program, quiet=False, **environment)


def test_only_an_index_picks_it():
    program = """
        import anydev, pickle
        targets = ("opencl-cpu", "opencl-cpu:local", "opencl-pocl,opencl-cpu,host", "opencl-cpu:0")
        found = [anydev.device(target) for target in targets]
        assert all(pickle.loads(pickle.dumps(dev)) is dev for dev in found)
        print(*("pocl" in dev.features for dev in found))
        try:
            anydev.device("opencl-pocl")
        except anydev.TargetError as error:
            print(repr(error))
        try:
            found[3].compile("kernel void k(global int* p) {}")
        except anydev.CompileError as error:
            print(repr(error))
    """
    picked, *errors = run(program, **SPOILT)
    assert (picked, len(errors)) == ("False False False True", 2)
    for error in errors:
        assert "cannot build an empty kernel" in error and "spoilt" in error
        assert "pip install intel-opencl-rt" in error


def test_the_commands_say_why_and_the_demo_passes(tmp_path):
    program = f"""
        import os
        from anydev.cli import main
        from PIL import Image
        os.chdir({str(tmp_path)!r})
        Image.new("RGB", (9, 9)).save("in.png")
        assert main(["demo", "in.png", "--target=opencl-cpu"]) == 0
        main(["devices"])
        main(["devices", "--json"])
    """
    text, brace, rest = "\n".join(run(program, **SPOILT)).partition("{\n")
    listed = json.loads(brace + rest)
    (broken,) = (dev for dev in listed["devices"] if "fault" in dev)
    assert "pocl" in broken["features"] and "intel-opencl-rt" in broken["fault"]
    assert listed["unusable"][broken["target"]] == broken["fault"]
    assert f"  {broken['target']}: {broken['fault']}" in text


def test_a_verdict_is_kept_for_the_settings_that_gave_it():
    assert run(COUNT_BUILDS) == ["0", "1", "True"]
    assert run(COUNT_BUILDS, **SPOILT) == ["0", "2", "False"]
    assert run(COUNT_BUILDS, **SPOILT) == ["0", "0", "False"]
    assert run(COUNT_BUILDS) == ["0", "0", "True"]
    later = "\n    import time; now = time.time(); time.time = lambda: now + 3600"
    assert run(later + COUNT_BUILDS, **SPOILT) == ["0", "1", "False"]


def test_a_failure_that_the_compiler_does_not_explain_is_not_kept():
    program = """
        import anydev, pyopencl
        from anydev_opencl import driver
        driver.build_program = lambda *args: pyopencl.status_code.OUT_OF_HOST_MEMORY
        print(anydev.device("opencl-cpu,host").target)
    """
    assert run(program) == ["host"]
    assert run(COUNT_BUILDS) == ["0", "1", "True"]


def test_a_missing_linker_is_no_abort(tmp_path):
    program = """
        import anydev
        try:
            dev = anydev.device("opencl-pocl:0")
            dev.compile("kernel void k(global int* p) { *p = 5; }")
            print("it has a linker of its own")
        except anydev.CompileError as error:
            print(error)
    """
    hidden = {"PATH": str(tmp_path), "POCL_CACHE_DIR": str(tmp_path / "pocl")}
    assert "linker" in run(program, **hidden)[0]


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({"f_flag": os.ST_NOEXEC}, "mounted noexec"),
        ({"f_bavail": 0, "f_bfree": 0}, "is full"),
        ({"f_files": 100, "f_favail": 0, "f_ffree": 0}, "is full"),
    ],
)
def test_a_cache_folder_that_goes_bad_is_named(answers, cause, monkeypatch):
    dev = anydev.device("opencl-pocl")
    real = os.statvfs(pocl.cache_folder())
    fields = {name: getattr(real, name) for name in dir(real) if name.startswith("f_")}
    monkeypatch.setattr(os, "statvfs", lambda path: SimpleNamespace(**fields | answers))
    with pytest.raises(anydev.CompileError, match=f"{cause}. Set POCL_CACHE_DIR"):
        dev.compile("kernel void never_built(global int* p) {}")


def test_a_binary_that_pocl_has_unpacked_needs_no_room(monkeypatch):
    dev = anydev.device("opencl-pocl")
    binary = dev.compile("kernel void k(global int* p) { *p = 8; }").binary
    monkeypatch.setattr(pocl, "_LEAST_ROOM", 1 << 62)
    out = dev.zeros(1, "int32")
    dev.load(binary)["k"](out, size=1)
    assert out.numpy().tolist() == [8]
    monkeypatch.setattr(pocl, "cache_folder", os.getcwd)
    with pytest.raises(anydev.ModuleError, match="POCL_CACHE_DIR"):
        dev.load(binary)


def test_a_cache_folder_that_cannot_be_made_is_named():
    program = """
        import anydev, warnings
        with warnings.catch_warnings(record=True) as caught:
            try:
                anydev.device("opencl-pocl")
            except anydev.TargetError as error:
                print(*str(error).split(), *(each.message for each in caught))
    """
    # Some versions of PoCL then list no device, which is a warning, and others one that is broken.
    (said,) = run(program, POCL_CACHE_DIR=f"{os.devnull}/pocl")
    assert f"PoCL's cache folder {os.devnull}/pocl cannot be written" in said


@pytest.mark.parametrize(
    ("version", "vendor", "flags", "wrong"),
    [
        ("3.0-rc2  Linux, Release, RELOC, LLVM 14.0.6", "AuthenticAMD", "avx2 avx512f", True),
        ("3.0-rc2  Linux, Release, RELOC, LLVM 14.0.6", "AuthenticAMD", "avx2", False),
        ("3.0-rc2  Linux, Release, RELOC, LLVM 14.0.6", "GenuineIntel", "avx2 avx512f", False),
        ("3.1+debian  Linux, RELOC, SPIR, LLVM 15.0.6", "AuthenticAMD", "avx2 avx512f", False),
    ],
)
def test_the_driver_that_computes_wrongly_is_known(version, vendor, flags, wrong, monkeypatch):
    monkeypatch.setattr(pocl, "_proc", lambda name: f"flags : {flags}")
    platform = SimpleNamespace(version=f"OpenCL 3.0 PoCL {version}, SLEEF")
    fault = pocl.known_errors(SimpleNamespace(platform=platform, vendor=vendor))
    assert ("wrong values" in fault) == wrong


def test_the_driver_that_computes_wrongly_runs_nothing():
    program = """
        import sys, anydev
        from anydev_opencl import pocl
        if "wrong" in sys.argv:
            pocl.known_errors = lambda device: "it adds badly"
        print("pocl" in anydev.device("opencl-cpu").features)
        try:
            anydev.device("opencl-pocl:0").compile("kernel void k(global int* p) {}")
        except anydev.UnsupportedError as error:
            print(error)
    """
    assert run(program) == ["True"]  # which leaves the module and a good verdict in the cache
    assert run(program, arguments=["wrong"]) == ["False", "it adds badly"]
