"""Reads and writes the memory that a client's pointers point at."""

from __future__ import annotations

import ctypes
import struct
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anydev_icd.errors import Code, Refusal

MEMORY = memoryview((ctypes.c_ubyte * sys.maxsize).from_address(0)).cast("B")
"""The whole address space, so that an address is an index. It is quicker than ctypes' pointers."""

BYTE = np.dtype("V1")
"""Untyped memory, which fits any pointer of a kernel."""

WORD, UINT, INT = struct.Struct("Q"), struct.Struct("I"), struct.Struct("i")
word, uint = WORD.pack, UINT.pack

Answer = bytes | Callable[[], bytes]
"""The value of a query, or what makes it if that takes time."""


def words(values: Iterable[int]) -> bytes:
    """Pack handles, sizes or bit fields."""
    return b"".join(map(word, values))


def text(value: str) -> bytes:
    """Pack a C string."""
    return value.encode(errors="backslashreplace") + b"\0"


def required(address: int, what: str) -> int:
    """Refuse a null pointer."""
    if not address:
        raise Refusal(Code.INVALID_VALUE, f"{what} is NULL")
    return address


def read_words(address: int, count: int, what: str) -> tuple[int, ...]:
    """Read an array of handles, addresses or sizes."""
    return struct.unpack_from(f"{count}Q", MEMORY, required(address, what))


def read_list(address: int, count: int, what: str) -> tuple[int, ...]:
    """Read an array that is either null with a count of 0, or neither."""
    if bool(address) != bool(count):
        raise Refusal(Code.INVALID_VALUE, f"{what} and its count must both be given, or neither")
    return read_words(address, count, what) if count else ()


def read_some(address: int, count: int, what: str) -> tuple[int, ...]:
    """Read an array that must have at least one item."""
    return read_list(required(address, what), count, what)


def read_text(address: int) -> str:
    """Read a C string, which may be null. Its bytes are kept, as they are in a file's name."""
    return ctypes.string_at(address).decode(errors="surrogateescape") if address else ""


def read_properties(address: int, known: Iterable[int], code: Code) -> dict[int, int] | None:
    """Read a list of names and values that ends in 0. A null list gives None."""
    if not address:
        return None
    found: dict[int, int] = {}
    while name := WORD.unpack_from(MEMORY, address)[0]:
        if name not in known or name in found:
            problem = "given twice" if name in found else "unknown or not supported"
            raise Refusal(code, f"the property {name:#x} is {problem}")
        found[name] = WORD.unpack_from(MEMORY, address + WORD.size)[0]
        address += 2 * WORD.size
    return found


def properties(given: Mapping[int, int] | None) -> bytes:
    """Undo `read_properties`."""
    return b"" if given is None else words([*(n for pair in given.items() for n in pair), 0])


def array(address: int, size: int) -> NDArray[Any]:
    """Return a run of bytes as an array, without copying it."""
    return np.frombuffer(MEMORY[address : address + size], BYTE)


def strided(
    address: int, shape: Sequence[int], dtype: np.dtype[Any], strides: Sequence[int]
) -> NDArray[Any]:
    """Return a box as an array, without copying it."""
    size = dtype.itemsize + sum((n - 1) * step for n, step in zip(shape, strides, strict=True))
    return np.ndarray(shape, dtype, MEMORY[address : address + size], 0, strides)


def answer(answers: Mapping[int, Answer], query: int, room: int, out: int, size: int) -> None:
    """Do the work of a `clGet...Info` call."""
    if (value := answers.get(query)) is None:
        raise Refusal(Code.INVALID_VALUE, f"the query {query:#x} is unknown or not supported")
    data = value if isinstance(value, bytes) else value()
    if out:
        if room < len(data):
            raise Refusal(Code.INVALID_VALUE, f"the answer has {len(data)} bytes, not {room}")
        MEMORY[out : out + len(data)] = data
    if size:
        WORD.pack_into(MEMORY, size, len(data))


def answer_list(items: Sequence[bytes], room: int, out: int, count: int) -> None:
    """Write as many items as there is room for, and say how many there are."""
    if out:
        if not room:
            raise Refusal(Code.INVALID_VALUE, "there is an array for the answer, but of no entries")
        data = b"".join(items[:room])
        MEMORY[out : out + len(data)] = data
    write_count(count, len(items))


def write_count(address: int, count: int) -> None:
    """Write a `cl_uint` that the client need not have asked for."""
    if address:
        UINT.pack_into(MEMORY, address, count)
