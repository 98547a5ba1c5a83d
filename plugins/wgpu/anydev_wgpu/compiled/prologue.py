"""Writes the declarations that complete a kernel's WGSL for one kind of launch."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from anydev_wgpu.compiled.binding import Slot
from anydev_wgpu.compiled.format import Buffer, Text
from anydev_wgpu.formats import limits
from anydev_wgpu.formats.model import Binding, Entry, Kind, Shader, Type, round_up

ENTRY = "main"
_ELEMENTS = {1: "u32", 2: "vec2<u32>", 4: "vec4<u32>"}
_ATOMIC_BUFFER = re.compile(r"\bbuffer(\d+)\b")


class Variant(NamedTuple):
    """All that a pipeline fixes about a launch."""

    block: tuple[int, int, int]
    shared: int
    tags: tuple[int, ...]
    slots: tuple[Slot, ...]


def argument_bytes(text: Text) -> int:
    """Return the size of a kernel's arguments. They are vectors, as a uniform's array needs."""
    return round_up(4 * text.words, 16)


def shader(text: Text, variant: Variant, immediate: bool) -> Shader:
    """Complete a kernel. Its arguments are immediates, or else a uniform after the buffers."""
    names = {str(k): f"bound_{tag}" for k, tag in enumerate(variant.tags)}
    body = _ATOMIC_BUFFER.sub(lambda found: names.get(found[1], found[0]), text.code)
    # Declarations may come in any order, but the text's `enable` lines must be first.
    code = "\n".join((body, *_declarations(text, variant, immediate), ""))
    kinds: list[Kind] = ["storage" if s.written else "read-only-storage" for s in variant.slots]
    with limits.reading():
        words = Type("", argument_bytes(text), 16, None)
    kinds.append("immediate" if immediate else "uniform")
    bindings = tuple(Binding("", kind, words, 0, number) for number, kind in enumerate(kinds))
    entry = Entry(ENTRY, bindings, variant.block, text.info.cooperative, None)
    return Shader(code, (entry,), generated=True)


def _declarations(text: Text, variant: Variant, immediate: bool) -> Iterator[str]:
    yield "const BLOCK = vec3<u32>({}u, {}u, {}u);".format(*variant.block)
    yield f"const SHARED = {variant.shared}u;"
    yield f"struct bound_Words {{ words: array<vec4<u32>, {argument_bytes(text) // 16}> }}"
    space = f"@group(0) @binding({len(variant.slots)}) var<uniform>"
    yield f"{'var<immediate>' if immediate else space} bound_arguments: bound_Words;"
    yield "fn argument(i: u32) -> u32 { return bound_arguments.words[i >> 2u][i & 3u]; }"
    for number, slot in enumerate(variant.slots):
        access = "read_write" if slot.written else "read"
        element = "atomic<u32>" if slot.atomic else _ELEMENTS[slot.width]
        variable = f"var<storage, {access}> bound_{slot.tag}: array<{element}>;"
        yield f"@group(0) @binding({number}) {variable}"
    slots = {slot.tag: slot for slot in variant.slots if slot.tag}
    for k, (buffer, tag) in enumerate(zip(text.buffers, variant.tags, strict=True)):
        yield f"const TAG{k} = {tag}u;"
        if buffer.width:
            yield from _accessors(k, buffer, slots.get(tag))


def _accessors(k: int, buffer: Buffer, slot: Slot | None) -> Iterator[str]:
    """Write a pointer's load and store, out of its binding's elements. Null reads zeros."""
    loads, stores = [], []
    if slot:
        count = buffer.width // slot.width
        for part in range(count):
            index, value = "i", "value"
            if count > 1:
                index = f"i * {count}u + {part}u"
                value += "." + "xyzw"[part * slot.width :][: slot.width]
            at = f"bound_{slot.tag}[{index}]"
            loads.append(f"atomicLoad(&{at})" if slot.atomic else at)
            stores.append(f"atomicStore(&{at}, {value});" if slot.atomic else f"{at} = {value};")
    element = _ELEMENTS[buffer.width]
    yield f"fn load{k}(i: u32) -> {element} {{ return {element}({', '.join(loads)}); }}"
    if buffer.written:
        yield f"fn store{k}(i: u32, value: {element}) {{ {' '.join(stores)} }}"
