"""What the systems' modules report, and the checks that every kind of binary gets."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from anydev.plugin import ModuleError

_FILES = {
    b"\x7fELF": "a Linux binary", b"\xcf\xfa\xed\xfe": "a macOS binary",
    b"\xca\xfe\xba\xbe": "a macOS binary", b"MZ": "a Windows binary", b"\x64\x86": "a COFF object",
    b"!<arch>": "a static library", b"BC\xc0\xde": "LLVM bitcode", b"\x03\x02\x23\x07": "SPIR-V",
}  # fmt: skip
UNKNOWN_SIZE = 0


class Processor(NamedTuple):
    """A CPU. `vendor` holds one flag or none, and `extensions` are flags too."""

    name: str
    vendor: frozenset[str]
    extensions: frozenset[str]


class Contents:
    """The symbols and libraries that a file defines and needs, with C's names for the symbols.

    Attributes:
        functions: The functions that it exports.
        variables: The size of each writable variable that it exports. Only ELF records sizes; other
            files give `UNKNOWN_SIZE`.
        defined: Every symbol that it offers a linker.
        undefined: The symbols that it must get from elsewhere, unless a linker has found them.
        needed: The libraries that it depends on.
        search_path: Where it looks for those.
        stateful: It has writable data or constructors, so two copies can be told apart.
    """

    def __init__(self, stateful: bool) -> None:
        self.functions: list[str] = []
        self.variables: dict[str, int] = {}
        self.defined: list[str] = []
        self.undefined: list[str] = []
        self.needed: list[str] = []
        self.search_path: list[str] = []
        self.stateful = stateful


def part(data: bytes, offset: int, size: int) -> memoryview:
    if offset + size > len(data):
        raise ModuleError(
            f"it is truncated: it has {len(data):,} bytes and needs at least {offset + size:,}"
        )
    return memoryview(data)[offset : offset + size]


def string(data: bytes, start: int, end: int) -> str:
    """Read the text from `start` to a zero byte, which must come before `end`."""
    return data[start : data.index(b"\0", start, end)].decode(errors="surrogateescape")


def check_magic(data: bytes, magics: Collection[bytes], expected: str) -> None:
    if not data:
        raise ModuleError("it is empty")
    if not data.startswith(tuple(magics)):
        known = [name for magic, name in _FILES.items() if data.startswith(magic)]
        raise ModuleError(f"it is {f'{known[0]}, not' if known else 'not'} {expected}")


def check_machine(built_for: str, arch: str) -> None:
    if built_for != arch:
        raise ModuleError(f"it was built for {built_for}, and this machine is {arch}")


def check_kind(actual: str, kind: str) -> None:
    """`actual` is a format's name, or words such as `an executable`."""
    if actual != kind:
        if " " in actual:
            raise ModuleError(f"it is {actual}; the host loads objects and shared libraries")
        raise ModuleError(f"its format is {actual!r}, not {kind!r}")
