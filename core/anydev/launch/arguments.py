"""Checks a launch's arguments against the kernel's signature."""

from __future__ import annotations

import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from anydev.errors import ArgumentError, ExchangeError
from anydev.launch import images, pointees
from anydev.memory import packing
from anydev.memory.exchange import importing
from anydev.memory.layout import (
    HASHABLE_DTYPES,
    Shape,
    as_array_type,
    in_native_order,
    is_exact_shape,
)
from anydev.memory.view import View
from anydev.names import publish
from anydev.plugin.code import KernelInfo, Parameter
from anydev.plugin.commands import Sampler
from anydev.runtime.submission import Work

POINTER_BYTES = 8


def _local(shape: Any, dtype: Any) -> tuple[Shape, np.dtype[Any], int]:
    shape, dtype = as_array_type(shape, dtype)
    return shape, dtype, prod(shape) * dtype.itemsize


_known_local: Callable[[Any, Any], tuple[Shape, np.dtype[Any], int]] = lru_cache(maxsize=256)(
    _local
)


class Local:
    """The argument for a `local` pointer parameter: memory that each block gets for itself.

    Args:
        shape: The length of each axis, or one integer.
        dtype: The type of the elements, which must suit the pointer. `"uint8"` and `"V1"` count
            bytes, and suit every pointer.

    Attributes:
        shape: The shape, as a tuple.
        dtype: The NumPy dtype.
        nbytes: The bytes that each block gets.

    Raises:
        ArgumentError: The shape or the dtype is not valid.
    """

    __slots__ = ("dtype", "nbytes", "shape")

    def __init__(self, shape: int | Sequence[int], dtype: DTypeLike) -> None:
        known = is_exact_shape(shape) and isinstance(dtype, HASHABLE_DTYPES)
        self.shape, self.dtype, self.nbytes = (_known_local if known else _local)(shape, dtype)

    def __repr__(self) -> str:
        return f"Local({self.shape}, {str(self.dtype)!r})"


@dataclass(frozen=True)
class Param:
    """A by-value argument that a graph or a bound launch can change by name.

    Pass it in place of the value. `Graph.replay` and a `BoundLaunch` then take `{name: value}`.

    Attributes:
        name: The name to set it by. Arguments that share a name are set together.
        value: What the kernel gets until it is set.

    Raises:
        ArgumentError: `name` is not a string.
    """

    name: str
    value: Any

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise ArgumentError(f"Param takes a name and then a value, but got {self.name!r} first")


class Packed(bytes):
    """A value that was checked when its kernel was specialised."""


class Foreign(View):
    """Another library's array, imported for one launch."""


class Mirrored(ABC):
    """A mirror as the argument of one launch. Two are equal if they stand for one mirror."""

    host: NDArray[Any]

    @abstractmethod
    def upload(self) -> View:
        """Give the twin the newest data, and return it."""

    @abstractmethod
    def mark_written(self) -> bool:
        """Note that the kernel writes the twin, and tell whether it was clean until now."""

    @abstractmethod
    def mark_clean(self) -> None:
        """Undo `mark_written`."""

    def __repr__(self) -> str:
        return "a Mirror"


HOST_MEMORY = (np.ndarray, Mirrored)
"""The kinds of argument whose data the host holds."""


def is_array(arg: object) -> bool:
    """Tell whether an argument is an array, which a pointer parameter can take."""
    return hasattr(arg, "__dlpack__") or isinstance(arg, View | Mirrored)


def is_foreign(arg: object) -> bool:
    """Tell whether an argument is an array of another library than NumPy."""
    return hasattr(arg, "__dlpack__") and not isinstance(arg, np.ndarray)


def spell(parameter: Parameter) -> str:
    """Write a parameter as it would be declared, such as `const float* x`."""
    kind, space = parameter.type_name, parameter.space
    if not kind:
        if space == "unknown":
            return f"{parameter.name} ({parameter.size} bytes)"
        kind = "void" if parameter.dtype is None else packing.describe(parameter.dtype)
        kind = space if space in ("image", "sampler") else kind
    if parameter.pointer:
        kind += "" if "*" in kind or "&" in kind else "*"
        qualifier = space if space in ("local", "constant") else "const" * parameter.const
        if qualifier and qualifier not in kind.replace("*", " ").split():
            kind = f"{qualifier} {kind}"
    return f"{kind} {parameter.name}"


def packer(parameter: Parameter) -> Callable[[Any], bytes]:
    """Return the function that packs a by-value parameter, raising `ValueError` if it cannot."""
    if parameter.dtype is not None:
        return packing.packer(parameter.dtype, parameter.lanes)

    def untyped(value: Any) -> bytes:
        if type(value) is bytes and parameter.size:
            return packing.raw(value, parameter.size)
        if not isinstance(value, np.generic):
            raise ValueError(
                "its type is unknown, and a bare value has no width. Pass a NumPy scalar such as "
                "np.float32(2), or load the module with signatures="
            )
        if parameter.size not in (0, value.dtype.itemsize):
            raise ValueError(
                f"a {value.dtype} has {value.dtype.itemsize} bytes, not {parameter.size}"
            )
        return value.tobytes()

    return untyped


def refusal(info: KernelInfo, index: int, reason: object) -> ArgumentError:
    """Make the error for one argument."""
    parameter = (info.parameters or ())[index]
    kind = ExchangeError if isinstance(reason, ExchangeError) else ArgumentError
    number = index + 1 - sum(at < index for at in info.extra.get("fixed", ()))  # as users count
    return kind(f"{info.name}: bad argument {number}, for '{spell(parameter)}': {reason}")


def in_order(info: KernelInfo, args: Sequence[Any]) -> Sequence[Any]:
    """Check how many arguments there are, and put those given by name in order."""
    parameters = info.parameters
    by_name = len(args) == 1 and isinstance(args[0], Mapping)
    if parameters is None:
        if by_name:
            raise ArgumentError(f"{info.name}: its parameters have no names. Give signatures=.")
        return args
    if by_name:
        names = [parameter.name for parameter in parameters]
        missing = [f"{name!r} is missing" for name in names if name not in args[0]]
        unknown = [f"{name!r} is not a parameter" for name in args[0] if name not in names]
        if missing or unknown:
            raise ArgumentError(f"{declaration(info)}: {', '.join(missing + unknown)}")
        return [args[0][name] for name in names]
    if len(args) != len(parameters):
        lacking = ", ".join(parameter.name for parameter in parameters[len(args) :])
        raise ArgumentError(
            f"{declaration(info)} takes {len(parameters)} arguments, not {len(args)}"
            + (f"; missing: {lacking}" if lacking else "")
        )
    return args


def declaration(info: KernelInfo) -> str:
    """Write a kernel's name and parameters."""
    parameters = "..." if info.parameters is None else ", ".join(map(spell, info.parameters))
    return f"{info.name}({parameters})"


def infer(info: KernelInfo, args: Sequence[Any]) -> KernelInfo:
    """Make up parameters from the arguments, for a kernel with no signature."""
    return replace(info, parameters=tuple(map(_inferred, range(len(args)), args)))


def _inferred(index: int, arg: Any) -> Parameter:
    value = arg.value if isinstance(arg, Param) else arg
    if isinstance(value, np.generic) and value.dtype.kind != "O":
        return Parameter(name=f"arg{index}", dtype=value.dtype)
    if value is None or is_array(value):
        return Parameter(name=f"arg{index}", pointer=True, space="global")
    return Parameter(name=f"arg{index}", type_name="?")


def check(info: KernelInfo, args: Sequence[Any], work: Work) -> list[Any]:
    """Check every argument, before anything is queued.

    Values become bytes, DLPack arrays become `Foreign`, and the images for CUDA's texture and
    surface parameters become `ImageObject`; the rest stay as they are.
    """
    checked = []
    for index, (parameter, arg) in enumerate(zip(info.parameters or (), args, strict=True)):
        try:
            checked.append(value := _check(parameter, arg, work))
            if type(value) is images.ImageObject and index in info.extra.get("linear_textures", ()):
                images.refuse_fetch(value)
        except ValueError as error:
            raise refusal(info, index, error) from error.__cause__
    return checked


def _check(parameter: Parameter, arg: Any, work: Work) -> Any:
    space = parameter.space
    if type(arg) is Packed:
        return bytes(arg)
    if not parameter.pointer and space in ("private", "unknown") and (given := images.split(arg)):
        _check_device(given[0], work)
        return images.as_object(parameter, *given, work.context)
    if space == "private" and not parameter.pointer:
        return packer(parameter)(arg.value if isinstance(arg, Param) else arg)
    if space == "unknown":
        if arg is not None and not is_array(arg):
            return packer(parameter)(arg.value if isinstance(arg, Param) else arg)
        if parameter.size != POINTER_BYTES:
            raise ValueError(f"a pointer has {POINTER_BYTES} bytes, not {parameter.size}")
    elif space == "local":
        if not isinstance(arg, Local):
            raise ValueError(f"it takes anydev.Local(shape, dtype), not {_kind(arg)}")
        if not pointees.fits_any_local(arg.dtype):
            pointees.check(parameter, arg.shape, arg.dtype)
        return arg
    elif space == "sampler":
        return check_sampler(arg)
    elif space == "image":
        return _check_image(parameter, arg, work)
    if isinstance(arg, View):
        return _check_view(parameter, arg, work)
    if arg is None:
        return None
    if not is_array(arg):
        raise ValueError(f"a pointer takes a buffer, an array or None, not {_kind(arg)}")
    if not isinstance(arg, HOST_MEMORY):
        view = importing.borrow(arg, work.context, work.queue)
        return _check_view(parameter, Foreign(view.layout, view.lease), work)
    if work.capture is not None or work.joins_graph:
        raise ValueError(
            f"{_kind(arg)} must be copied at each launch, so it cannot be bound or captured. "
            "Upload it first"
        )
    array = arg if isinstance(arg, np.ndarray) else arg.host
    pointees.check(parameter, array.shape, as_array_type((), in_native_order(array.dtype))[1])
    if not parameter.const and not array.flags.writeable:
        raise ValueError("the array is read-only, but the parameter is not const")
    return arg


def _kind(arg: object) -> str:
    if arg is None or isinstance(arg, View | Mirrored):
        return repr(arg)
    return f"a value of type {type(arg).__name__}"


def _check_device(view: View, work: Work) -> None:
    if view.layout.context is not work.context:
        raise ValueError(
            f"the buffer is on {view.layout.context.target}, but the kernel is on "
            f"{work.context.target}. Move it with .to()"
        )


def _check_view(parameter: Parameter, view: View, work: Work) -> View:
    _check_device(view, work)
    layout = view.layout
    if layout.pitch:
        raise ValueError(images.not_a_pointer(view))
    pointees.check(parameter, layout.shape, layout.dtype)
    if not layout.dense:
        raise ValueError(
            f"the view has strides {layout.strides}, but a kernel needs contiguous memory. "
            + ("Pass a contiguous copy" if isinstance(view, Foreign) else "Copy it with .to(dev)")
        )
    if layout.readonly and not parameter.const:
        raise ValueError("the buffer is read-only, but the parameter is not const")
    start = view.start()
    if layout.nbytes and start % (alignment := pointees.alignment(parameter)):
        raise ValueError(
            f"the view is misaligned: it starts {start % alignment} bytes past a multiple of "
            f"{alignment}, the pointee's alignment"
        )
    return view


def _check_image(parameter: Parameter, arg: Any, work: Work) -> View:
    images.refuse_impossible(parameter)
    if not isinstance(arg, View) or not arg.layout.pitch:
        what = "a buffer in linear memory" if isinstance(arg, View) else _kind(arg)
        raise ValueError(
            f"an image takes a buffer made with scope={images.scope_for(parameter)}, not {what}"
        )
    _check_device(arg, work)
    images.check(parameter, arg)
    return arg


def check_sampler(arg: Any) -> Sampler:
    """Return a sampler parameter's argument, or raise `ValueError`."""
    if not isinstance(arg, Sampler):
        raise ValueError(f"it takes an anydev.Sampler, not {_kind(arg)}")
    return arg


def result_reader(result: Parameter | None) -> tuple[int, Callable[[bytes], Any] | None]:
    """Return the size of a host function's result and what reads it; None if it has no type.

    A number or an address becomes Python's, and a struct NumPy's.
    """
    dtype = None if result is None else np.dtype(np.uintp) if result.pointer else result.dtype
    if dtype is None:
        return 0, None
    if dtype.char in "?bBhHiIlLqQfd":
        unpack = struct.Struct(dtype.char).unpack_from
        return dtype.itemsize, lambda data: unpack(data)[0]

    def read(data: bytes) -> Any:
        value = np.frombuffer(bytearray(data), dtype, 1)[0]
        return value if dtype.kind == "V" else value.item()

    return dtype.itemsize, read


def returned(info: KernelInfo, data: bytes | None) -> Any:
    """Read a host function's result."""
    if info.returns is None or data is None:
        return None
    read = result_reader(info.returns)[1]
    return data if read is None else read(data)


publish("anydev", Local, Param)
