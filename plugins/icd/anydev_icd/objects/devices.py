"""The platform's devices, and what anydev can tell of them."""

from __future__ import annotations

import os
import threading
import time
from contextlib import suppress
from functools import cached_property

import numpy as np

import anydev
from anydev_icd.errors import Code, Refusal
from anydev_icd.objects.handles import Handles

_TARGET = "ANYDEV_ICD_TARGET"
"""The variable through which workers learn the target. Empty means every device."""

CPU, GPU, ACCELERATOR = 2, 4, 8

_EXTENSIONS = """
    cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics
    cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics
    cl_khr_local_int32_extended_atomics cl_khr_int64_base_atomics cl_khr_int64_extended_atomics
    cl_khr_fp16 cl_khr_fp64 cl_khr_3d_image_writes
"""
_FEATURES = """
    3d_image_writes atomic_order_acq_rel atomic_order_seq_cst atomic_scope_device fp64
    generic_address_space images int64 program_scope_global_variables read_write_images subgroups
    work_group_collective_functions
"""
_ANCHOR_NANOSECONDS = 10**9
"""How long one reading of both clocks is used. CUDA's times lose digits as they grow."""


class Device:
    """One device of the platform. What takes a compile or an allocation is found on first use."""

    def __init__(self, runtime: anydev.Device) -> None:
        self.runtime, self.limits = runtime, runtime.limits
        has = runtime.features
        self.type = GPU if "gpu" in has else CPU if "cpu" in has else ACCELERATOR
        self.has_images = "images" in has
        self.sanitizes = "sanitize" in has
        self.alignment = max(128, self.limits.offset_alignment)  # that of a long16 is the least
        self.block_multiple = self.limits.warp_size or 16  # or the lanes of a CPU's widest vector
        self._anchor: tuple[anydev.Event, int] | None = None
        self.handle = DEVICES.add(self)

    def __str__(self) -> str:
        return str(self.runtime.target)

    def check_images(self) -> None:
        """Refuse work on an image if it has none."""
        if not self.has_images:
            raise Refusal(Code.INVALID_OPERATION, f"the device {self} has no images")

    @cached_property
    def shares_memory(self) -> bool:
        """Whether its memory is this process's own."""
        try:
            anydev.from_dlpack(np.zeros(1, np.uint8), self.runtime)
        except (anydev.ArgumentError, anydev.UnsupportedError):
            return False
        return True

    @cached_property
    def extensions(self) -> list[str]:
        """The extensions of OpenCL C 1.2 that its compiler has."""
        return self._defined(_EXTENSIONS.split(), "") or []

    @cached_property
    def features(self) -> list[str] | None:
        """The optional features of OpenCL C 3.0 that its compiler has; None without 3.0."""
        names = [f"__opencl_c_{name}" for name in _FEATURES.split()]
        if not self.sub_group_size:
            names.remove("__opencl_c_subgroups")
        return self._defined(names, "-cl-std=CL3.0")

    def has(self, feature: str) -> bool:
        """Tell whether one of `features` is there, given without its prefix."""
        return f"__opencl_c_{feature}" in (self.features or ())

    @property
    def is_native(self) -> bool:
        """Whether anydev makes its machine code, and so knows more than OpenCL guarantees."""
        return self.runtime.backend in ("host", "cuda")

    @property
    def sub_group_size(self) -> int:
        """The work-items in a sub-group, or 0 where that is up to a driver."""
        return 32 if self.is_native else 0

    @cached_property
    def links(self) -> bool:
        """Whether it takes a source of several translation units."""
        unit = "#pragma anydev unit\nstatic void own(void) {}\nkernel void in_%d(void) { own(); }\n"
        try:
            self.runtime.compile(unit % 0 + unit % 1)
        except (anydev.CompileError, anydev.UnsupportedError):
            return False
        return True

    def _defined(self, macros: list[str], options: str) -> list[str] | None:
        """Ask the compiler which macros it defines. None means that it refused the options."""
        tests = (f"#ifdef {name}\nkernel void has_{name}(void) {{}}\n#endif\n" for name in macros)
        try:
            module = self.runtime.compile("".join(tests), options=options)
        except anydev.CompileError:
            return None
        return [name for name in macros if f"has_{name}" in module.kernels]

    def anchor(self) -> tuple[anydev.Event, int]:
        """Return a recent event, and the time of the host's clock at which it happened."""
        anchor = self._anchor
        with suppress(anydev.ReleasedError):  # `done` raises it after the device's `release`
            if anchor and time.monotonic_ns() - anchor[1] < _ANCHOR_NANOSECONDS and anchor[0].done:
                return anchor
        event = self.runtime.stream().record()
        event.sync()
        anchor = self._anchor = event, time.monotonic_ns()
        return anchor


DEVICES: Handles[Device] = Handles(Code.INVALID_DEVICE, "a device")


def _matching(target: str | None) -> list[anydev.Device]:
    """List a target's devices that take OpenCL C, or raise `TargetError` if there is none."""
    found = anydev.devices(target) or [anydev.device(target)]  # which says why there is none
    if usable := [each for each in found if "opencl-c" in each.languages]:
        return usable
    raise anydev.TargetError(f"no device of the target {target!r} takes OpenCL C")


class Platform:
    """The one platform, whose handle is in the C library."""

    def __init__(self) -> None:
        self.handle = 0
        self._listed: list[Device] | None = None
        self._lock = threading.Lock()

    def choose(self, target: str | None) -> None:
        """Set the target, here and for workers."""
        found = _matching(target)
        if self._listed is not None and found != [each.runtime for each in self._listed]:
            raise anydev.UnsupportedError(
                "it is too late to change the OpenCL platform's devices: it has already listed "
                + ", ".join(map(str, self._listed))
            )
        os.environ[_TARGET] = target or ""

    def devices(self) -> list[Device]:
        """List the devices. The first call decides which they are."""
        if self._listed is None:
            found = _matching(os.environ.get(_TARGET) or None)
            with self._lock:
                self._listed = self._listed or [Device(each) for each in found]
        return self._listed


PLATFORM = Platform()
