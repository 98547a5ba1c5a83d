"""Reads and checks Mach-O objects and libraries."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from anydev_host.systems import records
from anydev_host.systems.records import UNKNOWN_SIZE, Contents, part, string

# Each layout skips the fields that are not read.
_HEADER = struct.Struct("<4xI4xIII8x")
_COMMAND = struct.Struct("<II")
_SEGMENT = struct.Struct("<40xQQ8xI4x")
_SECTION = struct.Struct("<16s16s8xQ8xIII12x")
_TWO_TABLES = struct.Struct("<8xIIII")
_ONE_TABLE = struct.Struct("<8xII")
_NAME = struct.Struct("<8xI")
_SYMBOL = struct.Struct("<IBBHQ")
_SLICES, _SLICE = struct.Struct(">4xI"), struct.Struct(">I4xII4x")
_RELOCATION_BYTES = 8

_MAGIC, _UNIVERSAL = b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"
_MACHINES = {0x100000C: "aarch64-macos", 0x1000007: "x86-64-macos"}
_KINDS = {1: "cpu-object", 2: "an executable", 6: "shared-library", 8: "shared-library"}
_LC_SYMTAB, _LC_SEGMENT, _LC_CODE_SIGNATURE, _LC_RPATH = 2, 0x19, 0x1D, 0x8000001C
_LC_LIBRARIES = (0xC, 0x80000018, 0x8000001F)  # plain, weak and re-exported
_N_DEBUG, _N_PRIVATE, _N_TYPE, _N_EXTERNAL, _N_IN_SECTION, _N_WEAK = 0xE0, 0x10, 0xE, 1, 0xE, 0x40
_THE_LINKER_S = ("__dso_handle", "_mh_dylib_header", "_mh_bundle_header")
_INSTRUCTIONS, _THREAD_LOCALS = 0x80000400, 0x13


class _Section(NamedTuple):
    name: bytes
    segment: bytes
    size: int
    relocations_at: int
    relocations: int
    flags: int

    @property
    def writable(self) -> bool:
        # The loader makes `__const` read-only once it has relocated it.
        return self.segment.rstrip(b"\0") == b"__DATA" and self.name.rstrip(b"\0") != b"__const"


def index(data: bytes, kind: str, arch: str) -> Contents:
    expected = f"a Mach-O object or library for {arch}"
    records.check_magic(data, (_MAGIC, _UNIVERSAL), expected)
    if data.startswith(_UNIVERSAL):
        records.check_magic(data := _slice(data, arch), [_MAGIC], expected)
    cpu, type_, count, size = _HEADER.unpack(part(data, 0, _HEADER.size))
    records.check_machine(_MACHINES.get(cpu, f"Mach-O machine {cpu:#x}"), arch)
    records.check_kind(_KINDS.get(type_, "of an unknown kind"), kind)
    commands = list(_commands(part(data, _HEADER.size, size).tobytes(), count))
    sections = [s for tag, body in commands if tag == _LC_SEGMENT for s in _sections(data, body)]
    contents = Contents(stateful=any(section.writable and section.size for section in sections))
    for tag, body in commands:
        if tag == _LC_SYMTAB:
            _add_symbols(contents, data, sections, body, linked=kind != "cpu-object")
        elif tag == _LC_CODE_SIGNATURE:
            part(data, *_ONE_TABLE.unpack_from(body))
        elif tag == _LC_RPATH or tag in _LC_LIBRARIES:
            listed = contents.search_path if tag == _LC_RPATH else contents.needed
            listed.append(string(body, _NAME.unpack_from(body)[0], len(body)))
    return contents


def _slice(data: bytes, arch: str) -> bytes:
    """Return a universal file's code for `arch`, or else any."""
    (count,) = _SLICES.unpack(part(data, 0, _SLICES.size))
    entries = _SLICE.iter_unpack(part(data, _SLICES.size, count * _SLICE.size))
    slices = {_MACHINES.get(cpu): part(data, offset, size) for cpu, offset, size in entries}
    return (slices.get(arch) or [*slices.values()][0]).tobytes()  # noqa: RUF015


def _commands(table: bytes, count: int) -> Iterator[tuple[int, bytes]]:
    at = 0
    for _ in range(count):
        tag, size = _COMMAND.unpack_from(table, at)
        if size < _COMMAND.size:
            raise ValueError("an empty command")
        yield tag, table[at : at + size]
        at += size


def _sections(data: bytes, segment: bytes) -> Iterator[_Section]:
    offset, size, count = _SEGMENT.unpack_from(segment)
    part(data, offset, size)
    for number in range(count):
        section = _Section(*_SECTION.unpack_from(segment, _SEGMENT.size + number * _SECTION.size))
        part(data, section.relocations_at, section.relocations * _RELOCATION_BYTES)
        yield section


def _add_symbols(
    contents: Contents, data: bytes, sections: list[_Section], command: bytes, linked: bool
) -> None:
    table, count, strings, size = _TWO_TABLES.unpack_from(command)
    part(data, strings, size)
    for at, type_, home, notes, value in _SYMBOL.iter_unpack(
        part(data, table, count * _SYMBOL.size)
    ):
        if type_ & _N_DEBUG or not type_ & _N_EXTERNAL:
            continue
        name = string(data, strings + at, strings + size).removeprefix("_")
        section = sections[home - 1] if type_ & _N_TYPE == _N_IN_SECTION else None
        common = not type_ & _N_TYPE and bool(value)
        if not (type_ & _N_TYPE or common):
            if not (linked or notes & _N_WEAK):
                contents.undefined.append(name)
            continue
        contents.defined.append(name)
        contents.stateful |= common
        if type_ & _N_PRIVATE or name in _THE_LINKER_S:
            continue
        if section and section.flags & _INSTRUCTIONS:
            contents.functions.append(name)
        elif common or (section and section.writable and section.flags & 0xFF != _THREAD_LOCALS):
            contents.variables[name] = UNKNOWN_SIZE
