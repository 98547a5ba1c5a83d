"""A repeated `compile` or `load` shares loaded code, and nobody can tell but by the time."""

import os
import pickle
import threading
from dataclasses import replace

import numpy as np
import pytest
from support import toy
from support.scripts import run_script

import anydev
from anydev.modules import recent
from anydev.plugin import hookimpl

STORE = "kernel void k(global int* y) { *y = VALUE; }"
COUNT = "kernel void k(global int* y) { *y = ++calls; }"
gpu = pytest.mark.gpu


class Stateless(toy.Backend):
    variables = ()

    @hookimpl
    def anydev_load_module(self, code):
        return replace(super().anydev_load_module(code), variables=self.variables, stateless=True)


@pytest.fixture
def backend(plug):
    return plug(Stateless(), "toy")


@pytest.fixture
def dev(backend):
    return anydev.device("toy")


def value(module):
    y = module.device.zeros(1, "int32")
    module["k"](y, size=1)
    return int(y.numpy()[0])


def test_the_same_request_loads_once_and_counts_as_a_hit(dev, backend, tmp_path):
    (tmp_path / "k.toy").write_text("b 4")
    for _ in range(3):
        dev.compile("a 4", "toy", defines={"N": 1}, options="-O1")["a"]
        dev.load(tmp_path / "k.toy")["b"]
    assert len(backend.loads) == 2
    assert dict(anydev.cache.stats()) == {"memory_hits": 4, "disk_hits": 0, "compiles": 2}


def test_code_that_lists_variables_is_never_shared(dev, backend):
    backend.variables = (anydev.plugin.Variable(name="table"),)
    first, second = dev.compile("a", "toy"), dev.compile("a", "toy")
    first.globals["table"].fill(1)
    assert not second.globals["table"].numpy().any()


def test_values_that_are_equal_in_python_but_not_in_c_differ(dev, backend):
    for each in (1, 1.0, 0.0, -0.0, "1u"):
        dev.compile("a", "toy", defines={"N": each})
    spelt = [code.source.defines[0][1] for code in backend.loads]
    assert spelt == ["1", "1.0", "0.0", "-0.0", "1u"]


def test_each_request_has_its_own_signatures(dev):
    for kind, dtype in [("int", "i4"), ("float", "f4")] * 2:
        kernel = dev.compile("a 4", "toy", signatures={"a": f"{kind} n"})["a"]
        assert kernel.signature[0].dtype == dtype


def test_unloading_one_module_spares_the_others(host):
    first, second = (host.compile(STORE, defines={"VALUE": 3}) for _ in range(2))
    dead, alive = first["k"], second["k"]
    assert (dead.module, alive.module) == (first, second)
    first.unload()
    with pytest.raises(anydev.ReleasedError):
        dead(host.zeros(1, "int32"), size=1)
    assert value(second) == value(host.compile(STORE, defines={"VALUE": 3})) == 3
    assert value(pickle.loads(pickle.dumps(second))) == 3


def test_unload_trim_and_release_let_the_code_go(dev, backend):
    module = dev.compile("a", "toy")
    kernel = module["a"]
    module.unload()
    dev.sync()
    assert (backend.live, kernel.name) == (0, "a")
    for ending in (dev.trim, dev.release):
        dev.compile("a", "toy")
        dev.sync()
        assert backend.live == 1
        ending()
        assert backend.live == 0


def test_a_kernel_whose_handle_is_out_is_not_shared_again(dev, backend):
    for _ in range(2):
        assert dev.compile("a", "toy")["a"].native
    assert len(backend.loads) == 2


def test_each_module_s_native_kernel_has_its_own_arguments():
    dev = anydev.device("opencl-pocl")
    import pyopencl as cl

    modules = [dev.compile("kernel void k(global int* y, int v) { *y = v; }") for _ in range(2)]
    results = [dev.zeros(1, "int32") for _ in modules]
    for number, (module, y) in enumerate(zip(modules, results, strict=True), 1):
        module["k"].native.set_args(y.native, np.int32(number))
    for module in modules:
        cl.enqueue_nd_range_kernel(dev.default_stream.native, module["k"].native, (1,), None).wait()
    assert [y.numpy()[0] for y in results] == [1, 2]


def test_a_loop_over_sources_keeps_few_and_spares_those_in_use(dev, backend):
    for _ in range(2):
        dev.compile("often", "toy")
    for number in range(100):
        dev.compile(f"k{number}", "toy")
    dev.compile("often", "toy")
    dev.sync()
    assert (len(backend.loads), backend.live) == (101, 9)


def test_repeated_sources_are_bounded_in_number_and_size(dev, backend, monkeypatch):
    monkeypatch.setattr(recent, "_MOST_REPEATED", 20)
    for number in [*range(20)] * 2:
        dev.compile(f"k{number}", "toy")
    backend.loads.clear()
    for number in range(20):
        dev.compile(f"k{number}", "toy")
    assert not backend.loads
    for number in [*range(40)] * 2:
        dev.compile(f"k{number}", "toy")
    dev.sync()
    assert backend.live <= 28
    dev.trim()
    monkeypatch.setattr(recent, "_MOST_BYTES", 5000)
    for number in range(8):
        dev.compile(f"{'k' * 1000}{number}", "toy")
    dev.sync()
    assert backend.live == 2


def test_clearing_the_cache_compiles_again(dev):
    dev.compile("a", "toy")
    anydev.cache.clear()
    dev.compile("a", "toy")
    assert dict(anydev.cache.stats()) == {"memory_hits": 0, "disk_hits": 0, "compiles": 1}


def test_another_compiler_or_version_compiles_again(dev, shout, plug):
    dev.compile("A", "shout")
    shout.version = "2"
    dev.compile("A", "shout")
    plug(type(shout)(), "later")
    dev.compile("A", "shout")
    assert anydev.cache.stats().compiles == 3


def test_an_observer_sees_every_load(dev, register):
    seen = []

    class Observer:
        @hookimpl(wrapper=True)
        def anydev_load_module(self, code):
            seen.append(code)
            return (yield)

    dev.compile("a", "toy")
    register(Observer(), "observer")
    for _ in range(2):
        dev.compile("a", "toy")
    assert len(seen) == 2


def test_a_file_that_only_the_compiler_knows_of_is_watched(dev, shout, tmp_path):
    for name in ("old", "new"):
        (tmp_path / "part").write_text(name)
        os.utime(tmp_path / "part", (0, 0))
        for _ in range(3):
            assert dev.compile("USE part", "shout", include_dirs=tmp_path).kernels == (name,)


def test_a_header_edited_during_the_compile_is_not_kept(dev, shout, tmp_path):
    header = tmp_path / "h"
    header.write_text("1")
    shout.meanwhile = lambda: header.write_text("2")
    dev.compile('#include "h"', "shout", include_dirs=tmp_path)
    header.write_text("1")
    dev.compile('#include "h"', "shout", include_dirs=tmp_path)
    assert anydev.cache.stats().compiles == 2


@pytest.mark.parametrize("target", ["host", "opencl-pocl", pytest.param("cuda", marks=gpu)])
def test_every_change_to_the_headers_is_seen(target, tmp_path):
    dev = anydev.device(target)
    early, link = tmp_path / "early", tmp_path / "current"
    for number in (1, 2):
        (tmp_path / f"v{number}/sub").mkdir(parents=True)
        (tmp_path / f"v{number}/sub/outer.h").write_text('#include "inner.h"')
        (tmp_path / f"v{number}/sub/inner.h").write_text(f"#define VALUE {number}")

    def found():
        source = f'#include "sub/outer.h"\n{STORE}'
        return {value(dev.compile(source, include_dirs=[early, link])) for _ in range(3)}

    link.symlink_to("v1")
    assert found() == {1}
    link.unlink()
    link.symlink_to("v2")
    assert found() == {2}
    inner = link / "sub/inner.h"
    before = inner.stat()
    inner.write_text("#define VALUE 3")
    os.utime(inner, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert found() == {3}
    inner.write_text("#define VALUE 34")
    assert found() == {34}
    (early / "sub").mkdir(parents=True)
    (early / "sub/outer.h").write_text("#define VALUE 5")
    assert found() == {5}
    (early / "sub/outer.h").unlink()
    assert found() == {34}


def test_the_working_directory_and_the_search_variables_count(dev, backend, tmp_path, monkeypatch):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "h").write_text(name)
        (tmp_path / name / "k.toy").write_text("same")
        monkeypatch.chdir(tmp_path / name)
        for _ in range(2):
            dev.compile('#include "h"', "toy")
            assert str(tmp_path / name) in repr(dev.load("k.toy"))
    monkeypatch.setenv("CPATH", str(tmp_path / "a"))
    dev.compile('#include "h"', "toy")
    assert anydev.cache.stats().compiles == len(backend.loads) == 5


def test_an_edited_or_removed_file_is_seen(dev, tmp_path):
    path = tmp_path / "k.toy"
    for name in ("a", "b", "bc"):
        path.write_text(name)
        os.utime(path, (0, 0))
        assert dev.load(path).kernels == dev.load(path).kernels == (name,)
    path.unlink()
    with pytest.raises(anydev.ModuleError, match="cannot read"):
        dev.load(path)


@pytest.mark.parametrize(
    ("target", "language", "source"),
    [
        ("host", "c", "int k(void) { static int calls; return ++calls; }"),
        ("host", "c++", "struct S { int n = 0; }; int k() { static S* s = new S; return ++s->n; }"),
    ],
)
def test_statics_start_afresh(target, language, source):
    dev = anydev.device(target)
    assert [dev.compile(source, language)["k"]() for _ in range(3)] == [1, 1, 1]


@pytest.mark.parametrize(
    ("target", "source", "keywords"),
    [
        ("opencl-intel", f"global int calls;\n{COUNT}", {"options": "-cl-std=CL2.0"}),
        ("sycl", f"global int calls;\n{COUNT}", {"options": "-cl-std=CL2.0"}),
        pytest.param(
            "cuda",
            "__global__ void k(int* y) { static int calls; *y = ++calls; }",
            {"language": "cuda"},
            marks=gpu,
        ),
    ],
)
def test_a_kernel_s_variables_start_afresh(target, source, keywords):
    dev = anydev.device(target)
    assert [value(dev.compile(source, **keywords)) for _ in range(3)] == [1, 1, 1]


def test_threads_compile_launch_and_unload_one_source(host, restless):
    results = []

    def work():
        for turn in range(60):
            module = host.compile(STORE, defines={"VALUE": 7})
            results.append(value(module))
            if turn % 20 == 0:
                module.unload()

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert np.array_equal(results, [7] * 240)


def test_a_forked_child_uses_what_its_parent_kept():
    printed = run_script(f"""
        import os, numpy as np, anydev
        dev, y = anydev.device("host"), np.zeros(1, "int32")
        dev.compile({STORE!r}, defines={{"VALUE": 9}})["k"]
        if not os.fork():
            dev.compile({STORE!r}, defines={{"VALUE": 9}})["k"](y, size=1)
            print(y[0], flush=True)
            os._exit(0)
        os.wait()
    """, quiet=False)  # fmt: skip
    assert printed.strip() == "9"
