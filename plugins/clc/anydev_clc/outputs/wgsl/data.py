"""The one buffer that holds a module's tables and variables."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from anydev.plugin import CompileError
from anydev_clc.errors import Unplaced
from anydev_clc.ir.data import bytes_of
from anydev_clc.ir.model import Global, readable
from anydev_clc.ir.parser import Module
from anydev_clc.ir.symbols import variable_name
from anydev_clc.ir.types import Value, round_up

_ALIGNMENT = 16


class Data:
    """Gives each variable a place when it is first used. The host can reach `exported` ones."""

    def __init__(self, module: Module, exported: Iterable[str]) -> None:
        self._module, self._exported = module, [*exported]
        self._offsets: dict[str, int] = {}
        self._bytes, self._size = bytearray(), 0

    def offset(self, variable: Global, refuse: Callable[[str], CompileError]) -> int:
        name = variable.value.name
        if name not in self._offsets:
            shown = variable_name(readable(name))
            if not variable.initializer:
                raise refuse(f"uses the variable {shown}, which is declared but not defined.")
            data, addresses = bytes_of(self._module, Value(variable.type, variable.initializer))
            if addresses:
                raise refuse(
                    f"uses the variable {shown}, whose first value holds an address, and WGSL has "
                    "no addresses. Keep an index instead."
                )
            start = self._offsets[name] = round_up(self._size, max(variable.alignment, _ALIGNMENT))
            if data := data.rstrip(b"\0"):
                self._bytes += bytes(start - len(self._bytes)) + data
            self._size = start + max(variable.type.size, 1)
        return self._offsets[name]

    def _refuse(self, variable: Global, text: str) -> CompileError:
        """Make the error for a variable that no kernel uses."""
        module = self._module
        if not (node := module.attachment(variable.metadata, "dbg")):
            return Unplaced(f"The module {text}")
        declared = module.fields(module.fields(node)["var"])
        file = module.fields(declared["file"])["filename"]
        return CompileError(f"{file[-300:]}:{declared['line']}: the module {text}")

    def notes(self) -> dict[str, Any]:
        """What the loader needs to know."""
        places = {}
        for symbol in self._exported:
            variable = self._module.variables[f"@{symbol}"]
            offset = self.offset(variable, partial(self._refuse, variable))
            places[symbol] = [offset, variable.type.size]
        data = base64.b64encode(self._bytes).decode()
        return {"data": data, "size": round_up(self._size, _ALIGNMENT), "variables": places}
