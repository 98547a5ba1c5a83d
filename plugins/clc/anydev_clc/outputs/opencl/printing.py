"""Turns CUDA's `printf` into OpenCL's, which takes a literal format and knows fewer conversions."""

from __future__ import annotations

import re
from collections.abc import Iterator

from anydev_clc.ir.data import bits_of, is_table, number_of
from anydev_clc.ir.model import Instruction, address_terms, unquote
from anydev_clc.ir.types import DOUBLE, FLOAT, Value
from anydev_clc.outputs.opencl.arithmetic import signed, unsigned
from anydev_clc.outputs.opencl.body import Body
from anydev_clc.outputs.opencl.spelling import SPACES, string

_CONVERSION = re.compile(
    rb"%(?P<flags>[-+ #0]*)(?P<width>\d+|\*)?(?:\.(?P<precision>\*|\d*))?"
    rb"(?P<length>hh|h|ll|l|z|t|j|L)?(?P<kind>[diouxXfFeEgGaAcsp%])"
)
_MOST_CHOICES = 64
_NARROW = {b"hh": "char", b"h": "short"}


def constant_string(body: Body, pointer: Value) -> bytes | None:
    """The text that a pointer points to, if that is known before the launch."""
    start = 0
    while each := body.maker(pointer, "getelementptr") or body.maker(pointer, "addrspacecast"):
        fixed, terms = address_terms(each)
        if terms:
            return None
        pointer, start = each.operands[0], start + fixed
    variable = body.module.variables.get(pointer.name)
    if not variable or not is_table(variable):
        return None
    if variable.initializer == "zeroinitializer":
        return b""
    if not variable.initializer.startswith('c"'):
        return None
    return unquote(variable.initializer[1:])[start:].partition(b"\0")[0]


def choices(body: Body, pointer: Value) -> list[Value]:
    """The pointers that phis and selects pick one from."""
    found = body.origins.roots(pointer, lambda value: bool(body.maker(value, "getelementptr")))
    return sorted(found, key=str)


def print_printf(body: Body, call: Instruction) -> None:
    _print_each_choice(body, call.operands, _MOST_CHOICES)
    if call.name:
        body.set(call.value, str(len(call.operands) - 1))


def _print_each_choice(body: Body, operands: list[Value], most: int) -> None:
    """Print a call for each literal that an operand may be, since a driver may need literals."""
    for index, operand in enumerate(operands):
        found = choices(body, operand) if operand.type.kind == "pointer" else []
        if 1 < len(found) <= most and all(constant_string(body, v) is not None for v in found):
            for value in found:
                body.do(f"if ({body.number(operand)} == {body.number(value)}) {{")
                chosen = [*operands[:index], value, *operands[index + 1 :]]
                _print_each_choice(body, chosen, most // len(found))
                body.do("} else")
            return body.do(";")
    if (text := constant_string(body, operands[0])) is None:
        raise body.refuse("calls printf with a format that is not a string literal.")
    return _print(body, text, iter(operands[1:]))


def _print(body: Body, text: bytes, arguments: Iterator[Value]) -> None:
    def take() -> Value:
        for value in arguments:
            return value
        raise body.refuse(f"gives printf({text.decode(errors='replace')!r}) too few arguments.")

    def number(given: bytes | None) -> bytes:
        if given != b"*":
            return given or b""
        if (found := take().integer) is None:
            raise body.refuse("gives printf a width or precision that is not a constant.")
        return b"%d" % found

    format, values, at = b"", [], 0
    for match in _CONVERSION.finditer(text):
        format, at = format + text[at : match.start()].replace(b"%", b"%%"), match.end()
        if match["kind"] == b"%":
            format += b"%%"
            continue
        layout = b"%" + match["flags"] + number(match["width"])
        if match["precision"] is not None and b"-" not in (digits := number(match["precision"])):
            layout += b"." + (digits or b"0")
        value = take()
        if match["kind"] == b"s" and (known := constant_string(body, value)) is not None:
            format += ((layout + b"s") % known).replace(b"%", b"%%")
        else:
            conversion, argument = _convert(body, match["kind"], match["length"], value)
            layout = b"%#" + layout[1:] if match["kind"] == b"p" else layout
            format += layout + conversion
            values.append(argument)
    format += text[at:].replace(b"%", b"%%")
    if format:
        body.do(f"printf({', '.join([string(format), *values])});")


def _convert(body: Body, kind: bytes, length: bytes | None, value: Value) -> tuple[bytes, str]:
    """OpenCL's conversion for a value, and its argument."""
    wanted = "float" if kind in b"fFeEgGaA" else "pointer" if kind == b"s" else "int"
    if value.type.kind == "pointer" and wanted == "int":
        return b"lx" if kind == b"p" else b"l" + kind, body.number(value)
    if value.type.kind != wanted or value.type.bits > 64:
        raise body.refuse(f"gives printf's %{kind.decode()} an argument of another type.")
    if wanted == "pointer":
        return kind, _string_argument(body, value)
    if wanted == "float":
        if value.type is DOUBLE and "fp64" not in body.features and bits_of(value) is not None:
            return kind, f"({FLOAT}){_as_float(value)}"
        return kind, body.text(value)
    if kind == b"c" or length in _NARROW:
        narrow = "u" * (kind not in b"di") + _NARROW.get(length or b"hh", "char")
        return kind, f"(int)({narrow}){body.text(value)}"
    text = (signed if kind in b"di" else unsigned)(body, value)
    if length and value.type.bits == 64:
        return b"l" + kind.replace(b"p", b"x"), text
    return kind.replace(b"p", b"x"), f"(int){text}"


def _as_float(constant: Value) -> str:
    number = number_of(DOUBLE, bits_of(constant) or 0)
    return {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}.get(
        str(number), f"{number.hex()}f"
    )


def _string_argument(body: Body, pointer: Value) -> str:
    """OpenCL allows only literals. A CPU's driver reads any string, but NVIDIA's faults."""
    if "cpu" not in body.features:
        raise body.refuse(
            "gives printf's %s a string that is no literal, which a GPU may not read."
        )
    space, *others = body.spaces(pointer)
    if others:
        raise body.refuse("gives printf's %s a string whose address space varies.")
    return f"({SPACES[space]} char*){body.pointer(pointer, space)}"
