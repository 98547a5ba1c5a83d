"""Turning the driver's status codes into anydev's errors."""

from __future__ import annotations

from typing import Any

from anydev.plugin import DeviceLostError, Error, OutOfMemoryError

OUT_OF_MEMORY = 2
NOT_INITIALIZED = 3
STUB_LIBRARY = 34
NO_DEVICE = 100
INVALID_DEVICE = 101
NOT_READY = 600
DRIVER_MISMATCH = 803
NO_FORWARD_COMPATIBILITY = 804
CAPTURE_IMPLICIT = 906

# After one of these the context answers every call with the same code until the process ends.
_FATAL = {
    4: "the driver is shutting down",
    214: "the GPU's memory had an uncorrectable error",
    220: "an NVLink had an uncorrectable error",
    226: "the GPU contained a hardware exception",
    700: "a kernel read or wrote an illegal address",
    702: "a kernel ran past the display's time limit",
    709: "another library destroyed the GPU's primary context",
    710: "an assertion in a kernel failed",
    714: "a kernel overflowed or corrupted its stack",
    715: "a kernel ran an illegal instruction",
    716: "a kernel used a misaligned address",
    717: "a kernel used an address in the wrong address space",
    718: "a kernel jumped to an invalid address",
    719: "a kernel trapped or failed",
    721: "a kernel ended without freeing its tensor memory",
    810: "the MPS server ended this client",
    911: "an external device failed",
}

_EXPLANATIONS = {
    OUT_OF_MEMORY: "out of memory",
    36: "the code uses a feature that this driver is too old for; update the driver",
    701: "the block needs more registers than a multiprocessor has; use a smaller block",
    720: "a kernel that synchronises its whole grid needs every block resident at once; launch "
    "at most kernel.occupancy(block).active_blocks * dev.limits.compute_units blocks",
    912: "the grid must be a whole number of the kernel's clusters",
}


class DriverError(Exception):
    """The driver's own report: the `__cause__` of the error that the user sees."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message, code)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[0])


def translate(status: Any, function: str, otherwise: type[Error]) -> Error:
    """Make the error to raise for the `CUresult` that `function` returned."""
    code = int(status)
    report = f"{function} returned {status.name}"
    error: Error
    if code in _FATAL:
        error = DeviceLostError(
            f"{_FATAL[code]} ({status.name}). CUDA cannot recover from this, so start a new "
            "process; running it under NVIDIA's compute-sanitizer finds a faulty kernel."
        )
    else:
        kind = OutOfMemoryError if code == OUT_OF_MEMORY else otherwise
        error = kind(f"{_EXPLANATIONS[code]} ({report})" if code in _EXPLANATIONS else report)
    error.__cause__ = DriverError(report, code)
    return error
