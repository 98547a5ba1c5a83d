"""Makes the bodies of C++ functions unreachable, so that a compile for types generates no code.

Nothing is removed. The compiler still reads each body, so it defines the same macros and
instantiates the same templates, and every declaration keeps its meaning. The text is not
preprocessed, so finding a body is a guess. A body that is missed only costs time, and a wrong
guess does not compile: the statement that is added is illegal outside a function and, before
C++23, in a `constexpr` one. It would be legal in a string, so whatever `#` could turn into one is
left alone.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

_NOT_CODE = re.compile(
    rb"//(?:\\\n|[^\n])*+|/\*.*?(?:\*/|\Z)"
    rb"""|R"([^\s()\\]{0,16})\(.*?(?:\)\1"|\Z)|"(?:\\.|[^"\\\n])*+"?"""
    rb"|'(?:\\.[0-9a-fA-F]{0,8}|[^'\\\n])'|\\\n",
    re.DOTALL,
)
_DIRECTIVE = re.compile(rb"^[ \t]*+#.*", re.MULTILINE)
_DEVICE_MACRO = re.compile(rb"[ \t]*#[ \t]*define[ \t]+\w++(?=.*__(?:global|device)__)")
_STRING_MACRO = re.compile(rb"define\s+\w+\(.*(?<!#)#(?!#)")
_BRACE = re.compile(rb"[{}]")
_LONGEST_HEAD = 1 << 16

_ATTRIBUTE = re.compile(rb"\[\[.*?\]\]|\b(?:alignas|__align__|__attribute__)\s*\(\)", re.DOTALL)
_FUNCTION = re.compile(rb"[\w>]\s*+\(\)(?:\s|&|const|noexcept|override|final|\(\))*+(?:->|\Z)")
_OPERATOR = re.compile(rb"\boperator\s*(?:\(\)|[^\w\s(]+)")
# Either may run at compile time. A bracket starts a lambda, which needs no keyword for that.
_CONSTANT = re.compile(rb"constexpr|consteval|\[", re.IGNORECASE)
_SCOPE = re.compile(rb"\b(?:namespace|struct|class|union)\b|\bextern\s*\Z")


def makes_strings(text: bytes) -> bool:
    """Tell whether a text may define a macro that turns its argument into a string."""
    return _STRING_MACRO.search(re.sub(rb"\\\r?\n", b"", text)) is not None


def only_code(text: bytes) -> bytes:
    """Blank the comments, strings and escaped line ends."""
    return _NOT_CODE.sub(_blank, text.replace(b"\\\r\n", b" \\\n"))


def unreachable(text: bytes, in_macros: bool = True) -> bytes:
    """Start each function's body with an endless loop."""
    code = only_code(text)
    starts = list(_starts(_DIRECTIVE.sub(_blank, code), 0))
    for line in _DIRECTIVE.finditer(code):
        if in_macros and (macro := _DEVICE_MACRO.match(line[0])):
            starts += _starts(line[0][macro.end() :], line.start() + macro.end())
    starts.sort()
    parts = (text[start:end] for start, end in zip([0, *starts], [*starts, None], strict=True))
    # NVRTC drops what follows a `goto` even under -G, where it keeps the body of `if (false)`.
    return b"anydev_idle: goto anydev_idle;".join(parts)


def _blank(match: re.Match[bytes]) -> bytes:
    return b" " * len(match[0])


def _starts(code: bytes, offset: int) -> Iterator[int]:
    """Yield the place after the opening brace of each function in a namespace or a class."""
    depth = after = 0  # the depth counts from the innermost namespace or class
    unclosed = 0  # parentheses, which may hold a macro's argument
    for brace in _BRACE.finditer(code):
        span = after, brace.start()
        unclosed = max(unclosed + code.count(b"(", *span) - code.count(b")", *span), 0)
        if brace[0] == b"}":
            depth = max(depth - 1, 0)
        elif depth:
            depth += 1
        else:
            head = _outline(code[after : brace.start()].rpartition(b";")[2][-_LONGEST_HEAD:])
            is_function = _FUNCTION.search(head)
            if is_function and not unclosed and not _CONSTANT.search(head):
                yield offset + brace.end()
            depth = 1 if is_function or not _SCOPE.search(head) else 0
        after = brace.end()


def _outline(head: bytes) -> bytes:
    """Reduce what precedes a brace: empty its parentheses, and drop attributes and operators."""
    kept, depth = [], 0
    for piece in re.split(rb"([()])", head):
        depth -= piece == b")" and depth > 0
        if not depth:
            kept.append(piece)
        depth += piece == b"("
    return _OPERATOR.sub(b"name", _ATTRIBUTE.sub(b" ", b"".join(kept)))
