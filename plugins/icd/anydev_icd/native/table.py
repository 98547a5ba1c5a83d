"""Reads `calls.txt`, the dispatch table that C and Python share."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple


class Entry(NamedTuple):
    """One OpenCL function. `calls.txt` explains the fields."""

    name: str
    kind: str
    letters: str = ""

    def in_c(self) -> str:
        """Write its line of `calls.h`."""
        if self.kind == "native":
            return f"NATIVE({self.name})"
        parameters = [f"{letter} a{at}" for at, letter in enumerate(self.letters)]
        parameters += ["i *error"] * (self.kind == "object")
        values = ", ".join(f"a{at}" for at in range(len(self.letters))) or "0"
        declared = ", ".join(parameters) or "void"
        return f'CALL({self.name}, {self.kind}, "{self.letters}", ({declared}), {values})'


ENTRIES = tuple(
    Entry(*line.split())
    for line in Path(__file__).with_name("calls.txt").read_text().splitlines()
    if not line.startswith("#")
)
