"""An observer that counts a device's hook calls, and can make allocations fail."""

from __future__ import annotations

from collections import Counter
from collections.abc import Generator
from typing import Any

import anydev
from anydev.plugin import DeviceInfo, Probe, Region, hookimpl

_Wrapper = Generator[None, Any, Any]
_NAME = "conformance_spy"


class Spy:
    """Watches one device for the length of a `with` block.

    Attributes:
        calls: How often each operation reached the backend.
        refusals: How many of the coming allocations to fail as out of memory.
        info: The device as its backend describes it, once it has been waited for.
    """

    def __init__(self, dev: anydev.Device, refusals: int = 0) -> None:
        self._target = str(dev.target)
        self.calls: Counter[str] = Counter()
        self.refusals = refusals
        self.info: DeviceInfo | None = None

    def __enter__(self) -> Spy:
        anydev.register(self, _NAME)
        return self

    def __exit__(self, *_: object) -> None:
        anydev.unregister(_NAME)

    def _count(self, probe: Probe, operation: str) -> _Wrapper:
        result = yield
        if probe.target == self._target:
            self.calls[operation] += 1
            self.info = probe.info
        return result

    @hookimpl(wrapper=True)
    def anydev_malloc(self, probe: Probe) -> _Wrapper:
        if self.refusals:
            self.refusals -= 1
            raise anydev.OutOfMemoryError("refused by the conformance suite")
        return (yield from self._count(probe, "malloc"))

    @hookimpl(wrapper=True)
    def anydev_free(self, probe: Probe) -> _Wrapper:
        return (yield from self._count(probe, "free"))

    @hookimpl(wrapper=True)
    def anydev_copy(self, probe: Probe, dst: Any, src: Any) -> _Wrapper:
        operation = "download"
        if isinstance(dst, Region):
            operation = "copy" if isinstance(src, Region) else "upload"
        return (yield from self._count(probe, operation))

    @hookimpl(wrapper=True)
    def anydev_copy_rect(self, probe: Probe) -> _Wrapper:
        return (yield from self._count(probe, "copy_rect"))

    @hookimpl(wrapper=True)
    def anydev_launch(self, probe: Probe) -> _Wrapper:
        return (yield from self._count(probe, "launch"))

    @hookimpl(wrapper=True)
    def anydev_sync(self, probe: Probe) -> _Wrapper:
        return (yield from self._count(probe, "sync"))

    @hookimpl(wrapper=True)
    def anydev_pinned_alloc(self, probe: Probe) -> _Wrapper:
        return (yield from self._count(probe, "pinned_alloc"))

    @hookimpl(wrapper=True)
    def anydev_image_alloc(self, probe: Probe) -> _Wrapper:
        return (yield from self._count(probe, "image_alloc"))

    @hookimpl(wrapper=True)
    def anydev_stream_create(self, probe: Probe) -> _Wrapper:
        return (yield from self._count(probe, "stream_create"))

    @hookimpl(wrapper=True)
    def anydev_stream_destroy(self, probe: Probe) -> _Wrapper:
        return (yield from self._count(probe, "stream_destroy"))

    @hookimpl(wrapper=True)
    def anydev_load_module(self, probe: Probe) -> _Wrapper:
        return (yield from self._count(probe, "load_module"))

    @hookimpl(wrapper=True)
    def anydev_unload_module(self, probe: Probe) -> _Wrapper:
        return (yield from self._count(probe, "unload_module"))
