"""Rewrites OpenCL C so that a driver sees one kernel's values and block as constants.

The kernel begins by overwriting each fixed parameter with the bytes that the launch passes anyway.
So the edit changes no result, whatever the parameter's type and whatever the body does with it.
There is no wrapper kernel, since a kernel that is called may not have `local` variables. The driver
gets the user's text and not what our clang expands it to, since it has macros of its own.
"""

from __future__ import annotations

from anydev.plugin import Specialization, UnsupportedError
from anydev_clc.frontends.opencl.bodies import Body

_OPEN = "__anydev_open"


def foldable(body: Body, wanted: Specialization) -> list[tuple[int, str, bytes]]:
    """The position, name and bytes of each fixed parameter that has a name and holds data."""
    parameters = wanted.kernel.parameters or ()
    return [
        (at, parameters[at].name, data)
        for at, data in wanted.values
        if data and parameters[at].space == "private" and parameters[at].name in body.head.words
    ]


def fold(body: Body, wanted: Specialization) -> bytes:
    """Return the source, with a macro in place of the brace that opens the kernel's body."""
    values = {name: data for _, name, data in foldable(body, wanted)}
    block = None if wanted.kernel.block else wanted.block
    if not values and not block:
        raise UnsupportedError(f"{wanted.kernel.name} has nothing to fold")
    opening = _opening(body.head.kernel, values, block)
    meanings = [
        opening if head.kernel and head.words >= values.keys() else "{" for head in body.heads
    ]
    # The user has seen the source's own warnings, and `-Werror` must not refuse the edit.
    lines = [
        '#pragma clang diagnostic ignored "-Weverything"',
        *_definitions(meanings),
        "#line 1\n",
    ]
    before, after = body.text[: body.offset], body.text[body.offset + 1 :]
    return b"%s%s %s %s" % ("\n".join(lines).encode(), before, _OPEN.encode(), after)


def _definitions(meanings: list[str]) -> list[str]:
    """Define the macro. If its uses differ, each takes the next meaning off the macro's stack."""
    if len(set(meanings)) == 1:
        return [f"#define {_OPEN} {meanings[0]}"]
    lines = []
    for meaning in reversed(meanings):
        lines += [f'#pragma push_macro("{_OPEN}")', f"#undef {_OPEN}"]
        lines.append(f'#define {_OPEN} {meaning} _Pragma("pop_macro(\\"{_OPEN}\\")")')
    return [f"#define {_OPEN} {{", *lines]


def _opening(kernel: str, values: dict[str, bytes], block: tuple[int, int, int] | None) -> str:
    """The start of the body. It has no bare comma, since it may become a macro's argument.

    The same brace may open other kernels, which this one may call, so the stores ask for the
    function's name. Only a kernel's outermost block may declare a `constant` variable, so the
    driver refuses the text if its macros put this anywhere else.
    """
    name = kernel.encode()
    tests = [f"sizeof(__func__) == {len(name) + 1}"]
    tests += [f"(unsigned char)__func__[{at}] == {byte}" for at, byte in enumerate(name)]
    parts = [f"__attribute__((reqd_work_group_size{block})) {{" if block else "{"]
    for number, (parameter, data) in enumerate(values.items()):
        kind, value = f"struct __anydev_bytes{number}", f"__anydev_value{number}"
        spelt = "".join(f"\\{byte:03o}" for byte in data)
        parts += [
            f'__constant {kind} {{ unsigned char __bytes[{len(data)}]; }} {value} = {{"{spelt}"}};',
            f"if ({' && '.join(tests)} && sizeof({parameter}) == {len(data)})",
            f"*(__private {kind}*)&{parameter} = {value};",
        ]
    return " ".join(parts)
