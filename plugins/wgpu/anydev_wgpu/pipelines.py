"""Builds compute pipelines, and dispatches them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from anydev_wgpu.formats.model import Entry, Shader, round_up


@dataclass(eq=False)
class Pipeline:
    """A `GPUComputePipeline`, and the layout of each of its bind groups."""

    entry: Entry
    native: Any
    layouts: list[Any]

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

    def dispatch(
        self, encoder: Any, groups: Sequence[Any], grid: Sequence[int], immediates: bytes = b""
    ) -> None:
        """Record one run."""
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(self.native)
        for index, group in enumerate(groups):
            compute.set_bind_group(index, group)
        if immediates:
            compute.set_immediates(0, immediates, 0, len(immediates))
        compute.dispatch_workgroups(*grid)
        compute.end()


def build(gpu: Any, shader: Shader) -> dict[str, Pipeline]:
    """Compile a shader, and each entry point whose block is known."""
    # wgpu takes a GLSL shader's stage from its label.
    module = gpu.create_shader_module(label="compute", code=shader.code)
    return {
        entry.name: _pipeline(gpu, module, shader, entry)
        for entry in shader.entries
        if not entry.block_is_open
    }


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
    native = gpu.create_compute_pipeline(
        layout=gpu.create_pipeline_layout(
            bind_group_layouts=layouts, immediate_size=immediate_size
        ),
        compute={"module": module, "entry_point": entry.name, "constants": dict(shader.constants)},
    )
    return Pipeline(entry, native, layouts)
