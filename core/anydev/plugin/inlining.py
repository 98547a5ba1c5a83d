"""Copies a source's headers into its text."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence

from anydev.errors import ModuleError
from anydev.plugin.code import Source

_MAX_DEPTH = 100

# Comments and strings are matched too, so that a directive inside one is passed over.
_PIECE = re.compile(
    r"""
    ^[ \t]*\#[ \t]*include\b[ \t]*(?:"(?P<quoted>[^"\n]+)"|<(?P<angled>[^>\n]+)>|(?P<macro>\w+))
    | (?P<once>^[ \t]*\#[ \t]*pragma[ \t]+once\b)
    | //[^\n]* | /\*.*?(?:\*/|\Z) | "(?:\\.|[^"\\\n])*"
    """,
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)


def with_headers(
    source: Source,
    folders: Sequence[str],
    read: Callable[[str], str | None],
    limit: int,
    exists: Callable[[str], bool] = os.path.isfile,
) -> bytes:
    """Return a source's text with the user's headers in place of their `#include` lines.

    Conditions stay for the driver to decide. A header that is not found is taken to be the
    driver's own. `read` gives a file's text, or None if it is not text. `limit` is in bytes.
    `exists` tells whether a path holds a header.
    """
    numbers: dict[str, int] = {}
    size = 0

    def expand(content: str, name: str, stack: tuple[str, ...]) -> str:
        nonlocal size
        size += len(content)
        if size > limit or len(stack) > _MAX_DEPTH:
            raise ModuleError(
                f"with its headers, {source.name} is over the limit of "
                f"{limit >> 20} MiB or {_MAX_DEPTH} levels"
            )
        once, again = False, len(set(map(os.path.realpath, stack))) < len(stack)

        def substitute(match: re.Match[str]) -> str:
            nonlocal once
            if match["macro"]:
                raise ModuleError(
                    f"{name} includes the macro {match['macro']}, but a header can be copied into "
                    "the source's text only if it is named in quotes"
                )
            if match["once"] and stack:
                once = True
                return ""
            header = match["quoted"] or match["angled"]
            beside = [os.path.dirname(stack[-1])] if stack and match["quoted"] else []
            paths = (
                [os.path.join(folder, header) for folder in (*beside, *folders)] if header else []
            )
            path = next(filter(exists, paths), None)
            if path is None:
                return match[0]
            if again:  # a guard hides this, and so it stops only a header that goes round twice
                return '#error "anydev copies a header that includes itself only once more"'
            body = read(path)
            if body is None:
                raise ModuleError(f"{path}, which {name} includes, is not text")
            line = content.count("\n", 0, match.start()) + 1
            expanded = expand(body, header, (*stack, path))
            return f"{_line(1, header)}{expanded}{_line(line, name)}"

        result = _PIECE.sub(substitute, content)
        if not once:
            return result
        guard = f"ANYDEV_ONCE_{numbers.setdefault(os.path.realpath(stack[-1]), len(numbers))}"
        return f"#ifndef {guard}\n#define {guard}\n{_line(1, name)}{result}#endif\n"

    return expand(source.text, source.name, ()).encode()


def _line(number: int, name: str) -> str:
    quoted = re.sub(r'[\\"\x00-\x1f\ud800-\udfff]', "_", name)
    return f'#line {number} "{quoted}"\n'
