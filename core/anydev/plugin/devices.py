"""Records that describe a device to the core."""

# Annotations are not postponed: `typing.get_type_hints` would look for their names in the package.
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from anydev.names import publish

EARLIER_FORMATS = {"cpu-object-2": "cpu-object", "ptx-2": "ptx"}
"""The formats of calling convention 2, and the format of convention 1 that each extends."""
# `ptx-2`, `opencl-c-2` and `wgsl-2` are text, but nobody writes them, so they are no languages.
BINARY_FORMATS = frozenset(EARLIER_FORMATS).union(
    ("bundle", "cpu-object", "cubin", "fatbin", "opencl-c-2", "shared-library", "spirv", "wgsl-2")
)
PARTIAL_FORMATS = frozenset({"wgsl-2"})
"""The formats that can express only part of the languages that are compiled to them."""


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What a device allows. The core refuses anything beyond, so that backends need not.

    Attributes:
        max_threads: Most work-items in one block.
        max_block: Most work-items along each axis of a block, x first.
        max_grid: Most blocks along each axis of a launch.
        max_shared: Most bytes of local (CUDA: shared) memory for one block, static and dynamic.
        max_allocation: Most bytes in one buffer.
        max_texture: Greatest width and height of a texture; zeros without the `texture` flag.
        offset_alignment: A kernel's buffer argument must start at a multiple of this many bytes.
            The core stages a copy of any view that does not.
        preferred_threads: The block size to start from when `anydev_occupancy` is absent.
        warp_size: Work-items that run in lockstep, if known.
        compute_units: Multiprocessors or cores, if known.
        max_global_id: The greatest global id that a launch with an offset may reach on any axis.
        max_image1d: Greatest width in the scope `image1d`. Like the four below, it is zeros
            without the `images` flag.
        max_image1d_array: Greatest width and layers in `image1d-array`.
        max_image2d: Greatest width and height in `image2d`.
        max_image2d_array: Greatest width, height and layers in `image2d-array`.
        max_image3d: Greatest width, height and depth in `image3d`.
        tiles: Which kind of automatic blocks suits large 2-D and 3-D launches: `gpu` or `cpu`.
            With None, they are as long along x as they can be. `cpu-across` is for CPU drivers that
            vectorise only along x: it changes just the blocks of kernels such as a transpose.
        max_static_shared: Most bytes of `max_shared` that a kernel's own arrays may take, where
            that is less. The compiler or the driver enforces it.
    """

    max_threads: int = 1024
    max_block: tuple[int, int, int] = (1024, 1024, 1024)
    max_grid: tuple[int, int, int] = (2**31 - 1, 2**31 - 1, 2**31 - 1)
    max_shared: int = 32 * 1024
    max_allocation: int = 2**31
    max_texture: tuple[int, int] = (0, 0)
    offset_alignment: int = 1
    preferred_threads: int = 256
    warp_size: int | None = None
    compute_units: int | None = None
    max_global_id: int = 2**63 - 1
    max_image1d: tuple[int] = (0,)
    max_image1d_array: tuple[int, int] = (0, 0)
    max_image2d: tuple[int, int] = (0, 0)
    max_image2d_array: tuple[int, int, int] = (0, 0, 0)
    max_image3d: tuple[int, int, int] = (0, 0, 0)
    tiles: Literal["gpu", "cpu", "cpu-across"] | None = None
    max_static_shared: int | None = None


@dataclass(frozen=True)
class Format:
    """A kind of code that a device loads, or that a compiler is asked to write.

    Attributes:
        name: A binary format (`cpu-object`, `cpu-object-2`, `shared-library`, `ptx-2`, `cubin`,
            `fatbin`, `spirv`, `opencl-c-2`, `wgsl-2`, `opencl-binary`, or your own ending in
            `-binary`), or a language that the backend loads as text (`ptx`, `opencl-c`, `wgsl`).
        arch: The machine to write it for: `sm_90`, `x86-64-linux`. Empty if any will do.
        features: What the code may use beyond that baseline: `avx2`, `avx512`, `fp64`, `debug`,
            `sanitize`.
    """

    name: str
    arch: str = ""
    features: frozenset[str] = frozenset()


def is_binary(name: str) -> bool:
    """Tell a binary format from a language, by the rule that `Format.name` states."""
    return name in BINARY_FORMATS or name.endswith("-binary")


@dataclass(frozen=True, kw_only=True)
class DeviceInfo:
    """One device, as `anydev_devices` reports it.

    Attributes:
        name: The product's name, for people.
        handle: Anything. It is the `device` of every other hook, unless `anydev_open` replaces it.
        features: Lower-case flags that the device meets: `gpu` or `cpu`, `fp64`, `fp16`,
            `texture`, `images`, a vendor, its own `sm_90`, or new ones. The core adds the language
            flags. Of a backend's GPUs, a target with no index prefers those with `discrete`.
            A device with `debug` is chosen only by a target that says `debug`. For one that also
            has `sanitize`, see `anydev_mark_memory`.
        formats: What `anydev_load_module` takes, best first.
        limits: What the core must enforce.
        apis: Which of the plugin's API flags select this device, its own name first. Leave it
            empty when all do.
        rank: Among backends that could serve a target with no API flag, GPUs come first and then
            the highest rank. Shipped: cuda 90, host 80, opencl 50, sycl 40, wgpu 30.
        driver: The driver's version. It is part of the compile cache's key, as `name` is.
        scopes: The scopes that `anydev_malloc` takes.
        pointers: Memory handles are integer addresses, so the core may add offsets to them and
            wrap foreign pointers.
        host_memory: Those addresses are this process's own, so kernels use NumPy arrays in place.
        staged_transfers: Large copies of ordinary host memory are faster through pinned chunks
            filled by several threads, so the core should do that where its C extension is built.
        dlpack: The DLPack device type and id of its memory. Needs `pointers`. For device types
            that have DLPack streams, `int(stream)` must be that stream.
        fork_safe: The backend works in a child forked after it was used. If not, the core
            refuses its use there, and skips the C exit handlers that the child inherited.
        signals: Signals that the driver must handle for kernels to run. The handlers that it
            installed for them are in place while the device is open.
        warning: What the driver is known to compute wrongly, and the fix. The core warns with it
            when the device opens.
    """

    name: str
    handle: Any = field(default=None, compare=False, repr=False)
    features: frozenset[str] = frozenset()
    formats: tuple[Format, ...] = ()
    limits: Limits = Limits()
    apis: tuple[str, ...] = ()
    rank: int = 0
    driver: str = ""
    scopes: tuple[str, ...] = ("global",)
    pointers: bool = False
    host_memory: bool = False
    staged_transfers: bool = False
    dlpack: tuple[int, int] | None = None
    fork_safe: bool = False
    signals: tuple[int, ...] = ()
    warning: str = ""


class Probe(Protocol):
    """Lets an observer time device work without its own calls being observed.

    A device has one probe from its opening to its release. After that, or once the device is lost,
    the methods raise. Release waits through `anydev_sync` first, so read marks there.
    """

    @property
    def target(self) -> str:
        """The target string that reopens the device."""

    @property
    def info(self) -> DeviceInfo:
        """The device as its backend described it."""

    def mark(self, stream: Any) -> Any:
        """Queue a timestamp on a stream.

        Args:
            stream: The handle that the hook was given.

        Returns:
            A mark, for `reached` and `seconds`.

        Raises:
            ReleasedError: The device has been released.
            DeviceLostError: The device has been lost.
        """

    def captured(self, stream: Any) -> bool:
        """Tell whether another library is capturing a stream, so that work there does not run.

        Args:
            stream: The handle that the hook was given.

        Returns:
            True if there is nothing to time.
        """

    def reached(self, mark: Any) -> bool:
        """Tell, without waiting, whether the device has passed a mark.

        Args:
            mark: What `mark` returned.

        Returns:
            True once the work queued before the mark has ended.

        Raises:
            ReleasedError: The device has been released.
            DeviceLostError: The device has been lost.
        """

    def seconds(self, start: Any, end: Any) -> float:
        """Wait for two marks, and measure the device's time between them.

        Args:
            start: The mark to measure from.
            end: The mark to measure to.

        Returns:
            The seconds.

        Raises:
            ReleasedError: The device has been released.
            DeviceLostError: The device has been lost.
        """


publish("anydev.plugin", DeviceInfo, Format, Limits, Probe)
