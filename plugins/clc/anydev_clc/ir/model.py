"""Modules, functions, blocks and instructions, each of which prints as LLVM IR."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from anydev_clc.ir.types import VOID, Type, Value, array

BINARY = frozenset(
    {"add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"}
    | {"fadd", "fsub", "fmul", "fdiv", "frem"}
)
DIVISIONS = frozenset({"udiv", "sdiv", "urem", "srem"})
COMPARISONS = frozenset({"icmp", "fcmp"})
CASTS = frozenset(
    {"trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"}
    | {"ptrtoint", "inttoptr", "bitcast", "addrspacecast"}
)
LANEWISE = BINARY | COMPARISONS | CASTS - {"bitcast"} | {"select", "fneg", "freeze"}
"""Operations that work on each element of a vector by itself."""
PURE = LANEWISE | {
    *("bitcast", "getelementptr", "extractelement", "insertelement", "shufflevector"),
    *("extractvalue", "insertvalue"),
}
NAME = r'(?:"[^"]*"|[-\w$.]+)'
"""The pattern of a name, after its `%` or `@`."""


@dataclass(eq=False, slots=True)
class Instruction:
    """One instruction.

    Attributes:
        op: Its opcode.
        name: Its result's name; empty if it has none.
        type: Its result's type.
        operands: The values that it reads. A switch has its condition, then its cases.
        flags: The words after the opcode: wrap and fast-math flags, a predicate, `volatile`.
        labels: A terminator's targets (a switch's default first), or a phi's predecessors.
        source: The type that `getelementptr` steps over, or that `alloca` makes room for.
        callee: What a call calls.
        signature: A variadic callee's parameter list.
        passing: Each argument's attributes in a call, such as `byval`.
        suffix: What follows the operands: an ordering, an alignment, a field's index.
        metadata: Its attachments, such as `, !dbg !7`.
        pure_call: It is a call that passes only numbers to a function known to have no effects.
    """

    op: str
    name: str = ""
    type: Type = VOID
    operands: list[Value] = field(default_factory=list)
    flags: tuple[str, ...] = ()
    labels: list[str] = field(default_factory=list)
    source: Type = VOID
    callee: str = ""
    signature: str = ""
    passing: tuple[str, ...] = ()
    suffix: str = ""
    metadata: str = ""
    pure_call: bool = False

    @property
    def value(self) -> Value:
        return Value(self.type, self.name)

    @property
    def alignment(self) -> int:
        return int(self.suffix.rpartition("align ")[2] or 1)

    @property
    def location(self) -> str:
        """The part of `metadata` that says where it is in the source."""
        return "".join(re.findall(r", !dbg !\d+", self.metadata))

    @property
    def intrinsic(self) -> str:
        """`fma` for a call of `llvm.fma.f32`; empty for anything that is no intrinsic."""
        if not self.callee.startswith("@llvm."):
            return ""
        return re.sub(r"(\.(v\d+)?[ifp]\d+)*$", "", self.callee[len("@llvm.") :])

    @property
    def pure(self) -> bool:
        """Tell whether its result depends only on its operands, and it has no other effect."""
        return self.op in PURE or self.pure_call

    @property
    def plain_access(self) -> bool:
        """Tell whether it is a load or store that is neither atomic nor volatile."""
        return self.op in ("load", "store") and not self.flags

    @property
    def accessed(self) -> Type:
        """The type that a load or store moves."""
        return self.operands[0].type if self.op == "store" else self.type

    def copy(self, name: str, operands: list[Value]) -> Instruction:
        """Copy it without its metadata, five times as fast as `dataclasses.replace`."""
        what = (self.op, name, self.type, operands, self.flags, self.labels[:])
        how = (self.source, self.callee, self.signature, self.passing, self.suffix)
        return Instruction(*what, *how, pure_call=self.pure_call)

    def __str__(self) -> str:
        text = " ".join((self.op, *self.flags, self._body())) + self.suffix + self.metadata
        return f"{self.name} = {text}" if self.name else text

    def _body(self) -> str:
        op, operands = self.op, self.operands
        if op in BINARY or op in COMPARISONS:
            return f"{operands[0]}, {operands[1].name}"
        if op in CASTS:
            return f"{operands[0]} to {self.type}"
        if op == "phi":
            pairs = zip(operands, self.labels, strict=True)
            return f"{self.type} " + ", ".join(f"[{v.name}, {label}]" for v, label in pairs)
        if op == "call":
            passing = self.passing or ("",) * len(operands)
            arguments = (f"{v.type} {a} {v.name}" for v, a in zip(operands, passing, strict=True))
            return f"{self.type} {self.signature} {self.callee}({', '.join(arguments)})"
        if op == "switch":
            cases = zip(operands[1:], self.labels[1:], strict=True)
            table = " ".join(f"{case}, label {label}" for case, label in cases)
            return f"{operands[0]}, label {self.labels[0]} [{table}]"
        if op == "ret" and not operands:
            return "void"
        first = {"load": self.type, "getelementptr": self.source, "alloca": self.source}.get(op)
        words = [first.text] if first else []
        return ", ".join([*words, *map(str, operands), *(f"label {to}" for to in self.labels)])


@dataclass(eq=False, slots=True)
class Block:
    """A basic block. Its label starts with `%`."""

    label: str
    instructions: list[Instruction]

    @property
    def terminator(self) -> Instruction:
        return self.instructions[-1]

    @property
    def phis(self) -> list[Instruction]:
        return [instruction for instruction in self.instructions if instruction.op == "phi"]


@dataclass(eq=False)
class Function:
    """A function's definition.

    Attributes:
        name: Its name, with the `@`.
        parameters: Its parameters.
        blocks: Its blocks by label, the entry first.
        passing: Each parameter's attributes.
        prefix: What comes between `define` and the name: linkage, convention and return type.
        suffix: What follows the parameters: attributes and metadata.
        variadic: Its parameters end with `...`.
    """

    name: str
    parameters: list[Value]
    blocks: dict[str, Block]
    passing: list[str]
    prefix: str
    suffix: str = ""
    variadic: bool = False
    _made: int = 0

    @property
    def entry(self) -> Block:
        return next(iter(self.blocks.values()))

    def instructions(self, labels: Iterable[str] | None = None) -> Iterator[Instruction]:
        """List the instructions of all blocks, or of those with these labels."""
        for label in self.blocks if labels is None else labels:
            yield from self.blocks[label].instructions

    def used_names(self) -> set[str]:
        return {value.name for each in self.instructions() for value in each.operands}

    def fresh(self) -> str:
        """A new name. None of clang's starts with a hyphen."""
        self._made += 1
        return f"%-f{self._made}"

    def rename(self, names: Mapping[str, str]) -> None:
        """Make every use of a key in `names` a use of its value."""
        for instruction in self.instructions():
            if any(operand.name in names for operand in instruction.operands):
                instruction.operands = renamed(instruction.operands, names)

    def name_numbered(self, names: Mapping[str, str] | None = None) -> None:
        """Give names to numbered results, whose order is lost once blocks move. Also `rename`."""
        names = dict(names or {})
        for each in self.instructions():
            if each.name[1:].isdigit():
                names[each.name] = each.name = self.fresh()
        self.rename(names)

    def text_for_later(self, prefix: str) -> str:
        """Its text with a prefix on the fresh names, since a later reader starts those again."""
        return re.sub(r"(?m)(^|%)-f(?=\d)", rf"\1-{prefix}", str(self))

    def split(self, block: Block, index: int, label: str = "") -> Block:
        """Move a block's instructions from `index` on to a new block, to which it then jumps."""
        rest = Block(label or self.fresh(), block.instructions[index:])
        block.instructions[index:] = [Instruction("br", labels=[rest.label])]
        for target in rest.terminator.labels:
            for phi in self.blocks[target].phis:
                phi.labels = [rest.label if old == block.label else old for old in phi.labels]
        self.blocks[rest.label] = rest
        return rest

    def __str__(self) -> str:
        pairs = zip(self.parameters, self.passing, strict=True)
        parameters = ", ".join(f"{v.type} {passing} {v.name}" for v, passing in pairs)
        lines = [f"define {self.prefix} {self.name}({parameters}) {self.suffix} {{"]
        for block in self.blocks.values():
            lines.append(f"{block.label[1:]}:")
            lines += [f"  {instruction}" for instruction in block.instructions]
        return "\n".join([*lines, "}"])


@dataclass(frozen=True)
class Global:
    """A global variable.

    Attributes:
        value: Its address.
        prefix: What comes before its type: linkage, address space, `global` or `constant`.
        initializer: The text of its first value.
        metadata: Its attachments.
    """

    value: Value
    type: Type
    alignment: int
    prefix: str
    initializer: str
    metadata: str


def renamed(values: Iterable[Value], names: Mapping[str, str]) -> list[Value]:
    """Replace each value whose name is a key in `names`."""
    return [Value(v.type, names[v.name]) if v.name in names else v for v in values]


def unquote(text: str) -> bytes:
    """The bytes of a name or string as LLVM prints it, with or without quotes."""
    escape = rb"\\([0-9A-Fa-f]{2}|\\)"
    data = text.strip('"').encode()
    return re.sub(escape, lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1], 16)]), data)


def readable(name: str) -> str:
    """A global's or local's name as the source spells it."""
    return unquote(name[1:]).decode(errors="replace") if "\\" in name else name[1:].strip('"')


def declared(text: str) -> list[str]:
    """The functions that a module's text declares without defining them."""
    return re.findall(rf"\ndeclare [^@\n]*(@{NAME})", text)


def substitute(text: str, replacements: Mapping[str, str]) -> str:
    """Replace pieces of IR everywhere but inside strings and quoted names."""
    pattern = "|".join(['"[^"\n]*"', *map(re.escape, replacements)])
    return re.sub(pattern, lambda match: replacements.get(match[0], match[0]), text)


def address_terms(gep: Instruction) -> tuple[int, list[tuple[Value, int]]]:
    """What a `getelementptr` adds: a constant, and other indices with the bytes per step."""
    fixed, terms, kind = 0, [], array(gep.source, 0)
    for index in gep.operands[1:]:
        if kind.kind == "struct":
            fixed, kind = fixed + kind.offsets[int(index.name)], kind.member(int(index.name))
            continue
        kind = kind.element
        if index.integer is None:
            terms.append((index, kind.size))
        else:
            fixed += index.integer * kind.size
    return fixed, terms


def alignment_of(passing: str) -> int:
    """The alignment of an argument's pointer."""
    aligned = re.search(r"align (\d+)", passing)
    return int(aligned[1]) if aligned else 1
