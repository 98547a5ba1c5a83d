"""Loading a user's binary in a child process first, where a driver that crashes does no harm."""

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
    """Raise `ModuleError` if `opener(*names)(data)` ends the process that it runs in.

    `opener`, a module's top-level function, opens the device and returns a function that loads.
    Exceptions are ignored, since the caller will meet them itself. This costs a process start.
    """
    import subprocess
    import tempfile

    program = f"import {__name__} as trial; trial._main()"
    with tempfile.TemporaryDirectory(prefix="anydev-") as folder:
        # PoCL unpacks a binary into its cache, where a damaged one would be found again.
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        child = subprocess.run(
            [sys.executable, "-c", program, opener.__module__, opener.__name__, *names],
            input=data,
            capture_output=True,
            cwd=folder,
            env={**os.environ, "POCL_CACHE_DIR": folder, "PYTHONPATH": path},
        )
    # A child that could not open the device, which may allow only one process, proves nothing.
    if _STARTED in child.stdout and _SURVIVED not in child.stdout:
        said = child.stderr.decode(errors="replace")[:1000]
        raise ModuleError(
            "it is damaged or was made for another device: it crashed the driver in a trial "
            f"process\n{said}".rstrip()
        )


def _main() -> None:
    module, opener, *names = sys.argv[1:]
    load = getattr(importlib.import_module(module), opener)(*names)
    os.write(1, _STARTED)
    with contextlib.suppress(Exception):
        load(sys.stdin.buffer.read())
    os.write(1, _SURVIVED)
    os._exit(0)
