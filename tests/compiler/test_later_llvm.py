"""Floating-point constants, whose spelling changes after LLVM 22."""

import re

import numpy as np
import pytest
from llvmlite import binding

import anydev
from anydev_clc.ir.parser import Module
from anydev_clc.toolchain import floats

EDGES = {
    "half": ["0xH0001", "0xH2E66", "0xH7C00", "0xHFD01"],
    "float": ["0x36A0000000000000", "0x3FB99999A0000000", "0xFFF0000000000000",
              "0x7FF0000020000000"],
    "double": ["0x1", "0x10000000000000", "0x3FB999999999999A", "0xFFF0000000000001"],
}  # fmt: skip
USES = """
@text = constant [10 x i8] c"float 0x10"
@table = constant {{ double, [1 x {T}] }} {{ double 0x3FD5555555555555, [1 x {T}] [{T} {C}] }}
define <2 x {T}> @f({T} %float, {T} %double, <2 x {T}> %v) {{
double.0x1:
  %a = fmul {T} %float, {C} ; double
  %b = fcmp olt {T} %double, {C}
  br label %float.end
float.end:
  %c = phi {T} [ {C}, %double.0x1 ]
  %d = fadd <2 x {T}> %v, splat ({T} {C})
  ret <2 x {T}> <{T} 1.0, {T} {C}>
}}
"""


@pytest.mark.parametrize(("kind", "constant"), [(k, c) for k in EDGES for c in EDGES[k]])
def test_llvm_reads_the_same_constant(kind, constant):
    old = USES.format(T=kind, C=constant)
    new = floats.respell(old)
    assert re.findall(r"0x\w+", new) == ["0x10", "0x1", "0x1"]  # the string and the label
    assert str(binding.parse_assembly(new)) == str(binding.parse_assembly(old))


def test_the_new_spellings_are_left_alone_and_read():
    for constant in ("f0x3DCCCCCD", "-inf", "+qnan", "+nan(0x1)", "-snan(0x2)"):
        line = f"%a = fmul float {constant}, %x"
        assert floats.respell(line) == line
        assert [each.name for each in Module("").instruction(line).operands] == [constant, "%x"]


def test_a_kernel_gives_the_same_values(in_process, monkeypatch):
    seen, parse = [], binding.parse_assembly
    monkeypatch.setattr(binding, "parse_assembly", lambda *a: seen.append(a[0]) or parse(*a))
    monkeypatch.setattr(floats, "LAST_LLVM", 0)
    source = """kernel void k(global float* y, global double* z) {
        y[0] *= 0.1f; y[1] = -INFINITY; y[2] = exp(y[2]); z[0] /= 0.3;
    }"""
    y, z = np.full(3, 3, "float32"), np.ones(1)
    anydev.device("host").compile(source)["k"](y, z, size=1)
    assert [y[0], y[1], z[0]] == [np.float32(3) * np.float32(0.1), -np.inf, 1 / 0.3]
    assert y[2] == pytest.approx(np.exp(3), 4e-7)
    assert seen and not any(re.search(r"\b0x", text) for text in seen)
