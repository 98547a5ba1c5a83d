"""Checking and reading fatbins: containers of cubins and PTX for several GPUs."""

from __future__ import annotations

import struct
from typing import NamedTuple

from anydev.plugin import ModuleError
from anydev_cuda.formats.architectures import Architecture

_MAGIC = struct.pack("<I", 0xBA55ED50)
_HEADER = struct.Struct("<6xHQ")
_ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")
_KINDS = {1: "ptx", 2: "cubin"}
_LZ4, _ZSTD, _COMPRESSED = 0x2000, 0x8000, 0xF000
_SPECIFIC, _FAMILY = 0x100000, 0x200000
_MOST_BYTES = 1 << 30


class Member(NamedTuple):
    """One piece of code, as it is stored."""

    kind: str
    sm: int
    data: bytes
    compression: int
    unpacked_bytes: int
    suffix: str = ""

    @property
    def architecture(self) -> Architecture:
        return Architecture(self.kind, self.sm, self.suffix)

    def unpack(self) -> bytes:
        """Return the code, undoing the compression that nvcc may have applied."""
        if not self.compression:
            return self.data
        if self.compression not in (_LZ4, _ZSTD) or self.unpacked_bytes > _MOST_BYTES:
            raise ModuleError(
                "the fatbin is compressed in an unknown way, or unpacks to more than 1 GiB. "
                "Build it with nvcc --no-compress."
            )
        import cramjam

        code = bytearray(self.unpacked_bytes)
        try:
            if self.compression == _ZSTD:
                length = cramjam.zstd.decompress_into(self.data, code)
            else:
                length = cramjam.lz4.decompress_block_into(self.data, code, len(code))
        except (cramjam.DecompressionError, OSError) as error:
            raise ModuleError(
                f"the fatbin is damaged ({error}). Copy or build it again."
            ) from error
        _require(len(code), length)
        return bytes(code)


def members(data: bytes) -> list[Member]:
    """List what a fatbin holds, or raise `ModuleError` if it is not all there."""
    if not data.startswith(_MAGIC):
        problem = "it does not start like one" if data else "it is empty"
        raise ModuleError(f"this is not a fatbin: {problem}. Build one with nvcc -fatbin.")
    _require(_HEADER.size, len(data))
    at, length = _HEADER.unpack_from(data)
    end = at + length
    _require(end, len(data))
    found = []
    while at < end:
        _require(at + _ENTRY.size, end)
        kind, header_size, size, packed, sm, flags, unpacked = _ENTRY.unpack_from(data, at)
        _require(_ENTRY.size, header_size)
        start, at = at + header_size, at + header_size + size
        _require(at, end)
        compression = flags & _COMPRESSED
        content = data[start:at][: packed if compression else size]
        suffix = "a" if flags & _SPECIFIC else "f" if flags & _FAMILY else ""
        name = _KINDS.get(kind, "other code")
        found.append(Member(name, sm, content, compression, unpacked, suffix))
    return found


def for_gpu(held: list[Member], sm: int) -> list[Member]:
    """List the members that a GPU runs: cubins first, and of those the most closely fitted."""

    def merit(it: Member) -> tuple[bool, int, int]:
        return it.kind == "cubin", it.sm, ("", "f", "a").index(it.suffix)

    return sorted((it for it in held if it.architecture.runs_on(sm)), key=merit, reverse=True)


def _require(needed: int, present: int) -> None:
    if needed > present:
        raise ModuleError(
            f"the fatbin is truncated or damaged: it has {present} bytes where it needs {needed}. "
            "Copy or build it again."
        )
