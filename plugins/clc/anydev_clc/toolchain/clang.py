"""What every use of clang shares, and running it for the CPU's own ABI."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from anydev.plugin import CompileError, Format, Source, Zig
from anydev_clc.limits import MOST_IR_BYTES

_PLAIN_LOG = ("-fno-color-diagnostics", "-fno-crash-diagnostics")


def warn_of_ignored(*others: str) -> list[str]:
    """Options that log each pragma that has no effect, but keep `-Werror` from refusing it."""
    warnings = ("unknown-pragmas", "source-uses-openmp", "source-uses-openacc", *others)
    return [f"-W{form}{warning}" for warning in warnings for form in ("", "no-error=")]


def macro_options(source: Source) -> list[str]:
    """The options for a source's defines and include folders."""
    defines = [f"-D{name}={value}" for name, value in source.defines]
    return defines + [f"-I{folder}" for folder in source.include_dirs]


def named_text(source: Source) -> bytes:
    """A source's text, after a directive that makes clang's messages show its name."""
    name = b"".join(b"\\%03o" % byte for byte in source.name.encode(errors="replace"))
    return b'#line 1 "%s"\n%s' % (name, source.data)


def unix_lines(text: bytes) -> bytes:
    """Clang ends the lines of what it writes as the system does."""
    return text.replace(os.linesep.encode(), b"\n") if os.linesep != "\n" else text


def compile_natively(
    source: Source, format: Format, data: bytes, options: Sequence[str]
) -> tuple[bytes, str, tuple[str, ...]]:
    """Run clang on `data`, which was made from `source`, for the CPU that `format` names.

    Return what it wrote, what it said and, given `-MMD`, the user's headers that it read.
    """
    zig = Zig()
    common = [*zig.target_options(format.arch, format.features), *_PLAIN_LOG]
    common += warn_of_ignored("unused-command-line-argument")
    common.append("-O3" if source.optimize else "-O0")
    with zig.workspace() as folder:
        given, rule, output = (folder / f"anydev-{name}" for name in ("source", "deps", "output"))
        given.write_bytes(data)
        if "-MMD" in options:
            common += ["-MF", str(rule)]
        # In the user's folder, since their options may hold relative paths.
        built, said = zig.run("clang", [*common, *options, given], output)
        log = unix_lines(said).decode(errors="replace").strip().replace(str(given), source.name)
        if not built:
            if "file not found" in log and not (zig.lib / "libc").exists():
                log += "\nnote: this ziglang has no standard headers; reinstall its full wheel"
            raise CompileError(f"cannot compile {source.name} as {source.language}", log[:100_000])
        if output.stat().st_size > MOST_IR_BYTES:
            raise CompileError(f"{source.name} expands past the limit of {MOST_IR_BYTES >> 20} MiB")
        written = output.read_bytes()
        if "-emit-llvm" in options:  # The temporary folder's name would make every build differ.
            spelt = os.fsencode(os.path.join(folder, "")).replace(b"\\", b"\\\\")
            written = unix_lines(written).replace(spelt, b"")
        return written, log, _dependencies(rule)


def _dependencies(rule: Path) -> tuple[str, ...]:
    """Read the user's headers from the rule that clang wrote for make."""
    text = os.fsdecode(unix_lines(rule.read_bytes())) if rule.exists() else ""
    words = re.findall(r"(?:\\[ #]|\S)+", text.replace("\\\n", " "))
    paths = (re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words)
    users = (path for path in paths if Path(path).parent != rule.parent)
    return tuple(os.path.abspath(path) for path in users if os.path.isfile(path))
