"""Compiles each new shader in another process first.

wgpu's compiler is Rust code that aborts the process on some bad input, and a driver may crash on
what it lets through. A shader that has compiled once is remembered in the compile cache.
"""

from __future__ import annotations

import contextlib
import json
import os
import pickle
import queue
import re
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from functools import cache, partial
from typing import Any

from anydev.plugin import cached, python_command
from anydev_wgpu import discovery, errors, features, pipelines
from anydev_wgpu.formats.model import Shader
from anydev_wgpu.worker import STACK_BYTES, Job, Worker

_IDLE_SECONDS = 20  # the process holds a device's memory, so it exits when it is idle
_READY = b"ready"
_MOST_MESSAGE = 64 << 10
_DEPENDS_ON_DEVICE = re.compile(r"(?i)capabilit|feature|extension|support|enable|SUBGROUP|limit")

SECONDS = 60
"""The processor time that one shader gets."""
MEMORY = 4 << 30
"""The resident memory that the process gets. Drivers reserve too much for a cap on addresses."""


class RefusedError(Exception):
    """The shader does not compile. It is `fatal` if it ended the process that tried it."""

    def __init__(self, message: str, fatal: bool = False) -> None:
        super().__init__(message)
        self.fatal = fatal


class _NoProcessError(Exception):
    pass


def check(index: int, shader: Shader) -> None:
    """Raise `RefusedError` unless the shader compiles on the adapter with this index."""
    import wgpu

    def attempt() -> bytes:
        with _lock:
            _ask(index, shader)
        return b"compiles"

    found = discovery.find()[index]
    adapter = repr((sorted(found.info.items()), features.of(found)))
    settings = repr((shader.constants, [(e.name, e.block) for e in shader.entries]))
    try:
        cached(["wgpu", wgpu.__version__, adapter, settings, shader.code], attempt)
    except _NoProcessError as error:
        warnings.warn(
            f"anydev cannot start a process to try shaders in, so a malformed one may end this "
            f"one: {error}",
            RuntimeWarning,
            stacklevel=1,
        )


def check_for_any_device(shader: Shader) -> None:
    """Raise `RefusedError` if wgpu's compiler finds a fault that is not one device's.

    That compiler runs only on an adapter, so on a machine with none this checks nothing.
    """
    try:
        with _lock, contextlib.suppress(_NoProcessError):
            _ask(0, Shader(shader.code))
    except RefusedError as error:
        # The lines that quote the source have a gutter.
        lines = [line for line in str(error).splitlines() if "│" not in line]
        if error.fatal or not any(map(_DEPENDS_ON_DEVICE.search, lines)):
            raise


class _Process:
    def __init__(self) -> None:
        command = python_command(f"from {__name__} import serve; serve()")
        if command is None:
            raise _NoProcessError("this program has no Python executable")
        try:
            self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr,
                env={**os.environ, "RUST_BACKTRACE": "0"},
                start_new_session=True,  # out of reach of the terminal's Ctrl-C
            )
        except OSError as error:
            raise _NoProcessError(error) from error
        discovery.NEVER_FINALIZED.add(self)

    def ask(self, request: bytes) -> list[bytes]:
        """Return the lines of the answer: `_READY` and the verdict, or fewer if it has ended."""
        assert self._child.stdin and self._child.stdout
        with contextlib.suppress(OSError):
            self._child.stdin.write(request)
            self._child.stdin.flush()
        lines: list[bytes] = []
        for line in self._child.stdout:
            # Start-up code may print other things, and a crash may cut a line short.
            if line.endswith(b"\n") and (lines or line.strip() == _READY):
                lines.append(line)
            if len(lines) == 2:
                break
        return lines

    def end(self) -> str:
        """Stop the process, and return the end of what it wrote to stderr."""
        discovery.NEVER_FINALIZED.remove(self)
        self._child.kill()
        with contextlib.suppress(OSError), self._child:
            pass
        with self._stderr:
            self._stderr.seek(0)
            return self._stderr.read().decode(errors="replace").strip()[-2000:]


_lock = threading.RLock()
_running: list[_Process] = []


def _ask(index: int, shader: Shader) -> None:
    """Try a shader in the process. Its verdict is a line of output, as a status can be lost."""
    fresh = not _running
    process = _Process() if fresh else _running.pop()
    try:
        lines = process.ask(pickle.dumps((index, shader, SECONDS, MEMORY)))
    except BaseException:
        process.end()
        raise
    if len(lines) == 2:
        refusal, fatal = json.loads(lines[1])
        if fatal:
            process.end()
        else:
            _running.append(process)
        if refusal is not None:
            raise RefusedError(refusal, fatal)
        return
    stderr = process.end()
    if lines:
        raise RefusedError(f"the shader compiler crashed on it\n{stderr}", fatal=True)
    if fresh:
        raise _NoProcessError(stderr)
    _ask(index, shader)  # the process had exited while it was idle


def serve() -> None:
    """Run the trial process: compile each shader from stdin, and reply with its error, if any."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    requests: queue.SimpleQueue[tuple[int, Shader, float, int]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)  # the parent has gone, so even a compiler that hangs must stop

    @cache
    def open_device(index: int) -> Any:
        return discovery.request_device(discovery.find()[index])

    def answer(gpu: Any, shader: Shader) -> str | None:
        try:
            pipelines.build(gpu, shader)
        except Exception as error:
            return errors.reason(error)[:_MOST_MESSAGE]
        return None

    worker = Worker(STACK_BYTES // 2)  # so a shader that passes has stack to spare later
    discovery.find()
    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            index, shader, seconds, memory = requests.get(timeout=_IDLE_SECONDS)
        except queue.Empty:
            os._exit(0)
        gpu = worker.post(partial(open_device, index)).result()
        answers.write(b"\n" + _READY + b"\n")
        job = worker.post(partial(answer, gpu, shader))
        excess = _wait_within_limits(job, seconds, memory)
        answers.write(json.dumps([excess or job.result(), bool(excess)]).encode() + b"\n")
        if excess:
            os._exit(0)


def _wait_within_limits(job: Job[Any], seconds: float, memory: int) -> str | None:
    """Wait for a job. If it passes a limit first, return a message that names the limit."""
    start, used = time.monotonic(), time.process_time()
    while not job.wait():
        # A compiler that is blocked uses no processor time.
        if time.process_time() - used > seconds or time.monotonic() - start > 10 * seconds:
            return f"the shader compiler passed its limit of {seconds} seconds"
        if _peak_bytes() > memory:
            return f"the shader compiler passed its limit of {memory >> 20} MiB"
    return None


def _peak_bytes() -> int:
    """Read this program's peak of resident memory. `getrusage` may give its parent's."""
    with contextlib.suppress(OSError), open("/proc/self/status") as status:
        return sum(int(line.split()[1]) << 10 for line in status if line.startswith("VmHWM:"))
    return 0
