"""Reads and checks ELF files."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from anydev.plugin import ModuleError
from anydev_host.systems import records
from anydev_host.systems.records import Contents, part

# Each layout skips the fields that are not read.
_HEADER = struct.Struct("<4x2s10xHH12xQQ8xH2xHH")
_SECTION = struct.Struct("<IIQ8xQQI20x")
_SEGMENT = struct.Struct("<8xQ16xQ16x")
_SYMBOL = struct.Struct("<IBBH8xQ")
_DYNAMIC = struct.Struct("<qQ")
_VERSION = struct.Struct("<H")

_KINDS = {1: "cpu-object", 2: "an executable", 3: "shared-library", 4: "a core dump"}
_MACHINES = {
    62: "x86-64-linux", 183: "aarch64-linux", 3: "32-bit x86", 40: "32-bit Arm", 21: "PowerPC",
    243: "RISC-V", 190: "an NVIDIA GPU", 224: "an AMD GPU",
}  # fmt: skip
_SHT_SYMTAB, _SHT_DYNAMIC, _SHT_NOBITS, _SHT_DYNSYM = 2, 6, 8, 11
_SHT_VERSIONS = 0x6FFFFFFF
_SHF_WRITE = 1
_SHN_COMMON = 0xFFF2
_STT_OBJECT, _STT_FUNC, _STT_GNU_IFUNC = 1, 2, 10
_STB_LOCAL, _STB_WEAK = 0, 2
_STV_DEFAULT, _STV_PROTECTED = 0, 3
_DT_NEEDED, _DT_RPATH, _DT_RUNPATH, _DT_FLAGS_1 = 1, 15, 29, 0x6FFFFFFB
_DF_1_PIE = 0x8000000


class _Section(NamedTuple):
    name: int
    kind: int
    flags: int
    offset: int
    size: int
    link: int


def _sections(data: bytes, kind: str, arch: str) -> list[_Section]:
    records.check_magic(data, [b"\x7fELF"], f"an ELF object or shared library for {arch}")
    header = _HEADER.unpack(part(data, 0, _HEADER.size))
    encoding, type_, cpu, segments_at, sections_at, segments, count, _ = header
    built_for = _MACHINES.get(cpu, f"ELF machine {cpu}")
    if built_for == arch and encoding != b"\2\1":
        built_for = "a 32-bit or big-endian machine"
    records.check_machine(built_for, arch)
    records.check_kind(_KINDS.get(type_, "of an unknown kind"), kind)
    for offset, size in _SEGMENT.iter_unpack(part(data, segments_at, segments * _SEGMENT.size)):
        part(data, offset, size)
    if not sections_at:
        raise ModuleError("its section table has been removed, so its functions cannot be listed")
    # A count too large for the header is in the first section.
    count = count or _Section(*_SECTION.unpack(part(data, sections_at, _SECTION.size))).size
    table = part(data, sections_at, count * _SECTION.size)
    sections = [_Section(*fields) for fields in _SECTION.iter_unpack(table)]
    for section in sections[1:]:
        if section.kind != _SHT_NOBITS:
            part(data, section.offset, section.size)
    return sections


def _entries(
    data: bytes, sections: list[_Section], kind: int, layout: struct.Struct
) -> Iterator[tuple[tuple[int, ...], _Section]]:
    """List the entries of a table, each with the section that holds its strings."""
    for section in sections:
        if section.kind == kind:
            for entry in layout.iter_unpack(part(data, section.offset, section.size)):
                yield entry, sections[section.link]


def _string(data: bytes, strings: _Section, offset: int) -> str:
    return records.string(data, strings.offset + offset, strings.offset + strings.size)


def index(data: bytes, kind: str, arch: str) -> Contents:
    sections = _sections(data, kind, arch)
    writable = {i for i, section in enumerate(sections) if _writable(data, sections, section)}
    contents = Contents(stateful=bool(writable))
    versions = (version for (version,), _ in _entries(data, sections, _SHT_VERSIONS, _VERSION))
    table = _SHT_SYMTAB if kind == "cpu-object" else _SHT_DYNSYM
    for (at, info, other, home, size), strings in _entries(data, sections, table, _SYMBOL):
        binding, type_ = divmod(info, 16)
        versioned = next(versions, 0) > 1
        contents.stateful |= home == _SHN_COMMON
        if binding == _STB_LOCAL:
            continue
        name = _string(data, strings, at)
        if not home:
            if binding != _STB_WEAK and not versioned:
                contents.undefined.append(name)
            continue
        if name == "__gnu_lto_slim":
            raise ModuleError("it holds no machine code; build it without -flto")
        contents.defined.append(name)
        if other & 3 not in (_STV_DEFAULT, _STV_PROTECTED):
            continue
        if type_ in (_STT_FUNC, _STT_GNU_IFUNC):
            contents.functions.append(name)
        elif type_ == _STT_OBJECT and size and (home in writable or home == _SHN_COMMON):
            contents.variables[name] = size
    for (tag, at), strings in _entries(data, sections, _SHT_DYNAMIC, _DYNAMIC):
        if tag == _DT_NEEDED:
            contents.needed.append(_string(data, strings, at))
        elif tag in (_DT_RPATH, _DT_RUNPATH):
            contents.search_path += _string(data, strings, at).split(":")
        elif tag == _DT_FLAGS_1 and at & _DF_1_PIE:
            records.check_kind("an executable", kind)
    return contents


def _writable(data: bytes, sections: list[_Section], section: _Section) -> bool:
    if not (section.flags & _SHF_WRITE and section.size):
        return False
    table = _HEADER.unpack_from(data)[-1]
    names = sections[table if table < len(sections) else sections[0].link]
    # The loader makes this one read-only once it has relocated it.
    return not _string(data, names, section.name).startswith(".data.rel.ro")
