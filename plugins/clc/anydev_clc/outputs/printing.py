"""Turns OpenCL's `printf` into C's, which has no vectors."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from anydev.plugin import CompileError
from anydev_clc.ir.builder import Builder, constant
from anydev_clc.ir.model import Instruction, unquote
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import DOUBLE, GLOBAL, I32, I64, POINTER, Value, integer

Printer = Callable[[Builder, Value, list[Value]], None]
"""Writes the machine's call, given the format and arguments that C has promoted."""

_CONVERSION = re.compile(
    rb"%%|(?P<layout>%[-+ #0]*(?:\d+|\*)?(?:\.(?:\d*|\*))?)(?P<vector>v\d+)?"
    rb"(?P<length>hh|hl|h|ll|l|z|t|j)?(?P<kind>[diouxXfFeEgGaAcsp])"
)
_NARROW = {b"hh": 8, b"h": 16}
_MOST_ARGUMENTS = 32  # CUDA's limit for one call


def lower_printf(
    module: Module, out: Builder, call: Instruction, printer: Printer, long_bits: int = 64
) -> Value:
    """Write the code that replaces a call of `PRINTF`, and return its result.

    `long_bits` is what the printer's `%ld` reads.
    """
    format, *arguments = call.operands
    variable = module.variables.get(format.name)
    if variable and variable.initializer.startswith('c"'):
        text = unquote(variable.initializer[1:]).partition(b"\0")[0]
        for piece, values in _calls(out, text, iter(arguments)):
            printer(out, _promote(out, module.string(piece, GLOBAL)), values)
    elif any(value.type.members for value in arguments):
        raise CompileError("printf needs a string literal as its format to print a vector.")
    elif long_bits < 64 and any(value.type is I64 for value in arguments):
        raise CompileError("printf needs a string literal as its format to print a long here.")
    else:
        printer(out, _promote(out, format), [_promote(out, value) for value in arguments])
    return constant(I32, 0)


def _calls(
    out: Builder, text: bytes, arguments: Iterator[Value]
) -> Iterator[tuple[bytes, list[Value]]]:
    """The formats and arguments of the C calls that together print what OpenCL's would."""

    def take() -> Value:
        for value in arguments:
            return value
        raise CompileError(f"printf({text.decode(errors='replace')!r}) has too few arguments.")

    format, at = b"", 0
    values: list[Value] = []
    for match in _CONVERSION.finditer(text):
        format, at = format + text[at : match.start()].replace(b"%", b"%%"), match.end()
        if match[0] == b"%%":
            format += b"%%"
            continue
        widths = [take() for _ in range(match["layout"].count(b"*"))]
        for index, scalar in enumerate(out.scalars(take())):
            if len(values) + len(widths) >= _MOST_ARGUMENTS:
                yield format, values
                format, values = b"", []
            value = _promote(out, scalar, match["kind"] in b"di", _NARROW.get(match["length"]))
            if match["kind"] == b"s" and value.type is not POINTER:
                raise CompileError(f"printf's %s takes a string, not {scalar.type}.")
            length = b"ll" if value.type is I64 and match["kind"] in b"diouxX" else b""
            format += b"," * bool(index) + match["layout"] + length + match["kind"]
            values += [*widths, value]
    yield format + text[at:].replace(b"%", b"%%"), values


def _promote(out: Builder, value: Value, signed: bool = True, bits: int | None = None) -> Value:
    if value.type.kind == "float":
        return out.cast("fpext", value, DOUBLE)
    if value.type.kind == "pointer":
        return out.cast("addrspacecast", value, POINTER)
    if bits and bits < value.type.bits:
        value = out.cast("trunc", value, integer(bits))
    return value if value.type is I64 else out.cast("sext" if signed else "zext", value, I32)
