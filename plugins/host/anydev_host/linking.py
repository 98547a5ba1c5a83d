"""Links objects into shared libraries, and caches them so that a warm start runs no linker."""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence

from anydev.plugin import ModuleError, Zig, cached
from anydev_host import elf, libraries, machine, toolchain

# Where undefined symbols are looked for. NumPy needs the first four; glibc 2.34 absorbed the rest.
_SYSTEM = ("libc.so.6", "libm.so.6", "libgcc_s.so.1", "libstdc++.so.6", "libpthread.so.0",
           "libdl.so.2")  # fmt: skip
_NEED_STARTUP = frozenset({"__dso_handle", "atexit", "pthread_atfork"})


@functools.cache
def _version() -> str:
    libc = os.confstr("CS_GNU_LIBC_VERSION") if "CS_GNU_LIBC_VERSION" in os.confstr_names else ""
    files = toolchain.fingerprint("linking.py", "cxx.py", "support/startup.c")
    return f"{files} {machine.architecture()} {libc}"


def link_object(data: bytes, needs: Sequence[str], options: Sequence[str]) -> bytes:
    """Link a module's object, with the support code that its undefined symbols `needs` require."""

    def build() -> bytes:
        from anydev_host import cxx

        optional = cxx.library_objects(needs)
        if optional or _NEED_STARTUP.intersection(needs):
            optional.append(_support_object("support/startup.c"))
        return _link([data], optional, options)

    return cached(["host", "module", _version(), data, *options], build)


def link_preloader(paths: Sequence[str]) -> bytes:
    """Link an empty library that depends on `paths`.

    Once it is loaded, other libraries find those by their bare names.
    """
    options = [word for path in paths for word in ("-L", os.path.dirname(path))]
    options += [f"-l:{os.path.basename(path)}" for path in paths]
    return cached(["host", "needing", _version(), *options], lambda: _link([], [], options))


def support_library(pattern: str) -> libraries.Library:
    """Load a library made of this package's own source files."""
    files = sorted(toolchain.PACKAGE.glob(pattern))

    def build() -> bytes:
        return _link([toolchain.build_support(file) for file in files if file.suffix != ".h"])

    data = cached(["host", "support", _version(), *(file.read_bytes() for file in files)], build)
    return libraries.Library(data, "the host backend's own code")


def generated_library(text: str, *options: str) -> libraries.Library:
    """Load a library made of C text."""
    key = ["host", "generated", _version(), text, *options]
    data = cached(key, lambda: _link([toolchain.build_support(text, *options)]))
    return libraries.Library(data, "the host backend's own code")


def index_library(data: bytes) -> elf.Contents:
    return elf.read(data, "shared-library", machine.architecture())


def _support_object(name: str) -> bytes:
    key = ["host", name, _version()]
    return cached(key, lambda: toolchain.build_support(toolchain.PACKAGE / name))


def _link(
    objects: Sequence[bytes], optional: Sequence[bytes] = (), options: Sequence[str] = ()
) -> bytes:
    """Link a library whose own definitions win over the process's. `options` are -L and -l."""
    # Naming the real libraries binds each symbol to its current version, not its oldest.
    system = [path for name in _SYSTEM if (path := libraries.locate(name))]
    folders = [options[i + 1] for i, word in enumerate(options) if word == "-L"]
    usual = [*{os.path.dirname(path): None for path in system}, "/usr/local/lib", "/usr/lib"]
    zig = Zig()
    with zig.workspace() as folder:
        names = [f"module{index or ''}.o" for index in range(len(objects) + len(optional))]
        for name, data in zip(names, [*objects, *optional], strict=True):
            (folder / name).write_bytes(data)
        args = [
            "-shared", "-Bsymbolic", "--eh-frame-hdr", "--gc-sections", "-z", "noexecstack",
            "--threads=1",
            *names[: len(objects)], "--start-lib", *names[len(objects) :], "--end-lib",
            *options, *(f"--rpath={path}" for path in folders), *(f"-L{path}" for path in usual),
            "--as-needed", *system,
        ]  # fmt: skip
        linked, said = zig.run("ld.lld", args, folder / "module.so", cwd=folder)
        if not linked:
            log = said.decode(errors="replace").strip()
            advice = "; build it with -fPIC" if "-fPIC" in log or "with -shared" in log else ""
            raise ModuleError(f"the linker refused the object{advice}\n{log[:2000]}")
        return (folder / "module.so").read_bytes()
