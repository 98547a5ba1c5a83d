"""Finds the GPUs that Linux's kernel drives, and that OpenCL, SYCL or Vulkan does not list."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from anydev.plugin.devices import DeviceInfo, Format

_NODES = Path("/dev/dri")
_NVIDIA_NODES = Path("/dev")
_DESCRIPTIONS = Path("/sys/class/drm")
_VENDORS = {"0x10de": "NVIDIA", "0x1002": "AMD", "0x8086": "Intel"}
# A user or a scheduler hides all GPUs on purpose by naming none in one of these.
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

    A GPU counts if it has a render node or one of NVIDIA's. A server's display chip has neither,
    nor has a container that was given no GPU. `advice` says what to install, by the vendor's flag.
    """
    listed = {flag for info in devices if "gpu" in info.features for flag in info.features}
    found: dict[str, DeviceInfo] = {}
    for vendor, node in _nodes():
        if (flag := vendor.lower()) in listed or flag not in advice:
            continue
        cause = advice[flag]
        if not _may_use(node):
            # NVIDIA's compute driver has nodes of its own, and needs no group.
            cause = "" if vendor == "NVIDIA" else _group_advice(node)
        if cause and flag not in found:
            features = frozenset({"gpu", flag})
            found[flag] = DeviceInfo(
                name=f"{vendor} GPU", features=features, formats=formats, apis=apis, warning=cause
            )
    return list(found.values())


def gpu_vendors() -> set[str]:
    """Name the vendors of the GPUs that this process may use."""
    return {vendor for vendor, node in _nodes() if _may_use(node)}


def hides_gpus(vendor: str) -> bool:
    """Tell whether a variable such as `CUDA_VISIBLE_DEVICES` hides all of a vendor's GPUs."""
    masks = (os.environ.get(name, "0").lstrip() for name in _MASKS[vendor])
    return not all(mask.startswith((*"0123456789", "GPU-", "MIG-")) for mask in masks)


def _nodes() -> Iterator[tuple[str, Path]]:
    for node in sorted(_NODES.glob("renderD*")):
        try:
            vendor = _VENDORS[(_DESCRIPTIONS / node.name / "device/vendor").read_text().strip()]
        except (OSError, KeyError):
            continue
        if not hides_gpus(vendor):
            yield vendor, node
    if not hides_gpus("NVIDIA"):  # a server's card often has no render node
        yield from (("NVIDIA", node) for node in _NVIDIA_NODES.glob("nvidia[0-9]*"))


def _may_use(node: Path) -> bool:
    return os.access(node, os.R_OK | os.W_OK)


def _group_advice(node: Path) -> str:
    """Name the group that may use a node. If none would help, a scheduler withholds the GPU."""
    if sys.platform == "win32":
        return ""
    try:
        status = node.stat()
    except OSError:
        return ""
    if not status.st_mode & stat.S_IWGRP or status.st_mode & stat.S_IWOTH:
        return ""
    if not os.geteuid() or status.st_gid in (os.getegid(), *os.getgroups()):
        return ""
    try:
        command = f"sudo usermod -aG {node.group()} $USER, and log in again"
    except KeyError:  # the group is the host's, and has no name in this container
        command = f"docker run --group-add {status.st_gid}"
    return f"you have no permission to use {node}. Run: {command}."
