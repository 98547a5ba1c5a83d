"""Follows ids into addresses in PTX, for the note that shapes an automatic block."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from anydev.plugin import Accesses, SeesBlock, Sum

_MOST_INSTRUCTIONS = 5000
"""A longer kernel gets no note, which bounds the time that this adds to a compile."""
_LATER_AXIS = re.compile(r"%tid\.[yz]")
_REGISTER = re.compile(r"%(n?(?:tid|ctaid))\.([xyz])")
_ANY_REGISTER = re.compile(r"%n?(?:tid|ctaid)\b")
_OF_GROUP = re.compile(
    r"%(?:n?(?:tid|ctaid)\b(?!\.[xyz])|lane|n?warp|n?smid|n?cluster|envreg)"
    r"|(?<![\w.$%])(?:shfl|vote|match|redux|activemask|elect|m?bar|barrier|w?g?mma|tcgen05"
    r"|(?:ld|st|mov)matrix)\.|\.callprototype|\.calltargets"
)
"""What tells of the block or of a warp, and calls through pointers."""
_STATEMENT = re.compile(r"((?:[\s{}]|[\w$]+:(?!:))*+)(@\S+\s+)?([\w.:]*)(.*)", re.DOTALL)
_LINE_DIRECTIVE = re.compile(r"\.loc\b.*")
_WORD = re.compile(r"%\w+\.[xyz]\b|-?[\w$%]+")
_ADDRESS = re.compile(r"\[\s*([\w$%]+)")
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,19})")
_WHOLE = re.compile(
    r"(?:mov|add|sub|neg|shl|cvt|cvta(?:\.to)?\.global|(?:mul|mad)(?:24)?\.(?:lo|wide))"
    r"(?:\.[sub](?:32|64))+"
)
_FOLLOWING = re.compile(r"(?:min|max|selp|or|shr|div|rem)\.[sub](?:32|64)")
_EQUALITY = re.compile(r"setp\.(?:eq|ne)\.[sub](?:32|64)")
_NO_RESULT = ("st.", "red.", "sust.", "bra", "brx", "call", "prefetch", "cp.", "nanosleep")


def accesses_note(body: str, callees: Sequence[str]) -> dict[str, Any]:
    """Return the note for a kernel that has a second axis and that any block suits, else none."""
    if not _LATER_AXIS.search(body) or body.count(";") > _MOST_INSTRUCTIONS:
        return {}
    if any(map(_OF_GROUP.search, (body, *callees))) or any(map(_ANY_REGISTER.search, callees)):
        return {}
    try:
        return _follow(body).note()
    except SeesBlock:
        return {}


def _follow(body: str) -> Accesses:
    """Run through the instructions in order, taking every branch once."""
    code: list[tuple[str, list[str], str]] = []
    writes: Counter[str] = Counter()
    for statement in _LINE_DIRECTIVE.sub("", body).split(";"):
        match = _STATEMENT.match(statement)
        labels, guard, op, rest = match.groups("") if match else [""] * 4
        code += [(":", [], label) for label in _WORD.findall(labels)]
        if not op or op[0] == ".":
            continue
        end = rest.find("}") + 1 if rest.lstrip().startswith("{") else rest.find(",") + 1
        end *= not op.startswith(_NO_RESULT)
        results = _WORD.findall(rest[:end])
        writes.update(results * (2 if guard else 1))
        code.append((op, results, rest[end:]))
    accesses, unknown = Accesses(), Accesses.UNKNOWN
    values: dict[str, Sum] = {}
    early = set()  # read before it is written, as in a loop
    for op, results, rest in code:
        if op == ":":
            accesses.label(rest)
        elif op.startswith("bra"):
            accesses.jump(rest.strip())
        given = []
        for word in _WORD.findall(rest):
            if word in values:
                given.append(values[word])
            elif register := _REGISTER.fullmatch(word):
                given.append(Accesses.register(*register.groups()))
            else:
                given.append(Accesses.number(int(word)) if _NUMBER.fullmatch(word) else unknown)
                early.add(word)
        if op.startswith(("ld.", "st.", "atom.", "red.")) and (place := _ADDRESS.search(rest)):
            accesses.access(values.get(place[1], unknown), writes=not op.startswith("ld."))
        value = (
            _compute(op, given) if len(results) == 1 and "{" not in rest else Accesses.use(*given)
        )
        for name in results:
            changes = writes[name] > 1 or name in early
            values[name] = Accesses.like(value, values.get(name, {})) if changes else value
    return accesses


def _compute(op: str, given: Sequence[Sum]) -> Sum:
    if _FOLLOWING.fullmatch(op):
        return Accesses.like(*given)
    if _EQUALITY.fullmatch(op) and len(given) == 2:  # `a + b == 0` is often written `a == -b`
        return Accesses.use(Accesses.add(given[0], given[1], -1))
    match op.partition(".")[0] if _WHOLE.fullmatch(op) else "", given:
        case "mov" | "cvt" | "cvta", [value]:
            return value
        case "neg", [value]:
            return Accesses.add({}, value, -1)
        case "add", [first, second]:
            return Accesses.add(first, second)
        case "sub", [first, second]:
            return Accesses.add(first, second, -1)
        case "mul" | "mul24", [first, second]:
            return Accesses.multiply(first, second)
        case "mad" | "mad24", [first, second, third]:
            return Accesses.add(Accesses.multiply(first, second), third)
        case "shl", [value, count] if (bits := Accesses.constant(count)) in range(64):
            return Accesses.add({}, value, 1 << (bits or 0))
    return Accesses.use(*given)
