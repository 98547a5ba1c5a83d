"""Reading the kernels and variables that PTX text declares. The driver judges the rest."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from anydev.plugin import KernelInfo, Parameter, Variable, name_variables
from anydev_cuda.formats.accesses import accesses_note
from anydev_cuda.formats.contents import untyped, users_kernels

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"', re.DOTALL)
_WORD = r"[A-Za-z_$%][\w$]*"
_COUNT = r"(?:0[xX][0-9a-fA-F]{1,12}|\d{1,12})"
_HEADER = re.compile(
    rf"\.(entry|func)\b\s*(?:\([^()]*\)\s*)?({_WORD})\s*(?:\(([^()]*)\))?"
    r"((?:\.pragma\s*;|[^{};])*)"
)
_DECLARATOR = re.compile(
    rf"(?:\.v([248])\s*)?\.([bsuf])(8|16|32|64|128)(x2)?\b(.*?)(?<![\w.$])({_WORD})\s*"
    rf"((?:\[\s*{_COUNT}?\s*\]\s*)*)(?:=|$)",
    re.DOTALL,
)
_VARIABLE = re.compile(r"(\.extern\s+)?\.(?:global|const)\s([^;={}]*)")
_BLOCK = re.compile(rf"\.reqntid\s+({_COUNT}(?:\s*,\s*{_COUNT}){{0,2}})")
_BARRIER = re.compile(r"\bbar(?:rier)?\.(?!warp)")
_FETCH = re.compile(rf"\btex\.1d\.v[24]\.\w+\.s32\b[^;\[]*\[\s*({_WORD})")
_WORD_LOAD = re.compile(
    rf"\bld\.param\.[ub]64\s+({_WORD})\s*,\s*\[\s*{_WORD}_param_(\d{{1,6}})\s*\]"
)


@dataclass(frozen=True)
class Function:
    """The parts of a kernel's or a device function's text."""

    is_kernel: bool
    parameters: str
    directives: str
    body: str


def describe(text: str) -> tuple[tuple[KernelInfo, ...], tuple[Variable, ...]]:
    """List a module's kernels and variables."""
    return contents(*split(text))


def contents(
    functions: dict[str, Function], outside: str
) -> tuple[tuple[KernelInfo, ...], tuple[Variable, ...]]:
    """List the kernels and variables of a module that has been split."""
    kernels = [_kernel(name, functions) for name, each in functions.items() if each.is_kernel]
    return users_kernels(kernels), name_variables(_variables(outside))


def split(text: str) -> tuple[dict[str, Function], str]:
    """Separate the functions that have bodies from everything else."""
    text = _COMMENT_OR_STRING.sub(" ", text)
    functions = {}
    outside = []
    at = 0
    while header := _HEADER.search(text, at):
        outside.append(text[at : header.start()])
        at = header.end()
        if text.startswith("{", at):
            start, at = at, _block_end(text, at)
            kind, name, parameters, directives = header.groups("")
            functions[name] = Function(kind == "entry", parameters, directives, text[start:at])
    return functions, "\n".join([*outside, text[at:]])


def _block_end(text: str, start: int) -> int:
    depth = 0
    for brace in re.compile(r"[{}]").finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.end()
    return len(text)


def _kernel(symbol: str, functions: dict[str, Function]) -> KernelInfo:
    function = functions[symbol]
    bodies = [functions[name].body for name in _reachable(symbol, functions)]
    code = "".join(bodies)
    barrier = bool(_BARRIER.search(code))
    block = None
    if match := _BLOCK.search(function.directives):
        x, y, z = (*_counts(match[1]), 1, 1)[:3]
        block = x, y, z
    parameters = _parameters(symbol, function.parameters)
    # A grid's barrier counts arrivals in a workspace whose address is in these registers.
    extra: dict[str, Any] = (
        {"grid_sync": True} if barrier and "%envreg1" in code and "atom." in code else {}
    )
    if "tex.1d" in code and (fetched := _fetched(function.body, code, len(parameters or ()))):
        extra["linear_textures"] = fetched
    cooperative = barrier or ".shared" in code
    if not (cooperative or block):
        extra |= accesses_note(function.body, bodies[1:])
    return KernelInfo(
        name=symbol,
        parameters=parameters,
        block=block,
        cooperative=cooperative,
        extra=extra,
    )


def _fetched(body: str, code: str, count: int) -> list[int]:
    """List the parameters that `tex1Dfetch` may read: all, if one of its objects is not plain."""
    registers, loads = _FETCH.findall(body), dict(_WORD_LOAD.findall(body))
    written_once = (
        each in loads and len(re.findall(rf"\.\w+\s+{re.escape(each)}\s*,", body)) == 1
        for each in registers
    )
    if len(_FETCH.findall(code)) > len(registers) or not all(written_once):
        return [*range(count)]
    return sorted({int(loads[each]) for each in registers})


def _reachable(symbol: str, functions: dict[str, Function]) -> list[str]:
    found = [symbol]
    for name in found:
        body = functions[name].body
        if "call" in body:
            found += (set(re.findall(_WORD, body)) & functions.keys()).difference(found)
    return found


def _parameters(symbol: str, text: str) -> tuple[Parameter, ...] | None:
    parameters = []
    for index, declaration in enumerate(text.split(",") if text.strip() else []):
        match = _DECLARATOR.search(declaration.strip())
        if not match:
            return None
        lanes, kind, bits, pair, attributes, name, dimensions = match.groups("")
        size = (
            int(bits) // 8 * int(lanes or 1) * (2 if pair else 1) * math.prod(_counts(dimensions))
        )
        name = f"arg{index}" if name == f"{symbol}_param_{index}" else name
        dtype = _number_dtype(kind, bits, pair)
        if ".ptr" in attributes and size == 8:
            parameters.append(Parameter(name=name, pointer=True, space="global", type_name="void*"))
        # Compilers write every pointer as .u64, so that may be no number.
        elif dtype is None or kind + bits == "u64" or lanes or dimensions:
            parameters.append(untyped(name, size))
        else:
            parameters.append(Parameter(name=name, dtype=dtype, type_name=f".{kind}{bits}"))
    return tuple(parameters)


def _variables(text: str) -> Iterator[Variable]:
    for extern, declaration in _VARIABLE.findall(text):
        match = _DECLARATOR.search(declaration.strip())
        if extern or not match:
            continue
        lanes, kind, bits, pair, _, name, dimensions = match.groups("")
        if (dtype := _number_dtype(kind, bits, pair)) is None:
            yield Variable(name=name)
        else:
            shape = (*_counts(dimensions), *_counts(lanes))
            sized = dimensions.count("[") == len(_counts(dimensions))
            yield Variable(name=name, dtype=dtype, shape=shape if sized else None)


def _number_dtype(kind: str, bits: str, pair: str) -> np.dtype[Any] | None:
    """Return the dtype of a type such as `.s32`, or None for raw bits or a type NumPy lacks."""
    if kind == "b" or pair or bits == "128" or kind + bits == "f8":
        return None
    return np.dtype(f"{kind.replace('s', 'i')}{int(bits) // 8}")


def _counts(text: str) -> list[int]:
    return [int(word, 16 if "x" in word.lower() else 10) for word in re.findall(_COUNT, text)]
