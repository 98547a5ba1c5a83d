"""The buffers and variables that a kernel's pointers may lead to."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from anydev.plugin import KernelInfo
from anydev_clc.ir.model import Function, Instruction, address_terms
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import DYNAMIC_SHARED
from anydev_clc.ir.spaces import Origins
from anydev_clc.ir.types import CONSTANT, LOCAL, Type, Value
from anydev_clc.outputs.cpu.lines import own_file, variable_in_source
from anydev_clc.outputs.cpu.sanitizer.interface import ALWAYS

_IMAGE_HEADERS = ("texels.h",)


@dataclass(frozen=True)
class Object:
    """Memory with a name, that work-items share.

    Attributes:
        value: The kernel's parameter or the variable.
        element: The size of its elements, or 0 if that is unknown.
        notes: What the host is told of it.
    """

    value: Value
    local: bool
    element: int
    notes: dict[str, Any]


@dataclass
class Reach:
    """Where one pointer may lead. None of these, if the memory needs no checks.

    Attributes:
        objects: Indices in `Objects.listed`.
        named: The index of the one that reports should name, which may be a struct's pointer.
        private: The work-item's own variables.
        anywhere: It was loaded from memory, or made from an integer.
        image: It leads into an image. Reads fetch neighbouring pixels too, so only writes count.
        pixels: It is such a write.
        elsewhere: It may lead to memory that needs no checks.
    """

    objects: list[int] = field(default_factory=list)
    named: int | None = None
    private: set[str] = field(default_factory=set)
    anywhere: bool = False
    image: bool = False
    pixels: bool = False
    elsewhere: bool = False


class Objects:
    """Traces the pointers of one kernel, before its `local` variables have been placed."""

    def __init__(self, module: Module, kernel: Function, info: KernelInfo) -> None:
        self._module, self._origins = module, Origins(kernel)
        self._code = {each.name: each for each in kernel.instructions() if each.name}
        self._found: dict[Value, Reach] = {}
        self.listed: list[Object] = []
        pairs = list(zip(info.parameters or (), kernel.parameters, strict=True))
        self._images = {value.name for each, value in pairs if each.space == "image"}
        self._structs: dict[str, dict[str, Any]] = {}
        for index, (each, value) in enumerate(pairs):
            notes = {"name": each.name, "parameter": index}
            if each.pointer or each.space == "image":
                self.listed.append(Object(value, each.space == "local", each.size, notes))
            else:
                self._structs[value.name] = notes
        for variable in module.variables_in(kernel):
            value, (shape, element) = variable.value, _array_shape(variable.type)
            if value.name == DYNAMIC_SHARED:
                notes = {"name": info.extra.get("dynamic_name", ""), "dynamic": True}
                self.listed.append(Object(value, True, 0, notes))
            elif value.type.space != CONSTANT and "constant" not in variable.prefix.split():
                notes = {"name": variable_in_source(module, variable), "shape": shape}
                self.listed.append(Object(value, value.type.space == LOCAL, element.size, notes))
        names = (each.value.name for each in self.listed)
        self._indices = {name: i for i, name in enumerate(names) if name not in self._images}

    def reach(self, address: Value) -> Reach:
        if address not in self._found:
            self._found[address] = found = Reach()
            for _, name in sorted(self._origins.roots(address), key=lambda root: root.name):
                made = self._code.get(name)
                if name in self._indices:
                    found.objects.append(self._indices[name])
                elif made and made.op == "alloca":
                    found.private.add(name)
                elif made and self._is_in_image(made):
                    found.image = True
                elif made or name.startswith("inttoptr"):
                    found.anywhere = True
                    found.named = self._field(made) if made else None
                elif name not in ("null", "undef", "poison"):
                    found.elsewhere = True
            found.named = found.objects[0] if found.objects else found.named
        return self._found[address]

    def _field(self, load: Instruction) -> int | None:
        """List a pointer that is loaded from a struct parameter, and return its index."""
        if load.op != "load":
            return None
        name, offset = load.operands[0].name, 0
        while (step := self._code.get(name)) and step.op == "getelementptr":
            fixed, terms = address_terms(step)
            name, offset = "" if terms else step.operands[0].name, offset + fixed
        if name not in self._structs:
            return None
        field = Object(Value(load.type, name), False, 0, {**self._structs[name], "field": offset})
        if field not in self.listed:
            self.listed.append(field)
        return self.listed.index(field)

    def target(self, address: Value) -> Reach:
        """Where a write through a pointer may land."""
        reach = self.reach(address)
        return replace(reach, pixels=True) if reach.image else reach

    def _is_in_image(self, pointer: Instruction) -> bool:
        if own_file(self._module, pointer) in _IMAGE_HEADERS:
            return True
        if pointer.op != "inttoptr" or not self._images:
            return False
        seen, pending = set[str](), [pointer]
        while pending:
            names = {value.name for value in pending.pop().operands} - seen
            seen |= names
            pending += (self._code[name] for name in names if name in self._code)
        return not seen.isdisjoint(self._images)

    def is_local(self, reach: Reach) -> bool:
        others = reach.private or reach.anywhere or reach.image or reach.elsewhere
        return bool(reach.objects) and not others and all(self._locals(reach))

    def may_be_local(self, reach: Reach) -> bool:
        return reach.anywhere or any(self._locals(reach))

    def _locals(self, reach: Reach) -> list[bool]:
        return [self.listed[index].local for index in reach.objects]

    def bits(self, reach: Reach) -> int:
        """The bits of `watched` that say whether an access through a pointer needs checks."""
        indices = (
            {ALWAYS}
            if reach.pixels or self.may_be_local(reach)
            else {min(i, ALWAYS) for i in reach.objects}
        )
        return sum(1 << index for index in indices)


def _array_shape(kind: Type) -> tuple[list[int], Type]:
    shape = []
    while kind.kind == "array":
        shape.append(kind.length)
        kind = kind.element
    return shape, kind
