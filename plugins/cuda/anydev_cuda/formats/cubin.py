"""Checking and reading cubins, which are ELF files.

The driver is given no length and trusts every offset, so it would read past a truncated one.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from anydev.plugin import KernelInfo, ModuleError, Variable
from anydev_cuda.formats.architectures import Architecture

_HEADER = struct.Struct("<4sBBxxB7xHH12xQQI2xHHHHH")
_SECTION = struct.Struct("<IIQ8xQQI4x16x")
_SEGMENT = struct.Struct("<8xQ16xQ16x")
_SYMBOL = struct.Struct("<IBBH8xQ")

_CUDA_MACHINE = 190
_RELOCATABLE = 1
_SYMBOL_TABLE, _NO_BITS = 2, 8
_OBJECT, _FUNCTION, _CUDA_OBJECT = 1, 2, 13
_ENTRY = 0x10
# Attributes in a kernel's .nv.info section
_SIZED, _REQUIRED_BLOCK, _PARAMETER, _LARGE_PARAMETER, _BARRIERS = 4, 0x10, 0x17, 0x45, 0x4C
# What marks `sm_NNa`: a flag, before and from ABI 8, and since CUDA 13 an attribute in .nv.compat
_OLD_SPECIFIC_FLAG, _SPECIFIC_FLAG, _SPECIFIC = 0x800, 0x8, 9
# Sections of these names have a size and no bytes, under several type codes.
_UNBACKED = (".nv.shared", ".nv.local", ".nv.global")
# What lies in global memory and is never written: literals, the initial values of local arrays,
# tables of virtual functions and of the math library, and the constants of the toolkit's headers.
_READ_ONLY = re.compile(
    r"(?:\$str|_\$_str|__unnamed_\d+$|__const[.$_]+\$|__cudart_|_ZTV"
    r"|_ZN(?:4cuda(?:3std|3ptx|3__\d)|2nv6target"
    r"|(?:3cub|6thrust)\d+(?:_V_|CUB_|THRUST_)\d|18cooperative_groups4__v\d))"
)
_FILE_SCOPE = re.compile(r"_ZN(\d+)(?=_INTERNAL_)")


class _Section(NamedTuple):
    name_offset: int
    kind: int
    flags: int
    offset: int
    size: int
    link: int


class Cubin:
    """A cubin whose tables and sections have been checked to lie within its bytes."""

    def __init__(self, data: bytes) -> None:
        if not data.startswith(b"\x7fELF"):
            problem = "it does not start like an ELF file" if data else "it is empty"
            raise ModuleError(f"this is not a cubin: {problem}. Build one with nvcc -cubin.")
        self.data = data
        header = _HEADER.unpack(self._slice(0, _HEADER.size))
        _, word_size, order, abi, kind, machine, segments_at, sections_at, flags = header[:9]
        segment_size, segments, section_size, sections, names_index = header[9:]
        if (word_size, order, machine) != (2, 1, _CUDA_MACHINE):
            raise ModuleError(
                f"this is not a cubin but an ELF file for another processor (machine {machine}). "
                "Build one with nvcc -cubin."
            )
        if section_size != _SECTION.size or (segments and segment_size != _SEGMENT.size):
            raise _damaged("its tables have entries of the wrong size")
        self.sm: int = (flags >> 8 if abi >= 8 else flags) & 0xFF
        self.relocatable: bool = kind == _RELOCATABLE
        for offset, size in _SEGMENT.iter_unpack(self._slice(segments_at, segments * segment_size)):
            self._require(offset, size)
        table = self._slice(sections_at, sections * section_size)
        self._sections = [_Section(*fields) for fields in _SECTION.iter_unpack(table)]
        self._names = [self._string(names_index, each.name_offset) for each in self._sections]
        self._by_name = dict(zip(self._names, self._sections, strict=True))
        for name, each in zip(self._names, self._sections, strict=True):
            unbacked = any(part in name for part in _UNBACKED) and not name.endswith(".init")
            if each.kind != _NO_BITS and not unbacked:
                self._require(each.offset, each.size)
        specific = flags & (_SPECIFIC_FLAG if abi >= 8 else _OLD_SPECIFIC_FLAG)
        if ".nv.compat" in self._by_name:
            try:
                specific |= any(dict(self._attributes(".nv.compat")).get(_SPECIFIC, b""))
            except struct.error as error:
                raise _damaged("its attributes cannot be read") from error
        # A family's cubin has no mark, and runs where a plain one does.
        self.architecture = Architecture("cubin", self.sm, "a" if specific else "")

    def describe(self) -> tuple[tuple[KernelInfo, ...], tuple[Variable, ...]]:
        """List the kernels and variables."""
        # Not needed for a cubin that comes from the cache with its description.
        from anydev.plugin import name_variables
        from anydev_cuda.formats.contents import users_kernels

        kernels, variables = [], []
        try:
            for name, kind, other, section, size in self._symbols():
                if kind == _FUNCTION and other & _ENTRY and section:
                    kernels.append(self._kernel(name))
                elif kind in (_OBJECT, _CUDA_OBJECT) and size and _holds_variables(section):
                    variables.append(Variable(name=name))
        except (struct.error, LookupError) as error:
            raise _damaged("its symbols cannot be read") from error
        return users_kernels(kernels), name_variables(variables)

    def is_stateless(self) -> bool:
        """Tell whether it surely has no memory that one launch could leave changed for the next."""
        if not any(name.startswith(".nv.global") for name in self._names):
            return True
        try:
            found = [
                name
                for name, _, _, section, size in self._symbols()
                if size and section.startswith(".nv.global")
            ]
        except (struct.error, ModuleError):
            return False
        return bool(found) and all(map(is_read_only, found))

    def _symbols(self) -> Iterator[tuple[str, int, int, str, int]]:
        for table in self._sections:
            if table.kind == _SYMBOL_TABLE:
                entries = _SYMBOL.iter_unpack(self._slice(table.offset, table.size))
                for name, info, other, index, size in entries:
                    section = self._names[index] if index < len(self._names) else ""
                    yield self._string(table.link, name), info & 0xF, other, section, size

    def _kernel(self, symbol: str) -> KernelInfo:
        from anydev_cuda.formats.contents import untyped

        sizes = {}
        block = None
        # Older compilers count barriers in the flags of the code's section.
        barriers = self._by_name[f".text.{symbol}"].flags >> 20 & 0x1F
        for attribute, value in self._attributes(f".nv.info.{symbol}"):
            if attribute in (_PARAMETER, _LARGE_PARAMETER):
                ordinal, word = struct.unpack("<4xH2xI", value)
                sizes[ordinal] = word >> 18 if attribute == _PARAMETER else word & 0xFFFF
            elif attribute == _REQUIRED_BLOCK:
                block = struct.unpack("<3I", value)
            elif attribute == _BARRIERS:
                barriers = value[0]
        shared = self._by_name.get(f".nv.shared.{symbol}")
        reserved = 1024 if self.sm >= 90 else 0
        return KernelInfo(
            name=symbol,
            parameters=tuple(untyped(f"arg{index}", sizes[index]) for index in range(len(sizes))),
            block=block,
            cooperative=bool(barriers or (shared and shared.size > reserved)),
        )

    def _attributes(self, name: str) -> Iterator[tuple[int, bytes]]:
        section = self._by_name[name]
        data = self._slice(section.offset, section.size)
        at = 0
        while at < len(data):
            form, attribute, length = struct.unpack_from("<BBH", data, at)
            start, at = (at + 4, at + 4 + length) if form == _SIZED else (at + 2, at + 4)
            yield attribute, data[start:at]

    def _string(self, table: int, offset: int) -> str:
        if table >= len(self._sections):
            raise _damaged("its table of names is missing")
        section = self._sections[table]
        end = self.data.find(0, section.offset + offset, section.offset + section.size)
        if end < 0:
            raise _damaged("a name lies outside its table")
        return self.data[section.offset + offset : end].decode(errors="replace")

    def _slice(self, offset: int, size: int) -> bytes:
        self._require(offset, size)
        return self.data[offset : offset + size]

    def _require(self, offset: int, size: int) -> None:
        if size and offset + size > len(self.data):
            raise _damaged(f"it has {len(self.data)} bytes and needs at least {offset + size}")


def _holds_variables(section: str) -> bool:
    return section.startswith(".nv.global") or section == ".nv.constant3"


def is_read_only(symbol: str) -> bool:
    """Tell whether a symbol is data of the compiler's or the toolkit's that nothing writes."""
    if scope := _FILE_SCOPE.match(symbol):
        symbol = "_ZN" + symbol[scope.end() + int(scope[1]) :]
    return _READ_ONLY.match(symbol) is not None


def _damaged(reason: str) -> ModuleError:
    return ModuleError(f"the cubin is truncated or damaged: {reason}. Copy or build it again.")
