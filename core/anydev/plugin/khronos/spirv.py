"""Reads the kernels out of a SPIR-V module, for backends whose drivers load one."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from anydev.errors import ModuleError
from anydev.plugin.code import KernelInfo, Parameter, Space

_MAGIC = b"\x03\x02\x23\x07"
_HEADER_WORDS = 5

# Opcodes and operands, as the specification numbers them.
_NAME, _STRING, _MEMORY_MODEL, _ENTRY_POINT, _EXECUTION_MODE = 5, 7, 14, 15, 16
_INT, _FLOAT, _VECTOR, _IMAGE, _SAMPLER, _ARRAY, _STRUCT, _POINTER = 21, 22, 23, 25, 26, 28, 30, 32
_CONSTANT, _FUNCTION, _PARAMETER, _FUNCTION_END, _CALL, _VARIABLE = 43, 54, 55, 56, 57, 59
_DECORATE, _BARRIER = 71, 224
_LOAD, _STORE, _BITCAST = 61, 62, 124
_ACCESS_CHAINS = (65, 66, 67, 70)
_PHYSICAL_64, _KERNEL_MODEL, _LOCAL_SIZE, _WORKGROUP, _READ_ONLY = 2, 6, 17, 4, 0
_PACKED, _UNSIGNED, _BY_VALUE, _NO_WRITE = (10,), (38, 0), (38, 2), (38, 6)
_SPACES: dict[int, Space] = {0: "constant", _WORKGROUP: "local", 5: "global"}

_Words = tuple[int, ...]


class _Function:
    def __init__(self) -> None:
        self.parameters: list[tuple[int, int]] = []  # each one's type and id
        self.calls: set[int] = set()
        self.cooperative = False


def describe_spirv(data: bytes) -> tuple[KernelInfo, ...]:
    """Check that a SPIR-V module is whole and holds OpenCL kernels, and describe them.

    It is no validator: a driver may still refuse the module. SPIR-V's integers have no sign. Unless
    the module keeps OpenCL's type names, an integer value is taken as signed and a pointer to
    integers takes any buffer.

    Args:
        data: The module, in little-endian words.

    Returns:
        Its kernels, with their parameters and declared blocks.

    Raises:
        ModuleError: It is truncated, damaged, a shader, for 32-bit devices, or has no kernel.
    """
    try:
        return _Module(data).kernels()
    except ModuleError:
        raise
    except (LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise ModuleError("this SPIR-V module is truncated or damaged") from error


def _instructions(data: bytes) -> Iterator[tuple[int, _Words]]:
    if not data.startswith(_MAGIC):
        raise ModuleError("this is not SPIR-V: it lacks the magic number 0x07230203")
    if len(data) % 4:
        raise ValueError("not a whole number of words")
    words = struct.unpack(f"<{len(data) // 4}I", data)
    at = _HEADER_WORDS
    while at < len(words):
        length, opcode = divmod(words[at], 1 << 16)
        if not 0 < length <= len(words) - at:
            raise ValueError(f"the instruction at word {at} overruns the module")
        yield opcode, words[at + 1 : at + length]
        at += length


def _text(words: _Words) -> str:
    return struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0].decode()


class _Module:
    def __init__(self, data: bytes) -> None:
        self.names: dict[int, str] = {}
        self.notes: dict[str, list[str]] = {}
        self.entries: dict[str, int] = {}
        self.blocks: dict[int, tuple[int, int, int]] = {}
        self.decorations: dict[int, set[_Words]] = defaultdict(set)
        self.types: dict[int, tuple[int, _Words]] = {}
        self._layout = cache(self._lay_out)  # nested structs may share a type many times over
        self.constants: dict[int, int] = {}
        self.local_arrays: set[int] = set()
        self.functions: dict[int, _Function] = {}
        function, last = None, None
        for last, operands in _instructions(data):
            if last == _FUNCTION:
                function = self.functions[operands[1]] = _Function()
            elif function is None:
                self._declare(last, operands)
            else:
                self._scan_body(function, last, operands)
        if last != _FUNCTION_END:
            raise ValueError("it does not end with a function")

    def _declare(self, opcode: int, operands: _Words) -> None:
        if opcode == _NAME:
            self.names[operands[0]] = _text(operands[1:])
        elif opcode == _STRING:
            # The Khronos translator writes "kernel_arg_type.NAME.float*,int," when asked to.
            key, _, values = _text(operands[1:]).rpartition(".")
            self.notes[key] = values.split(",")
        elif opcode == _MEMORY_MODEL and operands[0] != _PHYSICAL_64:
            raise ModuleError(
                "this SPIR-V module is a shader or is for 32-bit devices. It must hold OpenCL "
                "kernels with 64-bit addresses, such as clang's target spir64 gives."
            )
        elif opcode == _ENTRY_POINT and operands[0] == _KERNEL_MODEL:
            self.entries[_text(operands[2:])] = operands[1]
        elif opcode == _EXECUTION_MODE and operands[1] == _LOCAL_SIZE:
            self.blocks[operands[0]] = (operands[2], operands[3], operands[4])
        elif opcode == _DECORATE:
            self.decorations[operands[0]].add(operands[1:])
        elif _INT <= opcode <= _POINTER:
            self.types[operands[0]] = opcode, operands[1:]
        elif opcode == _CONSTANT:
            self.constants[operands[1]] = operands[2]
        elif opcode == _VARIABLE and operands[2] == _WORKGROUP:
            self.local_arrays.add(operands[1])

    def _scan_body(self, function: _Function, opcode: int, operands: _Words) -> None:
        if opcode == _PARAMETER:
            function.parameters.append((operands[0], operands[1]))
        elif opcode == _CALL:
            function.calls.add(operands[2])
        uses = operands[:1] if opcode == _STORE else operands[2:3] if opcode == _LOAD else ()
        if opcode in (_CALL, _BITCAST, *_ACCESS_CHAINS):
            uses = operands
        if opcode == _BARRIER or not self.local_arrays.isdisjoint(uses):
            function.cooperative = True

    def kernels(self) -> tuple[KernelInfo, ...]:
        if not self.entries:
            raise ModuleError("this SPIR-V module has no OpenCL kernel among its entry points")
        return tuple(self._kernel(name, entry) for name, entry in self.entries.items())

    def _kernel(self, name: str, entry: int) -> KernelInfo:
        reached, pending = {entry}, [entry]
        while pending:
            calls = self.functions[pending.pop()].calls - reached
            reached |= calls
            pending += calls
        declared = self.functions[entry].parameters
        blank = [""] * len(declared)
        spellings = self.notes.get(f"kernel_arg_type.{name}", blank)
        qualifiers = self.notes.get(f"kernel_arg_type_qual.{name}", blank)
        parameters = tuple(
            self._parameter(index, *pair, spellings[index], "const" in qualifiers[index])
            for index, pair in enumerate(declared)
        )
        return KernelInfo(
            name=name,
            parameters=parameters,
            block=self.blocks.get(entry),
            cooperative=any(self.functions[each].cooperative for each in reached)
            or any(parameter.space == "local" for parameter in parameters),
        )

    def _parameter(self, index: int, type_: int, id_: int, spelling: str, const: bool) -> Parameter:
        name = self.names.get(id_) or f"arg{index}"
        parameter = partial(Parameter, name=name, type_name=spelling)
        marks = self.decorations[id_]
        opcode, operands = self.types[type_]
        if opcode == _SAMPLER:
            return parameter(space="sampler")
        if opcode == _IMAGE:
            axes = {0: "1d", 2: "3d", 5: "1d_buffer"}.get(operands[1], "2d")
            extras = "_array" * bool(operands[3]) + "_depth" * (operands[2] == 1)
            const = operands[7] == _READ_ONLY
            return parameter(space="image", const=const, type_name=f"image{axes}{extras}_t")
        if opcode == _POINTER and _BY_VALUE not in marks:
            space = _SPACES[operands[0]]
            const = const or space == "constant" or _NO_WRITE in marks
            parameter = partial(parameter, pointer=True, space=space, const=const)
            if not self._is_declared_pointee(operands[1], spelling):
                return parameter()
        if opcode == _POINTER:
            type_ = operands[1]
            opcode, operands = self.types[type_]
        dtype, alignment = self._layout(type_)
        if dtype.base.kind == "i" and (spelling.startswith("u") or _UNSIGNED in marks):
            dtype = np.dtype((f"u{dtype.base.itemsize}", dtype.shape))
        lanes = 3 if opcode == _VECTOR and operands[1] == 3 else 0
        return parameter(dtype=dtype, alignment=alignment, lanes=lanes)

    def _is_declared_pointee(self, pointee: int, spelling: str) -> bool:
        """Tell whether a pointee is the type in the source, and not a translator's guess."""
        opcode, operands = self.types.get(pointee, (0, ()))
        if opcode == _VECTOR:
            opcode, operands = self.types[operands[0]]
        if opcode != _INT:
            return opcode == _FLOAT
        integer = {8: "char", 16: "short", 32: "int", 64: "long"}[operands[0]]
        return spelling.removeprefix("u").rstrip("*0123456789") == integer

    def _lay_out(self, type_: int) -> tuple[np.dtype[Any], int]:
        """Return a type's dtype and alignment by OpenCL's rules. A struct is opaque bytes."""
        opcode, operands = self.types[type_]
        if opcode == _ARRAY:
            element, alignment = self._layout(operands[0])
            return np.dtype(f"V{element.itemsize * self.constants[operands[1]]}"), alignment
        if opcode == _STRUCT:
            size, widest = 0, 1
            for member, alignment in map(self._layout, operands):
                alignment = 1 if _PACKED in self.decorations[type_] else alignment
                size += -size % alignment + member.itemsize
                widest = max(widest, alignment)
            return np.dtype(f"V{size + -size % widest}"), widest
        dtype: np.dtype[Any]
        if opcode == _VECTOR:
            slots = 4 if operands[1] == 3 else operands[1]
            dtype = np.dtype((self._layout(operands[0])[0], (slots,)))
        elif opcode == _POINTER:
            dtype = np.dtype("u8")
        else:
            dtype = np.dtype({_INT: "i", _FLOAT: "f"}[opcode] + str(operands[0] // 8))
        return dtype, max(dtype.itemsize, 1)
