"""What the host backend does alike on every system. The Arm and Windows rigs run this too."""

import ctypes
import math
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.scripts import run_script

import anydev
from anydev.plugin import Zig
from anydev_host import binaries, linking, systems

ON_LINUX = sys.platform == "linux"
COUNTER = "int calls; int count(void) { return ++calls; } float half(float x) { return x / 2; }"
SIGNATURES = {"count": "int ()", "half": "float (float x)"}


def shared_library(dev, source):
    return linking.link_object(systems.current(), dev.compile(source, "c").binary, [], [], [])


def test_the_device_describes_this_machine(dev):
    assert ("neon" in dev.features) == systems.architecture().startswith("aarch64")
    assert not ("neon" in dev.features and dev.features & {"sse41", "avx2", "avx512"})
    free, total = systems.current().machine.memory()
    assert 1 << 20 < free <= total and dev.limits.compute_units >= 1 and dev.name.strip()


def test_buffers_small_large_and_too_large(dev):
    for size in (1, 1000, 5 << 20):
        buffer = dev.zeros(size, "uint8")
        buffer[-1:].fill(7)
        assert buffer.native % 256 == 0 and buffer.numpy().sum() == 7
    with pytest.raises(anydev.OutOfMemoryError):
        dev.empty(1 << 50, "uint8")


def test_a_kernel_with_large_private_arrays_half_and_fma(dev):
    kernel = dev.compile("""
        #pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void f(global half* h, global double* d, int n) {
            float table[20000];
            for (int i = 0; i < n; i++) table[i] = i;
            size_t id = get_global_id(0);
            h[id] = (half)d[id] * h[id];
            d[id] = fma(d[id], d[id], -1.0) + table[n - 1 - id];
        }""")["f"]
    h, d = np.full(8, 3, "float16"), np.full(8, 1.5)
    kernel(h, d, 20000, size=8)
    assert h.tolist() == [4.5] * 8 and d.tolist() == [20000.25 - i for i in range(8)]


def test_kernels_and_functions_print():
    script = r'''
        import anydev
        dev = anydev.device("host")
        source = r"""
            kernel void f(long n) { printf("%ld %.2f %v2d %s\n", n, .5f, (int2)(1, 2), "a"); }"""
        dev.compile(source)["f"](2**40, size=1)
        dev.sync()
        source = '#include <stdio.h>\nvoid f(size_t n) { printf("%zu\\n", n); }'
        dev.compile(source, "c")["f"](2**41)
    '''
    assert run_script(script).split() == [str(2**40), "0.50", "1,2", "a", str(2**41)]


def test_the_debug_device_names_a_fault():
    dev = anydev.device("host-debug")
    kernel = dev.compile("kernel void f(global int* y) { y[get_global_id(0)] = 1; }")["f"]
    with pytest.raises(anydev.LaunchError, match=r"work-item \(4, 0, 0\).*offset 16"):
        kernel(dev.zeros(4, "int32"), size=5)


@pytest.mark.parametrize("optimize", [True, False])
def test_the_c_library(dev, optimize):
    source = """
        #include <assert.h>
        #include <complex.h>
        #include <fenv.h>
        #include <math.h>
        #include <setjmp.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        #include <time.h>
        #include <wchar.h>
        static int order(const void *a, const void *b) { return *(int *)a - *(int *)b; }
        void maths(double *y, double x, float f, double complex z) {
            int e;
            long double whole, l = x;
            *y++ = sin(x) + cos(x), *y++ = sinf(f) + cosf(f), *y++ = pow(x, f), *y++ = hypotf(f, 2);
            *y++ = frexpf(f, &e) + ldexpf(f, e), *y++ = sqrtl(l) + fabsl(-l), *y++ = expl(l);
            *y++ = modfl(l, &whole) + whole, *y++ = lgamma(x), *y++ = cabs(cexp(z) * z / (z + 1));
            *y++ = !!isnan(NAN * x) + 2 * !!isinf(x / 0) + 4 * !!signbit(-l) + 8 * isnormal(f);
            *y++ = lround(x) + fmod(x, 1), *y++ = erfl(l) + tanhl(l), *y++ = strtod("2.5", 0);
        }
        double round_up(double x) {
            fesetround(FE_UPWARD);
            volatile double result = rint(*(volatile double *)&x);
            fesetround(FE_TONEAREST);
            return result;
        }
        int text(int n) {
            char buffer[40];
            int values[2];
            snprintf(buffer, sizeof buffer, "%d %d", n, n - 5);
            char *copy = strdup(buffer);
            assert(copy && time(0) > 0);
            sscanf(copy, "%d %d", values, values + 1);
            free(copy);
            qsort(values, 2, sizeof(int), order);
            return values[0] * 100 + values[1];
        }
        int wide_text(int n) {
            wchar_t a[9], b[9];
            wmemset(a, L'x', n)[2] = L'y';
            wmemmove(wmemcpy(b, a, n), b + 1, n - 1);
            return (wmemchr(b, L'y', n) - b) * 10 + (wmemcmp(a, b, n) < 0);
        }
        static jmp_buf back;
        __attribute__((noinline)) static void leap(int n) { longjmp(back, n); }
        int jump(void) { switch (setjmp(back)) { case 0: leap(7); case 7: return 1; } return 0; }
        long long wide(long long a, long long b) { return (__int128)a * a / b; }
        int sizes(long a, long double b) { return (a == -1 && b == 0.5) * 100 + sizeof a; }
    """
    module, y = dev.compile(source, "c", optimize=optimize), np.zeros(14)
    x, f, z = 2.25, 1.5, 1 + 2j
    module["maths"](y, x, f, z)
    expected = [
        math.sin(x) + math.cos(x), math.sin(f) + math.cos(f), x**f, 2.5, 3.75, 3.75, math.exp(x),
        x, math.lgamma(x), abs(np.exp(z) * z / (z + 1)), 15, 2.25, math.erf(x) + math.tanh(x), 2.5,
    ]  # fmt: skip
    assert y == pytest.approx(expected, rel=1e-6)
    assert (module["round_up"](0.25), module["text"](12), module["jump"]()) == (1, 712, 1)
    assert module["wide_text"](5) == 11
    assert module["wide"](2**40 + 1, 2**30) == (2**40 + 1) ** 2 // 2**30
    assert module["sizes"](-1, 0.5) == 100 + ctypes.sizeof(ctypes.c_long)


STRUCTS = {
    "char a, b, c;": (1, 2, 3),
    "float a, b;": (1.5, 2.5),
    "float a, b, c;": (1.5, 2.5, 3.5),
    "double a, b;": (1.5, 2.5),
    "int a; double b;": (1, 2.5),
    "long long a, b, c;": (1, 2, 2**40),
}


def test_structs_go_by_value_from_source_and_from_a_binary(dev):
    source = "".join(
        f"typedef struct {{ {body} }} S{i}; "
        f"S{i} f{i}(int n, S{i} s, float x, long long m, S{i} t) "
        "{ s.a += n + t.b; s.b += x + (m >> 40); return s; }"
        for i, body in enumerate(STRUCTS)
    )
    compiled = dev.compile(source, "c")
    signatures = {
        f"f{i}": "S (int n, S s, float x, int64_t m, S t)".replace("S", f"struct {{ {body} }}")
        for i, body in enumerate(STRUCTS)
    }
    for module in (compiled, dev.load(compiled.binary, signatures=signatures)):
        for i, (a, b, *rest) in enumerate(STRUCTS.values()):
            result = module[f"f{i}"](3, (a, b, *rest), 4.0, 2**40, (a, 2, *rest))
            assert tuple(result) == (a + 5, b + 5, *rest), i


def test_variables_constructors_and_thread_locals(dev):
    source = """
        #include <stdlib.h>
        int order[3], *log_;
        static int count;
        static _Thread_local _Alignas(64) int mine = 5;
        __attribute__((constructor(200))) static void second(void) { order[count++] = 2; }
        __attribute__((constructor(101))) static void first(void) { order[count++] = 1; }
        static void ending(void) { *log_ += 1; }
        __attribute__((destructor)) static void end(void) { *log_ += 10; }
        __attribute__((weak)) int next(void) { return ++mine; }
        void watch(int *log) { log_ = log, atexit(ending); }
    """
    module, log = dev.compile(source, "c"), np.zeros(1, "int32")
    module["watch"](log)
    assert module.globals["order"].numpy().tolist() == [1, 2, 0]
    assert [module["next"](), module["next"]()] == [6, 7]
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(module["next"]).result() == 6
    module.unload()
    dev.sync()
    # macOS never unloads a library that has thread-local variables.
    assert log[0] == 11 or sys.platform == "darwin"


@pytest.mark.parametrize("linked", [False, True], ids=["object", "library"])
def test_a_binary_is_recognised_and_each_load_has_its_own_variables(dev, linked):
    data = shared_library(dev, COUNTER) if linked else dev.compile(COUNTER, "c").binary
    one, other = (dev.load(data, signatures=SIGNATURES) for _ in range(2))
    assert [one["count"](), one["count"](), other["count"](), one["half"](3)] == [1, 2, 1, 1.5]
    if ON_LINUX:
        assert one.globals["calls"].view(dtype="int32").numpy().tolist() == [2]
    else:
        with pytest.raises(anydev.UnsupportedError, match="size of calls"):
            one.globals["calls"]


@pytest.mark.parametrize("kind", ["cpu-object", "shared-library"])
def test_truncated_and_damaged_binaries_give_only_module_errors(dev, kind):
    data = (
        dev.compile(COUNTER, "c").binary if kind == "cpu-object" else shared_library(dev, COUNTER)
    )
    for length in (*range(0, len(data), 97), len(data) - 1):
        with pytest.raises(anydev.ModuleError):
            binaries.read(systems.current(), data[:length], kind)
    generator, refused = random.Random(3), 0
    for _ in range(300):
        damaged = bytearray(data)
        for _ in range(8):
            damaged[generator.randrange(-500, 500)] = generator.randrange(256)
        try:
            binaries.read(systems.current(), bytes(damaged), kind)
        except anydev.ModuleError:
            refused += 1
    assert refused > 10


def test_a_library_named_with_l(dev, tmp_path):
    folder = tmp_path / "my libs é"
    folder.mkdir()
    name = Zig().library_file(systems.architecture(), "module")
    code = dev.compile("int named(void) { return 9; }", "c").binary
    options = {"win32": ["-noentry"], "darwin": ["-install_name", f"@rpath/{name}"]}
    library = Zig().link(systems.architecture(), [code], options.get(sys.platform, []))
    (folder / name).write_bytes(library)
    source = "int named(void); int f(void) { return named(); }"
    assert dev.compile(source, "c", options=[f"-L{folder}", "-lmodule", "-lm"])["f"]() == 9
    with pytest.raises(anydev.ModuleError, match="absent"):
        dev.compile(source, "c", options=["-labsent"])


def test_an_unresolved_symbol_is_named(dev):
    with pytest.raises(anydev.ModuleError, match="the module uses absent,"):
        dev.compile("int absent(void); int f(void) { return absent(); }", "c")


def test_a_header_is_watched(dev, tmp_path):
    header = tmp_path / "a b#é" / "value.h"
    header.parent.mkdir()
    sources = {
        "c": '#include "value.h"\nvoid f(int *y) { *y = VALUE; }',
        "opencl-c": '#include "value.h"\nkernel void f(global int *y) { *y = VALUE; }',
    }
    for value in (1, 22):
        header.write_text(f"#define VALUE {value}\n")
        for language, source in sources.items():
            y, module = (
                np.zeros(1, "int32"),
                dev.compile(source, language, include_dirs=[header.parent]),
            )
            module["f"](y, **({"size": 1} if language == "opencl-c" else {}))
            assert y[0] == value and not module.log


def test_cxx_runs_or_says_that_it_needs_a_runtime(dev):
    source = """
        #include <algorithm>
        #include <cmath>
        namespace ns { template <class T> T most(const T *x, int n) {
            return std::sqrt(*std::max_element(x, x + n));
        } }"""
    module = dev.compile(source, "c++", names=["ns::most<double>"])
    assert module["ns::most<double>"](np.array([1.0, 9, 4]), 3) == 3
    throwing = 'void f() { throw "up"; }'
    if ON_LINUX:
        with pytest.raises(anydev.LaunchError, match="up"):
            dev.compile(throwing, "c++")["f"]()
    else:
        with pytest.raises(anydev.UnsupportedError, match=r"C\+\+ runtime"):
            dev.compile(throwing, "c++")


def test_llvm_ir(dev):
    source = """
@n = global i64 3
define i64 @f(i64 %x) {
  %y = load i64, ptr @n
  %z = mul i64 %x, %y
  ret i64 %z
}"""
    module = dev.compile(source, "llvm-ir")
    assert module["f"](2**40) == 3 * 2**40 and module.globals["n"].nbytes == 8


def test_a_program_with_main_and_the_default_environment(dev):
    source = """
        #include <fenv.h>
        int main(void) {
            fenv_t before;
            fegetenv(&before);
            fesetround(FE_UPWARD);
            int failed = fesetenv(FE_DFL_ENV), mode = fegetround();
            volatile double zero = 0, infinite = 1 / zero;
            fesetenv(&before);
            return !failed + 2 * (mode == FE_TONEAREST) + 4 * (infinite > 1);
        }"""
    assert dev.compile(source, "c")["main"]() == 7
