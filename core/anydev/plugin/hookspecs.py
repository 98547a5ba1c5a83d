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
- The core undoes what a driver does to signal handlers, C's environment, the locale and the stack's
  limit while it lists, opens, compiles or loads, and runs those hooks in the default floating-point
  mode. On a `fork_safe` device with no native launch, `anydev_launch` gets that mode and the C
  locale.
- `device` is what `anydev_open` returned. `probe` is a `Probe`, meant for observers. Each hook's
  list of arguments leaves those two out. `stream` is what `anydev_stream_create` returned.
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
        Sampler,
    )
    from anydev.plugin.devices import DeviceInfo, Format, Probe
    from anydev.plugin.images import ImageBox, ImageInfo

API_VERSION = 2

hookimpl = pluggy.HookimplMarker("anydev")
_spec = pluggy.HookspecMarker("anydev")(firstresult=True)

# Required of every backend


@_spec
def anydev_devices() -> Sequence[DeviceInfo]:
    """List the backend's devices.

    It is called once. Importing the plugin must start no driver; this hook may.

    Returns:
        The devices, in an order that is the same in every process.

    Raises:
        TargetError: There is no driver or no device. The message gives the reason and the fix.
    """


@_spec
def anydev_malloc(device: Any, probe: Probe, nbytes: int, scope: str) -> Any:
    """Allocate memory that every stream may use at once.

    The core pools allocations, so this need not be quick.

    Args:
        nbytes: The size, a positive multiple of 256.
        scope: One of the device's `scopes`.

    Returns:
        The memory's handle. On a device with `pointers` it is an address, aligned to 256 bytes.

    Raises:
        OutOfMemoryError: It does not fit.
    """


@_spec
def anydev_free(device: Any, probe: Probe, memory: Any) -> None:
    """Free device memory.

    Args:
        memory: What `anydev_malloc` returned.
    """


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
    least one is a `Region`. Offsets and lengths have no alignment.

    Args:
        dst: Where to write.
        src: Where to read.
        stream: The stream to queue it on.
        pinned: The host side lies in memory from this device's `anydev_pinned_alloc`. For other
            host memory the core waits for the stream next, so the hook may as well block.
    """


@_spec
def anydev_sync(device: Any, probe: Probe, stream: Any) -> None:
    """Wait until all work queued on a stream has ended.

    Args:
        stream: The stream to wait for.

    Raises:
        Error: Whichever anydev error that work failed with.
    """


@_spec
def anydev_load_module(device: Any, probe: Probe, code: Code) -> Loaded:
    """Load code as a new module, which has its own global variables.

    Args:
        code: Code in one of the device's formats.

    Returns:
        The module's handle, and whatever the loader learnt about it.

    Raises:
        CompileError: The driver refuses a text.
        ModuleError: The driver refuses a binary.
    """


@_spec
def anydev_launch(device: Any, probe: Probe, launch: Launch, stream: Any) -> bytes | None:
    """Queue one run of a kernel, or call a host function.

    For a `KernelInfo.function`, wait for the stream and then call it once.

    Args:
        launch: The kernel, its shape and its arguments. Axis x comes first. Each `Region` starts at
            a multiple of `offset_alignment` (the kernel's in `Resources`, else the device's in
            `Limits`), and two may overlap.
        stream: The stream to queue it on.

    Returns:
        The bytes of a host function's result. Otherwise None.

    Raises:
        LaunchError: The launch is refused, and nothing was queued.
    """


# Opening and closing


@_spec
def anydev_diagnose(info: DeviceInfo) -> str | None:
    """Say why a listed device cannot run kernels. Default: it can.

    A target with no index passes over such a device. The hook is asked once, and only of a device
    that is about to be picked or shown, which need not be open. Keep a slow answer with `cached`.

    Args:
        info: One of the devices from `anydev_devices`.

    Returns:
        The reason and the fix, or None if the device works.
    """


@_spec
def anydev_missing_gpus(devices: Sequence[DeviceInfo]) -> Sequence[DeviceInfo]:
    """Describe the GPUs that this machine has, and that `anydev_devices` could not list.

    The core warns of one when a target that might have picked it gets a CPU. It asks once, after
    `anydev_devices`, and only at such a fallback or for `anydev devices`. Be quick, and call no
    driver: the process may have forked since. Leave out a GPU that the user has hidden on purpose.

    Args:
        devices: What `anydev_devices` returned; empty if it raised.

    Returns:
        A record for each GPU, or for each kind. Give `name`, `formats`, and in `features` both
        `gpu` and the vendor. `warning` is the cause and the command that mends it; left empty, it
        is the message that `anydev_devices` raised. Default: there is none.
    """


@_spec
def anydev_open(info: DeviceInfo) -> Any:
    """Get a device ready for use.

    After `Device.release()` this is called again, possibly before the earlier one is released.

    Args:
        info: One of the devices from `anydev_devices`.

    Returns:
        The `device` of the other hooks. Default: `info.handle`.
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

    Args:
        kind: What the attribute was read on. A buffer is `memory`, or `image` if it has pixels.
        item: That thing's handle. For `memory` it is the `Region` that the buffer views.

    Returns:
        The object that the user gets. Default: the handle, or a region's address on a device with
        `pointers`.
    """


# Memory


@_spec
def anydev_memory_info(device: Any, probe: Probe) -> tuple[int | None, int | None]:
    """Report how much memory the device has.

    Returns:
        The free bytes and the total bytes, each None if it is unknown. Default: both unknown.
    """


@_spec
def anydev_mark_memory(
    device: Any, probe: Probe, memory: Region, state: Literal["new", "shared"]
) -> None:
    """Learn what the other hooks do not show, in order to find reads of uninitialised memory.

    It is called only for a device with the features `debug` and `sanitize`. If a backend has this
    hook, only a target that says `sanitize` picks such a device.

    Args:
        memory: The start of an allocation, as far as its buffer reaches.
        state: With `new`, the pool has given it to a new buffer, so its contents are undefined.
            With `shared`, other code has got its address, and may write it until it is next `new`.
    """


@_spec
def anydev_fill(device: Any, probe: Probe, dst: Region, pattern: bytes, stream: Any) -> None:
    """Repeat a pattern over a region. Default: the core copies.

    Args:
        dst: Where to write. Its length and its offset (with `pointers`, its address) are multiples
            of the pattern's length.
        pattern: 1, 2, 4, 8 or 16 bytes.
        stream: The stream to queue it on.

    Raises:
        UnsupportedError: The backend cannot do this fill, so the core is to use the default.
    """


@_spec
def anydev_transfer(
    device: Any, probe: Probe, memory: Any, offset: int, array: Any, upload: bool, stream: Any
) -> None:
    """Copy a whole array to or from the device, and wait until that has ended.

    This is a short cut for `anydev_copy` and then `anydev_sync`, which saves some microseconds.
    While any observer is registered it is not called.

    Args:
        memory: What `anydev_malloc` returned.
        offset: Where the copy starts in that memory, in bytes.
        array: A C-contiguous NumPy array of any dtype, pinned or not, with 1 byte to 1 GiB.
        upload: True to copy the array to the device, and False to fill it from there.
        stream: A stream that is not borrowed. The core has just waited for it, so the hook need not
            heed Ctrl-C.
    """


@_spec
def anydev_copy_rect(
    device: Any, probe: Probe, dst: Pitched, src: Pitched, extent: tuple[int, int, int], stream: Any
) -> None:
    """Copy a box of bytes. Default: one `anydev_copy` for each row.

    At least one side is on the device, and their `memory` does not overlap.

    Args:
        dst: Where to write. Bytes between its rows must stay as they are.
        src: Where to read.
        extent: Bytes in a row, rows in a slice, and slices.
        stream: The stream to queue it on.

    Raises:
        UnsupportedError: The backend cannot copy this box, so the core is to use the default.
    """


@_spec
def anydev_pinned_alloc(device: Any, probe: Probe, nbytes: int) -> HostBytes:
    """Allocate host memory that the device copies fastest. Default: ordinary memory.

    Args:
        nbytes: The size.

    Returns:
        An array of that many bytes over the memory.

    Raises:
        OutOfMemoryError: It does not fit.
    """


@_spec
def anydev_pinned_free(device: Any, probe: Probe, array: HostBytes) -> None:
    """Free pinned host memory.

    Args:
        array: The very array that `anydev_pinned_alloc` returned.
    """


@_spec
def anydev_export_array(
    device: Any, probe: Probe, protocol: str, layout: ArrayLayout, stream: Any
) -> dict[str, Any] | None:
    """Describe a buffer to another library, through an array protocol.

    Args:
        protocol: The attribute's name, such as `__cuda_array_interface__`.
        layout: The buffer's address, shape, strides and dtype.
        stream: A stream whose present end comes after all work queued on the buffer so far.

    Returns:
        The attribute's value, or None (the default) if the buffer has no such attribute.
    """


@_spec
def anydev_sync_foreign(device: Any, probe: Probe) -> None:
    """Wait for the work that other libraries have queued on this device. Default: do nothing.

    Called before memory that was exported to them is reused or freed.
    """


# Textures, for devices with the `texture` flag


@_spec
def anydev_image_alloc(
    device: Any, probe: Probe, width: int, height: int, dtype: np.dtype[Any]
) -> Any:
    """Allocate an RGBA image that kernels can read or write.

    Args:
        width: Its columns of pixels.
        height: Its rows of pixels.
        dtype: Each channel's type: float32, float16, or a signed or unsigned integer of 8, 16 or 32
            bits, which is not normalised.

    Returns:
        The image's handle.

    Raises:
        OutOfMemoryError: It does not fit.
    """


@_spec
def anydev_image_free(device: Any, probe: Probe, image: Any) -> None:
    """Free an image.

    Args:
        image: What `anydev_image_alloc` returned.
    """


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

    Args:
        dst: Where to write.
        src: Where to read.
        stream: The stream to queue it on.
    """


# Images, for devices with the `images` flag


@_spec
def anydev_image_create(device: Any, probe: Probe, info: ImageInfo) -> Any:
    """Allocate an image of any kind, which kernels can read or write.

    A kernel gets it as an `ImageBox`, and only if `anydev_convention` returned 2 for that kernel.

    Args:
        info: Its kind, size and format. The size is within the device's limits.

    Returns:
        The image's handle.

    Raises:
        OutOfMemoryError: It does not fit.
        UnsupportedError: The device lacks this format.
    """


@_spec
def anydev_image_destroy(device: Any, probe: Probe, image: Any) -> None:
    """Free an image.

    Args:
        image: What `anydev_image_create` returned.
    """


@_spec
def anydev_image_copy_box(
    device: Any,
    probe: Probe,
    dst: ImageBox | Region | HostBytes,
    src: ImageBox | Region | HostBytes,
    stream: Any,
) -> None:
    """Copy pixels to or from an image that `anydev_image_create` made.

    Two images are different ones, of one kind and format, and their boxes have one size. A side
    that is not an image holds the pixels tightly packed; a `Region` starts at a multiple of 16
    bytes.

    Args:
        dst: Where to write.
        src: Where to read.
        stream: The stream to queue it on.
    """


@_spec
def anydev_image_object(device: Any, probe: Probe, image: Any, sampler: Sampler | None) -> int:
    """Find the value of a `cudaTextureObject_t` or `cudaSurfaceObject_t` parameter for an image.

    It is called for each launch, perhaps while another library captures a graph. For code in
    `cpu-object-2` or `opencl-c-2`, `ImageInfo.handle` makes the value.

    Args:
        image: What `anydev_image_create` or `anydev_image_alloc` returned.
        sampler: How the texture samples; None for a surface. Only floats and normalised integers
            are filtered.

    Returns:
        The object, which must stay valid until the image is freed.
    """


# Streams and events


@_spec
def anydev_stream_create(device: Any, probe: Probe, native: Any) -> Any:
    """Make an in-order queue, or borrow another library's.

    The default stream is made this way too. Without this hook the device has one queue, and every
    hook's `stream` is None.

    Args:
        native: The vendor's object to borrow, or None for a new queue.

    Returns:
        The stream's handle.

    Raises:
        ArgumentError: `native` is not a stream that this device can use.
        UnsupportedError: The backend borrows no streams.
    """


@_spec
def anydev_stream_destroy(device: Any, probe: Probe, stream: Any) -> None:
    """Destroy an idle stream. A borrowed one stays usable for its owner.

    Args:
        stream: What `anydev_stream_create` returned.
    """


@_spec
def anydev_stream_captured(device: Any, probe: Probe, stream: Any) -> bool:
    """Tell whether another library is capturing a graph on a stream that was borrowed from it.

    Args:
        stream: What `anydev_stream_create` returned.

    Returns:
        True if work queued there now would join that graph, and not run. Default: False.
    """


@_spec
def anydev_stream_id(device: Any, probe: Probe, stream: Any) -> int:
    """Identify the stream that now has a borrowed handle, since a driver may reuse handles.

    Args:
        stream: What `anydev_stream_create` returned for a stream's DLPack number.

    Returns:
        A number of up to 64 bits that no other stream of the process ever has. 0, the default,
        means that it is unknown, as it may be during a capture.
    """


@_spec
def anydev_event_record(device: Any, probe: Probe, stream: Any, timed: bool) -> Any:
    """Make an event that happens when the work now queued on a stream ends.

    A backend that has this hook must have `anydev_event_done` and `anydev_event_elapsed` too.
    Default: wait for the stream and read the host's clock.

    Args:
        stream: The stream to record on. The event may outlive it.
        timed: The event must keep its time. No other is passed to `anydev_event_elapsed`.

    Returns:
        The new event's handle.
    """


@_spec
def anydev_event_done(device: Any, probe: Probe, event: Any) -> bool:
    """Tell, without waiting, whether an event has happened.

    Polling alone must be enough to make it happen, so flush a driver that holds work back.

    Args:
        event: What `anydev_event_record` returned.

    Returns:
        True once it has happened.
    """


@_spec
def anydev_event_sync(device: Any, probe: Probe, event: Any) -> None:
    """Wait for an event. Default: poll `anydev_event_done`.

    Args:
        event: What `anydev_event_record` returned.
    """


@_spec
def anydev_event_wait(device: Any, probe: Probe, stream: Any, event: Any) -> None:
    """Make later work on a stream wait for an event. Default: wait on the host.

    Args:
        stream: The stream that is to wait.
        event: An event of this device.
    """


@_spec
def anydev_event_elapsed(device: Any, probe: Probe, start: Any, end: Any) -> float:
    """Measure the time between two timed events. Both have happened, in either order.

    Args:
        start: The event to measure from.
        end: The event to measure to.

    Returns:
        The seconds, which are negative if `end` happened first.
    """


@_spec
def anydev_event_destroy(device: Any, probe: Probe, event: Any) -> None:
    """Destroy an event. It may not have happened yet, and streams may still be waiting for it.

    Args:
        event: What `anydev_event_record` returned.
    """


# Modules and kernels


@_spec
def anydev_unload_module(device: Any, probe: Probe, module: Any) -> None:
    """Unload a module. Its kernels' handles end with it.

    Args:
        module: Its `Loaded.handle`.
    """


@_spec
def anydev_get_kernel(device: Any, probe: Probe, module: Any, info: KernelInfo) -> Any:
    """Look up a kernel, when the user first asks for it.

    Args:
        module: The module's `Loaded.handle`.
        info: The kernel's description, with the user's `signatures=` applied.

    Returns:
        The kernel's handle. Default: `module[info.name]`.

    Raises:
        ModuleError: The module has no such kernel, or it does not fit the description.
    """


@_spec
def anydev_get_global(device: Any, probe: Probe, module: Any, variable: Variable) -> Region:
    """Find one of a module's global variables.

    Args:
        module: The module's `Loaded.handle`.
        variable: One of its variables.

    Returns:
        The variable's memory.
    """


@_spec
def anydev_function_address(device: Any, probe: Probe, kernel: Any) -> int:
    """Find where C code can call a host function.

    Args:
        kernel: The handle of a `KernelInfo.function`.

    Returns:
        The function's address.
    """


@_spec
def anydev_convention(device: Any, probe: Probe, kernel: Any) -> int:
    """Tell which calling convention a kernel follows. It is not asked of a host function.

    Convention 2 adds `Launch.offset`, and the images other than textures. Code in the formats
    `cpu-object-2` and `ptx-2` follows it, and so does OpenCL C that an OpenCL driver compiles.

    Args:
        kernel: The kernel's handle.

    Returns:
        1 or 2; by default 1. The core refuses launches that need more than the kernel has.
    """


@_spec
def anydev_resources(device: Any, probe: Probe, kernel: Any) -> Resources:
    """Report the registers and memory that a kernel uses.

    Args:
        kernel: The kernel's handle.

    Returns:
        What the backend knows; by default nothing. The core keeps launches within `max_threads`,
        `max_grid` and `offset_alignment`.
    """


@_spec
def anydev_occupancy(
    device: Any, probe: Probe, kernel: Any, block: int | None, shared: int
) -> Occupancy:
    """Report how well blocks of a kernel fill a multiprocessor.

    The core starts from the best size when a launch names no block.

    Args:
        kernel: The kernel's handle.
        block: Threads in a block, or None to find the best size.
        shared: Dynamic shared bytes for each block.

    Returns:
        The block's size and its occupancy.
    """


@_spec
def anydev_native_launch(device: Any, probe: Probe, kernel: Any) -> NativeLaunch | None:
    """Offer a C function that launches a kernel without running any Python.

    The core uses it only while no observer is registered.

    Args:
        kernel: The kernel's handle.

    Returns:
        The function, or None (the default) to have every launch go through `anydev_launch`.
    """


@_spec
def anydev_native_call(device: Any, probe: Probe, kernel: Any) -> NativeLaunch | None:
    """Offer a C function that calls a host function, as `anydev_native_launch` does for a kernel.

    The core asks after the first call. `anydev_launch.h` says where the result goes. A backend that
    has this hook must have `anydev_native_launch` too.

    Args:
        kernel: The host function's handle.

    Returns:
        The function, or None (the default) to have every call go through `anydev_launch`.
    """


@_spec
def anydev_native_command(
    device: Any, probe: Probe, kind: Literal["copy", "fill", "identify", "poll", "record"]
) -> NativeLaunch | None:
    """Offer a C function for a frequent command, as `anydev_native_launch` does for a kernel.

    `anydev_launch.h` lists each command's items. If the function fails, the core calls the usual
    hook. A backend that has this hook must have `anydev_native_launch` too.

    Args:
        kind: The command. A later core may ask for others.

    Returns:
        The function, or None (the default) to have the command go through its usual hook.
    """


# Graphs


@_spec
def anydev_graph_create(device: Any, probe: Probe, steps: Sequence[Launch | Copy | Fill]) -> Any:
    """Build a graph that runs steps in order. Default: the core replays them one by one.

    Args:
        steps: One or more launches, copies and fills.

    Returns:
        The graph's handle.

    Raises:
        UnsupportedError: The backend cannot build this graph, so the core is to use the default.
    """


@_spec
def anydev_graph_launch(
    device: Any, probe: Probe, graph: Any, updates: Mapping[int, Launch], stream: Any
) -> None:
    """Queue one run of a graph, after replacing some of its launches.

    Calls for one graph come one at a time.

    Args:
        graph: What `anydev_graph_create` returned.
        updates: Replacements for steps, by index. Each differs only in by-value arguments. It holds
            for later runs too, and must not affect runs already queued.
        stream: The stream to queue it on.
    """


@_spec
def anydev_graph_destroy(device: Any, probe: Probe, graph: Any) -> None:
    """Destroy a graph.

    Args:
        graph: What `anydev_graph_create` returned.
    """


# Compilers: a backend's own, or a plugin's in the `anydev.plugins` group


@_spec
def anydev_compilers() -> Sequence[Compiler]:
    """List what this plugin compiles and describes. It must be quick and load no compiler.

    For a source, the core goes through the device's formats in order and takes the first that is
    the source's own language or that a compiler writes, asking the device's backend first.

    Returns:
        One offer for each pair of a language and a format.
    """


@_spec
def anydev_compile(source: Source, format: Format) -> Code:
    """Compile a source, as one of this plugin's offers promised.

    It must work with no device present.

    Args:
        source: The text and its settings.
        format: What to write, and for which machine and features.

    Returns:
        The code, which the core caches.

    Raises:
        CompileError: The source does not compile. `log` holds the compiler's messages.
    """


@_spec
def anydev_finish(code: Code, format: Format, part: int | None) -> Code:
    """Make the machine code of an outline that this plugin's `anydev_compile` wrote.

    Errors in the source belong in `anydev_compile`, since this runs when a kernel is first used.

    Args:
        code: The outline. It may come from the cache, and from another process.
        format: The format that it was compiled for.
        part: An index into `code.parts`, or None for the whole module.

    Returns:
        Ordinary code, with the kernels and variables of that part. The core caches it.

    Raises:
        CompileError: The compiler cannot run, or passed a limit.
    """


@_spec
def anydev_describe(source: Source, format: Format) -> Description:
    """Find the kernels and signatures in a source that a backend will load as text.

    It is asked of a plugin whose offer for the language has an empty `format`.

    Args:
        source: The text and its settings.
        format: The device's format for that language, with the device's `features`.

    Returns:
        The kernels, and the files that the source includes.

    Raises:
        CompileError: The source cannot be read. The core still tries the driver, which may know
            extensions that this plugin does not, and shows this log if the driver's is empty.
    """


@_spec
def anydev_bundle_formats(flags: frozenset[str], arch: str) -> Sequence[Format]:
    """Name the formats that a bundle should carry for a target.

    It must work with no device present. Without this hook `anydev build` refuses the backend.

    Args:
        flags: The target's flags.
        arch: The machine that the target names, such as `aarch64-linux`; else this one. The core
            refuses a target for another machine unless one of the formats has this `arch`.

    Returns:
        The formats, best first. The core stores each that it can produce, and on loading tries them
        in order.

    Raises:
        TargetError: The flags say too little.
    """


@_spec
def anydev_bundle_check(code: Code, format: Format) -> None:
    """Refuse to bundle code that no device of the bundle's target could run.

    It must work with no device present, and let pass what depends on the machine that loads the
    bundle.

    Args:
        code: What is about to be stored.
        format: The one of `anydev_bundle_formats` that the code is in.

    Raises:
        CompileError: No device would compile this text.
        ModuleError: No device would load this binary.
    """
