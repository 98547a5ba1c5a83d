"""Gives each global variable a place: a module's buffer, a `constant` array, or `local` memory.

OpenCL C 1.2 has no variables that outlive a launch, so a kernel gets those as hidden parameters.
"""

from __future__ import annotations

import base64
import struct
from collections.abc import Collection
from typing import Any

from anydev_clc.ir.data import bytes_of, is_table
from anydev_clc.ir.model import Global, readable
from anydev_clc.ir.primitives import DYNAMIC_SHARED
from anydev_clc.ir.symbols import variable_name
from anydev_clc.ir.types import CONSTANT, GLOBAL, LOCAL, Value, round_up
from anydev_clc.outputs.opencl.body import Body
from anydev_clc.outputs.opencl.memory import array_declaration
from anydev_clc.outputs.opencl.spelling import UNSIGNED, string
from anydev_clc.outputs.opencl.unit import Unit

_MOST_CONSTANT_BYTES = 32 << 10
"""Half of the `constant` memory that every device has, since drivers keep tables there too."""
_MOST_BUFFERS = 48


class Variables:
    """The places of a module's variables. The host may read and write those that are `exported`."""

    def __init__(self, unit: Unit, exported: Collection[str]) -> None:
        self._unit = unit
        self._arrays: dict[str, str] = {}
        self._array_bytes = 0
        self._places: dict[str, tuple[int, int]] = {}
        self._buffers: list[bytearray] = []
        self._sizes: list[int] = []
        self._read_only: int | None = None
        self._contents: dict[str, tuple[bytes, dict[int, Value]]] = {}
        self._exported = {symbol: unit.module.variables[f"@{symbol}"] for symbol in exported}
        for variable in self._exported.values():
            self._add_to_buffer(variable)

    def contents(self, variable: Global) -> tuple[bytes, dict[int, Value]]:
        """Its first bytes, and the addresses among them."""
        name, first = variable.value.name, variable.initializer or "undef"
        if name not in self._contents:
            self._contents[name] = bytes_of(self._unit.module, Value(variable.type, first))
        return self._contents[name]

    def space_of(self, variable: Global) -> int:
        name = variable.value.name
        if variable.value.type.space == LOCAL:
            return LOCAL
        if name not in self._places and name not in self._arrays:
            fits = self._array_bytes + variable.type.size <= _MOST_CONSTANT_BYTES
            if is_table(variable) and fits:
                self._arrays[name] = f"anydev_table{len(self._arrays)}"
                self._array_bytes += variable.type.size
            else:
                self._add_to_buffer(variable)
        return GLOBAL if name in self._places else CONSTANT

    def make_lasting(self, variable: Global) -> None:
        """Move a table to global memory, so that other kernels can follow its address."""
        if self.space_of(variable) == CONSTANT:
            self._add_to_buffer(variable)

    def _add_to_buffer(self, variable: Global) -> None:
        read_only = is_table(variable) or variable.value.type.space == CONSTANT
        number = self._read_only if read_only else None
        if not read_only and len(self._sizes) >= _MOST_BUFFERS:
            number = 1 if self._read_only == 0 else 0
        if number is None:
            number = len(self._sizes)
            self._buffers.append(bytearray())
            self._sizes.append(0)
            self._read_only = number if read_only else self._read_only
        offset = round_up(self._sizes[number], max(variable.alignment, 16))
        if data := self.contents(variable)[0].rstrip(b"\0"):
            self._buffers[number] += bytes(offset - len(self._buffers[number])) + data
        self._sizes[number] = offset + max(variable.type.size, 1)
        self._places[variable.value.name] = number, offset

    def address(self, body: Body, variable: Global) -> str:
        """Declare what a kernel needs to reach a variable, and return its address there."""
        name, alignment = variable.value.name, max(variable.alignment, variable.type.alignment)
        if name == DYNAMIC_SHARED:
            body.hidden["local uint4* dynamic"] = ["shared"]
            return "((local uchar*)dynamic)"
        if variable.value.type.space == LOCAL:
            array = body.fresh("s")
            declaration = array_declaration(body, array, variable.type, alignment)
            body.declarations.append(f"local {declaration};")
            return f"((local uchar*){array})"
        shown = variable_name(readable(name))
        if not variable.initializer:
            raise body.refuse(f"uses the variable {shown}, which is declared but not defined.")
        if self.contents(variable)[1]:
            raise body.refuse(
                f"uses the variable {shown}, whose first value holds an address. On an OpenCL "
                "device only a small `const` table may. Keep an index instead."
            )
        if name not in self._places:
            self._unit.declare(self._arrays[name], self._table(variable, alignment))
            return f"((constant uchar*){self._arrays[name]})"
        number, offset = self._places[name]
        kind = "const uchar* restrict" if number == self._read_only else "uchar*"
        body.hidden[f"global {kind} buffer{number}"] = ["buffer", number]
        return f"((global uchar*)buffer{number} + {offset})"

    def _table(self, variable: Global, alignment: int) -> str:
        size = max(variable.type.size, 1)
        data, word = self.contents(variable)[0].ljust(size, b"\0"), min(variable.type.alignment, 8)
        if variable.initializer.startswith('c"') and data.endswith(b"\0"):
            kind, first = "char", string(data[:-1])
        else:
            numbers = struct.unpack(f"<{size // word}{'BHIQ'[word.bit_length() - 1]}", data)
            kind, first = UNSIGNED[word], f"{{{','.join(map(hex, numbers))}}}"
        name = self._arrays[variable.value.name]
        return f"constant {kind} {name}[] __attribute__((aligned({alignment}))) = {first};"

    def notes(self) -> dict[str, Any]:
        """What the loader needs in `Code.extra`."""
        buffers = [
            {"nbytes": round_up(size, 4), "data": base64.b64encode(data).decode()}
            for size, data in zip(self._sizes, self._buffers, strict=True)
        ]
        places = {
            symbol: [*self._places[variable.value.name], variable.type.size]
            for symbol, variable in self._exported.items()
        }
        return {"buffers": buffers, "variables": places}
