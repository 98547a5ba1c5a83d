"""Writes the WGSL that zeroes workgroup memory. The language promises that, and wgpu omits it."""

from __future__ import annotations

from collections.abc import Mapping

from anydev_wgpu.formats import limits
from anydev_wgpu.formats.model import Type


def function(name: str, variables: Mapping[str, Type], threads: int) -> str:
    """Return a function, on one line, that each work-item must call with its index in the block."""
    statements = " ".join(_zero(path, kind, threads) for path, kind in variables.items())
    return f"fn {name}(anydev_item: u32) {{ {statements} workgroupBarrier(); }}\n"


def _zero(path: str, kind: Type, threads: int, depth: int = 0) -> str:
    """Write the code that zeroes one variable. Work-items share out its outermost array."""
    limits.spend(len(path) + len(kind.name))
    if kind.members:
        return " ".join(_zero(f"{path}.{m.name}", m.type, threads, depth) for m in kind.members)
    if kind.element:
        i = f"anydev_index{depth}"
        first, step = ("0u", 1) if depth else ("anydev_item", threads)
        body = _zero(f"{path}[{i}]", kind.element, threads, depth + 1)
        count = kind.size // kind.stride
        return f"for (var {i} = {first}; {i} < {count}; {i} += {step}) {{ {body} }}"
    # Atomics can only be zeroed one at a time.
    atomic = kind.name.startswith("atomic<")
    store = f"atomicStore(&{path}, 0);" if atomic else f"{path} = {kind.name}();"
    return store if depth else f"if anydev_item == 0 {{ {store} }}"
