"""Native SYCL modules: shared libraries whose exported functions queue their own kernels."""

from __future__ import annotations

import _ctypes
import ctypes
import io
import itertools
import os
import re
import sys
import threading
from dataclasses import dataclass
from typing import Any

from anydev.plugin import KernelInfo, ModuleError
from anydev_sycl import tools
from anydev_sycl.bridge import Plan

_IMAGES = "__CLANG_OFFLOAD_BUNDLE__"
_NAME_START = b"_ZTS"  # a device kernel is named after a C++ type
_LETTERS = b"abcdefghijklmnopqrstuvwxyz"
_SPIRV_MAGIC = b"\x03\x02\x23\x07"

# Reentrant, because a collection in the middle of opening one library may close another.
_lock = threading.RLock()
_serials = itertools.count()
_registered: set[bytes] = set()
"""The names of the device kernels in the libraries that are open."""


@dataclass(frozen=True)
class Function:
    """An exported function, as a kernel's handle."""

    plan: Plan
    info: KernelInfo


class Library:
    """A library that has been checked, and that opens when a function is first asked for."""

    def __init__(self, data: bytes, path: str | None) -> None:
        from elftools.elf.elffile import ELFFile  # slow to import

        self._data = data
        self._folder = os.path.dirname(os.path.abspath(path)) if path else None
        self._loaded: ctypes.CDLL | None = None
        self._names: set[bytes] = set()
        try:
            self._read(ELFFile(io.BytesIO(data)))
        except ModuleError:
            raise
        except Exception as error:  # pyelftools raises many kinds
            raise ModuleError("this is not a whole ELF shared library") from error
        self._check_runtime()

    def _read(self, elf: Any) -> None:
        if elf["e_type"] != "ET_DYN" or elf["e_machine"] != "EM_X86_64" or elf.elfclass != 64:
            raise ModuleError(
                f"a SYCL module is a shared library for x86-64, and this file is {elf['e_type']} "
                f"for {elf['e_machine']}"
            )
        # The system's loader would crash on a segment that ends past the file.
        if any(
            part["p_offset"] + part["p_filesz"] > len(self._data) for part in elf.iter_segments()
        ):
            raise ModuleError(f"this library is truncated: it ends after {len(self._data)} bytes")
        tags = list(elf.get_section_by_name(".dynamic").iter_tags())
        self._needed = [tag.needed for tag in tags if tag.entry.d_tag == "DT_NEEDED"]
        paths = [getattr(tag, "runpath", "") or getattr(tag, "rpath", "") for tag in tags]
        self._search = [
            folder for path in paths for folder in path.split(":") if "ORIGIN" in folder
        ]
        self.functions = [
            symbol.name
            for symbol in elf.get_section_by_name(".dynsym").iter_symbols()
            if symbol["st_info"]["type"] == "STT_FUNC"
            and symbol["st_shndx"] != "SHN_UNDEF"
            and not symbol.name.startswith(("_Z", "__"))
            and symbol.name not in ("_init", "_fini")
        ]
        self._spans = {
            section.name: slice(section["sh_offset"], section["sh_offset"] + section["sh_size"])
            for section in elf.iter_sections()
            if section.name in (".rodata", ".text") or section.name.startswith(_IMAGES)
        }

    def _check_runtime(self) -> None:
        """Refuse a library for another libsycl, whose queue is another class than ours."""
        ours = ".".join(os.path.basename(tools.loaded_path("libsycl.so")).split(".")[:3])
        for name in self._needed:
            if re.match(r"libsycl(-preview)?\.so", name) and name != ours:
                raise ModuleError(
                    f"this library was built against {name}, and dpctl uses {ours}. Build it with "
                    "the DPC++ whose version is that of the intel-sycl-rt package, or install the "
                    "dpctl that suits it."
                )

    def kernel(self, info: KernelInfo) -> Function:
        name = info.symbol or info.name
        if name not in self.functions:  # the loader would also search libc
            raise ModuleError(f'this library exports no function {name}. Is it extern "C"?')
        with _lock:
            if self._loaded is None:
                self._loaded = self._open()
        return Function(Plan(function=ctypes.cast(self._loaded[name], ctypes.c_void_p)), info)

    def _open(self) -> ctypes.CDLL:
        data, names = self._with_unique_kernel_names()
        # A copy, since the system would hand back the library that it already has for a path.
        with tools.workspace() as folder:
            copy = folder / f"module{next(_serials)}.so"
            copy.write_bytes(data)
            try:
                self._load_origin_dependencies()
                loaded = ctypes.CDLL(str(copy))
            except OSError as error:
                why = str(error).replace(f"{copy}: ", "")
                raise ModuleError(f"cannot open this SYCL library: {why}") from error
        self._names = names
        _registered.update(names)
        return loaded

    def _load_origin_dependencies(self) -> None:
        """Load what the library finds through `$ORIGIN`, which for its copy is elsewhere."""
        for folder, name in itertools.product(self._search if self._folder else (), self._needed):
            path = os.path.join(
                re.sub(r"\$\{?ORIGIN\}?", lambda _: str(self._folder), folder), name
            )
            if os.path.exists(path) and not _is_loaded(name):
                ctypes.CDLL(path)

    def _with_unique_kernel_names(self) -> tuple[bytes, set[bytes]]:
        """Rename the device kernels if an open library has one of their names, and list them.

        SYCL finds a kernel by its name alone, so an edited module would silently run the old one's.
        """
        images = [span for name, span in self._spans.items() if name.startswith(_IMAGES)]
        if not images:
            return self._data, set()
        strings, text = self._spans[".rodata"], self._spans[".text"]
        names = set(re.findall(_NAME_START + rb"[\w$.]+", self._data[strings]))
        if names.isdisjoint(_registered):
            return self._data, names
        # Every use of a name must change, so none may be compressed or built into an instruction.
        plain = all(self._data[span].startswith(_SPIRV_MAGIC) for span in images)
        if not plain or _NAME_START in self._data[text]:
            raise ModuleError(
                "another open SYCL library also has a device kernel named "
                f"{min(names & _registered).decode()}, and SYCL would run that one. Unload the "
                "other module, or rename the kernel."
            )
        taken = {name[: len(_NAME_START)] for name in _registered}
        starts = (b"_" + bytes(letters) for letters in itertools.product(_LETTERS, repeat=3))
        start = next(each for each in starts if each not in taken)
        data = bytearray(self._data)
        for span in (strings, *images):
            data[span] = data[span].replace(_NAME_START, start)
        return bytes(data), {name.replace(_NAME_START, start) for name in names}

    def close(self) -> None:
        with _lock:
            if self._loaded is not None:
                _unload(self._loaded)
                # Some C++ libraries can never be unloaded.
                if not _is_loaded(self._loaded._name):  # noqa: SLF001
                    _registered.difference_update(self._names)


def _unload(library: ctypes.CDLL) -> None:
    if sys.platform != "win32":
        _ctypes.dlclose(library._handle)  # noqa: SLF001


def _is_loaded(name: str) -> bool:
    if sys.platform == "win32":
        return False
    try:
        _unload(ctypes.CDLL(name, os.RTLD_NOLOAD))
    except OSError:
        return False
    return True
