"""Code for AArch64. An Arm machine tests its device's own code, and any other cross-compiles it."""

import numpy as np
import pytest

import anydev
from anydev.plugin import Format, Source, this_machine
from anydev_clc import anydev_compile
from anydev_host import runtime

ARM = this_machine().startswith("aarch64")

# Each instruction's encoding, and the bits of it that do not name registers.
_THREE_REGISTERS, _TWO_REGISTERS = 0xFFE0FC00, 0xFFFFFC00
INSTRUCTIONS = {
    "fmla.4s": (0x4E20CC00, _THREE_REGISTERS),
    "fmla.2d": (0x4E60CC00, _THREE_REGISTERS),
    "mul.4s": (0x4EA09C00, _THREE_REGISTERS),
    "fsqrt.4s": (0x6EA1F800, _TWO_REGISTERS),
    "dmb ish": (0xD5033BBF, 0xFFFFFFFF),
    "ldaxr": (0x885FFC00, _TWO_REGISTERS),
    "stlxr": (0x8800FC00, _THREE_REGISTERS),
}


def count(instruction, element, statement, optimize=True):
    """Tell how often an instruction is in the code of a kernel with one statement."""
    source = f"""kernel void k(global {element}* y, global {element}* x) {{
        size_t i = get_global_id(0); {statement}; }}"""
    if ARM:
        data = anydev.device("host").compile(source, optimize=optimize).binary
    else:
        given = Source(language="opencl-c", data=source.encode(), optimize=optimize)
        data = anydev_compile(
            given, Format("cpu-object", "aarch64-linux", frozenset({"fp64"}))
        ).data
    encoding, mask = INSTRUCTIONS[instruction]
    return np.count_nonzero(np.frombuffer(data, "<u4", len(data) // 4) & mask == encoding)


def test_the_device_has_the_flags_of_its_own_architecture():
    features = anydev.device("host").features
    assert ("neon" in features) == ARM
    if ARM:
        assert features.isdisjoint({"avx", "avx2", "avx512", "sse41", "f16c"})
        assert anydev.device("host-neon") is anydev.device("host")
    with pytest.raises(anydev.TargetError):
        anydev.device("host-avx2" if ARM else "host-neon")


@pytest.mark.parametrize(
    ("instruction", "element", "statement", "least"),
    [
        ("fmla.4s", "float", "y[i] += x[i] * x[i]", 2),
        ("fmla.2d", "double", "y[i] += x[i] * x[i]", 4),
        ("mul.4s", "int", "y[i] *= x[i]", 2),
        ("fsqrt.4s", "float", "y[i] = sqrt(x[i])", 2),
        ("fmla.4s", "float", "y[i] = exp(x[i])", 10),
    ],
)
def test_eight_work_items_run_at_once_in_neon_registers(instruction, element, statement, least):
    assert count(instruction, element, statement) >= least


def test_finding_a_stream_idle_orders_later_reads_on_arm(monkeypatch):
    dev, fences = anydev.device("host"), []
    dev.zeros(1, "int32").numpy()
    fence = runtime.shared().fence
    monkeypatch.setattr(runtime.shared(), "fence", lambda: fences.append(fence()))
    dev.sync()
    assert bool(fences) == ARM


def test_unoptimised_code_is_scalar():
    assert count("fmla.4s", "float", "y[i] += x[i] * x[i]", optimize=False) == 0


@pytest.mark.parametrize(
    ("statement", "instructions"),
    [
        ("y[i] = 1; mem_fence(CLK_GLOBAL_MEM_FENCE); x[i] = 1", ["dmb ish"]),
        ("y[i] = atomic_inc(x)", ["ldaxr", "stlxr"]),
        ("while (!atomic_cmpxchg(x, 1, 1)); y[i] = x[1]", ["ldaxr", "stlxr"]),
    ],
    ids=["fence", "counter", "flag"],
)
def test_fences_and_atomics_order_memory(statement, instructions):
    """qemu keeps x86's stronger order, so only the instructions can show this."""
    assert all(count(instruction, "int", statement) for instruction in instructions)
