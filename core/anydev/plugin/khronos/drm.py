"""Finds the GPUs that Linux's kernel drives, and that OpenCL, SYCL or Vulkan does not list."""

from __future__ import annotations

import os
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path

from anydev.plugin.devices import DeviceInfo, Format

_NODES = Path("/dev/dri")
_DESCRIPTIONS = Path("/sys/class/drm")
_VENDORS = {"0x10de": "NVIDIA", "0x1002": "AMD", "0x8086": "Intel"}
# A user or a scheduler sets these to hide GPUs on purpose.
_MASKS = {
    "NVIDIA": ("CUDA_VISIBLE_DEVICES",),
    "AMD": ("ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"),
    "Intel": ("ZE_AFFINITY_MASK",),
}


def unlisted_gpus(
    devices: Sequence[DeviceInfo],
    advice: Mapping[str, str],
    formats: tuple[Format, ...],
    apis: tuple[str, ...] = (),
) -> list[DeviceInfo]:
    """Describe, for `anydev_missing_gpus`, a GPU of each vendor that `devices` has no GPU of.

    A GPU counts if it has a render node, which a server's display chip lacks, and which a container
    has only if it was given the GPU. `advice` says what to install, by the vendor's flag.
    """
    listed = {flag for info in devices if "gpu" in info.features for flag in info.features}
    found: dict[str, DeviceInfo] = {}
    for node in sorted(_NODES.glob("renderD*")):
        try:
            vendor = _VENDORS[(_DESCRIPTIONS / node.name / "device/vendor").read_text().strip()]
            flag = vendor.lower()
            if flag in listed or any(name in os.environ for name in _MASKS[vendor]):
                continue
            cause = advice[flag]
            if not os.access(node, os.R_OK | os.W_OK):
                # NVIDIA's compute driver has nodes of its own, and needs no group.
                cause = "" if vendor == "NVIDIA" else _group_advice(node)
        except (OSError, KeyError):
            continue
        if cause and flag not in found:
            features = frozenset({"gpu", flag})
            found[flag] = DeviceInfo(
                name=f"{vendor} GPU", features=features, formats=formats, apis=apis, warning=cause
            )
    return list(found.values())


def _group_advice(node: Path) -> str:
    """Name the group that may use a node. If none would help, a scheduler withholds the GPU."""
    status = node.stat()
    if not status.st_mode & stat.S_IWGRP or status.st_mode & stat.S_IWOTH:
        return ""
    if not os.geteuid() or status.st_gid in (os.getegid(), *os.getgroups()):
        return ""
    try:
        command = f"sudo usermod -aG {node.group()} $USER, and log in again"
    except KeyError:  # the group is the host's, and has no name in this container
        command = f"docker run --group-add {status.st_gid}"
    return f"you have no permission to use {node}. Run: {command}."
