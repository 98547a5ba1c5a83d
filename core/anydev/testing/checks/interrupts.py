"""Ctrl-C at any point of a call frees nothing that work still uses, and the device stays usable.

Each action copies sevens into a buffer of zeros or out of the device, through temporaries that the
interrupt drops. New allocations then reuse that memory, and the queued work must not touch them.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import anydev
from anydev.registry import shipped
from anydev.testing import interrupting
from anydev.testing.expect import same
from anydev.testing.rig import DLPackOnly, Rig

_Action = Callable[[anydev.Buffer, anydev.Stream], object]

_N = 544_000  # enough for a transfer to be staged, and to outlast its call
_MOST_MOMENTS = 16


def _sevens() -> NDArray[np.float32]:
    return np.full(_N, 7, "float32")


def _sweep(rig: Rig, *actions: _Action) -> None:
    """Interrupt each action at a random sample of its instructions."""
    # A third-party backend is not interrupted: the core cannot rely on how it handles Ctrl-C.
    packages = ("anydev.", "anydev_") if rig.dev.backend in shipped.FOLDERS else ("anydev.",)

    def wanted(module: str) -> bool:
        return module.startswith(packages) and not module.startswith("anydev.testing")

    def interrupt_repeatedly(action: _Action) -> None:
        target, stream = rig.dev.zeros(_N, "float32"), rig.dev.stream()
        action(target, stream)
        found = interrupting.moments(lambda: action(target, stream), wanted)
        rig.dev.sync()  # or those two runs could write the target after the first fill
        for turn, index in enumerate(rig.rng.permutation(len(found))[:_MOST_MOMENTS]):
            target.fill(0)
            rig.dev.sync()
            interrupting.interrupt(lambda: action(target, stream), found[index], turn % 3)
            newer = [np.empty(_N, "float32"), np.empty(_N, "float32"), rig.dev.pinned(_N, "f4")]
            for array in newer:
                array[:] = 101
            on_device = rig.dev.upload(newer[0])
            result = target.numpy()
            rig.dev.sync()
            case = f"after Ctrl-C in {found[index].code.co_qualname}"
            assert ((result == 0) | (result == 7)).all(), f"{case}, work read freed memory"
            for each in (*newer, on_device):
                same(each, 101, case)

    try:
        for action in actions:
            interrupt_repeatedly(action)
        rig.confirm_usable()
    finally:
        rig.release()  # an interrupt may leak a block until then


def check_copies(rig: Rig) -> None:
    dev = rig.dev
    source = dev.upload(_sevens())

    def pinned(target: anydev.Buffer, stream: anydev.Stream) -> None:
        array = dev.pinned(_N, "float32")
        anydev.copy(array, source, stream)
        anydev.copy(target, array, stream)

    def texture(target: anydev.Buffer, stream: anydev.Stream) -> None:
        image = dev.upload(_sevens().reshape(170, -1, 4), "global.texture")
        anydev.copy(target.reshape(image.shape), image, stream)
        image.numpy()

    _sweep(
        rig,
        lambda target, stream: anydev.copy(target, _sevens()),
        lambda target, stream: (source[: _N // 2].numpy(), source.numpy()),
        lambda target, stream: anydev.copy(target[::-5000], source[::-5000].numpy(), stream),
        pinned,
        *([texture] if "texture" in dev.features else []),
    )


def check_launches(rig: Rig) -> None:
    dev, saxpy = rig.dev, rig.kernel("saxpy")

    def on_temporaries(target: anydev.Buffer, stream: anydev.Stream) -> None:
        x = dev.empty(_N, "float32")
        x.fill(7, stream)
        saxpy(target, x, 1.0, _N, cover=_N, stream=stream)

    def on_arrays(target: anydev.Buffer, stream: anydev.Stream) -> None:
        saxpy(target, anydev.Mirror(_sevens()), 1.0, _N, cover=_N, stream=stream)
        saxpy(_sevens(), _sevens(), 1.0, _N, cover=_N, stream=stream)

    def replayed(target: anydev.Buffer, stream: anydev.Stream) -> None:
        x = dev.upload(_sevens())
        with dev.capture() as graph:
            saxpy(target, x, anydev.Param("a", 2.0), _N, cover=_N)
        graph.replay({"a": 1.0}, stream)

    def imported(target: anydev.Buffer, stream: anydev.Stream) -> None:
        x = anydev.from_dlpack(DLPackOnly(dev.upload(_sevens())), dev)
        saxpy(target, x, 1.0, _N, cover=_N, stream=stream)

    _sweep(rig, on_temporaries, on_arrays, replayed, *([imported] if rig.info.dlpack else []))
