"""Reads and checks COFF objects and DLLs."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from anydev_host.systems import records
from anydev_host.systems.records import UNKNOWN_SIZE, Contents, part, string

# Each layout skips the fields that are not read.
_HEADER = struct.Struct("<HH4xIIHH")
_SECTION = struct.Struct("<8sIIIII4xH2xI")
_SYMBOL = struct.Struct("<8sIh2xBB")
_DIRECTORIES = struct.Struct("<112xIII")
_EXPORTS = struct.Struct("<24xIIII")
_IMPORT = struct.Struct("<12xI4x")
_WORD, _HALF = struct.Struct("<I"), struct.Struct("<H")
_RELOCATION_BYTES, _HEADER_OFFSET_AT = 10, 0x3C

_X86_64 = 0x8664
_MACHINES = {_X86_64: "x86-64-windows", 0xAA64: "aarch64-windows", 0x14C: "32-bit x86"}
_MAGICS = (b"MZ", *map(_HALF.pack, _MACHINES))
_DLL = 0x2000
_CODE, _WRITE, _FOR_THE_LINKER = 0x20000000, 0x80000000, 0xA00
_EXTERNAL, _WEAK = 2, 105


class _Section(NamedTuple):
    name: bytes
    mapped_size: int
    address: int
    size: int
    offset: int
    relocations_at: int
    relocations: int
    flags: int


class _File:
    def __init__(self, data: bytes) -> None:
        self.data, self.linked = data, data.startswith(b"MZ")
        at = 0
        if self.linked:
            at = self.word(_HEADER_OFFSET_AT) + 4
            if part(data, at - 4, 4).tobytes() != b"PE\0\0":
                raise ValueError("no PE header")
        header = _HEADER.unpack(part(data, at, _HEADER.size))
        self.cpu, count, self.symbols_at, self.symbols, optional, self.flags = header
        self.optional_at = at + _HEADER.size
        table = part(data, self.optional_at + optional, count * _SECTION.size)
        self.sections = [_Section(*fields) for fields in _SECTION.iter_unpack(table)]
        for section in self.sections:
            part(data, section.offset, section.size if section.offset else 0)
            part(data, section.relocations_at, section.relocations * _RELOCATION_BYTES)
        self.strings_at = self.symbols_at + self.symbols * _SYMBOL.size
        if self.symbols_at:
            part(data, self.strings_at, self.word(self.strings_at))

    def word(self, at: int, layout: struct.Struct = _WORD) -> int:
        return int(layout.unpack(part(self.data, at, layout.size))[0])

    def section_at(self, address: int) -> _Section:
        """Find the section of a DLL that holds an address."""
        return [s for s in self.sections if 0 <= address - s.address < s.mapped_size][0]  # noqa: RUF015

    def offset(self, address: int) -> int:
        section = self.section_at(address)
        return section.offset + address - section.address

    def text(self, address: int) -> str:
        return string(self.data, self.offset(address), len(self.data))

    def directories(self) -> tuple[int, ...]:
        """Return the address and size of a DLL's exports, and the address of its imports."""
        return _DIRECTORIES.unpack(part(self.data, self.optional_at, _DIRECTORIES.size))


def index(data: bytes, kind: str, arch: str) -> Contents:
    records.check_magic(data, _MAGICS, f"a COFF object or DLL for {arch}")
    file = _File(data)
    records.check_machine(_MACHINES.get(file.cpu, f"COFF machine {file.cpu:#x}"), arch)
    if not file.linked:
        records.check_kind("cpu-object", kind)
        return _index_object(file)
    records.check_kind("shared-library" if file.flags & _DLL else "an executable", kind)
    contents = Contents(stateful=True)
    contents.needed = imports(data)
    for name, flags in _exports(file):
        contents.defined.append(name)
        _offer(contents, name, _CODE if flags is None else flags)
    return contents


def directives(options: Iterable[str]) -> bytes:
    """Write an object that holds options for the linker. A command line is too short for them."""
    text = " ".join(options).encode(errors="surrogateescape")
    start = _HEADER.size + _SECTION.size
    section = _SECTION.pack(b".drectve", 0, 0, len(text), start, 0, 0, _FOR_THE_LINKER)
    return _HEADER.pack(_X86_64, 1, 0, 0, 0, 0) + section + text


def exports(data: bytes) -> dict[str, bool]:
    """Map each name that a DLL exports to whether it is forwarded to another DLL."""
    return {name: flags is None for name, flags in _exports(_File(data))}


def imports(data: bytes) -> list[str]:
    """List the DLLs that a DLL depends on."""
    file, names = _File(data), list[str]()
    if address := file.directories()[2]:
        start = file.offset(address)
        while name := file.word(start + len(names) * _IMPORT.size, _IMPORT):
            names.append(file.text(name))
    return names


def _exports(file: _File) -> Iterator[tuple[str, int | None]]:
    """List each exported name with the flags of its section, or None if it is forwarded."""
    start, size, _ = file.directories()
    if not start:
        return
    count, *tables = _EXPORTS.unpack(part(file.data, file.offset(start), _EXPORTS.size))
    addresses, names, ordinals = map(file.offset, tables) if count else tables
    for entry in range(count):
        address = file.word(addresses + 4 * file.word(ordinals + 2 * entry, _HALF))
        forwarded = 0 <= address - start < size
        flags = None if forwarded else file.section_at(address).flags
        yield file.text(file.word(names + 4 * entry)), flags


def _offer(contents: Contents, name: str, flags: int) -> None:
    if flags & _CODE:
        contents.functions.append(name)
    elif flags & _WRITE:
        contents.variables[name] = UNKNOWN_SIZE


def _index_object(file: _File) -> Contents:
    data = file.data
    filled = (s for s in file.sections if s.size)
    contents = Contents(any(s.flags & _WRITE or s.name.startswith(b".CRT$") for s in filled))
    hidden = {
        name.decode(errors="surrogateescape")
        for s in file.sections
        if s.name == b".drectve"
        for name in re.findall(rb'-exclude-symbols:"?([^\s"]+)', part(data, s.offset, s.size))
    }
    table = list(_SYMBOL.iter_unpack(part(data, file.symbols_at, file.symbols * _SYMBOL.size)))
    number = 0
    while number < len(table):
        spelt, value, home, storage, extras = table[number]
        number += 1 + extras
        if storage not in (_EXTERNAL, _WEAK):
            continue
        name = spelt.rstrip(b"\0").decode(errors="surrogateescape")
        if not spelt[0]:
            name = string(data, file.strings_at + _WORD.unpack(spelt[4:])[0], len(data))
        if storage == _WEAK:  # The next entry names the symbol that stands in for it.
            home = table[_WORD.unpack(table[number - extras][0][:4])[0]][2]
        if home > 0 or value:
            # With no section, a value is the size of a common variable.
            flags = file.sections[home - 1].flags if home > 0 else _WRITE * (not home)
            contents.stateful |= bool(flags & _WRITE)
            contents.defined.append(name)
            thread_local = home > 0 and file.sections[home - 1].name.startswith(b".tls")
            if name not in hidden and not name.startswith(".") and not thread_local:
                _offer(contents, name, flags)
        elif not home and storage == _EXTERNAL:
            contents.undefined.append(name)
    return contents
