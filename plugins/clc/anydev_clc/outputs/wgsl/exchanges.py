"""Shuffles, ballots and scans. Each work-item gives words to workgroup memory, for all to read."""

from __future__ import annotations

from anydev_clc.ir.builder import Builder
from anydev_clc.ir.model import Instruction
from anydev_clc.ir.primitives import ACTIVE, SHUFFLES
from anydev_clc.ir.scans import SCANS, Scan
from anydev_clc.outputs.wgsl.body import Body
from anydev_clc.outputs.wgsl.code import spell
from anydev_clc.outputs.wgsl.integers import Words
from anydev_clc.outputs.wgsl.operations import compute_lane


def plane_count(call: Instruction) -> int:
    """How many words each work-item gives."""
    return call.type.bits // 32 + (call.callee in SCANS)


def given(body: Body, call: Instruction) -> Words:
    """What a work-item gives. One that takes no part gives zeros, so a scan starts with a 1."""
    if call.callee in SCANS:
        return [1, *body.one(call.operands[-1])]
    return [1] if call.callee == ACTIVE else body.one(call.operands[1])


def result(body: Body, call: Instruction) -> Words:
    """Read a call's result, once all have given their words."""
    code = body.code
    if call.callee in SCANS:
        return _scan(body, call, SCANS[call.callee])
    if call.callee in SHUFFLES:
        lane = spell(body.one(call.operands[2])[0])
        return [code.read(f"shuffle(rank, {lane}, {n}u)") for n in range(plane_count(call))]
    return [code.binary(code.read("ballot(rank)"), "&", body.one(call.operands[0])[0])]


def _scan(body: Body, call: Instruction, scan: Scan) -> Words:
    code, out = body.code, Builder()
    scan.combine(out, scan.neutral, scan.neutral)
    step = body.module.instruction(out.lines[0])
    start = body.one(scan.empty if scan.form == "scan_exclusive" else scan.neutral)
    total = [code.variable() for _ in start]

    def take(words: Words) -> None:
        for variable, word in zip(total, words, strict=True):
            code.assign(variable, word)

    def combine() -> None:
        other: Words = [code.read(f"given[{n}u * THREADS + at]") for n in (1, 2)[: len(total)]]
        take(compute_lane(body, step, scan.type, [[*map(code.read, total)], other]))

    first, end, test = "0u", "THREADS", "given[at] != 0u"
    if scan.in_sub_group:
        first, end = "rank & ~31u", "min((rank | 31u) + 1u, THREADS)"
        test = f"({test}) & ((({spell(body.one(call.operands[0])[0])} >> (at & 31u)) & 1u) != 0u)"
    end = {"scan_inclusive": "rank + 1u", "scan_exclusive": "rank"}.get(scan.form, end)
    take(start)
    turn = f"if at >= {end} {{ break; }} if {test} {{ {code.nested(combine)} }} at++;"
    code.do(f"{{ var at = {first}; loop {{ {turn} }} }}")
    return [*map(code.read, total)]
