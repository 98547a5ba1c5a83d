"""Prints the instructions that only compute a value."""

from __future__ import annotations

from functools import reduce

from anydev_clc.ir.model import BINARY, CASTS, Instruction, address_terms
from anydev_clc.ir.types import I1, Type
from anydev_clc.outputs.wgsl import intrinsics
from anydev_clc.outputs.wgsl.body import Body
from anydev_clc.outputs.wgsl.floats import BUILTIN, Floats, must_round
from anydev_clc.outputs.wgsl.integers import Integers, Words
from anydev_clc.outputs.wgsl.packing import as_integer, from_integer, pack, unpack

_MOVES = ("extractelement", "insertelement", "shufflevector", "extractvalue", "insertvalue")
_REDUCE = "vector.reduce."


def compute(body: Body, each: Instruction) -> list[Words]:
    """Return the scalars of an instruction's result."""
    op, operands, code = each.op, each.operands, body.code
    grain = body.grain(each.value)
    if op == "getelementptr":
        return [_address(body, each)]
    if op in ("freeze", "addrspacecast"):
        return body.get(operands[0], grain)
    if op == "bitcast":
        return unpack(code, each.type, pack(code, operands[0].type, body.get(operands[0])))
    if op in _MOVES:
        return _move(body, each)
    if op == "call" and each.intrinsic.startswith(_REDUCE):
        return [_reduce(body, each)]
    count = len(each.type.scalars if op == "select" else operands[0].type.scalars)
    given = (body.get(value, grain) for value in operands)
    lanes = zip(
        *(scalars * count if len(scalars) == 1 else scalars for scalars in given), strict=True
    )
    if op == "select":
        return [[code.select(c, *pair) for pair in zip(a, b, strict=True)] for (c,), a, b in lanes]
    kind = operands[0].type.element
    if (
        op == "call"
        and (match := intrinsics.CHECKED.fullmatch(each.intrinsic))
        and match[3] != "sat"
    ):
        out = Integers(code, kind.bits)
        results = [intrinsics.checked(out, match[1], match[2], *lane) for lane in lanes]
        return [result for result, _ in results] + [[overflows] for _, overflows in results]
    return [compute_lane(body, each, kind, [*lane]) for lane in lanes]


def _address(body: Body, gep: Instruction) -> Words:
    if gep.type.kind != "pointer":
        raise body.refuse("computes a vector of addresses, which WGSL cannot express.")
    code, grain = body.code, body.grain(gep.value)
    (offset, tag), (fixed, terms) = body.one(gep.operands[0], grain), address_terms(gep)
    for index, step in terms:
        words = as_integer(code, index.type, body.one(index))
        low = Integers(code, index.type.bits).extended(words)[0]
        offset = code.binary(offset, "+", code.binary(low, "*", step // grain))
    return [code.binary(offset, "+", fixed // grain % 2**32), tag]


def _move(body: Body, each: Instruction) -> list[Words]:
    op, operands, code = each.op, each.operands, body.code
    whole = body.get(operands[0])
    if op == "shufflevector":
        both = whole + body.get(operands[1])
        return [both[int(pick)] for (pick,) in body.get(operands[2])]
    if op in ("extractvalue", "insertvalue"):
        start, kind = 0, operands[0].type
        for index in map(int, each.suffix.split(",")[1:]):
            start += sum(len(kind.member(earlier).scalars) for earlier in range(index))
            kind = kind.member(index)
        end = start + len(kind.scalars)
        if op == "extractvalue":
            return whole[start:end]
        return whole[:start] + body.get(operands[1]) + whole[end:]
    at, choose = body.one(operands[-1])[0], Integers(code, 0).select
    if op == "insertelement":
        new = body.one(operands[1])
        return [choose(code.equal(at, lane), new, old) for lane, old in enumerate(whole)]
    found = whole[0]
    for lane, scalar in enumerate(whole):
        found = choose(code.equal(at, lane), scalar, found)
    return [found]


def _reduce(body: Body, call: Instruction) -> Words:
    name, kind = call.intrinsic.removeprefix(_REDUCE), call.type
    step = Instruction(name, type=kind)
    if name not in BINARY:
        name = {"fmin": "minnum", "fmax": "maxnum"}.get(name, name)
        step = Instruction("call", type=kind, callee=f"@llvm.{name}")
    scalars = [scalar for value in call.operands for scalar in body.get(value)]
    return reduce(lambda left, right: compute_lane(body, step, kind, [left, right]), scalars)


def compute_lane(body: Body, each: Instruction, kind: Type, arguments: list[Words]) -> Words:
    """Compute one scalar, from operands of which the first has the type `kind`."""
    op, code, wanted = each.op, body.code, each.type.element
    if kind is I1 and op in ("and", "or", "xor"):
        (left,), (right,) = arguments
        return [{"and": code.both, "or": code.either, "xor": code.differ}[op](left, right)]
    if kind.kind == "float":
        found = _of_floats(body, each, kind, arguments)
    else:
        if op == "icmp" and kind.kind == "pointer" and arguments[0][1] == arguments[1][1] != 0:
            (left, _), (right, _) = arguments  # Offsets into one object, which may be negative.
            return [Integers(code, 32).compare(each.flags[-1].replace("u", "s"), [left], [right])]
        types = [value.type.element for value in each.operands] or [kind] * len(arguments)
        integers = [as_integer(code, *pair) for pair in zip(types, arguments, strict=True)]
        if op == "icmp":
            return [Integers(code, kind.bits).compare(each.flags[-1], *integers)]
        found = _of_integers(body, each, kind, integers)
        found = found and from_integer(code, wanted, found)
    if found is None:
        what = each.intrinsic or each.callee[1:] or op
        raise body.refuse(
            f"uses LLVM's {what}, which WGSL lacks. Call a standard function instead."
        )
    return found


def _of_integers(body: Body, each: Instruction, kind: Type, arguments: list[Words]) -> Words | None:
    op, name, wanted = each.op, each.intrinsic, each.type.element
    out, result = Integers(body.code, kind.bits), Integers(body.code, wanted.bits)
    if op in BINARY:
        if op[1:] in ("div", "rem") and kind.bits > 64:
            raise body.refuse(f"divides integers of {kind.bits} bits, which WGSL cannot.")
        return out.binary(op, *arguments)
    if op in ("sitofp", "uitofp"):
        return Floats(body, wanted).from_integer(arguments[0], kind.bits, op[0] == "s")
    if op in CASTS:
        return result.cut(
            out.extended(arguments[0], result.count) if op == "sext" else arguments[0]
        )
    if name in ("scmp", "ucmp"):
        less, more = (out.compare(name[0] + way, *arguments) for way in ("lt", "gt"))
        return result.select(less, result.constant(-1), result.cut([body.code.number(more)]))
    if name == "ptrmask":
        return out.binary("and", *arguments)
    return intrinsics.apply(out, name, arguments)


def _of_floats(body: Body, each: Instruction, kind: Type, arguments: list[Words]) -> Words | None:
    op, name, wanted = each.op, each.intrinsic, each.type.element
    out, first = Floats(body, kind), arguments[0]
    if must_round(each) and (found := out.rounded(name or op, arguments)):
        return found
    if op == "fdiv" and "fast" not in each.flags:
        return out.divide(*arguments)
    if op in BINARY:
        return out.binary(op, *arguments)
    if op == "fneg":
        return out.negate(first)
    if op == "fcmp":
        return [out.compare(each.flags[-1], *arguments)]
    if op in ("fpext", "fptrunc"):
        return out.convert(first, wanted)
    if (name or op).startswith(("fptosi", "fptoui")):
        convert = out.saturate if name else out.to_integer
        return from_integer(body.code, wanted, convert(first, wanted.bits, (name or op)[4] == "s"))
    if name == "is.fpclass":
        return [out.in_classes(first, int(arguments[1][0]))]
    if each.callee.startswith(BUILTIN):
        return out.for_library(each.callee.split(".")[1], arguments)
    return out.function(name, arguments)
