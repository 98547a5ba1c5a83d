"""Narrows a translated source to one kernel, with constants in place of some of its parameters."""

from __future__ import annotations

import re
from dataclasses import replace

from anydev.plugin import Specialization, UnsupportedError
from anydev_clc.ir.builder import Builder, constant
from anydev_clc.ir.division import guard_divisions
from anydev_clc.ir.escapes import escaping
from anydev_clc.ir.model import Global, readable
from anydev_clc.ir.parser import Module
from anydev_clc.ir.program import Program
from anydev_clc.ir.references import keep_reached
from anydev_clc.ir.symbols import variable_name
from anydev_clc.ir.types import CONSTANT, FALSE, I1, I8, I64, LOCAL, VOID, Value, array, pointer

_ALIGNMENT = 16


def specialize(program: Program, wanted: Specialization) -> Program:
    """Return the program of that kernel alone, or raise `UnsupportedError`."""
    (name,) = (name for name, info in program.kernels.items() if info.name == wanted.kernel.name)
    module, info = Module(program.ir), program.kernels[name]
    keep_reached(module, [name])
    _refuse_sharing(module)
    _fold(module, name, dict(wanted.values))
    kernel = replace(info, block=wanted.block or info.block)
    return replace(program, ir=guard_divisions(str(module)), kernels={name: kernel}, variables=())


def _refuse_sharing(module: Module) -> None:
    """Refuse a kernel that uses a variable, or that may leave a table's address in a buffer."""
    outside = {n: each for n, each in module.variables.items() if each.value.type.space != LOCAL}
    shared = {name for name, each in outside.items() if "global" in each.prefix.split()}
    tables = {name for name, each in outside.items() if _may_outlive_launch(each)}
    if shared := shared or escaping(tables, module.definitions.values()):
        name = variable_name(readable(min(shared)))
        raise UnsupportedError(f"it uses {name}, which it must share with its module")


def _may_outlive_launch(table: Global) -> bool:
    """Tell whether others may use a constant's address, as with a table of virtual functions."""
    return table.value.type.space != CONSTANT and "private" not in table.prefix.split()


def _fold(module: Module, kernel: str, values: dict[int, bytes]) -> None:
    """Have a kernel read values from constants. LLVM folds such loads to the bit, in any type."""
    function, out = module.function(kernel, body=False), Builder(prefix="anydev.fixed")
    head, entry, body = module.definitions[kernel].split("\n", 2)
    for index, data in values.items():
        parameter = function.parameters[index]
        copied = module.copied(function.passing[index])
        kind = copied or parameter.type
        if not data or kind.size != len(data):
            continue
        aligned = re.findall(r"align (\d+)", function.passing[index])
        alignment = max(kind.alignment, *map(int, aligned), 1)
        table = _table(module, index, data, max(alignment, _ALIGNMENT))
        if copied:
            value = out.variable(kind, alignment=alignment)
            ends = (f"{end.type} align {alignment} {end.name}" for end in (value, table))
            out.call(VOID, "@llvm.memcpy", *ends, constant(I64, len(data)), FALSE)
        elif kind is I1:
            value = out.cast("trunc", out.load(I8, table), I1)
        else:
            value = out.load(kind, table)
        body = re.sub(rf"{re.escape(parameter.name)}(?![-\w$.])", value.name, body)
    start = (f"  {line}" for line in (*out.allocations, *out.lines))
    module.definitions[kernel] = "\n".join([head, entry, *start, body])


def _table(module: Module, index: int, data: bytes, alignment: int) -> Value:
    table = Value(pointer(CONSTANT), f"@anydev.fixed.{index}")
    text = "".join(f"\\{byte:02X}" for byte in data)
    module.header += f"\n{table.name} = private unnamed_addr addrspace({CONSTANT}) constant "
    module.header += f'{array(I8, len(data))} c"{text}", align {alignment}\n'
    return table
