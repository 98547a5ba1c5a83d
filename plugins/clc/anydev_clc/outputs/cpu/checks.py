"""Debug mode: checks on every memory access, and on which barrier each work-item reaches."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from anydev.plugin import KernelInfo
from anydev_clc.ir.builder import Builder, constant
from anydev_clc.ir.editing import prepend
from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import NAME, Block, Function, Instruction, readable
from anydev_clc.ir.primitives import DYNAMIC_SHARED, SUB_GROUP_SIZE
from anydev_clc.ir.types import (
    CONSTANT,
    FALSE,
    GLOBAL,
    I1,
    I32,
    I64,
    LOCAL,
    POINTER,
    TRUE,
    VOID,
    Type,
    Value,
)
from anydev_clc.outputs.cpu import context
from anydev_clc.outputs.cpu.exchanges import COUNT, GROUP_CONTEXT, states
from anydev_clc.outputs.cpu.faults import WHERE, Reporter, is_reported
from anydev_clc.outputs.cpu.lines import source_line, variable_in_source
from anydev_clc.outputs.cpu.regions import Region
from anydev_clc.outputs.cpu.sanitizer import interface

_KEEP = "@anydev.keep"


def keep_arrays(text: str) -> str:
    """Hide private arrays from the optimiser, which would delete accesses that it sees overrun."""
    pattern = rf"^  (%{NAME}) = alloca \[(?!.*ptr).*"
    kept = re.sub(pattern, rf"\g<0>\n  call void {_KEEP}(ptr \1)", text, flags=re.MULTILINE)
    return f"{kept}\ndeclare void {_KEEP}(ptr)\n"


def allow_overruns(text: str) -> str:
    """Keep the optimiser from assuming that addresses are in bounds, and so dropping the checks."""
    return re.sub(r"(?<== getelementptr)( inbounds| nusw| nuw)+", "", text)


def call_checked(
    out: Builder,
    reporter: Reporter,
    regions: Sequence[Region],
    region: Region,
    values: Mapping[Value, Value],
    slot: Value,
    arguments: Sequence[Value],
    sanitize: bool,
) -> None:
    """Run one work-item through a region. Stop if it faults or reaches another barrier."""
    previous = out.load(I32, context.NEXT)
    out.store(constant(I32, 0), context.NEXT)
    if sanitize:
        interface.enter_item(out, slot)
    out.call(VOID, region.name, *arguments)
    reached = out.load(I32, context.NEXT)
    failed, agreed = out.fresh(), out.fresh()
    reported = out.fresh()
    out.branch(is_reported(out), reported)
    if any(each.apart for each in regions):  # Then `check_arrivals` compares them.
        out.jump(agreed)
    else:
        expected = out.select(out.compare("eq", slot, 0), reached, previous)
        out.branch(out.compare("eq", reached, expected), taken=agreed)
        first = {**values, **dict.fromkeys(context.LOCAL_ID, constant(I32, 0))}
        places = {number: regions[number] for number in region.following}
        report_split(out, reporter, False, places, (first, expected), (values, reached))
        out.jump(failed)
    out.label(reported)
    out.branch(interface.is_in_doubt(out) if sanitize else FALSE, agreed, failed)
    out.label(failed)
    out.do("ret void")
    out.label(agreed)


def check_arrivals(
    out: Builder,
    reporter: Reporter,
    storage: context.Storage,
    regions: Sequence[Region],
    number: int,
    values: Mapping[Value, Value],
    faulted: str,
) -> None:
    """Go to `faulted` if only part of a sub-group, or of the group, waits where all of it must."""
    wait, zero = regions[number].wait, constant(I64, 0)
    if wait.partial:
        return
    name = f"{regions[number].name}.arrivals"
    parameters = (*GROUP_CONTEXT, *context.GROUP_ID, *context.LOCAL_SIZE, *context.OFFSET)
    check = Builder()
    with check.loop(zero, COUNT) as slot:
        slots = (check.binary("and", slot, -SUB_GROUP_SIZE) if wait.in_sub_group else zero, slot)
        found = [check.load_item(I32, states(check, storage), each) for each in slots]
        agreed = check.fresh()
        check.branch(check.compare("eq", *(check.compare("eq", n, number) for n in found)), agreed)
        items = zip((local_id(check, each) for each in slots), found, strict=True)
        report_split(check, reporter, wait.in_sub_group, dict(enumerate(regions)), *items)
        check.do(f"ret {TRUE}")
        check.label(agreed)
    check.do(f"ret {FALSE}")
    reporter.module.definitions[name] = check.define(name, (*parameters, context.FAULT), "", I1)
    out.branch(out.call(I1, name, *(values[each] for each in parameters), context.FAULT), faulted)


def local_id(out: Builder, slot: Value) -> dict[Value, Value]:
    rest, found = out.cast("trunc", slot, I32), {}
    for axis, side in zip(context.LOCAL_ID, context.LOCAL_SIZE, strict=True):
        found[axis], rest = out.binary("urem", rest, side), out.binary("udiv", rest, side)
    return found


def report_split(
    out: Builder,
    reporter: Reporter,
    in_sub_group: bool,
    places: Mapping[int, Region],
    *items: tuple[Mapping[Value, Value], Value],
) -> None:
    """Tell where two work-items are, given each one's ids and the number of its next region."""
    words, details = reporter.dialect, []
    problem = f"only part of a {words.group} reached {words.barrier}"
    if in_sub_group:
        problem = f"only part of a {words.sub_group} reached a function that needs all of it"
        problem += ", or all that its mask names" * words.independent
    for values, reached in items:
        text = reporter.string("returned")
        for number in sorted(places.keys() - {0}):
            waits = reporter.string(f"waits at {places[number].source_line}")
            text = out.select(out.compare("eq", reached, number), waits, text)
        item, ids = reporter.fill(out, words.item, values)
        details += [*ids, text]
    reporter.report(out, f"{problem}: {item} %s, but {item} %s", *details)


Bounds = tuple[Value, ...]
"""The address, the size and the description of the object that a pointer came from."""
_UNKNOWN: Bounds = (constant(I64, 0), constant(I64, -1), Value(POINTER, "null"))


def check_accesses(reporter: Reporter, kernel: Function, info: KernelInfo) -> None:
    """Check each load, store and atomic against the object that its pointer was derived from."""
    bounds = _trace_pointers(reporter, kernel, info)
    text = "out-of-bounds %s of %llu bytes at offset %lld of %s, which has %llu bytes"
    fault = _define_fault(reporter, f"{kernel.name}.overrun", text, POINTER, I64, I64, POINTER, I64)
    module = reporter.module
    for block in list(kernel.blocks.values()):
        block.instructions = [i for i in block.instructions if i.callee != _KEEP]
        # From the end, so that splitting the block moves only what has been checked already.
        for index, access in reversed(list(enumerate(block.instructions))):
            for verb, address, length in _accesses(access):
                if bounds.get(address.name, _UNKNOWN) == _UNKNOWN:
                    continue
                start, size, description = bounds[address.name]
                rest, out = kernel.split(block, index), Builder(kernel.fresh)
                offset = out.binary("sub", out.cast("ptrtoint", address, I64), start)
                fits = out.compare("ule", length, out.binary("sub", size, offset))
                failed = kernel.fresh()
                out.branch(out.both(out.compare("ule", offset, size), fits), rest.label, failed)
                block.instructions[index:] = map(module.instruction, out.lines)
                place, action = reporter.string(source_line(module, access)), reporter.string(verb)
                passed = [*WHERE, place, action, length, offset, description, size]
                call = Instruction("call", operands=passed, callee=fault)
                kernel.blocks[failed] = Block(failed, [call, Instruction("ret")])


def _define_fault(reporter: Reporter, name: str, format: str, *kinds: Type) -> str:
    """Add a function that reports a fault, given its place and the values that `format` shows."""
    out = Builder()
    place, *details = (Value(kind, f"%detail{i}") for i, kind in enumerate((POINTER, *kinds)))
    item, ids = reporter.fill(out, reporter.dialect.item)
    reporter.report(out, f"%s, {item}: {format}", place, *ids, *details)
    out.do("ret void")
    reporter.module.definitions[name] = out.define(name, (*WHERE, place, *details), "cold noinline")
    return name


def _accesses(instruction: Instruction) -> list[tuple[str, Value, Value]]:
    """What an instruction does to memory, where, and to how many bytes."""
    op, operands = instruction.op, instruction.operands
    if op in ("load", "store", "atomicrmw", "cmpxchg"):
        kind = instruction.type if op == "load" else operands[op != "store"].type
        length = constant(I64, (kind.bits + 7) // 8 or kind.size)
        verb = {"load": "read", "store": "write"}.get(op, "atomic update")
        return [(verb, operands[op == "store"], length)]
    if instruction.intrinsic in ("memset", "memcpy", "memmove") and operands[2].type is I64:
        return [("write", operands[0], operands[2]), ("read", operands[1], operands[2])]
    return []


def _trace_pointers(reporter: Reporter, kernel: Function, info: KernelInfo) -> dict[str, Bounds]:
    """Compute bounds beside each pointer. One that went through memory or an integer has none."""
    module, out = reporter.module, Builder(kernel.fresh)
    bounds: dict[str, Bounds] = {}
    words = reporter.dialect
    spaces = {0: "global", GLOBAL: "global", LOCAL: words.local, CONSTANT: "constant"}

    def start_object(address: Value, size: Value, description: str) -> None:
        bounds[address.name] = (
            out.cast("ptrtoint", address, I64),
            size,
            reporter.string(description),
        )

    for index, parameter in enumerate(info.parameters or ()):
        if parameter.pointer:
            item = out.load_item(POINTER, context.ARGUMENTS, index)
            size = out.load(I64, out.offset(item, 8), 1)
            value = kernel.parameters[index]
            start_object(value, size, f"{spaces[value.type.space]} argument '{parameter.name}'")
    for variable in module.variables_in(kernel):
        value, size = variable.value, constant(I64, variable.type.size)
        if value.name == DYNAMIC_SHARED:
            start_object(value, context.DYNAMIC_BYTES, f"dynamic {words.local} memory")
        else:
            name = variable_in_source(module, variable)
            start_object(value, size, f"{spaces[value.type.space]} variable '{name}'")
    entry, merged = Builder(kernel.fresh), []
    entry.lines, out.lines = out.lines, []
    for block in map(kernel.blocks.__getitem__, Flow(kernel).order):
        code = []
        for instruction in block.instructions:
            code.append(instruction)
            if instruction.type.kind != "pointer":
                continue
            sources = [bounds.get(value.name, _UNKNOWN) for value in instruction.operands]
            if instruction.op == "alloca":
                size = constant(I64, instruction.source.size)
                name = readable(instruction.name).split(".")[0]
                start_object(instruction.value, size, f"{words.private} variable '{name}'")
            elif instruction.op in ("getelementptr", "addrspacecast", "freeze"):
                bounds[instruction.name] = sources[0]
            elif instruction.op == "select":
                condition, pairs = instruction.operands[0], zip(*sources[1:], strict=True)
                bounds[instruction.name] = tuple(out.select(condition, *pair) for pair in pairs)
            elif instruction.op == "phi":
                phis = [
                    Instruction("phi", kernel.fresh(), part.type, labels=list(instruction.labels))
                    for part in _UNKNOWN
                ]
                bounds[instruction.name] = tuple(phi.value for phi in phis)
                merged.append((instruction, phis))
                code += phis
            code += map(module.instruction, out.lines)
            out.lines.clear()
        block.instructions = code
    for pointer, phis in merged:
        for part, phi in enumerate(phis):
            phi.operands = [bounds.get(value.name, _UNKNOWN)[part] for value in pointer.operands]
    prepend(module, kernel, entry)
    return bounds
