"""Reads a GLSL compute shader: its buffer and uniform blocks, and its local size."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from anydev_wgpu.shaders import model
from anydev_wgpu.shaders.model import Binding, Entry, Kind, Member, Shader, Type, UnreadableError
from anydev_wgpu.shaders.tokens import Reader, Token, evaluate, split, tokenize, without_comments

_SCALARS = {
    "float": "f4", "double": "f8", "float16_t": "f2", "int": "i4", "uint": "u4", "bool": "u4",
}  # fmt: skip
_PREFIXES = {"": "float", "d": "double", "f16": "float16_t", "i": "int", "u": "uint", "b": "bool"}
_SHAPED = re.compile(r"(|d|f16|i|u|b)(?:vec([234])|mat([234])(?:x([234]))?)")
_QUALIFIERS = {
    "in", "buffer", "uniform", "shared", "const", "readonly", "writeonly", "restrict", "coherent",
    "volatile", "highp", "mediump", "lowp", "precise",
}  # fmt: skip
_DIRECTIVE = re.compile(r"\s*#\s*(\w*)(.*)")
_VERSION = re.compile(r"\A(\s*)#\s*version\b.*\n")


def prepare(text: str, defines: Mapping[str, str]) -> Shader:
    """Put the defines after the `#version` line."""
    text = without_comments(text, nested=False)
    version = _VERSION.match(text)
    if not version:
        raise UnreadableError(
            "a GLSL shader must start with a line such as `#version 450`", 1, certain=True
        )
    # wgpu refuses 430 and 310 es, where compute shaders began; 460 accepts all that they do.
    head = f"{version[1]}#version 460\n"
    macros = "".join(f"#define {name} {value}\n" for name, value in defines.items())
    first = head.count("\n") + 1
    return Shader(
        head + macros + text[version.end() :], inserted=range(first, first + len(defines))
    )


def read(prepared: Shader, defines: Mapping[str, str]) -> Shader:
    """Describe `main`, whose parameters are all the blocks declared."""
    assert isinstance(prepared.code, str)
    tokens = list(_preprocess(prepared.code))
    module, reader = _Module(), Reader(tokens)
    while reader:
        module.declare(reader)
    cooperative = bool(module.shared_bytes) or "barrier" in tokens
    bindings = model.in_order(module.bindings)
    entry = Entry("main", bindings, module.block, cooperative, module.shared_bytes)
    return replace(prepared, entries=(entry,))


def _preprocess(text: str) -> Iterator[Token]:
    """Obey conditionals and expand the macros that take no arguments."""
    macros: dict[str, list[Token] | None] = {}
    branches: list[list[bool]] = []  # for each open `#if`, whether each branch so far was taken

    def expand(tokens: Sequence[Token], inside: tuple[str, ...] = ()) -> Iterator[Token]:
        for token in tokens:
            body = None if token in inside else macros.get(token)
            yield from [token] if body is None else expand(body, (*inside, token))

    def holds(word: str, test: str, line: int) -> bool:
        if word.endswith("def"):
            return (test.strip() in macros) == (word == "ifdef")
        test = re.sub(
            r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))",
            lambda m: f"{(m[1] or m[2]) in macros:d}",
            test,
        )
        return word == "else" or bool(evaluate(list(expand(tokenize(test, line))), lambda _: 0))

    held = ""
    for number, line in enumerate(text.split("\n"), 1):
        if line.endswith("\\"):
            held += line[:-1]
            continue
        line, held = held + line, ""
        word, rest = found.groups() if (found := _DIRECTIVE.match(line)) else (None, "")
        if word in ("if", "ifdef", "ifndef"):
            branches.append([])
        if word in ("if", "ifdef", "ifndef", "elif", "else"):
            reached = all(outer[-1] for outer in branches[:-1]) and not any(branches[-1])
            branches[-1].append(reached and holds(word, rest, number))
        elif word == "endif":
            branches.pop()
        elif not all(branch[-1] for branch in branches):
            continue
        elif word == "define":
            name, *body = tokenize(rest, number)
            macros[name] = None if re.match(r"\s*\w+\(", rest) else body
        elif word == "undef":
            macros.pop(rest.strip(), None)
        elif word is None:
            yield from expand(tokenize(line, number))


def _qualifiers(reader: Reader) -> dict[str, list[Token]]:
    """Consume qualifiers, those inside `layout(...)` among them, and return each one's value."""
    found: dict[str, list[Token]] = {}
    while reader.peek() in _QUALIFIERS or reader.peek() == "layout":
        word = reader.take()
        if word == "layout":
            found.update({item[0]: item[2:] for item in split(reader.enclosed("("))})
        else:
            found[word] = []
    return found


class _Module:
    def __init__(self) -> None:
        self.bindings: list[Binding] = []
        self.block = (1, 1, 1)
        self.shared_bytes = 0
        self._constants: dict[str, list[Token]] = {}
        self._structs: dict[str, list[Token]] = {}

    def declare(self, reader: Reader) -> None:
        """Consume one declaration."""
        said = _qualifiers(reader)
        head = reader.until(";", "{")
        body = reader.enclosed("{")
        if body and head[0] == "struct":
            self._structs[head[1]] = body
        elif said.keys() & {"buffer", "uniform"} and head:
            self._bind(said, head, body)
        elif "in" in said:
            x, y, z = (
                self._integer(said, f"local_size_{axis}", side)
                for axis, side in zip("xyz", self.block, strict=True)
            )
            self.block = x, y, z
        elif "const" in said:
            self._constants.update({item[0]: item[2:] for item in split(head[1:])})
        elif "shared" in said:
            self.shared_bytes += sum(
                model.round_up(t.size, 16) for _, t in self._variables(head, 1)
            )
        reader.accept(";")

    def _value_of(self, name: str) -> Any:
        if name == "gl_WorkGroupSize":
            return list(self.block)
        return evaluate(self._constants[name], self._value_of)

    def _integer(self, said: Mapping[str, list[Token]], name: str, default: int = 0) -> int:
        return int(evaluate(said[name], self._value_of)) if name in said else default

    def _bind(self, said: Mapping[str, list[Token]], head: list[Token], body: list[Token]) -> None:
        if not body:
            raise UnreadableError(
                f"{head[-1]} is a lone {head[0]}, but kernels here take only `buffer` and "
                "`uniform` blocks, as in layout(binding = 0) uniform Values { float a; };",
                head[0].line,
                certain=True,
            )
        kind: Kind
        if "buffer" in said:
            kind = "read-only-storage" if "readonly" in said else "storage"
        else:
            kind = "immediate" if "push_constant" in said else "uniform"
        std140 = "std140" in said or (kind == "uniform" and "std430" not in said)
        whole = self._struct(head[0], body, 16 if std140 else 1)
        group, number = self._integer(said, "set"), self._integer(said, "binding")
        self.bindings.append(Binding(str(head[0]), kind, whole, group, number))

    def _struct(self, name: str, body: Sequence[Token], least: int) -> Type:
        """`least` is the alignment of arrays, matrices and structs: 16 under std140."""
        members, end = [], 0
        for reader in map(Reader, split(body, ";")):
            _qualifiers(reader)
            for member, kind in self._variables(reader.until(), least):
                members.append(Member(member, kind, model.round_up(end, kind.alignment)))
                end = members[-1].offset + kind.size
        return model.struct(str(name), members, least)

    def _variables(self, tokens: Sequence[Token], least: int) -> Iterator[tuple[str, Type]]:
        reader = Reader(tokens)
        base = self._arrays(reader, self._type(reader.take(), least), least)
        for declarator in map(Reader, split(reader.until())):
            yield str(declarator.take()), self._arrays(declarator, base, least)

    def _arrays(self, reader: Reader, element: Type, least: int) -> Type:
        if reader.peek() != "[":
            return element
        length = reader.enclosed("[")
        count = int(evaluate(length, self._value_of)) if length else None
        element = self._arrays(reader, element, least)
        return model.array(f"{element.name}[{count or ''}]", element, count, alignment=least)

    def _type(self, word: Token, least: int) -> Type:
        name = str(word)
        if name in self._structs:
            return self._struct(name, self._structs[name], least)
        if name in _SCALARS:
            return model.scalar(name, _SCALARS[name])
        if shaped := _SHAPED.fullmatch(name):
            prefix, lanes, columns, rows = shaped.groups()
            component = model.scalar(_PREFIXES[prefix], _SCALARS[_PREFIXES[prefix]])
            column = model.vector(name, component, int(lanes or rows or columns))
            return model.matrix(name, column, int(columns), alignment=least) if columns else column
        raise UnreadableError(f"a kernel cannot take a {name}", word.line)
