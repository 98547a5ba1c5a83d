"""Build options, messages, extreme sizes, and habits that GPUs forgive."""

import ctypes
import mmap

import numpy as np
import pytest
from compiler.corpus import body
from numpy.testing import assert_array_equal

import anydev

IDS = np.arange(64)


def test_defines_and_include_folders_in_either_spelling(target, tmp_path):
    (tmp_path / "scale.h").write_text("#define SCALE (A * B)\n")
    options = ["-DA=2", "-D", "B=3", "-I", str(tmp_path), "-DC", "-U", "C", "-cl-std=CL1.1"]
    before = '#include <scale.h>\n#ifdef C\n#error "-U"\n#endif\n'
    out = body(target, "o[i] = SCALE + __OPENCL_C_VERSION__;", before=before, options=options)
    assert out[0] == 116


@pytest.mark.parametrize(
    ("option", "expression"),
    [
        ("-cl-fast-relaxed-math", "__FAST_RELAXED_MATH__ + (int)round(log(exp(2.0f + o[i])))"),
        ("-cl-mad-enable", "mad(o[i] + 1.0f, 2, 1)"),
        ("-cl-single-precision-constant", "sizeof 1.0 - 1"),
        ("-cl-opt-disable", "3"),
    ],
)
def test_build_options(target, option, expression):
    assert body(target, f"o[i] = {expression};", options=[option])[5] == 3


@pytest.mark.parametrize(
    ("before", "text", "options", "message"),
    [
        ("", "o[i] = missing;", [], r"<source>:2:8: error: use of undeclared identifier"),
        ("", "int unused = 1.5;", ["-Werror"], r"<source>:2:\d+: error"),
        ("", "", ["-cl-fastest"], "Unknown OpenCL C option '-cl-fastest'"),
        ("", "", ["-D"], "-D needs a value"),
        ("int g(int); int f(int x) { return g(x); } int g(int x) { return f(x); }",
         "o[i] = f(i);", [], "recursion, but f calls g calls f"),
        ("kernel void again(global int* o) { again(o); }", "", [], "but again calls again"),
        ("kernel void absent(void);", "absent();", [], "No definition of absent:"),
        ("extern constant int far;", "o[i] = far;", [], "far is declared but never defined"),
        ("", '__asm__ volatile("exit;");', [], "Inline assembly"),
    ],
)  # fmt: skip
def test_what_cannot_compile_says_why(before, text, options, message):
    with pytest.raises(anydev.CompileError, match=message):
        body("host", text, before=before, options=options)


def test_a_private_array_larger_than_any_stack():
    text = "int a[4000000]; for (int j = 0; j < 4000000; j += 1000) a[j] = j + i;"
    assert_array_equal(body("host", text + "o[i] = a[o[i] + 3000];")[:64], IDS + 3000)


def test_large_private_and_local_arrays_across_a_barrier():
    text = """
        local int all[200000];
        int mine[50000];
        mine[o[i] + 49999] = all[i * 3000] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        o[i] = 2 * mine[o[i] + 49999] + all[(63 - i) * 3000];"""
    assert_array_equal(body("host", text)[:64], IDS + 63)


def test_large_structs_are_returned(target):
    before = """
        typedef struct { char tag; int a[3000]; } S;
        S make(int j) { S s; s.tag = j; for (int q = 0; q < 3000; q++) s.a[q] = q + j; return s; }
        S again(void) { return make(get_global_id(0)); }"""
    out = body(target, "o[i] = again().a[o[i] + 3] + make(1).tag;", before=before)
    assert_array_equal(out[:64], IDS + 4)


def test_calls_that_would_multiply_when_inlined():
    levels = (f"int f{n + 1}(int x) {{ return f{n}(x) + f{n}(1); }}" for n in range(16))
    before = "int f0(int x) { return x; }" + "".join(levels)
    assert_array_equal(body("host", "o[i] = f16(i);", before=before)[:64], IDS + 2**16 - 1)


def test_division_by_zero_does_not_trap():
    text = "o[i] = 1 | i / o[64] + INT_MIN / (o[65] - 1) + (long)i % o[66] + i % o[i];"
    assert body("host", text)[:64].all()


def test_division_by_a_shared_divisor(target):
    kernel = anydev.device(target).compile("""
        kernel void k(global long* out, global const long* in, long d) {
            size_t i = get_global_id(0);
            long x = in[i];
            vstore8((long8)(x / d, x % d, (ulong)x / d, (ulong)x % d, (int)x / (int)d,
                            (int)x % (int)d, (uint)x / (uint)d, (uint)x % (uint)d), i, out);
        }""")["k"]
    words = np.random.default_rng(0).integers(-(2**63), 2**63, 32)
    x, out = np.concatenate([words, words >> 32, IDS]), np.zeros((128, 8), np.int64)
    for d in (1, 2, 64, 2**30, 3, -4, -(2**31), 2**40 + 8):
        kernel(out, x, d, size=128)
        for column, kind in enumerate((np.int64, np.uint64, np.int32, np.uint32)):
            a, b = x.astype(kind), np.array(d).astype(kind)
            assert_array_equal(out[:, 2 * column].astype(kind), (a - np.fmod(a, b)) // b)
            assert_array_equal(out[:, 2 * column + 1].astype(kind), np.fmod(a, b))


def test_work_items_that_returned_are_left_out_of_later_barriers(target):
    text = """
        local int s[64];
        if (i >= 40) return;
        s[i] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        o[i] = s[39 - i] + 1;"""
    assert_array_equal(body(target, text)[:64], np.maximum(40 - IDS, 0))


def test_a_reduction_that_counts_on_warps_of_32(target):
    text = """
        volatile local int s[64];
        s[i] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < 32) for (int reach = 32; reach; reach /= 2) s[i] += s[i + reach];
        if (i == 0) *o = *s;"""
    assert body(target, text)[0] == IDS.sum()


def test_a_spin_lock_within_a_group():
    assert body("host", "while (atomic_xchg(o + 1, 1)); ++*o; atomic_xchg(o + 1, 0);")[0] == 64


@pytest.mark.parametrize("block", [(1, 1), (3, 2), (16, 4), (24, 1)])
def test_groups_that_run_as_one_row_keep_their_ids_and_sizes(block):
    kernel = anydev.device("host").compile("""
        kernel void k(global int* o) {
            int i = get_global_id(1) * get_global_size(0) + get_global_id(0);
            o[i] += i * 100 + get_local_size(0) + get_num_groups(1);
        }""")["k"]
    out = np.zeros(4 * 4800, np.int32)
    kernel(out, size=(4800, 4), block=block)
    assert_array_equal(out, np.arange(out.size) * 100 + block[0] + 4 // block[1])


@pytest.mark.parametrize("block", [(1, 5, 2), (2, 3, 4), (4, 2, 1), (5, 2, 3)])
def test_short_rows_have_scalar_code_that_keeps_ids_and_values_across_a_barrier(block):
    module = anydev.device("host").compile("""
        kernel void k(global int* o) {
            local int s[32];
            int l = get_local_id(2) * get_local_size(1) + get_local_id(1);
            int n = get_local_size(0) * get_local_size(1) * get_local_size(2);
            l = l * get_local_size(0) + get_local_id(0);
            o += get_group_id(0) * n;
            int mine = s[l] = o[l];
            barrier(CLK_LOCAL_MEM_FENCE);
            o[l] = 100 * mine + s[n - 1 - l] - get_local_id(0);  // Not only a linear id.
        }""")
    assert b"_k.narrow" in module.binary
    given = np.arange(3 * np.prod(block), dtype=np.int32).reshape(3, -1)
    module["k"](out := given.copy(), grid=3, block=block)
    assert_array_equal(out, 100 * given + given[:, ::-1] - given % block[0])


@pytest.mark.parametrize(("kind", "dtype"), [("uchar", "u1"), ("ushort", "u2"), ("uint", "u4")])
def test_vectors_never_reach_past_the_ends_of_a_buffer(kind, dtype):
    pages = np.frombuffer(mmap.mmap(-1, 3 * mmap.PAGESIZE), dtype).reshape(3, -1)
    for page in pages[::2]:
        address, no_access = ctypes.c_void_p(page.ctypes.data), 0
        assert ctypes.CDLL(None).mprotect(address, mmap.PAGESIZE, no_access) == 0
    data, n = pages[1], pages.shape[1]
    data[:] = np.arange(n) % 61
    kernel = anydev.device("host").compile(f"""
        kernel void k(global int* o, global const {kind}* p, int n) {{
            int i = get_global_id(0);
            if (i >= 3 && i < n + 3) o[i] += p[i - 3] + p[n + 2 - i];
            if (i < n / 4) o[i] += p[4 * i + 3];
        }}""")["k"]
    out = np.zeros(n + 3, np.int32)
    kernel(out, data, n, cover=n + 3)
    expected = np.concatenate([[0, 0, 0], data + data[::-1]])
    expected[: n // 4] += data[3::4]
    assert_array_equal(out, expected)


def test_a_fault_in_the_vectoriser_leaves_scalar_code_and_a_warning(monkeypatch, in_process):
    monkeypatch.setattr("anydev_clc.outputs.cpu.widths.vectorize", lambda *_: "define nonsense")
    with pytest.warns(UserWarning, match="could not vectorise"):
        assert_array_equal(body("host", "o[i] = 77 * i;")[:64], 77 * IDS)


def test_very_long_straight_code_in_a_loop():
    steps = "".join(f"x = (x ^ x >> 7) * {2 * n + 3};" for n in range(300))
    out = body("host", f"uint x = i; for (int k = o[i]; k < 2; k++) {{ {steps} }} o[i] = x;")
    x = IDS.astype(np.uint32)
    for n in [*range(300)] * 2:
        x = (x ^ x >> 7) * np.uint32(2 * n + 3)
    assert_array_equal(out[:64].view(np.uint32), x)


@pytest.mark.gpu
def test_inline_ptx():
    out = body("cuda", '__asm__("mov.u32 %0, %%laneid;" : "=r"(o[i]));')
    assert_array_equal(out[:64], IDS % 32)


def test_what_has_no_effect_is_in_the_log_but_is_no_error():
    source = "#pragma acc kernels\nkernel void k() {\n#pragma omp parallel\n{}}"
    dev, options = anydev.device("host"), ["-Werror -cl-denorms-are-zero -cl-nv-verbose"]
    log = dev.compile(source, options=options).log
    assert all(word in log for word in ("pragma acc", "pragma omp", "denorms", "nv-verbose"))
    assert not dev.compile(source, options=[*options, "-w"]).log


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("device", ["host", "host-debug"])
def test_any_memory_may_be_cast_to_a_wide_vector(device, optimize):
    source = """
        constant char TABLE[80] = {9, 1, 2};
        typedef struct { long8 v; } Wide;
        __attribute__((noinline)) void put(global Wide* to, Wide value) { *to = value; }
        kernel void k(global char* o, global const char* in, local char* x, local char* s, int n) {
            char own[80] = {0};
            *(local long8*)s = *(global const long8*)in;
            barrier(CLK_LOCAL_MEM_FENCE);
            *(long8*)(own + n) = *(local long8*)s + *(constant long8*)(TABLE + n);
            barrier(CLK_LOCAL_MEM_FENCE);
            put((global Wide*)o, *(Wide*)(own + n));
        }"""
    kernel = anydev.device(device).compile(source, optimize=optimize)["k"]
    locals_ = anydev.Local(1, "int8"), anydev.Local(64, "int8")
    for start in range(0, 64, 7):
        out, given = np.zeros(128, np.int8)[start:][:64], np.arange(128, dtype=np.int8)[start:][:64]
        kernel(out, given, *locals_, 1, size=1, block=1)
        assert_array_equal(out, given + np.int8([1, 2] + [0] * 62))
