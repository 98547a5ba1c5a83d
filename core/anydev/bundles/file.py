"""The bundle file: versioned, checksummed and compressed. `docs/bundles.md` specifies it."""

from __future__ import annotations

import hashlib
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from anydev.errors import ArgumentError, ModuleError
from anydev.modules import formats, inputs, serialization
from anydev.modules.serialization import read_fields, string, strings, typed
from anydev.plugin.code import Code

VERSION = 1
MAX_VARIANTS = 1024
MAX_BUILDS = 16

_HEADER = struct.Struct("<8sIQ32s")


@dataclass(frozen=True)
class Build:
    """One form of a variant.

    Attributes:
        code: A binary, or text that the backend builds, with its `source` set.
        features: The `Format.features` that it was built with.
    """

    code: Code
    features: frozenset[str]


@dataclass(frozen=True)
class Variant:
    """The kernels as built for one target.

    Attributes:
        target: The target string, for people.
        api: The API flag that a device must have.
        flags: The other flags that it must meet.
        origin: The language or format of the file that it was made from.
        signatures: As for `signatures=`.
        builds: Its forms, best first.
        unreadable: What is wrong with each form that this reader had to leave out.
    """

    target: str
    api: str
    flags: frozenset[str]
    origin: str
    signatures: dict[str, str]
    builds: tuple[Build, ...]
    unreadable: tuple[str, ...] = ()


def write(variants: Sequence[Variant]) -> bytes:
    """Make a bundle. The same variants always give the same manifest."""
    blobs: dict[bytes, int] = {}
    manifest = {"variants": [_write_variant(variant, blobs) for variant in variants]}
    return seal(serialization.pack(manifest, list(blobs)))


def seal(body: bytes) -> bytes:
    """Compress a body and put the header in front."""
    _check_size("the bundle", len(body))
    packed = zlib.compress(body)
    checksum = hashlib.sha256(packed).digest()
    return _HEADER.pack(formats.BUNDLE_MAGIC, VERSION, len(body), checksum) + packed


def read(data: bytes, name: str) -> list[Variant]:
    """Check a bundle and return its variants, or raise `ModuleError`."""
    body = _unseal(data, name)
    with serialization.reading(name):
        manifest, blobs = serialization.unpack(body)
        return [_read_variant(item, blobs) for item in _list(manifest, "variants", MAX_VARIANTS)]


def _unseal(data: bytes, name: str) -> bytes:
    if not formats.BUNDLE_MAGIC.startswith(data[: len(formats.BUNDLE_MAGIC)]):
        raise ModuleError(f"{name} is not a bundle; `anydev build` makes one")
    damaged = ModuleError(f"{name} is truncated or damaged; copy or build the bundle again")
    if len(data) < _HEADER.size:
        raise damaged
    _, version, size, checksum = _HEADER.unpack_from(data)
    if version != VERSION:
        raise ModuleError(
            f"{name} is a bundle of version {version}, and this anydev reads version {VERSION}; "
            "upgrade anydev or build the bundle again"
        )
    _check_size(name, size)
    packed = memoryview(data)[_HEADER.size :]
    if hashlib.sha256(packed).digest() != checksum:
        raise damaged
    stream = zlib.decompressobj()
    try:
        body = stream.decompress(packed, size + 1)
    except zlib.error as error:
        raise damaged from error
    if len(body) != size or not stream.eof or stream.unused_data:
        raise damaged
    return body


def _check_size(name: str, size: int) -> None:
    if size > inputs.MAX_BINARY:
        raise ModuleError(
            f"{name} unpacks to {size >> 20} MiB, and the limit is {inputs.MAX_BINARY >> 20} MiB"
        )


def _write_variant(variant: Variant, blobs: dict[bytes, int]) -> dict[str, Any]:
    builds = []
    for build in variant.builds:
        # The builder's paths are of no use elsewhere, and are nobody else's business.
        record = serialization.write_code(replace(build.code, log="", dependencies=()))
        record["blob"] = blobs.setdefault(build.code.data, len(blobs))
        record["features"] = sorted(build.features)
        source = build.code.source
        record["source"] = source and {
            "name": source.name,
            "defines": dict(source.defines),
            "options": source.options,
            "names": source.names,
            "optimize": source.optimize,
        }
        builds.append(record)
    return {
        "target": variant.target,
        "api": variant.api,
        "flags": sorted(variant.flags),
        "origin": variant.origin,
        "signatures": variant.signatures,
        "builds": builds,
    }


def _read_variant(record: Any, blobs: Sequence[bytes]) -> Variant:
    signatures = typed(dict, typed(dict, record)["signatures"])
    builds, unreadable = [], []
    for item in _list(record, "builds", MAX_BUILDS):
        # One build may use a type of a later release, or of a package that is not installed.
        try:
            with serialization.reading("its description"):
                builds.append(_read_build(item, blobs))
        except ModuleError as error:
            unreadable.append(str(error))
    return Variant(
        **read_fields(record, target=string, api=string, origin=string),
        flags=_flags(record, "flags"),
        signatures={string(k): string(v) for k, v in signatures.items()},
        builds=tuple(builds),
        unreadable=tuple(unreadable),
    )


def _read_build(record: Any, blobs: Sequence[bytes]) -> Build:
    blob = serialization.count(typed(dict, record)["blob"])
    code = serialization.read_code(record, blobs[blob])
    if (stored := record["source"]) is not None:
        try:
            settings = inputs.settings(
                defines=typed(dict, stored)["defines"],
                **read_fields(stored, options=strings, names=strings, optimize=bool),
            )
        except ArgumentError as error:
            raise ValueError(error) from error
        name = string(stored["name"])
        source = replace(settings, language=code.format, data=code.data, name=name)
        code = replace(code, source=source)
    return Build(code, _flags(record, "features"))


def _flags(record: dict[str, Any], field: str) -> frozenset[str]:
    flags = strings(_list(record, field, 64))
    if any(len(flag) > 64 for flag in flags):
        raise ValueError("a flag is too long")
    return frozenset(flags)


def _list(record: dict[str, Any], field: str, limit: int) -> list[Any]:
    items = typed(list, record[field])
    if len(items) > limit:
        raise ValueError(f"it has {len(items)} {field}, and the limit is {limit}")
    return items
