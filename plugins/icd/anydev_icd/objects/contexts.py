"""Contexts, and how the cause of an error gets out."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
import traceback
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import anydev
from anydev_icd import client
from anydev_icd.errors import Code, Refusal, code_of
from anydev_icd.objects.devices import DEVICES, Device
from anydev_icd.objects.handles import Counted, Handles

_WORD = ctypes.c_size_t
_ERROR_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_char_p, _WORD, _WORD, _WORD)
OBJECT_CALLBACK = ctypes.CFUNCTYPE(None, _WORD, _WORD)
"""A callback that takes a handle and the user's data."""

CONTEXTS: Handles[Context] = Handles(Code.INVALID_CONTEXT, "a context")


class Context(Counted):
    """A set of devices that share memory objects and programs.

    Attributes:
        with_images: Those of its devices that have images.
        lock: With several devices, all its queues share this lock, since memory moves between them.
        queues: Its queues.
        leftovers: Marks the end of the work that released queues have left.
        destructors: The callbacks to call at its end, each with its user's data.
    """

    handles = CONTEXTS

    def __init__(
        self, devices: list[Device], properties: dict[int, int] | None, notify: int, data: int
    ) -> None:
        self.devices, self.properties = devices, properties
        self.with_images = [each for each in devices if each.has_images]
        self.max_allocation = max(each.limits.max_allocation for each in devices)
        self.lock = threading.RLock() if len(devices) > 1 else None
        self.queues: dict[Any, None] = {}
        self.leftovers: set[anydev.Event] = set()
        self.destructors: list[tuple[int, int]] = []
        self._notify, self._data = notify, data

    @property
    def context(self) -> Context:
        """Itself, so that every object has a context."""
        return self

    def device(self, handle: int) -> Device:
        """Look up one of its devices."""
        if (device := DEVICES[handle]) not in self.devices:
            raise Refusal(Code.INVALID_DEVICE, f"the device {device} is not in the context")
        return device

    def check_owns(self, item: Any, what: str) -> None:
        """Refuse an object of another context."""
        if item.context is not self:
            raise Refusal(Code.INVALID_CONTEXT, f"{what} belongs to another context")

    def check_images(self) -> None:
        """Refuse to make an image or a sampler if no device can use it."""
        if not self.with_images:
            raise Refusal(Code.INVALID_OPERATION, "no device of the context has images")

    def sync(self) -> None:
        """Wait for all its commands that are not held. A failure is reported, and not raised."""
        for each in (*self.leftovers, *self.queues):
            try:
                each.sync()
            except anydev.ReleasedError:  # the device's release has waited
                pass
            except anydev.Error as error:
                report("a queued command", error, [self])

    def leave(self, stream: anydev.Stream) -> None:
        """Add the work of a released queue to `leftovers`, and drop those that have ended."""
        for mark in [*self.leftovers]:
            with suppress(anydev.Error):
                if not mark.done:
                    continue
            self.leftovers.discard(mark)
        with suppress(anydev.Error):  # a device that was released or lost has no work left
            self.leftovers.add(stream.record())

    def notify(self, message: str) -> None:
        """Call the client's callback for errors, if it gave one."""
        if self._notify:
            _ERROR_CALLBACK(self._notify)(client.text(message), 0, 0, self._data)

    def destroy(self) -> None:
        call_destructors(self.handle, self.destructors)


def call_destructors(handle: int, destructors: list[tuple[int, int]]) -> None:
    """Call an object's destructor callbacks, the last one first."""
    while destructors:
        function, data = destructors.pop()
        OBJECT_CALLBACK(function)(handle, data)


def report(call: str, error: BaseException, contexts: Iterable[Context]) -> Code:
    """Tell the contexts' callbacks why a call failed, and return its code.

    A code says enough of a broken rule. Anything else, such as a sanitizer's report, is also
    printed, since most clients give no callback.
    """
    code, cause = code_of(error), str(error)
    if not isinstance(error, Refusal | anydev.Error):
        cause = "".join(traceback.format_exception(error)).rstrip()
    message = f"{call}: CL_{code.name}: {cause}"
    if not isinstance(error, Refusal | MemoryError) or os.environ.get("ANYDEV_ICD_VERBOSE"):
        print(f"anydev: {message}", file=sys.stderr, flush=True)
    for context in contexts:
        context.notify(message)
    return code
