"""Cuts an OpenCL C source into the translation units that `#pragma anydev unit` starts."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import NamedTuple

from anydev.errors import CompileError
from anydev.plugin.code import Source

SYNTAX_ONLY = "-fsyntax-only"
"""The option that asks for an OpenCL C source to be checked, and for a module with no kernels."""

_PRAGMA = rb"(?m)^(#[ \t]*pragma[ \t]+anydev[ \t]+unit\b(.*)\n?)"
_COMMENT = rb"(?s)//[^\n]*|/\*.*?\*/"


class TranslationUnit(NamedTuple):
    """A part of a source that is compiled alone.

    Attributes:
        head: The text that precedes it and is in no unit, such as its pragma.
        source: Its own text, with its pragma's options after those of the whole source.
    """

    head: bytes
    source: Source


def translation_units(source: Source) -> list[TranslationUnit]:
    """List a source's units, of which there is at least one. Raises `CompileError`.

    No preprocessor has run, so that a unit's open comment or `#if` cannot swallow the next.
    """
    if source.language != "opencl-c" or b"anydev" not in source.data:
        return [TranslationUnit(b"", source)]
    first, *rest = re.split(_PRAGMA, source.data)
    units = [
        TranslationUnit(
            line, replace(source, data=text or b"\n", options=source.options + _options(given))
        )
        for line, given, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True)
    ]
    if units and not re.sub(_COMMENT, b"", first).strip():
        return [units[0]._replace(head=first + units[0].head), *units[1:]]
    return [TranslationUnit(b"", replace(source, data=first)), *units]


def is_syntax_only(source: Source) -> bool:
    """Tell whether a unit is only to be checked."""
    return source.language == "opencl-c" and SYNTAX_ONLY in source.options


def _options(given: bytes) -> tuple[str, ...]:
    from anydev.system import shell

    try:
        line = json.loads(given.strip() or b'""')
        if not isinstance(line, str) or re.search("[\0\ud800-\udfff]", line):
            raise ValueError("it is not a string of text")
        return tuple(filter(None, shell.split(line)))
    except (ValueError, RecursionError) as error:
        shown = given.strip().decode(errors="replace")[:200]
        raise CompileError(
            f"#pragma anydev unit takes one JSON string of options, not {shown}: {error}"
        ) from None
