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
import subprocess
import sys
import tempfile
import threading
import warnings
from functools import partial
from typing import Any

from anydev.plugin import cached
from anydev_wgpu import adapters, errors, pipelines
from anydev_wgpu.shaders.model import Shader
from anydev_wgpu.worker import STACK_BYTES, Worker

_IDLE_SECONDS = 20  # the process holds a device's memory, so it leaves when no more is asked
_READY = b"ready"


class RefusedError(Exception):
    """The shader does not compile."""


class _NoProcessError(Exception):
    pass


def check(index: int, shader: Shader) -> None:
    """Raise `RefusedError` unless the shader compiles on the adapter with this index."""
    import wgpu

    def attempt() -> bytes:
        with _lock:
            refusal = _ask(pickle.dumps((index, shader)))
        if refusal is not None:
            raise RefusedError(refusal)
        return b"compiles"

    adapter = repr(sorted(adapters.find()[index].info.items()))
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


class _Process:
    def __init__(self) -> None:
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        try:
            if getattr(sys, "frozen", False) or not sys.executable:
                raise OSError("this program has no Python executable")
            self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr,
                env={**os.environ, "PYTHONPATH": path, "RUST_BACKTRACE": "0"},
                start_new_session=True,  # out of reach of the terminal's Ctrl-C
            )
        except OSError as error:
            raise _NoProcessError(error) from error
        adapters.KEPT.add(self)

    def ask(self, request: bytes) -> list[bytes]:
        """Return the lines of the answer: `_READY` and the verdict, or fewer if it has ended."""
        assert self._child.stdin and self._child.stdout
        with contextlib.suppress(OSError):
            self._child.stdin.write(request)
            self._child.stdin.flush()
        lines: list[bytes] = []
        for line in self._child.stdout:
            if lines or line.strip() == _READY:  # start-up code may print other things
                lines.append(line)
            if len(lines) == 2:
                break
        return lines

    def end(self) -> str:
        """Stop the process, and return its last words."""
        adapters.KEPT.remove(self)
        self._child.kill()
        with contextlib.suppress(OSError), self._child:
            pass
        with self._stderr:
            self._stderr.seek(0)
            return self._stderr.read().decode(errors="replace").strip()[-2000:]


_lock = threading.Lock()
_running: list[_Process] = []


def _ask(request: bytes) -> str | None:
    fresh = not _running
    process = _Process() if fresh else _running.pop()
    try:
        lines = process.ask(request)
    except BaseException:
        process.end()
        raise
    if len(lines) == 2:
        _running.append(process)
        return json.loads(lines[1])  # type: ignore[no-any-return]
    last_words = process.end()
    if lines:
        return f"the shader compiler crashed on it\n{last_words}"
    if fresh:
        raise _NoProcessError(last_words)
    return _ask(request)  # it had left, being idle


def serve() -> None:
    """Be the other process: answer each request on stdin with null, or why it does not compile."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    requests: queue.SimpleQueue[tuple[int, Shader]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)  # the parent has gone, so even a compiler that hangs must stop

    devices: dict[int, Any] = {}

    def answer(index: int, shader: Shader) -> None:
        if index not in devices:
            devices[index] = adapters.request_device(adapters.find()[index])
        answers.write(b"\n" + _READY + b"\n")
        refusal = None
        try:
            pipelines.build(devices[index], shader)
        except Exception as error:
            refusal = errors.reason(error)
        answers.write(json.dumps(refusal).encode() + b"\n")

    worker = Worker(STACK_BYTES // 2)  # so that what passes here has room to spare there
    adapters.find()
    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            index, shader = requests.get(timeout=_IDLE_SECONDS)
        except queue.Empty:
            os._exit(0)
        worker.post(partial(answer, index, shader)).result()
