"""Running a compiler as another process, which cannot crash, hang or outgrow the user's own.

An exit status proves nothing here, since a program that ignores SIGCHLD or reaps its own children
takes it away. So success is a finished output.
"""

from __future__ import annotations

import contextlib
import math
import os
import re
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from anydev.errors import CompileError
from anydev.plugin import limits

if TYPE_CHECKING:
    from pathlib import Path

_PATIENCE = 10
"""A compiler that is blocked uses no processor time, so it may last this many times its limit."""
_NEARLY = 0.9
"""The system counts processor time in ticks, so its limit can strike a little early."""
_MOST_LOG_BYTES = 64 << 20
_TAIL_BYTES = 4000
_SIGNAL_SECONDS = 0.05
_NO_MEMORY = re.compile(
    rb"^(LLVM ERROR: out of memory|MemoryError|.*terminat.*bad_alloc|.*failed to map segment)", re.M
)

starting = threading.RLock()
"""Held while a pipe's far end is open here. A fork would copy it, and the pipe would never end."""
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
    """Run a compiler or a linker, and return whether it wrote `output`, and what it said.

    `output` must not exist yet, and the program must make it only once it is whole, as clang and
    lld do. The program gets 4 GiB and `seconds` of processor time, or no limit if that is None.
    Ctrl-C ends it.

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


def start(command: Sequence[str | Path], **settings: Any) -> subprocess.Popen[bytes]:
    """Start a process that no terminal signals, with its errors among its output."""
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
    """Follows one job of a compiler's process, from now on."""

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
                if self._elapsed() > _PATIENCE * self._seconds:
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
        elif self._elapsed() >= _NEARLY * self._seconds:
            cause = f"passed its limit of {self._seconds} seconds"
        else:
            cause = "crashed or was killed"
        return CompileError(
            f"the compiler {cause}. The usual cause is code that is very large or deeply nested "
            "once its macros, calls and unrolled loops are expanded.",
            log.decode(errors="replace").strip(),
        )
