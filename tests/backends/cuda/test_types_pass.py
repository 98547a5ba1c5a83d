"""The compile for types skips the functions' code, and finds what a whole one would."""

import logging
import os
import time

import numpy as np
import pytest
from backends.cuda.samples import KERNELS, SCALE, build, by_name, run_python

from anydev.plugin import CompileError, compiler_worker
from anydev_cuda import nvrtc, running
from anydev_cuda.formats import bodies, symbols
from anydev_cuda.formats.cubin import Cubin

NAMES = {
    "awkward.cu": ("unbox<double>",),
    "basics.cu": (SCALE,),
    "types.cu": ("variadic<int, float*>",),
}


@pytest.fixture
def went_whole(caplog):
    caplog.set_level(logging.DEBUG, "anydev")
    return lambda: "bodies too" in caplog.text


@pytest.mark.parametrize("file", NAMES)
def test_it_agrees_with_a_compile_of_everything(file, monkeypatch, went_whole):
    text = (KERNELS / file).read_text()
    quick = build(text, "ptx", names=NAMES[file])
    assert not went_whole()
    monkeypatch.setattr(bodies, "unreachable", lambda text, in_macros: text)
    whole = build(text, "ptx", names=NAMES[file])
    assert (quick.kernels, quick.variables) == (whole.kernels, whole.variables)


def test_what_only_a_body_brings_about_is_known():
    code = build((KERNELS / "awkward.cu").read_text(), "ptx", names=NAMES["awkward.cu"])
    kernels, variables = by_name(code.kernels), by_name(code.variables)
    _, box, lazy = kernels["unbox<double>"].parameters
    assert (box.dtype, box.const, lazy.dtype) == (np.dtype([("items", "f8", 3)]), True, None)
    n, counted, wide, _ = kernels["later"].parameters
    assert (n.dtype, counted.dtype["by_line"].shape, wide.dtype) == ("i2", (56,), "f8")
    assert kernels["child<short>"].parameters[0].name == "only_named_in_a_body"
    assert [variables[name].shape for name in ("text", "raw", "table")] == [(17,), (16,), (2, 3)]


@pytest.mark.parametrize(
    "text",
    [
        "__global__ void __launch_bounds__(64) k(int a[2], S s = S(1)) {@ if (a) { f(); } }",
        "namespace n { struct alignas(8) S { int f() const noexcept {@ } }; }",
        'extern "C" { void f() {@ } }',
        "template <class T = int> auto f(T) -> decltype(g()) {@ } template <> int f<int>() {@ }",
        "struct S { S() : a(1) {@ } int operator[](int) {@ } };",
        "#define K(n) __global__ void n() {@ \\\n }\n#define LOOP while (1) {\nvoid f() {@ }",
        "constexpr int f() { if (1) { return 1; } } auto g = [](int) { }; int a[] = {f()};",
        '// void f() {\n/* void g() { */ auto s = R"(") void h() {)"; char c = \'{\'; i() {@ }',
    ],
)
def test_which_bodies_are_found(text):
    cut = bodies.unreachable(text.replace("@", "").encode()).decode()
    assert cut.replace("anydev_idle: goto anydev_idle;", "@") == text


def test_a_wrong_guess_falls_back_to_the_whole_source(went_whole):
    (kernel,) = build("""
        #define EARLY constexpr
        EARLY __device__ int length() { return 3; }
        struct Row { float v[length()]; };
        __global__ void k(Row row) {}
    """).kernels
    assert went_whole()
    assert kernel.parameters[0].dtype == np.dtype([("v", "f4", 3)])


INDEXED = """
    struct Table { int n, items[32]; };
    __global__ void k(int* out, Table table) { *out = table.items[threadIdx.x]; }
"""


def test_unoptimised_compiles_do_not_spoil_later_ones():
    printed = run_python(f"""
        from concurrent.futures import ThreadPoolExecutor
        from backends.cuda.samples import build

        build({INDEXED!r}, "ptx", optimize=False)
        with ThreadPoolExecutor(2) as pool:
            print([b".local" in it.data for it in pool.map(build, [{INDEXED!r}] * 4, ["ptx"] * 4)])
    """)
    assert printed == f"{[False] * 4}\n"


def test_symbols_from_processes_with_ids_of_other_lengths_are_matched():
    def symbol(digest, pid):
        scope = f"_GLOBAL__N__00000000_4_k_cu_{digest}_{pid}"
        return symbols.lasting(f"_ZN2v2{len(scope)}{scope}1kEPi")

    assert symbol("0badcafe", 9999) == symbol("deadbeef", 10000) == "_ZN2v2<GLOBAL__N_>1kEPi"


def test_optimising_under_debug_loses_no_names():
    assert build(INDEXED, "ptx", options=("--dopt=on",)).kernels[0].parameters[1].name == "table"


def test_a_worker_finds_headers_from_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "near").mkdir()
    (tmp_path / "near" / "real.h").write_text("typedef double real;")
    monkeypatch.chdir(tmp_path)
    code = build('#include <real.h>\nextern "C" __global__ void k(real x) {}', options=("-Inear",))
    assert code.kernels[0].parameters[0].name == "x"


def test_types_are_found_even_if_no_worker_can_start(monkeypatch):
    def refuse(module, function):
        raise CompileError("cannot run python")

    monkeypatch.setattr(running, "compiler_worker", refuse)
    monkeypatch.setattr(running.anydev_nvrtc, "run", in_another_process)
    assert build(INDEXED, "ptx").kernels[0].parameters[1].name == "table"


def in_another_process(request):
    """Stand in for a compile in this process, which would spoil it for the other tests."""
    module = "anydev_nvrtc" + ".unoptimised" * (b"-G" in request.options)
    with compiler_worker(module, "run_in") as run_in:
        return run_in(os.getcwd(), request)


def test_kernels_in_headers(tmp_path, went_whole):
    (tmp_path / "k.h").write_text("namespace { __global__ void k(const short* in) {} }")
    source = '#include "k.h"'
    code = build(source, name=str(tmp_path / "main.cu"))
    assert by_name(code.kernels)["k"].parameters[0].name == "in"
    assert not went_whole()


def test_the_two_compiles_need_not_start_in_the_same_second(monkeypatch):
    monkeypatch.setattr(bodies, "unreachable", lambda text, in_macros: time.sleep(1.1) or text)
    (kernel,) = build("namespace { __global__ void k(int* named) {} }").kernels
    assert kernel.parameters[0].name == "named"


def test_assembling_on_several_threads_gives_the_same_machine_code(monkeypatch):
    def machine_code():
        cubin = Cubin(build(text, options=("--ptxas-options=-O3",)).data)
        sections = (it for it in cubin._by_name.items() if it[0].startswith(".text."))
        return {name: cubin.data[it.offset : it.offset + it.size] for name, it in sections}

    kernel = "__global__ void k%d(float* p) { *p = powf(p[threadIdx.x], %d.5f) / p[1]; }\n"
    text = "".join(kernel % (at, at) for at in range(20))
    split = machine_code()
    monkeypatch.setattr(nvrtc, "_MANY_KERNELS", 100)
    assert len(split) == 20 and split == machine_code()


@pytest.mark.parametrize(
    "argument", ["int a; __device__ void f() { }", "CODE"], ids=["in place", "from a macro"]
)
def test_code_that_becomes_a_string_keeps_its_length(argument):
    code = build(f"""
        #define QUOTE(text) #text
        #define EXPAND(text) QUOTE(text)
        #define CODE int a; __device__ void f() {{ }}
        __device__ char text[] = EXPAND({argument});
    """)
    cubin = Cubin(code.data)
    (size,) = (size for name, *_, size in cubin._symbols() if name == "text")
    assert code.variables[0].shape == (size,)


@pytest.mark.parametrize("include", ['#include "up.h"', '#/**/include "t.h"', '%:include "t.h"'])
def test_both_compiles_read_the_same_headers(tmp_path, include):
    for name, text in {
        "real/first/up.h": '#include "../t.h"',
        "real/first/t.h": "typedef float real;",
        "real/t.h": "typedef float real;",
        "t.h": "typedef int real;",
        "second/t.h": "typedef int real;",
        "second/f.h": "__device__ void f() {}",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "link").symlink_to("real/first")
    text = f"""
        #include "f.h"
        #define UNUSED "{tmp_path}/second/t.h"
        {include}
        extern "C" __global__ void k(real a) {{}}
    """
    (kernel,) = build(text, include_dirs=(f"{tmp_path}/link", f"{tmp_path}/second")).kernels
    assert kernel.parameters[0].dtype == "float32"


def test_a_header_that_knows_its_place_is_not_moved(tmp_path):
    header = tmp_path / "k.h"
    header.write_text("__device__ char where[] = __FILE__; __global__ void k() {}")
    code = build('#include "k.h"', include_dirs=(str(tmp_path),))
    assert code.variables[0].shape == (len(bytes(header)) + 1,)


@pytest.mark.parametrize(
    ("before", "body", "stateless"),
    [
        ("", "*p = 1;", True),
        ("#include <stdint.h>\n#include <cooperative_groups.h>", "*p = 1;", True),
        ("#include <assert.h>", 'assert(p); printf("%f", sin(1.0 * *p));', True),
        ("", "int table[99] = {3, 1, 4, 1, 5, 9, 2, 6}; *p = table[*p];", True),
        ("", "static int calls; *p = ++calls;", False),
        ("__device__ int __reserved;", "*p = ++__reserved;", False),
        ("namespace cuda { __device__ int calls; }", "*p = ++cuda::calls;", False),
        ("namespace cuda::device { static __device__ int n; }", "++cuda::device::n;", False),
        ("namespace my::cuda::std { static __device__ int n; }", "++my::cuda::std::n;", False),
        ("template <class T> __device__ T calls = 1;", "*p = ++calls<int>;", False),
        ("__managed__ int calls;", "*p = ++calls;", False),
    ],
)
def test_variables_that_have_no_name_count_as_state(before, body, stateless):
    code = build(f"{before}\n__global__ void k(int* p) {{ {body} }}")
    assert Cubin(code.data).is_stateless() == stateless


@pytest.mark.parametrize("scope", ['extern "C"', "namespace"])
def test_kernels_whose_names_differ_only_in_a_hash_keep_their_own_types(scope):
    first, second = (f"k_{digest}_{os.getpid()}" for digest in ("0badcafe", "deadbeef"))
    text = f"__global__ void {first}(float x) {{}} __global__ void {second}(int n) {{}}"
    if scope == "namespace":  # where the types are part of the symbol, and only the names are not
        text = text.replace("int n", "float n")
    kernels = by_name(build(f"{scope} {{ {text} }}", name="k_0badcafe_1.cu").kernels)
    (x,), (n,) = kernels[first].parameters, kernels[second].parameters
    assert (x.name, x.dtype, n.name) == ("x", "f4", "n")
