"""Copies a source's headers into its text, so that a bundle or a user needs no other file."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection
from dataclasses import replace

from anydev.errors import ModuleError
from anydev.modules import includes, inputs, text
from anydev.plugin.code import Source
from anydev.plugin.inlining import with_headers
from anydev.plugin.units import translation_units

_COMMENT = rb"""(?s)("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|//[^\n]*|/\*.*?\*/"""


def inline(source: Source) -> Source:
    """Return `source` with the user's headers in place of their `#include` lines."""
    data = with_headers(source, includes.search_path(source), _read, inputs.MAX_SOURCE)
    return replace(source, data=data, include_dirs=())


def whole_text(source: Source, reported: Collection[str], complete: bool) -> str:
    """Return the text of all units with their headers, or raise `ModuleError` if that is not exact.

    Args:
        source: What was compiled.
        reported: The headers that the compiler is known to have read.
        complete: It read no others. A driver does not tell.
    """
    opened, copied = set(map(os.path.realpath, reported)), set()

    def read(path: str) -> str | None:
        copied.add(os.path.realpath(path))
        return _read(path)

    def was_opened(path: str) -> bool:
        return not complete or os.path.realpath(path) in opened

    units = translation_units(source)
    whole = b"".join(head + _unit_text(unit, read, was_opened) for head, unit in units)
    if missed := opened.intersection(includes.scan(source)) - copied:
        raise _inexact(source, min(missed))
    heads = [unit.head for unit in translation_units(replace(source, data=whole))]
    if heads != [unit.head for unit in units]:
        raise ModuleError(f"a header of {source.name} has a #pragma anydev unit of its own")
    return whole.decode()


def _unit_text(
    unit: Source, read: Callable[[str], str | None], was_opened: Callable[[str], bool]
) -> bytes:
    named = tuple(os.path.join(os.path.abspath(it), "") for it in includes.named_folders(unit))

    def is_header(path: str) -> bool:
        # Few compilers search the working directory, where a file may have a system header's name.
        return os.path.isfile(path) and (path.startswith(named) or was_opened(path))

    data = with_headers(unit, includes.search_path(unit), read, inputs.MAX_SOURCE, is_header)
    code = re.sub(_COMMENT, rb"\1 ", data.replace(b"\\\n", b""))
    real = tuple(os.path.join(os.path.realpath(folder), "") for folder in named)
    for path in includes.scan(replace(unit, data=code)):
        if path.startswith(real) or was_opened(path):
            raise _inexact(unit, path)
    return data


def _inexact(source: Source, path: str) -> ModuleError:
    return ModuleError(
        f"cannot copy {path} into {source.name}, which depends on it by other means than a plain "
        "#include, such as __has_include or an option"
    )


def _read(path: str) -> str | None:
    return text.decode(inputs.read(path, path, inputs.MAX_SOURCE).data)
