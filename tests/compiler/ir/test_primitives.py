"""What passes may assume of a call, and that they know no language's names."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import anydev
import anydev_clc
from anydev_clc.ir.model import declared
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import NO_EFFECTS, PRIMITIVES

PACKAGE = Path(anydev_clc.__file__).parent
HEADER = f"""
@variable = global i32 0
@table = private unnamed_addr constant i32 7
declare i32 @unknown(i32)
declare i32 @vouched(i32) #0
declare i32 @anydev.tid.x() #1
declare i32 @llvm.bswap.i32(i32) #1
declare i32 @llvm.shuffle(i32) #2
declare i32 @llvm.clock() #3
attributes #0 = {{ nounwind {NO_EFFECTS} }}
attributes #1 = {{ nounwind memory(none) }}
attributes #2 = {{ convergent nounwind memory(none) }}
attributes #3 = {{ nounwind memory(inaccessiblemem: readwrite) }}
"""
STEPS = {
    "%r = call i32 @unknown(i32 %x)": False,
    "%r = call i32 @undeclared(i32 %x)": False,
    "%r = call i32 @anydev.tid.x()": False,
    "%r = call i32 @llvm.shuffle(i32 %x)": False,
    "%r = call i32 @llvm.clock()": False,
    "%r = call i32 @llvm.bswap.i32(i32 %x)": True,
    "%r = call i32 @vouched(i32 %x)": True,
    "%r = add i32 %x, 1": True,
}
ACCESSES = {
    "%r = load i32, ptr @variable": False,
    "%p = inttoptr i32 %x to ptr\n  %r = load i32, ptr %p": False,
    "%r = load i32, ptr @table": True,
}


@pytest.mark.parametrize(("step", "pure"), STEPS.items())
def test_a_call_is_pure_only_if_that_is_known(step, pure):
    assert Module(HEADER).instruction(step).pure is pure


def test_a_call_with_a_pointer_is_not_pure():
    assert not Module(HEADER).instruction("%r = call i32 @vouched(ptr %p)").pure


@pytest.mark.parametrize(("step", "pure"), (STEPS | ACCESSES).items())
def test_a_function_is_as_pure_as_all_that_it_reaches(step, pure):
    bodies = {"outer": "%r = call i32 @inner(i32 %x)", "inner": step}
    texts = (
        f"define i32 @{n}(i32 %x) {{\n  {body}\n  ret i32 %r\n}}\n" for n, body in bodies.items()
    )
    assert Module(HEADER + "".join(texts)).instruction("%r = call i32 @outer(i32 1)").pure is pure


def test_a_function_that_reaches_memory_through_a_number_runs_for_each_work_item(target):
    source = """
        __attribute__((noinline)) int bump(ulong at) { return atomic_inc((global int*)at); }
        kernel void k(global int* count, global float* values) {
            float x = values[get_global_id(0)];
            for (int i = 0; i < 50; i++) x = x * x + 1;
            values[get_global_id(0)] = x + bump((ulong)count);
        }"""
    count = np.zeros(1, np.int32)
    anydev.device(target).compile(source)["k"](count, np.zeros(64, np.float32), size=64)
    assert count[0] == 64


def test_an_aligned_struct_reaches_a_function_that_is_not_inlined(target):
    source = """
        typedef struct { int a[2]; } Small;
        typedef struct { float4 v[3]; } Aligned;
        __attribute__((noinline)) float f(Small s, Aligned b, int i) {
            return s.a[i & 1] + b.v[i % 3].x;
        }
        kernel void k(global float* out, float4 v) {
            int i = get_global_id(0);
            out[i] = f((Small){{i, i}}, (Aligned){{v, v + 4, v + 8}}, i);
        }"""
    out = np.zeros(6, np.float32)
    anydev.device(target).compile(source)["k"](out, (1, 2, 3, 4), size=6)
    assert_array_equal(out, [1, 6, 11, 4, 9, 14])


def test_the_table_lists_what_is_written_in_ir():
    text = (PACKAGE / "ir" / "primitives.ll").read_text()
    public = [name for name, body in Module(text).definitions.items() if " internal " not in body]
    assert {*public, *declared(text)} <= PRIMITIVES.keys()


def test_only_front_ends_and_the_library_know_mangled_names():
    files = [*PACKAGE.glob("ir/*.*"), *PACKAGE.glob("outputs/**/*.py")]
    assert files and not [file.name for file in files if "@_Z" in file.read_text()]
