"""Code for machines that this one may not be: PTX, and other CPUs."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from compiler import corpus
from numpy.testing import assert_allclose, assert_array_equal

import anydev
from anydev.plugin import Format, Source
from anydev_clc import anydev_compile
from anydev_clc.outputs.cpu import lowering

TILE = b"""
kernel void flip(global float* out, global const float* in, int n) {
    local float tile[64];
    tile[get_local_id(0)] = get_global_id(0) < n ? exp(in[get_global_id(0)]) : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[63 - get_local_id(0)];
}"""


def build(data, name, arch, *features):
    source = Source(language="opencl-c", data=data, include_dirs=(str(corpus.FOLDER),))
    return anydev_compile(source, Format(name, arch, frozenset({"fp64", *features})))


def assemble(code, folder):
    if not (ptxas := shutil.which("ptxas")):
        pytest.skip("assembling PTX needs ptxas, from a CUDA toolkit")
    (folder / "code.ptx").write_bytes(code.data)
    subprocess.run([ptxas, "-O0", "-arch=sm_80", "code.ptx"], cwd=folder, check=True)


@pytest.mark.parametrize("file", corpus.FILES)
def test_ptx_names_every_kernel_and_assembles(file, tmp_path, capfd):
    code = build((corpus.FOLDER / f"{file}.cl").read_bytes(), "ptx-2", "sm_80")
    assert not capfd.readouterr().err  # Some of these loops cannot be unrolled.
    assert all(f".entry {info.symbol}(".encode() in code.data for info in code.kernels)
    assemble(code, tmp_path)


EMPTY = """
typedef struct {} Empty;
typedef struct { Empty first; int rest[0]; } Hollow;
__attribute__((noinline)) int twice(Empty e, int n) { return 2 * n + sizeof e; }
kernel void k(Empty e, global int* o, Hollow h, char n, Empty last) {
    o[get_global_id(0)] = twice(e, n) + twice(h.first, get_work_dim());
}"""


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("format", ["ptx", "ptx-2"])
def test_ptx_that_takes_empty_structs_assembles(format, optimize, tmp_path):
    source = Source(language="opencl-c", data=EMPTY.encode(), optimize=optimize)
    assemble(anydev_compile(source, Format(format, "sm_80")), tmp_path)


def test_empty_structs_are_passed_by_value(target):
    dev = anydev.device(target)
    kernel, empty = dev.compile(EMPTY)["k"], np.zeros(1, [])[0]
    buffer, array = dev.zeros(4, "int32"), np.zeros(4, np.int32)
    kernel((), buffer, (), 20, (), size=4)
    kernel(empty, array, empty, 30, empty, size=4)
    assert_array_equal([buffer.numpy(), array], [[42] * 4, [62] * 4])


LOW_BITS = b"""
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef struct __attribute__((packed)) { double value; int pad; } Packed;
kernel void k(global const double* x, global uint* words, global ushort* shorts,
              global uchar* bytes, global Packed* packed) {
    double d = x[0] + x[1];
    float f = (float)x[0] * (float)x[1];
    half h = (half)x[0] - (half)x[1];
    words[0] = as_ulong(d);
    shorts[0] = as_ulong(d), shorts[2] = as_uint(f);
    bytes[0] = as_ulong(d), bytes[2] = as_uint(f), bytes[4] = as_ushort(h);
    ((global uchar2*)bytes)[3] = (uchar2)(as_uint(f), as_uint(f + 1));
    packed[1].value = d;
}"""


def test_the_low_bits_of_a_float_are_stored_as_they_are(target):
    x, low = np.array([7.3, 2.2]), lambda value: int.from_bytes(value.tobytes(), "little")
    d, f, h = x.sum(), x.astype("f4").prod(), np.subtract(*x.astype("f2"))
    words, shorts, data = np.zeros(1, "u4"), np.zeros(3, "u2"), np.zeros(8, "u1")
    packed = np.zeros(2, [("value", "f8"), ("pad", "i4")])
    anydev.device(target).compile(LOW_BITS)["k"](x, words, shorts, data, packed, size=1)
    assert words[0] == low(d) % 2**32 and packed["value"][1] == d
    assert shorts[::2].tolist() == [low(d) % 2**16, low(f) % 2**16]
    assert data[[0, 2, 4, 6, 7]].tolist() == [low(v) % 256 for v in (d, f, h, f, f + 1)]


def test_ptx_stores_no_register_that_a_float_may_have_left_too_wide(tmp_path):
    assemble(code := build(LOW_BITS, "ptx-2", "sm_80", "fp16"), tmp_path)
    stores = re.findall(r"st\.global\S*\.b(\d+)\s.*\], (.*);", code.data.decode())
    fitting = {"8": "%narrow", "16": "%narrow|%rs", "32": r"%narrow|%r\d", "64": "%rd"}
    assert len(stores) >= 8
    for bits, registers in stores:
        assert all(re.match(fitting[bits], each) for each in re.findall(r"%\w+", registers))


def test_ptx_for_a_newer_card_than_llvm_knows_stays_readable_by_older_drivers():
    text = build(TILE, "ptx", "sm_120").data.decode()
    assert ".version 8.0" in text and ".target sm_90" in text


def test_ptx_constants_keep_the_padding_of_3_vectors():
    source = b"""
        typedef struct { uchar3 v; uchar4 w; } Pair;
        constant Pair TABLE[] = {{(uchar3)(1, 2, 3), (uchar4)(4)}, {(uchar3)(5), (uchar4)(6)}};
        kernel void k(global int* o) { *o = TABLE[*o].v.x; }"""
    data = re.search(rb"TABLE\[16\] = \{(.*)\}", build(source, "ptx", "sm_80").data)[1]
    values = list(map(int, data.split(b",")))
    assert values[:3] + values[4:11] + values[12:] == [1, 2, 3, 4, 4, 4, 4, 5, 5, 5, 6, 6, 6, 6]


SCHEDULE = """
kernel void NAME(global uint* o, global const uint* in) {
    uint w[64], sum = 0;
    for (int i = 0; i < 16; i++) w[i] = in[get_global_id(0) * 16 + i];
    for (int i = 16; i < 64; i++)
        w[i] = w[i - 16] + (rotate(w[i - 15], 25u) ^ w[i - 15] >> 3) + w[i - 7] * w[i - 2];
    for (int i = 0; i < 64; i++) sum = rotate(sum, 7u) + (w[i] ^ sum >> 2);
    o[get_global_id(0)] = sum;
}"""


def test_ptx_keeps_a_small_private_array_in_registers():
    source = SCHEDULE.replace("NAME", "a") + SCHEDULE.replace("NAME", "b")
    assert b".local" not in build(source.encode(), "ptx", "sm_80").data


@pytest.mark.gpu
def test_unrolled_loops_and_reciprocal_roots_on_cuda():
    source = (
        SCHEDULE + "kernel void root(global float* x) { x += get_global_id(0); *x = 1 / sqrt(*x); }"
    )
    results = []
    for target in ("host", "cuda"):
        module, out = anydev.device(target).compile(source), np.zeros(256, np.uint32)
        x = np.float32([0, -0.0, np.inf, -1, 1e-42, 0.3, 7, 3e38])
        module["NAME"](out, corpus.WORDS, size=256)
        module["root"](x, size=8)
        results.append((out, x))
    assert_array_equal(results[1][0], results[0][0])
    assert_allclose(results[1][1], results[0][1], 4e-7)


def test_an_intrinsic_that_a_gpu_lacks_is_an_error_and_not_an_abort():
    with pytest.raises(anydev.CompileError, match=r"llvm\.pow"):
        build(b"kernel void k(global float* x) { *x = __builtin_powf(*x, x[1]); }", "ptx", "sm_80")


def test_a_long_run_of_image_reads_is_not_worth_its_vector_code():
    reads = (f"read_imagef(in, S, at + (int2)({n % 5 - 2}, {n // 5 - 2}))" for n in range(25))
    source = f"""
        constant sampler_t S = CLK_ADDRESS_CLAMP_TO_EDGE;
        kernel void k(write_only image2d_t out, read_only image2d_t in) {{
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            write_imagef(out, at, {" + ".join(reads)});
        }}"""
    assert (
        len(build(source.encode(), "cpu-object", "x86-64-linux", "avx2", "texture").data) < 15_000
    )


def test_an_interpreter_whose_work_items_take_different_arms_stays_scalar(monkeypatch, in_process):
    monkeypatch.setattr(
        "anydev_clc.outputs.cpu.widths.vectorize", lambda *_: pytest.fail("vectorised")
    )
    arms = "".join(
        f"case {n}: s[top++ & 7] += s[pc >> {n} & 7] * {n + 3}; break;" for n in range(7)
    )
    source = f"""
        kernel void k(global int* o, global const int* code) {{
            int s[8] = {{1, 2}}, top = 2, pc = get_global_id(0);
            for (int left = *code; left; left--) switch (code[pc++]) {{ {arms} }}
            o[get_global_id(0)] = s[top & 7];
        }}"""
    build(source.encode(), "cpu-object", "x86-64-linux", "avx2")


@pytest.mark.parametrize(
    ("arch", "features", "mark"),
    [
        ("x86-64-linux", ["avx2", "avx512"], b"\x7fELF"),
        ("aarch64-linux", [], b"\x7fELF"),
        ("aarch64-macos", [], b"\xcf\xfa\xed\xfe"),
    ],
)
def test_objects_for_other_cpus(arch, features, mark):
    data = build(TILE, "cpu-object", arch, *features).data
    assert data.startswith(mark) and b"anydev_0_flip_cooperative" in data


@pytest.mark.parametrize(
    "changes",
    [
        {"width": 4, "masked": (), "gathered": (), "scattered": (), "free_masks": False},
        {"width": 16, "masked": (1, 2, 4, 8), "scattered": (4, 8), "free_masks": True},
    ],
    ids=["sse-or-neon", "avx512"],
)
def test_the_vectoriser_s_choices_for_other_cpus_give_the_same_results(
    monkeypatch, in_process, changes
):
    """LLVM builds what this CPU lacks from what it has."""
    actual = lowering.machine_for
    monkeypatch.setattr(lowering, "machine_for", lambda f: replace(actual(f), **changes))
    apart = {"WIDTH": changes["width"]}  # A key of its own in the cache.
    module = anydev.device("host").load(corpus.FOLDER / "flow.cl", defines=apart)
    grid, block = shape = corpus.SHAPES[1]
    for name in module.kernels:
        expected = corpus.run("host-debug", "flow", name, shape)
        out = expected * 0
        module[name](out, corpus.WORDS, grid=grid, block=block)
        assert_array_equal(out, expected, name)


def test_only_a_pointer_that_is_cast_needs_more_than_its_own_alignment():
    source = b"""
        constant float4 TABLE[2] = {(float4)(1), (float4)(2)};
        float4 pick(constant float4* from, int i) { return from[i]; }
        kernel void k(global float4* wide, global float* plain, global float* cast, int i) {
            constant float4* rest = TABLE + 1;
            global float4* to = i ? wide : wide + 1;
            *to = vload4(i, plain) + TABLE[i] + pick(TABLE, i) + *rest + *(global long*)cast;
        }"""
    (info,) = build(source, "ptx", "sm_80").kernels
    assert [each.cast_alignment for each in info.parameters] == [0, 0, 8, 0]


def test_windows_prints_a_long_only_with_a_literal_format():
    """Its `%ld` reads 32 bits, and only a literal can be respelt."""
    source = b'kernel void f(long n) { printf(n > 0 ? "+%ld" : "%ld", n); }'
    assert build(source, "cpu-object", "x86-64-linux").kernels
    with pytest.raises(anydev.CompileError, match="literal as its format to print a long"):
        build(source, "cpu-object", "x86-64-windows")
