"""What specialising must know of a kernel, read from the PTX that NVRTC wrote for its module.

It cannot be learnt later from the kernel alone. Without the other kernels, the optimiser takes a
variable that only they write for a constant.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from anydev.plugin import KernelInfo, Variable, name_variables
from anydev_cuda.formats import operands
from anydev_cuda.formats.cubin import is_read_only
from anydev_cuda.formats.ptx import Function

_WORD = re.compile(r"(?<![\w$.%])[A-Za-z_$][\w$]*+(?!\.)")
_VARIABLE = re.compile(
    r"\.(?:global|const)\s[^;=]*?\.[bsuf](\d+)\s+([\w$]+)\s*((?:\[\d*\])*)\s*(=[^;]*)?;"
)
_DIRECTIVE = re.compile(r"\.(\w+)([\s\d,]*)")
_ALIGNED = re.compile(r"\.param\s+\.align\s+(\d+)\s+\.b8\s+[\w$]+_param_(\d+)\[")
_DEPOT = re.compile(r"__local_depot\d*\[(\d+)\]")
_MOVED = re.compile(r"\bmov\.[ub]64\s+%\w+\s*,\s*([A-Za-z_$][\w$]*)")
# After braces, labels and a predicate come the operation, its first operand and the others.
_INSTRUCTION = re.compile(
    r"(?:[\s{}]|[\w$]+\s*:|@!?\S+|\.loc\b.*)*+(\.?\w*)[\w.:]*\s*(\{[^;}]*\}|[^,;]*)([^;]*);"
)
_OPERAND = re.compile(r"[A-Za-z_$%][\w$]*")
_ADDRESS_ARITHMETIC = {"mov", "cvta", "cvt", "add", "sub", "mad", "and", "or", "selp"}


@dataclass(frozen=True)
class Traits:
    """Facts about one kernel. Each can be written as JSON, and most kernels have none.

    Attributes:
        directives: The numbers of each directive, such as `maxntid`.
        alignments: The position and alignment of each parameter that is a struct.
        local_bytes: The local memory that it declares itself.
        addressed: It takes the address of a parameter where that lies, as `__grid_constant__` does.
        variables: The symbols of the variables that it reaches, and that something may write.
        limited: Its operands that have a limited range, as formulas in its parameters.
    """

    directives: dict[str, list[int]] = field(default_factory=dict)
    alignments: list[list[int]] = field(default_factory=list)
    local_bytes: int = 0
    addressed: bool = False
    variables: list[str] = field(default_factory=list)
    limited: list[operands.Formula] = field(default_factory=list)

    @classmethod
    def of(cls, kernel: KernelInfo) -> Traits:
        """Return what `Module.noted` wrote down."""
        return cls(**kernel.extra.get("traits", {}))


class Module:
    """A module's functions and variables, and which of them names which.

    `constants` are the symbols of variables that are declared `const`.
    """

    def __init__(
        self, functions: dict[str, Function], outside: str, constants: Collection[str] = ()
    ) -> None:
        self._functions = functions
        self._texts = {symbol: function.body for symbol, function in functions.items()}
        self._named: dict[str, set[str]] = {}
        self.sizes: dict[str, int] = {}
        """The bytes of each variable."""
        for bits, symbol, dimensions, value in _VARIABLE.findall(outside):
            self.sizes[symbol] = int(bits) // 8 * math.prod(_numbers(dimensions))
            self._texts[symbol] = value
        self._shared = {*self._writable(constants)}

    def traits(self, symbol: str) -> Traits:
        kernel = self._functions[symbol]
        directives = {name: _numbers(text) for name, text in _DIRECTIVE.findall(kernel.directives)}
        if "maxntid" in directives:  # It has one axis for some GPUs and three for others.
            directives["maxntid"] = [math.prod(directives["maxntid"])]
        return Traits(
            directives,
            [[int(at), int(alignment)] for alignment, at in _ALIGNED.findall(kernel.parameters)],
            sum(map(int, _DEPOT.findall(kernel.body))),
            "cvta.param" in kernel.body,
            sorted(self._shared & self.reached(symbol)) if self._shared else [],
            operands.limited(kernel.body),
        )

    def noted(self, kernel: KernelInfo) -> KernelInfo:
        """Keep a kernel's traits in its description."""
        found = {key: value for key, value in vars(self.traits(kernel.symbol)).items() if value}
        return replace(kernel, extra={**kernel.extra, "traits": found}) if found else kernel

    def reached(self, symbol: str) -> set[str]:
        """Return a function, and the functions and variables that it names, however indirectly."""
        found, pending = {symbol}, [symbol]
        for name in pending:
            pending += self._names_in(name) - found
            found |= self._names_in(name)
        return found

    def has_function_pointers(self, symbol: str) -> bool:
        """Tell whether a kernel calls through a pointer, or can come by a function's address."""
        for name in self.reached(symbol):
            text = self._texts[name]
            taken = self._names_in(name) if name in self.sizes else _MOVED.findall(text)
            if ".callprototype" in text or not self._functions.keys().isdisjoint(taken):
                return True
        return False

    def _names_in(self, symbol: str) -> set[str]:
        if symbol not in self._named:
            self._named[symbol] = self._texts.keys() & _WORD.findall(self._texts[symbol])
        return self._named[symbol]

    def _writable(self, constants: Collection[str]) -> Iterator[str]:
        """List the variables that the host may write, and others unless all only load them."""
        exposed = {it.symbol for it in name_variables(Variable(name=it) for it in self.sizes)}
        # A constant that is all zeros has no initial value here. It is there for the host to fill.
        exposed -= {it for it in constants if self._texts.get(it)}
        yield from exposed
        if hidden := {it for it in self.sizes.keys() - exposed if not is_read_only(it)}:
            for symbol, text in self._texts.items():
                if named := hidden & self._names_in(symbol):
                    yield from named if symbol in self.sizes else _not_only_loaded(named, text)


def _not_only_loaded(variables: set[str], body: str) -> Iterator[str]:
    """Follow each variable's address through a function's registers, to any use but a load."""
    uses: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for operation, first, rest in _INSTRUCTION.findall(body):
        has_result = operation in _ADDRESS_ARITHMETIC
        for operand in _OPERAND.findall(rest if has_result else first + rest):
            uses[operand].append((operation, first))
    for variable in variables:
        holders, seen = [variable], {variable}
        for operation, first in (use for holder in holders for use in uses[holder]):
            if operation in _ADDRESS_ARITHMETIC:
                holders += (fresh := {*_OPERAND.findall(first)} - seen)
                seen |= fresh
            elif operation not in ("ld", "ldu", "setp"):
                yield variable
                break


def _numbers(text: str) -> list[int]:
    return [*map(int, re.findall(r"\d+", text))]
