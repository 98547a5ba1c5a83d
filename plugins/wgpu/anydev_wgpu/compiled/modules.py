"""A loaded `wgsl-2` module: its kernels, and its one buffer of tables and variables."""

from __future__ import annotations

from functools import partial

from anydev.plugin import Code, CompileError, Loaded, OutOfMemoryError, Region, Variable
from anydev_wgpu.compiled import format
from anydev_wgpu.compiled.kernels import CompiledKernel
from anydev_wgpu.driver import Device, Memory
from anydev_wgpu.formats.model import OFFSET_ALIGNMENT, round_up


class CompiledModule(dict[str, CompiledKernel]):
    """Maps names to kernels. No pipeline is built before a launch, which each depends on."""

    def __init__(self, device: Device, contents: format.Contents) -> None:
        self._variables, self._refused = contents.variables, contents.refused
        self.memory: Memory | None = None
        data = None
        if contents.size:
            self.memory = device.call(partial(_allocate, device, contents))
            data = Region(self.memory, 0, contents.size)
        super().__init__({t.info.name: CompiledKernel(device, t, data) for t in contents.kernels})

    def __missing__(self, name: str) -> CompiledKernel:
        raise CompileError(self._refused[name])

    def variable(self, variable: Variable) -> Region:
        """Return the memory of one of its variables."""
        return Region(self.memory, *self._variables[variable.name])


def load(device: Device, code: Code) -> Loaded:
    """Load a module."""
    contents = format.read(code)
    return Loaded(handle=CompiledModule(device, contents), stateless=not contents.writable)


def _allocate(device: Device, contents: format.Contents) -> Memory:
    nbytes = round_up(contents.size, OFFSET_ALIGNMENT)
    if nbytes > (most := device.limits["max-buffer-size"]):
        raise OutOfMemoryError(
            f"the module's variables need {nbytes:,} bytes, and the device allows {most:,} in one "
            "piece"
        )
    memory = device.allocate(nbytes)
    if data := contents.data:
        device.write(memory, 0, data.ljust(round_up(len(data), 4), b"\0"))
    return memory
