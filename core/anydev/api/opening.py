"""Joins an open device's `Context` to the public objects that stand for it."""

from __future__ import annotations

from weakref import WeakSet

import anydev
from anydev.launch.plans import Planner
from anydev.runtime.context import Context


class Opening(Context):
    """A context, as `Device` makes it. The layers below never see these attributes.

    Attributes:
        mirrors: Those that have a twin here, which `Device.release` must copy to the host.
    """

    device: anydev.Device
    planner: Planner
    default_stream: anydev.Stream
    mirrors: WeakSet[anydev.Mirror]
