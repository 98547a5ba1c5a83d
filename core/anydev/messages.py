"""Pieces of the text that users read: suggestions, sizes and tables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that offers the nearest name; or nothing."""
    import difflib

    close = difflib.get_close_matches(word[:100], sorted(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def size_text(nbytes: int) -> str:
    """Write a size in bytes, and a large one in MiB or GiB too."""
    for unit, name in ((1 << 30, "GiB"), (1 << 20, "MiB")):
        if unit <= nbytes < 1 << 80:
            return f"{nbytes} bytes ({nbytes / unit:.1f} {name})"
    return f"{nbytes} bytes"


def render_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Lay rows out in left-aligned columns under a header."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
