"""Tells what a file holds from its suffix and its content.

These tables are conveniences. A plugin's own language or format needs no line here: its name works
as `format=` and as a suffix.
"""

from __future__ import annotations

import os
import re
from typing import Literal

PORTABLE = "opencl-c"
BUNDLE = "bundle"
BUNDLE_MAGIC = b"\x89anydev\n"
DESCRIBED_IN_FRONT = "wgsl-2"
"""The format whose `Module.binary` starts with the description of its kernels."""

_LANGUAGE_SUFFIXES = {
    "opencl-c": ("cl", "ocl", "clc"),
    "cuda": ("cu",),
    "hip": (),
    "ptx": (),
    "c": (),
    "c++": ("cpp", "cxx", "cc"),
    "llvm-ir": ("ll", "bc"),
    "sycl": (),
    "wgsl": (),
    "glsl": ("comp",),
}
_BINARY_SUFFIXES = {
    "cpu-object": ("o", "obj"),
    "cpu-object-2": (),
    "ptx-2": (),
    "opencl-c-2": (),
    "wgsl-2": (),
    "shared-library": ("so", "dylib", "dll"),
    "cubin": (),
    "fatbin": (),
    "spirv": ("spv",),
    BUNDLE: ("anydev",),
}
SUFFIXES = {
    suffix: name
    for name, suffixes in (_LANGUAGE_SUFFIXES | _BINARY_SUFFIXES).items()
    for suffix in (*suffixes, name)
}
_SPELLINGS = {
    **{"opencl": "opencl-c", "llvm": "llvm-ir", "spir-v": "spirv"},
    **{"cuda-c++": "cuda", "cuda-cpp": "cuda", "hip-c++": "hip", "hip-cpp": "hip"},
}

# In these, `float3` is three floats. Everywhere else it takes four slots, as in OpenCL C.
PACKED_VECTORS = frozenset({"cuda", "hip", "ptx", "cubin", "fatbin"})
# In these, `long` is as wide as in this system's C. Everywhere else it has 64 bits, as in OpenCL C.
NATIVE_LONG = frozenset({"c", "c++", "cuda", "hip", "sycl", "cpu-object", "shared-library"})
# And these may have been made from C, on any system.
FOREIGN_LONG = frozenset({"llvm-ir", "ptx", "cubin", "fatbin"})

_MAGICS = {
    BUNDLE_MAGIC: BUNDLE,
    f'{{"{DESCRIBED_IN_FRONT}": '.encode(): DESCRIBED_IN_FRONT,
    b"BC\xc0\xde": "llvm-ir",
    b"\xde\xc0\x17\x0b": "llvm-ir",
    b"\x50\xed\x55\xba": "fatbin",
    b"\x03\x02\x23\x07": "spirv",
    b"\x07\x23\x02\x03": "spirv",
}
_ELF_CUDA = 190
_ELF_TYPES = {1: "cpu-object", 3: "shared-library"}
_MACH_O_TYPES = {1: "cpu-object", 6: "shared-library", 8: "shared-library"}
_COFF_MACHINES = (b"\x64\x86", b"\x64\xaa")  # x86-64 and AArch64
_BIG_COFF = b"\0\0\xff\xff\x02\0"
_PE_DLL = 0x2000
_CONVENTION_MARKER = rb"(anydev_\d+_\w*)_convention_2\0"

# In order: the first that matches wins.
_KEYWORDS = {
    "ptx": r"^[ \t]*\.target[ \t]+sm_",
    "llvm-ir": r"^define [^\n@]{0,400}@",
    "wgsl": r"@compute\b",
    "glsl": r"^[ \t]*#[ \t]*version[ \t]+\d",
    "cuda": r"\b__global__\b",
    "sycl": r"\bsycl::|[<\"/]sycl\.hpp",
    "opencl-c": r"\b(?:__)?kernel\s+(?:void|__attribute__)\b|\bvoid\s+(?:__)?kernel\b",
}


def canonical(name: str) -> str:
    """Resolve another spelling of a language or format, such as `OpenCL_C` or `.cu`."""
    word = name.strip().lower().removeprefix(".").replace("_", "-").replace(" ", "-")
    return SUFFIXES.get(word) or _SPELLINGS.get(word) or name.strip()


def suffix(path: str) -> str:
    """Return a file's suffix without its dot: `so` for `libm.so.6`."""
    name = re.sub(r"(?<=\.so)(\.\d+)+$", "", os.path.basename(path))
    return os.path.splitext(name)[1][1:].lower()


def by_magic(data: bytes) -> str | None:
    """Identify a binary format by the magic number at the start of `data`."""
    found = _container(data)
    # Only a kernel's marker tells the two calling conventions of an object apart.
    if found == "cpu-object" and any(
        match[1] + b"_scratch\0" in data for match in re.finditer(_CONVENTION_MARKER, data)
    ):
        return "cpu-object-2"
    return found


def _container(data: bytes) -> str | None:
    if data.startswith(b"\x7fELF") and len(data) >= 20:
        order: Literal["big", "little"] = "big" if data[5] == 2 else "little"
        if int.from_bytes(data[18:20], order) == _ELF_CUDA:
            return "cubin"
        return _ELF_TYPES.get(int.from_bytes(data[16:18], order))
    if data.startswith(b"\xcf\xfa\xed\xfe"):
        return _MACH_O_TYPES.get(int.from_bytes(data[12:16], "little"))
    if data.startswith(b"MZ"):
        header = data[int.from_bytes(data[60:64], "little") :][:24]
        is_dll = header.startswith(b"PE\0\0") and int.from_bytes(header[22:], "little") & _PE_DLL
        return "shared-library" if is_dll else None
    # COFF has no magic number. An object starts with its machine, and has no optional header.
    if data.startswith(_COFF_MACHINES) and data[16:18] == b"\0\0":
        return "cpu-object"
    if data.startswith(_BIG_COFF) and data[6:8] in _COFF_MACHINES:
        return "cpu-object"
    return next((name for magic, name in _MAGICS.items() if data.startswith(magic)), None)


def guess_language(text: str) -> str | None:
    """Guess the language of `text` from its keywords. Plain C and C++ cannot be recognised."""
    code = re.sub(r"(?s)//[^\n]*|/\*.*?(?:\*/|\Z)", " ", text)
    return next((name for name, regex in _KEYWORDS.items() if re.search(regex, code, re.M)), None)
