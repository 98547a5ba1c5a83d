"""The functions of features that the platform reports as absent."""

from __future__ import annotations

from typing import NoReturn

from anydev_icd.errors import Code, Refusal

_FEATURES = {
    "SVM|KernelExecInfo": ("shared virtual memory", Code.INVALID_OPERATION),
    "Pipe": ("pipes", Code.INVALID_OPERATION),
    "GL|D3D|DX9": ("sharing with graphics APIs", Code.INVALID_OPERATION),
    "IL|Specialization": ("programs from SPIR-V", Code.INVALID_OPERATION),
    "SubDevices": ("sub-devices", Code.INVALID_VALUE),
    "BuiltIn": ("built-in kernels", Code.INVALID_VALUE),
    "NativeKernel": ("native kernels", Code.INVALID_OPERATION),
    "Timer": ("a timer shared with the host", Code.INVALID_OPERATION),
    "DeviceCommandQueue": ("queues on the device", Code.INVALID_OPERATION),
    "ReleaseCallback": ("destructors of program-scope variables", Code.INVALID_OPERATION),
    "SetCommandQueueProperty": ("changing a queue's properties", Code.INVALID_OPERATION),
}


def feature_of(name: str) -> tuple[str, Code]:
    """Return the feature that a function needs, and the code for its absence."""
    return next(
        found for words, found in _FEATURES.items() if any(w in name for w in words.split("|"))
    )


def refuse(name: str, *args: int) -> NoReturn:
    """Stand for one such function."""
    feature, code = feature_of(name)
    raise Refusal(code, f"the platform does not support {feature}")
