"""Takes apart a list item that holds several compiler options, as PyOpenCL's programs write."""

from __future__ import annotations

import os
import re
from functools import lru_cache

_PIECE = re.compile(r"""(?:"(?:\\.|[^"\\])*"|(?<!\w)'(?:\\.|[^'\\])*'|\S)+""")
_OPTION = re.compile(r"--?[A-Za-z]")
# In a macro's value, `-b` may be a subtraction. These hardly are.
_SURELY_OPTION = re.compile(
    r"-(?:[DUI]|L[/.]|cl-|-[a-z]|[fm]no-|[a-z][\w-]*=(?!=)|[a-z]{2,}(?:-[a-z]{2,})+$|W[a-z]+[-=,]"
    r"|(?:[wgG]|O[0-4sz]|Ofast|W(?:all|extra|error|pedantic|shadow|unused|conversion)|lm|pedantic"
    r"|pthread|fopenmp|fPIC|m(?:avx|sse|fma)\w*|use_fast_math|lineinfo|include|isystem|X[a-z]{5,})$)"
)
# After a number or a type these are options too. After a name, not even `-w` is.
_LIKELY_OPTION = re.compile(r"-[fWlm][a-z][\w-]{2,}$")
_ENDS_IN_NAME = re.compile(
    r"\b(?!(?:u?(?:char|short|int|long)|half|float|double)\d*$)[A-Za-z_]\w*$"
)
_AWAITS_OPERAND = re.compile(r"\s(?:[-+*/%&|^<>=!?:]+)$|,$|\breturn$")
_DEFINES = ("-D", "--define-macro")
_JOINED = ("-D", "-U", "-I", "-L")


def separate(items: tuple[str, ...]) -> tuple[str, ...]:
    """Return one word for each option, and for each value that stands apart from its option."""
    words: list[str] = []
    for item in items:
        words += _words(item, words[-1] if words else "") if re.search(r"\s", item) else [item]
    return tuple(words)


def _words(item: str, previous: str) -> list[str]:
    if not _OPTION.match(item.lstrip()) and previous in _DEFINES:
        value, *rest = _cut(f"-D{item}")
        return [value[2:], *(word for option in rest for word in _normalise(option))]
    return [word for option in _cut(item) for word in _normalise(option)]


def _cut(item: str) -> list[str]:
    """Cut before each option, but not within quotes, a macro's value or a path that exists."""
    pieces = list(_PIECE.finditer(item))
    options, first = [], 0
    while first < len(pieces):
        start = pieces[first].start()
        # Each place where this option may end, with the piece that then starts the next.
        ends = [
            (item[start : pieces[at - 1].end()], at)
            for at in range(first + 1, len(pieces) + 1)
            if at == len(pieces) or _OPTION.match(pieces[at][0])
        ]
        if item.startswith(_DEFINES, start):
            fitting = (e for e in ends[:-1] if _ends_macro(e[0], pieces[e[1]][0]))
            option, first = next(fitting, ends[-1])
        else:
            option, first = next((e for e in ends[:0:-1] if _names_file(e[0])), ends[0])
        options.append(option)
    return options


@lru_cache(256)
def _ends_macro(option: str, following: str) -> bool:
    value = re.sub(r""""[^"]*"|'[^']*'""", '""', option.partition("=")[2]).strip()
    if not value:
        return option not in _DEFINES
    unclosed = len(re.findall(r"[(\[{]", value)) > len(re.findall(r"[)\]}]", value))
    # `x * -D` is a product, but `float * -DN=4` is a type and another macro.
    dangling = _AWAITS_OPERAND.search(value) and re.fullmatch(r"-([wgGDUI]|[DUI][A-Z]+)", following)
    if unclosed or dangling:
        return False
    if _ENDS_IN_NAME.search(value):
        return bool(_SURELY_OPTION.match(following)) and not re.fullmatch("-[wgG]", following)
    return bool(_SURELY_OPTION.match(following) or _LIKELY_OPTION.match(following))


def _names_file(option: str) -> bool:
    return os.path.exists(re.sub(r"^(-[IL]|--?[a-z-]+=?)\s*", "", option))


@lru_cache(256)
def _normalise(option: str) -> list[str]:
    """Turn one option into words: `-I dir` is one, `-include file` is two. Unquote a path."""
    if option.startswith(_JOINED):
        head, value, apart = option[:2], option[2:].lstrip(), False
    elif parts := re.fullmatch(r"(--?[A-Za-z][\w+-]*)(\s+|=)(.*)", option, re.DOTALL):
        apart = parts[2] != "="
        head, value = parts[1] + "=" * (not apart), parts[3]
    else:
        head, value, apart = "", option, False
    if quoted := re.fullmatch(r"""(["'])(.*)\1""", value, re.DOTALL):
        value = quoted[2]
    return [head, value] if apart else [head + value]
