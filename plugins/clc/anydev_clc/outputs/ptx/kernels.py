"""Gives one kernel the parameters that `cuLaunchKernel` passes, and NVIDIA's primitives."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from anydev.plugin import KernelInfo
from anydev_clc.ir.builder import Builder, constant
from anydev_clc.ir.editing import prepend, rewrite
from anydev_clc.ir.model import NAME, Function, Instruction
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import BARRIER, DIMS, IS_LOCAL, IS_PRIVATE, PRINTF
from anydev_clc.ir.scans import SCANS
from anydev_clc.ir.types import FLOAT, I1, I32, I64, LOCAL, POINTER, Value, pointer, struct
from anydev_clc.outputs.printing import lower_printf
from anydev_clc.outputs.ptx.groups import TOTALS_BYTES, barrier, lower_group_call
from anydev_clc.outputs.ptx.masks import track_active_lanes
from anydev_clc.outputs.ptx.spaces import leave_start_unused
from anydev_clc.outputs.ptx.unrolling import ask_for_unrolling

_SHARED = Value(pointer(LOCAL), "@anydev_shared")
DECLARATIONS = f"""
{_SHARED.name} = external addrspace({LOCAL}) global [0 x i8], align 128
declare i32 @vprintf(ptr, ptr)
"""
# An empty kernel reaches the cubin, where it tells a loader of every kernel's last parameter.
_MARKER = 'module asm ".visible .entry anydev_convention_2() { ret; }"\n'
_WORDS = {DIMS: 0, **{f"@anydev.offset.{axis}": 2 + at for at, axis in enumerate("xyz")}}
"""The primitives that the item after the arguments answers, and the word that each reads."""
_BLOCK_SIDES = [f"@llvm.nvvm.read.ptx.sreg.ntid.{axis}" for axis in "xyz"]
_SPACE_TESTS = {IS_LOCAL: "@llvm.nvvm.isspacep.shared", IS_PRIVATE: "@llvm.nvvm.isspacep.local"}


def drop_empty_copies(module: Module) -> None:
    """Pass empty structs by address, since PTX has no parameter of zero bytes."""

    def passing(match: re.Match[str]) -> str:
        return match[0] if module.struct(match[1]).size else ""

    for name, text in module.definitions.items():
        module.definitions[name] = re.sub(rf"byval\((%{NAME})\)", passing, text)


def lower_kernel(module: Module, info: KernelInfo, tests_for_null: bool) -> KernelInfo:
    """Rewrite a kernel, and return its record with the local memory that it now takes."""
    kernel = module.function(f"@{info.symbol}")
    added = leave_start_unused(module, kernel) if tests_for_null and info.cooperative else 0
    scans = (SCANS[each.callee] for each in kernel.instructions() if each.callee in SCANS)
    added += TOTALS_BYTES * any(not scan.in_sub_group for scan in scans)
    track_active_lanes(module, kernel)
    read_word = _add_last_parameter(module, kernel, info)
    roots = {i.name: i for i in kernel.instructions() if i.callee == "@llvm.nvvm.sqrt.approx.f"}

    def edit(out: Builder, instruction: Instruction) -> Value | None:
        if instruction.callee in _WORDS:
            word = read_word(out, _WORDS[instruction.callee])
            return out.cast("trunc", word, I32) if instruction.callee == DIMS else word
        if info.block and instruction.callee in _BLOCK_SIDES:
            return constant(I32, info.block[_BLOCK_SIDES.index(instruction.callee)])
        if instruction.callee == BARRIER:
            return barrier(out)
        if instruction.callee in _SPACE_TESTS:
            return out.call(I1, _SPACE_TESTS[instruction.callee], *instruction.operands)
        if instruction.callee == PRINTF:
            return lower_printf(module, out, instruction, _print)
        if instruction.op == "fdiv" and "!fpmath" in instruction.metadata:
            top, bottom = instruction.operands
            if top.name == "1.000000e+00" and bottom.name in roots:
                return out.call(FLOAT, "@llvm.nvvm.rsqrt.approx.f", roots[bottom.name].operands[0])
            return _divide(out, instruction)
        return lower_group_call(module, out, instruction) if instruction.callee else None

    rewrite(module, kernel, edit)
    _lower_parameters(module, kernel, info)
    module.header += "".join(ask_for_unrolling(kernel, module.header.count("= distinct ")))
    if info.block:
        kernel.suffix = f'"nvvm.reqntid"="{",".join(map(str, info.block))}" {kernel.suffix}'
    module.definitions[kernel.name] = str(kernel)
    return replace(info, shared_bytes=(info.shared_bytes or 0) + added) if added else info


def _add_last_parameter(
    module: Module, kernel: Function, info: KernelInfo
) -> Callable[[Builder, int], Value]:
    """Take the item that follows the arguments, and return a function that reads its words."""
    if info.extra.get("convention", 1) == 1:
        dims = Value(I64, kernel.fresh())
        if any(instruction.callee == DIMS for instruction in kernel.instructions()):
            kernel.parameters.append(dims)
            kernel.passing.append("")
        return lambda out, index: constant(I64, 0) if index else dims
    item = Value(POINTER, kernel.fresh())
    kernel.parameters.append(item)
    kernel.passing.append("byval([5 x i64]) align 8")
    if _MARKER not in module.header:
        module.header += _MARKER
    return lambda out, index: out.load_item(I64, item, index)


def _lower_parameters(module: Module, kernel: Function, info: KernelInfo) -> None:
    out = Builder(kernel.fresh)
    for index, parameter in enumerate(info.parameters or ()):
        if parameter.space in ("local", "sampler"):  # These arrive as an offset, and as bits.
            (kind, name), number = kernel.parameters[index], Value(I64, kernel.fresh())
            if parameter.space == "local":
                out.do(f"{name} = getelementptr i8, {_SHARED}, {number}")
            else:
                out.do(f"{name} = inttoptr {number} to {kind}")
            kernel.parameters[index], kernel.passing[index] = number, ""
        elif parameter.space == "constant":
            # Nothing may write it during the launch, so loads can take the read-only cache.
            kernel.passing[index] += " noalias readonly"
        elif parameter.space == "private" and not parameter.size:
            # The driver counts parameters, so an empty struct keeps its place as an unread byte.
            kernel.passing[index] = "byval(i8) align 1"
    prepend(module, kernel, out)


def _divide(out: Builder, division: Instruction) -> Value | None:
    """Divide within 2 ulp, as clang's `!fpmath` allows. Exact rounding costs several times more."""
    if division.type.element is not FLOAT:
        return None
    approximate = {"fast", "afn"} & {*division.flags}
    name = "@llvm.nvvm.div.approx.f" if approximate else "@llvm.nvvm.div.full"
    pairs = zip(*map(out.scalars, division.operands), strict=True)
    return out.assemble(division.type, (out.call(FLOAT, name, *pair) for pair in pairs))


def _print(out: Builder, format: Value, values: list[Value]) -> None:
    layout = struct(tuple(value.type for value in values))
    buffer = out.variable(layout, alignment=8) if values else Value(POINTER, "null")
    for value, offset in zip(values, layout.offsets, strict=False):
        out.store(value, out.offset(buffer, offset))
    out.call(I32, "@vprintf", format, buffer)
