"""Rewrites OpenCL C so that a driver sees one kernel's values and block as constants.

The kernel begins by overwriting each fixed parameter with the bytes that the launch passes anyway.
So the edit changes no result, whatever the parameter's type and whatever the body does with it.
There is no wrapper kernel, since a kernel that is called may not have `local` variables. The driver
gets the user's text and not what our clang expands it to, since it has macros of its own.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from anydev.plugin import Parameter, Specialization, UnsupportedError
from anydev_clc.frontends.opencl.bodies import Body

_OPEN = "__anydev_open"
_ANY_MEMORY = "__attribute__((__may_alias__, __aligned__(1)))"
_WORDS = {1: "char", 2: "short", 4: "int", 8: "long"}
_OWN_LOCAL_SIZE = re.compile(rb"(?:-D|def|defined?)\W*get_local_size")
# Pragmas on floating point must come before a block's first statement.
_LEADING_PRAGMAS = re.compile(
    rb"(?:(?:\s|//.*|/\*(?s:.*?)\*/)*+#\s*pragma\s+(?:OPENCL|STDC|clang\s+fp|float_control)\b.*\n)++"
)


class Value(NamedTuple):
    """A fixed parameter, and its bytes."""

    position: int
    parameter: Parameter
    data: bytes


def foldable(body: Body, wanted: Specialization) -> list[Value]:
    """The fixed parameters that have a name in the source, hold data, and are no zero divisor."""
    parameters = wanted.kernel.parameters or ()
    return [
        Value(at, parameters[at], data)
        for at, data in wanted.values
        if data and parameters[at].space == "private" and parameters[at].name in body.head.words
        if any(data) or not _divides(body.text, parameters[at])
    ]


def _divides(text: bytes, parameter: Parameter) -> bool:
    """Tell whether an integer may be a divisor. A driver drops or traps what follows `x / 0`."""
    name = re.escape(parameter.name.encode())
    is_float = parameter.dtype is not None and parameter.dtype.base.kind == "f"
    return not is_float and bool(re.search(rb"[/%%]=?[\s(]*+(?:[\w ]+\)\s*)?%s\b" % name, text))


def fold(
    body: Body, values: list[Value], block: tuple[int, int, int] | None, whole: bytes
) -> bytes:
    """Return the source, with a macro in place of the brace that opens the kernel's body.

    `whole` is the text of the source, its headers and its options.
    """
    if not values and not block:
        raise UnsupportedError(f"{body.head.kernel} has nothing to fold")
    brace = f"__attribute__((reqd_work_group_size{block})) {{" if block else "{"
    statements = _statements(body.head.kernel, values)
    before, after = body.text[: body.offset], body.text[body.offset + 1 :]
    if pragmas := _LEADING_PRAGMAS.match(after):
        opening = brace
        after = b"%s%s %s" % (pragmas[0], statements.encode(), after[pragmas.end() :])
    else:
        opening = f"{brace} {statements}"
    names = {value.parameter.name for value in values}
    meanings = [opening if head.kernel and head.words >= names else "{" for head in body.heads]
    lines = [
        # The user has seen the source's own warnings, and `-Werror` must not refuse the edit.
        '#pragma clang diagnostic ignored "-Weverything"',
        *(f"typedef unsigned {word} {_ANY_MEMORY} __anydev_{n};" for n, word in _WORDS.items()),
        *(_local_size(block) if block and not _OWN_LOCAL_SIZE.search(whole) else ()),
        *_definitions(meanings),
        "#line 1\n",
    ]
    return b"%s%s %s %s" % ("\n".join(lines).encode(), before, _OPEN.encode(), after)


def _local_size(block: tuple[int, int, int]) -> list[str]:
    """Replace `get_local_size`, which Intel's compiler does not fold by the attribute alone."""
    cases = "".join(f"__axis == {axis} ? {extent} : " for axis, extent in enumerate(block))
    return [
        f"__SIZE_TYPE__ __anydev_local_size(unsigned __axis) {{ return {cases}1; }}",
        "#undef get_local_size",
        "#define get_local_size __anydev_local_size",
    ]


def _definitions(meanings: list[str]) -> list[str]:
    """Define the macro. If its uses differ, each takes the next meaning off the macro's stack."""
    if len(set(meanings)) == 1:
        return [f"#define {_OPEN} {meanings[0]}"]
    lines = [f"#define {_OPEN} {{"]
    for meaning in reversed(meanings):
        lines += [f'#pragma push_macro("{_OPEN}")', f"#undef {_OPEN}"]
        lines.append(f'#define {_OPEN} {meaning} _Pragma("pop_macro(\\"{_OPEN}\\")")')
    return lines


def _statements(kernel: str, values: list[Value]) -> str:
    """The start of the body. It has no bare comma, since it may become a macro's argument."""
    # Only a kernel's outermost block may declare this, so the driver refuses the text if its own
    # macros put the brace where a parameter could have changed.
    guard = "__constant char __anydev_outermost = 0;"
    # The same brace may open other kernels, which this one may call with other values.
    name = kernel.encode()
    tests = [f"sizeof(__func__) == {len(name) + 1}"]
    tests += [f"(unsigned char)__func__[{at}] == {byte}" for at, byte in enumerate(name)]
    tests += [f"sizeof({value.parameter.name}) == {len(value.data)}" for value in values]
    stores = (store for value in values for store in _stores(value))
    return " ".join([guard, f"if ({' && '.join(tests)}) {{", *stores, "}"])


def _stores(value: Value) -> Iterator[str]:
    """Write a value one field at a time. Intel's compiler sees too late through wider stores."""
    edges = {0, len(value.data), *_edges(value.parameter.dtype)}
    for start, end in pairwise(sorted(edges)):
        while start < end:
            size = max(size for size in _WORDS if start + size <= end)
            word = np.frombuffer(value.data, f"u{size}", 1, start)[0]
            address = f"(__private char*)&{value.parameter.name} + {start}"
            yield f"*(__private __anydev_{size}*)({address}) = {word:#x};"
            start += size


def _edges(dtype: np.dtype[Any] | None) -> set[int]:
    """The offsets at which a type's numbers begin and end."""
    if dtype is None or not dtype.itemsize:
        return set()
    if dtype.subdtype:
        inner = _edges(dtype.base)
        return {
            start + at for start in range(0, dtype.itemsize, dtype.base.itemsize) for at in inner
        }
    fields = (dtype.fields or {}).values()
    return {0, dtype.itemsize, *(field[1] + at for field in fields for at in _edges(field[0]))}
