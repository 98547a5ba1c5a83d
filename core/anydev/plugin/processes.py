"""Runs a compiler as another process, which cannot crash, hang or outgrow the user's own.

Success is judged by the output file. The exit status is lost if the user's program ignores SIGCHLD
or reaps its own children.
"""

from __future__ import annotations

import contextlib
import math
import os
import re
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from anydev.errors import CompileError
from anydev.plugin import limits

if TYPE_CHECKING:
    from pathlib import Path

_WALL_CLOCK_FACTOR = 10
"""A compiler that is blocked uses no processor time, so it may last this many times its limit."""
_EARLY_LIMIT_FACTOR = 0.9
"""The system counts processor time in ticks, so its limit can strike a little early."""
_MOST_LOG_BYTES = 64 << 20
_TAIL_BYTES = 4000
_SIGNAL_SECONDS = 0.05
_NO_MEMORY = re.compile(
    rb"^(LLVM ERROR: out of memory|MemoryError|.*terminat.*bad_alloc|.*failed to map segment)", re.M
)
# The standard library goes first, since a folder of the user's may hold a `types.py`.
_SET_PATH = """
import os, sys
standard = os.path.dirname(os.__file__)
sys.path[:0] = [standard, os.path.join(standard, "lib-dynload"), *sys.argv[1:]]
"""

starting = threading.RLock()
"""Holds off forks while a child's end of a pipe is open here: a copy would keep it from closing."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=starting.acquire, after_in_parent=starting.release, after_in_child=starting.release
    )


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
    with open(stdin or os.devnull, "rb") as given:
        child = start(command, stdin=given, stdout=subprocess.PIPE, cwd=cwd, env=env)
    try:
        if seconds is not None:
            limits.apply(child.pid, seconds)
        log = b"".join(data for _, data in watch.read(child.stdout))
    except BaseException:
        kill(child)
        raise
    finally:
        status = reap(child)
        child.stdout.close()  # type: ignore[union-attr]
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
    installed = os.path.join(sys.exec_prefix, "bin", "python{}.{}".format(*sys.version_info))
    python = next(filter(os.path.isfile, [*[sys.executable] * named, installed]), None)
    if python is None or getattr(sys, "frozen", False):
        return None
    command = [python, "-P", "-c", _SET_PATH + program]
    for entry in sys.path:
        with contextlib.suppress(OSError, TypeError):  # the working folder has been deleted
            command.append(os.path.abspath(entry))
    return command


def start(command: Sequence[str | Path], **settings: Any) -> subprocess.Popen[bytes]:
    """Start a process out of reach of the terminal's signals, with stderr sent to stdout."""
    try:
        with starting:
            return subprocess.Popen(
                command,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                **settings,
            )
    except (OSError, ValueError) as error:
        raise CompileError(f"cannot run {command[0]}: {error}") from error


def kill(child: subprocess.Popen[bytes]) -> None:
    """End a process from `start`, and those that it started."""
    with contextlib.suppress(OSError):
        os.killpg(child.pid, signal.SIGKILL)


def reap(child: subprocess.Popen[bytes]) -> int | None:
    """Wait for a process, and return its status unless that was lost."""
    try:
        child.returncode = os.waitstatus_to_exitcode(os.waitpid(child.pid, 0)[1])
    except ChildProcessError:
        child.returncode = 0
        return None
    return child.returncode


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
        with selectors.PollSelector() as selector:
            for file in (log, *others):
                selector.register(file, selectors.EVENT_READ)
            while selector.get_map():
                if self._elapsed() > _WALL_CLOCK_FACTOR * self._seconds:
                    raise self.explain(b"")
                # Ctrl-C may go to another thread, and so not end this wait.
                for key, _ in selector.select(_SIGNAL_SECONDS):
                    data = b""
                    with contextlib.suppress(ConnectionResetError):
                        data = os.read(key.fd, 1 << 20)
                    if not data:
                        selector.unregister(key.fileobj)
                    logged += len(data) * (key.fileobj is log)
                    yield key.fileobj, data
                if logged > _MOST_LOG_BYTES:
                    raise CompileError(
                        f"the compiler's messages passed the limit of {_MOST_LOG_BYTES >> 20} MiB"
                    )

    def explain(self, log: bytes) -> CompileError:
        """Make the error for a process that ended with no answer."""
        log = log[-_TAIL_BYTES:]
        if _NO_MEMORY.search(log):
            cause = f"ran out of memory, of which it may use {limits.memory() >> 20} MiB"
        elif self._elapsed() >= _EARLY_LIMIT_FACTOR * self._seconds:
            cause = f"passed its limit of {self._seconds} seconds"
        else:
            cause = "crashed or was killed"
        return CompileError(
            f"the compiler {cause}. The usual cause is code that is very large or deeply nested "
            "once its macros, calls and unrolled loops are expanded.",
            log.decode(errors="replace").strip(),
        )
