"""The libraries that anydev's overheads are compared with."""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import Any

import numpy as np

import anydev

SOURCES = Path(__file__).with_name("overheads")


def optional(name: str) -> Any:
    """Import a peer, or say that its rows are left out and return None."""
    try:
        return importlib.import_module(name)
    except ImportError:
        print(f"({name} is not installed, so its rows are left out)")
        return None


def cuda(result: tuple[Any, ...]) -> Any:
    """Check what a function of `cuda.bindings.driver` returned, and give its output."""
    if result[0]:
        raise RuntimeError(result[0].name)
    return result[-1]


class PyOpenCL:
    """One kernel of `SOURCES` in plain PyOpenCL, on the hardware of an anydev device.

    Its arguments are two buffers, a float and an int. Their dtypes are set, which is the fast way.
    """

    def __init__(self, dev: anydev.Device, file: str, name: str) -> None:
        import pyopencl as cl

        self.cl = cl
        self.context = cl.Context(dev.default_stream.native.context.devices)
        self.queue = cl.CommandQueue(self.context)
        self.kernel = cl.Kernel(
            cl.Program(self.context, (SOURCES / file).read_text()).build(), name
        )
        self.kernel.set_scalar_arg_dtypes([None, None, np.float32, np.int32])

    def upload(self, array: np.ndarray) -> Any:
        flags = self.cl.mem_flags.READ_WRITE | self.cl.mem_flags.COPY_HOST_PTR
        return self.cl.Buffer(self.context, flags, hostbuf=array)

    def download(self, buffer: Any) -> np.ndarray:
        array = np.empty(buffer.size // 4, np.float32)
        self.cl.enqueue_copy(self.queue, array, buffer)
        return array
