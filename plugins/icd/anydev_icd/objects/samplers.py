"""Samplers."""

from __future__ import annotations

import anydev
from anydev_icd.errors import Code
from anydev_icd.objects.contexts import Context
from anydev_icd.objects.handles import Counted, Handles

SAMPLERS: Handles[Sampler] = Handles(Code.INVALID_SAMPLER, "a sampler")


class Sampler(Counted):
    """A sampler. `settings` are those of `value` in OpenCL's numbers."""

    handles = SAMPLERS

    def __init__(
        self,
        context: Context,
        value: anydev.Sampler,
        settings: dict[int, int],
        properties: dict[int, int] | None,
    ) -> None:
        self.context, self.value = context, value
        self.settings, self.properties = settings, properties
        context.retain()

    def destroy(self) -> None:
        self.context.release()
