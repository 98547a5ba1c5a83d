"""Links objects into shared libraries, and caches them so that a warm start runs no linker."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Sequence

from anydev.plugin import ModuleError, Zig, cached
from anydev_host import libraries, machine, toolchain

# Where undefined symbols are looked for. NumPy needs the first four; glibc 2.34 absorbed the rest.
_SYSTEM = ("libc.so.6", "libm.so.6", "libgcc_s.so.1", "libstdc++.so.6", "libpthread.so.0",
           "libdl.so.2")  # fmt: skip
_NEED_STARTUP = frozenset({"__dso_handle", "atexit", "pthread_atfork"})


@functools.cache
def _version() -> str:
    libc = os.confstr("CS_GNU_LIBC_VERSION") if "CS_GNU_LIBC_VERSION" in os.confstr_names else ""
    files = toolchain.fingerprint("linking.py", "cxx.py", "support/startup.c")
    return f"{files} {machine.architecture()} {libc}"


def link_object(
    data: bytes, needs: Sequence[str], folders: Sequence[str], names: Sequence[str]
) -> bytes:
    """Link a module's object, with the support code that its undefined symbols `needs` require.

    It also depends on the libraries with these `names`, which are looked for in `folders`.
    """
    options = _library_options(folders, names)

    def build() -> bytes:
        from anydev_host import cxx

        optional = cxx.library_objects(needs)
        if optional or _NEED_STARTUP.intersection(needs):
            optional.append(_startup_object())
        return _link([data], optional, options)

    return cached(["host", "module", _version(), data, *options], build)


def link_preloader(paths: Sequence[str]) -> bytes:
    """Link an empty library that depends on `paths`.

    Once it is loaded, other libraries find those by their bare names.
    """
    options = _library_options(map(os.path.dirname, paths), map(os.path.basename, paths))
    return cached(["host", "preloader", _version(), *options], lambda: _link([], [], options))


def _library_options(folders: Iterable[str], names: Iterable[str]) -> list[str]:
    options = [word for folder in folders for word in ("-L", folder, f"--rpath={folder}")]
    return options + [f"-l:{name}" for name in names]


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


def _startup_object() -> bytes:
    source = toolchain.PACKAGE / "support/startup.c"
    return cached(["host", "startup", _version()], lambda: toolchain.build_support(source))


def _link(
    objects: Sequence[bytes], optional: Sequence[bytes] = (), options: Sequence[str] = ()
) -> bytes:
    """Link a library whose own definitions win over the process's."""
    # Naming the real libraries binds each symbol to its current version, not its oldest.
    system = [path for name in _SYSTEM if (path := libraries.locate(name))]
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
            *options, *(f"-L{path}" for path in usual),
            "--as-needed", *system,
        ]  # fmt: skip
        linked, said = zig.run("ld.lld", args, folder / "module.so", cwd=folder)
        if not linked:
            log = said.decode(errors="replace").strip()
            advice = "; build it with -fPIC" if "-fPIC" in log or "with -shared" in log else ""
            raise ModuleError(f"the linker refused the object{advice}\n{log[:2000]}")
        return (folder / "module.so").read_bytes()
