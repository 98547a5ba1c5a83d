"""Code and its description as JSON and raw bytes, the form that cache entries and bundles share.

Reading trusts nothing: a checksum shows that a file is whole, not that we wrote it.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import re
import typing
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from anydev.errors import ModuleError
from anydev.modules.dtypes import extension_dtype
from anydev.plugin.code import Code, KernelInfo, Parameter, Space, Variable

T = TypeVar("T")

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
    manifest = typed(dict, json.loads(data[4 : 4 + length]))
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


def strings(value: Any) -> tuple[str, ...]:
    """Return a JSON list of strings."""
    return tuple(typed(str, item) for item in typed(list, value))


def blob_at(blobs: Sequence[bytes], index: Any) -> bytes:
    """Return the blob that a manifest refers to."""
    return blobs[_count(index)]


def write_code(code: Code) -> dict[str, Any]:
    """Describe all of `code` but its data."""
    return {
        "format": code.format,
        "arch": code.arch,
        "kernels": None if code.kernels is None else [_write_kernel(k) for k in code.kernels],
        "variables": [{**vars(v), "dtype": _write_dtype(v.dtype)} for v in code.variables],
        "log": code.log.replace("\0", ""),
        "dependencies": code.dependencies,
        "extra": dict(code.extra),
    }


def read_code(record: Any, data: bytes) -> Code:
    """Undo `write_code`. Call it within `reading`."""
    kernels = typed(dict, record)["kernels"]
    return Code(
        format=typed(str, record["format"]),
        data=data,
        arch=typed(str, record["arch"]),
        kernels=None if kernels is None else tuple(map(_read_kernel, typed(list, kernels))),
        variables=tuple(map(_read_variable, typed(list, record["variables"]))),
        log=typed(str, record["log"]),
        dependencies=strings(record["dependencies"]),
        extra=typed(dict, record["extra"]),
    )


def _write_kernel(info: KernelInfo) -> dict[str, Any]:
    parameters = info.parameters
    return {
        **vars(info),
        "parameters": None if parameters is None else [_write_parameter(p) for p in parameters],
        "returns": info.returns and _write_parameter(info.returns),
        "extra": dict(info.extra),
    }


def _read_kernel(record: Any) -> KernelInfo:
    parameters = typed(dict, record)["parameters"]
    block = None
    if record["block"] is not None:
        x, y, z = _counts(record["block"])
        if not x * y * z:
            raise ValueError("a kernel's block is empty")
        block = (x, y, z)
    return KernelInfo(
        name=typed(str, record["name"]),
        symbol=typed(str, record["symbol"]),
        parameters=(
            None if parameters is None else tuple(map(_read_parameter, typed(list, parameters)))
        ),
        block=block,
        cooperative=bool(record["cooperative"]),
        shared_bytes=None if record["shared_bytes"] is None else _count(record["shared_bytes"]),
        function=bool(record["function"]),
        returns=None if record["returns"] is None else _read_parameter(record["returns"]),
        extra=typed(dict, record["extra"]),
    )


def _write_parameter(parameter: Parameter) -> dict[str, Any]:
    return {**vars(parameter), "dtype": _write_dtype(parameter.dtype)}


def _read_parameter(record: Any) -> Parameter:
    if typed(dict, record)["space"] not in _SPACES:
        raise ValueError(f"{record['space']!r} is no address space")
    return Parameter(
        name=typed(str, record["name"]),
        dtype=None if record["dtype"] is None else _read_dtype(record["dtype"]),
        pointer=bool(record["pointer"]),
        const=bool(record["const"]),
        space=record["space"],
        type_name=typed(str, record["type_name"]),
        lanes=_count(record["lanes"]),
        alignment=_count(record["alignment"]),
        size=_count(record["size"]),
        cast_alignment=_count(record.get("cast_alignment", 0)),
        channels=typed(str, record.get("channels", "")),
    )


def _read_variable(record: Any) -> Variable:
    return Variable(
        name=typed(str, typed(dict, record)["name"]),
        symbol=typed(str, record["symbol"]),
        dtype=None if record["dtype"] is None else _read_dtype(record["dtype"]),
        shape=None if record["shape"] is None else _counts(record["shape"]),
    )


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
    if "of" in typed(dict, record):
        return np.dtype((_read_dtype(record["of"]), _counts(record["shape"])))
    fields = [typed(list, field) for field in typed(list, record["fields"])]
    layout: Any = {
        "names": [typed(str, name) for name, _, _ in fields],
        "formats": [_read_dtype(kind) for _, kind, _ in fields],
        "offsets": [_count(at) for _, _, at in fields],
        "itemsize": _count(record["size"]),
    }
    return np.dtype(layout, align=bool(record["aligned"]))  # type: ignore[no-any-return]


def _count(value: Any) -> int:
    if not 0 <= typed(int, value) < 2**63:
        raise ValueError("a size or an index is out of range")
    return int(value)


def _counts(value: Any) -> tuple[int, ...]:
    return tuple(map(_count, typed(list, value)))
