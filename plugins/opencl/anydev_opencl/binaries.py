"""Program binaries: our envelope around a driver's own, and checks on one that has none.

Drivers take a binary on trust. The envelope is `MAGIC`, the SHA-256 of the rest, one line of JSON
that names the device and the kernels' parameters and private bytes, and then the driver's bytes.
"""

from __future__ import annotations

import hashlib
import json
import struct

from anydev.plugin import DeviceInfo, ModuleError
from anydev_opencl.signatures import Declaration

MAGIC = b"ANYDEVCL\x00\x01"
_BODY = len(MAGIC) + hashlib.sha256().digest_size

Declarations = dict[str, list[Declaration]]


def wrap(binary: bytes, info: DeviceInfo, kernels: Declarations, private: dict[str, int]) -> bytes:
    """Put a driver's binary in an envelope."""
    header = {"device": info.name, "driver": info.driver, "kernels": kernels, "private": private}
    body = json.dumps(header).encode() + b"\n" + binary
    return MAGIC + hashlib.sha256(body).digest() + body


def unwrap(data: bytes, info: DeviceInfo) -> tuple[bytes, Declarations, dict[str, int]]:
    """Take the driver's binary out of an envelope, if it is whole and for this device."""
    body = data[_BODY:]
    if hashlib.sha256(body).digest() != data[len(MAGIC) : _BODY]:
        raise ModuleError("this OpenCL binary is truncated or damaged: its checksum is wrong")
    line, _, binary = body.partition(b"\n")
    header = json.loads(line)
    if (header["device"], header["driver"]) != (info.name, info.driver):
        raise ModuleError(
            f"this OpenCL binary was built for {header['device']} with {header['driver']}, and "
            f"this device is {info.name} with {info.driver}. Compile its source again."
        )
    kernels = header["kernels"].items()
    declared = {name: [Declaration(*row) for row in rows] for name, rows in kernels}
    return binary, declared, header.get("private", {})


def check_unwrapped(data: bytes) -> None:
    """Refuse a driver's own binary that is shorter than it says: a driver would read past it."""
    try:
        whole = len(data) >= max(_elf_length(data), _pocl_length(data), 16)
    except struct.error:
        whole = False
    if not whole:
        raise ModuleError(f"this OpenCL binary is truncated: it ends after {len(data)} bytes")


def _elf_length(data: bytes) -> int:
    if not data.startswith(b"\x7fELF\x02\x01"):
        return 0
    table, entry_size, count = struct.unpack_from("<Q10xHH", data, 40)
    sections = (struct.unpack_from("<4xI16xQQ", data, table + i * entry_size) for i in range(count))
    no_bits = 8
    ends = [offset + size for kind, offset, size in sections if kind != no_bits]
    return int(max([table + count * entry_size, *ends]))


def _pocl_length(data: bytes) -> int:
    if not data.startswith(b"poclbin\0"):
        return 0
    version, kernels = struct.unpack_from("<II", data, 16)
    if version != 8:  # the layout of PoCL 3.0
        return 0
    end = 73
    for _ in ("path", "bitcode"):
        end += 4 + struct.unpack_from("<I", data, end)[0]
    for _ in range(min(kernels, len(data))):
        end += struct.unpack_from("<Q", data, end)[0]
    return end
