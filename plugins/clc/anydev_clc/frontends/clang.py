"""Runs clang on a kernel language, within the limits, for unoptimised LLVM IR."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from anydev.plugin import CompileError, Source, Zig
from anydev_clc.errors import Refusal
from anydev_clc.ir.model import readable
from anydev_clc.limits import CLANG_SECONDS, MOST_IR_BYTES
from anydev_clc.toolchain import PACKAGE
from anydev_clc.toolchain.clang import named_text, unix_lines, warn_of_ignored

# The triple is NVPTX for every machine. Its calling convention passes vectors and structs as they
# are declared, it keeps address spaces apart, and it lays types out as 64-bit CPUs do.
_UNOPTIMISED = ("-cc1", "-triple", "nvptx64-nvidia-cuda", "-O2", "-disable-llvm-passes")
ARGUMENTS = (
    *_UNOPTIMISED,
    *("-H", "-ferror-limit", "20"),
    "-relaxed-aliasing",  # Kernels written for vendors' compilers pun types freely.
    *warn_of_ignored(),
)
_INCLUDED = re.compile(rb"^\.+ (.*)\n", re.MULTILINE)


class Output(NamedTuple):
    """What clang wrote, or None if the source has errors; what it said; and the headers it read."""

    text: str | None
    log: str
    included: tuple[str, ...]


def source_name(function: str) -> str:
    """A function's name as the source spells it.

    Clang puts an OpenCL kernel's code in an ordinary function, so that other kernels can call it.
    """
    return readable(function).removeprefix("__clang_ocl_kern_imp_")


def run(source: Source, arguments: Sequence[str]) -> Output:
    """Run clang with `ARGUMENTS` and these. Raises `Refusal` if it passes a limit."""
    text, said = _run([*ARGUMENTS, *arguments, "-"], source)
    log = _INCLUDED.sub(b"", said).decode(errors="replace").strip()
    paths = (re.sub(rb"\\(.)", rb"\1", path) for path in _INCLUDED.findall(said))
    included = dict.fromkeys(os.path.join(PACKAGE, os.fsdecode(path)) for path in paths)
    return Output(text, log, tuple(included))


def link(name: str, units: Sequence[str]) -> str:
    """Link several modules of IR, or raise `CompileError`. Clang links in only bitcode."""
    zig = Zig()
    with zig.workspace() as folder:

        def convert(ir: str, output: Path, options: list[str]) -> None:
            (given := folder / "unit.ll").write_text(ir, "utf-8")
            options = [*_UNOPTIMISED, *options, "-x", "ir", "-"]
            seconds = CLANG_SECONDS + (sum(map(len, units)) >> 20)
            built, said = zig.run("clang", options, output, stdin=given, seconds=seconds)
            if not built:
                log = unix_lines(said).decode(errors="replace").strip()
                raise CompileError(f"Cannot link the units of {name}:", log)

        others = []
        for number, ir in enumerate(units[1:]):
            convert(ir, bitcode := folder / f"{number}.bc", ["-emit-llvm-bc"])
            others += ["-mlink-bitcode-file", str(bitcode)]
        convert(units[0], linked := folder / "linked.ll", ["-emit-llvm", *others])
        _check_size(name, linked)
        return linked.read_text("utf-8", "replace")


def _check_size(name: str, output: Path) -> None:
    if output.stat().st_size > MOST_IR_BYTES:
        raise Refusal(f"{name} expands past the limit of {MOST_IR_BYTES >> 20} MiB of IR.")


def _run(options: list[str], source: Source) -> tuple[str | None, bytes]:
    """Return the IR, or None if the source has errors, and what clang said."""
    zig = Zig()
    # A table of many megabytes is slow to read, and is no sign of runaway macros.
    seconds = CLANG_SECONDS + 2 * (len(source.data) >> 20)
    with zig.workspace() as folder:
        given, output = folder / "source", folder / "source.ll"
        given.write_bytes(named_text(source))
        try:
            # Clang looks for headers in its working folder, which must not change the result.
            built, said = zig.run(
                "clang", options, output, stdin=given, cwd=PACKAGE, seconds=seconds
            )
        except CompileError as error:
            if error.__cause__:  # It never started, which says nothing of the source.
                raise
            raise Refusal(f"Cannot compile {source.name}: {error.args[0]}", error.log) from None
        if built:
            _check_size(source.name, output)
        return output.read_text("utf-8", "replace") if built else None, unix_lines(said)
