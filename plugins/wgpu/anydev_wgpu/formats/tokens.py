"""Splits WGSL or GLSL into tokens, and evaluates their constant expressions."""

from __future__ import annotations

import ast
import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from anydev_wgpu.formats import limits
from anydev_wgpu.formats.limits import UnreadableError

_NUMBER = r"0[xX][0-9a-fA-F]+[a-zA-Z]*|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?[a-zA-Z]*"
# `<` and `>` stay single, since `>>` may close two lists of template arguments.
_TOKEN = re.compile(rf"{_NUMBER}|\w+|&&|\|\||\S")
_COMMENT_MARK = re.compile(r"//|/\*|\*/|\n")
_CLOSER = {"(": ")", "[": "]", "{": "}", "<": ">"}


class Token(str):
    """A word, number or mark, which knows its line and its offset in the text."""

    line: int
    offset: int


def without_comments(text: str, *, nested: bool) -> str:
    """Turn comments into spaces, so that all else keeps its line and column."""
    pieces, kept, depth, opener = [], 0, 0, ""
    position = 0
    limits.spend(5 * sum(map(text.count, ("\n", "//", "/*", "*/"))))
    while found := _COMMENT_MARK.search(text, position):
        mark, position = found[0], found.end()
        if not depth and mark in ("//", "/*"):
            pieces.append(text[kept : found.start()])
            kept, depth, opener = found.start(), 1, mark
        elif depth and mark == ("\n" if opener == "//" else "*/"):
            depth -= 1
            if not depth:
                pieces.append(re.sub(r"[^\n]", " ", text[kept:position]))
                kept = position
        elif depth and nested and opener == mark == "/*":
            depth += 1
        else:
            position = found.start() + 1
    return "".join(pieces) + text[kept:]


def tokenize(text: str, first_line: int = 1) -> list[Token]:
    """Split text that has no comments."""
    tokens: list[Token] = []
    start = 0
    for number, line in enumerate(text.split("\n"), first_line):
        for found in _TOKEN.finditer(line):
            token = Token(found[0])
            token.line, token.offset = number, start + found.start()
            tokens.append(token)
            if len(token) > limits.TOKEN_LENGTH or len(tokens) > limits.TOKENS:
                limits.check(len(token), limits.TOKEN_LENGTH, "characters in a word", number)
                limits.check(len(tokens), limits.TOKENS, "tokens", number)
        start += len(line) + 1
    limits.spend(len(tokens))
    return tokens


class Reader:
    """A cursor over tokens. Past the end it sees empty ones."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        limits.spend(len(tokens))
        self._tokens, self._next = tokens, 0

    def __bool__(self) -> bool:
        return self._next < len(self._tokens)

    def peek(self) -> str:
        """Look at the next token."""
        return self._tokens[self._next] if self._next < len(self._tokens) else ""

    def take(self) -> Token:
        """Consume one token."""
        if not self:
            line = self._tokens[-1].line if self._tokens else 0
            raise UnreadableError("a declaration ends early", line)
        self._next += 1
        return self._tokens[self._next - 1]

    def accept(self, word: str) -> bool:
        """Consume the next token if it is `word`."""
        return self.peek() == word and bool(self.take())

    def until(self, *stops: str) -> list[Token]:
        """Consume tokens up to the end, or to one of `stops` that is outside all brackets."""
        tokens: list[Token] = []
        closers: list[str] = []
        while self and (closers or self.peek() not in stops):
            token = self.take()
            if token in "([{" or (token == "<" and tokens and _is_template(tokens[-1])):
                closers.append(_CLOSER[token])
                limits.check(len(closers), limits.BRACKETS, "nested brackets", token.line)
            elif closers and token == closers[-1]:
                closers.pop()
            tokens.append(token)
        return tokens

    def enclosed(self, opener: str) -> list[Token]:
        """Consume a bracketed group, if one comes next, and return what it holds."""
        if not self.accept(opener):
            return []
        tokens = self.until(_CLOSER[opener])
        self.take()
        return tokens


def split(tokens: Sequence[Token], separator: str = ",") -> list[list[Token]]:
    """Split a list at its top level. It may end with a separator."""
    reader, items = Reader(tokens), []
    while reader:
        items.append(reader.until(separator))
        reader.accept(separator)
    return items


def _is_template(word: str) -> bool:
    return bool(re.fullmatch(r"array|atomic|ptr|bitcast|vec[234]|mat[234]x[234]|texture_\w+", word))


def _divide(left: Any, right: Any) -> Any:
    return math.trunc(left / right) if type(left) is type(right) is int else left / right


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: _divide,
    ast.Mod: lambda a, b: type(a)(math.fmod(a, b)), ast.LShift: lambda a, b: a << min(b, 64),
    ast.RShift: operator.rshift, ast.BitAnd: operator.and_, ast.BitOr: operator.or_,
    ast.BitXor: operator.xor, ast.USub: operator.neg, ast.UAdd: operator.pos,
    ast.Not: operator.not_, ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt,
    ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
}  # fmt: skip
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "i32": int, "u32": int, "int": int, "uint": int, "f32": float, "float": float, "bool": bool,
    "min": min, "max": max, "abs": abs, "ceil": math.ceil, "floor": math.floor, "sqrt": math.sqrt,
    "log2": math.log2, "pow": math.pow, "clamp": lambda x, low, high: min(max(x, low), high),
    "select": lambda no, yes, choice: yes if choice else no,
}  # fmt: skip
_SPELLINGS = {"&&": " and ", "||": " or ", "true": "True", "false": "False"}


def evaluate(tokens: Sequence[Token], value_of: Callable[[str], Any]) -> Any:
    """Compute arithmetic on numbers, vectors and named constants.

    Python's parser gives the tree, since it agrees with both languages on these operators.
    """
    line = tokens[0].line if tokens else 0
    limits.check(len(tokens), limits.EXPRESSION_TOKENS, "tokens in a size or its constants", line)
    limits.spend(20 + 5 * len(tokens))
    try:
        text = re.sub(r"\b(_vec\d)<\w+>", r"\1", "".join(map(_in_python, tokens)))
        return _value(
            ast.parse(re.sub("!(?!=)", " not ", text).strip(), mode="eval").body, value_of
        )
    except (SyntaxError, LookupError, TypeError, ValueError, ArithmeticError, MemoryError) as error:
        raise UnreadableError(
            f"cannot work out the value of `{' '.join(tokens)}`: "
            "use plain arithmetic on numbers and constants here",
            line,
        ) from error


def _in_python(token: str) -> str:
    if token in _SPELLINGS:
        return _SPELLINGS[token]
    if re.fullmatch(_NUMBER, token):
        digits = token.rstrip("uUi" if token[:2].lower() == "0x" else "uUifFhlL")
        return digits + "." if digits.isdigit() and token[-1] in "fh" else digits
    return f"_{token}" if token.isidentifier() else token  # a name may be a keyword of Python's


def _value(node: ast.expr, value_of: Callable[[str], Any]) -> Any:
    def each(*nodes: ast.expr) -> list[Any]:
        values = [_value(inner, value_of) for inner in nodes]
        if any(isinstance(value, int) and abs(value) >> 64 for value in values):
            raise OverflowError
        return values

    match node:
        case ast.Constant(int() | float() as value):
            return value
        case ast.Name(name):
            return value_of(name[1:])
        case ast.UnaryOp(op, operand):
            return _OPERATORS[type(op)](*each(operand))
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
            operands = each(left, right)
            if not any(isinstance(operand, list) for operand in operands):
                return _OPERATORS[type(op)](*operands)
        case ast.BoolOp(op, values):
            return (all if isinstance(op, ast.And) else any)(each(*values))
        case ast.Attribute(whole, lane):
            return each(whole)[0]["xyzw".index(lane[1:])]
        case ast.Subscript(whole, index):
            return operator.getitem(*each(whole, index))
        case ast.Call(ast.Name(name), args):
            if re.fullmatch(r"_([iu]?vec\d[iuf]?)", name):
                parts = [v if isinstance(v, list) else [v] for v in each(*args)]
                return ([lane for part in parts for lane in part] * 4)[:4]
            return _FUNCTIONS[name[1:]](*each(*args))
    raise ValueError(ast.dump(node))
