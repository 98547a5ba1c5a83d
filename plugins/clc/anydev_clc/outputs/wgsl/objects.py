"""The arrays of words that a kernel's pointers point into, and the arguments that lead to them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from math import gcd
from typing import Any, Literal

from anydev.plugin import KernelInfo, Parameter
from anydev_clc.ir.model import Global, Instruction
from anydev_clc.ir.primitives import DYNAMIC_SHARED
from anydev_clc.ir.types import LOCAL, Value, round_up
from anydev_clc.outputs.wgsl.body import WIDEST, Body
from anydev_clc.outputs.wgsl.code import Word, spell
from anydev_clc.outputs.wgsl.data import Data
from anydev_clc.outputs.wgsl.packing import leaves, unpack

HEADER_WORDS = 14
"""The arguments that describe the launch. Those of the kernel's parameters follow."""
FIRST_LOCAL_TAG, FIRST_PRIVATE_TAG = 1 << 16, 1 << 20
"""The loader gives buffers the tags before these."""
_MOST_PRIVATE_BYTES = 64 << 10
_VECTORS = {1: "u32", 2: "vec2<u32>", 4: "vec4<u32>"}


@dataclass(eq=False)
class Array:
    """Memory as WGSL sees it.

    Attributes:
        number: Its place among those of its kind. For an argument, its first word.
        nbytes: Its size, where the compiler knows that.
        width: The words in an element; 0 if the kernel never reads or writes it.
        parameter: The position of a buffer's parameter; None for the module's data.
    """

    kind: Literal["buffer", "local", "private", "argument"]
    number: int
    tag: Word
    nbytes: int = 0
    width: int = 0
    written: bool = False
    atomic: bool = False
    parameter: int | None = None

    @property
    def shared(self) -> bool:
        return self.kind in ("buffer", "local")

    @property
    def element(self) -> str:
        return _VECTORS[self.width]

    def place(self, index: Word) -> str:
        return f"{self.kind}{self.number}[{spell(index)}]"

    def load(self, index: Word) -> str:
        if self.kind == "buffer":
            return f"load{self.number}({spell(index)})"
        return f"atomicLoad(&{self.place(index)})" if self.atomic else self.place(index)

    def store(self, index: Word, value: str) -> str:
        if self.kind == "buffer":
            return f"store{self.number}({spell(index)}, {value});"
        place = self.place(index)
        return f"atomicStore(&{place}, {value});" if self.atomic else f"{place} = {value};"


class Objects:
    """Gives values to a kernel's parameters, and addresses to its variables.

    Attributes:
        indexed: The kernel reads its arguments at places that it computes.
    """

    def __init__(self, body: Body, info: KernelInfo, data: Data) -> None:
        self._body, self.indexed = body, False
        self._arrays: dict[str, Array] = {}
        self._all: list[Array] = []
        self._single: dict[str, Array] = {}
        self._askew: set[str] = set()
        self._places: list[int] = []
        self._words = HEADER_WORDS
        kernel = body.flow.function
        used = kernel.used_names()
        described = zip(kernel.parameters, kernel.passing, info.parameters or (), strict=True)
        for index, (value, passing, parameter) in enumerate(described):
            self._places.append(self._words)
            if value.name in used:
                self._add_parameter(index, value, passing, parameter)
            self._words += (
                1 if parameter.pointer else -(-_size(body, value, passing, parameter) // 4)
            )
        for variable in body.module.variables_in(kernel):
            body.current = next(
                (each for each in body.instructions if variable.value in each.operands),
                body.current,
            )
            self._add_variable(variable, data)
        for each in body.instructions:
            if each.op == "alloca":
                self._add_alloca(each)
        body.infer_grains()

    def _new(self, kind: Literal["buffer", "local", "private"], nbytes: int = 0) -> Array:
        number = sum(each.kind == kind for each in self._all)
        tag: Word = len(self._all) + (FIRST_LOCAL_TAG if kind == "local" else FIRST_PRIVATE_TAG)
        if kind == "buffer":
            tag = self._body.code.let(f"TAG{number}")
        self._all.append(Array(kind, number, tag, nbytes))
        return self._all[-1]

    def _only(self, kind: Literal["buffer", "local"]) -> Array:
        """The one buffer of the module's data, or the one array that the launch sizes."""
        if kind not in self._single:
            self._single[kind] = self._new(kind)
        return self._single[kind]

    def _point(self, name: str, array: Array, offset: Word = 0, grain: int = WIDEST) -> None:
        body = self._body
        self._arrays[name], body.grains[name] = array, grain
        body.set(name, [[body.rescale(offset, 1, grain), array.tag]])

    def _argument(self, word: int) -> Word:
        return self._body.code.call("argument", self._words + word)

    def _add_parameter(self, index: int, value: Value, passing: str, parameter: Parameter) -> None:
        body, code = self._body, self._body.code
        nbytes = _size(body, value, passing, parameter)
        if "byval" in passing and body.provenance.may_be_written(value):
            self._point(value.name, array := self._new("private", nbytes))
            array.width = 1
            for word in range(-(-nbytes // 4)):
                code.do(array.store(word, spell(self._argument(word))))
        elif "byval" in passing:
            self._all.append(Array("argument", self._words, FIRST_PRIVATE_TAG + len(self._all)))
            self._point(value.name, self._all[-1])
        elif parameter.space == "local":
            self._point(value.name, self._only("local"), self._argument(0))
        elif parameter.pointer:
            (array := self._new("buffer")).parameter = index
            grain = gcd(WIDEST, max(parameter.alignment, parameter.cast_alignment, 1))
            self._point(value.name, array, self._argument(0), grain)
            if parameter.alignment < 4:
                self._askew.add(value.name)
        else:
            scalars = []
            for kind, offset in leaves(value.type):
                words = [self._argument(offset // 4 + at) for at in range(-(-kind.bits // 32))]
                words[0] = code.binary(words[0], ">>", offset % 4 * 8)
                scalars += unpack(code, kind, words)
            body.set(value.name, scalars)

    def _add_variable(self, variable: Global, data: Data) -> None:
        name = variable.value.name
        if name == DYNAMIC_SHARED:
            self._point(name, self._only("local"))
        elif variable.value.type.space == LOCAL:
            self._point(name, self._new("local", max(variable.type.size, 1)))
        else:
            self._point(name, self._only("buffer"), data.offset(variable, self._body.refuse))

    def _add_alloca(self, each: Instruction) -> None:
        self._body.current = each
        if re.match(r", i\d+ ", each.suffix):
            raise self._body.refuse("has an array whose length is no constant, which WGSL lacks.")
        self._point(each.name, self._new("private", max(each.source.size, 1)))
        total = sum(array.nbytes for array in self._all if array.kind == "private")
        if total > _MOST_PRIVATE_BYTES:
            raise self._body.refuse(
                f"has {total:,} bytes of private arrays, and in WGSL the limit is "
                f"{_MOST_PRIVATE_BYTES:,}. Keep them in a buffer."
            )

    def behind(self, pointer: Value) -> list[Array]:
        """The arrays that a pointer may point into. There is none for one that is always null."""
        provenance = self._body.provenance
        if provenance.is_foreign(pointer):
            raise self._body.refuse(
                "follows an address that is kept in memory or made from a number, and WGSL has no "
                "addresses. Pass the buffer as an argument, and keep an index into it."
            )
        return [*dict.fromkeys(map(self._arrays.__getitem__, provenance.objects(pointer)))]

    def may_be_askew(self, pointer: Value) -> bool:
        """Tell whether it may come from a view that starts within a word.

        The core may copy such a view to a place where what was aligned in it no longer is.
        """
        return not self._askew.isdisjoint(self._body.provenance.objects(pointer))

    def _relates_buffers(self) -> bool:
        """Tell whether the kernel may compare or subtract addresses from two arguments."""
        objects = self._body.provenance.objects
        for each in (each for each in self._body.instructions if each.op in ("icmp", "sub")):
            arrays = {self._arrays[name] for value in each.operands for name in objects(value)}
            if sum(array.kind == "buffer" for array in arrays) > 1:
                return True
        return False

    def known_tag(self, pointer: Value) -> Word | None:
        """A pointer's tag, if it can have no other."""
        provenance = self._body.provenance
        tags = {self._arrays[name].tag for name in provenance.objects(pointer)}
        unsure = provenance.may_be_nowhere(pointer) or provenance.is_foreign(pointer)
        return None if unsure or len(tags) != 1 else tags.pop()

    def declarations(self, kind: Literal["local", "private"]) -> list[str]:
        """Declare the arrays of one kind."""
        lines = []
        for array in (each for each in self._all if each.kind == kind and each.width):
            step = 4 * array.width
            length = str(-(-array.nbytes // step)) if array.nbytes else f"SHARED / {step}u"
            element = "atomic<u32>" if array.atomic else array.element
            keyword = "var<workgroup>" if kind == "local" else "var"
            lines.append(f"{keyword} {kind}{array.number}: array<{element}, {length}>;")
        return lines

    def shared_bytes(self) -> int:
        """The bytes of the local arrays that have a size. WebGPU counts each in units of 16."""
        used = (each for each in self._all if each.kind == "local" and each.width)
        return sum(round_up(array.nbytes, WIDEST) for array in used)

    def writes_data(self) -> bool:
        return "buffer" in self._single and self._single["buffer"].written

    def notes(self) -> dict[str, Any]:
        """What the loader needs to know."""
        fields = ("parameter", "written", "atomic", "width")
        buffers = (each for each in self._all if each.kind == "buffer")
        return {
            "words": self._words,
            "places": self._places,
            "indexed": self.indexed,
            "compares": self._relates_buffers(),
            "buffers": [{name: getattr(each, name) for name in fields} for each in buffers],
        }


def _size(body: Body, value: Value, passing: str, parameter: Parameter) -> int:
    """The bytes of a parameter that is passed by value."""
    return max(parameter.size, (body.module.copied(passing) or value.type).size)
