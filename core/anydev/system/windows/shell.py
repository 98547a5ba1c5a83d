"""Follows the conventions of the user's shell and terminal."""

from __future__ import annotations

import io
import os
import re
import shlex
import signal
import sys

_QUOTED_OR_BACKSLASH = r"""'[^']*'|"(?:\\"|[^"])*"|\\"?"""


def split(text: str) -> list[str]:
    """Split a command line into words. Raise `ValueError` if a quote is not closed.

    Paths hold backslashes, so one escapes nothing but a double quote.
    """

    def keep_backslashes(piece: re.Match[str]) -> str:
        return piece[0] if piece[0].startswith("'") else re.sub(r'\\(?!")', r"\\\\", piece[0])

    return shlex.split(re.sub(_QUOTED_OR_BACKSLASH, keep_backslashes, text))


def quote(word: str) -> str:
    """Spell a word for a command that the user is to type."""
    return word if re.fullmatch(r"[\w:\\/.-]+", word) else f'"{word}"'


def prepare_output() -> None:
    """Write UTF-8 to pipes and files too, since their default code page lacks most letters."""
    encoding = None if os.environ.get("PYTHONIOENCODING") else "utf-8"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def press_ctrl_c() -> None:
    """Do to this process what Ctrl-C does, which is to raise the signal on another thread."""
    signal.raise_signal(signal.SIGINT)
