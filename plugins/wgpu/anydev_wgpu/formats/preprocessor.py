"""GLSL's preprocessor, as far as declarations and limits need it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from anydev_wgpu.formats import limits
from anydev_wgpu.formats.tokens import Token, evaluate, tokenize

_DIRECTIVE = re.compile(r"\s*#\s*(\w*)(.*)")
_DEFINED = re.compile(r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))")


class _Macro(NamedTuple):
    parameters: list[Token] | None
    body: list[Token]


class Preprocessed:
    """A text with its conditionals obeyed and its macros expanded.

    Attributes:
        tokens: What is left.
        pragmas: What each `#pragma` says.
    """

    def __init__(self, text: str) -> None:
        self.tokens: list[Token] = []
        self.pragmas: list[str] = []
        self._macros: dict[str, _Macro] = {}
        self._branches: list[list[bool]] = []  # for each open `#if`: taken now, and taken at all
        plain: list[Token] = []
        held: list[str] = []
        for number, line in enumerate(text.split("\n"), 1):
            if line.endswith("\\"):
                held.append(line[:-1])
                continue
            line, held = "".join([*held, line]), []
            if found := _DIRECTIVE.match(line):
                self._expand(plain, (), self.tokens)
                plain = []
                self._run_directive(found[1], found[2], number)
            elif line and self._active():
                plain += tokenize(line, number)
                limits.check(len(plain), limits.TOKENS, "tokens", number)
        self._expand(plain, (), self.tokens)

    def _active(self) -> bool:
        return not self._branches or self._branches[-1][0]

    def _run_directive(self, word: str, rest: str, line: int) -> None:
        limits.spend(10)
        if word in ("if", "ifdef", "ifndef"):
            self._branches.append([False, not self._active()])
        if word in ("if", "ifdef", "ifndef", "elif", "else"):
            taken = self._branches[-1][1]
            now = not taken and self._condition_holds(word, rest, line)
            self._branches[-1] = [now, taken or now]
        elif word == "endif":
            self._branches.pop()
        elif not self._active():
            pass
        elif word == "define":
            name, *body = tokenize(rest, line)
            parameters = None
            if re.match(r"\s*\w+\(", rest):
                end = body.index(Token(")"))
                parameters, body = body[1:end:2], body[end + 1 :]
            self._macros[name] = _Macro(parameters, body)
        elif word == "undef":
            self._macros.pop(rest.strip(), None)
        elif word == "pragma":
            self.pragmas.append(rest.strip())

    def _condition_holds(self, word: str, test: str, line: int) -> bool:
        if word.endswith("def"):
            return (test.strip() in self._macros) == (word == "ifdef")
        test = _DEFINED.sub(lambda m: f"{(m[1] or m[2]) in self._macros:d}", test)
        tokens = self._expand(tokenize(test, line), (), [])
        return word == "else" or bool(evaluate(tokens, lambda _: 0))

    def _expand(
        self, tokens: Sequence[Token], inside: tuple[str, ...], out: list[Token]
    ) -> list[Token]:
        """Add tokens to `out`, with each macro replaced but those that they are `inside`."""
        limits.spend(len(tokens))
        at = 0
        while at < len(tokens):
            token, at = tokens[at], at + 1
            macro = None if token in inside else self._macros.get(token)
            if macro is None:
                out.append(token)
            elif macro.parameters is None:
                with limits.nested_lookup():
                    self._expand(macro.body, (*inside, token), out)
            elif call := _arguments(tokens, at):
                arguments, at = call
                with limits.nested_lookup():
                    body = self._substitute(macro, arguments, inside)
                    self._expand(body, (*inside, token), out)
            else:
                out.append(token)
            limits.check(len(out), limits.TOKENS, "tokens, with its macros expanded", token.line)
        return out

    def _substitute(
        self, macro: _Macro, arguments: list[list[Token]], inside: tuple[str, ...]
    ) -> list[Token]:
        pairs = zip(macro.parameters or (), arguments, strict=False)
        values = {name: self._expand(given, inside, []) for name, given in pairs}
        body: list[Token] = []
        for token in macro.body:
            body += values.get(token, [token])
            limits.check(len(body), limits.TOKENS, "tokens, with its macros expanded", token.line)
        return body


def _arguments(tokens: Sequence[Token], start: int) -> tuple[list[list[Token]], int] | None:
    """Return the arguments that begin at `start`, if any do, and where they end."""
    if start >= len(tokens) or tokens[start] != "(":
        return None
    arguments: list[list[Token]] = [[]]
    depth = 0
    for at in range(start + 1, len(tokens)):
        token = tokens[at]
        if not depth and token == ")":
            return arguments, at + 1
        depth += (token == "(") - (token == ")")
        if not depth and token == ",":
            arguments.append([])
        else:
            arguments[-1].append(token)
    limits.spend(len(tokens) - start)
    return None
