"""What no device of a target could load fails when its bundle is built."""

import pytest

import anydev
from anydev.cli import main

LOCAL = """kernel void k(global float* p) {
    local float tile[%d];
    tile[get_local_id(0)] = p[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    p[1] = tile[(int)p[2]];
}"""
BLOCK = "__attribute__((reqd_work_group_size(64, 32, 1))) kernel void k() {}"
PTX = ".version 7.0\n.target sm_%d\n.address_size 64\n.visible .entry k() { %s ret; }\n"
REFUSED = [
    ("cuda-sm_90", "k.cl", LOCAL % 16384, "65,536 bytes of local arrays"),
    ("cuda-sm_80", "k.cl", 'kernel void k() { __asm__ volatile("bogus;"); }', "bogus"),
    ("cuda-sm_80", "k.cl", "typedef struct { int v[1100]; } S; kernel void k(S s) {}", "parameter"),
    ("cuda-sm_80", "k.cl", BLOCK, "block of 2,048"),
    ("cuda-sm_80", "k.ptx", PTX % (52, "bogus;"), "bogus"),
    ("cuda-sm_80", "k.cubin", "\x7fELF" + "\0" * 90, "cubin"),
    ("host", "k.cl", LOCAL % 300_000, "1,200,000 bytes of local memory"),
    ("host", "k.cl", BLOCK, "block of 2,048"),
    ("host", "k.c", "int absent(void); int f(void) { return absent(); }", "absent"),
    ("host", "k.o", "\x7fELF" + "\0" * 9, "could not load"),
    (
        "opencl",
        "k.cl",
        "void absent(void); kernel void k() { absent(); }",
        "absent",
    ),
    ("sycl", "k.cl", "void f() { f(); } kernel void k() { f(); }", "recursion"),
]
ACCEPTED = [
    ("cuda-sm_90", "k.cl", LOCAL % 12288, []),
    ("cuda-sm_50", "k.cl", "kernel void k() { local int unused[20000]; }", []),
    ("cuda-sm_60", "k.ptx", PTX % (80, ""), []),
    ("cuda-sm_80", "k.ptx", (PTX % (80, "")).replace("7.0", "9.9"), []),
    ("host", "k.c", "int far(void); int f(void) { return far(); }", ["--option=-lelsewhere"]),
]


def build(folder, target, name, text, *more):
    (folder / name).write_text(text)
    return main(["build", str(folder / name), "--target", target, "-o", str(folder / "out"), *more])


@pytest.mark.parametrize(("target", "name", "text", "cause"), REFUSED, ids=range(len(REFUSED)))
def test_it_is_refused_with_the_cause(tmp_path, capsys, target, name, text, cause):
    assert build(tmp_path, target, name, text) == 1
    assert cause in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.parametrize(("target", "name", "text", "more"), ACCEPTED, ids=range(len(ACCEPTED)))
def test_what_some_device_could_load_is_built(tmp_path, target, name, text, more):
    assert build(tmp_path, target, name, text, *more) == 0
    assert (tmp_path / "out").stat().st_size


@pytest.mark.gpu
def test_all_of_the_allowed_local_memory_loads(tmp_path):
    build(tmp_path, "cuda-sm_75", "k.cl", LOCAL % 12288)
    assert anydev.device("cuda").load(tmp_path / "out")["k"].resources.shared_bytes == 48 << 10
