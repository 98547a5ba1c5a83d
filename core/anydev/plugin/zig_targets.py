"""What zig's tools must be told of each machine that the shipped plugins build code for."""

from __future__ import annotations

from typing import NamedTuple


class Target(NamedTuple):
    """One `Format.arch`.

    Attributes:
        code: clang's options for position-independent code for any CPU of the architecture.
        headers: The folders of its C library's headers, in zig's `libc/include`.
        macros: clang's options that configure those headers.
        linker: The tool that makes a shared library, and its options.
        library: The file of the shared library that `-lNAME` means, with `{}` for the name.
    """

    code: str
    headers: str
    macros: str
    linker: str
    library: str


def _linux(code: str, cpu: str) -> Target:
    return Target(
        code=f"{code} -fPIC",
        headers=f"{cpu}-linux-gnu generic-glibc {cpu}-linux-any any-linux-any",
        # The oldest glibc that NumPy's wheels run on, so that a bundle works wherever they do.
        macros="-D__GLIBC_MINOR__=28",
        linker="ld.lld -shared -Bsymbolic --eh-frame-hdr --gc-sections -z noexecstack --threads=1",
        library="lib{}.so",
    )


TARGETS = {
    "x86-64-linux": _linux("-target x86_64-linux-gnu -march=x86-64", "x86"),
    # Outlined atomics are only in a static library of the compiler's, which is not linked.
    "aarch64-linux": _linux("-target aarch64-linux-gnu -mno-outline-atomics", "aarch64"),
    "aarch64-macos": Target(
        code="-target arm64-apple-macosx11.0 -fPIC",
        headers="any-darwin-any",
        macros="",
        # This needs no SDK, and signs the library, as Apple silicon requires.
        linker="build-lib -dynamic -target aarch64-macos.11.0 -O ReleaseFast -fno-compiler-rt "
        "-fno-ubsan-rt --cache-dir . --global-cache-dir .",
        library="lib{}.dylib",
    ),
    "x86-64-windows": Target(
        # MinGW's own `long double` has 80 bits, which neither the C library nor NumPy knows there.
        code="-target x86_64-w64-windows-gnu -march=x86-64 -mlong-double-64",
        headers="any-windows-any",
        macros="-D__MSVCRT_VERSION__=0xE00 -D_WIN32_WINNT=0x0A00",  # the Universal CRT, Windows 10
        # In MinGW's mode it takes a DLL in place of an import library. ntdll.dll has `__chkstk`.
        linker="lld-link -lldmingw -dll -nodefaultlib -noimplib -runtime-pseudo-reloc:no "
        "-timestamp:0 -threads:1 -alternatename:___chkstk_ms=__chkstk",
        library="{}.dll",
    ),
}
