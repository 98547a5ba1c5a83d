"""Prints the calls that reach the pixels of CUDA's texture and surface objects.

An OpenCL image can only be a kernel's parameter. So each object is traced to the parameters that it
may be, and the loader passes their images and samplers as hidden ones.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from anydev_clc.ir.model import Instruction
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import IMAGE_CALLS
from anydev_clc.ir.types import Value
from anydev_clc.outputs.opencl.body import Body

_PLACE = "i64, i32, i32, i32, i32"
_DECLARED = {
    "extent": "i32 {}(i64, i32, i32) memory(none)",
    "texel": f"<4 x i32> {{}}({_PLACE}, i32, i32) memory(inaccessiblemem: read)",
    "set_texel": f"void {{}}({_PLACE}, <4 x i32>) memory(inaccessiblemem: readwrite)",
    "sample": "<4 x i32> {}(i64, i32, float, float, float) memory(none)",
}


class _Kind(NamedTuple):
    """A kind of image. `place` is its coordinates, from x, y and the slice or layer."""

    scope: str
    place: tuple[int, ...]

    @property
    def type(self) -> str:
        return f"{self.scope.replace('-', '_')}_t"

    def vector(self, scalar: str) -> str:
        return f"{scalar}{len(self.place)}".removesuffix("1")

    def at(self, scalar: str, coordinates: list[str]) -> str:
        parts = (f"({scalar}){coordinates[axis]}" for axis in self.place)
        return f"({self.vector(scalar)})({', '.join(parts)})"


_KINDS = {
    "1": _Kind("image1d", (0,)),
    "2": _Kind("image1d-array", (0, 2)),
    "3": _Kind("image2d", (0, 1)),
    "4": _Kind("image2d-array", (0, 1, 2, 2)),
    "5": _Kind("image3d", (0, 1, 2, 2)),
}


def make_images_opaque(module: Module, features: frozenset[str]) -> None:
    """Before optimising, replace the definitions that read images in memory."""
    answers = {
        "is_opaque": ("i32", "", "1"),
        # A CPU driver's samplers are software too, and each departs from CUDA's in its own way.
        "can_sample": ("i32", "", "1" if "gpu" in features else "0"),
        "address": ("ptr", "i64, i32, i32, i32", "null"),  # Unoptimised code keeps its dead calls.
    }
    for name, (kind, parameters, value) in answers.items():
        if (name := IMAGE_CALLS + name) in module.definitions:
            head = f"define {kind} {name}({parameters}) alwaysinline"
            module.definitions[name] = f"{head} {{\n  ret {kind} {value}\n}}\n"
    for name, form in _DECLARED.items():
        if module.definitions.pop(name := IMAGE_CALLS + name, None):
            # Merging two calls would turn their constants into variables.
            module.header += f"\ndeclare {form.format(name)} nomerge nounwind willreturn\n"


def print_image_call(body: Body, call: Instruction) -> None:
    if "images" not in body.features:
        raise body.refuse("uses a texture or a surface, and this device has no images.")
    name, (handle, number, *rest) = call.callee.removeprefix(IMAGE_CALLS), call.operands
    kind = _KINDS[number.name]

    def image(index: int, access: str = "read") -> str:
        parameter = f"{access}_{kind.type[:-2]}_{index}"
        body.hidden[f"{access}_only {kind.type} {parameter}"] = ["image", index, kind.scope]
        return parameter

    indices, chosen = _parameters(body, handle), body.text(handle)
    objects = {index: body.text(body.kernel.parameters[index]) for index in indices}

    # An `else` between two images would let a driver's optimiser choose the image at run time,
    # which not every GPU can do. So all are read, which is safe anywhere, and one result is kept.
    def keep(result: str, type: str, read: Callable[[int], str]) -> None:
        if indices:  # With none, the optimiser has found that the object is null.
            body.do(f"{result} = {read(indices[0])};")
        for index in indices[1:]:
            other = body.temporary(type, read(index))
            body.do(f"{result} = {chosen} == {objects[index]} ? {other} : {result};")

    if name == "extent":
        last = "array_size" if kind.scope.endswith("array") else "depth"
        query = f"get_image_{('width', 'height', last)[int(rest[0].name)]}"
        return keep(body.text(call.value), "uint", lambda index: f"{query}({image(index)})")

    at = kind.at("float" if name == "sample" else "int", [*map(body.text, rest[:3])])
    blanks = {"I": kind.type, "C": kind.vector("int")}
    if name == "set_texel":
        if kind.scope == "image3d":
            body.unit.enable("cl_khr_3d_image_writes")
        write = body.unit.helper(name, **blanks)
        value = f"(uint4)({', '.join(map(body.text, body.parts(rest[3])))})"
        for index, own in objects.items():
            test = f"if ({chosen} == {own}) " * (len(objects) > 1)
            body.do(f"{test}{write}({own}, {image(index, 'write')}, {at}, {value});")
        return

    def read(index: int) -> str:
        if name == "sample":
            sampler = f"sampler_{index}"
            body.hidden[f"sampler_t {sampler}"] = ["sampler", index, kind.scope]
            return f"as_uint4(read_imagef({image(index)}, {sampler}, {at}))"
        helper = body.unit.helper("texel" if rest[4].name == "0" else "float_texel", **blanks)
        return f"{helper}({objects[index]}, {image(index)}, {at})"

    keep(words := body.temporary("uint4"), "uint4", read)
    for part, lane in zip(body.parts(call.value), "xyzw", strict=True):
        body.set(part, f"{words}.{lane}")


def _parameters(body: Body, handle: Value) -> list[int]:
    """Find the indices of the kernel's parameters that an object may be."""
    indices = {parameter.name: index for index, parameter in enumerate(body.kernel.parameters)}
    seen, pending = set(), [handle]
    while pending:
        value = pending.pop()
        if value.name in seen or value.name in ("0", "undef", "poison"):
            continue
        seen.add(value.name)
        maker = body.makers.get(value.name)
        if maker and maker.op in ("phi", "select", "freeze"):
            pending += maker.operands[maker.op == "select" :]
        elif value.name not in indices:
            raise body.refuse(
                "takes a texture or a surface from memory, a struct or a number, but on an OpenCL "
                "device each must be a parameter of the kernel."
            )
    return sorted(indices[name] for name in seen & indices.keys())
