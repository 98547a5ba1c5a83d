"""The five C extensions build for Arm Linux, macOS and Windows, into files of the right shape.

Nothing here runs them: tests/systems/test_speedups.py does, on each system's own Python.
"""

import io
import re
import shutil
import struct
import sysconfig
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from anydev.plugin.extensions import building

ROOT = Path(__file__).parents[3]
SOURCES = [
    *sorted(ROOT.glob("core/anydev/speedups/*.c")),
    *ROOT.glob("plugins/*/anydev_*/_native.c"),
]
# All that may be taken from glibc, which has each in a shared library.
POSIX = re.compile(
    r"mem(cmp|cpy|move|set)|b(cmp|zero)|clock_gettime|timespec_get|sched_yield|sigfillset"
    r"|pthread_(mutex_\w+|cond_\w+|create|detach|sigmask)"
)

each_source = pytest.mark.parametrize(
    "source", sorted({path.resolve() for path in SOURCES}), ids=lambda s: s.parent.name + s.stem
)


@pytest.fixture(scope="module")
def headers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python") / "include"
    shutil.copytree(sysconfig.get_path("include"), folder)
    shutil.copy(Path(__file__).with_name("pyconfig.h"), folder)
    return folder


def build(source, arch, headers, *libraries):
    strict = "-Werror -Wall -Wno-unused-function -Wno-unused-variable -O1"
    options = ["-isystem", str(headers), *strict.split()]
    return building.build(source, building.Python(arch, options, libraries))


def is_pythons(symbol):
    return symbol.startswith(("Py", "_Py"))


def text_at(data, offset):
    return data[offset : data.index(b"\0", offset)].decode()


def bindings(program):
    """Follow a Mach-O file's bind opcodes, and give the library that each symbol is sought in."""
    homes, home, stream = {}, None, iter(program)
    for byte in stream:
        opcode, small = byte >> 4, byte & 15
        if opcode in (1, 3):
            home = small - 16 * (opcode == 3 and small > 0)
        elif opcode == 4:
            name = bytes(iter(stream.__next__, 0)).decode()[1:]
        elif opcode >= 9:
            homes[name] = home
        for _ in range({2: 1, 6: 1, 7: 1, 8: 1, 10: 1, 12: 2}.get(opcode, 0)):  # LEB128 operands
            while next(stream) > 127:
                pass
    return homes


def test_there_are_five():
    assert len({path.resolve() for path in SOURCES}) == 5


@each_source
def test_arm_linux(source, headers):
    library = ELFFile(io.BytesIO(build(source, "aarch64-linux", headers)))
    assert (library["e_machine"], library["e_type"]) == ("EM_AARCH64", "ET_DYN")
    symbols = [each for each in library.get_section_by_name(".dynsym").iter_symbols() if each.name]
    needed = {each.name for each in symbols if each["st_shndx"] == "SHN_UNDEF"}
    assert {each.name for each in symbols} - needed == {f"PyInit_{source.stem}"}
    assert not [name for name in needed if not is_pythons(name) and not POSIX.fullmatch(name)]


@each_source
def test_macos(source, headers):
    data = build(source, "aarch64-macos", headers)
    magic, cpu, _, kind, count = struct.unpack_from("<5I", data)
    assert (magic, cpu, kind) == (0xFEEDFACF, 0x0100000C, 6)  # a library for 64-bit Arm
    commands, at = {}, 32
    for _ in range(count):
        command, size = struct.unpack_from("<2I", data, at)
        commands.setdefault(command, []).append(data[at : at + size])
        at += size
    symbol_table, library, signature, build_version, loader_info = 2, 12, 29, 50, 0x80000022
    assert signature in commands
    assert struct.unpack_from("<2I", commands[build_version][0], 8) == (1, 11 << 16)  # macOS 11
    assert [text_at(each, 24) for each in commands[library]] == ["/usr/lib/libSystem.B.dylib"]

    start, count, strings = struct.unpack_from("<3I", commands[symbol_table][0], 8)
    symbols = struct.iter_unpack("<IB11x", data[start : start + 16 * count])
    exported = {text_at(data, strings + name)[1:] for name, kind in symbols if kind == 0xF}
    assert f"PyInit_{source.stem}" in exported

    homes = {}
    for place in (16, 32):  # of the symbols that are bound at once, and of those bound lazily
        start, size = struct.unpack_from("<2I", commands[loader_info][0], place)
        homes |= bindings(data[start : start + size])
    assert any(map(is_pythons, homes))
    in_libsystem, in_the_process = 1, -2
    for name, home in homes.items():
        assert home == (in_the_process if is_pythons(name) else in_libsystem), name


@each_source
def test_windows(source, headers, tmp_path):
    text = "".join(path.read_text() for path in headers.rglob("*.h"))
    names = " ".join(set(re.findall(r"\b_?Py\w+", text)))
    python = building.import_library(tmp_path, "python.dll", names)
    data = build(source, "x86-64-windows", headers, python)

    (start,) = struct.unpack_from("<I", data, 0x3C)
    magic, cpu, count, size, flags = struct.unpack_from("<4sHH12xHH", data, start)
    assert (magic, cpu, flags & 0x2000) == (b"PE\0\0", 0x8664, 0x2000)  # a DLL for x86-64
    header = start + 24
    sections = [struct.unpack_from("<12xI4xI", data, header + size + 40 * i) for i in range(count)]
    exports, imports, *others = struct.unpack_from("<" + "I4x" * 16, data, header + 112)
    # Nothing starts a C runtime, so nothing may need one, as thread-local variables do.
    assert struct.unpack_from("<I", data, header + 16) == (0,) and not others[7]

    def offset(address):
        virtual, real = max(section for section in sections if section[0] <= address)
        return address - virtual + real

    def word(address):
        return struct.unpack_from("<I", data, offset(address))[0]

    assert word(exports + 24) == 1
    assert text_at(data, offset(word(word(exports + 32)))) == f"PyInit_{source.stem}"
    dlls = set()
    while word(imports):
        dlls.add(text_at(data, offset(word(imports + 12))))
        imports += 20
    assert {"python.dll"} <= dlls <= {"python.dll", "kernel32.dll", "ntdll.dll", "ucrtbase.dll"}
