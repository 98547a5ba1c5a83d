"""The main loop of a compiler's worker. It imports little, since a first compile waits for it."""

from __future__ import annotations

import faulthandler
import gc
import importlib
import os
import pickle
import threading
import warnings
from _queue import Empty, SimpleQueue
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any

from anydev.errors import CompileError, Error
from anydev.plugin import limits
from anydev.system import serving as system

_IDLE_SECONDS = 300
_MOST_KEPT_BYTES = 512 << 20
"""A worker that has grown past this ends after its job, which gives the memory back."""
_HEADER_BYTES = 8


def framed(message: bytes) -> bytes:
    """Put a message after its length."""
    return len(message).to_bytes(_HEADER_BYTES, "little") + message


def unframed(data: bytearray, start: int = 0) -> bytes | None:
    """Return the message at `start`, once all of it has arrived."""
    body = start + _HEADER_BYTES
    whole = len(data) == body + int.from_bytes(data[start:body], "little")
    return bytes(data[body:]) if whole else None


def serve(module: str) -> None:
    """Answer requests for the functions of a module."""
    faulthandler.enable(all_threads=False)
    incoming, outgoing = system.connect()
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.stack_size(256 << 10)
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    compiler = importlib.import_module(module)
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    system.call_on_deep_stack(lambda: _work(compiler, requests, outgoing))


def _work(compiler: ModuleType, requests: SimpleQueue[bytes], outgoing: int) -> None:
    with suppress(Empty), open(outgoing, "wb", closefd=False) as replies:
        while True:
            request = requests.get(timeout=_IDLE_SECONDS)
            os.write(outgoing, b"!")
            function, args, seconds = pickle.loads(request)
            system.limit(seconds, limits.MEMORY)
            replies.write(framed(_answer(getattr(compiler, function), args)))
            replies.flush()
            if system.peak_memory() > _MOST_KEPT_BYTES:
                break
    os._exit(0)


def _listen(incoming: int, requests: SimpleQueue[bytes]) -> None:
    """Receive requests, and end the process as soon as nobody waits for its answer."""
    try:
        received = bytearray()
        while data := os.read(incoming, 1 << 18):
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
