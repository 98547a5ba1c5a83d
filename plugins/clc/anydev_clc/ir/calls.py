"""Which functions and variables each function of a module reaches."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping

from anydev_clc.errors import Refusal
from anydev_clc.ir.model import NAME, readable

_GLOBAL = re.compile(f"@{NAME}")
_MOST_NAMED = 8


class CallGraph:
    """The references among globals, given each function's text by name.

    An error about recursion shows each function as `source_name` spells it.
    """

    def __init__(
        self, definitions: Mapping[str, str], source_name: Callable[[str], str] = readable
    ) -> None:
        self._source_name = source_name
        self.uses = {
            name: _GLOBAL.findall(text, text.index("\n")) for name, text in definitions.items()
        }
        """Each function's references, with repeats."""
        self._reached: dict[str, frozenset[str]] = {}

    def reached(self, name: str) -> frozenset[str]:
        """All that a function refers to, directly or not. Raises `Refusal` on recursion."""
        if name not in self._reached:
            self._reached[name] = frozenset(self.callees_first([name])[:-1])
        return self._reached[name]

    def callees_first(self, roots: Iterable[str]) -> list[str]:
        """`roots` and all that they reach, each after what it uses."""
        done: dict[str, None] = {}
        path = {"": iter(roots)}  # The callers, each with the uses that it has left.
        while path:
            callee = next((n for n in path[next(reversed(path))] if n not in done), None)
            if callee is None:
                done[path.popitem()[0]] = None
            elif callee in path:
                cycle = [*map(self._source_name, [*path, callee][[*path].index(callee) :])]
                cycle[_MOST_NAMED:-1] = ["others, one of which"] * (len(cycle) > _MOST_NAMED + 1)
                chain = " calls ".join(cycle)
                raise Refusal(f"OpenCL C does not allow recursion, but {chain}. Use a loop.")
            else:
                path[callee] = iter(self.uses.get(callee, ()))
        return [*done][:-1]
