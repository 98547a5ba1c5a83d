"""What differs among kernel languages, once they are all the same IR."""

from __future__ import annotations

from typing import NamedTuple


class Dialect(NamedTuple):
    """A language's rules for threads, and its words for reports. The defaults are OpenCL C's.

    In the templates `{global}`, `{group}` and `{local}` are ids along three axes.

    Attributes:
        independent: Its threads are scheduled as on NVIDIA's GPUs since Volta, in groups of at
            most 1,024. Those that call one primitive with one mask meet from any call sites, and so
            do those at barriers. None waits for a thread that has returned, and one that spins
            lets the others run. `volatile` accesses keep a sub-group in step.
        struct_vectors: Its short vectors, such as `float4`, are structs.
        unsigned_ids: Its ids are unsigned 32-bit numbers, so most indices could wrap.
        item: The template that names a work-item.
        fault: The template for the `{message}` of `FAULT`, at a `{line}` of a `{kernel}`.
        group: The word for a work-group.
        sub_group: The word for a sub-group.
        barrier: How a report names a group's barrier.
        sub_group_barrier: How it names that of a sub-group.
        fence: How it names the fence that comes before a flag.
        local: The word for the memory that a group shares.
        private: The word for a work-item's own memory.
    """

    independent: bool = False
    struct_vectors: bool = False
    unsigned_ids: bool = False
    item: str = "work-item {global}"
    fault: str = "kernel '{kernel}', {line}, work-item {global}: {message}"
    group: str = "work-group"
    sub_group: str = "sub-group"
    barrier: str = "a barrier"
    sub_group_barrier: str = "sub_group_barrier (CUDA's __syncwarp)"
    fence: str = "mem_fence"
    local: str = "local"
    private: str = "private"
