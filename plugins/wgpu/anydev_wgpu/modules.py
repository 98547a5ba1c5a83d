"""Modules and their kernels."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from anydev.plugin import Code, LaunchError, Loaded, Region, Variable, hookimpl
from anydev_wgpu import compiler, pipelines, signatures
from anydev_wgpu.compiled import format
from anydev_wgpu.compiled.modules import CompiledModule, load
from anydev_wgpu.driver import Device
from anydev_wgpu.formats.model import Entry, Shader
from anydev_wgpu.pipelines import Pipeline

Block = tuple[int | str, ...]


class Kernel:
    """An entry point. One whose block is open has a pipeline for each block that it was given."""

    def __init__(self, code: Code, entry: Entry) -> None:
        self.code, self.entry = code, entry
        self.pipelines: dict[Block, Pipeline] = {}

    def prepare(self, device: Device, block: tuple[int, int, int]) -> Entry:
        """Build a block's pipeline if there is none, and return the entry point that it runs."""
        if block not in self.pipelines:
            sides = list(zip(self.entry.block, block, strict=True))
            sizes = {name: size for name, size in sides if isinstance(name, str)}
            if any(sizes.get(str(declared), declared) != size for declared, size in sides):
                raise LaunchError(
                    f"{self.entry.name} cannot run blocks of {block}: pass a block= that fits its "
                    f"@workgroup_size({', '.join(map(str, self.entry.block))})"
                )
            overrides = {name: str(size) for name, size in sizes.items()}
            shader = compiler.build(device, self.code, overrides, self.entry.name)
            _build(device, shader, {self.entry.name: self})
        return self.pipelines[block].entry


@hookimpl
def anydev_load_module(device: Device, code: Code) -> Loaded:
    """Compile WGSL, GLSL or SPIR-V, or load what a compiler wrote."""
    if code.format == format.NAME:
        return load(device, code)
    shader = compiler.build(device, code, {})
    kernels = {entry.name: Kernel(code, entry) for entry in shader.entries}
    _build(device, shader, kernels)
    log = compiler.warning_log(code, shader)
    return Loaded(
        handle=kernels,
        kernels=tuple(map(signatures.describe, shader.entries)),
        binary=replace(code, log=log) if log else None,  # a loader's only way to `module.log`
        stateless=True,
    )


@hookimpl
def anydev_unload_module(device: Device, module: Mapping[str, Kernel] | CompiledModule) -> None:
    """Drop a module's pipelines, and free its variables."""

    def unload() -> None:
        for kernel in module.values():
            device.owned.discard(kernel)
            kernel.pipelines.clear()
        if isinstance(module, CompiledModule) and module.memory:
            device.free(module.memory)

    device.post(unload)


@hookimpl
def anydev_get_global(module: CompiledModule, variable: Variable) -> Region:
    """Find a variable. Only compiled modules have any."""
    return module.variable(variable)


@hookimpl
def anydev_bundle_check(code: Code) -> None:
    """Refuse a shader that no device would load."""
    if code.format == format.NAME:
        compiler.check_compiled_for_any_device(format.read(code))
    else:
        compiler.check_for_any_device(code)


def _build(device: Device, shader: Shader, kernels: Mapping[str, Kernel]) -> None:
    def build() -> None:
        for name, pipeline in pipelines.build(device.gpu, shader).items():
            kernels[name].pipelines[pipeline.entry.block] = pipeline
            device.owned.add(kernels[name])

    device.call(build)
