"""CUDA graphs, built node by node so that a launch's arguments can change later."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from anydev.plugin import Copy, Fill, Launch, Pitched, Region, UnsupportedError, hookimpl
from anydev_cuda.driver import Device, call, cu
from anydev_cuda.launch import argument_pointers
from anydev_cuda.memory import Memset, copy_params, fill_steps
from anydev_cuda.streams import Stream

# A copy node is a box with one row, and a row's pitch must stay under 2 GiB.
_LONGEST_ROW = 1 << 30


@dataclass(frozen=True)
class Graph:
    """An instantiated graph. Updates name nodes of the `template`, so that must live too."""

    template: Any
    executable: Any
    nodes: list[Any]


@hookimpl
def anydev_graph_create(device: Device, steps: Sequence[Launch | Copy | Fill]) -> Graph:
    if any(isinstance(step, Launch) and step.kernel.grid_sync for step in steps):
        raise UnsupportedError("a kernel that synchronises its grid is launched on its own")
    with device:
        template = call(cu.cuGraphCreate, 0)
        try:
            nodes = []
            last: list[Any] = []
            for step in steps:
                for part in _node_steps(step):
                    last = [_add_node(device, template, last, part)]
                nodes += last
            return Graph(template, call(cu.cuGraphInstantiate, template, 0), nodes)
        except BaseException:
            cu.cuGraphDestroy(template)
            raise


def _node_steps(step: Launch | Copy | Fill | Memset) -> Iterator[Launch | Copy | Memset]:
    if isinstance(step, Fill):
        for part in fill_steps(step.dst, step.pattern):
            yield from _node_steps(part)
    elif isinstance(step, Copy):
        for at in range(0, step.dst.nbytes, _LONGEST_ROW):
            length = min(_LONGEST_ROW, step.dst.nbytes - at)
            yield Copy(Region(step.dst.address, at, length), Region(step.src.address, at, length))
    else:
        yield step


def _add_node(device: Device, graph: Any, after: list[Any], part: Launch | Copy | Memset) -> Any:
    position = graph, after, len(after)
    if isinstance(part, Launch):
        pointers = argument_pointers(part)
        return call(cu.cuGraphAddKernelNode, *position, _kernel_node(part, pointers))
    if isinstance(part, Copy):
        length = part.dst.nbytes
        dst, src = Pitched(part.dst, length, length), Pitched(part.src, length, length)
        box = copy_params(dst, src, (length, 1, 1))
        return call(cu.cuGraphAddMemcpyNode, *position, box, device.context)
    node = cu.CUDA_MEMSET_NODE_PARAMS()
    node.dst, node.value, node.elementSize, node.width, node.height, node.pitch = part
    return call(cu.cuGraphAddMemsetNode, *position, node, device.context)


def _kernel_node(launch: Launch, pointers: ctypes.Array[ctypes.c_char_p]) -> Any:
    node = cu.CUDA_KERNEL_NODE_PARAMS()
    node.func = launch.kernel.native
    node.gridDimX, node.gridDimY, node.gridDimZ = launch.grid
    node.blockDimX, node.blockDimY, node.blockDimZ = launch.block
    node.sharedMemBytes = launch.shared
    node.kernelParams = ctypes.addressof(pointers)
    return node


@hookimpl
def anydev_graph_launch(
    device: Device, graph: Graph, updates: Mapping[int, Launch], stream: Stream
) -> None:
    with device:
        for index, launch in updates.items():
            pointers = argument_pointers(launch)
            node = _kernel_node(launch, pointers)
            call(cu.cuGraphExecKernelNodeSetParams, graph.executable, graph.nodes[index], node)
        call(cu.cuGraphLaunch, graph.executable, stream.native)


@hookimpl
def anydev_graph_destroy(device: Device, graph: Graph) -> None:
    with device:
        call(cu.cuGraphExecDestroy, graph.executable)
        call(cu.cuGraphDestroy, graph.template)
