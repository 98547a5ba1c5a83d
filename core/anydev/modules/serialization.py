"""Code and its description as JSON and raw bytes, the form that cache entries and bundles share.

Reading trusts nothing: a checksum shows that a file is whole, not that we wrote it.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import re
import typing
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from anydev.errors import ModuleError
from anydev.modules.dtypes import extension_dtype
from anydev.plugin.code import Code, KernelInfo, Parameter, Space, Variable

T = TypeVar("T")
Reader = Callable[[Any], Any]

MAX_MANIFEST = 32 * 2**20
_SPACES = typing.get_args(Space)


def pack(manifest: dict[str, Any], blobs: Sequence[bytes]) -> bytes:
    """Join a manifest and the blobs that it refers to by index."""
    try:
        whole = {**manifest, "blobs": [len(blob) for blob in blobs]}
        head = json.dumps(whole, separators=(",", ":"), sort_keys=True).encode()
    except (TypeError, ValueError) as error:
        raise ModuleError(f"a plugin's `extra` notes are not JSON: {error}") from error
    return b"".join([len(head).to_bytes(4, "little"), head, *blobs])


def unpack(data: bytes) -> tuple[dict[str, Any], list[bytes]]:
    """Undo `pack`. Call it within `reading`."""
    length = int.from_bytes(data[:4], "little")
    if length > MAX_MANIFEST:
        raise ValueError(f"its manifest is over the limit of {MAX_MANIFEST >> 20} MiB")
    manifest = _object(json.loads(data[4 : 4 + length]))
    edges = list(itertools.accumulate(_counts(manifest["blobs"]), initial=4 + length))
    if edges[-1] != len(data):
        raise ValueError("its parts do not add up to its length")
    return manifest, [data[start:end] for start, end in itertools.pairwise(edges)]


@contextlib.contextmanager
def reading(what: str) -> Iterator[None]:
    """Turn whatever a malformed manifest makes the readers raise into a `ModuleError`."""
    try:
        yield
    except ModuleError:
        raise
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise ModuleError(f"{what} is malformed: {reason}") from error


def typed(kind: type[T], value: Any) -> T:
    """Return a JSON value that is of the expected kind."""
    if type(value) is not kind:
        raise TypeError(f"expected {kind.__name__}, found {type(value).__name__}")
    if kind is str and "\0" in str(value):
        raise ValueError("a string holds NUL")
    return value


def read_fields(record: Any, **readers: Reader) -> dict[str, Any]:
    """Read the named fields of a JSON object, each with its own reader."""
    record = _object(record)
    return {name: read(record[name]) for name, read in readers.items()}


def _list_of(read: Callable[[Any], T]) -> Callable[[Any], tuple[T, ...]]:
    return lambda value: tuple(map(read, typed(list, value)))


def _optional(read: Reader) -> Reader:
    return lambda value: None if value is None else read(value)


def count(value: Any) -> int:
    """Read a size or an index."""
    if not 0 <= typed(int, value) < 2**63:
        raise ValueError("a size or an index is out of range")
    return int(value)


# Readers take a JSON value, and return it checked.
string = partial(typed, str)
strings = _list_of(string)
_object = partial(typed, dict)
_counts = _list_of(count)


def write_code(code: Code) -> dict[str, Any]:
    """Describe all of `code` but its data."""
    return {
        "format": code.format,
        "arch": code.arch,
        "kernels": None if code.kernels is None else [_write_kernel(k) for k in code.kernels],
        "variables": [_write_typed(v) for v in code.variables],
        "log": code.log.replace("\0", ""),
        "dependencies": code.dependencies,
        "extra": dict(code.extra),
    }


def read_code(record: Any, data: bytes) -> Code:
    """Undo `write_code`. Call it within `reading`."""
    fields = read_fields(
        record,
        kernels=_optional(_list_of(_read_kernel)),
        format=string,
        arch=string,
        variables=_list_of(_read_variable),
        log=string,
        dependencies=strings,
        extra=_object,
    )
    return Code(data=data, **fields)


def _write_kernel(info: KernelInfo) -> dict[str, Any]:
    parameters = info.parameters
    return {
        **vars(info),
        "parameters": None if parameters is None else [_write_typed(p) for p in parameters],
        "returns": info.returns and _write_typed(info.returns),
        "extra": dict(info.extra),
    }


def _read_kernel(record: Any) -> KernelInfo:
    fields = read_fields(
        record,
        parameters=_optional(_list_of(_read_parameter)),
        block=_optional(_read_block),
        name=string,
        symbol=string,
        cooperative=bool,
        shared_bytes=_optional(count),
        function=bool,
        returns=_optional(_read_parameter),
        extra=_object,
    )
    return KernelInfo(**fields)


def _read_block(value: Any) -> tuple[int, int, int]:
    x, y, z = _counts(value)
    if not x * y * z:
        raise ValueError("a kernel's block is empty")
    return x, y, z


def _write_typed(item: Parameter | Variable) -> dict[str, Any]:
    return {**vars(item), "dtype": _write_dtype(item.dtype)}


def _read_parameter(record: Any) -> Parameter:
    if (space := _object(record)["space"]) not in _SPACES:
        raise ValueError(f"{space!r} is no address space")
    # Not through `read_fields`, which is slower, since a module may have thousands of parameters.
    return Parameter(
        name=string(record["name"]),
        dtype=None if record["dtype"] is None else _read_dtype(record["dtype"]),
        pointer=bool(record["pointer"]),
        const=bool(record["const"]),
        space=space,
        type_name=string(record["type_name"]),
        lanes=count(record["lanes"]),
        alignment=count(record["alignment"]),
        size=count(record["size"]),
        cast_alignment=count(record.get("cast_alignment", 0)),
        channels=string(record.get("channels", "")),
        vectors=tuple(_counts(record["vectors"])) if record.get("vectors") else (),
        qualifiers=strings(record["qualifiers"]) if record.get("qualifiers") else (),
    )


def _read_variable(record: Any) -> Variable:
    fields = read_fields(
        record, name=string, symbol=string, dtype=_optional(_read_dtype), shape=_optional(_counts)
    )
    return Variable(**fields)


def _write_dtype(dtype: np.dtype[Any] | None) -> Any:
    if dtype is None:
        return None
    if dtype.subdtype is not None:
        return {"of": _write_dtype(dtype.subdtype[0]), "shape": dtype.shape}
    if dtype.fields is not None:
        fields = [[name, _write_dtype(kind), at] for name, (kind, at, *_) in dtype.fields.items()]
        return {"fields": fields, "size": dtype.itemsize, "aligned": dtype.isalignedstruct}
    return dtype.str if dtype.type.__module__ == "numpy" else dtype.name


def _read_dtype(record: Any) -> np.dtype[Any]:
    if isinstance(record, str):
        plain = re.fullmatch(r"[<>|][biufcSV][0-9]{1,9}", record)
        return np.dtype(record) if plain else extension_dtype(record)
    if "of" in _object(record):
        return np.dtype((_read_dtype(record["of"]), _counts(record["shape"])))
    fields = [typed(list, field) for field in typed(list, record["fields"])]
    layout: Any = {
        "names": [string(name) for name, _, _ in fields],
        "formats": [_read_dtype(kind) for _, kind, _ in fields],
        "offsets": [count(at) for _, _, at in fields],
        "itemsize": count(record["size"]),
    }
    return np.dtype(layout, align=bool(record["aligned"]))  # type: ignore[no-any-return]
