"""Folding values into CUDA C++ with NVRTC. Only the tests of results need a GPU."""

import functools
import re
import struct
from pathlib import Path

import numpy as np
import pytest
from backends.cuda.samples import KERNELS, build, by_name
from support.folding import is_folded, passing_zeros

from anydev.plugin import Specialization, UnsupportedError
from anydev_cuda import nvrtc
from anydev_cuda.formats import ptx
from anydev_cuda.formats.cubin import Cubin

FOLDING = (KERNELS / "folding.cu").read_text()
NAMES = ("stepped<short, 2 * 6>", "packed<int, short>")
BENCHMARK = Path(__file__).parents[3] / "benchmarks/specializing/kernels.cu"
# What each kernel stores if `n` is 100.
STORED = {
    "hidden": 101, "inlined": 102, "twin(int*, int)": 103, "twin(int*, unsigned int)": 104,
    "shadowed": 105, "unmangled": 107, "v2::nameless": 108, "stepped<int, -9>": 91, "renamed": 110,
    NAMES[0]: 112,
}  # fmt: skip
EXACT = {
    "zero": np.float32(-0.0),
    "nan": np.uint32(0x7FA00123).view(np.float32),
    "tiny": np.float64(5e-324),
    "half": np.uint16(0xFE01).view(np.float16),
    "flag": np.True_,
    "wide": np.int64(-(2**63) + 5),
    "pair": np.int16([-2, 3]),
    "halves": np.float16([1.5, -0.0]),
    "padded": np.array((-7, 0.1), np.dtype([("tag", "i1"), ("weight", "f8")], align=True))[()],
}
EXACT_BITS = [
    int.from_bytes(each.tobytes(), "little")
    for each in (*[*EXACT.values()][:-1], *(EXACT["padded"][it] for it in ("tag", "weight")))
]
SHARING = """
    __device__ int counter;
    __constant__ int scale;
    __managed__ int managed;
    __constant__ const int blank[3] = {};
    __device__ const volatile int changing[] = {1, 2, 3};
    struct Lazy { int key; mutable int uses; };
    __device__ const Lazy lazy[] = {{1, 2}, {3, 4}};
    __device__ int& slot() { static int value; return value; }
    __device__ __noinline__ int far() { return counter; }
    struct Shape { __device__ virtual int sides() { return 4; } };
    __device__ int one() { return 1; }
    struct Box { int items[40]; };

    __global__ void counts(int* out, int n) { *out = far() + n; }
    __global__ void scales(int* out, int n) { *out = scale * n; }
    __global__ void manages(int* out, int n) { managed = n; }
    __global__ void looks(int* out, int n) { *out = blank[*out] * n; }
    __global__ void watches(int* out, int n) { *out = changing[*out] * n; }
    __global__ void uses(int* out, int n) { lazy[*out].uses = n; }
    __global__ void tallies(int* out, int n) { *out = lazy[*out].uses * n; }
    __global__ void writes(int* out, int n) { slot() = n; }
    __global__ void reads(int* out, int n) { *out = slot() + n; }
    __global__ void makes(Shape* out, int n) { new (out + n) Shape; }
    __global__ void asks(Shape* out, int n) { *(int*)out = out[n].sides(); }
    __global__ void points(int (**out)(), int n) { out[n] = one; }
    #define IN_PLACE const __grid_constant__
    __global__ void locates(const Box** out, int n, IN_PLACE Box box) { out[n] = &box; }
    __device__ int* row() { static int values[8] = {1, 2, 3}; return values; }
    __global__ void leaks(int** out, int n) { *out = row() + n; }
    __global__ void peeks(int* out, int n) { *out = row()[*out] + n; }
    __global__ void apart(int* out, int n) { *out = n; }
"""


@functools.cache
def _kernels(text, **settings):
    return by_name(build(text, "ptx", **settings).kernels)


def fold(text, name, values, block=None, format="ptx", **settings):
    kernel = _kernels(text, **settings)[name]
    fixed = tuple(
        (at, value if isinstance(value, bytes) else np.array(value, each.dtype.base).tobytes())
        for at, each in enumerate(kernel.parameters)
        if (value := values.get(each.name)) is not None
    )
    assert len(fixed) == len(values)
    wanted = Specialization(kernel=kernel, values=fixed, block=block)
    code = build(text, format, specialization=wanted, **settings)
    assert [(it.name, it.parameters) for it in code.kernels] == [(name, kernel.parameters)]
    assert code.variables == ()
    return code


def function(code, name=None):
    kernel = by_name(code.kernels)[name] if name else code.kernels[0]
    return ptx.split(code.data.decode())[0][kernel.symbol]


def folded(name, values, block=None):
    return function(fold(FOLDING, name, values, block, names=NAMES))


def loaded(body):
    """List the positions of the parameters that are still read."""
    return sorted({int(at) for at in re.findall(r"_param_(\d+)", body)})


def stored(body):
    """List the constants that a kernel stores."""
    moved = dict(re.findall(r"mov\.\w+\s+(%\w+), (-?\d+);", body))
    found = []
    for bits, lanes in re.findall(r"st\.global\S*\.\D(\d+)\s+\S+, \{?([^;}]+)", body):
        words = (int(moved.get(it, it)) % 2 ** int(bits) for it in lanes.split(", "))
        found.append(sum(word << int(bits) * at for at, word in enumerate(words)))
    return found


@pytest.mark.parametrize("name", STORED)
def test_the_right_kernel_is_found_however_it_is_declared(name):
    assert stored(folded(name, {"n": 100}).body) == [STORED[name]]


LIMITED = """
    __global__ void mask(unsigned* out, int n) { *out = (1u << n) - 1; }
    __global__ void wide(unsigned long long* out, unsigned char n) { *out = *out >> (8 * n); }
    __global__ void rest(unsigned* out, short2 n) { *out = *out >> (32 - n.y) | n.x; }
    __global__ void step(int* out, int n) { *out = *out / (n / 2 - 1); }
    __global__ void cast(unsigned* out, double n) { *out = n; }
"""


@pytest.mark.parametrize(
    ("name", "safe", "unsafe"),
    [
        ("mask", 31, 32),
        ("mask", 0, -1),
        ("wide", 7, 8),
        ("rest", (0, 1), (1, 0)),
        ("step", 8, 3),
        ("cast", -0.5, -1),
        ("cast", 2**32 - 1, np.nan),
    ],
)
def test_a_value_that_would_be_undefined_as_a_constant_is_passed(name, safe, unsafe):
    if name == "rest":
        safe, unsafe = np.int16(safe).tobytes(), np.int16(unsafe).tobytes()
    assert loaded(function(fold(LIMITED, name, {"n": safe})).body) == [0]
    assert loaded(function(fold(LIMITED, name, {"n": unsafe})).body) == [0, 1]


def test_a_loop_in_a_macro_s_kernel_is_gone():
    body = folded("pasted_sum", {"n": 7}).body
    assert ", 91;" in body and "bra" not in body


@pytest.mark.parametrize(
    ("name", "values", "left"),
    [
        ("outer::inner::scoped", {"n": 1}, [0, 2]),
        (NAMES[1], {"n": 1, "arg3": 2}, [0, 2]),
        ("looked_up", {"n": 1}, [0]),
    ],
)
def test_only_the_other_parameters_are_read(name, values, left):
    assert loaded(folded(name, values).body) == left


def test_values_are_exact_to_the_bit():
    body = folded("exact", {name: it.tobytes() for name, it in EXACT.items()}).body
    assert stored(body) == EXACT_BITS


def test_objects_are_neither_constructed_nor_destroyed():
    values = {name: struct.pack("i", 10**at) for at, name in enumerate("abc")}
    body = folded("objects", values).body
    assert stored(body) == [111] and "trap" not in body


def test_a_struct_that_is_indexed_at_run_time_stays_a_parameter():
    body = folded("indexed", {"n": 3, "table": bytes(range(132))}).body
    assert loaded(body) == [0, 2] and ".local" not in body


def test_a_grid_constant_keeps_its_address():
    text = """
        struct alignas(64) Map { char bytes[128]; };
        template <class T, int N> struct Of { T items[N]; };
        __global__ void k(int* const __grid_constant__ out, const __grid_constant__ Map map,
                          const __grid_constant__ short n, __grid_constant__ const Of<int, 2> of) {
            asm volatile("prefetch.tensormap [%0];" :: "l"(&map));
            *out = n + of.items[1];
        }"""
    body = function(fold(text, "k", {"n": 40, "of": struct.pack("2i", 1, 2)})).body
    assert (stored(body), loaded(body)) == ([42], [0, 1])
    assert "cvta.param" in body and ".local" not in body
    body = function(fold(text, "k", {"map": bytes(128)})).body
    assert "cvta.param" in body and ".local" not in body


def test_shared_memory_printing_and_launch_bounds_are_kept():
    made = folded("staged", {"n": 3}, (32, 1, 1))
    assert made.directives.split() == [".maxntid", "128,", "1,", "1", ".minnctapersm", "2"]
    assert loaded(made.body) == [0]
    assert "vprintf" in made.body and "assertfail" not in made.body


BLOCKED = """
    __device__ int place() { return threadIdx.z * 1000 + blockDim.x * blockDim.y; }
    __global__ void ATTRIBUTES k(int* out) { const int blockDim = place(); *out = blockDim; }
"""


@pytest.mark.parametrize(
    ("attributes", "options", "directives"),
    [
        ("", (), ".maxntid 96, 1, 1"),
        ("", ("--maxrregcount=32",), ""),
        ("__maxnreg__(40)", (), ".maxnreg 40"),
        (
            "__launch_bounds__(512, 1, 4)",
            (),
            ".maxntid 512, 1, 1 .minnctapersm 1 .maxclusterrank 4",
        ),
        (
            "__cluster_dims__(2)",
            (),
            ".maxntid 96, 1, 1 .explicitcluster .reqnctapercluster 2, 1, 1",
        ),
    ],
)
def test_the_block_is_folded_and_bounds_a_kernel_with_no_limits(attributes, options, directives):
    text = BLOCKED.replace("ATTRIBUTES", attributes)
    made = function(fold(text, "k", {}, (32, 3, 1), options=options))
    assert stored(made.body) == [96]
    assert sorted(made.directives.split()) == sorted(directives.split())


def test_the_compiler_for_blackwell_and_a_kernel_with_no_parameters():
    if nvrtc._version() < (12, 8):
        pytest.skip("this NVRTC is older than Blackwell")
    text = "__global__ void k() { if (blockDim.y != 3) __trap(); }"
    made = function(fold(text, "k", {}, (32, 3, 1), arch="sm_100"))
    assert ".maxntid 96" in made.directives and "trap" not in made.body


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("stencil", {"x_stride": 1, "y_stride": 640}),
        ("batched_product", {"order": 4}),
        ("convolution", {"radius": 2}),
        ("nbody", {"screened": 0, "softening": 0.25}),
    ],
)
def test_the_code_is_that_of_the_same_values_in_macros(name, values):
    def operations(body):
        return sorted(re.findall(r"^\s*(?:@\S+\s+)?([a-z][\w.]*)", body, re.MULTILINE))

    text = BENCHMARK.read_text()
    macros = dict.fromkeys(re.findall(r"FIXED\(\w+ (\w+)\)", text), "1") | {"BY_DEFINES": "1"}
    macros |= {key: f"{it}f" if isinstance(it, float) else str(it) for key, it in values.items()}
    twin = function(build(text, "ptx", defines=tuple(macros.items())), name)
    assert operations(function(fold(text, name, values)).body) == operations(twin.body)


@pytest.mark.parametrize("scope", ['extern "C"', "namespace"])
def test_just_the_restricted_pointers_are_read_through_the_constant_cache(scope):
    text = """
        #define APART __restrict
        typedef const short* const __restrict__ Shorts;
        %s { __global__ void k(int* out, const int* APART a, Shorts b, const float* volatile c,
                               const double* d, int n) {
            for (int i = threadIdx.x; i < *out; i += n) out[i] = *a++ + b[i] + c[i] + d[i];
        } }"""
    body = function(fold(text % scope, "k", {"n": 32})).body
    assert {*re.findall(r"ld\.global\.nc\.\D(\d+)", body)} == {"16", "32"}
    assert not re.search(r"ld\.global\.nc\.f", body)


def test_restrict_and_textures_keep_their_loads():
    text = """
        __global__ void k(float* __restrict__ y, const float* __restrict__ x,
                          cudaTextureObject_t texture, int n) {
            for (int i = 0; i < n; i++) y[i] = x[0] + tex1Dfetch<float>(texture, i);
        }"""
    code = fold(text, "k", {"n": 3})
    assert re.findall(r"ld\.global\S*", function(code).body)[0].startswith("ld.global.nc")
    assert function(code).body.count("ld.global") == 1
    assert code.kernels[0].extra["linear_textures"] == [2]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("counts", "variable counter"),
        ("scales", "variable scale"),
        ("manages", "variable managed"),
        ("looks", "variable blank"),
        ("watches", "variable changing"),
        ("tallies", "variable lazy"),
        ("writes", "variable .*slot"),
        ("reads", "variable .*slot"),
        ("peeks", "variable .*row"),
        ("makes", "function pointers"),
        ("asks", "function pointers"),
        ("points", "function pointers"),
        ("locates", "address of a __grid_constant__"),
    ],
)
def test_a_kernel_that_needs_its_module_is_refused(name, cause):
    with pytest.raises(UnsupportedError, match=f"into {name}, since .*{cause}"):
        fold(SHARING, name, {"n": 1})


def test_a_kernel_that_reaches_no_variable_is_alone_in_its_cubin():
    code = fold(SHARING, "apart", {"n": 1}, format="cubin")
    symbols = [it.symbol for it in Cubin(code.data).describe()[0] if it.parameters]
    assert symbols == [code.kernels[0].symbol]


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        ("__device__ char room[1 << 25]; __global__ void", {}, "second copy of 33,554,432 bytes"),
        ("__global__ void", {"optimize": False}, "without optimisation"),
        ("__global__ void", {"options": ("-std=c++03",)}, "cannot be called as a device function"),
        # `::k` finds the device function.
        (
            "__device__ void k(int*, int) {} namespace { __global__ void",
            {},
            "means another function",
        ),
    ],
)
def test_other_refusals_say_why(text, settings, cause):
    text += " k(int* out, int n) { *out = n; }" + "}" * ("namespace" in text)
    with pytest.raises(UnsupportedError, match=cause):
        fold(text, "k", {"n": 1}, **settings)


def test_a_kernel_in_a_header_with_macros_of_common_names(tmp_path):
    (header := tmp_path / "kernel.h").write_bytes(
        b"\xef\xbb\xbf__global__ void k(int* out, int n) { *out = n * N; }"
    )
    text = '#include "kernel.h"\n#define global\n#define x\n#define memcpy\n// ends in \\\n'
    defines = (("N", "2"),)
    settings = {"include_dirs": (str(tmp_path),), "defines": defines, "options": ("-std=c++11",)}
    code = fold(text, "k", {"n": 21}, (1, 1, 1), **settings)
    assert (stored(function(code).body), code.dependencies) == ([42], (str(header),))


@pytest.mark.parametrize(
    ("language", "rest"),
    [
        ("hip", ""),
        ("cuda", "__global__ void other(uint* out) { *out = M_E; }"),
        ("cuda", "#include <iostream>\nint main() { k<<<1, 1>>>(0, 0); std::cout << 1; }"),
    ],
    ids=["hip", "implicit", "host code"],
)
def test_sources_that_must_be_adapted(language, rest):
    text = f"__global__ void k(int* out, int n) {{ *out = n * blockDim.x; }}\n{rest}\n"
    code = fold(text, "k", {"n": 21}, (2, 1, 1), language=language)
    assert (stored(function(code).body), code.dependencies) == ([42], ())


@pytest.fixture(scope="module")
def forms(dev):
    return dev.compile(FOLDING, "cuda", names=NAMES)


def _result(dev, kernel, *args, dtype="i4", **shape):
    out = dev.zeros(32, dtype)
    kernel(out, *args, size=32, **shape)
    return out.numpy().tolist()


def _specialized(kernel, values):
    special = kernel.specialize(values, block=32)
    assert is_folded(special)
    return passing_zeros(special)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "name", [*STORED, "pasted_sum", "staged", "looked_up", "indexed", NAMES[1]]
)
def test_results_are_the_plain_kernel_s(dev, forms, name):
    kernel, shared = forms[name], 128 * (name == "staged")
    rest = [np.ones((), each.dtype)[()] for each in kernel.signature[2:]]
    expected = _result(dev, kernel, 5, *rest, block=32, shared=shared)
    assert any(expected)
    assert _result(dev, _specialized(kernel, {"n": 5}), *rest, shared=shared) == expected


@pytest.mark.gpu
def test_results_are_exact_to_the_bit(dev, forms):
    found = _result(dev, _specialized(forms["exact"], EXACT), dtype="u8")
    assert found[: len(EXACT_BITS)] == EXACT_BITS


@pytest.mark.gpu
def test_variables_stay_shared_and_do_not_hold_other_kernels_back(dev):
    module = dev.compile(SHARING, "cuda")
    _result(dev, module["writes"].specialize({"n": 40}))
    assert _result(dev, module["reads"].specialize({"n": 2}))[0] == 42
    assert _result(dev, _specialized(module["apart"], {"n": 7}))[0] == 7
