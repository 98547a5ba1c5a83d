"""Checks what a user hands to `compile` or `load`, and turns it into a `Source` or a `Code`."""

from __future__ import annotations

import functools
import math
import numbers
import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from anydev.errors import ArgumentError, ModuleError
from anydev.modules import formats, standalone, text
from anydev.plugin.code import Code, Source
from anydev.plugin.devices import EARLIER_FORMATS, is_binary

MAX_SOURCE = 64 * 2**20
MAX_BINARY = 512 * 2**20

UNKNOWN = ""
"""The `Code.format` of a file that neither its suffix nor its content identifies."""

_NONE = ()
_BOOLEANS = (bool, np.bool_)
_INTEGERS = (int, np.bool_, numbers.Integral)
_NOT_ONE_LINE = re.compile(r"[\n\r\0\ud800-\udfff]|\\\s*$")


@dataclass(frozen=True)
class Input:
    """The bytes that a user gave, and the name to call them by."""

    data: bytes
    name: str
    path: str | None = None


class Keywords(NamedTuple):
    """The compile keywords, checked and spelt one way, as in `Source`."""

    defines: tuple[tuple[str, str], ...]
    include_dirs: tuple[str, ...]
    options: tuple[str, ...]
    names: tuple[str, ...]
    optimize: bool

    def source(self) -> Source:
        """Return them as a `Source` that has no text yet."""
        return Source(language="", data=b"", **self._asdict())


def keywords(defines: Any, include_dirs: Any, options: Any, names: Any, optimize: Any) -> Keywords:
    """Check the compile keywords. Every `compile` waits for this, so the defaults go quickly."""
    if not isinstance(optimize, _BOOLEANS) and optimize not in (0, 1):
        raise ArgumentError(f"optimize must be True or False, not {optimize!r}")
    return Keywords(
        () if defines is None else _defines(defines),
        ()
        if include_dirs is _NONE
        else tuple(map(os.path.abspath, _strings("include_dirs", include_dirs))),
        () if options is _NONE else _options(options),
        () if names is _NONE else _strings("names", names),
        bool(optimize),
    )


def settings(
    defines: Any = None,
    include_dirs: Any = (),
    options: Any = (),
    names: Any = (),
    optimize: Any = True,
) -> Source:
    """Check the compile keywords, and return them as a `Source` that has no text yet."""
    return keywords(defines, include_dirs, options, names, optimize).source()


def for_compile(source: Any, language: Any, base: Source) -> Source:
    """Make the `Source` for `dev.compile`."""
    language = _format_name("language", language)
    if is_binary(language):
        raise ArgumentError(f"{language} is a binary format, not a language; use load()")
    if isinstance(source, str):
        if len(source) < 4096 and "\n" not in source and os.path.isfile(source):
            raise ArgumentError(
                f"compile() takes source text, but {source!r} is the name of a file; use load()"
            )
        _check_size("the source", len(source), MAX_SOURCE)
        given = Input(source.encode(errors="replace"), base.name)
    else:
        given = read(source, base.name, MAX_SOURCE)
    return as_source(given, language, base)


def for_load(
    item: Any, format: Any, base: Source, offered: Collection[str], keep: list[Input] | None = None
) -> Source | Code:
    """Read the argument of `dev.load`.

    `offered` names the plugins' languages and formats. What was read is added to `keep`.
    """
    name = None if format is None else _format_name("format", format)
    suffix = formats.suffix(os.fsdecode(item)) if isinstance(item, str | os.PathLike) else ""
    own = next((word for word in (suffix, f"{suffix}-binary") if word in offered), None)
    hinted = name or own or formats.SUFFIXES.get(suffix)
    as_text = hinted is not None and not is_binary(hinted)
    given = read(item, "<bytes>", MAX_SOURCE if as_text else MAX_BINARY)
    if keep is not None:
        keep.append(given)
    if not given.data:
        raise ModuleError(f"{given.name} is empty")
    # A plugin's own format may well be ELF inside, so content overrules only the names we know.
    if (hinted is None or hinted in formats.SUFFIXES) and (magic := formats.by_magic(given.data)):
        # Either name will do for an object, whose content says which convention it follows.
        if name and EARLIER_FORMATS.get(name, name) != EARLIER_FORMATS.get(magic, magic):
            raise ModuleError(f"{given.name} was to be loaded as {name}, but it holds {magic}")
        hinted = magic
    elif name is None and hinted in (None, "c++") and len(given.data) <= MAX_SOURCE:
        guessed = formats.guess_language(text.decode(given.data) or "")
        if hinted is None or guessed == "sycl":  # SYCL has no suffix of its own in common use
            hinted = guessed
    if hinted is None or is_binary(hinted):
        code = Code(format=hinted or UNKNOWN, data=given.data, path=given.path)
        return standalone.read(code, given.name)
    return as_source(given, hinted, base)


def format_of(content: Source | Code) -> str:
    """Name the language or format of what `for_load` returned."""
    return content.language if isinstance(content, Source) else content.format


def name_of(content: Source | Code) -> str:
    """Give what `for_load` returned its name for messages."""
    return content.name if isinstance(content, Source) else content.path or "<bytes>"


def read(item: Any, name: str, limit: int) -> Input:
    """Take the bytes of a path or a bytes-like object; `name` is for the latter."""
    if isinstance(item, bytes | bytearray | memoryview):
        _check_size(name, memoryview(item).nbytes, limit)
        return Input(bytes(item), name)
    if not isinstance(item, str | os.PathLike):
        raise ArgumentError(f"expected text, bytes or a path, not {type(item).__name__}")
    path = os.fsdecode(item)
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            _check_size(path, size, limit)
            data = file.read(size + 1)
            if len(data) > size:  # a pipe or a device, which tells no size
                data += file.read(limit - size)
    except (OSError, ValueError) as error:
        if re.search(r"[\n{;]", path):
            raise ArgumentError(
                "load() takes a path or bytes, but this looks like source text; use compile()"
            ) from None
        # For a folder, Windows says "Permission denied".
        cause = "Is a directory" if os.path.isdir(path) else getattr(error, "strerror", error)
        raise ModuleError(f"cannot read {path}: {cause}") from error
    _check_size(path, len(data), limit)
    return Input(data, path, os.path.abspath(path))


def is_bitcode(language: str, data: bytes) -> bool:
    """Tell whether a source is LLVM bitcode, the only kind that is not text."""
    return language == "llvm-ir" and formats.by_magic(data) == "llvm-ir"


def as_source(given: Input, language: str, base: Source) -> Source:
    """Tidy the text of `given`, and join it to the settings in `base`."""
    data = given.data
    _check_size(given.name, len(data), MAX_SOURCE)
    if not is_bitcode(language, data):
        decoded = text.decode(data)
        if decoded is None:
            kind = formats.by_magic(data) or "binary data"
            raise ModuleError(f"{given.name} should be {language} text, but it holds {kind}")
        if decoded.isspace():
            raise ModuleError(f"{given.name} is empty")
        data = decoded.encode()
    own = (os.path.dirname(given.path),) if given.path else ()
    # The absolute path, so that every working directory shares one cache entry.
    name = given.path or given.name
    return replace(
        base, language=language, data=data, name=name, include_dirs=own + base.include_dirs
    )


def _check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        kind = "source text" if limit == MAX_SOURCE else "a binary or a bundle"
        raise ModuleError(f"{name} is too large: the limit for {kind} is {limit >> 20} MiB")


def _format_name(keyword: str, name: Any) -> str:
    if not isinstance(name, str) or not name.strip():
        raise ArgumentError(f"{keyword} must be a name such as 'opencl-c' or 'ptx', not {name!r}")
    return formats.canonical(name)


def _defines(defines: Any) -> tuple[tuple[str, str], ...]:
    if not isinstance(defines, (dict, Mapping)):
        raise ArgumentError(f"defines must be a dict such as {{'TILE': 16}}, not {defines!r}")
    for name in defines:
        if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
            raise ArgumentError(f"a macro's name must be an identifier, not {name!r}")
    return tuple([(name, _macro_value(name, defines[name])) for name in sorted(defines)])


def _macro_value(name: str, value: Any) -> str:
    if value is None:
        return "1"  # as for a bare -DNAME
    if isinstance(value, str):
        if not _NOT_ONE_LINE.search(value):
            return value
    elif isinstance(value, _INTEGERS):
        return str(int(value))
    elif isinstance(value, (float, numbers.Real)) and math.isfinite(float(value)):
        return repr(float(value))
    raise ArgumentError(
        f"macro {name} must be a finite number or one line of text that does not end in a "
        f"backslash, not {value!r}"
    )


def _options(options: Any) -> tuple[str, ...]:
    if isinstance(options, str):
        return _split(options)
    items = _strings("options", options)
    if tuple(" ".join(items).split()) == items:
        return items
    from anydev.modules.options import separate

    return separate(items)


@functools.lru_cache(256)
def _split(options: str) -> tuple[str, ...]:
    from anydev.system import shell

    try:
        return _strings("options", shell.split(options))
    except ValueError as error:
        raise ArgumentError(f"cannot split options {options!r} into words: {error}") from None


def _strings(keyword: str, value: Any) -> tuple[str, ...]:
    """Turn None, one string or path, or several of them into a tuple of strings."""
    if value is None:
        return ()
    one = type(value) not in (list, tuple) and (
        isinstance(value, (str, bytes, os.PathLike)) or not isinstance(value, Iterable)
    )
    words = []
    for item in [value] if one else value:
        word = item if type(item) is str or not isinstance(item, os.PathLike) else os.fsdecode(item)
        if not isinstance(word, str) or "\0" in word:
            raise ArgumentError(f"{keyword} must hold strings without NUL, not {item!r}")
        if word:
            words.append(word)
    return tuple(words)
