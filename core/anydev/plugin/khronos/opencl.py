"""Helpers for backends that hand OpenCL C to a driver."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from anydev.errors import UnsupportedError
from anydev.plugin.code import KernelInfo, Source

_DRIVERS = "OCL_ICD_FILENAMES"
# What Intel's and NVIDIA's compilers say of every source.
_PROGRESS_LINES = (
    r"(?m)^((Compilation|Linking|Device build) (started|done)|Options used by backend .*|Done\."
    r'|remark: <unknown>.*|Kernel ".*" was .*vectorized.*|.*, so overriding noinline .*)$\n?'
)


@contextmanager
def intel_cpu_runtime() -> Iterator[str | None]:
    """Let an ICD loader that starts in a `with` block find the Intel CPU runtime from pip.

    The wheel registers itself nowhere. A loader reads the environment once, at its first call, so
    the environment is put back afterwards and child processes see no change.

    Yields:
        The runtime library's path, or None if the wheel is not installed.
    """
    from importlib import metadata

    try:
        files = metadata.files("intel-opencl-rt") or []
    except metadata.PackageNotFoundError:
        files = []
    names = ("libintelocl.so", "intelocl64.dll")
    path = next(
        (os.path.normpath(str(file.locate())) for file in files if file.name in names), None
    )
    before = os.environ.get(_DRIVERS)
    # A user who has set up a copy of this runtime, as oneAPI's scripts do, keeps that one.
    if path is None or os.path.basename(path) in (before or ""):
        yield path
        return
    os.environ[_DRIVERS] = os.pathsep.join(filter(None, (before, path)))
    try:
        yield path
    finally:
        if before is None:
            os.environ.pop(_DRIVERS, None)
        else:
            os.environ[_DRIVERS] = before


class DriverInput(NamedTuple):
    """An OpenCL C source as `clBuildProgram` takes it.

    Attributes:
        text: The source after its defines, with its own name and line numbers.
        options: The build options, one word each.
        aliases: Paths that stand in for the user's include folders, and those folders.
        name: The source's name.
        added_lines: How many lines of `text` come before the source.
    """

    text: str
    options: tuple[str, ...]
    aliases: tuple[tuple[str, str], ...]
    name: str
    added_lines: int

    @property
    def option_line(self) -> str:
        """The options as one string."""
        return " ".join(f'"{word}"' if " " in word else word for word in self.options)

    def readable(self, log: bytes) -> str:
        """Turn a driver's build log into text for the user.

        Args:
            log: The log as the driver gave it.

        Returns:
            The log without progress reports, and with the user's own folders and line numbers.
        """
        text = re.sub(_PROGRESS_LINES, "", log.decode(errors="replace").rstrip("\0")).strip("\n ")
        for alias, folder in self.aliases:
            text = text.replace(alias + os.sep, os.path.join(folder, ""))
        return re.sub(r"<kernel>:(\d+)", self._users_line, text)

    def _users_line(self, found: re.Match[str]) -> str:
        """Give a line its number in the user's source, since NVIDIA's compiler ignores `#line`."""
        line = int(found[1]) - self.added_lines
        return f"{self.name}:{line}" if line > 0 else f"<defines>:{found[1]}"


def _split_options(options: tuple[str, ...]) -> tuple[str, list[str], list[str]]:
    """Split options into macros as text, include folders and the rest, if any holds a space."""
    if all(word.split() == [word] for word in options):
        return "", [], list(options)
    macros, folders, others = "", [], []
    words = iter(options)
    for word in words:
        if not word.startswith(("-D", "-U", "-I")) or not (value := word[2:] or next(words, "")):
            others.append(word)
        elif word[1] == "I":
            folders.append(os.path.abspath(value))
        else:
            # As in clang, it ends at a line's end. The comment keeps a backslash from joining two.
            name, equals, body = re.split(r"[\r\n]", value)[0].partition("=")
            definition = f"define {name} {body if equals else 1}"
            macros += f"#{definition if word[1] == 'D' else f'undef {name}'} //\n"
    return macros, folders, others


@contextmanager
def driver_input(source: Source) -> Iterator[DriverInput]:
    """Prepare an OpenCL C source for a driver's compiler, which must finish in the `with` block.

    Every driver splits its option string in its own way, so defines go into the text and include
    folders go by links with plain names. A new name each time also defeats drivers' caches that
    overlook a changed header.

    Args:
        source: The source and its settings.

    Yields:
        The `text` and the `option_line` for `clBuildProgram`, with `readable` to tidy its log.
    """
    import tempfile

    macros, folders, others = _split_options(source.options)
    defines = "".join(f"#define {name} {value}\n" for name, value in source.defines) + macros
    name = re.sub(r"[\x00-\x1f\ud800-\udfff]", "?", source.name)
    name = name.replace("\\", "\\\\").replace('"', "\\042")
    options = ["-cl-kernel-arg-info"]
    if not any(word.startswith("-cl-std=") for word in source.options):
        options.append("-cl-std=CL1.2")
    if not source.optimize:
        options.append("-cl-opt-disable")
    aliases = []
    with ExitStack() as stack:
        if (source.include_dirs or folders) and b"include" in source.data:
            links = stack.enter_context(tempfile.TemporaryDirectory(prefix="anydev-"))
            for index, folder in enumerate((*source.include_dirs, *folders)):
                alias = os.path.join(links, str(index))
                with suppress(OSError):  # Windows allows few users to make links
                    os.symlink(folder, alias, target_is_directory=True)
                if not os.path.islink(alias):  # Wine makes none, and reports success
                    alias = folder
                aliases.append((alias, folder))
                options += ["-I", alias]
        head = f'{defines}#line 1 "{name}"\n'
        words = (*options, *others)
        yield DriverInput(head + source.text, words, tuple(aliases), source.name, head.count("\n"))


def check_folded(kernels: Iterable[KernelInfo] | None, name_of: Callable[[str, int], str]) -> None:
    """Refuse a specialised kernel if the driver's macros give its values to other parameters.

    `name_of` gives the driver's name for a kernel's parameter at a position, or "".
    """
    for info in kernels or ():
        if any(name_of(info.name, at) != name for at, name in info.extra.get("specialized", ())):
            raise UnsupportedError(f"the driver finds other parameters in {info.name}")
