"""Compile a formula in x and y to LLVM IR for the CPU or to PTX for CUDA, load it and run it."""

import argparse
import ast
from pathlib import Path
from string import Template

import numpy as np

import anydev

KERNELS = Path(__file__).with_name("kernels")
# Neither language says what a pointer points to. With this, every launch is checked in full.
SIGNATURES = {"apply": "float* out, const float* xs, const float* ys, size_t n"}
OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.USub: "neg"}
OPERATIONS = {  # NumPy's function, the LLVM instruction and the PTX one
    "add": (np.add, "fadd float {}, {}", "add.rn.f32"),
    "sub": (np.subtract, "fsub float {}, {}", "sub.rn.f32"),
    "mul": (np.multiply, "fmul float {}, {}", "mul.rn.f32"),
    "div": (np.divide, "fdiv float {}, {}", "div.rn.f32"),
    "neg": (np.negative, "fneg float {}", "neg.f32"),
    "abs": (np.abs, "call float @llvm.fabs.f32(float {})", "abs.f32"),
    "sqrt": (np.sqrt, "call float @llvm.sqrt.f32(float {})", "sqrt.rn.f32"),
    "min": (np.fmin, "call float @llvm.minnum.f32(float {}, float {})", "min.f32"),
    "max": (np.fmax, "call float @llvm.maxnum.f32(float {}, float {})", "max.f32"),
}


def lower(formula):
    """Return the register of each distinct step, in order, and the operand that is the result.

    A step is an operation and its operands. An operand is a register's name or a float32.
    """
    steps = {}

    def visit(node):
        match node:
            case ast.Name("x" | "y" as name):
                return f"%{name}"
            case ast.Constant(int() | float() as value):
                return np.float32(value)
            case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
                step = OPERATORS[type(operator)], visit(left), visit(right)
            case ast.UnaryOp(operator, operand) if type(operator) in OPERATORS:
                step = OPERATORS[type(operator)], visit(operand)
            case ast.Call(ast.Name(name), operands, []) if (
                name in OPERATIONS and len(operands) == OPERATIONS[name][0].nin
            ):
                step = name, *map(visit, operands)
            case _:
                raise SyntaxError(
                    f"cannot compile {ast.unparse(node)!r}: a formula has x, y, numbers, "
                    "+ - * /, abs(a), sqrt(a), min(a, b) and max(a, b)"
                )
        return steps.setdefault(step, f"%v{len(steps)}")

    return steps, visit(ast.parse(formula.strip(), mode="eval").body)


def emit_llvm_ir(steps, result):
    def spell(value):  # LLVM writes a float as the bits of the equal double
        return value if isinstance(value, str) else f"0x{np.float64(value).view('uint64'):016X}"

    body = [
        f"{register} = {OPERATIONS[name][1].format(*map(spell, operands))}"
        for (name, *operands), register in steps.items()
    ]
    template = Template((KERNELS / "elementwise.ll.template").read_text())
    return template.substitute(body="\n  ".join(body), result=spell(result))


def emit_ptx(steps, result):
    def spell(value):
        return value if isinstance(value, str) else f"0f{value.view('uint32'):08X}"

    body = [
        f"{OPERATIONS[name][2]} {register}, {', '.join(map(spell, operands))};"
        for (name, *operands), register in steps.items()
    ]
    template = Template((KERNELS / "elementwise.ptx.template").read_text())
    return template.substitute(body="\n  ".join(body), result=spell(result), count=len(steps) + 1)


def interpret(steps, result, x, y):
    """Run the steps with NumPy."""
    values = {"%x": x, "%y": y}
    for (name, *operands), register in steps.items():
        values[register] = OPERATIONS[name][0](*(values.get(each, each) for each in operands))
    return values.get(result, result)


EMITTERS = {"llvm-ir": emit_llvm_ir, "ptx": emit_ptx}


def compile_formula(dev, formula):
    """Return a function that applies the formula to two float32 buffers of one shape."""
    language = "ptx" if "ptx" in dev.languages else "llvm-ir"
    apply = dev.compile(EMITTERS[language](*lower(formula)), language, signatures=SIGNATURES)[
        "apply"
    ]

    def function(x, y):
        if x.shape != y.shape:
            raise ValueError(f"x has the shape {x.shape}, but y has {y.shape}")
        out = dev.empty(x.shape, "float32")
        shape = {"cover": x.size} if language == "ptx" else {}  # a host function is called once
        apply(out, x, y, x.size, **shape)
        return out

    return function


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formula", nargs="?", default="sqrt(x*x + y*y) / max(abs(x*x - y), 0.1)")
    parser.add_argument("--target", default="ptx,llvm_ir", help="default: CUDA, else the CPU")
    parser.add_argument("--emit", choices=EMITTERS, help="print this code, and run nothing")
    args = parser.parse_args(argv)
    try:
        program = lower(args.formula)
    except SyntaxError as error:
        parser.error(error.msg)
    if args.emit:
        print(EMITTERS[args.emit](*program))
        return

    dev = anydev.device(args.target)
    x, y = np.random.default_rng(0).standard_normal((2, 100_003), "float32")
    result = compile_formula(dev, args.formula)(dev.upload(x), dev.upload(y)).numpy()
    with np.errstate(all="ignore"):  # every step is rounded as IEEE 754 says, so they are equal
        np.testing.assert_array_equal(result, interpret(*program, x, y))
    print(f"{args.formula} on {dev.target} matches NumPy")


if __name__ == "__main__":
    main()
