"""Names the machine that this process runs on."""

from __future__ import annotations

import os
import sys

_WORDS = {
    "x86_64": "x86-64", "amd64": "x86-64", "arm64": "aarch64", "win32": "x86-32", "darwin": "macos",
}  # fmt: skip


def this_machine() -> str:
    """Name the process's architecture and system, as in `x86-64-linux` or `aarch64-macos`."""
    if sys.platform == "win32":
        import sysconfig

        # The `platform` module starts a program to ask, and names the CPU under an emulator.
        words = sysconfig.get_platform().removeprefix("win-"), "windows"
    else:
        words = os.uname().machine.lower(), os.uname().sysname.lower()
    return "-".join(_WORDS.get(word, word) for word in words)
