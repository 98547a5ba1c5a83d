"""Turns a Python value into the exact bytes of a C type, or says why it does not fit."""

from __future__ import annotations

import math
import numbers
import reprlib
import struct
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

_FLOATS = {2: (5, 10), 4: (8, 23), 8: (11, 52)}
"""The bits of the exponent and of the fraction, for each size of float."""
_SINGLE, _DOUBLE = struct.Struct("<f"), struct.Struct("<d")
_NUDGE = 2.0**-60
_PLAIN = (float, int)


def pack(value: Any, dtype: np.dtype[Any], lanes: int = 0) -> bytes:
    """Return a value's bytes as a dtype, or raise `ValueError` with the reason."""
    return packer(dtype, lanes)(value)


@lru_cache(maxsize=1024)
def packer(dtype: np.dtype[Any], lanes: int = 0) -> Callable[[Any], bytes]:
    """Return `pack` for one dtype."""
    convert, size = _converter(dtype, lanes), dtype.itemsize
    reads_text = dtype.kind in "SUmM"

    def pack_one(value: Any) -> bytes:
        if type(value) is not bytes or (reads_text and len(value) != size):
            return convert(value)
        return raw(value, size)

    return pack_one


def raw(data: bytes, size: int) -> bytes:
    """Return bytes that stand for a value as they are, or raise `ValueError` for a wrong size."""
    if len(data) != size:
        raise ValueError(f"the bytes object has {len(data)} bytes, but the type has {size}")
    return data


@lru_cache(maxsize=1024)
def _converter(dtype: np.dtype[Any], lanes: int = 0) -> Callable[[Any], bytes]:
    if dtype.shape:
        return partial(_vector, dtype, lanes or dtype.shape[0])
    if dtype.names is not None:
        return partial(_struct, dtype)
    if dtype.kind in "iub":
        bits, signed = 1 if dtype.kind == "b" else 8 * dtype.itemsize, dtype.kind == "i"
        low = -(1 << (bits - 1)) if signed else 0
        return partial(_integer, dtype.itemsize, low, low + (1 << bits) - 1)
    if dtype.kind == "f" and dtype.itemsize in _FLOATS:
        return partial(_single if dtype.itemsize == 4 else _float, dtype)
    if dtype.type is np.longdouble:  # the kind of ml_dtypes' float8_e5m2 is "f" too
        return partial(_long_double, dtype)
    if dtype.kind == "c":
        return partial(_complex, np.dtype((f"f{dtype.itemsize // 2}", (2,))))
    if dtype.type is np.void:
        return partial(_opaque, dtype.itemsize)
    return partial(_by_numpy, dtype)


@lru_cache(maxsize=1024)
def is_verbatim(wanted: np.dtype[Any], given: np.dtype[Any]) -> bool:
    """Tell whether one NumPy value of a dtype packs as its own bytes."""
    if given.hasobject or given.newbyteorder("=") != given:
        return False
    if wanted.names is not None:
        return given.kind == "V" and same_layout(given, wanted)
    return given == wanted and given.kind in "iufcV" and given.char not in "gG"


def _show(value: Any) -> str:
    if isinstance(value, int) and value.bit_length() > 128:
        return f"an integer of {value.bit_length()} bits"
    if isinstance(value, np.ndarray):
        return f"a {value.dtype} array of shape {value.shape}"
    return repr(value) if isinstance(value, int | float | np.generic) else reprlib.repr(value)


def _real(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic) and not value.shape and not value.dtype.names:
        value = value.item()
    if not isinstance(value, numbers.Real | np.floating):
        raise ValueError(f"{_show(value)} is not a real number")
    return value


def _integer(size: int, low: int, high: int, value: Any) -> bytes:
    if type(value) is not int:
        real = _real(value)
        if not (isinstance(real, numbers.Rational) or math.isfinite(real)) or real != int(real):
            raise ValueError(f"{_show(value)} is not a whole number")
        value = int(real)
    if not low <= value <= high:
        raise ValueError(f"{_show(value)} is outside the range {low} to {high}")
    return bytes(value.to_bytes(size, "little", signed=low < 0))


def _single(dtype: np.dtype[Any], value: Any) -> bytes:
    """Pack a float32. The processor rounds it only where that is sure to give the right bits."""
    plain = type(value) in _PLAIN and (1e-37 < abs(value) < 1e38 or not value)
    return _SINGLE.pack(value) if plain and 1 + _NUDGE == 1 - _NUDGE else _float(dtype, value)


def _float(dtype: np.dtype[Any], value: Any) -> bytes:
    try:
        if isinstance(value, float):
            return _resize(_DOUBLE.pack(value), dtype.itemsize)
        if isinstance(value, np.ndarray) and not value.shape:
            value = value[()]
        if isinstance(value, np.float16 | np.float32):
            return _resize(value.tobytes(), dtype.itemsize)
        return _resize(_DOUBLE.pack(float(_real(value))), dtype.itemsize)
    except OverflowError:
        raise ValueError(f"{_show(value)} is too large for {dtype}") from None


def _long_double(dtype: np.dtype[Any], value: Any) -> bytes:
    """Pack a `long double`, keeping the digits that Python's float would lose."""
    real = _real(value)
    exact = isinstance(real, np.longdouble) or (type(real) is int and real.bit_length() < 1024)
    return np.array(real, dtype).tobytes() if exact else _by_numpy(dtype, real)


def _resize(data: bytes, size: int) -> bytes:
    """Round a float to another size. The processor would do it in the thread's own mode."""
    if len(data) == size:
        return data
    (wide, given), (room, kept) = _FLOATS[len(data)], _FLOATS[size]
    sign, bits = divmod(int.from_bytes(data, "little"), 1 << wide + given)
    exponent, fraction = divmod(bits, 1 << given)
    infinity = (1 << room) - 1 << kept
    if exponent == (1 << wide) - 1:
        bits = infinity | bool(fraction) << kept - 1 | fraction << kept >> given
    elif bits:
        fraction |= bool(exponent) << given
        # The power of two of the fraction's last bit, before and after.
        last = max(exponent, 1) - (1 << wide - 1) + 1 - given
        least = 2 - (1 << room - 1) - kept
        new = max(last + fraction.bit_length() - 1 - kept, least)
        whole, rest = divmod(fraction << max(last - new, 0), unit := 1 << max(new - last, 0))
        bits = (new - least << kept) + whole + (2 * rest + whole % 2 > unit)
        if bits >= infinity:
            raise OverflowError
    return (sign << room + kept | bits).to_bytes(size, "little")


def _complex(pair: np.dtype[Any], value: Any) -> bytes:
    return pack((value, 0) if isinstance(value, numbers.Real) else value, pair)


def _parts(value: Any) -> Any:
    """Return the members of something that can stand for a vector or a struct, else None."""
    if isinstance(value, np.ndarray) and not value.shape:
        value = value[()]
    if isinstance(value, complex | np.complexfloating):
        return value.real, value.imag
    if isinstance(value, np.void) and value.dtype.names:
        return tuple(value[name] for name in value.dtype.names)
    return value if isinstance(value, tuple | list | np.ndarray) else None


def _vector(dtype: np.dtype[Any], lanes: int, value: Any) -> bytes:
    parts, slots = _parts(value), dtype.shape[0]
    element = np.dtype((dtype.base, dtype.shape[1:]))
    # A struct's float3 member has four slots and no note of its lanes.
    if parts is None or (len(parts) not in (lanes, slots) and (len(parts), slots) != (3, 4)):
        raise ValueError(f"{_show(value)} is not a sequence of {lanes} values")
    return b"".join(map(_converter(element), parts)).ljust(dtype.itemsize, b"\0")


def _struct(dtype: np.dtype[Any], value: Any) -> bytes:
    if isinstance(value, np.void | np.ndarray) and value.dtype.kind == "V" and value.size == 1:
        if not same_layout(value.dtype, dtype):
            raise ValueError(f"its layout is {describe(value.dtype)}, not {describe(dtype)}")
        array = np.asarray(value)
        if not is_verbatim(dtype, value.dtype):
            array = np.zeros((), value.dtype.newbyteorder("="))
            array[...] = value.reshape(())
        return bytes(array.reshape(1).view(np.uint8))  # `tobytes` may leave the padding unset
    fields = [dtype.fields[name] for name in dtype.names]  # type: ignore[index, union-attr]
    parts = _parts(value)
    if parts is None or len(parts) != len(fields):
        raise ValueError(
            f"{_show(value)} is neither a tuple of {len(fields)} members nor a NumPy struct"
        )
    data = bytearray(dtype.itemsize)
    for part, (member, offset, *_) in zip(parts, fields, strict=True):
        data[offset : offset + member.itemsize] = _converter(member)(part)
    return bytes(data)


def _opaque(size: int, value: Any) -> bytes:
    plain = isinstance(value, np.generic | np.ndarray) and not value.dtype.hasobject
    data = value.tobytes() if plain else value
    if not isinstance(data, bytes) or len(data) != size:
        raise ValueError(f"{_show(value)} is not a NumPy value of {size} bytes")
    return data


def _by_numpy(dtype: np.dtype[Any], value: Any) -> bytes:
    if isinstance(value, np.generic) and is_verbatim(dtype, value.dtype):
        return value.tobytes()
    is_float = dtype.kind not in "SUmM"
    try:
        with np.errstate(all="ignore"):
            packed = np.array(float(_real(value)) if is_float else value, dtype)
    except (TypeError, OverflowError) as error:
        raise ValueError(f"{_show(value)} is not a {dtype}: {error}") from None
    if packed.shape or (is_float and math.isinf(packed) and math.isfinite(value)):
        raise ValueError(f"{_show(value)} does not fit {dtype}")
    return packed.tobytes()


def leaves(dtype: np.dtype[Any], offset: int = 0) -> list[tuple[int, np.dtype[Any]]]:
    """List the offset and type of each number in a dtype. A complex number is two reals."""
    if dtype.shape:
        size = dtype.base.itemsize
        inner = leaves(dtype.base)
        return [
            (offset + i + at, kind) for i in range(0, dtype.itemsize, size) for at, kind in inner
        ]
    if dtype.fields is not None:
        members = (dtype.fields[name][:2] for name in dtype.names or ())
        return [leaf for member, at in members for leaf in leaves(member, offset + at)]
    if dtype.kind == "c":
        return leaves(np.dtype((f"f{dtype.itemsize // 2}", (2,))), offset)
    return [(offset, dtype.newbyteorder("="))]


@lru_cache(maxsize=1024)
def same_layout(given: np.dtype[Any], wanted: np.dtype[Any]) -> bool:
    """Tell whether two dtypes hold the same numbers in the same places, whatever their names.

    `given` may name padding, and may leave out the fourth slot of a three-element vector.
    """
    if given.itemsize != wanted.itemsize:
        return False
    if given == wanted:
        return True
    have = {(at, kind) for at, kind in leaves(given) if kind.type is not np.void}
    need = {(at, kind) for at, kind in leaves(wanted) if kind.type is not np.void}
    used = {byte for at, kind in need for byte in range(at, at + kind.itemsize)}
    extra = {byte for at, kind in have - need for byte in range(at, at + kind.itemsize)}
    if extra & used:
        return False
    covered = {byte for at, kind in have for byte in range(at, at + kind.itemsize)}
    # Members of a union share bytes, so giving one covers the others.
    return all(at in covered for at, _ in need - _fourth_slots(wanted))


def _fourth_slots(dtype: np.dtype[Any], offset: int = 0) -> set[tuple[int, np.dtype[Any]]]:
    if dtype.fields is not None:
        members = (dtype.fields[name][:2] for name in dtype.names or ())
        return set().union(*(_fourth_slots(member, offset + at) for member, at in members))
    if dtype.shape == (4,) and dtype.base.fields is None:
        return {(offset + 3 * dtype.base.itemsize, dtype.base)}
    if dtype.shape:
        element = np.dtype((dtype.base, dtype.shape[1:]))
        starts = range(offset, offset + dtype.itemsize, element.itemsize)
        return set().union(*(_fourth_slots(element, start) for start in starts))
    return set()


def describe(dtype: np.dtype[Any]) -> str:
    """Write a dtype for a message, with a struct's offsets and size."""
    if dtype.shape:
        return f"{describe(dtype.base)}{list(dtype.shape)}"
    if dtype.fields is None:
        return str(dtype)
    members = (f"{name}: {describe(kind)} at {at}" for name, (kind, at, *_) in dtype.fields.items())
    return f"{{{', '.join(members)}}} of {dtype.itemsize} bytes"
