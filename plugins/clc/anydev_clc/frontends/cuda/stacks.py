"""Turns functions that call each other in a circle into one loop with a stack of its own.

No output has a call stack for each thread. Every value that outlives a block gets a slot in a
frame, and each call, return and backward jump goes through one `switch`, so loops have one entry.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from anydev.plugin import CompileError
from anydev_clc.frontends.cuda.faults import fault_call
from anydev_clc.frontends.cuda.lines import Lines, line_at
from anydev_clc.frontends.cuda.tidying import without_locations
from anydev_clc.ir.calls import CallGraph
from anydev_clc.ir.model import Block, Function, Instruction, renamed
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import WAITS
from anydev_clc.ir.types import POINTER, VOID, Type, Value, round_up

_STACK_BYTES = 8192
_LEAST_DEPTH = 32
_EXIT = 0
_SITE = 0
"""The offset in a frame of the number of the block to return to."""
_RESULT = 16
_MEMCPY = "@llvm.memcpy.p0.p0.i64"


def unwind_recursion(module: Module, lines: Lines, source_names: Mapping[str, str]) -> None:
    """Rewrite every circle of calls. Raises `CompileError` for one that waits for other threads."""
    uses = CallGraph(module.definitions).uses
    for index, circle in enumerate(_circles(uses)):
        # The source's own functions come first, and the choices among pointers after them.
        caller = next(name for name in module.definitions if name in circle)
        text, shown = module.definitions[caller], source_names.get(caller, "a function")
        callee = next(name for name in uses[caller] if name in circle)
        place = lines.of(caller, line_at(text, text.index(f"{callee}(", text.index("\n"))))
        if not WAITS.isdisjoint(_reached(uses, caller)):
            raise CompileError(
                f"{place}: {shown} is recursive and has a barrier or a warp call, which only the "
                "cuda backend allows. Use a loop."
            )
        _Machine(module, f"@recursion{index}", sorted(circle)).write(place, shown)


def _reached(uses: Mapping[str, list[str]], name: str) -> set[str]:
    found: set[str] = set()
    pending = [name]
    while pending:
        fresh = set(uses.get(pending.pop(), ())) - found
        found |= fresh
        pending += fresh
    return found


def _circles(uses: Mapping[str, list[str]]) -> Iterator[set[str]]:
    """The largest sets of functions of which each leads to all."""
    callers: dict[str, list[str]] = {name: [] for name in uses}
    waiting = {name: uses.keys() & used for name, used in uses.items()}
    for name, callees in waiting.items():
        for callee in callees:
            callers[callee].append(name)
    leaves = [name for name in waiting if not waiting[name]]
    for leaf in leaves:  # This leaves only circles, and what calls them.
        del waiting[leaf]
        for caller in callers[leaf]:
            waiting[caller].remove(leaf)
            leaves += [caller] * (not waiting[caller])
    seen: set[str] = set()
    for name in waiting:
        if name not in seen and (circle := _reached(uses, name) & _reached(callers, name)):
            seen |= circle
            yield circle


class _Frame:
    """One function, cut after each call within the circle, and the offsets of its values.

    Attributes:
        objects: The offset of each variable and struct parameter. Its name is that address.
        slots: The offset of each other value that is kept in the frame.
        incoming: Where the blocks before a phi put its value.
        copied: The size of each struct parameter.
    """

    def __init__(self, reader: Module, function: Function, circle: set[str], start: int) -> None:
        self.function, self.size = function, start
        self.objects: dict[str, int] = {}
        self.slots: dict[str, int] = {}
        self.incoming: dict[str, int] = {}
        self.copied: dict[str, int] = {}
        for value, passing in zip(function.parameters, function.passing, strict=True):
            if struct := reader.copied(passing):
                self.copied[value.name] = struct.size
                self.objects[value.name] = self._place(self.copied[value.name], 16)
            else:
                self.slots[value.name] = self._place_value(value.type)
        self.blocks: list[Block] = []
        for block in list(function.blocks.values()):
            for each in (each for each in block.instructions if each.op == "alloca"):
                self.objects[each.name] = self._place(each.source.size, each.alignment)
            block.instructions = [
                each
                for each in block.instructions
                if each.op != "alloca" and not each.intrinsic.startswith("lifetime.")
            ]
            self.blocks.append(block)
            for call in [each for each in block.instructions if each.callee in circle]:
                last = self.blocks[-1]
                self.blocks.append(function.split(last, last.instructions.index(call) + 1))
        homes = {each.name: block for block in self.blocks for each in block.instructions}
        for block in self.blocks:
            for each in block.instructions:
                if each.op == "phi":
                    self.incoming[each.name] = self._place_value(each.type)
                for kind, name in each.operands:
                    apart = name in homes and (each.op == "phi" or homes[name] is not block)
                    if apart and name not in self.slots:
                        self.slots[name] = self._place_value(kind)

    def _place_value(self, kind: Type) -> int:
        return self._place(kind.size, kind.alignment)

    def _place(self, size: int, alignment: int) -> int:
        offset = round_up(self.size, alignment)
        self.size = offset + size
        return offset


class _Machine:
    """Writes the function that runs a circle, and makes each of its functions start that one."""

    def __init__(self, module: Module, name: str, circle: list[str]) -> None:
        self._module, self._name = module, name
        self._reader = reader = Module(module.header)
        self._results, functions = {}, []
        for each in circle:
            # The parser asks what each callee does, which it cannot tell within a circle.
            reader.definitions = {each: without_locations(module.definitions[each])}
            reader.without_effects = set()
            self._results[each] = reader.result(each)[1]
            functions.append(reader.function(each))
        start = _RESULT + max(kind.size for kind in self._results.values())
        self._frames = {f.name: _Frame(reader, f, set(circle), start) for f in functions}
        self._bytes = round_up(max(frame.size for frame in self._frames.values()), 16)
        self._depth = max(_LEAST_DEPTH, _STACK_BYTES // self._bytes)
        blocks = (block for frame in self._frames.values() for block in frame.blocks)
        self._numbers = {block: number for number, block in enumerate(blocks, _EXIT + 1)}
        self._entered: set[int] = set()
        self._lines: list[str] = []

    def write(self, place: str, shown: str) -> None:
        for frame in self._frames.values():
            self._write_start(frame)
        self._lines = []
        for frame in self._frames.values():
            for block in frame.blocks:
                self._write_block(frame, block)
        cases = "".join(f"    i32 {n}, label %b{n}\n" for n in sorted(self._entered))
        advice = f"{shown} recursed more than {self._depth} calls deep"
        head = [
            f"define void {self._name}(ptr %stack, i32 %first) #0 {{\nentry:",
            *("  %top = alloca i32, align 4", "  %next = alloca i32, align 4"),
            *("  store i32 0, ptr %top, align 4", "  store i32 %first, ptr %next, align 4"),
            *("  br label %turn", "\nturn:", "  %wanted = load i32, ptr %next, align 4"),
            f"  switch i32 %wanted, label %done [\n{cases}  ]",
        ]
        end = ["\nfull:", f"  {fault_call(self._module, place, advice)}", "  br label %done"]
        end += ["\ndone:", "  ret void", "}"]
        self._module.definitions[self._name] = "\n".join([*head, *self._lines, *end])
        if f"{_MEMCPY}(" not in self._module.header:
            self._module.header += f"\ndeclare void {_MEMCPY}(ptr, ptr, i64, i1)\n"

    def _write_start(self, frame: _Frame) -> None:
        name, result = frame.function.name, self._results[frame.function.name]
        head = without_locations(self._module.head(name))
        self._lines = [
            head,
            "entry:",
            f"  %-stack = alloca [{self._depth * self._bytes} x i8], align 16",
        ]
        first = self._pass(frame, "%-stack", frame.function.parameters, _EXIT)
        self._lines.append(f"  call void {self._name}(ptr %-stack, i32 {first})")
        returned = result if result is VOID else self._load(result, "%-stack", _RESULT)
        self._module.definitions[name] = "\n".join([*self._lines, f"  ret {returned}", "}"])

    def _pass(self, callee: _Frame, base: str, arguments: list[Value], site: int) -> int:
        """Fill a callee's frame, and return the number of its first block."""
        for (_, name), value in zip(callee.function.parameters, arguments, strict=True):
            if name in callee.copied:
                to, size = self._at(base, callee.objects[name]), callee.copied[name]
                self._lines.append(
                    f"  call void {_MEMCPY}(ptr {to}, {value}, i64 {size}, i1 false)"
                )
            else:
                self._store(value, base, callee.slots[name])
        self._lines.append(f"  store i32 {site}, ptr {self._at(base, _SITE)}, align 4")
        self._entered.add(self._numbers[callee.blocks[0]])
        return self._numbers[callee.blocks[0]]

    def _write_block(self, frame: _Frame, block: Block) -> None:
        self._lines.append(f"\nb{self._numbers[block]}:")
        top = self._do("load i32, ptr %top, align 4")
        base = self._do(f"getelementptr inbounds i8, ptr %stack, i32 {top}")
        names: dict[str, str] = {}

        def local(value: Value) -> Value:
            if value.name not in names and value.name in frame.objects:
                names[value.name] = self._at(base, frame.objects[value.name])
            elif value.name not in names and value.name in frame.slots:
                names[value.name] = self._load(value.type, base, frame.slots[value.name]).name
            return renamed([value], names)[0]

        def define(each: Instruction, name: str) -> None:
            names[each.name] = name
            if each.name in frame.slots:
                self._store(Value(each.type, name), base, frame.slots[each.name])

        before = frame.blocks[frame.blocks.index(block) - 1].instructions[-2:-1]
        if before and before[0].callee in self._frames and before[0].name:
            define(before[0], self._load(before[0].type, base, self._bytes + _RESULT).name)
        for each in block.instructions:
            if each.op == "phi":
                define(each, self._load(each.type, base, frame.incoming[each.name]).name)
                continue
            made = each.copy("", [*map(local, each.operands)])
            if each.callee in self._frames:
                return self._call(
                    made, top, base, frame.function.blocks[block.terminator.labels[0]]
                )
            if each.op == "ret":
                return self._return(made, top, base)
            if each.labels:
                for phi in (p for to in each.labels for p in frame.function.blocks[to].phis):
                    value = local(phi.operands[phi.labels.index(block.label)])
                    self._store(value, base, frame.incoming[phi.name])
                return self._branch(made, frame, self._numbers[block])
            if each.name:
                define(each, self._do(str(made)))
            else:
                self._lines.append(f"  {made}")

    def _call(self, call: Instruction, top: str, base: str, after: Block) -> None:
        site = self._numbers[after]
        self._entered.add(site)
        full = self._do(f"icmp uge i32 {top}, {(self._depth - 1) * self._bytes}")
        self._lines += [f"  br i1 {full}, label %full, label %call{site}", f"\ncall{site}:"]
        first = self._pass(
            self._frames[call.callee], self._at(base, self._bytes), call.operands, site
        )
        self._jump(str(first), self._do(f"add i32 {top}, {self._bytes}"))

    def _return(self, ret: Instruction, top: str, base: str) -> None:
        for value in ret.operands:
            self._store(value, base, _RESULT)
        site = self._do(f"load i32, ptr {self._at(base, _SITE)}, align 4")
        self._jump(site, self._do(f"sub i32 {top}, {self._bytes}"))

    def _branch(self, branch: Instruction, frame: _Frame, here: int) -> None:
        targets = [self._numbers[frame.function.blocks[label]] for label in branch.labels]
        branch.labels = [f"%b{to}" if to > here else f"%back{here}.{to}" for to in targets]
        self._lines.append(f"  {branch}")
        for target in sorted({to for to in targets if to <= here}):
            self._entered.add(target)
            self._lines.append(f"\nback{here}.{target}:")
            self._jump(str(target))

    def _jump(self, number: str, top: str = "") -> None:
        self._lines += [f"  store i32 {top}, ptr %top, align 4"] * bool(top)
        self._lines += [f"  store i32 {number}, ptr %next, align 4", "  br label %turn"]

    def _do(self, text: str) -> str:
        name = f"%-s{len(self._lines)}"
        self._lines.append(f"  {name} = {text}")
        return name

    def _at(self, base: str, offset: int) -> str:
        return self._do(f"getelementptr inbounds i8, {POINTER} {base}, i32 {offset}")

    def _load(self, kind: Type, base: str, offset: int) -> Value:
        address = self._at(base, offset)
        return Value(kind, self._do(f"load {kind}, ptr {address}, align {kind.alignment}"))

    def _store(self, value: Value, base: str, offset: int) -> None:
        address = self._at(base, offset)
        self._lines.append(f"  store {value}, ptr {address}, align {value.type.alignment}")
