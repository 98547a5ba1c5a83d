"""The hooks: the contract between the core and its plugins.

These rules hold for every hook.

- An implementation is a function or method marked `@hookimpl`. It names only the parameters that
  it wants, in any order. Hooks only ever gain parameters, so an older plugin keeps loading.
- A plugin may set `anydev_api_version` to the `API_VERSION` that it was written for. None set
  means 1. Records only ever gain fields that have defaults, and a plugin is never handed a kind of
  argument or graph step that is newer than its version. `@hookimpl(optionalhook=True)` lets it
  offer a hook that older cores lack.
- A backend may set `anydev_flags` to every flag of its own that its devices can have. A target that
  asks for one then finds no device on a machine without it, instead of an unknown flag.
- The core has checked the input: sizes, bounds, types and limits. Backends trust it.
- Any thread may call, and several at once. The core makes no device current: a backend that needs
  one does so in each call, and leaves the thread's current device as it found it.
- A hook that takes `stream` may return before its work ends, unless it says otherwise. Work on one
  stream runs in order. The core keeps all that the work uses alive, host arrays included.
- The core frees and destroys a thing exactly once, after the work that uses it has ended, and never
  after `anydev_release`. So a handle needs no finalizer.
- Report failures as anydev errors, chained from the vendor's. `OutOfMemoryError` from a hook that
  allocates memory makes the core empty its pools and try again. `DeviceLostError` ends all use of
  the device.
- A hook that waits must let Python's signal handlers run at least ten times a second, so that
  Ctrl-C works. `wait_until` does that for a driver that can be polled.
- The core undoes what a driver does to signal handlers, C's environment and the locale while it
  lists, opens, compiles or loads, and runs those hooks in the default floating-point mode. So it
  does `anydev_launch`, in the C locale too, for a `fork_safe` device with no native launch.
- `device` is what `anydev_open` returned. `probe` is a `Probe`, meant for observers.
- An observer is a plugin of `@hookimpl(wrapper=True)` generators. It sees every call of the hooks
  that it wraps, on every device.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import pluggy

if TYPE_CHECKING:
    import numpy as np

    from anydev.plugin.code import (
        Code,
        Compiler,
        Description,
        KernelInfo,
        Loaded,
        Occupancy,
        Resources,
        Source,
        Variable,
    )
    from anydev.plugin.commands import (
        ArrayLayout,
        Copy,
        Fill,
        HostBytes,
        ImageRegion,
        Launch,
        NativeLaunch,
        Pitched,
        Region,
    )
    from anydev.plugin.devices import DeviceInfo, Format, Probe

API_VERSION = 1

hookimpl = pluggy.HookimplMarker("anydev")
_spec = pluggy.HookspecMarker("anydev")(firstresult=True)

# Required of every backend


@_spec
def anydev_devices() -> Sequence[DeviceInfo]:
    """List the devices, in an order that is the same in every process.

    Called once. Importing the plugin must start no driver; this may. With no driver or no device,
    raise `TargetError` with the reason and the fix.
    """


@_spec
def anydev_malloc(device: Any, probe: Probe, nbytes: int, scope: str) -> Any:
    """Allocate memory that every stream may use at once, and return its handle.

    `nbytes` is a positive multiple of 256 and `scope` is one of the device's `scopes`. An address
    must be aligned to 256 bytes. Raise `OutOfMemoryError` if it does not fit. The core pools
    allocations, so this need not be quick.
    """


@_spec
def anydev_free(device: Any, probe: Probe, memory: Any) -> None:
    """Free what `anydev_malloc` returned."""


@_spec
def anydev_copy(
    device: Any,
    probe: Probe,
    dst: Region | HostBytes,
    src: Region | HostBytes,
    stream: Any,
    pinned: bool,
) -> None:
    """Copy bytes to, from or within the device.

    The two sides have one length and do not overlap, though they may lie in one allocation. At
    least one is a `Region`. Offsets and lengths have no alignment. `pinned` tells that the host
    side lies in memory from this device's `anydev_pinned_alloc`. Otherwise the core waits for the
    stream next, so the hook may as well block.
    """


@_spec
def anydev_sync(device: Any, probe: Probe, stream: Any) -> None:
    """Return once all work queued on `stream` has ended, and raise what that work failed with."""


@_spec
def anydev_load_module(device: Any, probe: Probe, code: Code) -> Loaded:
    """Load code in one of the device's formats.

    Each call makes a module with its own global variables. Raise `CompileError` for text that the
    driver refuses and `ModuleError` for a binary.
    """


@_spec
def anydev_launch(device: Any, probe: Probe, launch: Launch, stream: Any) -> bytes | None:
    """Queue one run of a kernel, or raise `LaunchError` having queued nothing.

    Axis x comes first. Each `Region` starts at a multiple of `limits.offset_alignment`, and two may
    overlap. For a `KernelInfo.function`, wait for the stream, call it once and return the bytes of
    its result.
    """


# Opening and closing


@_spec
def anydev_diagnose(info: DeviceInfo) -> str | None:
    """Say why a listed device cannot run kernels, and the fix. Default: None, for one that can.

    A target with no index passes over such a device. It is asked once, and only of a device that
    is about to be picked or shown, which need not be open. Keep a slow answer with `cached`.
    """


@_spec
def anydev_open(info: DeviceInfo) -> Any:
    """Get a device ready, and return the `device` of the other hooks. Default: `info.handle`.

    After `Device.release()` this is called again, possibly before the earlier one is released.
    """


@_spec
def anydev_release(device: Any, probe: Probe) -> None:
    """Undo `anydev_open`. Everything made on the device has been freed or destroyed."""


@_spec
def anydev_native(
    device: Any,
    probe: Probe,
    kind: Literal["device", "memory", "image", "stream", "kernel"],
    item: Any,
) -> Any:
    """Return the vendor's object for a `.native` attribute.

    `item` is the handle; for `memory` it is a `Region`. Default: the handle, or a region's address
    on a device with `pointers`.
    """


# Memory


@_spec
def anydev_memory_info(device: Any, probe: Probe) -> tuple[int | None, int | None]:
    """Return the device's free and total bytes. Default: unknown."""


@_spec
def anydev_fill(device: Any, probe: Probe, dst: Region, pattern: bytes, stream: Any) -> None:
    """Repeat a pattern of 1, 2, 4, 8 or 16 bytes over a region.

    The region's length and its offset (with `pointers`, its address) are multiples of the
    pattern's length. Without this hook, or if it raises `UnsupportedError`, the core copies.
    """


@_spec
def anydev_transfer(
    device: Any, probe: Probe, memory: Any, offset: int, array: Any, upload: bool, stream: Any
) -> None:
    """Copy a whole array to or from memory at a byte offset, and return once that has ended.

    A short cut for `anydev_copy` and then `anydev_sync`, which saves some microseconds. `array` is
    a C-contiguous NumPy array of any dtype, pinned or not, with 1 byte to 1 GiB. The core has just
    waited for `stream`, which is not a borrowed one, so the hook need not heed Ctrl-C. While any
    observer is registered it is not called.
    """


@_spec
def anydev_copy_rect(
    device: Any, probe: Probe, dst: Pitched, src: Pitched, extent: tuple[int, int, int], stream: Any
) -> None:
    """Copy a box whose `extent` is bytes in a row, rows in a slice, and slices.

    At least one side is on the device, and their `memory` does not overlap. Bytes between rows
    must stay as they are. Default, also after `UnsupportedError`: one `anydev_copy` for each row.
    """


@_spec
def anydev_pinned_alloc(device: Any, probe: Probe, nbytes: int) -> HostBytes:
    """Allocate host memory that the device copies fastest. Default: ordinary memory."""


@_spec
def anydev_pinned_free(device: Any, probe: Probe, array: HostBytes) -> None:
    """Free the very array that `anydev_pinned_alloc` returned."""


@_spec
def anydev_export_array(
    device: Any, probe: Probe, protocol: str, layout: ArrayLayout, stream: Any
) -> dict[str, Any] | None:
    """Return a buffer's value for a protocol such as `__cuda_array_interface__`, or None.

    All work queued on the buffer so far is ordered before the present end of `stream`.
    """


@_spec
def anydev_sync_foreign(device: Any, probe: Probe) -> None:
    """Wait for the work that other libraries have queued on this device. Default: do nothing.

    Called before memory that was exported to them is reused or freed.
    """


# Images, for devices with the `texture` flag


@_spec
def anydev_image_alloc(
    device: Any, probe: Probe, width: int, height: int, dtype: np.dtype[Any]
) -> Any:
    """Allocate an RGBA image that kernels can read or write, and return its handle.

    Channels are float32, float16, or signed or unsigned integers of 8, 16 or 32 bits, which are
    not normalised. Raise `OutOfMemoryError` if it does not fit.
    """


@_spec
def anydev_image_free(device: Any, probe: Probe, image: Any) -> None:
    """Free what `anydev_image_alloc` returned."""


@_spec
def anydev_image_copy(
    device: Any,
    probe: Probe,
    dst: ImageRegion | Region | HostBytes,
    src: ImageRegion | Region | HostBytes,
    stream: Any,
) -> None:
    """Copy pixels to or from an image.

    Two images are different ones, of one dtype, and their rectangles have one size. A side that is
    not an image holds the rows tightly packed; a `Region` starts at a multiple of 16 bytes.
    """


# Streams and events


@_spec
def anydev_stream_create(device: Any, probe: Probe, native: Any) -> Any:
    """Make an in-order queue, or borrow the vendor's object `native` if that is not None.

    The default stream is made this way too. Raise `ArgumentError` for a `native` that will not do,
    or `UnsupportedError` if the backend borrows none. Without this hook the device has one queue,
    and every hook's `stream` is None.
    """


@_spec
def anydev_stream_destroy(device: Any, probe: Probe, stream: Any) -> None:
    """Destroy an idle stream. A borrowed one stays usable for its owner."""


@_spec
def anydev_event_record(device: Any, probe: Probe, stream: Any, timed: bool) -> Any:
    """Return a new event that happens when the work now queued on `stream` ends.

    Only `timed` events are passed to `anydev_event_elapsed`. An event may outlive its stream. A
    backend that has this hook must have `anydev_event_done` and `anydev_event_elapsed` too.
    Default: wait for the stream and read the host's clock.
    """


@_spec
def anydev_event_done(device: Any, probe: Probe, event: Any) -> bool:
    """Tell whether the event has happened, without waiting. Asking again must get there."""


@_spec
def anydev_event_sync(device: Any, probe: Probe, event: Any) -> None:
    """Wait for the event. Default: poll `anydev_event_done`."""


@_spec
def anydev_event_wait(device: Any, probe: Probe, stream: Any, event: Any) -> None:
    """Make later work on `stream` wait for an event of this device. Default: wait on the host."""


@_spec
def anydev_event_elapsed(device: Any, probe: Probe, start: Any, end: Any) -> float:
    """Return the seconds between two timed events. Both have happened, in either order."""


@_spec
def anydev_event_destroy(device: Any, probe: Probe, event: Any) -> None:
    """Destroy an event. It may not have happened yet, and streams may still be waiting for it."""


# Modules and kernels


@_spec
def anydev_unload_module(device: Any, probe: Probe, module: Any) -> None:
    """Unload a module, given its `Loaded.handle`. Its kernels' handles end with it."""


@_spec
def anydev_get_kernel(device: Any, probe: Probe, module: Any, info: KernelInfo) -> Any:
    """Return a kernel's handle, or raise `ModuleError`. Default: `module[info.name]`.

    `info` has the user's `signatures=` applied. Called when the user first asks for the kernel.
    """


@_spec
def anydev_get_global(device: Any, probe: Probe, module: Any, variable: Variable) -> Region:
    """Return the memory of one of a module's variables."""


@_spec
def anydev_function_address(device: Any, probe: Probe, kernel: Any) -> int:
    """Return the address at which C code can call a `KernelInfo.function`."""


@_spec
def anydev_resources(device: Any, probe: Probe, kernel: Any) -> Resources:
    """Report what a kernel uses. The core keeps launches within its `max_threads`."""


@_spec
def anydev_occupancy(
    device: Any, probe: Probe, kernel: Any, block: int | None, shared: int
) -> Occupancy:
    """Report the occupancy of blocks of `block` threads, or of the best size if that is None.

    The core starts from the best size when a launch names no block.
    """


@_spec
def anydev_native_launch(device: Any, probe: Probe, kernel: Any) -> NativeLaunch | None:
    """Offer a C function that launches this kernel, or None to go through `anydev_launch`.

    The core uses it only while no observer is registered.
    """


# Graphs


@_spec
def anydev_graph_create(device: Any, probe: Probe, steps: Sequence[Launch | Copy | Fill]) -> Any:
    """Build a graph that runs one or more steps in order, and return its handle.

    Without this hook, or if it raises `UnsupportedError`, the core replays the steps one by one.
    """


@_spec
def anydev_graph_launch(
    device: Any, probe: Probe, graph: Any, updates: Mapping[int, Launch], stream: Any
) -> None:
    """Replace the steps at the indices in `updates`, for good, then queue the graph.

    A replacement differs only in by-value arguments, and must not affect runs already queued.
    Calls for one graph come one at a time.
    """


@_spec
def anydev_graph_destroy(device: Any, probe: Probe, graph: Any) -> None:
    """Destroy what `anydev_graph_create` returned."""


# Compilers: a backend's own, or a plugin's in the `anydev.plugins` group


@_spec
def anydev_compilers() -> Sequence[Compiler]:
    """List what this plugin compiles and describes. It must be quick and load no compiler.

    For a source, the core goes through the device's formats in order and takes the first that is
    the source's own language or that a compiler writes, asking the device's backend first.
    """


@_spec
def anydev_compile(source: Source, format: Format) -> Code:
    """Compile as one of this plugin's offers promised, or raise `CompileError` with the log.

    It must work with no device present. The core caches the result.
    """


@_spec
def anydev_describe(source: Source, format: Format) -> Description:
    """Find the kernels and signatures in a source that a backend will load as text.

    Asked of a plugin whose offer for the language has an empty `format`. `format.features` are the
    device's. On `CompileError` the core still tries the driver, which may know extensions that
    this plugin does not, and shows this log if the driver's is empty.
    """


@_spec
def anydev_bundle_formats(flags: frozenset[str]) -> Sequence[Format]:
    """Name the formats that a bundle should carry for a target's flags, best first.

    It must work with no device present. The core stores each that it can produce, and on loading
    tries them in order. Raise `TargetError` if the flags say too little. Without this hook
    `anydev build` refuses the backend.
    """


@_spec
def anydev_bundle_check(code: Code, format: Format) -> None:
    """Raise `ModuleError` or `CompileError` if no device of a bundle's target could run `code`.

    `format` is the one of `anydev_bundle_formats` that the code is in. It must work with no device
    present, and let pass what depends on the machine that loads the bundle.
    """
