"""Adds the sanitizer's calls to a kernel."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

from anydev.plugin import KernelInfo
from anydev_clc.ir.builder import Builder, constant
from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import Block, Function, Instruction
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import ACTIVE, BARRIER, GROUP_WAITS, SUB_GROUP_BARRIER, WAITS
from anydev_clc.ir.types import I1, I32, I64, Value, integer
from anydev_clc.outputs.cpu.sanitizer.accesses import COPIES, RELEASES, Accesses, short_copy
from anydev_clc.outputs.cpu.sanitizer.description import Description
from anydev_clc.outputs.cpu.sanitizer.interface import (
    ALL_FENCES,
    NONE,
    SITE_SHIFT,
    TRANSFERS,
    UPDATE,
    Hooks,
    How,
)
from anydev_clc.outputs.cpu.sanitizer.lanes import MERGES, Lane, Lanes, offsets, store_changed_lanes
from anydev_clc.outputs.cpu.sanitizer.objects import Reach

_MOST_INLINED = 600
"""The checks of more accesses would take LLVM longer than they save."""
_TRANSFERS = {f"@anydev.{name}": name for name in TRANSFERS}
_STOP = "@anydev.sanitize.stop"


class Instrumenter:
    """Reads a kernel before its bounds are checked, and adds its calls after that."""

    def __init__(self, module: Module, kernel: Function, info: KernelInfo) -> None:
        store_changed_lanes(module, Flow(kernel))
        self.module, self.kernel, flow = module, kernel, Flow(kernel)
        self.lanes = Lanes(flow)
        self.accesses = Accesses(module, flow, info, self.lanes)
        self.description = Description(module, self.accesses)
        self.hooks = Hooks(module, self.accesses.cell, self.accesses.count <= _MOST_INLINED)
        self.original = set(kernel.instructions())
        self.origins: dict[Lane, Value] = {}
        self.out = Builder(kernel.fresh)

    def add_calls(self) -> None:
        kernel, phis = self.kernel, list[tuple[Instruction, list[Lane]]]()
        for block in map(kernel.blocks.__getitem__, Flow(kernel).order):
            code, checked = [], set[Lane]()
            for each in block.instructions:
                if each not in self.original:
                    code.append(each)
                elif each.op == "phi":
                    phis += (made := list(self._phis(each)))
                    code += [each, *(phi for phi, _ in made)]
                else:
                    self._before(each, checked)
                    kept = self._transfer(each) if each.callee in _TRANSFERS else [each]
                    code += [*self._written(each), *kept]
                    self._after(each)
                    code += self._written(each)
            block.instructions = code
        for phi, lanes in phis:
            phi.operands = [self.origins.get(lane, NONE) for lane in lanes]
        for block in list(kernel.blocks.values()):
            self._stop_at_uses(block)

    def _written(self, near: Instruction) -> list[Instruction]:
        code = list(map(self.module.instruction, self.out.lines))
        self.out.lines.clear()
        for each in code:
            each.metadata = near.location
        return code

    def _phis(self, phi: Instruction) -> Iterator[tuple[Instruction, list[Lane]]]:
        for lane in filter(self.accesses.doubtful.__contains__, self.lanes.of(phi.value)):
            made = Instruction("phi", self.kernel.fresh(), I64, labels=list(phi.labels))
            self.origins[lane] = made.value
            yield made, self.lanes.inputs[lane]

    def _before(self, each: Instruction, checked: set[Lane]) -> None:
        """Check what an instruction computes with, and then what it does to memory."""
        used = [lane for lane in self.lanes.used_by(each) if lane in self.origins]
        self._stop_unless_none([self.origins[lane] for lane in used if lane not in checked], each)
        checked.update(used)
        if header := self.accesses.idle_jumps.get(each):
            self._stop_unless_none([self._repeats(each, header)], each)
        if each.op in MERGES:
            self._select(each)
        elif each.op == "fence" or (each in self.accesses.how and each.suffix.startswith(RELEASES)):
            wide = "syncscope" not in " ".join((*each.flags, each.suffix))
            self.hooks.tell(self.out, "fence", constant(I64, wide))
        if each.intrinsic in COPIES:
            self._copy(each)
        elif each in self.accesses.how:
            self._access(each)

    def _after(self, call: Instruction) -> None:
        out = self.out
        if call.callee in GROUP_WAITS:
            fences = call.operands[0] if call.callee == BARRIER else constant(I32, ALL_FENCES)
            self.hooks.leave_barrier(out, fences)
        elif call.callee in WAITS - {ACTIVE} and call.operands[0].type is I32:
            mask, site = out.cast("zext", call.operands[0], I64), self.description.site(call)
            orders = call.callee == SUB_GROUP_BARRIER
            self.hooks.tell(out, "meet", mask, constant(I64, orders), constant(I64, site))

    def _repeats(self, jump: Instruction, header: str) -> Value:
        """1 if a jump goes back to its loop's header, and else 0."""
        ways = [constant(I64, label == header) for label in jump.labels]
        return self.out.select(jump.operands[0], *ways) if jump.operands else ways[0]

    def _transfer(self, call: Instruction) -> list[Instruction]:
        """Hand a call of one of `TRANSFERS` on, and return what then gives its result."""
        field, words = _TRANSFERS[call.callee], list(map(self._as_word, call.operands))
        if not call.name:
            self.hooks.tell(self.out, field, *words)
            return []
        event = self.hooks.ask(self.out, field, *words, constant(I64, self.description.site(call)))
        return [Instruction("inttoptr", call.name, call.type, [event])]

    def _stop_unless_none(self, origins: list[Value], user: Instruction) -> None:
        if origins:
            origin = reduce(lambda a, b: self.out.call(I64, "@llvm.umax", a, b), origins)
            site = constant(I64, self.description.site(user))
            self.out.do(f"call void {_STOP}({origin}, {site})")

    def _stop_at_uses(self, block: Block) -> None:
        kernel, out = self.kernel, self.out
        for index, call in reversed(list(enumerate(block.instructions))):
            if call.callee != _STOP:
                continue
            rest, failed = kernel.split(block, index + 1).label, kernel.fresh()
            out.branch(out.compare("eq", call.operands[0], 0), rest, failed)
            block.instructions[index:] = self._written(call)
            self.hooks.tell(out, "use", *call.operands)
            kernel.blocks[failed] = Block(failed, [*self._written(call), Instruction("ret")])

    def _select(self, select: Instruction) -> None:
        out, condition = self.out, select.operands[0]
        for lane in filter(self.accesses.doubtful.__contains__, self.lanes.of(select.value)):
            chosen = condition if condition.type is I1 else out.extract(condition, lane.number)
            inputs = (self.origins.get(each, NONE) for each in self.lanes.inputs[lane])
            self.origins[lane] = out.select(chosen, *inputs)

    def _how(self, access: Instruction, reach: Reach, how: How) -> Value:
        return constant(I64, how | self.description.site(access, reach) << SITE_SHIFT)

    def _check(
        self, access: Instruction, reach: Reach, how: How, size: int, *words: Value
    ) -> Value:
        """Check one scalar, given its address and a write's value and origin. Return its origin."""
        accesses, (at, value, origin) = self.accesses, (*words, NONE, NONE)[:3]
        if not accesses.is_checked(reach):
            return NONE
        words = (at, self._how(access, reach, how), value, origin)
        usual = size in (1, 2, 4, 8) and not how & How.FLAG and how & UPDATE != How.ATOMIC
        if usual and accesses.objects.is_local(reach):
            return self.hooks.local_access(self.out, how & UPDATE, size, *words)
        return self.hooks.access(self.out, *accesses.gate(reach), size, *words)

    def _access(self, access: Instruction) -> None:
        out, accesses, how = self.out, self.accesses, self.accesses.how[access]
        if not accesses.is_checked(reach := accesses.reach(access)):
            return
        start = self._as_word(access.operands[access.op == "store"])
        moved = access.value if access.op == "load" else access.operands[access.op != "store"]
        values = out.scalars(moved) if access.op == "store" else []
        pieces = zip(self.lanes.of(moved), moved.type.scalars, offsets(moved.type), strict=True)
        for index, (lane, kind, offset) in enumerate(pieces):
            if not accesses.touches(access, lane):
                continue
            words = [out.binary("add", start, offset)]
            if values:
                words += self._as_word(values[index]), self.origins.get(lane, NONE)
            origin = self._check(access, reach, how, (kind.bits + 7) // 8, *words)
            if access.op == "load" and lane in accesses.doubtful:
                self.origins[lane] = origin
            elif accesses.computes(access):
                self._stop_unless_none([origin], access)

    def _as_word(self, value: Value) -> Value:
        out, kind = self.out, value.type
        cast = "ptrtoint" if kind.kind == "pointer" else "bitcast"
        bits = out.cast(
            cast, value if kind.kind == "pointer" else out.freeze(value), integer(kind.bits)
        )
        return out.cast("zext" if kind.bits < 64 else "trunc", bits, I64)

    def _copy(self, call: Instruction) -> None:
        out, accesses = self.out, self.accesses
        if not (sides := accesses.copies.get(call)):
            return
        if pieces := short_copy(call):
            target, source = map(self._as_word, call.operands[:2])
            for offset in pieces:
                size, at = pieces.step, out.binary("add", source, offset)
                origin = self._check(call, sides[1], How.FIELDS, size, at)
                value = out.load(integer(8 * size), out.offset(call.operands[1], offset), 1)
                piece = out.binary("add", target, offset), self._as_word(value), origin
                self._check(call, sides[0], How.WRITE, size, *piece)
            return
        words = []
        for reach, how in zip(sides, (How.WRITE, How.FIELDS), strict=False):
            watched = self.hooks.is_watched(out, *accesses.gate(reach))
            word = self._how(call, reach, how)
            # Private memory needs checks from the moment that it gets unwritten bytes.
            if how is not How.WRITE or not reach.private:
                word = out.select(out.compare("ne", watched, 0), word, 0)
            words.append((watched, word))
        operands = [self._as_word(value) for value in call.operands[:3]]
        needed = reduce(lambda a, b: out.binary("or", a, b), (watched for watched, _ in words))
        field = "copy" if len(sides) > 1 else "fill"
        self.hooks.tell(out, field, *operands, *(word for _, word in words), when=needed)
