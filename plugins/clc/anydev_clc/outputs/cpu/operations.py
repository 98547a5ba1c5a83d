"""Each kind of instruction, rewritten for a vector of work-items."""

from __future__ import annotations

from collections.abc import Sequence

from anydev_clc.ir.builder import constant
from anydev_clc.ir.model import DIVISIONS, LANEWISE, Instruction
from anydev_clc.ir.types import FALSE, HALF, I64, Value
from anydev_clc.outputs.cpu import lockstep
from anydev_clc.outputs.cpu.division import divide
from anydev_clc.outputs.cpu.faults import REPORT
from anydev_clc.outputs.cpu.lanes import Lanes, VectorBuilder
from anydev_clc.outputs.cpu.memory import access_memory
from anydev_clc.outputs.cpu.picks import pick
from anydev_clc.outputs.cpu.shapes import STRIDE_HINT, UNIFORM, is_signed_widening
from anydev_clc.outputs.cpu.steps import with_step

_FAST_MATH = frozenset({"fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"})
_ENDING_IN_A_CONSTANT = frozenset({"abs", "ctlz", "cttz", "is.fpclass"})
_ROUNDING = ("icmp", "and", "lshr", "ashr", "udiv")
"""Operations that may give a whole sub-group one result from ids that differ."""
_SATURATING = ("fptosi.sat", "fptoui.sat")
LANEWISE_INTRINSICS = _ENDING_IN_A_CONSTANT | {
    *("fma", "fmuladd", "fabs", "sqrt", "copysign", "canonicalize", "minnum", "maxnum"),
    *("minimum", "maximum", "minimumnum", "maximumnum", "floor", "ceil", "trunc", "rint"),
    *("nearbyint", "round", "roundeven", "fptosi.sat", "fptoui.sat", "smin", "smax", "umin"),
    *("umax", "scmp", "ucmp", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat", "ctpop", "bswap"),
    *("bitreverse", "fshl", "fshr"),
}


def widen(out: VectorBuilder, instruction: Instruction) -> None:
    """Write any instruction but a phi or a terminator."""
    operands = instruction.operands
    once = instruction.pure or instruction.plain_access or instruction.op == "fence"
    if once and all(map(out.is_uniform, operands)):
        out.values[instruction.name] = out.copy(instruction, [out.first(v) for v in operands])
        return
    if instruction.callee.startswith(lockstep.PREFIX):
        out.values[instruction.name] = lockstep.widen_call(out, instruction)
        return
    if instruction.callee.startswith(REPORT):
        _report_first_lane(out, instruction)
        return
    if instruction.op in _ROUNDING and out.shapes[instruction.value] == UNIFORM:
        firsts, predicate = map(out.first, operands), instruction.flags[-1:]
        flags = predicate if instruction.op == "icmp" else ()
        out.values[instruction.name] = out.copy(instruction, firsts, flags=flags)
        return
    parts = _parts(out, instruction)
    if instruction.name in out.shapes.scaled:
        out.values[instruction.name] = with_step(out, instruction, parts)
    elif out.shapes[instruction.value].stride is None or not instruction.name:
        out.values[instruction.name] = Lanes(parts)
    else:
        out.values[instruction.name] = Lanes(parts, *_first_and_guard(out, instruction, parts[0]))


def _report_first_lane(out: VectorBuilder, call: Instruction) -> None:
    """Report a fault and end the whole vector, whose other lanes may depend on that one."""
    lane = out.lowest(out.bits(out.mask))
    out.copy(
        call,
        [
            out.first(value) if out.is_uniform(value) else out.extract(out.parts(value)[0], lane)
            for value in call.operands
        ],
    )
    out.do("ret void")
    out.label(out.fresh())


def _parts(out: VectorBuilder, instruction: Instruction) -> Sequence[Value]:
    op, operands = instruction.op, instruction.operands
    if instruction.plain_access:
        return access_memory(out, instruction)
    if instruction.callee.startswith(STRIDE_HINT):
        return out.parts(operands[0])
    if op in LANEWISE or instruction.intrinsic in LANEWISE_INTRINSICS:
        return _lanewise(out, instruction)
    if op == "getelementptr":
        mixed = [out.first(v) if out.is_uniform(v) else out.parts(v)[0] for v in operands]
        return [out.copy(instruction, mixed, type=out.wide(instruction.type), flags=())]
    if op == "bitcast":
        sizes = sorted((operands[0].type.element.bits, instruction.type.element.bits))
        if sizes[1] % sizes[0] == 0:
            return out.reinterpret(out.parts(operands[0]), instruction.type.element)
    if op in ("extractelement", "insertelement"):
        return _by_index(out, instruction)
    if op == "shufflevector":
        sources = [*out.parts(operands[0]), *out.parts(operands[1])]
        picks = out.module.scalars(operands[2])
        return [sources[each.integer or 0] for each in picks]
    if op in ("extractvalue", "insertvalue"):
        start, kind, whole = 0, operands[0].type, out.parts(operands[0])
        for index in map(int, instruction.suffix.split(",")[1:]):
            start += sum(len(kind.member(before).scalars) for before in range(index))
            kind = kind.member(index)
        end = start + len(kind.scalars)
        if op == "extractvalue":
            return whole[start:end]
        return [*whole[:start], *out.parts(operands[1]), *whole[end:]]
    return out.lane_by_lane(instruction)


def _lanewise(out: VectorBuilder, instruction: Instruction) -> list[Value]:
    operands, kinds = instruction.operands, instruction.type.scalars
    columns = [out.parts(value) for value in operands]
    if instruction.intrinsic in _ENDING_IN_A_CONSTANT:
        columns[-1] = [operands[-1]]
    if instruction.op == "select" and not operands[0].type.members and out.is_uniform(operands[0]):
        columns[0] = [out.first(operands[0])]
    changes: dict[str, object] = {}
    slow = instruction.intrinsic in _SATURATING and not out.machine.saturates
    if slow and kinds[0].bits <= 32 and operands[0].type.element is not HALF:
        return [_saturated(out, instruction, part) for part in columns[0]]
    if instruction.callee:
        flags = tuple(flag for flag in instruction.flags if flag in _FAST_MATH)
        changes = {"callee": f"@llvm.{instruction.intrinsic}", "flags": flags, "passing": ()}
    elif instruction.op in DIVISIONS and operands[1].name[0] == "%":
        return divide(out, instruction)
    results = []
    for index, kind in enumerate(kinds):
        row = [column[index % len(column)] for column in columns]
        results.append(out.copy(instruction, row, type=out.wide(kind), **changes))
    return results


def _saturated(out: VectorBuilder, conversion: Instruction, reals: Value) -> Value:
    """Convert to integers with selects for the ends, since LLVM would go lane by lane."""
    op, kind = conversion.intrinsic.removesuffix(".sat"), out.wide(conversion.type.element)
    count = 1 << kind.element.bits
    least = -count // 2 if op == "fptosi" else 0
    found = out.freeze(out.cast(op, reals, kind))
    for test, bound, result in (("oge", least + count, -1), ("ole", least, 0)):
        limit = out.splat(Value(reals.type.element, f"{bound}.0"), out.width)
        beyond = out.emit(out.mask.type, f"fcmp {test} {reals}, {limit.name}")
        found = out.select(beyond, constant(kind, bound + result), found)
    return out.select(out.emit(out.mask.type, f"fcmp ord {reals}, {reals.name}"), found, 0)


def _by_index(out: VectorBuilder, instruction: Instruction) -> Sequence[Value]:
    whole, index = list(out.parts(instruction.operands[0])), instruction.operands[-1]
    item = out.parts(instruction.operands[1])[0] if instruction.op == "insertelement" else None
    if index.integer is not None:
        if item:
            return [item if i == index.integer else part for i, part in enumerate(whole)]
        return [whole[index.integer % len(whole)]]
    if not item:
        return [pick(out, whole, index)]
    (indices,) = out.parts(index)
    return [out.select(out.compare("eq", indices, i), item, part) for i, part in enumerate(whole)]


def _first_and_guard(
    out: VectorBuilder, instruction: Instruction, lanes: Value
) -> tuple[Value, Value]:
    """Lane 0 of a value that has a stride, and whether the stride holds this time."""
    stride, _, check = out.shapes[instruction.value]
    assert stride is not None
    op, operands = instruction.op, instruction.operands
    if check == "lanes":
        numbers = out.freeze(lanes)
        if instruction.type.kind == "pointer":
            numbers = out.cast("ptrtoint", numbers, out.wide(I64))
        first = out.extract(numbers, 0)
        strays = out.binary("and", out.mask, out.compare("ne", numbers, out.ramp(first, stride)))
        return out.cast("inttoptr", first, instruction.type), out.compare("eq", out.bits(strays), 0)
    if check == "limit":
        return _inside_limit(out, instruction, stride * (out.width - 1))
    # Lane 0 may be inactive, so the promises that flags make about the others may not hold for it.
    signed = is_signed_widening(instruction)
    op = "add" if "disjoint" in instruction.flags else "sext" if signed else op
    first = out.copy(instruction, [out.first(value) for value in operands], op=op, flags=())
    if check != "range":
        return first, out.guard(*operands)
    count = int(operands[1].name) + 1 if op == "and" else 1 << operands[0].type.bits
    least, span = -count // 2 if signed else 0, stride * (out.width - 1)
    if abs(span) >= count:
        return first, FALSE
    height = out.binary("sub", first, least - min(span, 0))
    return first, out.both(out.guard(*operands), out.compare("ult", height, count - abs(span)))


def _inside_limit(out: VectorBuilder, clamp: Instruction, span: int) -> tuple[Value, Value]:
    """Lane 0 of a `min` or `max`, and whether the other operand leaves every lane as it is."""
    limit, index = sorted(clamp.operands, key=lambda value: bool(out.shapes[value].stride))
    signed, count = clamp.intrinsic[0] == "s", 1 << clamp.type.bits
    first, bound = (
        out.cast("sext" if signed else "zext", out.first(v), I64) for v in (index, limit)
    )
    least, most = (constant(I64, end - signed * count // 2) for end in (0, count - 1))
    least, most = (bound, most) if clamp.intrinsic.endswith("max") else (least, bound)
    above = out.compare("sge", out.binary("add", first, min(span, 0)), least)
    below = out.compare("sle", out.binary("add", first, max(span, 0)), most)
    return out.first(index), out.both(out.guard(index, limit), out.both(above, below))
