"""Finds layouts that wgpu gets wrong on OpenGL.

It rewrites a shader as GLSL with no offsets or strides, so the driver lays buffers out by GLSL's
own rules: std430 for storage and std140 for uniforms.
"""

from __future__ import annotations

from anydev_wgpu.formats import limits
from anydev_wgpu.formats.limits import UnreadableError
from anydev_wgpu.formats.model import Binding, Type, round_up


def check(binding: Binding) -> None:
    """Refuse a binding whose bytes OpenGL would look for in the wrong place."""
    if binding.kind != "immediate":  # immediates are set one by one
        _layout(binding.name, binding.type, least=16 if binding.kind == "uniform" else 1)


def _layout(path: str, kind: Type, least: int) -> tuple[int, int]:
    """Return a type's size and alignment by GLSL's rules."""
    limits.spend(5 + len(path) // 256)
    if inner := kind.element or kind.column:
        size, alignment = _layout(f"{path}[0]", inner, least)
        alignment = max(alignment, least)
        _expect(f"the stride of {path}", kind.stride, round_up(size, alignment))
        return kind.size, alignment
    if not kind.members:
        return kind.size, kind.alignment
    end, strictest = 0, least
    for member in kind.members:
        size, alignment = _layout(f"{path}.{member.name}", member.type, least)
        _expect(f"the offset of {path}.{member.name}", member.offset, round_up(end, alignment))
        end, strictest = member.offset + size, max(strictest, alignment)
    return round_up(end, strictest), strictest


def _expect(what: str, declared: int, in_glsl: int) -> None:
    if declared != in_glsl:
        raise UnreadableError(
            f"{what} is {declared} bytes, but wgpu's OpenGL would use {in_glsl}. Pad with members, "
            "not with @align, @size or layout qualifiers, and keep matrices of two rows out of "
            "uniforms. Or use another API.",
            certain=True,
        )
