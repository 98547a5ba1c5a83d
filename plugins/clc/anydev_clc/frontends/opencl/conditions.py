"""Finds the conditions in a source that a driver may decide otherwise than our clang does."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from anydev.plugin import Source

_DRIVERS = re.compile(
    r"_|cl_|CLK?_|FP_|FLT_|DBL_|HALF_|M_|POCL|LLVM|CLANG|INTEL|AMD|NV"
    r"|(?:U?(?:CHAR|SHRT|INT|LONG)|SCHAR)_(?:MAX|MIN|BIT)|(?:MAXFLOAT|HUGE_VALF?|INFINITY|NAN|NULL)$"
)
_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_GUARD = re.compile(
    r"#\s*if(?:ndef\s+|\s*!\s*defined[\s(]*)(\w+)[\s)]*#\s*define\s+\1\b[ \t]*$", re.M
)


def all_text(source: Source, headers: Sequence[str]) -> bytes:
    """A source's text, followed by that of its headers."""
    files = (Path(path).read_bytes() for path in headers if os.path.isfile(path))
    return b"\n".join([source.data, *files])


def drivers_macros(data: bytes, arguments: Sequence[str]) -> list[str]:
    """Name the macros that a driver may define, and that the text's conditions depend on."""
    text = _COMMENT.sub(r"\1 ", data.decode("latin-1").replace("\r", "").replace("\\\n", ""))
    definitions = re.findall(r"#\s*define\s+(\w+)(.*)", text)
    definitions += re.findall(r"(?m)^-D(\w+)(.*)", "\n".join(arguments))
    uses: defaultdict[str, set[str]] = defaultdict(set)
    for name, body in definitions:
        uses[name].update(re.findall(r"\w+", body))
    conditions = re.findall(r"#\s*(?:el)?if(?:n?def)?\b(.*)", _GUARD.sub("", text))
    pending = re.findall(r"\w+", " ".join(conditions))
    tested = set(pending)
    for name in pending:
        pending += uses[name] - tested
        tested |= uses[name]
    return sorted(filter(_DRIVERS.match, tested))
