"""NVRTC, and what is learnt from it. None of this needs a GPU."""

import ml_dtypes
import numpy as np
import pytest
from backends.cuda.samples import KERNELS, SCALE, basics, build, by_name, run_python

from anydev.plugin import CompileError
from anydev_cuda.formats.cubin import Cubin


@pytest.fixture(scope="module")
def typed():
    code = build((KERNELS / "types.cu").read_text(), "ptx", names=("variadic<int, float*>",))
    return {kernel.name: kernel.parameters for kernel in code.kernels}


@pytest.mark.parametrize("format", ["cubin", "ptx"])
def test_kernels_have_their_source_names(format):
    assert set(by_name(basics(format).kernels)) == {
        "saxpy", "weigh", "fill_late", "reverse", "poke", "physics::unpack", SCALE,
        "mark(float*)", "mark(double*)",
    }  # fmt: skip


def test_parameters_have_names_types_and_constness():
    parameters = by_name(basics().kernels)["saxpy"].parameters
    assert [(p.name, p.type_name, p.dtype, p.pointer, p.const) for p in parameters] == [
        ("y", "float*", "f4", True, False),
        ("x", "const float*", "f4", True, True),
        ("a", "float", "f4", False, False),
        ("n", "int", "i4", False, False),
    ]


def test_numbers_are_seen_through_typedefs_macros_and_enums(typed):
    assert [p.dtype for p in typed["numbers"]] == ["?", "i1", "u2", "i8", "u8", "f8", "u1", "i4"]
    assert typed["numbers"][2].name == "arg2"


def test_vectors_and_halves(typed):
    assert [(p.dtype.base, p.dtype.shape, p.alignment) for p in typed["vectors"]] == [
        ("f4", (3,), 4),
        ("f4", (4,), 16),
        ("u1", (2,), 2),
        ("f8", (2,), 16),
        ("f2", (), 2),
        ("f2", (2,), 4),
        (ml_dtypes.bfloat16, (), 2),
    ]


def test_struct_layouts(typed):
    derived, flags, either, z = typed["records"]
    fields = [("id", "i4"), ("weights", "f4", (2, 3)), ("next", "u8")]
    assert derived.dtype == np.dtype(fields, align=True)
    assert (flags.dtype, either.dtype, either.alignment) == ("V8", "V8", 8)
    assert (z.dtype, z.const) == ("complex64", True)


def test_pointers(typed):
    assert all(p.pointer for p in typed["pointers"])
    found = [(p.dtype and p.dtype.name, p.const) for p in typed["pointers"][2:]]
    assert [p.dtype for p in typed["pointers"][:2]] == [None, None]
    assert found == [("int32", True), ("uint64", False)]


def test_packs_and_anonymous_namespaces(typed):
    assert [(p.name, p.dtype) for p in typed["variadic<int, float*>"]] == [
        ("arg0", "i4"),
        ("arg1", "f4"),
    ]
    assert [p.name for p in typed["hidden"]] == ["callback", "first", "second"]


def test_variables_are_typed():
    found = {it.name: (it.dtype, it.shape) for it in basics().variables}
    assert found == {"weights": ("f4", (2, 2)), "counter": ("i4", ())}


def test_only_kernels_that_share_or_wait_are_cooperative():
    assert [it.name for it in basics().kernels if it.cooperative] == ["reverse"]


def test_a_barrier_in_a_called_function_counts():
    code = build("""
        __device__ __noinline__ void meet() { __syncthreads(); }
        __global__ void waits() { meet(); }
        __global__ void shuffles(int* p) { __syncwarp(); *p = __shfl_down_sync(~0u, *p, 1); }
    """)
    assert {it.name: it.cooperative for it in code.kernels} == {"waits": True, "shuffles": False}


def test_cooperative_groups_compile_and_leave_no_variables():
    code = build("""
        #include <cooperative_groups.h>
        __global__ void whole() { cooperative_groups::this_grid().sync(); }
        __global__ void part() { cooperative_groups::this_thread_block().sync(); }
    """)
    assert {it.name: dict(it.extra) for it in code.kernels} == {
        "whole": {"grid_sync": True},
        "part": {},
    }
    assert code.variables == ()


def test_types_come_from_symbols_if_the_debug_build_fails():
    (kernel,) = build("""
        #ifdef __CUDACC_DEBUG__
        #error not for debugging
        #endif
        __global__ void k(const double* x, short n) {}
    """).kernels
    assert [(p.name, p.dtype, p.const) for p in kernel.parameters] == [
        ("arg0", "f8", True),
        ("arg1", "i2", False),
    ]


@pytest.mark.parametrize("optimize", [True, False])
def test_headers_defines_and_awkward_paths(tmp_path, optimize):
    folder = tmp_path / "my café"
    (folder / "inner").mkdir(parents=True)
    files = [folder / "inner" / "real.h", folder / "inner" / "width.h", folder / "math.h"]
    files[0].write_bytes(b'\xef\xbb\xbf#include "width.h"\r\ntypedef WIDE real;')
    files[1].write_text("#define WIDE double\n")
    files[2].write_text("typedef short mine;\n")
    code = build(
        "#include HEADER\n#include <math.h>\n__global__ void k(real x, mine y) {}\n",
        name=str(folder / 'k "1".cu'),
        defines=(("HEADER", '"inner/real.h"'),),
        include_dirs=(str(folder),),
        optimize=optimize,
    )
    assert [(p.name, p.dtype) for p in code.kernels[0].parameters] == [("x", "f8"), ("y", "i2")]
    assert code.dependencies == tuple(map(str, files))


def test_the_user_may_choose_the_architecture():
    assert Cubin(build("__global__ void k() {}", options=("-arch=sm_86",)).data).sm == 86


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"name": "é.cu", "defines": (("NUMBER", "nonsense"),)}, r"é\.cu\(2\): error"),
        ({"options": ("--no-such-option",)}, "no-such-option"),
        ({"options": ("-dlto",)}, "makes no cubin"),
        ({"names": ("missing<float>",)}, "missing"),
        ({"arch": "sm_109"}, "cannot compile for sm_109.*needs newer CUDA wheels"),
        ({"arch": "sm_35"}, "cannot compile for sm_35. It knows .*sm_75"),
    ],
)
def test_failures_say_why(settings, said):
    with pytest.raises(CompileError, match=said):
        build("\n__global__ void k(NUMBER n) {}\n", **{"defines": (("NUMBER", "int"),), **settings})


def test_the_version_names_nvrtc_without_loading_it():
    printed = run_python("""
        import sys, anydev_cuda
        print(anydev_cuda.anydev_compilers()[0].version())
        assert not [name for name in sys.modules if name.startswith("cuda.bindings")]
    """)
    assert "nvrtc" in printed


def test_brackets_that_would_overflow_nvrtc_s_stack_are_refused():
    kernel = 'extern "C" __global__ void k(int* p) { *p = %s; } // %s'
    with pytest.raises(CompileError, match="100,001 deep, and the limit is 2,000"):
        build(kernel % ("(" * 100_000 + "1" + ")" * 100_000, ""))
    assert build(kernel % ("(" * 500 + "'('" + ")" * 500, "(" * 5000)).kernels


def test_an_openmp_pragma_is_in_the_log():
    source = "__global__ void k(int* p) {\n#pragma omp parallel for\nfor (; *p; p++) *p = 1; }"
    assert "#pragma omp" in build(source).log
