"""Loads a user's binary in a child process first, where a driver that crashes does no harm."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from collections.abc import Callable, Sequence

from anydev.errors import ModuleError

_STARTED, _SURVIVED = b"<trial started>", b"<trial survived>"


def try_in_child(
    opener: Callable[..., Callable[[bytes], object]], names: Sequence[str], data: bytes
) -> None:
    """Run `opener(*names)(data)` in a new process, to learn whether loading `data` crashes.

    The process runs in a temporary folder that is removed afterwards, so a driver's cache can be
    pointed there. Exceptions in it are ignored, since the caller will meet them itself. Where no
    process can be started or can open the device, nothing is checked.

    Args:
        opener: A module's top-level function. It opens the device, and returns a function that
            loads a binary.
        names: The arguments for `opener`, such as the names that identify the device.
        data: The binary.

    Raises:
        ModuleError: Loading ended the process.
    """
    import subprocess
    import tempfile

    from anydev.plugin.processes import python_command
    from anydev.system import children

    arguments = (opener.__module__, opener.__name__, *map(os.fsdecode, names))
    command = python_command(f"from {__name__} import _main; _main{arguments!a}")
    if command is None:
        return
    with tempfile.TemporaryDirectory(prefix="anydev-", ignore_cleanup_errors=True) as folder:
        child = subprocess.run(
            command, input=data, capture_output=True, cwd=folder, creationflags=children.QUIET
        )
    # A child that could not open the device, which may allow only one process, proves nothing.
    if _STARTED in child.stdout and _SURVIVED not in child.stdout:
        stderr = child.stderr.decode(errors="replace")[:1000]
        raise ModuleError(
            "it is damaged or was made for another device: it crashed the driver in a trial "
            f"process\n{stderr}".rstrip()
        )


def _main(module: str, opener: str, *names: str) -> None:
    load = getattr(importlib.import_module(module), opener)(*names)
    os.write(1, _STARTED)
    with contextlib.suppress(Exception):
        load(sys.stdin.buffer.read())
    os.write(1, _SURVIVED)
    os._exit(0)
