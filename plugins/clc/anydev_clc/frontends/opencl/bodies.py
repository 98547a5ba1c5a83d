"""Finds where the brace that opens a kernel's body is spelled, be it in a macro or a header.

Every brace gets a mark with its offset. The preprocessor's output then shows which one follows the
kernel's parameters, and where else that one ends up.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from anydev.plugin import ModuleError, Source, UnsupportedError, with_headers
from anydev_clc.frontends.opencl_c import preprocess
from anydev_clc.limits import MOST_IR_BYTES

_MARK = "__anydev_brace_"
_MARKS = re.compile(rf"{_MARK}\d+")
_BRACE = re.compile(rb"^[ \t]*#[ \t]*include\b.*|(\{)", re.MULTILINE)
_TOKEN = re.compile(r"""^[ \t]*#.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[\w$]+|[(){};]""", re.M)


class Head(NamedTuple):
    """What stands before a brace. It is empty unless the brace opens a kernel's body.

    Attributes:
        words: The identifiers in the kernel's list of parameters.
    """

    kernel: str = ""
    words: frozenset[str] = frozenset()


class Body(NamedTuple):
    """Where a kernel's body opens.

    Attributes:
        text: The source, with its headers in it if one of them has the brace.
        offset: The brace's place in `text`.
        head: What stands before it in this kernel.
        heads: The same for each time that macros expand to this brace, in order.
        dependencies: The headers that the source includes.
    """

    text: bytes
    offset: int
    head: Head
    heads: list[Head]
    dependencies: tuple[str, ...]


def find_body(
    source: Source, kernel: str, features: Collection[str], arguments: Sequence[str]
) -> Body:
    """Find a kernel's body, or raise `UnsupportedError`."""

    def expand(text: bytes) -> tuple[str, tuple[str, ...]]:
        marked = _BRACE.sub(
            lambda found: f"{{ {_MARK}{found.start()} ".encode() if found[1] else found[0], text
        )
        output, _, included = preprocess(replace(source, data=marked), features, [*arguments, "-w"])
        return output, included

    def search(text: bytes, output: str) -> Body | None:
        braces = list(_braces(output))
        for mark, head in braces:
            if head.kernel == kernel:
                heads = [head for other, head in braces if other == mark]
                if len(heads) != _MARKS.findall(output).count(mark):
                    raise UnsupportedError(f"a macro makes a string of the body of {kernel}")
                return Body(text, int(mark.removeprefix(_MARK)), head, heads, included)
        return None

    output, included = expand(source.data)
    body = search(source.data, output)
    if body is None and included:
        text = _inlined(source, arguments)
        whole, _ = expand(text)
        if _MARKS.sub("", whole).split() != _MARKS.sub("", output).split():
            raise UnsupportedError(f"the headers of {source.name} change when copied into it")
        body = search(text, whole)
    if body is None:
        raise UnsupportedError(f"cannot find the body of {kernel} in {source.name}")
    return body


def _inlined(source: Source, arguments: Sequence[str]) -> bytes:
    def read(path: str) -> str:
        return Path(path).read_text("utf-8-sig", "replace") + "\n"

    folders = [word[2:] for word in arguments if word.startswith("-I")]
    try:
        return with_headers(source, folders, read, MOST_IR_BYTES)
    except (ModuleError, OSError) as error:
        raise UnsupportedError(f"cannot copy the headers of {source.name} into it") from error


def _braces(output: str) -> Iterator[tuple[str, Head]]:
    """Each mark in preprocessed text, and what stands before its brace."""
    depth, head = 0, Head()
    declaration: list[str] = []
    for token in _TOKEN.findall(output):
        if token.startswith(_MARK):
            yield token, head
        elif token == "{":
            head = Head() if depth else _head(declaration)
            depth += 1
        elif token == "}":
            depth -= 1
        if depth or token in (";", "}"):
            declaration = []
        else:
            declaration.append(token)


def _head(declaration: list[str]) -> Head:
    """Read the tokens before a brace at program scope."""
    outer: list[tuple[str, set[str]]] = []  # Each word, and those in the brackets after it.
    depth = 0
    for token in declaration:
        if token in ("(", ")"):
            depth += 1 if token == "(" else -1
        elif not depth:
            outer.append((token, set()))
        elif outer:
            outer[-1][1].add(token)
    named = [each for each in outer if not re.match(r"__attribute|\s*#", each[0])]
    if not any(word in ("kernel", "__kernel") for word, _ in named):
        return Head()
    return Head(named[-1][0], frozenset(named[-1][1]))
