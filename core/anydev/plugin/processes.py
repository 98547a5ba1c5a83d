"""Runs a compiler as another process, which cannot crash, hang or outgrow the user's own.

Success is judged by the output file. The exit status is lost if the user's program ignores SIGCHLD
or reaps its own children.
"""

from __future__ import annotations

import contextlib
import math
import os
import re
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from anydev.errors import CompileError
from anydev.plugin import limits
from anydev.system import children
from anydev.system import limits as system_limits

if TYPE_CHECKING:
    from pathlib import Path

_WALL_CLOCK_FACTOR = 10
"""A compiler that is blocked uses no processor time, so it may last this many times its limit."""
_EARLY_LIMIT_FACTOR = 0.9
"""The system counts processor time in ticks, so its limit can strike a little early."""
_MOST_LOG_BYTES = 64 << 20
_TAIL_BYTES = 4000
_NO_MEMORY = re.compile(
    rb"^(LLVM ERROR: out of memory|MemoryError|.*terminat.*bad_alloc|.*failed to map segment)", re.M
)
# The standard library goes first, since a folder of the user's may hold a `types.py`.
_SET_PATH = f"""
import os, sys
standard = os.path.dirname(os.__file__)
sys.path[:0] = [standard, os.path.normpath(os.path.join(standard, {children.EXTENSIONS!r}))]
sys.path[2:2] = sys.argv[1:]
"""


def run_compiler(
    command: Sequence[str | Path],
    output: Path,
    *,
    stdin: Path | None = None,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    seconds: int | None = limits.SECONDS,
) -> tuple[bool, bytes]:
    """Run a compiler or a linker as a process with limits. Ctrl-C ends it.

    Args:
        command: The program and its arguments. No shell reads them.
        output: The file that it is to write. This must not exist yet, and the program must make it
            only once it is whole, as clang and lld do.
        stdin: A file to give as its standard input. By default that is empty.
        cwd: Its working folder, if not this process's.
        env: Its whole environment, if not this process's.
        seconds: The processor time that it gets, together with 4 GiB. None lifts both limits.

    Returns:
        Whether it succeeded and wrote `output`, and all that it printed.

    Raises:
        CompileError: It could not start, it crashed, or it passed a limit.
    """
    watch = Watch(seconds)
    with open(stdin or os.devnull, "rb") as given, starting(command):
        child = children.Child(command, stdin=given, cwd=cwd, env=env)
    try:
        if seconds is not None:
            child.limit(seconds, limits.MEMORY)
        log = b"".join(data for _, data in watch.read(child.log))
    except BaseException:
        child.kill()
        raise
    finally:
        status = child.reap()
    log = log.replace(os.linesep.encode(), b"\n")
    if not status and output.exists():
        return True, log
    died = b"error" not in log if status is None else not 0 <= status < 128
    if died or _NO_MEMORY.search(log[-_TAIL_BYTES:]):
        raise watch.explain(log)
    return False, log


def python_command(program: str) -> list[str] | None:
    """Return a command that runs `program` in a Python that can import what this process can.

    The result is None if there is no interpreter to start, as in a frozen application.
    """
    # In an application that embeds Python, `sys.executable` is the application.
    named = os.path.basename(sys.executable or "").lower().startswith("python")
    installed = [os.path.join(sys.exec_prefix, each) for each in children.INTERPRETERS]
    python = next(filter(os.path.isfile, [*[sys.executable] * named, *installed]), None)
    if python is None or getattr(sys, "frozen", False):
        return None
    command = [python, "-P", "-c", _SET_PATH + program]
    for entry in sys.path:
        with contextlib.suppress(OSError, TypeError):  # the working folder has been deleted
            command.append(os.path.abspath(entry))
    return command


@contextlib.contextmanager
def starting(command: Sequence[str | Path]) -> Iterator[None]:
    """Turn a failure to start a process into a `CompileError`."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise CompileError(f"cannot run {command[0]}: {error}") from error


class Watch:
    """Reads the output of one compile job, and enforces its limits on time and log size."""

    def __init__(self, seconds: int | None) -> None:
        self._seconds = math.inf if seconds is None else seconds
        self._start = time.monotonic()

    def _elapsed(self) -> float:
        return time.monotonic() - self._start

    def read(self, log: Any, *others: Any) -> Iterator[tuple[Any, bytes]]:
        """Yield each file with what arrives on it, until all have ended."""
        logged = 0
        with contextlib.closing(children.read([log, *others])) as rounds:
            for arrived in rounds:
                yield from arrived
                logged += sum(len(data) for file, data in arrived if file is log)
                if self._elapsed() > _WALL_CLOCK_FACTOR * self._seconds:
                    raise self.explain(b"")
                if logged > _MOST_LOG_BYTES:
                    raise CompileError(
                        f"the compiler's messages passed the limit of {_MOST_LOG_BYTES >> 20} MiB"
                    )

    def explain(self, log: bytes) -> CompileError:
        """Make the error for a process that ended with no answer."""
        log = log[-_TAIL_BYTES:]
        if _NO_MEMORY.search(log):
            most = system_limits.memory(limits.MEMORY)
            cause = f"ran out of memory, of which it may use {most >> 20} MiB"
        elif self._elapsed() >= _EARLY_LIMIT_FACTOR * self._seconds:
            cause = f"passed its limit of {self._seconds} seconds"
        else:
            cause = "crashed or was killed"
        return CompileError(
            f"the compiler {cause}. The usual cause is code that is very large or deeply nested "
            "once its macros, calls and unrolled loops are expanded.",
            log.decode(errors="replace").strip(),
        )
