"""The caller's floating-point mode and locale reach no kernel. The CPU's level can be capped."""

import platform
import subprocess

import numpy as np
import pytest
from backends.host.rig import run
from hypothesis import example, given
from hypothesis import strategies as st

import anydev
from anydev.memory import packing

x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="these are x86-64's registers")

SET_MODE = """
unsigned set(unsigned sse, unsigned short x87) {
    unsigned before = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(sse);
    __asm__ volatile("fldcw %0" : : "m"(x87));
    return before & ~0x3f;
}"""
KERNELS = """
kernel void k(global float4* y, float tiny, float also, float tenth) {
    y += get_global_id(0);
    *y = (float4)(tiny * y->x, also * y->x, tenth / (3 * y->x), y->x / (y->x - 1));
}
kernel void say(float x) { printf("%.1f\\n", x); }"""


@x86
@pytest.mark.parametrize("launcher", ["", "python"])
@pytest.mark.parametrize(
    ("sse", "x87"),
    [(0x9FC0, 0x37F), (0x5F80, 0xB7F), (0x7F80, 0xF7F), (0x1D80, 0x37F)],
    ids=["flush", "upwards", "towards-zero", "trap"],
)
def test_the_caller_s_floating_point_mode_changes_no_result(sse, x87, launcher):
    script = f"""
dev, f32 = anydev.device("host"), np.float32
set_mode, module = dev.compile({SET_MODE!r}, "c")["set"], dev.compile({KERNELS!r})
tiny, expected = f32(1e-40), f32([1e-40, 1e-40, f32(0.7) / f32(3), np.inf])
ones = [np.ones((n, 4), f32) for n in (4, 1 << 18)]
set_mode({sse}, {x87})  # before the backend has started any thread
results = list(map(dev.upload, ones))
for y in results:
    module["k"](y, 1e-40, tiny, 0.7, size=len(y))
    module["say"](0.25, size=1)
    dev.sync()
assert set_mode(0x1F80, 0x37F) == {sse}
assert all((y.numpy() == expected).all() for y in results)
"""
    assert run(script, ANYDEV_LAUNCHER=launcher) == "0.2\n0.2"


@pytest.mark.needs("locales")
def test_the_locale_changes_nothing_that_a_kernel_prints(tmp_path):
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de"], check=True)
    script = f"""
import locale
locale.setlocale(locale.LC_NUMERIC, "de")
anydev.device("host").compile({KERNELS!r})["say"](1.5, size=1)
anydev.device("host").sync()
print(locale.str(1.5))
"""
    assert run(script, LOCPATH=str(tmp_path)) == "1.5\n1,5"


@pytest.fixture(scope="module")
def echo():
    return anydev.device("host").compile("kernel void k(global float* y, float a) { *y = a; }")["k"]


@given(st.one_of(*(st.floats(width=bits) for bits in (16, 32, 64))), st.sampled_from([0, 12, 25]))
@example(2.0**-150, 0)
@example(1 + 2.0**-24, 0)
@example(1 + 3 * 2.0**-24, 0)
@example(65519.99, 0)
@example(2.0**128 - 2.0**103, 0)
def test_arguments_round_as_the_processor_does_by_default(echo, number, nudge):
    number += number * 2.0**-nudge * bool(nudge) if np.isfinite(number) else 0
    out = echo.device.zeros(1, "float32")
    for dtype in map(np.dtype, ("f2", "f4", "f8")):
        with np.errstate(over="ignore"):
            expected = dtype.type(number)
        if np.isinf(expected) and np.isfinite(number):
            with pytest.raises(ValueError, match="too large"):
                packing.pack(number, dtype)
            continue
        assert packing.pack(number, dtype) == expected.tobytes() or np.isnan(number)
        wide = np.frombuffer(packing.pack(expected, np.dtype("f8")))[0]
        assert wide.tobytes() == np.float64(expected).tobytes() or np.isnan([wide, number]).all()
        if dtype == "f4":
            echo(out, number, size=1)
            np.testing.assert_array_equal(out.numpy(), [expected], strict=True)


@x86
def test_the_level_caps_the_flags_and_the_code():
    script = """
dev = anydev.device("host")
level = dev.compile("#ifndef __AVX__\\nint f(void) { return 1; }\\n#endif", "c")
print(sorted(dev.features & {"avx", "avx2", "avx512"}), level.kernels)
"""
    assert run(script, ANYDEV_HOST_LEVEL="baseline") == "[] ('f',)"
    assert "avx512" not in run(script, ANYDEV_HOST_LEVEL="avx2")
    script = "try: anydev.device('host')\nexcept anydev.TargetError as error: print(error)"
    assert "one of baseline, avx2, avx512" in run(script, ANYDEV_HOST_LEVEL="sse9")
