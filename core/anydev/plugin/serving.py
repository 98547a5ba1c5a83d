"""The main loop of a compiler's worker. It imports little, since a first compile waits for it."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import faulthandler
import gc
import importlib
import os
import pickle
import threading
import time
import warnings
from _queue import Empty, SimpleQueue
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from anydev.errors import CompileError, Error
from anydev.plugin import limits

_IDLE_SECONDS = 300
_MOST_KEPT_BYTES = 512 << 20
"""A worker that has grown past this ends after its job, which gives the memory back."""
_HEADER_BYTES = 8
_CHANNEL = 0


def framed(message: bytes) -> bytes:
    """Put a message after its length."""
    return len(message).to_bytes(_HEADER_BYTES, "little") + message


def unframed(data: bytearray, start: int = 0) -> bytes | None:
    """Return the message at `start`, once all of it has arrived."""
    body = start + _HEADER_BYTES
    whole = len(data) == body + int.from_bytes(data[start:body], "little")
    return bytes(data[body:]) if whole else None


def serve(module: str) -> None:
    """Answer the requests on standard input, which is a socket."""
    import resource

    faulthandler.enable(all_threads=False)
    _signal.signal(_signal.SIGXCPU, _signal.SIG_DFL)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, ())
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.stack_size(256 << 10)
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    compiler = importlib.import_module(module)
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    with suppress(Empty), open(_CHANNEL, "wb", closefd=False) as replies:
        while True:
            request = requests.get(timeout=_IDLE_SECONDS)
            os.write(_CHANNEL, b"!")
            function, args, seconds = pickle.loads(request)
            limits.apply(0, time.process_time() + seconds)
            replies.write(framed(_answer(getattr(compiler, function), args)))
            replies.flush()
            if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10 > _MOST_KEPT_BYTES:
                break
    os._exit(0)


def _listen(requests: SimpleQueue[bytes]) -> None:
    """Receive requests, and end the process as soon as nobody waits for its answer."""
    try:
        received = bytearray()
        while data := os.read(_CHANNEL, 1 << 18):
            received += data
            if request := unframed(received):
                requests.put(request)
                received.clear()
    finally:
        os._exit(0)


def _answer(function: Callable[..., Any], args: tuple[Any, ...]) -> bytes:
    result, failure = None, None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*args)
        except (Error, RecursionError) as error:
            failure = error
        except MemoryError:
            raise
        except Exception:
            import traceback

            failure = CompileError(
                "the compiler failed; please report this bug.", traceback.format_exc()
            )
    return pickle.dumps((result, failure, [(w.category, str(w.message)) for w in caught]))
