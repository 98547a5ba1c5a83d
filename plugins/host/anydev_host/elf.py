"""Reads and checks ELF files. The system's loader trusts a file, and crashes on a truncated one."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from anydev.plugin import ModuleError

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
_OTHER_FILES = {
    b"\xcf\xfa\xed\xfe": "a macOS binary", b"MZ": "a Windows binary", b"\x64\x86": "a COFF object",
    b"!<arch>": "a static library", b"BC\xc0\xde": "LLVM bitcode", b"\x03\x02\x23\x07": "SPIR-V",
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


@dataclass
class Contents:
    """The symbols and libraries that a file defines and needs.

    Attributes:
        functions: The functions that it exports.
        variables: The size of each writable variable that it exports.
        defined: Every symbol that it offers a linker.
        undefined: The symbols that it must get from elsewhere, unless a linker has found them.
        needed: The libraries that it depends on.
        search_path: Where it looks for those.
        stateful: It has writable data or constructors, so two copies can be told apart.
    """

    functions: list[str]
    variables: dict[str, int]
    defined: list[str]
    undefined: list[str]
    needed: list[str]
    search_path: list[str]
    stateful: bool


def read(data: bytes, kind: str, arch: str) -> Contents:
    """Check that `data` is a whole `cpu-object` or `shared-library` for `arch`, and index it."""
    try:
        return _index(data, _sections(data, kind, arch), kind)
    except (struct.error, IndexError, ValueError) as error:
        raise ModuleError("its tables are damaged; build it again") from error


def _part(data: bytes, offset: int, size: int) -> memoryview:
    if offset + size > len(data):
        raise ModuleError(
            f"it is truncated: it has {len(data):,} bytes and needs at least {offset + size:,}"
        )
    return memoryview(data)[offset : offset + size]


def _sections(data: bytes, kind: str, arch: str) -> list[_Section]:
    if not data:
        raise ModuleError("it is empty")
    if not data.startswith(b"\x7fELF"):
        known = [name for magic, name in _OTHER_FILES.items() if data.startswith(magic)]
        actual = f"{known[0]}, not" if known else "not"
        raise ModuleError(f"it is {actual} an ELF object or shared library for {arch}")
    header = _HEADER.unpack(_part(data, 0, _HEADER.size))
    encoding, type_, cpu, segments_at, sections_at, segments, count, _ = header
    built_for = _MACHINES.get(cpu, f"ELF machine {cpu}")
    if built_for == arch and encoding != b"\2\1":
        built_for = "a 32-bit or big-endian machine"
    if built_for != arch:
        raise ModuleError(f"it was built for {built_for}, and this machine is {arch}")
    if (actual := _KINDS.get(type_, "of an unknown kind")) != kind:
        if " " in actual:
            raise ModuleError(f"it is {actual}; the host loads objects and shared libraries")
        raise ModuleError(f"its format is {actual!r}, not {kind!r}")
    for offset, size in _SEGMENT.iter_unpack(_part(data, segments_at, segments * _SEGMENT.size)):
        _part(data, offset, size)
    if not sections_at:
        raise ModuleError("its section table has been removed, so its functions cannot be listed")
    # A count too large for the header is in the first section.
    count = count or _Section(*_SECTION.unpack(_part(data, sections_at, _SECTION.size))).size
    table = _part(data, sections_at, count * _SECTION.size)
    sections = [_Section(*fields) for fields in _SECTION.iter_unpack(table)]
    for section in sections[1:]:
        if section.kind != _SHT_NOBITS:
            _part(data, section.offset, section.size)
    return sections


def _entries(
    data: bytes, sections: list[_Section], kind: int, layout: struct.Struct
) -> Iterator[tuple[tuple[int, ...], _Section]]:
    """List the entries of a table, each with the section that holds its strings."""
    for section in sections:
        if section.kind == kind:
            for entry in layout.iter_unpack(_part(data, section.offset, section.size)):
                yield entry, sections[section.link]


def _string(data: bytes, strings: _Section, offset: int) -> str:
    start = strings.offset + offset
    end = data.index(b"\0", start, strings.offset + strings.size)
    return data[start:end].decode(errors="surrogateescape")


def _index(data: bytes, sections: list[_Section], kind: str) -> Contents:
    writable = {i for i, section in enumerate(sections) if _writable(data, sections, section)}
    contents = Contents([], {}, [], [], [], [], stateful=bool(writable))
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
            raise ModuleError("it is an executable; the host loads objects and shared libraries")
    return contents


def _writable(data: bytes, sections: list[_Section], section: _Section) -> bool:
    if not (section.flags & _SHF_WRITE and section.size):
        return False
    index = _HEADER.unpack_from(data)[-1]
    names = sections[index if index < len(sections) else sections[0].link]
    # The loader makes this one read-only once it has relocated it.
    return not _string(data, names, section.name).startswith(".data.rel.ro")
