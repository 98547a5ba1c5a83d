"""Prints one kernel: its parameters, its variables and its code."""

from __future__ import annotations

from dataclasses import replace

from anydev.plugin import KernelInfo
from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import Function, Global, alignment_of
from anydev_clc.ir.provenance import PRIVATE, Provenance
from anydev_clc.ir.types import LOCAL, Type, Value
from anydev_clc.outputs.constants import TABLE_COPY
from anydev_clc.outputs.opencl.addresses import needed_in_place
from anydev_clc.outputs.opencl.body import MOST_THREADS, Body, is_scalar, layout
from anydev_clc.outputs.opencl.chains import Chains, print_directly
from anydev_clc.outputs.opencl.memory import place
from anydev_clc.outputs.opencl.preparing import copied_words, prepare
from anydev_clc.outputs.opencl.spelling import SPACES, UNSIGNED, stored_type, truncated
from anydev_clc.outputs.opencl.steps import print_steps
from anydev_clc.outputs.opencl.unit import Unit
from anydev_clc.outputs.opencl.variables import Variables
from anydev_clc.outputs.waits import (
    Waits,
    keep_in_step,
    order_shared_accesses,
    split_at_waits,
)


def print_kernel(unit: Unit, variables: Variables, info: KernelInfo) -> tuple[str, KernelInfo]:
    """Return a kernel's text, and its record with the notes for the loader."""
    module, has_warps = unit.module, "inline_ptx" in unit.features
    kernel = module.function(f"@{info.symbol}")
    last = prepare(module, kernel)
    used = module.variables_in(kernel)
    provenance = _infer_spaces(kernel, variables, used)
    if not has_warps:
        shared = [each.value.name for each in used if each.value.type.space == LOCAL]
        order_shared_accesses(Flow(kernel), shared, last, provenance)
        keep_in_step(kernel, provenance)
    calls = split_at_waits(kernel)
    threads = min(info.extra.get("max_threads", MOST_THREADS), MOST_THREADS)
    body = Body(unit, Flow(kernel), provenance, info.name, threads)
    pairs = zip(kernel.parameters, kernel.passing, strict=True)
    parameters = [_parameter(body, value, passing) for value, passing in pairs]
    for variable in used:
        body.current = next((i for i in body.code if variable.value in i.operands), body.current)
        body.names[variable.value.name] = variables.address(body, variable)
    for name in provenance.published():
        if name.startswith(TABLE_COPY):
            raise body.refuse("stores the address of a table of addresses, which cannot last.")
    start, body.lines = body.lines, []

    waits = Waits(body.flow, calls, last, provenance)
    in_steps = not has_warps and (bool(waits.spins) or waits.sites_may_meet())
    # PoCL 3.1 crashes on barriers under conditions, or gets them wrong.
    in_steps = in_steps or (unit.maybe_pocl and not waits.are_plain())
    body.waits = in_steps or bool(waits.calls)
    # Once it has optimised a loop of steps, PoCL 3.1 may give one work-item another's values.
    body.in_memory = in_steps and unit.maybe_pocl
    if has_warps:
        print_directly(body, waits)
    elif in_steps:
        print_steps(body, waits)
    else:
        Chains(body, waits).print()
    # Intel's vectoriser gets a loop of steps wrong, and interleaves private arrays that escape.
    scalar = unit.maybe_intel_cpu and (in_steps or PRIVATE in body.tagged.values())
    attributes = "__attribute__((intel_vec_len_hint(1))) " * scalar
    if info.block:
        attributes += f"__attribute__((reqd_work_group_size{info.block})) "
    # Intel's runtime loses track of an address that escapes only as an integer.
    for name, space in body.tagged.items():
        start.append(f"{SPACES[space]} uchar* volatile {body.fresh('kept')} = {body.names[name]};")
    head = f"{attributes}kernel void {info.symbol}({', '.join([*parameters, *body.hidden])}) {{"
    extra = {**info.extra, "hidden": [*body.hidden.values()]}
    extra["private_bytes"] = body.private_bytes + unit.private_bytes
    if "addresses" in unit.features and (in_place := needed_in_place(body)):
        extra["in_place"] = in_place
    if body.scratch_bytes:
        extra["max_threads"] = threads
        info = replace(info, shared_bytes=(info.shared_bytes or 0) + body.scratch_bytes)
    text = "\n".join([head, *body.declarations, *start, *body.lines, "}\n"])
    return text, replace(info, extra=extra)


def _infer_spaces(kernel: Function, variables: Variables, used: list[Global]) -> Provenance:
    code = [*kernel.instructions(Flow(kernel).order)]

    def infer() -> Provenance:
        return Provenance(kernel, code, {v.value.name: variables.space_of(v) for v in used})

    provenance = infer()
    if not (published := [each for each in used if each.value.name in provenance.published()]):
        return provenance
    for variable in published:  # such as the table of an object's virtual functions
        variables.make_lasting(variable)
    return infer()


def _parameter(body: Body, value: Value, passing: str) -> str:
    """Declare a parameter with CUDA's size for it, and give its value a variable."""
    name, kind = body.fresh("p"), value.type
    if words := copied_words(body.module, passing):
        declaration, address = _bytes(
            body, name, words, max(alignment_of(passing), words.alignment)
        )
        body.names[value.name] = address
        return declaration
    if kind.kind == "pointer":
        body.set(value, f"(global uchar*){name}")
        return f"global uchar* {'restrict ' * ('noalias' in passing.split())}{name}"
    if is_scalar(kind):
        body.set(value, truncated(name, kind))
        return f"{stored_type(kind)} {name}"
    declaration, address = _bytes(body, name, kind, kind.alignment)
    for part, (scalar, offset) in zip(body.parts(value), layout(kind), strict=True):
        spot = place(body, PRIVATE, f"{address} + {offset}", stored_type(scalar), 1, False)
        body.set_number(part, spot)
    return declaration


def _bytes(body: Body, name: str, kind: Type, alignment: int) -> tuple[str, str]:
    """Declare a parameter as a struct of words. Also return its address."""
    size = max(kind.size, 1)
    word = min(alignment, 8, size & -size)
    body.private_bytes += size
    struct = f"Words{size // word}x{word}"
    body.unit.declare(
        struct, f"typedef struct {{ {UNSIGNED[word]} at[{size // word}]; }} {struct};"
    )
    if alignment <= word:
        return f"{struct} {name}", f"((private uchar*)&{name})"
    # Drivers disagree on where a parameter with more alignment lies.
    body.declarations.append(
        f"{struct} {name}_copy __attribute__((aligned({alignment}))) = {name};"
    )
    return f"{struct} {name}", f"((private uchar*)&{name}_copy)"
