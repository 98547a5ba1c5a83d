"""Compiles in two steps: source to unoptimised IR, then that IR and its thunks to an object."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from anydev.plugin import Code, CompileError, Format, ModuleError, Source
from anydev_host import cxx, toolchain
from anydev_host.native import exports

_TO_IR = ["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-fno-discard-value-names"]
_PLAIN_LOG = ["-fno-color-diagnostics", "-fno-crash-diagnostics"]
# What has no effect goes in the log, but `-Werror` does not refuse it.
_UNHEEDED = [
    f"-W{form}{warning}"
    for warning in (
        *("unknown-pragmas", "source-uses-openmp", "source-uses-openacc"),
        "unused-command-line-argument",
    )
    for form in ("", "no-error=")
]
_MOST_IR_BYTES = 256 << 20
_ALWAYS_LINKED = {"c", "m", "dl", "rt", "pthread", "c++", "stdc++"}
_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_CPUS = rb"x86_64|amd64|aarch64|arm64|i[3-6]86|nvptx|amdgcn|spirv?|wasm|riscv|powerpc"
_SAME_CPU = {"x86-64-linux": (b"x86_64", b"amd64"), "aarch64-linux": (b"aarch64", b"arm64")}
# Options for the optimiser and the code generator, which the second step needs too.
_BACK_END = re.compile(
    r"-(O\w*|m[a-z].*|f(no-)?(\w*-?vectorize|unroll-loops|fast-math|fp-contract=.*))"
)


def compile_object(source: Source, format: Format) -> Code:
    options, linked = _separate_libraries(source.options)
    common = [*toolchain.target(format.arch, format.features), *_PLAIN_LOG, *_UNHEEDED]
    common.append("-O3" if source.optimize else "-O0")
    with toolchain.workspace() as folder:
        if source.language == "llvm-ir":
            _check_machine(source, format.arch)
            common.append("-Wno-override-module")
            text, log = _to_ir(source, source.data, ["-x", "ir", *common, *options], folder)
            found, dependencies = exports.of_ir(text), []
        else:
            requested = {f"anydev_name_{i}": name for i, name in enumerate(source.names)}
            args = [*common, *_front_end(source, format, folder), *options, "-g"]
            text, log = _to_ir(source, _prepared(source, requested), args, folder)
            found, dependencies = exports.of_source(text, requested), _dependencies(folder)
            if not any(option.startswith("-g") for option in options):
                text = text.replace("emissionKind: FullDebug", "emissionKind: NoDebug")
        if missing := set(source.names).difference(kernel.name for kernel in found.kernels):
            raise CompileError(
                f"names= asks for {min(missing)!r}, but {source.name} defines no such function"
            )
        (folder / "whole.ll").write_text(_unaligned(text) + found.added, encoding="utf-8")
        args = ["-x", "ir", *common, *filter(_BACK_END.fullmatch, options), "-c"]
        data, _ = _clang(source, args, folder / "whole.ll", folder / "module.o")
    return Code(
        format=format.name,
        data=data,
        arch=format.arch,
        kernels=found.kernels,
        variables=found.variables,
        log=log,
        dependencies=tuple(dependencies),
        extra=linked,
    )


def _clang(source: Source, args: Sequence[str], given: Path, output: Path) -> tuple[bytes, str]:
    # In the user's folder, since their options may hold relative paths.
    built, log = toolchain.run("clang", [*args, given], output)
    log = log.replace(str(given), source.name)
    if not built:
        if "file not found" in log and not (toolchain.home() / "lib" / "libc").exists():
            log += "\nnote: this ziglang has no standard headers; reinstall its full wheel"
        raise CompileError(f"cannot compile {source.name} as {source.language}", log[:100_000])
    if output.stat().st_size > _MOST_IR_BYTES:
        raise CompileError(f"{source.name} expands past the limit of {_MOST_IR_BYTES >> 20} MiB")
    return output.read_bytes(), log


def _unaligned(text: str) -> str:
    """Let a vector be read or written at any address, since a cast may point at any array."""
    access = r"^  (?:\S+ = )?(?:(?:load|store) (?!atomic)|(?:tail )?call void @llvm\.mem).*"
    return re.sub(access, lambda m: re.sub(r"align \d\d+", "align 1", m[0]), text, flags=re.M)


def _to_ir(source: Source, data: bytes, args: Sequence[str], folder: Path) -> tuple[str, str]:
    given = folder / "anydev-source"
    given.write_bytes(data)
    output, log = _clang(source, [*args, *_TO_IR], given, folder / "anydev-source.ll")
    text = output.decode(errors="replace")
    if "\ntarget triple" not in text:
        raise CompileError(f"options={list(source.options)} keep clang from compiling", log)
    # The temporary folder's name would make every build differ.
    return text.replace(f"{folder}/", ""), log


def _front_end(source: Source, format: Format, folder: Path) -> list[str]:
    plus = source.language == "c++"
    return [
        "-x", source.language, "-std=gnu++20" if plus else "-std=gnu17", "-fno-math-errno",
        "-fstandalone-debug", "-fdebug-compilation-dir=.",
        "-MMD", "-MF", str(folder / "anydev-deps"),
        *(f"-D{name}={value}" for name, value in source.defines),
        *(f"-I{path}" for path in source.include_dirs),
        *cxx.header_options(format.arch, plus),
    ]  # fmt: skip


def _prepared(source: Source, requested: dict[str, str]) -> bytes:
    """Put the user's file name first, and a pointer to each of `names=` last."""
    name = "".join(f"\\{byte:03o}" for byte in source.name.encode(errors="replace"))
    parts = [f'#line 1 "{name}"\n'.encode(), source.data, b'\n#line 1 "names="\n']
    if requested and source.language == "c++":
        parts.append((toolchain.PACKAGE / "support" / "names.h").read_bytes())
    for variable, expression in requested.items():
        if re.search(r"""[;{}#"'\\\n\r]|//|/\*""", expression):
            raise CompileError(f"{expression!r} in names= is not the name of a function")
        pointer = "&" + expression.strip().lstrip("&")
        if source.language == "c++" and (overload := re.fullmatch(r"(.*?)\(([^()]*)\)", pointer)):
            pointer = f"anydev_overload<{overload[2]}>::of({overload[1]})"
        parts.append(f'#line 1 "names="\n__auto_type {variable} = {pointer};\n'.encode())
    return b"".join(parts)


def _dependencies(folder: Path) -> list[str]:
    """Read the user's headers from the rule that clang wrote for make."""
    rule = folder / "anydev-deps"
    text = os.fsdecode(rule.read_bytes()) if rule.exists() else ""
    words = re.findall(r"(?:\\[ #]|\S)+", text.replace("\\\n", " "))
    paths = (re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words)
    return [
        os.path.abspath(path)
        for path in paths
        if not path.startswith(str(folder)) and os.path.isfile(path)
    ]


def _separate_libraries(options: Sequence[str]) -> tuple[list[str], dict[str, list[str]]]:
    """Take -l and -L out of the options: they are for the loader."""
    rest: list[str] = []
    linked: dict[str, list[str]] = {"libraries": [], "library_dirs": []}
    words = iter(options)
    for word in words:
        if not word.startswith(("-l", "-L")):
            rest.append(word)
            continue
        value = word[2:] or next(words, "")
        if word.startswith("-L"):
            linked["library_dirs"].append(os.path.abspath(value))
        elif value not in _ALWAYS_LINKED:
            linked["libraries"].append(value[1:] if value.startswith(":") else f"lib{value}.so")
    return rest, linked


def _check_machine(source: Source, arch: str) -> None:
    """Refuse IR made for another processor, whose ABI is built into it. clang would only warn."""
    if source.data.startswith(_BITCODE):
        # The string table at the end spells the triple out.
        match = re.search(rb"((%s)\d*-\w+-\w+)" % _CPUS, source.data[-1024:])
    else:
        match = re.search(rb'^\s*target triple = "((%s)[^"]*)"' % _CPUS, source.data, re.M)
    if match and match[2] not in _SAME_CPU[arch]:
        raise ModuleError(
            f"{source.name} is LLVM IR for {match[1].decode(errors='replace')}, and the target is "
            f"{arch}; generate it for this one, or with no triple"
        )
