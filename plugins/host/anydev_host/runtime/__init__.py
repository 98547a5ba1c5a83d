"""The C runtime beside this file: built on first use, kept in the cache, called through ctypes."""

from __future__ import annotations

import ctypes
import threading
from ctypes import c_bool, c_char_p, c_int, c_int64, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from anydev.plugin import LaunchError, OutOfMemoryError
from anydev_host import linking, machine, systems

_AGAIN, _NO_MEMORY = 1, 2

_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "start": (None, c_uint32),
    "fence": (None,),
    "note_orphan": (None, c_bool),
    "event_create": (c_void_p,),
    "event_release": (None, c_void_p),
    "event_done": (c_bool, c_void_p),
    "event_wait": (c_int, c_void_p),
    "event_stream": (c_void_p, c_void_p),
    "event_time": (c_int64, c_void_p),
    "event_fault": (c_char_p, c_void_p),
    "stream_create": (c_void_p,),
    "stream_destroy": (None, c_void_p),
    "stream_reset": (None, c_void_p),
    "stream_take_fault": (c_bool, c_void_p, c_char_p),
    "stream_record": (c_int, c_void_p, c_void_p),
    "stream_wait": (c_int, c_void_p, c_void_p),
    "launch": (c_int, c_void_p, c_void_p, c_void_p, c_void_p),
    "launch_packed": (c_int, c_void_p, c_void_p, c_char_p, c_void_p),
    "copy": (c_int, c_void_p, c_char_p),
    "fill": (c_int, c_void_p, c_void_p, c_uint64, c_char_p),
}


def sources(system: systems.System) -> list[Path]:
    return [*sorted(Path(__file__).parent.glob("*.[ch]")), system.folder / "system.c"]


class Runtime:
    """The loaded runtime, with each C function `host_NAME` as the attribute `NAME`.

    Calls release the GIL. It is never unloaded. `commands` has the address of each function that
    `anydev_native_command` offers, `flush` that of one that flushes C's `stdout`, and `run_work`
    that of one that shares out work among the threads.
    """

    def __init__(self) -> None:
        library = linking.own_library(sources(systems.current()))
        for name, prototype in _PROTOTYPES.items():
            setattr(self, name, ctypes.CFUNCTYPE(*prototype)(library.address(f"host_{name}")))
        kinds = "copy", "fill", "poll", "record"
        self.commands = {kind: library.address(f"host_{kind}_command") for kind in kinds}
        self.flush = library.address("host_flush")
        self.run_work = library.address("host_run_work")
        self.start(machine.threads())

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"the host runtime has no function {name!r}")


_opening = threading.Lock()
_runtime: Runtime | None = None


def shared() -> Runtime:
    """Return the process's one runtime, whose threads serve both devices."""
    global _runtime
    if _runtime is None:
        with _opening:
            _runtime = _runtime or Runtime()
    return _runtime


def restart() -> None:
    """Forget the parent's threads in a forked child."""
    global _opening
    _opening = threading.Lock()
    if _runtime is not None:
        _runtime.start(machine.threads())


def submit(function: Any, *args: object) -> None:
    """Queue work. While the queue is full the call returns often, so that Ctrl-C works."""
    while (status := function(*args)) == _AGAIN:
        pass
    if status == _NO_MEMORY:
        raise OutOfMemoryError("there is no memory left to queue work on the host")
    if status:
        raise LaunchError(
            "the system refused a thread for a host stream; keep fewer streams busy at once, "
            "or raise the system's limit on threads (ulimit -u)"
        )
