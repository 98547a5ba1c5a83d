"""Reads SPIR-V for Vulkan. The numbers are those of the SPIR-V specification."""

from __future__ import annotations

import struct
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cache

from anydev_wgpu.formats import limits, model
from anydev_wgpu.formats.limits import UnreadableError
from anydev_wgpu.formats.model import Binding, Entry, Kind, Member, Shader, Type

_MAGIC = b"\x03\x02\x23\x07"
_HEADER_WORDS = 5
_GL_COMPUTE, _KERNEL = 5, 6  # execution models
_LOCAL_SIZE = 17  # an execution mode
_WORKGROUP_SIZE = 25  # a built-in
# Storage classes
_OPAQUE, _UNIFORM, _WORKGROUP, _PRIVATE, _PUSH_CONSTANT, _STORAGE = 0, 2, 4, 6, 9, 12


class _Op(IntEnum):
    NAME = 5
    MEMBER_NAME = 6
    ENTRY_POINT = 15
    EXECUTION_MODE = 16
    BOOL = 20
    INT = 21
    FLOAT = 22
    VECTOR = 23
    MATRIX = 24
    ARRAY = 28
    RUNTIME_ARRAY = 29
    STRUCT = 30
    POINTER = 32
    CONSTANT = 43
    SPEC_CONSTANT = 50
    SPEC_CONSTANT_OP = 52
    FUNCTION = 54
    FUNCTION_END = 56
    VARIABLE = 59
    DECORATE = 71
    MEMBER_DECORATE = 72
    CONTROL_BARRIER = 224


class _Decoration(IntEnum):
    BUFFER_BLOCK = 3
    ARRAY_STRIDE = 6
    MATRIX_STRIDE = 7
    BUILT_IN = 11
    NON_WRITABLE = 24
    BINDING = 33
    DESCRIPTOR_SET = 34
    OFFSET = 35


# Which operands may name a variable or a function, for each instruction that has any: calls, loads,
# stores, copies, access chains, array lengths and atomics.
_REFERENCES = {
    57: slice(2, None), 62: slice(0, 1), 63: slice(0, 2), 228: slice(0, 1),
    **dict.fromkeys([61, 65, 66, 68, 83, 227, *range(229, 243), 6035], slice(2, 3)),
}  # fmt: skip


def read(data: bytes) -> Shader:
    """Find the compute entry points. A module's only one takes every buffer declared."""
    if len(data) % 4 or len(data) < 4 * _HEADER_WORDS:
        raise UnreadableError("it is truncated")
    if data[:4] not in (_MAGIC, _MAGIC[::-1]):
        raise UnreadableError("it is not SPIR-V")
    words = struct.unpack(f"{'<' if data[:4] == _MAGIC else '>'}{len(data) // 4}I", data)
    module = _Module(words)
    if _KERNEL in (point[0] for point in module.entry_points):
        raise UnreadableError("it is SPIR-V for OpenCL or SYCL; this device takes Vulkan's")
    limits.check(len(module.entry_points), limits.ENTRIES, "kernels")
    limits.check_inlined(module.bodies, [point[1] for point in module.entry_points])
    entries = tuple(module.entry(point) for point in module.entry_points if point[0] == _GL_COMPUTE)
    if not entries:
        raise UnreadableError("it has no compute entry point")
    words = _marked_read_only(words, module.read_only_by_members)
    return Shader(struct.pack(f"<{len(words)}I", *words), entries)


def _marked_read_only(words: Sequence[int], variables: set[int]) -> tuple[int, ...]:
    """Mark variables read-only. glslang marks only a block's members, which wgpu ignores."""
    marked, waiting = list(words[:_HEADER_WORDS]), sorted(variables)
    for opcode, operands in _instructions(words):
        while waiting and opcode == _Op.DECORATE:
            marked += [3 << 16 | _Op.DECORATE, waiting.pop(), _Decoration.NON_WRITABLE]
        marked += [len(operands) + 1 << 16 | opcode, *operands]
    return tuple(marked)


def _instructions(words: Sequence[int]) -> Iterator[tuple[int, Sequence[int]]]:
    start = _HEADER_WORDS
    while start < len(words):
        limits.spend(3)
        length, opcode = divmod(words[start], 1 << 16)
        if not 0 < length <= len(words) - start:
            raise UnreadableError("it is truncated or damaged")
        yield opcode, words[start + 1 : start + length]
        start += length


def _string(words: Sequence[int]) -> str:
    return struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0].decode(errors="replace")


class _Module:
    def __init__(self, words: Sequence[int]) -> None:
        self.entry_points: list[Sequence[int]] = []
        self.read_only_by_members: set[int] = set()
        # Names and decorations are keyed by id, or by a struct's id and a member's index.
        self._names: dict[object, str] = {}
        self._decorations: defaultdict[object, dict[int, int]] = defaultdict(dict)
        self._types: dict[int, tuple[int, Sequence[int]]] = {}
        self._constants: dict[int, tuple[int, Sequence[int]]] = {}
        self._variables: dict[int, tuple[int, int]] = {}  # type and storage class
        self._sizes: dict[int, Sequence[int]] = {}
        self.bodies: dict[int, tuple[int, Counter[int]]] = {}  # words, and what they name
        self._locals: defaultdict[int, list[int]] = defaultdict(list)  # each function's types
        self._type = cache(self._lay_out)
        self._barriers: set[int] = set()
        function, size = None, 0
        named: Counter[int] = Counter()
        for opcode, operands in _instructions(words):
            size += 1 + len(operands)
            if opcode == _Op.FUNCTION:
                function, size, named = operands[1], 0, Counter()
            elif function is None:
                self._declare(opcode, operands)
            elif opcode == _Op.FUNCTION_END:
                self.bodies[function] = size, named
                function = None
            elif opcode in _REFERENCES:
                named.update(operands[_REFERENCES[opcode]])
            elif opcode == _Op.VARIABLE:
                self._locals[function].append(self._types[operands[0]][1][1])
            elif opcode == _Op.CONTROL_BARRIER:
                self._barriers.add(function)
        if function is not None or any(point[1] not in self.bodies for point in self.entry_points):
            raise UnreadableError("it is truncated")

    def _declare(self, opcode: int, operands: Sequence[int]) -> None:
        match opcode, operands:
            case _Op.ENTRY_POINT, _:
                self.entry_points.append(operands)
            case _Op.EXECUTION_MODE, [function, mode, *size] if mode == _LOCAL_SIZE:
                self._sizes[function] = size
            case _Op.NAME, [target, *text]:
                self._names[target] = _string(text)
            case _Op.MEMBER_NAME, [target, index, *text]:
                self._names[target, index] = _string(text)
            case _Op.DECORATE, [target, decoration, *value]:
                self._decorations[target][decoration] = value[0] if value else 0
            case _Op.MEMBER_DECORATE, [target, index, decoration, *value]:
                self._decorations[target, index][decoration] = value[0] if value else 0
            case _Op.VARIABLE, [pointer, result, storage, *_]:
                self._variables[result] = self._types[pointer][1][1], storage
            case _, [result, *rest] if _Op.BOOL <= opcode <= _Op.POINTER:
                self._types[result] = opcode, rest
            case _, [_, result, *rest] if _Op.CONSTANT <= opcode <= _Op.SPEC_CONSTANT_OP:
                self._constants[result] = opcode, rest

    def entry(self, point: Sequence[int]) -> Entry:
        _, function, *text = point
        reached, waiting = {function}, [function]
        while waiting:
            _, named = self.bodies.get(waiting.pop(), (0, ()))
            limits.spend(5 + len(named))
            fresh = {each for each in named if each not in reached}
            reached |= fresh
            waiting += fresh
        bindings, shared = [], 0
        private = [kind for each in reached for kind in self._locals.get(each, ())]
        limits.spend(len(self._variables) + len(self._decorations) // 4 + len(private))
        for variable, (kind, storage) in self._variables.items():
            if storage == _PRIVATE and variable in reached:
                private.append(kind)
            if storage == _OPAQUE and variable in reached:
                raise UnreadableError("it uses an image or a sampler; kernels here take buffers")
            if storage == _WORKGROUP and variable in reached:
                shared += model.round_up(self._type(kind).size, 16)
            if storage in (_UNIFORM, _PUSH_CONSTANT, _STORAGE) and (
                variable in reached or len(self.entry_points) == 1
            ):
                bindings.append(self._binding(variable, kind, storage))
        known = []
        for kind in private:
            with limits.skip_if_unknown():
                known.append(self._type(kind))
        model.check_private(known)
        cooperative = bool(shared or reached & self._barriers)
        block = self._block(function)
        return Entry(_string(text), model.in_order(bindings), block, cooperative, shared)

    def _block(self, function: int) -> tuple[int, ...]:
        if function not in self._sizes:
            raise UnreadableError("it has no LocalSize mode: compile it for Vulkan 1.2 or earlier")
        x, y, z = self._sizes[function]
        for target, marks in self._decorations.items():
            if marks.get(_Decoration.BUILT_IN) == _WORKGROUP_SIZE:
                assert isinstance(target, int)
                if [self._integer(side) for side in self._constants[target][1]] != [x, y, z]:
                    raise UnreadableError("it declares two different workgroup sizes")
        return x, y, z

    def _integer(self, constant: int) -> int:
        opcode, value = self._constants[constant]
        if opcode not in (_Op.CONSTANT, _Op.SPEC_CONSTANT):
            raise UnreadableError("a size in it is computed from specialization constants")
        return value[0]

    def _binding(self, variable: int, kind_id: int, storage: int) -> Binding:
        whole, marks = self._type(kind_id), self._decorations[variable]
        limits.spend(len(whole.members))
        kind: Kind = "immediate" if storage == _PUSH_CONSTANT else "uniform"
        if storage == _STORAGE or _Decoration.BUFFER_BLOCK in self._decorations[kind_id]:
            members = [self._decorations[kind_id, index] for index in range(len(whole.members))]
            read_only = _Decoration.NON_WRITABLE in marks
            if not read_only and all(_Decoration.NON_WRITABLE in member for member in members):
                self.read_only_by_members.add(variable)
                read_only = True
            kind = "read-only-storage" if read_only else "storage"
        group = marks.get(_Decoration.DESCRIPTOR_SET, 0)
        number = marks.get(_Decoration.BINDING, 0)
        return Binding(self._names.get(variable) or whole.name, kind, whole, group, number)

    @limits.nested_lookup()
    def _lay_out(self, target: int, matrix_stride: int = 0) -> Type:
        stride = self._decorations[target].get(_Decoration.ARRAY_STRIDE, 0)
        match self._types[target]:
            case _Op.BOOL, _:
                return model.scalar("bool", "u4")
            case _Op.INT, [bits, signed]:
                return model.scalar(f"{'ui'[signed]}{bits}", f"{'ui'[signed]}{bits // 8}")
            case _Op.FLOAT, [bits]:
                return model.scalar(f"f{bits}", f"f{bits // 8}")
            case _Op.VECTOR, [inner, lanes]:
                component = self._type(inner)
                return model.vector(f"vec{lanes}<{component.name}>", component, lanes)
            case _Op.MATRIX, [inner, columns]:
                column = self._type(inner)
                return model.matrix(
                    f"mat{columns}x{column.name[3:]}", column, columns, matrix_stride
                )
            case _Op.ARRAY | _Op.RUNTIME_ARRAY, [inner, *length]:
                element = self._type(inner, matrix_stride)
                count = self._integer(length[0]) if length else None
                return model.array(f"array<{element.name}>", element, count, stride)
            case _Op.STRUCT, inners:
                members, end = [], 0
                for index, inner in enumerate(inners):
                    marks = self._decorations[target, index]
                    member = self._type(inner, marks.get(_Decoration.MATRIX_STRIDE, 0))
                    offset = marks.get(_Decoration.OFFSET, model.round_up(end, member.alignment))
                    name = self._names.get((target, index)) or f"member{target}_{index}"
                    members.append(Member(name, member, offset))
                    end = offset + member.size
                return model.struct(self._names.get(target) or f"struct{target}", members)
        raise UnreadableError("a buffer in it holds a type that kernels here cannot take")
