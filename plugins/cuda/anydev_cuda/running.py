"""Decides in which process NVRTC runs.

NVRTC remembers an unoptimised compile. From then on it makes worse code for everyone in that
process: each thread copies a struct parameter that it indexes, for one. So those compiles go to a
worker that does no others. NVRTC also parses only one source at a time, so a compile that would
wait for another thread's goes to a worker of a second kind.
"""

from __future__ import annotations

import logging
import os
import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import anydev_nvrtc
from anydev.plugin import CompileError, compiler_worker
from anydev_nvrtc import Output, Request

# Workers are shared only among calls that name the same module.
_CLEAN, _SPOILT = "anydev_nvrtc", "anydev_nvrtc.unoptimised"
_UNOPTIMISED = re.compile(rb"-G|--device-debug|(?:-Ofc|--Ofast-compile)[= ]max")
_NO_MEMORY = re.compile(r"out.of.memory|memory allocation", re.IGNORECASE)

_here = threading.Lock()
_logger = logging.getLogger("anydev")


@contextmanager
def worker_starting() -> Iterator[None]:
    """Start a worker for unoptimised compiles while the block runs, unless one is idle."""
    with ExitStack() as stack:
        with suppress(CompileError):
            stack.enter_context(compiler_worker(_SPOILT, "run_in"))
        yield


def run(request: Request) -> Output:
    """Compile, in this process if that does no harm or if no worker can."""
    unoptimised = any(map(_UNOPTIMISED.fullmatch, request.options))
    if not unoptimised and _here.acquire(blocking=False):
        try:
            return anydev_nvrtc.run(request)
        finally:
            _here.release()
    try:
        with compiler_worker(_SPOILT if unoptimised else _CLEAN, "run_in") as run_in:
            output: Output = run_in(os.getcwd(), request)
        if output.ok or not _NO_MEMORY.search(output.log):
            return output
        failure = output.log
    except (CompileError, OSError) as error:
        failure = str(error)
    # Only a worker has limits on time and memory.
    _logger.debug("NVRTC runs in this process, since a worker failed: %s", failure)
    return anydev_nvrtc.run(request)
