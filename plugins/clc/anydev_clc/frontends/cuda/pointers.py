"""Turns each call through a pointer into a choice among the functions whose address is taken.

A function's address becomes a number, so tables of them and virtual calls need no machine's help.
"""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Iterable

from anydev_clc.frontends.cuda.faults import fault_call
from anydev_clc.frontends.cuda.lines import Lines
from anydev_clc.ir.model import NAME, Instruction, declared
from anydev_clc.ir.parser import Module
from anydev_clc.ir.references import GLOBAL_NAME, variable_lines
from anydev_clc.ir.types import POINTER, VOID, Type, Value

_CALL = re.compile(rf"^  (?:%{NAME} = )?call [^@\n]*? %(?:\d+|[\w.]+)\(.*", re.MULTILINE)
_MAY_POINT = re.compile(r" (?:@(?!\.str|__const\.|v\d|anydev[._])[-\w$.]+[, )]|%[\w.]+\()")
"""Finds, quickly, a function's address or a call through a pointer."""
_ADDRESS = re.compile(rf'(@{NAME})(?![-\w$.("])|@{NAME}|"[^"\n]*"')
_SLOT = re.compile(
    r"(%vfn\d*) = getelementptr inbounds ptr, ptr %\S+, i64 (\d+).*\n  (%\w+) = load"
)
_TABLE = re.compile(r"\[\d+ x ptr\] \[(.*?)\]")
_PASSING = re.compile(r"(?:byval|sret) \( .*? \)(?: align \d+)?|signext|zeroext")
_STEP = 16
"""Between two functions' numbers. The lowest bit of a pointer to a method marks a virtual one."""

_Signature = tuple[str, ...]


def resolve_pointers(module: Module, lines: Lines) -> None:
    """Rewrite every address of a function, and every call through one."""
    functions = {*module.definitions, *declared(module.header)}
    variables = variable_lines(module)
    if not any(map(_MAY_POINT.search, module.definitions.values())) and not any(
        "ptr " in line for line in variables.values()
    ):
        return
    texts = [*variables.values(), *module.definitions.values()]
    taken = dict.fromkeys(n for text in texts for n in _ADDRESS.findall(text) if n in functions)
    numbers = {name: _STEP * (index + 1) for index, name in enumerate(taken)}
    callers = [name for name, text in module.definitions.items() if _CALL.search(text)]
    if not numbers and not callers:
        return
    choices = _Choices(module, lines, numbers, variables.values())

    def numbered(word: re.Match[str]) -> str:
        return f"inttoptr (i64 {numbers[word[1]]} to ptr)" if word[1] in numbers else word[0]

    for name in callers:
        text = module.definitions[name]
        slots = {value: int(slot) for _, slot, value in _SLOT.findall(text)}
        module.definitions[name] = _CALL.sub(functools.partial(choices.call, name, slots), text)
    module.header = _ADDRESS.sub(numbered, module.header)
    module.definitions = {n: _ADDRESS.sub(numbered, t) for n, t in module.definitions.items()}


class _Choices:
    """Writes, for each call, a function that calls the one whose number it is given."""

    def __init__(
        self, module: Module, lines: Lines, numbers: dict[str, int], variables: Iterable[str]
    ) -> None:
        self._module, self._lines, self._numbers = module, lines, numbers
        self._reader = Module(module.header)  # It has no functions, so no recursion to refuse.
        self._by_signature: defaultdict[_Signature, list[str]] = defaultdict(list)
        for name in numbers:
            if name in module.definitions:
                self._reader.definitions = {name: module.definitions[name]}
            else:
                self._reader.definitions = {name: _as_definition(module.header, name)}
            kernel = "ptx_kernel" in self._reader.prefix(name)
            if not kernel and name != "@__cxa_pure_virtual":
                function, result = (
                    self._reader.function(name, body=False),
                    self._reader.result(name),
                )
                signature = _signature(result[1], function.parameters, function.passing)
                self._by_signature[signature].append(name)
        self._reader.definitions = {}
        self._by_slot: defaultdict[int, set[str]] = defaultdict(set)
        for table in (table for line in variables for table in _TABLE.findall(line)):
            entries = ["".join(GLOBAL_NAME.findall(each)) for each in table.split(", ")]
            # Offsets come before the functions: two, and more for a class with virtual bases.
            first = next((at for at, name in enumerate(entries) if name), 0)
            for at, name in enumerate(entries):
                for start in range(2, first + 1):
                    self._by_slot[at - start].add(name)

    def call(self, caller: str, slots: dict[str, int], line: re.Match[str]) -> str:
        """The line that replaces a call through a pointer."""
        call = self._reader.instruction(line[0])
        if call.callee[0] != "%":  # Assembly, whose text has what looks like such a call.
            return line[0]
        callees = self._by_signature[_signature(call.type, call.operands, call.passing)]
        if call.callee in slots:
            callees = [name for name in callees if name in self._by_slot[slots[call.callee]]]
        name = f"@call{len(self._module.definitions)}"
        passing = tuple(" ".join(_PASSING.findall(each)) for each in call.passing)
        self._define(name, call, passing, callees, self._lines.of(caller, line[0]))
        call.operands.append(Value(POINTER, call.callee))
        call.callee, call.passing, call.flags, call.signature = name, (*passing, ""), (), ""
        return f"  {call}"

    def _define(
        self, name: str, call: Instruction, passing: tuple[str, ...], callees: list[str], place: str
    ) -> None:
        pairs = zip(call.operands, passing, strict=True)
        given = [f"{v.type} {_compact(how)} %a{at}" for at, (v, how) in enumerate(pairs)]
        cases = "".join(
            f"    i64 {self._numbers[n]}, label %to{at}\n" for at, n in enumerate(callees)
        )
        lines = [
            f"define {call.type} {name}({', '.join([*given, 'ptr %pointer'])}) #0 {{\nentry:",
            "  %number = ptrtoint ptr %pointer to i64",
            f"  switch i64 %number, label %unknown [\n{cases}  ]",
        ]
        for index, callee in enumerate(callees):
            result = "" if call.type is VOID else f"%r{index}"
            lines += [
                f"\nto{index}:",
                f"  {result}{' = ' * bool(result)}call {call.type} {callee}({', '.join(given)})",
                f"  ret {call.type} {result}",
            ]
        fault = fault_call(
            self._module, place, "a call through a pointer to no function of its type"
        )
        nothing = "" if call.type is VOID else "zeroinitializer"
        lines += ["\nunknown:", f"  {fault}", f"  ret {call.type} {nothing}", "}"]
        self._module.definitions[name] = "\n".join(lines)


def _signature(result: Type, parameters: Iterable[Value], passing: Iterable[str]) -> _Signature:
    """Tell a struct from a pointer too, so that fewer functions are among a call's choices."""
    pairs = zip(parameters, passing, strict=True)
    return result.text, *("struct" if "byval" in how else each.type.text for each, how in pairs)


def _compact(attributes: str) -> str:
    """Spell attributes as LLVM does, and not as the parser's tokens."""
    return attributes.replace(" ( ", "(").replace(" )", ")")


def _as_definition(header: str, name: str) -> str:
    """Make of a declaration a text whose first line the parser can read."""
    found = re.search(rf"declare (.*{re.escape(name)})\((.*)\)[^()\n]*$", header, re.MULTILINE)
    assert found
    parameters = (each + " %a" * (each != "...") for each in found[2].split(", ") if each)
    return f"define {found[1]}({', '.join(parameters)}) {{\n}}"
