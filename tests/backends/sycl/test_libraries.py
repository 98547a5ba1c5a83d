import ctypes
import subprocess
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from support.needs import need

import anydev

SIGNATURES = {
    "report": "long* out, char small, double large",
    "fail": "int* calls, int kind",
    "fail_later": "",
}


@pytest.fixture(scope="module")
def dev():
    return anydev.device("sycl")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    need("g++")
    files = {str(file): Path(file.locate()).resolve() for file in metadata.files("intel-sycl-rt")}
    header = next(path for name, path in files.items() if name.endswith("include/sycl/sycl.hpp"))
    runtime = next(path for name, path in files.items() if name.endswith("/libsycl.so"))
    source = Path(__file__).with_name("convention.cpp")
    built = tmp_path_factory.mktemp("sycl") / "convention.so"
    options = ["-std=c++17", "-fPIC", "-shared", "-w", "-I", header.parent.parent]
    subprocess.run(["g++", *options, source, runtime, "-o", built], check=True)
    return built


def build_c(path, text, *options):
    need("gcc")
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-xc", "-", "-xnone", *options, "-o", path],
        input=text.encode(),
        check=True,
    )
    return path


def test_grid_counts_blocks_and_x_comes_last(dev, library):
    report = dev.load(library, signatures=SIGNATURES)["report"]
    out = dev.zeros(9, "int64", scope="shared")
    for small in (-3, 4):  # the second launch takes the native path
        report(out[1:], small, 2.0**40, grid=(2, 3, 4), block=(5, 6, 7))
        assert out.numpy().tolist() == [0, 4, 3, 2, 7, 6, 5, small, 2**40]


def test_without_signatures_numpy_scalars_give_the_widths(dev, library):
    report, out = dev.load(library)["report"], dev.zeros(8, "int64", scope="shared")
    report(out, np.int8(1), np.float64(2), size=12, block=4)
    assert out.numpy().tolist() == [1, 1, 3, 1, 1, 4, 1, 2]
    with pytest.raises(anydev.ArgumentError):
        report(out, 1, 2.0, size=1)


def test_it_opens_on_first_use_and_once(dev, library):
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_char_p

    def openings():
        return len(getenv(b"SYCL_TEST_OPENINGS") or b"")

    before = openings()
    module = dev.load(library)
    assert sorted(module.kernels) == sorted(SIGNATURES)
    assert openings() == before
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(module.__getitem__, [*SIGNATURES] * 4))
    assert openings() == before + 1


def test_exceptions_become_errors_and_the_function_runs_once(dev, library):
    fail = dev.load(library, signatures=SIGNATURES)["fail"]
    calls = dev.zeros(1, "int32", scope="host")
    dev.sync()
    fail(calls, -1, size=1)
    for kind, text in enumerate(["out of cheese", "bad range", "not a std::exception"]):
        with pytest.raises(anydev.LaunchError, match=f"fail.*{text}"):
            fail(calls, kind, size=1)
    fail(calls, -1, size=1)
    assert calls.numpy().tolist() == [5]


def test_an_exception_in_queued_work_is_raised_by_the_next_wait(dev, library):
    dev.load(library, signatures=SIGNATURES)["fail_later"](size=1)
    with pytest.raises(anydev.LaunchError, match="too late"):
        dev.sync()
    dev.sync()


def test_missing_files_and_functions(dev, library):
    with pytest.raises(anydev.ModuleError, match="absent"):
        dev.load(library.with_name("absent.so"))
    with pytest.raises(anydev.ModuleError, match="report"):
        dev.load(library)["malloc"]


def test_an_unresolved_symbol_is_named(dev, tmp_path):
    path = build_c(tmp_path / "k.so", "void nowhere(void); void k(void) { nowhere(); }")
    with pytest.raises(anydev.ModuleError, match="nowhere"):
        dev.load(path)["k"]


def test_another_libsycl_is_refused_before_anything_loads(dev, tmp_path):
    old = build_c(tmp_path / "libsycl.so.5", "void old(void) {}", "-Wl,-soname,libsycl.so.5")
    path = build_c(tmp_path / "k.so", "void old(void); void k(void) { old(); }", old)
    with pytest.raises(anydev.ModuleError, match=r"against libsycl\.so\.5, and dpctl uses libsycl"):
        dev.load(path)


def test_a_library_finds_its_neighbours(dev, tmp_path):
    near = build_c(
        tmp_path / "libnear.so", "int near(void) { return 7; }", "-Wl,-soname,libnear.so"
    )
    text = (
        "int near(void); void k(void *queue, R grid, R block, int ***args) { **args[0] = near(); }"
    )
    text = "typedef struct { long n[3]; } R; " + text
    path = build_c(tmp_path / "k.so", text, near, "-Wl,-rpath,$ORIGIN")
    out = dev.empty(1, "int32", scope="host")
    dev.load(path)["k"](out, size=1)
    assert out.numpy().tolist() == [7]


@pytest.mark.parametrize("share", [0.0001, 0.01, 0.5, 0.999])
def test_a_truncated_library_is_refused(dev, library, share):
    data = library.read_bytes()
    with pytest.raises(anydev.ModuleError):
        dev.load(data[: int(len(data) * share)], "shared-library")


def test_a_library_for_another_machine_is_refused(dev, library):
    data = bytearray(library.read_bytes())
    data[18] = 183
    with pytest.raises(anydev.ModuleError, match="AARCH64"):
        dev.load(bytes(data))
