"""Follows ids into addresses in unoptimised IR, for the note that shapes an automatic block."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from anydev.plugin import Accesses, CompileError, KernelInfo, SeesBlock, Sum
from anydev_clc.ir.model import NAME, Instruction, address_terms, declared
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import PRIMITIVES, Effect
from anydev_clc.ir.program import Program

_MOST_LINES, _MOST_DEPTH = 2500, 16
"""A longer kernel gets no note, which bounds the time that this adds to a compile."""
_LATER_AXIS = re.compile(r"@anydev\.(?:tid\.[yz]|(?:global|local)_id\((?!i32 (?:noundef )?0\)))")
_GLOBAL, _LOCAL = re.compile(f"@{NAME}"), re.compile(f"%{NAME}")
_LINE = re.compile(
    rf"^(?:({NAME}):|  (?:(%{NAME}) = )?(?:\w*tail )?(?!call void @llvm.lifetime)(\w+)(.*))", re.M
)
_PARAMETER = re.compile(rf" (%{NAME})[,)]")
_NAMED_TYPE = re.compile(r'"|%(?:struct|class|union)\.')
_COORDINATES = re.compile(r" %struct\.(?:u?int[234]|dim3),")
_POINTER = r"ptr(?: addrspace\(\d+\))?"
_TYPE = rf"(?:(i32|i64|{_POINTER})|[^,]*?)"
"""It captures the types that hold an id or an address whole."""
_LOAD = re.compile(rf" {_TYPE}, {_POINTER} (%{NAME}), align")
_STORE = re.compile(rf" {_TYPE} (%{NAME}|-?\w+), {_POINTER} (%{NAME}), align")
_REGISTERS = {
    "@anydev.global_id": "id",
    "@anydev.local_id": "tid",
    "@anydev.group_id": "ctaid",
    "@anydev.local_size": "ntid",
    "@anydev.group_count": "nctaid",
}
_REGISTER = re.compile(r"@anydev\.(n?(?:tid|ctaid))\.([xyz])")
_OF_GROUP = re.compile(r"group|get_local|get_enqueued|barrier|nvvm\.read")
"""Builtins that tell of the block or of a sub-group."""
_BUILTIN = re.compile(r"@_Z\d+(mad24|mul24|min|max|clamp|vload|vstore)(?:a?_half)?(\d*)")
_CASTS = {"sext", "zext", "trunc", "ptrtoint", "inttoptr", "bitcast", "addrspacecast", "freeze"}
_FOLLOWING = {"phi", "select", "or", "lshr", "ashr", "sdiv", "udiv", "srem", "urem"}
_READ = _CASTS | _FOLLOWING | {"add", "sub", "mul", "shl", "getelementptr", "ret"}
_READ |= {"insertelement", "extractelement", "extractvalue"}


def noted_program(program: Program) -> Program:
    """Apply `with_accesses` to a program."""
    if not _LATER_AXIS.search(program.ir):
        return program
    return replace(program, kernels=with_accesses(Module(program.ir), program.kernels))


def with_accesses(module: Module, kernels: Mapping[str, KernelInfo]) -> dict[str, KernelInfo]:
    """Add the note to each kernel that has a second axis, and that any block suits."""
    noted = dict(kernels)
    code = _Code(module)
    for name, info in kernels.items():
        if info.block or info.cooperative or info.function or not _has_later_axis(module, name):
            continue
        reader = _Reader(code)
        try:
            reader.call(name, [], 0)
        except (SeesBlock, CompileError, LookupError):  # or it has a type that is unknown here
            continue
        noted[name] = replace(info, extra={**info.extra, **reader.accesses.note()})
    return noted


def _has_later_axis(module: Module, kernel: str) -> bool:
    reached = [kernel]
    for name in reached:
        if _LATER_AXIS.search(text := module.definitions.get(name, "")):
            return True
        reached += (module.definitions.keys() & _GLOBAL.findall(text)).difference(reached)
    return False


class _Body:
    """A function, read only as far as is quick.

    Attributes:
        lines: Each instruction's result, opcode, the rest of its text, and the local names there.
            A plain load is a `read` of an address, and a plain store a `write` of a value there.
        fixed: The variables that are written in one place, and otherwise only read as a whole.
    """

    def __init__(self, text: str) -> None:
        head = text[: text.index("\n")]
        self.parameters = _PARAMETER.findall(head, head.index("@"))
        self.lines: list[tuple[str, str, str, Sequence[str]]] = []
        self.fixed: set[str] = set()
        stored, loose = set(), set()
        for label, result, op, rest in _LINE.findall(text):
            if label:
                op, operands = "label", [f"%{label}"]
            elif op == "load" and (match := _LOAD.match(rest)):
                op, operands = "read", [match[2]]
                if not match[1] or match[2] not in stored:
                    loose.add(match[2])
            elif op == "store" and (match := _STORE.match(rest)):
                op, operands = "write", [match[2], match[3]]
                loose.update(operands if not match[1] or match[3] in stored else operands[:1])
                stored.add(match[3])
            elif op == "alloca":
                operands = []
                self.fixed.add(result)
            else:
                loose.update(operands := _LOCAL.findall(rest))
            self.lines.append((result, op, rest, operands))
        self.fixed -= loose


class _Code:
    """A module, whose functions and forms of instruction are each read once."""

    def __init__(self, module: Module) -> None:
        self.definitions, self._module = module.definitions, module
        self.declared = cache(lambda: set(declared(module.header)))
        self.body = cache(lambda name: _Body(module.definitions[name]))
        self._form = cache(module.instruction)

    def instruction(
        self, op: str, rest: str, names: Sequence[str], values: Mapping[str, Sum]
    ) -> tuple[Instruction, list[Sum]]:
        """Return an instruction, perhaps without its names, and the values of its operands."""
        if op == "phi" or _NAMED_TYPE.search(rest):
            whole = self._module.instruction(op + rest)
            return whole, [_value(values, each.name) for each in whole.operands]
        form, pending = self._form(op + _LOCAL.sub("%v", rest)), iter(names)
        named = (next(pending) if each.name == "%v" else each.name for each in form.operands)
        return form, [_value(values, name) for name in named]


class _Reader:
    """Runs through one kernel and the functions that it calls, taking every branch once."""

    def __init__(self, code: _Code) -> None:
        self.accesses = Accesses()
        self._code, self._lines = code, 0
        self._private: dict[tuple[str, int], Sum] = {}

    def call(self, name: str, arguments: Sequence[Sum], depth: int) -> Sum:
        """Follow a function, and return its result."""
        self._lines += self._code.definitions[name].count("\n")
        if self._lines > _MOST_LINES or depth > _MOST_DEPTH:
            raise SeesBlock
        body, unknown, frame = self._code.body(name), Accesses.UNKNOWN, self._lines
        if len(arguments) != len(body.parameters):
            Accesses.use(*arguments)
        pairs = zip(body.parameters, arguments, strict=False)
        values = {parameter: value for parameter, value in pairs if value != unknown}
        held: dict[str, Sum] = {}  # what the fixed variables hold
        results: list[Sum] = []
        merged: list[str] = []
        for result, op, rest, operands in body.lines:
            value = unknown
            if op == "read" and operands[0] in body.fixed:
                value = held[operands[0]]
            elif op == "read" and _COORDINATES.match(rest):
                value = self._load_lanes(values.get(operands[0], unknown))
            elif op == "read":
                value = self._load(values.get(operands[0], unknown))
            elif op == "write" and operands[1] in body.fixed:
                held[operands[1]] = _value(values, operands[0])
            elif op == "write":
                self._store(values.get(operands[1], unknown), values.get(operands[0], unknown))
            elif op == "alloca":
                value = {f"%{frame}{result}": 1}
            elif op == "call":
                value = self._call(*self._code.instruction(op, rest, operands, values), depth)
            elif op == "label":
                self.accesses.label(f"{frame}{operands[0]}")
            elif op == "br":  # whose condition, like every `i1`, is unknown
                for target in operands:
                    self.accesses.jump(f"{frame}{target}")
            elif op in ("invoke", "callbr"):
                raise SeesBlock
            elif op == "ret":
                results.append(values.get(operands[-1], unknown) if operands else unknown)
            elif values.keys().isdisjoint(operands):
                pass
            elif op in _READ:
                value = _compute(*self._code.instruction(op, rest, operands, values))
            else:
                Accesses.use(*(values.get(each, unknown) for each in operands))
            if op == "phi":
                merged += operands
            if result and value != unknown:
                values[result] = value
        Accesses.use(*(values.get(each, unknown) for each in merged))  # some come later in a loop
        return results[0] if len(results) == 1 else Accesses.like(*results)

    def _load(self, address: Sum) -> Sum:
        if (place := _place(address)) is None:
            self.accesses.access(address, writes=False)
            return Accesses.UNKNOWN
        return self._private.get(place, Accesses.UNKNOWN)

    def _load_lanes(self, address: Sum) -> Sum:
        lanes = Accesses.UNKNOWN
        for lane in range(3):
            value = self._load(Accesses.add(address, Accesses.number(4 * lane)))
            lanes = _in_lanes("insertelement", [lanes, value, Accesses.number(lane)])
        return lanes

    def _store(self, address: Sum, value: Sum) -> None:
        Accesses.use(value)
        if (place := _place(address)) is None:
            self.accesses.access(address, writes=True)
        elif value != Accesses.UNKNOWN:  # `if (x < 0) x = 0` leaves what x mostly is
            self._private[place] = Accesses.like(value, self._private.get(place, {}))

    def _call(self, call: Instruction, given: Sequence[Sum], depth: int) -> Sum:
        if (callee := call.callee) in self._code.definitions:
            return self.call(callee, given, depth + 1)
        if callee not in self._code.declared():  # assembly, an alias or a pointer
            raise SeesBlock
        if register := _REGISTER.fullmatch(callee):
            return Accesses.register(*register.groups())
        if callee in _REGISTERS and (axis := Accesses.constant(given[0])) in (0, 1, 2):
            return Accesses.register(_REGISTERS[callee], "xyz"[axis or 0])
        sees = PRIMITIVES.get(callee, Effect.NONE) & (Effect.READS_GROUP | Effect.SYNCHRONIZES)
        if sees or _REGISTERS.get(callee, "id") != "id" or _OF_GROUP.search(callee):
            raise SeesBlock
        if call.intrinsic in ("memcpy", "memmove"):
            self._store(given[0], self._load(given[1]))
        builtin, lanes = match.groups() if (match := _BUILTIN.match(callee)) else ("", "")
        if builtin in ("mul24", "mad24") and len(given) > 1 and call.type.kind == "int":
            return Accesses.add(Accesses.multiply(*given[:2]), given[2] if given[2:] else {})
        if builtin in ("vload", "vstore") and len(given) > 1:
            address = Accesses.add(given[-1], given[-2], 4 * int(lanes or 1))
            self.accesses.access(address, writes=builtin == "vstore")
        if builtin in ("min", "max", "clamp") or call.intrinsic[1:] in ("min", "max"):
            return Accesses.like(*given)
        return Accesses.use(*given)


def _value(values: Mapping[str, Sum], operand: str) -> Sum:
    if operand.lstrip("-").isdigit():
        return Accesses.number(int(operand))
    return values.get(operand, Accesses.UNKNOWN)


def _place(address: Sum) -> tuple[str, int] | None:
    """Name the private variable that an address is in, and the offset there."""
    variable = next((term for term in address if term[0] == "%"), None)
    if variable is None:
        return None
    Accesses.use(address)
    return variable, address.get("1", 0)


def _compute(each: Instruction, given: Sequence[Sum]) -> Sum:
    op = each.op
    if op == "extractvalue":
        return _in_lanes(
            "extractelement", [given[0], Accesses.number(int(each.suffix.split(",")[1]))]
        )
    if "vector" in (each.type.kind, each.operands[0].type.kind):
        return _in_lanes(op, given)
    if each.type.kind not in ("int", "pointer") or each.type.bits < 32:
        return Accesses.use(*given)
    if op in _CASTS:
        return given[0]
    if op in ("add", "sub"):
        return Accesses.add(given[0], given[1], 1 if op == "add" else -1)
    if op == "mul":
        return Accesses.multiply(*given)
    if op == "shl" and (bits := Accesses.constant(given[1])) in range(64):
        return Accesses.add({}, given[0], 1 << (bits or 0))
    if op == "getelementptr":
        fixed, terms = address_terms(each)
        address = Accesses.add(given[0], Accesses.number(fixed))
        indices = (
            n for at, n in zip(each.operands[1:], given[1:], strict=True) if at.integer is None
        )
        for index, (_, size) in zip(indices, terms, strict=True):
            address = Accesses.add(address, index, size)
        return address
    return Accesses.like(*given)


def _in_lanes(op: str, given: Sequence[Sum]) -> Sum:
    """Follow coordinates such as an `int2`, as a sum whose terms start with their lane and `:`."""
    unknown, lane = Accesses.use(*given), f"{Accesses.constant(given[-1])}:"
    if op == "extractelement":
        found = {
            term.removeprefix(lane): n for term, n in given[0].items() if term.startswith(lane)
        }
        return {**found, **unknown}
    if op == "insertelement":
        others = {term: n for term, n in given[0].items() if not term.startswith(lane)}
        return {**others, **{lane + term: n for term, n in given[1].items()}, **unknown}
    fullest: Sum = max(given, key=len)
    return {**fullest, **unknown} if op in ("add", "sub") else unknown
