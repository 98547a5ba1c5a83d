"""Records that describe source, compiled code and the kernels in it."""

# Annotations are not postponed: `typing.get_type_hints` would look for their names in the package.
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from anydev.names import publish

if TYPE_CHECKING:
    import numpy as np

Space = Literal["private", "global", "constant", "local", "image", "sampler", "unknown"]


@dataclass(frozen=True, kw_only=True)
class Parameter:
    """One parameter of a kernel.

    Attributes:
        name: As in the source, else `arg0`, `arg1` and so on.
        dtype: The value's type, or a pointer's pointee. A vector is a subarray, so `float4` is
            `np.dtype(("float32", (4,)))`; so is `float3`, which takes four slots. A struct is a
            structured dtype with the compiler's offsets and size. A struct or class whose fields
            are unknown is a void dtype of its size. None stands for `void*`, a pointer to an
            incomplete type, an image, a sampler or an unknown type.
        pointer: It takes a buffer (or, in the `local` space, a `Local`).
        const: The kernel cannot write through it. True for `constant` and for read-only images.
        space: `private` for a value; `global`, `constant` or `local` for a pointer; `image`;
            `sampler`; or `unknown` where a binary tells only `size`.
        type_name: The type as the source spells it, for messages. For an image it is OpenCL C's
            own name, such as `image2d_t`, which the core checks.
        lanes: A vector's length where it is less than its slots: 3 for `float3`. Otherwise 0.
        alignment: The alignment of the value or pointee in bytes; 0 to take the dtype's.
        size: The argument's size in bytes where `space` is `unknown`.
        cast_alignment: The alignment that the kernel assumes by casting the pointer, where that is
            more than `alignment`; otherwise 0. The core stages a copy of a view that has less.
        channels: For an image, the kinds of number that the kernel reads or writes it as: any of
            `f`, `i` and `u`, as in `np.dtype.kind`. Empty if that is unknown.
        vectors: For a struct, the offsets of the members that are vectors or arrays of them, at
            any depth; of an array of structs, only its first is listed. Calling conventions tell
            those from plain arrays, and `dtype` does not. A compiler may leave this empty.
        qualifiers: From OpenCL C source: `volatile` and `restrict` for a pointer that has them, and
            an image's `read_only` (the default), `write_only` or `read_write`. They change no
            launch, so comparisons ignore them.
    """

    name: str
    dtype: "np.dtype[Any] | None" = None
    pointer: bool = False
    const: bool = False
    space: Space = "private"
    type_name: str = ""
    lanes: int = 0
    alignment: int = 0
    size: int = 0
    cast_alignment: int = 0
    channels: str = ""
    vectors: tuple[int, ...] = ()
    qualifiers: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True, kw_only=True)
class KernelInfo:
    """One kernel or host function in a module.

    Attributes:
        name: The name that users ask for: `saxpy`, `ns::scale<float>`.
        symbol: Its name in the binary, where that differs.
        parameters: None if nothing is known about them, not even how many there are.
        block: The block that the kernel declares, if any.
        cooperative: It uses local memory or barriers, so the core must not guess its block.
        shared_bytes: Its static local (CUDA: shared) memory, where the compiler knows.
        function: It takes no launch shape and is called once.
        returns: A function's result; None for `void`.
        extra: Notes from a compiler to a loader. Values must be JSON.
    """

    name: str
    symbol: str = ""
    parameters: tuple[Parameter, ...] | None = None
    block: tuple[int, int, int] | None = None
    cooperative: bool = False
    shared_bytes: int | None = None
    function: bool = False
    returns: Parameter | None = None
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, kw_only=True)
class Variable:
    """A module's global variable.

    Attributes:
        name: The name that users ask for.
        symbol: Its name in the binary, where that differs.
        dtype: Its element type; None shows it as bytes.
        shape: Its shape; None for one axis over all of it.
    """

    name: str
    symbol: str = ""
    dtype: "np.dtype[Any] | None" = None
    shape: tuple[int, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class Specialization:
    """What is the same at every launch of one kernel, so that a compiler may fold it in.

    The kernel keeps all its parameters, and launches still pass these values and this block. So a
    compiler may fold only some of them.

    Attributes:
        kernel: The kernel, as the compiler described it for the same source.
        values: The position of each fixed parameter, in rising order, and its value's bytes.
        block: The block, if that is fixed.
    """

    kernel: KernelInfo
    values: tuple[tuple[int, bytes], ...] = ()
    block: tuple[int, int, int] | None = None


@dataclass(frozen=True, kw_only=True)
class Source:
    """Source code, and the settings to compile it with.

    Attributes:
        language: `opencl-c`, `cuda`, `ptx`, `c`, `c++`, `llvm-ir`, `sycl`, `wgsl`, `glsl` or yours.
        data: UTF-8 text with LF line ends, a final newline and no BOM; or LLVM bitcode.
        name: The file name that messages must show. It may hold any character.
        defines: Macro names and their values. Names are identifiers and values are one line.
        include_dirs: Absolute folders to search, a loaded file's own first.
        options: The user's compiler options, one word each. Never pass them through a shell.
        names: C++ name expressions to instantiate, such as `scale<float>`.
        optimize: False asks for unoptimised code.
        specialization: Asks for that one kernel alone, with its values folded in. It is None
            unless the offer has `specializes`. Raise `UnsupportedError` if the kernel cannot be
            folded, or uses a variable that it must share with the rest of its module.
    """

    language: str
    data: bytes
    name: str = "<source>"
    defines: tuple[tuple[str, str], ...] = ()
    include_dirs: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    optimize: bool = True
    specialization: Specialization | None = None

    @property
    def text(self) -> str:
        """`data` as a string."""
        return self.data.decode()


@dataclass(frozen=True, kw_only=True)
class Description:
    """What `anydev_describe` learnt from a source.

    Attributes:
        kernels: Its kernels.
        dependencies: The user's files that it includes, as absolute paths.
        log: Warnings about what the source asks for that will be ignored. They join the driver's.
        refusal: Why no driver may be given the source, which could crash or hang it. A
            `CompileError` from the hook refuses nothing, since a driver may know more.
        data: For a source with a `specialization`, the text to give the driver in its place.
    """

    kernels: tuple[KernelInfo, ...]
    dependencies: tuple[str, ...] = ()
    log: str = ""
    refusal: str = ""
    data: bytes = field(default=b"", repr=False)


@dataclass(frozen=True, kw_only=True)
class Code:
    """Code for a device to load. All but the last four fields survives bundles.

    Attributes:
        format: The name of one of the device's formats.
        data: The code. A binary that a user gave is unchecked: the loader must refuse one that is
            truncated, of another kind or for another machine, with `ModuleError`.
        arch: The `Format.arch` that it was built for, if known.
        kernels: Its kernels; None if only the loader can tell.
        variables: Its global variables.
        log: The compiler's warnings.
        dependencies: The user's files that went into it, as absolute paths.
        extra: Notes from a compiler to a loader. Values must be JSON.
        source: For a language that the backend loads as text, the defines and options to use.
        path: The file that a user's binary was read from, for loaders that want its neighbours.
        parts: Empty unless this is an outline, which a compiler may write for a format with the
            feature `lazy`. Then `data` is the compiler's own, and these are the symbols of the
            kernels and variables in each piece of machine code that `finish` can make.
        finish: Makes the code that `data` does not hold yet: one of `parts` by its index, or for
            None the whole module. The core sets it on an outline, and caches what it makes. A
            loader may set it on `Loaded.binary`, if that is slow to get.
    """

    format: str
    data: bytes = field(repr=False)
    arch: str = ""
    kernels: tuple[KernelInfo, ...] | None = None
    variables: tuple[Variable, ...] = ()
    log: str = ""
    dependencies: tuple[str, ...] = ()
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)
    source: Source | None = None
    path: str | None = None
    parts: tuple[tuple[str, ...], ...] = ()
    finish: Callable[[int | None], "Code"] | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Loaded:
    """A loaded module, as `anydev_load_module` returns it.

    Attributes:
        handle: Anything. Without `anydev_get_kernel` it must map kernel names to kernel handles.
        kernels: The module's kernels, if the loader knows better than `Code.kernels`.
        variables: Likewise for `Code.variables`.
        binary: The same module in a format of this device that loads faster, such as what the
            driver built from text. The core caches it in place of the input, unless it has
            `finish`.
        prints: Its kernels print, and the driver formats their output in a launch or a wait. The
            core then runs the device's hooks in the default floating-point mode and the C locale.
        stateless: Running it changes nothing in it: it has no variable that can be written, hidden
            or not, and no constructor. The core may then keep it loaded, and give it and its
            kernels to every `compile` or `load` that asks for the same.
    """

    handle: Any
    kernels: tuple[KernelInfo, ...] | None = None
    variables: tuple[Variable, ...] | None = None
    binary: Code | None = None
    prints: bool = False
    stateless: bool = False


@dataclass(frozen=True, kw_only=True)
class Compiler:
    """A plugin's offer to turn one language into one format.

    Attributes:
        language: What it reads.
        format: The name of the format that it writes. An empty string offers `anydev_describe`
            for the language, in place of `anydev_compile`.
        version: Returns text that changes whenever the output could, for the cache's key. It is
            called on warm starts too, so it must be quick and must start no compiler.
        backend: The name of the only backend that the offer is for, if its output needs more than
            the format promises. Empty for all that load the format.
        specializes: It honours `Source.specialization`.
    """

    language: str
    format: str
    version: Callable[[], str]
    backend: str = ""
    specializes: bool = False


@dataclass(frozen=True, kw_only=True)
class Resources:
    """What a kernel uses. None means that the backend cannot know.

    Attributes:
        registers: Registers per thread.
        shared_bytes: Static shared (OpenCL: local) memory per block.
        local_bytes: Per-thread memory beyond registers (OpenCL: private).
        constant_bytes: Constant memory.
        max_threads: Most threads in one block of this kernel.
        max_grid: Replaces the device's `Limits.max_grid` for this kernel.
        offset_alignment: Replaces the device's `Limits.offset_alignment` for this kernel.
    """

    registers: int | None = None
    shared_bytes: int | None = None
    local_bytes: int | None = None
    constant_bytes: int | None = None
    max_threads: int | None = None
    max_grid: tuple[int, int, int] | None = field(default=None, repr=False)
    offset_alignment: int | None = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class Occupancy:
    """How well a block size fills one multiprocessor. None means that the backend cannot know.

    Attributes:
        block: Threads per block: the size asked about, else the best.
        active_threads: Threads resident on one multiprocessor.
        active_warps: Warps resident on one multiprocessor.
        active_blocks: Blocks resident on one multiprocessor.
        percent: Resident warps as a share of the most possible, from 0 to 100.
    """

    block: int
    active_threads: int | None = None
    active_warps: int | None = None
    active_blocks: int | None = None
    percent: float | None = None


publish("anydev.plugin", Code, Compiler, Description, KernelInfo, Loaded)
publish("anydev.plugin", Occupancy, Parameter, Resources, Source, Specialization, Variable)
