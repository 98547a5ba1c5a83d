"""Straight-line WGSL on words and booleans. What is known when compiling is worked out here."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

Word = int | str
"""A `u32` or a `bool`: its value if that is known, and otherwise its name."""
ONES = 0xFFFFFFFF
SIGN = 0x80000000
ZERO = "argument(0u)"
"""A zero that no driver knows to be one."""

_OPERATORS: dict[str, Callable[[int, int], int]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul},
    **{"/": operator.floordiv, "%": operator.mod},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{"<<": operator.lshift, ">>": operator.rshift},
}
_NEUTRAL = {"+": 0, "-": 0, "*": 1, "/": 1, "&": ONES, "|": 0, "^": 0, "<<": 0, ">>": 0}
_ABSORBING = {"*": 0, "&": 0, "|": ONES}


class Statement(NamedTuple):
    """A piece of code.

    Attributes:
        text: The code. For a `let` it is only the expression.
        sets: The name that it gives a value, if that is all it does.
    """

    text: str
    sets: str = ""


def spell(word: Word) -> str:
    if isinstance(word, bool):
        return str(word).lower()
    return word if isinstance(word, str) else f"{word}u"


class Code:
    """Collects a kernel's statements. Each name is `v` and a number.

    Attributes:
        types: The type of each name.
        variables: The names that are assigned to, where the others are defined by one `let`.
    """

    def __init__(self) -> None:
        self.types: dict[str, str] = {}
        self.variables: set[str] = set()
        self._statements: list[Statement] = []
        self._known: dict[str, str] = {}

    @contextmanager
    def collecting(self) -> Iterator[list[Statement]]:
        """Gather the statements of a block apart from all others."""
        outer = self._statements, self._known
        self._statements, self._known = [], {}
        yield self._statements
        self._statements, self._known = outer

    def nested(self, write: Callable[[], object]) -> str:
        """Return what `write` writes as text, for the inside of one statement's braces."""
        with self.collecting() as statements:
            write()
        lines = (
            f"let {name} = {text};" if name and name not in self.variables else text
            for text, name in statements
        )
        return " ".join(lines)

    def choose(
        self, ways: Sequence[tuple[Word, Callable[[], list[Word]]]], count: int
    ) -> list[Word]:
        """Run the first way whose condition holds, or else the last. Each gives `count` words."""
        results = [self.variable() for _ in range(count)]

        def run(write: Callable[[], list[Word]]) -> None:
            for result, word in zip(results, write(), strict=True):
                self.assign(result, word)

        heads = [f"if {spell(condition)} " for condition, _ in ways[:-1]] + [""]
        bodies = [self.nested(partial(run, write)) for _, write in ways]
        self.do(" else ".join(f"{a}{{ {b} }}" for a, b in zip(heads, bodies, strict=True)))
        return [*map(self.read, results)]

    def _fresh(self, kind: str) -> str:
        name = f"v{len(self.types)}"
        self.types[name] = kind
        return name

    def variable(self, kind: str = "u32") -> str:
        name = self._fresh(kind)
        self.variables.add(name)
        return name

    def do(self, text: str) -> None:
        self._statements.append(Statement(text))

    def assign(self, variable: str, word: Word) -> None:
        self._statements.append(Statement(f"{variable} = {spell(word)};", variable))

    def read(self, expression: str, kind: str = "u32") -> str:
        """Name the present value of an expression that may change."""
        self._statements.append(Statement(expression, name := self._fresh(kind)))
        return name

    def let(self, expression: str, kind: str = "u32") -> str:
        if expression not in self._known:
            self._known[expression] = self.read(expression, kind)
        return self._known[expression]

    def call(self, function: str, *words: Word, kind: str = "u32") -> str:
        return self.let(f"{function}({', '.join(map(spell, words))})", kind)

    def components(self, vector: str, length: int) -> list[Word]:
        return [self.let(f"{vector}.{axis}") for axis in "xyzw"[:length]]

    def binary(self, left: Word, op: str, right: Word) -> Word:
        """Apply one of WGSL's operators on `u32`."""
        if isinstance(left, int) and op in "+*&|^":
            left, right = right, left
        if isinstance(right, int):
            right &= 31 if op in ("<<", ">>") else ONES
            if right == 0 and op in "/%":  # WGSL refuses that, even where it would never run.
                return 0
            if isinstance(left, int):
                return _OPERATORS[op](left, right) & ONES
            if right == _NEUTRAL.get(op):
                return left
            if right == _ABSORBING.get(op):
                return right
        if left == 0 and op != "-":
            return 0
        return self.let(f"{spell(left)} {op} {spell(right)}")

    def shift_signed(self, word: Word, count: Word) -> Word:
        """Shift to the right, and repeat the sign."""
        count = count & 31 if isinstance(count, int) else count
        if isinstance(word, int) and isinstance(count, int):
            return (word ^ SIGN) - SIGN >> count & ONES
        if count == 0:
            return word
        return self.let(f"bitcast<u32>(bitcast<i32>({spell(word)}) >> {spell(count)})")

    def equal(self, left: Word, right: Word) -> Word:
        if left == right or (isinstance(left, int) and isinstance(right, int)):
            return left == right
        return self.let(f"{spell(left)} == {spell(right)}", "bool")

    def less(self, left: Word, right: Word, signed: bool = False) -> Word:
        if isinstance(left, int) and isinstance(right, int):
            return left ^ SIGN * signed < right ^ SIGN * signed
        if left == right or (right == 0 and not signed):
            return False
        form = "bitcast<i32>({})" if signed else "{}"
        return self.let(f"{form.format(spell(left))} < {form.format(spell(right))}", "bool")

    def negate(self, condition: Word) -> Word:
        return not condition if isinstance(condition, int) else self.let(f"!{condition}", "bool")

    def both(self, first: Word, second: Word) -> Word:
        return self.select(first, second, False)

    def either(self, first: Word, second: Word) -> Word:
        return self.select(first, True, second)

    def differ(self, first: Word, second: Word) -> Word:
        if isinstance(first, int):
            first, second = second, first
        if isinstance(second, int):
            return self.negate(first) if second else first
        return self.let(f"{first} != {second}", "bool")

    def select(self, condition: Word, chosen: Word, other: Word) -> Word:
        if isinstance(condition, int) or chosen == other:
            return chosen if condition else other
        if chosen is True:
            return condition if other is False else self.let(f"{condition} | {other}", "bool")
        if other is False:
            return self.let(f"{condition} & {chosen}", "bool")
        return self.call("select", other, chosen, condition, kind=self.type_of(chosen))

    def number(self, condition: Word) -> Word:
        """1 for true, and 0 for false."""
        return self.select(condition, 1, 0)

    def type_of(self, word: Word) -> str:
        if isinstance(word, str):
            return self.types[word]
        return "bool" if isinstance(word, bool) else "u32"
