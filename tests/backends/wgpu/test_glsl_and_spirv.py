"""GLSL, and what glslang makes of the same files."""

import os
import random
import struct

import numpy as np
import pytest

import anydev


def described(kernel):
    return [(p.name, p.dtype, p.pointer, p.const, p.lanes) for p in kernel.signature]


@pytest.mark.parametrize("name", ["saxpy.comp", "saxpy.spv"])
def test_saxpy_is_the_same_call_as_in_wgsl(dev, shaders, name):
    saxpy = dev.load(shaders / name)["main"]
    assert described(saxpy) == described(dev.load(shaders / "saxpy.wgsl")["saxpy"])
    x, y = np.arange(100, dtype="float32"), np.ones(100, "float32")
    saxpy(y, x, 2.0, 99, cover=100)
    np.testing.assert_array_equal(y, [*(1 + 2 * x[:99]), 1])


def test_layouts_agree_with_glslang(dev, vulkan, shaders):
    text, binary = (
        vulkan.load(shaders / "layouts.comp")["main"],
        dev.load(shaders / "layouts.spv")["main"],
    )
    assert described(text) == described(binary)
    bodies = np.zeros(4, text.signature[1].dtype)
    bodies["position"], bodies["mass"], bodies["spin"] = (0, 1, 0), (1, 2, 3, 4), (0, 0.5)
    table = np.arange(12, dtype="float32").reshape(3, 4)
    for kernel in (text, binary):
        sums = np.zeros(4, "float32")
        kernel(sums, bodies, 300, 100, table, table, 1, size=(2, 2))
        assert sums.tolist() == [mass + 0.5 + 200 + 9 + 4 for mass in (2, 3, 4, 1)]


def test_defines_reach_the_preprocessor_and_keep_line_numbers(vulkan, shaders):
    saxpy = vulkan.load(shaders / "saxpy.comp", defines={"BLOCK": "(4 * 2)"})["main"]
    y = np.zeros(64, "float32")
    saxpy(y, np.ones(64, "float32"), 1.0, 64, cover=1)
    assert y.sum() == 8
    text = """// é
        #version 450
        #if defined(A) && A > 2
        layout(binding = 0) buffer Wide { double wide[]; };
        #elif A == 2
        layout(binding = 0) buffer Narrow { int narrow[]; };
        #else
        layout(binding = 0) buffer Other { uint other[]; };
        #endif
        layout(local_size_x = 1) in;
        void main() { narrow[0] = A; }"""
    assert vulkan.compile(text, "glsl", defines={"A": 2})["main"].signature[0].dtype == "int32"
    with pytest.raises(anydev.CompileError, match=r"<source>:11:23: error: .*narrow"):
        vulkan.compile(text, "glsl", defines={"A": 1, "B": 1})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("void main() {}", ":1: error: .*#version"),
        ("#version 430\nuniform float a;\nvoid main() {}", ":2: error: a is a lone float"),
        ("#version 450\n#endif\nvoid main() {}", ":2:"),
    ],
)
def test_glsl_errors(vulkan, text, expected):
    with pytest.raises(anydev.CompileError, match=expected):
        vulkan.compile(text, "glsl")


def test_glsl_barriers_on_opengl_point_to_spirv(shaders):
    with pytest.raises(anydev.CompileError, match=r"barrier\(\) only.*SPIR-V"):
        anydev.device("opengl").load(shaders / "layouts.comp")


def test_big_endian_spirv_loads(vulkan, shaders):
    swapped = np.fromfile(shaders / "saxpy.spv", "<u4").astype(">u4").tobytes()
    assert len(vulkan.load(swapped)["main"].signature) == 4


def test_spirv_for_opencl_is_told_apart(vulkan, shaders):
    data = (shaders / "saxpy.spv").read_bytes()
    kernel_model = data.replace(
        struct.pack("<II", 6 << 16 | 15, 5), struct.pack("<II", 6 << 16 | 15, 6)
    )
    with pytest.raises(anydev.ModuleError, match="for OpenCL or SYCL"):
        vulkan.load(kernel_model)


def test_truncated_spirv_is_refused(vulkan, shaders):
    data = (shaders / "saxpy.spv").read_bytes()
    for length in range(1, len(data), 3):
        with pytest.raises(anydev.ModuleError):
            vulkan.load(data[:length], "spirv")


def test_damaged_spirv_never_ends_the_process(vulkan, shaders):
    words = np.fromfile(shaders / "layouts.spv", "<u4")
    chance, refused = random.Random(1), 0
    for _ in range(int(os.environ.get("ANYDEV_TEST_MUTANTS", 40))):
        mutant = words.copy()
        mutant[chance.randrange(5, len(words))] ^= 1 << chance.choice([0, 1, 2, 3, 4, 16, 31])
        try:
            vulkan.load(mutant.tobytes(), "spirv")
        except anydev.ModuleError:
            refused += 1
    assert refused


def test_a_compiler_crash_is_an_error_and_the_device_lives(vulkan, shaders):
    # Each term deepens the compiler's recursion, until its stack overflows.
    text = f"fn f(a: f32) -> f32 {{ return {'a + ' * 50_000} a; }}"
    with pytest.raises(anydev.CompileError, match="compiler crashed"):
        vulkan.compile(text, "wgsl")
    assert list(vulkan.load(shaders / "saxpy.wgsl", defines={"NEW": 1}).kernels) == ["saxpy"]
