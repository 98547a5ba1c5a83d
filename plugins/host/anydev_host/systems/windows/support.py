"""Builds what a module needs of MinGW's runtime, from the sources in the ziglang wheel.

`ucrtbase.dll` is most of the C library. The rest would take minutes to build, so a module gets only
the files that its undefined symbols name.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from anydev.plugin import Zig, cached
from anydev_host.systems import toolchain
from anydev_host.systems.windows import binaries

_HERE = Path(__file__).parent
# The file that defines a function. Those for `long double` in `math` assume 80 bits.
_SOURCES = ("stdio/ucrt_{}.c", "misc/ucrt_{}.c", "misc/{}.c", "stdio/{}.c", "math/{}.c")
_RENAMED = {"usleep": "mingw_usleep"}
_INACCURATE = {"lgamma", "tgamma"}  # in ucrtbase.dll
_OWN = (_HERE / "library.c", _HERE / "helpers.c", toolchain.ARITHMETIC)


def objects_for(arch: str, needs: Sequence[str], libraries: Sequence[Path]) -> list[bytes]:
    """Return the objects that define what `libraries` lack of `needs`, and of their own needs."""
    thread_locals = ["-DTHREAD_LOCALS"] * ("_tls_index" in needs)
    objects = [toolchain.build_once(arch, _HERE / "startup.c", *thread_locals)]
    known = {name for path in libraries for name in binaries.exports(path.read_bytes())}
    known -= _INACCURATE
    known.update(binaries.index(objects[0], "cpu-object", arch).defined)
    waiting = sorted({name.removeprefix("__imp_") for name in needs})
    while waiting:
        if (name := waiting.pop()) in known:
            continue
        known.add(name)
        if (data := _object_defining(arch, name, known)) is None:
            continue
        contents = binaries.index(data, "cpu-object", arch)
        objects.append(data)
        known.update(contents.defined)
        waiting += (name.removeprefix("__imp_") for name in contents.undefined)
    return objects


def forwarders(arch: str, objects: Sequence[bytes], libraries: Sequence[Path]) -> list[bytes]:
    """Define the functions that `objects` call directly, and that a library forwards to another.

    lld takes those for variables. Which ones are forwarded differs between versions of Windows.
    """
    tables = [binaries.index(data, "cpu-object", arch) for data in objects]
    defined = {name for table in tables for name in table.defined}
    # MinGW's code reaches another file's variable through a `.refptr`.
    needs = {name for table in tables for name in table.undefined} - defined
    called = sorted(name for name in needs if f".refptr.{name}" not in defined)
    exported = [binaries.exports(path.read_bytes()) for path in libraries]
    forwarded = {name: name for name in called if any(each.get(name) for each in exported)}
    return [_jumps(arch, forwarded)] if forwarded else []


def _jumps(arch: str, targets: Mapping[str, str]) -> bytes:
    """Build functions that each jump to one of a DLL's."""
    text = "".join(
        rf'__asm__(".globl \"{name}\"\n\"{name}\": jmp *\"__imp_{target}\"(%rip)");'
        for name, target in targets.items()
    )
    key = ["host", "jumps", toolchain.version(arch), text]
    return cached(key, lambda: toolchain.build(arch, text))


def _object_defining(arch: str, name: str, known: Collection[str]) -> bytes | None:
    # Names with a capital are the Windows API's.
    if not re.fullmatch(r"[a-z_]\w*", name, re.ASCII) or name == "___chkstk_ms":
        return None
    if own := toolchain.supplier(arch, name, _OWN):
        return own
    if (target := _aliases(arch).get(name, "")) in known:
        return _jumps(arch, {name: target})
    root = Zig().lib / "libc" / "mingw"
    for pattern in _SOURCES[: -1 if name.endswith("l") else None]:
        if (source := root / pattern.format(_RENAMED.get(name, name))).is_file():
            options = [
                "-w", "-std=gnu11", "-fno-builtin", "-D_CRTBLD", "-D__USE_MINGW_ANSI_STDIO=0",
                f"-I{root / 'include'}", *Zig().header_options(arch),
            ]  # fmt: skip
            return toolchain.build_once(arch, source, *options)
    return None


def _aliases(arch: str) -> dict[str, str]:
    """Map each function that `ucrtbase.dll` has under another name, as `strdup` is, to that."""
    root = Zig().lib / "libc" / "mingw"
    options = "-E", "-P", "-w", "-x", "c", f"-I{root / 'def-include'}"
    text = toolchain.build_once(arch, root / "lib-common" / "ucrtbase.def.in", *options).decode()
    return dict(re.findall(r"^(\w+) == (\w+)", text, re.MULTILINE))
