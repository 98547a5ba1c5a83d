"""Follows the conventions of the user's shell and terminal."""

from __future__ import annotations

import os
import shlex
import signal


def split(text: str) -> list[str]:
    """Split a command line into words. Raise `ValueError` if a quote is not closed."""
    return shlex.split(text)


def quote(word: str) -> str:
    """Spell a word for a command that the user is to type."""
    return shlex.quote(word)


def prepare_output() -> None:
    """Do nothing, since what reads the standard streams shares this process's locale."""


def press_ctrl_c() -> None:
    """Do to this process what Ctrl-C does."""
    os.kill(os.getpid(), signal.SIGINT)
