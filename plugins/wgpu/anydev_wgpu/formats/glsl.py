"""Reads a GLSL compute shader: its buffer and uniform blocks, and its local size."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from anydev_wgpu.formats import limits, model
from anydev_wgpu.formats.limits import UnreadableError
from anydev_wgpu.formats.model import Binding, Entry, Kind, Member, Shader, Type
from anydev_wgpu.formats.preprocessor import Preprocessed
from anydev_wgpu.formats.tokens import Reader, Token, evaluate, split, without_comments

_SCALARS = {
    "float": "f4", "double": "f8", "float16_t": "f2", "int": "i4", "uint": "u4", "bool": "u4",
}  # fmt: skip
_LANE_CODES = {"": "f4", "d": "f8", "f16": "f2", "i": "i4", "u": "u4", "b": "u4"}
_SHAPED = re.compile(r"(|d|f16|i|u|b)(?:vec([234])|mat([234])(?:x([234]))?)")
_QUALIFIERS = {
    "in", "buffer", "uniform", "shared", "const", "readonly", "writeonly", "restrict", "coherent",
    "volatile", "highp", "mediump", "lowp", "precise",
}  # fmt: skip
_DECLARATION_TOKENS = 32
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
    text = Preprocessed(prepared.code)
    module, reader = _Module(), Reader(text.tokens)
    while reader:
        module.declare(reader)
    model.check_private(module.private)
    limits.check_inlined(module.functions, ["main"])
    cooperative = bool(module.shared_bytes) or "barrier" in text.tokens
    bindings = model.in_order(module.bindings)
    entry = Entry("main", bindings, module.block, cooperative, module.shared_bytes)
    ignored = tuple(dict.fromkeys(f"#pragma {rest} is ignored" for rest in text.pragmas))
    return replace(prepared, entries=(entry,), ignored=ignored)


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
        self.private: list[Type] = []
        self.functions: dict[str, tuple[int, Counter[str]]] = {}
        self._value_of = cache(self._evaluate)
        self._type = cache(self._lay_out)
        self._constants: dict[str, list[Token]] = {}
        self._structs: dict[str, list[Token]] = {}

    def declare(self, reader: Reader) -> None:
        """Consume one declaration."""
        layout = _qualifiers(reader)
        head = reader.until(";", "{")
        body = reader.enclosed("{")
        if body and head[0] == "struct":
            self._structs[head[1]] = body
        elif layout.keys() & {"buffer", "uniform"} and head:
            self._bind(layout, head, body)
        elif "in" in layout:
            x, y, z = (
                self._integer(layout, f"local_size_{axis}", side)
                for axis, side in zip("xyz", self.block, strict=True)
            )
            self.block = x, y, z
            self._value_of.cache_clear()  # constants may depend on it
        elif "const" in layout:
            self._constants.update({item[0]: item[2:] for item in split(head[1:])})
        elif "shared" in layout:
            self.shared_bytes += sum(
                model.round_up(t.size, 16) for _, t in self._variables(head, 1)
            )
        else:
            self._code(head, body)
        reader.accept(";")

    def _code(self, head: list[Token], body: list[Token]) -> None:
        """Note the size of a function or of global variables, and the calls that it makes."""
        if body and "(" in head[2:]:
            name = head[head.index(Token("(")) - 1]
            size, named = self.functions.get(name, (0, Counter()))
            # A function that names itself calls an overload, and all of those count as one.
            named.update(word for word in body if word != name)
            self.functions[name] = size + len(body), named
        tokens = body or head
        for at, word in enumerate(tokens):
            starts = not at or tokens[at - 1] in (";", "{", "}")
            if starts and (word in self._structs or word in _SCALARS or _SHAPED.fullmatch(word)):
                with limits.skip_if_unknown():
                    declaration = Reader(tokens[at : at + _DECLARATION_TOKENS]).until(";")
                    self.private += [kind for _, kind in self._variables(declaration, 1)]

    def _evaluate(self, name: str) -> Any:
        if name == "gl_WorkGroupSize":
            return list(self.block)
        with limits.nested_lookup():
            return evaluate(self._constants[name], self._value_of)

    def _integer(self, layout: Mapping[str, list[Token]], name: str, default: int = 0) -> int:
        return int(evaluate(layout[name], self._value_of)) if name in layout else default

    def _bind(
        self, layout: Mapping[str, list[Token]], head: list[Token], body: list[Token]
    ) -> None:
        if not body:
            raise UnreadableError(
                f"{head[-1]} is a lone {head[0]}, but kernels here take only `buffer` and "
                "`uniform` blocks, as in layout(binding = 0) uniform Values { float a; };",
                head[0].line,
                certain=True,
            )
        kind: Kind
        if "buffer" in layout:
            kind = "read-only-storage" if "readonly" in layout else "storage"
        else:
            kind = "immediate" if "push_constant" in layout else "uniform"
        std140 = "std140" in layout or (kind == "uniform" and "std430" not in layout)
        whole = self._struct(str(head[0]), body, 16 if std140 else 1)
        group, number = self._integer(layout, "set"), self._integer(layout, "binding")
        self.bindings.append(Binding(whole.name, kind, whole, group, number))

    def _struct(self, name: str, body: Sequence[Token], least: int) -> Type:
        """Lay out a struct. Arrays, matrices and structs align to `least`: 16 under std140."""
        members, end = [], 0
        for reader in map(Reader, split(body, ";")):
            _qualifiers(reader)
            for member, kind in self._variables(reader.until(), least):
                members.append(Member(member, kind, model.round_up(end, kind.alignment)))
                end = members[-1].offset + kind.size
        return model.struct(name, members, least)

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
        with limits.nested_lookup():
            element = self._arrays(reader, element, least)
        return model.array(f"{element.name}[{count or ''}]", element, count, alignment=least)

    def _lay_out(self, word: Token, least: int) -> Type:
        name = str(word)
        if name in self._structs:
            with limits.nested_lookup():
                return self._struct(name, self._structs[name], least)
        if name in _SCALARS:
            return model.scalar(name, _SCALARS[name])
        if shaped := _SHAPED.fullmatch(name):
            prefix, lanes, columns, rows = shaped.groups()
            component = model.scalar(name, _LANE_CODES[prefix])
            column = model.vector(name, component, int(lanes or rows or columns))
            return model.matrix(name, column, int(columns), alignment=least) if columns else column
        raise UnreadableError(f"a kernel cannot take a {name}", word.line)
