"""Builds compute pipelines and their bind groups."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from anydev_wgpu import native
from anydev_wgpu.formats.model import Entry, Shader, round_up


@dataclass(eq=False)
class Pipeline:
    """A `GPUComputePipeline`, the layout of each of its bind groups, and its recent bind groups."""

    entry: Entry
    native: Any
    layouts: list[Any]
    bound: dict[object, list[Any]] = field(default_factory=dict)

    def bind(self, gpu: Any, ranges: Sequence[tuple[Any, int, int]]) -> list[Any]:
        """Make bind groups from a buffer, offset and size for each binding but the immediates."""
        groups: list[list[dict[str, Any]]] = [[] for _ in self.layouts]
        for binding, (buffer, offset, size) in zip(self.entry.bindings, ranges, strict=False):
            resource = {"buffer": buffer, "offset": offset, "size": size}
            groups[binding.group].append({"binding": binding.number, "resource": resource})
        return [
            gpu.create_bind_group(layout=layout, entries=entries)
            for layout, entries in zip(self.layouts, groups, strict=True)
        ]


def build(gpu: Any, shader: Shader) -> dict[str, Pipeline]:
    """Compile a shader, and each entry point whose block is known."""
    if shader.generated:
        module = native.trusted_module(gpu, str(shader.code), _needs_bounds_checks(gpu.adapter))
    else:  # wgpu takes a GLSL shader's stage from its label
        module = gpu.create_shader_module(label="compute", code=shader.code)
    return {
        entry.name: _pipeline(gpu, module, shader, entry)
        for entry in shader.entries
        if not entry.block_is_open
    }


def _needs_bounds_checks(adapter: Any) -> bool:
    """Tell whether generated code keeps wgpu's clamps on indices.

    A Vulkan GPU confines accesses to their buffers by itself. Other APIs do not, and on a CPU a
    stray index into workgroup memory would reach the process's own.
    """
    info = adapter.info
    return bool(info["backend_type"] != "Vulkan" or info["adapter_type"] == "CPU")


def _pipeline(gpu: Any, module: Any, shader: Shader, entry: Entry) -> Pipeline:
    groups: list[list[dict[str, Any]]] = []
    immediate_size = 0
    for binding in entry.bindings:
        if binding.kind == "immediate":
            immediate_size = round_up(binding.type.size, 4)
            continue
        groups += [[] for _ in range(len(groups), binding.group + 1)]
        groups[binding.group].append(
            {"binding": binding.number, "visibility": "COMPUTE", "buffer": {"type": binding.kind}}
        )
    layouts = [gpu.create_bind_group_layout(entries=entries) for entries in groups]
    pipeline = gpu.create_compute_pipeline(
        layout=gpu.create_pipeline_layout(
            bind_group_layouts=layouts, immediate_size=immediate_size
        ),
        compute={"module": module, "entry_point": entry.name, "constants": dict(shader.constants)},
    )
    return Pipeline(entry, pipeline, layouts)
