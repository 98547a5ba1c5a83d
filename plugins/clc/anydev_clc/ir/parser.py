"""Reads IR as LLVM prints it. It checks nothing, since clang or LLVM wrote the text."""

from __future__ import annotations

import re

from anydev.plugin import CompileError
from anydev_clc.ir import types
from anydev_clc.ir.model import (
    BINARY,
    CASTS,
    COMPARISONS,
    NAME,
    Block,
    Function,
    Global,
    Instruction,
    readable,
    unquote,
)
from anydev_clc.ir.primitives import without_effects
from anydev_clc.ir.types import I1, VOID, Type, Value, lazy

_TOKEN = re.compile(r'[%@c!]?"[^"]*"|addrspace\(\d+\)|[-+]s?nan\(\w+\)|[-+\w$.%@!#]+|\S')
_DEFINITION = re.compile(rf"^define [^@\n]*(@{NAME}).*\n(?:.*\n)*?}}$", re.MULTILINE)
_VARIABLE = re.compile(
    rf"^(@{NAME}) = ((?:\w+(?:\([^)\n]*\))? )*?(?:global|constant) )(.*)", re.MULTILINE
)
# A variable's type ends before the first number of a table, which may be very long.
_BEFORE_TABLE = re.compile(r'(?:%"[^"]*"|(?! \[(?!\d+ x )| c").)*')
_STRUCT = re.compile(rf"^(%{NAME}) = type (.*)", re.MULTILINE)
_METADATA = re.compile(r"^(!\d+) = (?:distinct )?(.*)", re.MULTILINE)
_ATTACHMENTS = re.compile(r"(, ![\w.]+ !\d+)+$")
_LABEL = re.compile(rf"({NAME}):")
# Debug records, which no pass reads, and the line breaks within a switch.
_SKIPPED = re.compile(r"\n(?: +#dbg.*|(?=    |  \]))")
_OPENING = {"(": ")", "[": "]", "{": "}", "<": ">"}
_SIMPLE = {t.text: t for t in (types.HALF, types.FLOAT, types.DOUBLE, VOID)}
_RARE_FLOATS = ("bfloat", "x86_fp80", "fp128", "ppc_fp128")
_TYPE_STARTS = {*_SIMPLE, *_RARE_FLOATS, "ptr", "<", "[", "{", "label", "metadata", ""}
_EXPRESSIONS = CASTS | {"getelementptr", "add", "sub", "xor", "splat"}
_LITERALS = {"true", "false", "null", "undef", "poison", "zeroinitializer"}


class Node(dict[str, str]):
    """The fields of a node of debug information. One that LLVM left out reads as empty."""

    def __missing__(self, field: str) -> str:
        return ""

    def bytes(self, field: str) -> int:
        """Read a size, offset or alignment, which LLVM gives in bits."""
        return int(self[field] or 0) // 8


class Module:
    """A module's text, whose parts are read when asked for.

    A type that the passes cannot lay out, such as `fp128`, raises `CompileError`. With `any_type`
    it is read as a `Type` that has only its text.
    """

    def __init__(self, text: str, *, any_type: bool = False) -> None:
        self.any_type = any_type
        self.definitions = {match[1]: match[0] for match in _DEFINITION.finditer(text)}
        """Each function's text by name. Replace an entry to edit the module."""
        self.header = _DEFINITION.sub("", text)
        """All but the functions."""
        self._bodies: dict[str, str] = dict(_STRUCT.findall(self.header))
        self._structs: dict[str, Type] = {}
        self._items: dict[str, list[str]] = {}

    def __str__(self) -> str:
        return "\n".join([self.header, *self.definitions.values(), ""])

    def string(self, data: bytes, space: int = 0) -> Value:
        """The address of a constant C string, which is added to the module unless it is there."""
        import hashlib  # Few kernels need it, and a first compile waits for the worker's imports.

        name = f"@anydev.string.{space}.{hashlib.sha256(data).hexdigest()[:20]}"
        if f"\n{name} = " not in self.header:
            text = "".join(f"\\{byte:02X}" for byte in data + b"\0")
            kind = types.array(types.I8, len(data) + 1)
            self.header += f'\n{name} = private addrspace({space}) constant {kind} c"{text}"\n'
        return Value(types.pointer(space), name)

    def type(self, text: str) -> Type:
        """Read the type that `text` starts with."""
        return _Cursor(text, self).type()

    def copied(self, passing: str) -> Type | None:
        """The type that an argument with these attributes is a copy of, if it is `byval`."""
        found = re.search(r"byval \( (.*)", passing)
        return self.type(found[1]) if found else None

    def struct(self, name: str) -> Type:
        if name not in self._structs:
            body = self.type(self._bodies[name])
            self._structs[name] = types.struct(body.members, body.packed, name)
        return self._structs[name]

    def private_bytes(self, name: str, aggregates: bool = False) -> int:
        """The size of a function's own variables, or only of its arrays and structs."""
        pattern = r" = alloca ([\[%].*)" if aggregates else r" = alloca (.*)"
        kinds = re.findall(pattern, self.definitions.get(name, ""))
        return sum(self.type(kind).size for kind in kinds)

    @lazy
    def variables(self) -> dict[str, Global]:
        return self.read_variables()

    def read_variables(self, having: str = "") -> dict[str, Global]:
        """Read the global variables, or those with a word such as `addrspace(3)` in the prefix."""
        found = {}
        for name, prefix, rest in _VARIABLE.findall(self.header):
            if having not in prefix:
                continue
            head, aligned = _BEFORE_TABLE.match(rest), re.search(r", align (\d+)(, !.*)?$", rest)
            kind = self.type(head[0] if head else rest)
            space = re.search(r"addrspace\((\d+)\)", prefix)
            address = Value(types.pointer(int(space[1]) if space else 0), name)
            initializer = rest[len(kind.text) : aligned.start() if aligned else None].strip()
            alignment, metadata = (int(aligned[1]), aligned[2] or "") if aligned else (1, "")
            found[name] = Global(address, kind, alignment, prefix, initializer, metadata)
        return found

    def variables_in(self, function: Function) -> list[Global]:
        """The global variables that are operands in a function."""
        used = function.used_names()
        return [variable for name, variable in self.variables.items() if name in used]

    @lazy
    def without_effects(self) -> set[str]:
        """The functions that are known to have no effect, except through their pointers."""
        return without_effects(self.header, self.definitions)

    @lazy
    def _metadata(self) -> dict[str, str]:
        return dict(_METADATA.findall(self.header))

    def attachment(self, text: str, kind: str) -> str:
        """The node that `text` attaches as `!kind`, or an empty string."""
        match = re.search(rf"!{kind} (!\d+)", text)
        return match[1] if match else ""

    def items(self, node: str) -> list[str]:
        """The items of a metadata tuple: numbers, strings and other nodes, all as text."""
        if node not in self._items:
            found = re.findall(r'!"[^"]*"|!\d+|null|(?<= )-?\d+', self._metadata.get(node, ""))
            self._items[node] = [readable(i) if '"' in i else i for i in found]
        return self._items[node]

    def fields(self, node: str) -> Node:
        found = re.findall(r'(\w+): ("[^"]*"|[^,)]*)', self._metadata.get(node, ""))
        return Node({key: unquote(value).decode(errors="replace") for key, value in found})

    def source_line(self, instruction: Instruction) -> str:
        """The file and line of an instruction, or of the nearest call around it that has one."""
        location = self.fields(self.attachment(instruction.metadata, "dbg"))
        while location["line"] == "0" and "inlinedAt" in location:
            location = self.fields(location["inlinedAt"])
        scope = self.fields(location["scope"])
        name = self.fields(scope["file"]).get("filename", "?")
        return f"{name[-300:]}:{location.get('line', '?')}"

    def head(self, function: str) -> str:
        """The first line of a function's definition."""
        text = self.definitions[function]
        return text[: text.index("\n")]

    def prefix(self, function: str) -> str:
        """What comes before a function's name: linkage, convention and return type."""
        return self.head(function).removeprefix("define ").partition(function)[0]

    def set_head(self, function: str, head: str) -> None:
        self.definitions[function] = self.definitions[function].replace(
            self.head(function), head, 1
        )

    def function(self, name: str, *, body: bool = True) -> Function:
        """Read a function. With `body`, its blocks must all have names."""
        prefix, _, rest = self.head(name).removeprefix("define ").partition(name)
        cursor = _Cursor(rest, self)
        parameters, passing = cursor.arguments()
        suffix = " ".join(cursor.tokens[cursor.at : -2])
        function = Function(name, parameters, {}, passing, prefix, suffix, "..." in cursor.tokens)
        if body:
            for line in _SKIPPED.sub("", self.definitions[name]).split("\n")[1:-1]:
                if label := _LABEL.match(line):
                    block = function.blocks[f"%{label[1]}"] = Block(f"%{label[1]}", [])
                elif line:
                    block.instructions.append(self.instruction(line))
        return function

    def result(self, function: str) -> tuple[str, Type]:
        """Read a function's return type, and the linkage, convention and attributes before it."""
        cursor = _Cursor(self.prefix(function), self)
        return " ".join(cursor.words()), cursor.type()

    def instruction(self, line: str) -> Instruction:
        attachments = _ATTACHMENTS.search(line) if "!" in line else None
        if not attachments:
            return _Cursor(line, self).instruction()
        instruction = _Cursor(line[: attachments.start()], self).instruction()
        instruction.metadata = attachments[0]
        return instruction

    def expression(self, constant: Value) -> Instruction | None:
        """The unnamed instruction that computes a constant expression; None for other values."""
        head, bracket, rest = constant.name.partition(" ( ")
        if not bracket or head.split()[0] not in _EXPRESSIONS - {"splat"}:
            return None
        if head.split()[0] in BINARY:
            left, right = _Cursor(rest, self).values()
            return Instruction(head.split()[0], type=left.type, operands=[left, right])
        return self.instruction(f"{head} {rest[:-1]}")

    def scalars(self, constant: Value) -> list[Value]:
        """The scalars that make up a constant vector, array or struct."""
        kind, text = constant
        if not kind.members:
            return [constant]
        if text in _LITERALS:
            return [Value(scalar, text) for scalar in kind.scalars]
        if text.startswith('c"'):
            return [Value(kind.element, str(byte)) for byte in unquote(text[1:])]
        inside = re.sub(r"^(splat \(|< ?\{|[<\[{])", "", text)
        members = [s for member in _Cursor(inside, self).values() for s in self.scalars(member)]
        return members * kind.length if text.startswith("splat") else members


class _Cursor:
    """A position in one line's tokens."""

    def __init__(self, text: str, module: Module) -> None:
        self.tokens: list[str] = [*_TOKEN.findall(text), ""]
        self.at = 0
        self.module = module

    def take(self) -> str:
        self.at += 1
        return self.tokens[self.at - 1]

    def accept(self, token: str) -> bool:
        if self.tokens[self.at] != token:
            return False
        self.at += 1
        return True

    def bracketed(self) -> str:
        """Take one token, or a whole group if it opens one."""
        start, closing = self.at, _OPENING.get(self.take())
        while closing and not self.accept(closing):
            self.bracketed()
        return " ".join(self.tokens[start : self.at])

    def at_type(self) -> bool:
        token = self.tokens[self.at]
        return token in _TYPE_STARTS or token[0] == "%" or (token[0] == "i" and token[1:].isdigit())

    def words(self) -> tuple[str, ...]:
        """Take all that comes before the next type."""
        found = []
        while not self.at_type():
            found.append(self.bracketed())
        return tuple(found)

    def type(self) -> Type:
        token = self.take()
        if token in _SIMPLE:
            return _SIMPLE[token]
        if token == "ptr":
            spaced = self.tokens[self.at].startswith("addrspace(")
            return types.pointer(int(self.take()[len("addrspace(") : -1]) if spaced else 0)
        if token[0] == "i":
            return types.integer(int(token[1:]))
        if token[0] == "%":
            return self.module.struct(token)
        if token == "{" or (token == "<" and self.accept("{")):
            members = []
            while not self.accept("}"):
                members.append(self.type())
                self.accept(",")
            return types.struct(tuple(members), token == "<" and self.accept(">"))
        if token == "<" and self.tokens[self.at] == "vscale":
            self.at -= 1
            return Type("other", self.bracketed())
        if token in ("<", "["):
            length, _, element, _ = int(self.take()), self.take(), self.type(), self.take()
            return (types.vector if token == "<" else types.array)(element, length)
        if token in ("label", "metadata", "opaque") or self.module.any_type:
            return Type("other", token)
        raise CompileError(f"A kernel cannot use a type like LLVM's {token!r}.")

    def name(self) -> str:
        if self.tokens[self.at] not in _EXPRESSIONS:
            return self.bracketed()
        start = self.at
        self.at = self.tokens.index("(", start)
        return " ".join([*self.tokens[start : self.at], self.bracketed()])

    def value(self) -> Value:
        return Value(self.type(), self.name())

    def values(self) -> list[Value]:
        found = [self.value()]
        while self.accept(","):
            if not self.at_type():
                self.at -= 1
                break
            found.append(self.value())
        return found

    def arguments(self) -> tuple[list[Value], list[str]]:
        """Read a bracketed list of values with their attributes."""
        values, passing = [], []
        self.take()
        while not self.accept(")"):
            if self.accept("..."):
                continue
            kind, words = self.type(), []
            while self.tokens[self.at] not in (",", ")"):
                words.append(self.name())
            values.append(Value(kind, words.pop()))
            passing.append(" ".join(words))
            self.accept(",")
        return values, passing

    def instruction(self) -> Instruction:
        name = ""
        if self.tokens[1] == "=":
            name, self.at = self.tokens[0], 2
        if self.tokens[self.at] in ("tail", "notail", "musttail"):
            self.at += 1
        found = Instruction(self.take(), name)
        found.flags = self.words()
        if self.tokens[self.at]:
            self._operands(found)
        rest = [token for token in self.tokens[self.at : -1] if token[0] != "#"]
        found.suffix = "".join(token if token == "," else f" {token}" for token in rest)
        if found.type is VOID and found.op != "call":
            found.type = _result_type(found)
        return found

    def _operands(self, found: Instruction) -> None:
        op = found.op
        if op in BINARY or op in COMPARISONS:
            left, _ = self.value(), self.take()
            found.operands = [left, Value(left.type, self.name())]
        elif op in CASTS:
            found.operands, _, found.type = [self.value()], self.take(), self.type()
        elif op == "load":
            found.type, _, found.operands = self.type(), self.take(), self.values()
        elif op == "getelementptr":
            found.source, _, found.operands = self.type(), self.take(), self.values()
        elif op == "alloca":
            found.source, found.type = self.type(), types.POINTER
        elif op == "phi":
            found.type = self.type()
            while self.accept("["):
                value, _, label, _ = self.name(), self.take(), self.take(), self.take()
                found.operands.append(Value(found.type, value))
                found.labels.append(label)
                self.accept(",")
        elif op == "call":
            found.type = self.type()
            if self.tokens[self.at] == "(":
                found.signature = self.bracketed()
            start = self.at
            self.at = self.tokens.index("(", start)
            found.callee = " ".join(self.tokens[start : self.at])
            found.operands, passing = self.arguments()
            found.passing = tuple(passing)
            if found.name and all(v.type.element.kind in ("int", "float") for v in found.operands):
                found.pure_call = found.callee in self.module.without_effects
        elif op in ("br", "switch"):
            values = self.values()
            if self.accept("["):
                while not self.accept("]"):
                    values += self.values()
            found.operands = [value for value in values if value.type.text != "label"]
            found.labels = [value.name for value in values if value.type.text == "label"]
        elif not self.accept("void"):
            found.operands = self.values()


def _result_type(instruction: Instruction) -> Type:
    op, operands = instruction.op, instruction.operands
    if op in ("store", "br", "switch", "ret", "fence", "unreachable"):
        return VOID
    first = operands[0].type
    if op in COMPARISONS:
        return types.vector(I1, first.length) if first.kind == "vector" else I1
    if op in ("select", "atomicrmw"):
        return operands[1].type
    if op == "cmpxchg":
        return types.struct((operands[1].type, I1))
    if op == "extractelement":
        return first.element
    if op == "shufflevector":
        return types.vector(first.element, operands[2].type.length)
    if op == "extractvalue":
        for index in instruction.suffix.split(",")[1:]:
            first = first.member(int(index))
    return first
