"""Starting the driver, or saying why it cannot start and whether a GPU is lost by that."""

from __future__ import annotations

import ctypes
import importlib
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path

from anydev.plugin import TargetError
from anydev_cuda import errors, toolkit
from anydev_cuda.driver import call, cu, library

_PCI_DEVICES = Path("/sys/bus/pci/devices")
_KERNEL_MODULE = Path("/proc/driver/nvidia")
_NVIDIA, _DISPLAY_CLASS = b"0x10de", b"0x03"
_ADVICE = {
    errors.NOT_INITIALIZED: "CUDA cannot start in a process forked from one that had used it. "
    "Start workers with multiprocessing's 'spawn' method.",
    errors.STUB_LIBRARY: "the libcuda that was found is a toolkit's stub. Take the `stubs` folder "
    "out of LD_LIBRARY_PATH.",
    errors.NO_DEVICE: "the NVIDIA driver sees no GPU. Check that nvidia-smi lists one.",
    errors.DRIVER_MISMATCH: "the driver's library and its kernel module are of different "
    "releases. After an upgrade, reboot; else take any `compat` folder out of LD_LIBRARY_PATH.",
    errors.NO_FORWARD_COMPATIBILITY: "the driver's library is newer than its kernel module. After "
    "an upgrade, reboot; else take any `compat` folder out of LD_LIBRARY_PATH.",
}

_status: int | None = None
"""What `cuInit` returned, or None if there is no driver."""


def start() -> None:
    """Start the driver and import its bindings, or raise `TargetError`."""
    if sys.platform == "darwin":
        raise TargetError("macOS has no CUDA. For a Mac's GPU, install ./plugins/wgpu.")
    try:
        driver = library()
    except OSError as error:
        raise TargetError(
            f"no NVIDIA driver was found. {_update(toolkit.NEWEST)}; in a container, also pass "
            "the GPU in (docker run --gpus all)."
        ) from error
    version = ctypes.c_int()
    if driver.cuDriverGetVersion(ctypes.byref(version)) == 0 and (old := _too_old(version.value)):
        _initialise()  # only this tells whether there is a GPU that the process may use
        raise TargetError(old)
    # Both steps are slow, and cuInit needs no GIL, so the two run side by side.
    starter = threading.Thread(target=_initialise, name="anydev-cuda-init")
    starter.start()
    try:
        importlib.import_module("cuda.bindings.driver")
    except ImportError as error:
        raise TargetError(
            f"cuda-bindings cannot be imported ({error}). {toolkit.install_command()}"
        ) from error
    finally:
        starter.join()
    try:
        call(cu.cuInit, 0, error=TargetError)
    except TargetError as error:
        raise TargetError(f"{error}: {_advice()}") from error.__cause__


def has_gpu() -> bool:
    """Tell, after `start` has failed, whether there is a GPU that the user has not hidden."""
    from anydev.plugin import hides_gpus

    if hides_gpus("NVIDIA"):
        return False
    if _status in (errors.NO_DEVICE, errors.INVALID_DEVICE):
        # Where the kernel module runs, a scheduler or that variable is withholding the GPUs.
        return not _KERNEL_MODULE.exists() and _is_on_the_bus()
    return _status not in (None, errors.STUB_LIBRARY) or _is_on_the_bus()


def _initialise() -> None:
    global _status
    _status = library().cuInit(0)


def _too_old(version: int) -> str:
    """Say what to do if a driver's version, such as 12040, is too old for what is installed."""
    supported = version // 1000
    if supported >= toolkit.NEWEST:
        return ""
    needed = min(max(toolkit.major(), toolkit.bindings_major()), toolkit.NEWEST)
    if supported >= needed:
        return ""
    problem = (
        f"the NVIDIA driver supports CUDA {supported}.{version % 1000 // 10}, and the installed "
        f"wheels need {needed}.0."
    )
    if supported < toolkit.OLDEST:
        return f"{problem} {_update(needed)}, or use the opencl backend."
    return (
        f"{problem} Update the driver to release {toolkit.oldest_driver(needed)}, or install "
        f"anydev-cuda{supported}. {toolkit.install_command(supported)}"
    )


def _update(release: int) -> str:
    return f"Install NVIDIA's driver, release {toolkit.oldest_driver(release)} or later"


def _advice() -> str:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is not None and _status in (errors.NO_DEVICE, errors.INVALID_DEVICE):
        return f"CUDA_VISIBLE_DEVICES={visible!r} selects no GPU. Correct it or unset it."
    return _ADVICE.get(
        _status or 0,
        "the NVIDIA driver did not start. Check that nvidia-smi works; after an upgrade, reboot.",
    )


def _is_on_the_bus() -> bool:
    """Look for an NVIDIA GPU with no help from its driver. Only Linux tells."""
    with suppress(OSError):
        return any(
            (device / "vendor").read_bytes().startswith(_NVIDIA)
            and (device / "class").read_bytes().startswith(_DISPLAY_CLASS)
            for device in _PCI_DEVICES.iterdir()
        )
    return False
