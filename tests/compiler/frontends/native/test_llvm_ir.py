import llvmlite.binding as llvm
import numpy as np
import pytest

import anydev
from anydev.plugin import Format, Source
from anydev_clc import anydev_compile

IR = """
%Pair = type { i8, double }
@offsets = global [2 x i32] [i32 10, i32 20]

declare double @llvm.sqrt.f64(double)

define double @hypot(double %x, double %y) {
  %xx = fmul double %x, %x
  %yy = fmul double %y, %y
  %sum = fadd double %xx, %yy
  %root = call double @llvm.sqrt.f64(double %sum)
  ret double %root
}

define internal i32 @offset() {
  %at = getelementptr [2 x i32], ptr @offsets, i64 0, i64 1
  %value = load i32, ptr %at
  ret i32 %value
}

define void @"move (and add)"(i32* %to, i32* readonly %from) {
  %value = load i32, i32* %from
  %offset = call i32 @offset()
  %sum = add i32 %value, %offset
  store i32 %sum, i32* %to
  ret void
}

define fastcc i1 @is_large(i8 zeroext %0) {
  %large = icmp ugt i8 %0, 200
  ret i1 %large
}

define void @copy_pair(ptr sret(%Pair) %out, ptr byval(%Pair) %pair) {
  %value = load %Pair, ptr %pair
  store %Pair %value, ptr %out
  ret void
}

define { <4 x float>, i64 } @both(<4 x float> %v, i64 %n) {
  %one = insertvalue { <4 x float>, i64 } poison, <4 x float> %v, 0
  %two = insertvalue { <4 x float>, i64 } %one, i64 %n, 1
  ret { <4 x float>, i64 } %two
}

define i128 @wide(i128 %x) { ret i128 %x }
"""


def bitcode(text):
    return llvm.parse_assembly(text).as_bitcode()


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("encode", [str.encode, bitcode])
def test_text_and_bitcode(dev, encode, optimize):
    module = dev.load(encode(IR), "llvm-ir", optimize=optimize)
    assert "offset" not in module.kernels
    assert module["hypot"](3, 4) == 5
    assert [bool(module["is_large"](x)) for x in (255, 3)] == [True, False]
    assert tuple(module["copy_pair"]((-1, 2.5))) == (-1, 2.5)
    vector, number = module["both"]((1, 2, 3, 4), 2**40)
    assert (list(vector), number) == ([1, 2, 3, 4], 2**40)

    move, result = module["move (and add)"], np.zeros(1, "int32")
    assert [(p.name, p.const) for p in move.signature] == [("to", False), ("from", True)]
    module.globals["offsets"].fill(30)
    move(result, np.ones(1, "int32"))
    assert result[0] == 31
    with pytest.raises(anydev.UnsupportedError, match="i128"):
        module["wide"]()


def test_optimisation_can_be_turned_off(dev):
    sizes = [len(dev.compile(IR, "llvm-ir", optimize=on).binary) for on in (True, False)]
    assert sizes[0] != sizes[1]


def test_signatures_give_pointers_their_types(dev):
    signatures = {"move (and add)": "int* to, const int* from"}
    move = dev.compile(IR, "llvm-ir", signatures=signatures)["move (and add)"]
    with pytest.raises(anydev.ArgumentError, match="float32"):
        move(np.zeros(1, "float32"), np.zeros(1, "int32"))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"define i32 @f() {\n  ret i32 %nothing\n}", ":2:"),
        (
            b"define i32 @f() {\n  %a = add i32 %b, 1\n  %b = add i32 %a, 1\n  ret i32 %a\n}",
            "dominate",
        ),
        (bitcode(IR)[:400], "cannot compile"),
    ],
    ids=["syntax", "invalid", "truncated"],
)
def test_broken_ir(dev, data, message):
    with pytest.raises(anydev.CompileError, match=message):
        dev.load(data, "llvm-ir")


@pytest.mark.parametrize("encode", [str.encode, bitcode])
def test_ir_for_another_machine(dev, encode):
    data = encode('target triple = "nvptx64-nvidia-cuda"\ndefine void @f() { ret void }')
    with pytest.raises(anydev.ModuleError, match="nvptx64-nvidia-cuda"):
        dev.load(data, "llvm-ir")


@pytest.mark.parametrize("encode", [str.encode, bitcode])
@pytest.mark.parametrize(
    ("arch", "own", "other"),
    [
        ("x86-64-windows", "x86_64-pc-windows-msvc", "x86_64-unknown-linux-gnu"),
        ("aarch64-macos", "arm64-apple-darwin23", "aarch64-unknown-linux-gnu"),
    ],
)
def test_ir_for_another_system(encode, arch, own, other):
    """Variable arguments, C's `long` and the passing of structs differ."""

    def build(triple):
        data = encode(f'target triple = "{triple}"\ndefine void @f() {{ ret void }}')
        return anydev_compile(Source(language="llvm-ir", data=data), Format("cpu-object", arch))

    assert [info.name for info in build(own).kernels] == ["f"]
    with pytest.raises(anydev.ModuleError, match="unknown-linux"):
        build(other)


def test_an_unresolved_symbol_is_named(dev):
    source = "declare void @absent()\ndefine void @f() {\n call void @absent()\n ret void\n}"
    with pytest.raises(anydev.ModuleError, match="absent"):
        dev.compile(source, "llvm-ir")
