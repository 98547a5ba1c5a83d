"""Keeps small private arrays in registers, by unrolling the loops that index them."""

from __future__ import annotations

from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import Function

_LARGEST_ARRAY = 512
"""Half of a thread's registers, in bytes."""

_LONGEST_LOOP = 100
_FIRST_NODE = 1 << 30  # past any number that LLVM has given out


def ask_for_unrolling(kernel: Function, known: int) -> list[str]:
    """Mark short innermost loops over such arrays, and return the metadata that the marks need.

    `known` counts the module's distinct nodes. LLVM ignores one unless the trip count is constant.
    """
    arrays = {
        instruction.name
        for instruction in kernel.entry.instructions
        if instruction.op == "alloca" and instruction.source.size <= _LARGEST_ARRAY
    }
    if not arrays:
        return []
    flow = Flow(kernel)
    nodes: list[str] = []
    for header, body in flow.loops.items():
        code = list(kernel.instructions(body))
        latches = [kernel.blocks[at].terminator for at in flow.predecessors[header] if at in body]
        if (
            len(code) <= _LONGEST_LOOP
            and all(flow.innermost[label] == header for label in body)
            and any(i.op == "getelementptr" and i.operands[0].name in arrays for i in code)
            and len(latches) == 1
            and "!llvm.loop" not in latches[0].metadata  # the source has a pragma
        ):
            node = f"!{_FIRST_NODE + known + len(nodes)}"
            latches[0].metadata += f", !llvm.loop {node}"
            nodes.append(f'{node} = distinct !{{{node}, !{{!"llvm.loop.unroll.full"}}}}\n')
    return nodes
