"""Suggestions for a misspelt name."""

from __future__ import annotations

from collections.abc import Iterable


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that offers the nearest name; or nothing."""
    import difflib

    close = difflib.get_close_matches(word[:100], sorted(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
