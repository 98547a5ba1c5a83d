"""Nests statements in braces, drops those that nothing needs, and declares their names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from anydev_clc.outputs.wgsl.code import Code, Statement

_NAME = re.compile(r"\bv\d+\b")


@dataclass(eq=False)
class _Scope:
    parent: _Scope | None
    depth: int
    resumes: bool = False
    items: list[Statement | _Scope] = field(default_factory=list)
    declared: list[str] = field(default_factory=list)


class Scopes:
    """The body of a function.

    A name whose uses lie outside the braces of its `let` becomes a variable. Each variable is
    declared in the innermost scope that can hold it, so that it is not live around a whole loop.
    """

    def __init__(self, code: Code) -> None:
        self._code = code
        self._top = self._current = _Scope(None, 1)
        self._statements: list[tuple[Statement, _Scope]] = []

    @property
    def depth(self) -> int:
        return self._current.depth

    def add(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            self._current.items.append(statement)
            self._statements.append((statement, self._current))

    def do(self, text: str, sets: str = "") -> None:
        self.add([Statement(text, sets)])

    @contextmanager
    def inside(self, head: str, resumes: bool = False) -> Iterator[None]:
        """Open braces. A loop `resumes` if one turn uses values of earlier ones with no phi."""
        outer = self._current
        self.do(f"{head} {{")
        outer.items.append(inner := _Scope(outer, outer.depth + 1, resumes))
        self._current = inner
        yield
        self._current = outer
        self.do("}")

    def lines(self) -> list[str]:
        live = self._live()
        homes: dict[str, _Scope] = {}
        defined: dict[str, _Scope] = {}
        for (text, name), scope in self._statements:
            if name in live or not name:
                defined[name] = scope
                for each in (name, *_NAME.findall(text)):
                    homes[each] = _common(homes.get(each, scope), scope)
        assigned = set()
        for name, home in homes.items():
            if name in self._code.variables:
                home.declared.append(name)
            elif name and defined.get(name, home) is not home:
                assigned.add(name)
                (self._top if home.resumes else home).declared.append(name)
        return [*self._print(self._top, live, assigned)]

    def _live(self) -> set[str]:
        setting = defaultdict(list)
        for (text, name), _ in self._statements:
            setting[name].append(text)
        live, pending = {""}, [""]
        while pending:
            found = set(_NAME.findall(" ".join(setting[pending.pop()]))) - live
            live |= found
            pending += found
        return live

    def _print(self, scope: _Scope, live: set[str], assigned: set[str]) -> Iterator[str]:
        indent = "  " * scope.depth
        # Without a first value, wgpu would not clear a variable in each turn of a loop.
        yield from (f"{indent}var {name} = {self._code.types[name]}();" for name in scope.declared)
        for item in scope.items:
            if isinstance(item, _Scope):
                yield from self._print(item, live, assigned)
            elif item.sets in live:
                text, name = item
                if name and name not in self._code.variables:
                    text = f"{'let ' * (name not in assigned)}{name} = {text};"
                yield indent + text


def _common(first: _Scope, second: _Scope) -> _Scope:
    """The innermost scope around two."""
    while first is not second:
        if first.depth < second.depth:
            first, second = second, first
        assert first.parent
        first = first.parent
    return first
