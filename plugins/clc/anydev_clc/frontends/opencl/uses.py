"""What each function does with the buffers and images that it is given.

Pointers are followed through variables, arithmetic and calls, whatever the order of the code. One
that comes out of a struct, an array or an integer may be any of the kernel's.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from anydev_clc.ir.model import NAME
from anydev_clc.ir.parser import Module

Use = int | str
"""An alignment that an access counts on, or a kind of number in an image: `f`, `i` or `u`."""

_POINTER = r"ptr addrspace\([14]\)"
_OPERAND = re.compile(rf"{_POINTER} (?:[a-z_]+ )*?(?:align (\d+) )?(%{NAME})")
_ACCESS = re.compile(rf"{_POINTER} (%{NAME})(?:, i\d+ [^ ,]+)*(?: [a-z_]+)*, align (\d+)")
_LOAD = re.compile(rf"(%{NAME}) = load {_POINTER}, ptr (%{NAME})")
_STORE = re.compile(rf"store {_POINTER} ([^\n]*?), ptr (%{NAME})")
_DERIVED = re.compile(
    rf"(%{NAME}) = (?:getelementptr [^\n]*?{_POINTER} ([%@]{NAME})"
    rf"|(?:phi|select i1 [^ ]+|call[a-z_ ]*) ({_POINTER} .*))"
)
_CHOICE = re.compile(rf"(?:\[|{_POINTER}(?: [a-z_]+| \d+)*) ([%@]{NAME})[,)\s]")
_CALL = re.compile(rf"^  (?:%{NAME} = )?call [^@\n]*(@{NAME})\(.*{_POINTER}.*", re.MULTILINE)
_IMAGE_ACCESS = re.compile(r"@_Z\d+(?:read|write)_image(f|h|i|ui)\d+ocl_image")
_UNALIGNED = re.compile(r"@_Z\d+(?:v(?:load|store)(?:\d|_half)|prefetch)")
_BYTES = {"Dh": 2, **dict.fromkeys("cah", 1), **dict.fromkeys("st", 2), **dict.fromkeys("lmd", 8)}
KINDS = {"f": "f", "h": "f", "i": "i", "ui": "u"}


class Uses:
    """The uses of every parameter of the functions in clang's unoptimised IR."""

    def __init__(self, module: Module, callees_first: Iterable[str]) -> None:
        self._found: dict[str, list[set[Use]]] = {}
        self._lost: dict[str, int] = {}
        """The most that a function and its callees count on through pointers of unknown origin."""
        for name in callees_first:
            self._found[name] = self._follow(module, name)

    def channels(self, function: str, index: int) -> str:
        """The kinds of number that an image is read or written as."""
        return "".join(sorted(use for use in self._found[function][index] if isinstance(use, str)))

    def alignment(self, function: str, index: int) -> int:
        """The most that any access through a pointer counts on."""
        return _widest([self._lost[function], *self._found[function][index]])

    def _follow(self, module: Module, name: str) -> list[set[Use]]:
        text = module.definitions[name]
        origins = defaultdict(list)
        for value, home in _LOAD.findall(text):
            origins[value].append(home)
        for value, home in _STORE.findall(text):
            origins[home].append(value)
        for value, base, choices in _DERIVED.findall(text):
            origins[value] += [base] if base else _CHOICE.findall(choices + " ")
        pending: list[tuple[str, Use]] = [(at, int(n)) for at, n in _ACCESS.findall(text)]
        lost: list[Use] = [self._lost.get(callee, 1) for callee in re.findall(f"@{NAME}", text)]
        for call in _CALL.finditer(text):
            pending += self._passed(module, call[1], call[0])
        uses: defaultdict[str, set[Use]] = defaultdict(set)
        while pending:
            value, use = pending.pop()
            if use not in uses[value]:
                uses[value].add(use)
                pending += ((origin, use) for origin in origins[value])
        found = [
            uses.pop(each.name, set()) for each in module.function(name, body=False).parameters
        ]
        lost += (
            use for value in uses if value[0] == "%" and not origins[value] for use in uses[value]
        )
        self._lost[name] = _widest(lost)
        return found

    def _passed(self, module: Module, callee: str, line: str) -> list[tuple[str, Use]]:
        """What a call does with its arguments."""
        if image := _IMAGE_ACCESS.match(callee):
            return [(value, KINDS[image[1]]) for _, value in _OPERAND.findall(line)[:1]]
        if callee.startswith("@llvm.mem"):
            return [(value, int(n or 1)) for n, value in _OPERAND.findall(line)]
        if callee not in self._found:
            return [(value, _of_builtin(callee)) for _, value in _OPERAND.findall(line)]
        pairs = zip(module.instruction(line).operands, self._found[callee], strict=False)
        return [(value.name, use) for value, uses in pairs for use in uses]


def _widest(uses: Iterable[Use]) -> int:
    return max((use for use in uses if isinstance(use, int)), default=1)


def _of_builtin(symbol: str) -> int:
    """The alignment that a builtin counts on for a pointer, from its mangled name."""
    pointee = re.search(r"PU3AS[14][KV]*(?:Dv(\d+)_)?(Dh|[a-z]|S\d?_)", symbol)
    if not pointee or _UNALIGNED.match(symbol):
        return 1
    if halves := re.match(r"@_Z\d+v(?:load|store)a_half(16|[2348])", symbol):
        lanes, element = halves[1], "Dh"
    elif pointee[2][0] == "S" and (vector := re.search(r"Dv(\d+)_(Dh|[a-z])", symbol)):
        lanes, element = vector.groups()  # It repeats the type of an earlier argument.
    else:
        lanes, element = pointee[1] or "1", pointee[2]
    return (4 if lanes == "3" else int(lanes)) * _BYTES.get(element, 4)
