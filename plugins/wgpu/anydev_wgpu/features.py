"""Which of an adapter's optional features anydev uses, and the flags that they give a device."""

from __future__ import annotations

import functools
import os
from typing import Any

from anydev.plugin import TargetError

FLAGS = {
    "fp64": "shader-f64",
    "fp16": "shader-f16",
    "int64": "shader-int64",
    "subgroups": "subgroup",
}
_OPTIONAL = {**FLAGS, "immediates": "immediates"}
_FOR_SHADERS = ("shader-", "subgroup", "immediates")
_SETTING = "ANYDEV_WGPU_WITHOUT"


def of(adapter: Any) -> list[str]:
    """List all that an adapter offers shaders, but for what the user has hidden."""
    offered = (feature for feature in adapter.features if feature.startswith(_FOR_SHADERS))
    return sorted(feature for feature in offered if not feature.startswith(_hidden()))


def flags(adapter: Any) -> set[str]:
    """Name the flags that an adapter's features give."""
    features = of(adapter)
    return {flag for flag, feature in FLAGS.items() if feature in features}


@functools.cache
def _hidden() -> tuple[str, ...]:
    """Read the setting. Each name also hides the features that extend it, which start alike."""
    names = os.environ.get(_SETTING, "").replace(",", " ").split()
    if unknown := [name for name in names if name not in _OPTIONAL]:
        raise TargetError(
            f"{_SETTING} names {', '.join(unknown)}, but it takes only {', '.join(_OPTIONAL)}"
        )
    return tuple(_OPTIONAL[name] for name in names)
