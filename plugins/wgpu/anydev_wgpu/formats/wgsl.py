"""Reads WGSL: its declarations, and which of them each entry point uses."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from anydev_wgpu.formats import limits, model, zeroing
from anydev_wgpu.formats.limits import UnreadableError
from anydev_wgpu.formats.model import Binding, Entry, Kind, Member, Shader, Type
from anydev_wgpu.formats.tokens import Reader, Token, evaluate, split, tokenize, without_comments

_SCALARS = {
    "f16": "f2", "f32": "f4", "f64": "f8", "i16": "i2", "i32": "i4", "i64": "i8", "u16": "u2",
    "u32": "u4", "u64": "u8", "bool": "u4",
}  # fmt: skip
_SUFFIXES = {"f": "f32", "h": "f16", "i": "i32", "u": "u32"}
_SHAPED = re.compile(r"(?:vec|mat([234])x)([234])([fhiu]?)")
_BARRIERS = {"workgroupBarrier", "storageBarrier"}


@dataclass(eq=False)
class _Declaration:
    keyword: str
    name: Token
    attributes: dict[str, list[Token]]
    space: list[Token] = field(default_factory=list)  # a variable's, with its access
    type: list[Token] = field(default_factory=list)  # or a function's parameters
    body: list[Token] = field(default_factory=list)  # or a value
    opening: int = 0  # the offset of the bracket after a function's name


def prepare(text: str, defines: Mapping[str, str]) -> Shader:
    """Declare each define that the text uses but does not declare, after its last line."""
    tokens = tokenize(without_comments(text, nested=True))
    declared, used = _declarations(tokens), set(tokens)
    first = text.count("\n") + 1
    added = []
    values = " ".join(value for name, value in defines.items() if name in used)
    used.update(re.findall(r"\w+", values))  # one define may name another
    unused = tuple(
        f"the define {n} is ignored: the source never names it" for n in defines if n not in used
    )
    for name, value in defines.items():
        if name in declared and declared[name].keyword != "override":
            raise UnreadableError(
                f"cannot define {name}, which the source declares. Declare it with `override`, "
                "or not at all",
                declared[name].name.line,
                certain=True,
            )
        if name not in declared and name in used:
            if re.search(r"[;{}]|//|/\*", value):
                raise UnreadableError(
                    f"the value of {name} must be one expression or type", certain=True
                )
            added.append(f"{'alias' if _is_type(value, declared) else 'const'} {name} = {value};\n")
    return Shader(text + "".join(added), inserted=range(first, first + len(added)), ignored=unused)


def read(prepared: Shader, defines: Mapping[str, str]) -> Shader:
    """Find the compute entry points. A define gives its value to the override of that name."""
    assert isinstance(prepared.code, str)
    declared = _declarations(tokenize(without_comments(prepared.code, nested=True)))
    module = _Module(declared)
    constants = {}
    for name in defines.keys() & {n for n, d in declared.items() if d.keyword == "override"}:
        override = declared[name]
        override.body = tokenize(defines[name], override.name.line)
        key = module.attribute(override.attributes, "id") if "id" in override.attributes else name
        constants[str(key)] = float(module.value_of(name))
    functions = [d for d in declared.values() if "compute" in d.attributes]
    limits.check(len(functions), limits.ENTRIES, "kernels")
    entries = tuple(map(module.entry, functions))
    limits.check_inlined(module.bodies, [entry.name for entry in entries])
    code = prepared.code
    for entry in reversed(entries):  # so that each edit leaves the earlier offsets as they are
        code = module.with_zeroing(code, entry)
    return replace(prepared, code=code, entries=entries, constants=dict(sorted(constants.items())))


def _is_type(value: str, declared: Mapping[str, _Declaration]) -> bool:
    head = value.partition("<")[0].strip()
    if head in declared:
        return declared[head].keyword in ("struct", "alias")
    named = head in _SCALARS or head in ("array", "atomic") or _SHAPED.fullmatch(head)
    return bool(named) and not value.rstrip().endswith(")")


def _attributes(reader: Reader) -> dict[str, list[Token]]:
    found: dict[str, list[Token]] = {}
    while reader.accept("@"):
        name = reader.take()
        found[name] = reader.enclosed("(")
    return found


def _declarations(tokens: Sequence[Token]) -> dict[str, _Declaration]:
    reader = Reader(tokens)
    found: dict[str, _Declaration] = {}
    while reader:
        attributes, keyword = _attributes(reader), reader.take()
        if keyword in ("fn", "struct"):
            item = _Declaration(keyword, reader.take(), attributes)
            if keyword == "fn":
                item.opening, item.type = reader.take().offset, reader.until(")")
            reader.until("{")
            item.body = reader.enclosed("{")
        elif keyword in ("var", "const", "override", "alias"):
            space = reader.enclosed("<")
            item = _Declaration(keyword, reader.take(), attributes, space)
            item.type = reader.until("=", ";")[1:]
            item.body = reader.until(";")[1:]
        else:
            if keyword != ";":
                reader.until(";")
            continue
        found[item.name] = item
    return found


def _free_names(function: _Declaration) -> Iterator[str]:
    """Yield the names in a function that no parameter or local declaration hides."""
    scopes: list[set[str]] = [set()]
    for parameter in map(Reader, split(function.type)):
        _attributes(parameter)
        scopes[0].add(parameter.take())
    loops: list[int] = []  # the depth of each `for`, whose scope ends with its body
    previous, declaring = "", ""
    reader = Reader(function.body)
    while reader:
        _attributes(reader)
        token = reader.take()
        if token in ("let", "var", "const"):
            reader.enclosed("<")
            declaring = reader.take()
        elif token == ";":
            scopes[-1].add(declaring)  # not before: its own value may use the name that it hides
            declaring = ""
        elif token in ("{", "for"):
            scopes.append(set())
            loops += [len(scopes)] * (token == "for")
            limits.check(len(scopes), limits.BRACKETS, "nested scopes", token.line)
        elif token == "}":
            scopes.pop()
            if loops and loops[-1] == len(scopes):
                del loops[-1], scopes[-1]
        elif previous != "." and token.isidentifier():
            limits.spend(len(scopes) // 8)
            if not any(token in scope for scope in scopes):
                yield token
        previous = token


class _Module:
    def __init__(self, declared: dict[str, _Declaration]) -> None:
        self._declared = declared
        self.bodies: dict[str, tuple[int, Counter[str]]] = {}  # tokens, and what they name
        self.value_of = cache(self._evaluate)
        self._declared_type = cache(self._lay_out)
        self._local_types = cache(self._find_local_types)

    def _evaluate(self, name: str) -> Any:
        item = self._declared[name]
        if not item.body:
            raise UnreadableError(
                f"override {name} has no value: give it one, as in defines={{'{name}': 1}}",
                item.name.line,
            )
        with limits.nested_lookup():
            value = evaluate(item.body, self.value_of)
        return float(value) if item.type in (["f32"], ["f16"]) else value

    def attribute(self, attributes: Mapping[str, list[Token]], name: str) -> int:
        return self._integer(split(attributes[name])[0]) if name in attributes else 0

    def entry(self, function: _Declaration) -> Entry:
        names = self._reached(function)
        variables = self._declarations_among(names, "var")
        private = [d.type or d.body for d in variables if d.space[:1] == ["private"]]
        functions = [function, *self._declarations_among(names, "fn")]
        local = [kind for each in functions for kind in self._local_types(each)]
        limits.spend(5 * len(functions) + len(local))
        model.check_private([*local, *self._leading_types(private)])
        block = tuple(map(self._block_side, split(function.attributes["workgroup_size"])))
        shared = self._shared(function)
        others = [d for d in variables if d.space[:1] not in (["workgroup"], ["private"])]
        shared_bytes = None
        if all(isinstance(side, int) for side in block):
            shared_bytes = sum(model.round_up(self._type(d.type).size, 16) for d in shared)
        return Entry(
            str(function.name),
            model.in_order(map(self._binding, others)),
            (*block, 1, 1)[:3],
            bool(shared or names & _BARRIERS),
            shared_bytes,
        )

    def _declarations_among(self, names: set[str], keyword: str) -> list[_Declaration]:
        found = (d for d in map(self._declared.get, names) if d and d.keyword == keyword)
        return sorted(found, key=lambda d: d.name.offset)

    def _find_local_types(self, function: _Declaration) -> list[Type]:
        """List the types of a function's variables, where they are spelt or constructed."""
        reader, declarations = Reader(function.body), []
        while reader:
            if reader.take() in ("var", "let"):
                reader.enclosed("<")
                declarations.append(reader.until(";")[2:])
        return self._leading_types(declarations)

    def _leading_types(self, declarations: list[list[Token]]) -> list[Type]:
        """List the array or struct type that each begins with, unless only wgpu can read it."""
        found = []
        for tokens in filter(None, declarations):
            item = self._declared.get(tokens[0])
            is_type = item.keyword in ("struct", "alias") if item else tokens[:2] == ["array", "<"]
            if is_type:
                with limits.skip_if_unknown():
                    found.append(self._type(Reader(tokens).until("(", "=")))
        return found

    def with_zeroing(self, code: str, entry: Entry) -> str:
        """Make an entry point zero its workgroup memory first. No line moves."""
        function = self._declared[entry.name]
        if entry.block_is_open or not entry.shared_bytes:
            return code
        limits.spend(len(code) // 1024)
        name, index = f"anydev_zero_{entry.name}", self._index_in(function.type)
        start, parameters = function.body[0].offset, function.opening + 1
        added = "" if index else "@builtin(local_invocation_index) anydev_item: u32, "
        call = f"{name}({index or 'anydev_item'}); "
        variables = {str(d.name): self._type(d.type) for d in self._shared(function)}
        helper = zeroing.function(name, variables, math.prod(map(int, entry.block)))
        return f"{code[:parameters]}{added}{code[parameters:start]}{call}{code[start:]}{helper}"

    def _index_in(self, fields: Sequence[Token]) -> str:
        """Name the parameter, or its member, that holds the work-item's index in its block."""
        for reader in map(Reader, split(fields)):
            attributes, name = _attributes(reader), reader.take()
            if attributes.get("builtin", [])[:1] == ["local_invocation_index"]:
                return name
            if not attributes:  # only a struct of built-ins has none
                struct = self._declared[self._type(reader.until()[1:]).name]
                with limits.nested_lookup():
                    if member := self._index_in(struct.body):
                        return f"{name}.{member}"
        return ""

    def _shared(self, function: _Declaration) -> list[_Declaration]:
        variables = self._declarations_among(self._reached(function), "var")
        return [d for d in variables if d.space[:1] == ["workgroup"]]

    def _integer(self, tokens: Sequence[Token]) -> int:
        return int(evaluate(tokens, self.value_of))

    def _block_side(self, tokens: Sequence[Token]) -> int | str:
        item = self._declared.get(tokens[0])
        unset = len(tokens) == 1 and item and item.keyword == "override" and not item.body
        return str(tokens[0]) if unset else self._integer(tokens)

    def _reached(self, entry: _Declaration) -> set[str]:
        names: set[str] = set()
        waiting = [entry]
        while waiting:
            function = waiting.pop()
            if function.name not in self.bodies:
                self.bodies[function.name] = len(function.body), Counter(_free_names(function))
            _, named = self.bodies[function.name]
            limits.spend(50 + len(named))
            fresh = {name for name in named if name not in names}
            names |= fresh
            waiting += self._declarations_among(fresh, "fn")
        return names

    def _binding(self, variable: _Declaration) -> Binding:
        kind: Kind
        match variable.space:
            case ["storage", *access]:
                kind = "storage" if "read_write" in access else "read-only-storage"
            case ["uniform", *_]:
                kind = "uniform"
            case ["immediate", *_]:
                kind = "immediate"
            case _:
                raise UnreadableError(
                    f"{variable.name} is a {''.join(variable.type)}, but kernels here take only "
                    "storage buffers, uniforms and immediates",
                    variable.name.line,
                )
        group, number = (self.attribute(variable.attributes, a) for a in ("group", "binding"))
        return Binding(str(variable.name), kind, self._type(variable.type), group, number)

    @limits.nested_lookup()
    def _type(self, tokens: Sequence[Token]) -> Type:
        reader, name = Reader(tokens), "".join(tokens).replace(",", ", ")
        head = reader.take()
        args = split(tokens[2:-1])
        if head in self._declared:
            return self._declared_type(self._declared[head])
        if head in _SCALARS:
            return model.scalar(name, _SCALARS[head])
        if head == "atomic":
            return replace(self._type(args[0]), name=name)
        if head == "array":
            count = self._integer(args[1]) if args[1:] else None
            return model.array(name, self._type(args[0]), count)
        if shaped := _SHAPED.fullmatch(head):
            columns, lanes, suffix = shaped.groups()
            component = self._type(tokenize(_SUFFIXES[suffix]) if suffix else args[0])
            column = model.vector(name, component, int(lanes))
            return model.matrix(name, column, int(columns)) if columns else column
        raise UnreadableError(f"a kernel cannot take a {name}", head.line)

    def _lay_out(self, item: _Declaration) -> Type:
        if item.keyword == "alias":
            return self._type(item.body)
        members, end, strictest = [], 0, 1
        for reader in map(Reader, split(item.body)):
            attributes, name = _attributes(reader), reader.take()
            member = self._type(reader.until()[1:])
            alignment = self.attribute(attributes, "align") or member.alignment
            members.append(Member(str(name), member, model.round_up(end, alignment)))
            end = members[-1].offset + (self.attribute(attributes, "size") or member.size)
            strictest = max(strictest, alignment)
        return model.struct(str(item.name), members, strictest, end)
