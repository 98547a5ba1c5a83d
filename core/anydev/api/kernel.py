"""Kernels and host functions."""

from __future__ import annotations

import inspect
import operator
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import anydev
from anydev.api.buffer import Buffer
from anydev.api.graph import BoundLaunch
from anydev.api.mirror import Mirror, MirrorArgument
from anydev.api.stream import StreamArgument, resolve
from anydev.cache import chain
from anydev.errors import ArgumentError, ReleasedError, UnsupportedError
from anydev.launch import arguments, plans, specializing, submitting
from anydev.launch.prepared import Prepared
from anydev.launch.signature import python_signature
from anydev.memory.view import View
from anydev.plugin.code import KernelInfo, Occupancy, Parameter, Resources
from anydev.runtime.submission import Work


class _PythonLauncher:
    """Stands in for the C extension's `Launcher`, whose call tries `_plan` before `_launch`."""

    _plan: plans.Plan | None = None

    def __init_subclass__(cls) -> None:
        cls.__call__ = cls._launch  # type: ignore[attr-defined, method-assign]

    def __call__(
        self,
        *args: Any,
        size: Any = None,
        cover: Any = None,
        grid: Any = None,
        block: Any = None,
        shared: int = 0,
        stream: StreamArgument = None,
        offset: Any = None,
    ) -> Any:
        """Check the arguments and queue a launch, as the docstring of `Kernel` describes."""


if TYPE_CHECKING or plans.extension is None:
    _Launcher = _PythonLauncher
else:
    _Launcher = plans.extension.Launcher


def _let_go(args: list[Any]) -> None:
    """Drop the leases of a failed call, or its traceback would keep memory past `Buffer.free`."""
    for arg in args:
        view = arg[0] if type(arg) is tuple and arg else arg  # an image may come with a sampler
        if isinstance(view, View):
            del view.lease


class _Signature:
    """A kernel's `__signature__`. On the class it is None, which `inspect` passes over."""

    def __get__(self, kernel: Kernel | None, owner: object = None) -> inspect.Signature | None:
        return None if kernel is None else python_signature(kernel._info)


class Kernel(_Launcher):
    """A kernel or host function of a module. Get one with `module["name"]`, and call it to run it.

    `kernel(*args, size=None, cover=None, grid=None, block=None, shared=0, stream=None,
    offset=None)` checks the arguments and queues a launch, so it may return before the kernel has
    run. It does wait until a NumPy argument is no longer needed, and so for a DLPack array when no
    `stream` is given.
    `inspect.signature(kernel)` gives the kernel's own parameters in place of `*args`.

    A launch takes exactly one of `size`, `cover` and `grid`. These and `block` are an integer or up
    to three, with x first; an extent of 0 launches nothing. A host function, which is plain C or
    C++ that runs once on the CPU, takes none of them. The sections below describe the call.

    Args:
        *args: The kernel's arguments in order, or one dict of them by name. A pointer takes a
            contiguous `Buffer`, a NumPy array, a `Mirror`, a DLPack array, or None for null. The
            dtype is checked, but not the length; `"V1"` is untyped memory, which fits any pointer.
            A NumPy array is written back unless the pointer is const. A number takes any value
            that fits, and a vector or a struct a tuple or a NumPy value. Each also takes a `bytes`
            object of its size, which is passed as it is. A `local` pointer takes a `Local`, and a
            sampler a `Sampler`. An image parameter takes a texture or an image. So does a CUDA C++
            texture or surface object, and `(image, Sampler(...))` sets how a texture samples.
        size: Run exactly this many work-items. The block must divide it.
        cover: Run at least this many, in whole blocks. The kernel must check its bounds.
        grid: Run this many blocks. It needs `block`, unless the kernel declares one.
        block: The work-items in a block, which is OpenCL's work-group. Default: what the kernel
            declares, or else a good size. A kernel that uses local memory or barriers and declares
            no block needs this. `"auto"` vouches that any block suits such a kernel, so that anydev
            picks one.
        shared: Bytes of CUDA's dynamic shared memory for each block.
        stream: The stream to queue it on. Default: the device's default stream. `"current"` is the
            current stream of the library that owns the GPU arrays among the arguments, such as
            PyTorch or CuPy, and the call then waits for nothing. With no such array it is the
            default.
        offset: The global id of the first work-item, x first, which `get_global_offset` returns. It
            moves the ids, and changes neither how many work-items run nor their blocks.

    Returns:
        A host function's result, or None for a kernel.

    Raises:
        ArgumentError: An argument is missing, has the wrong type, or is on another device; or
            `"current"` names no one stream. Nothing was queued.
        LaunchError: The launch's shape is not allowed, or the driver refused or failed the launch.
        UnsupportedError: A host function is called while this thread is capturing a graph; or
            the kernel's code or its device cannot take this `offset` or this kind of image.
        ReleasedError: The module was unloaded, or a buffer was freed.

    Examples:
        >>> dev = anydev.device()
        >>> scale = dev.compile('''
        ...     kernel void scale(global float* y, float a, int n) {
        ...         int i = get_global_id(0);
        ...         if (i < n) y[i] *= a;
        ...     }''')["scale"]
        >>> y = dev.upload(np.float32([1, 2, 3]))
        >>> scale(y, 2.0, 3, cover=3)
        >>> scale({"y": y, "a": 10, "n": 1}, size=1)
        >>> y.numpy().tolist()
        [20.0, 4.0, 6.0]
    """

    __signature__ = _Signature()

    def __init__(self, module: anydev.Module, info: KernelInfo) -> None:
        """Not for users: a kernel comes from `module["name"]` or from `specialize`."""
        self._start(module, module._prepare(info), None)

    def _variant(self, ready: Prepared) -> Kernel:
        """Wrap a specialised form of this kernel."""
        kernel = Kernel.__new__(Kernel)
        kernel._start(self._module, ready, self)
        return kernel

    def _start(self, module: anydev.Module, ready: Prepared, general: Kernel | None) -> None:
        self._context, self._module, self._general = module._context, module, general
        self._ready: Prepared | None = ready
        self._loaded, self._plan = ready.kernel, ready.plan
        self._info = ready.kernel.visible
        self._log()

    def _disarm(self) -> None:
        """Let go of the code, and leave every call to Python from now on."""
        self._plan = self._ready = None

    def _live(self) -> Prepared:
        ready = self._ready
        self._module._live()
        assert ready is not None  # since a module is unloaded before its kernels are disarmed
        return ready

    def _log(self) -> None:
        # Nobody can have turned the logger on without importing `logging`, which is slow to load.
        logging = sys.modules.get("logging")
        if logging and (logger := logging.getLogger("anydev")).isEnabledFor(logging.DEBUG):
            occupancy = None if self._info.function else self.occupancy()
            logger.debug(
                "%s on %s: %s, %s", self.name, self.device.target, self.resources, occupancy
            )

    @property
    def name(self) -> str:
        """Its name in the source."""
        return self._info.name

    @property
    def module(self) -> anydev.Module:
        """The module that it belongs to."""
        return self._module

    @property
    def device(self) -> anydev.Device:
        """The device that it runs on."""
        return self._context.device

    @property
    def signature(self) -> tuple[Parameter, ...] | None:
        """Its parameters, each with `name`, `dtype`, `pointer`, `const` and `space`.

        It is None for a binary that tells nothing of them.
        """
        return self._info.parameters

    @property
    def block(self) -> tuple[int, int, int] | None:
        """The block that it declares, as `(x, y, z)`; None if each launch may choose.

        A kernel declares one in its source, as with `reqd_work_group_size`, or by `specialize`.
        """
        return self._info.block

    @property
    def resources(self) -> Resources:
        """What it uses of the device. A figure that the backend cannot know is None.

        The figures are `registers`, `shared_bytes`, `local_bytes`, `constant_bytes` and
        `max_threads`.
        """
        return self._loaded.resources

    @property
    def native(self) -> Any:
        """The vendor's handle, such as a `CUfunction`, valid while the module is loaded.

        A specialised kernel gives that of the module's own kernel, which takes every parameter.

        Raises:
            ReleasedError: The module was unloaded.
        """
        general = self._general or self
        return self._context.hooks.native("kernel", self._module._expose(general._loaded))

    @property
    def address(self) -> int:
        """The address at which C code can call a host function.

        Reading it keeps the module loaded until `Module.unload` or `Device.release`.

        Raises:
            UnsupportedError: This is a kernel, or a host function that was specialised.
            ReleasedError: The module was unloaded.
        """
        self._module._live()
        if not self._info.function:
            raise UnsupportedError(f"{self.name} is a kernel; only a host function has an address")
        if self._general is not None:
            raise UnsupportedError(f"{self.name} is specialised, so C has nothing to call")
        self._context.addressed.add(self._module)  # nobody can tell who keeps the number
        return int(self._context.hooks.function_address(self._loaded.handle))

    def occupancy(self, block: int | Sequence[int] | None = None, shared: int = 0) -> Occupancy:
        """Report how well blocks of one size fill a multiprocessor of the device.

        Args:
            block: The block to ask about. Default: what the kernel declares, or else the best.
            shared: Bytes of dynamic shared memory for each block.

        Returns:
            `block` as a count of threads, `active_threads`, `active_warps`, `active_blocks` and
            `percent`. A figure that the backend cannot know is None.

        Raises:
            LaunchError: `block` or `shared` is malformed, or is more than the device allows.
            ReleasedError: The module was unloaded.
        """
        _ready = self._live()  # held until the driver has answered
        return self._loaded.occupancy(block, shared)

    def specialize(
        self, values: Mapping[str, Any] | None = None, *, block: int | Sequence[int] | None = None
    ) -> Kernel:
        """Make a kernel without some parameters, compiled with their values as constants.

        It compiles the source again, through the cache. Where the values cannot be folded, as for a
        binary or a kernel that uses its module's variables, each launch passes them instead.

        Args:
            values: A value for each of those parameters, by name. They are checked as at a launch.
            block: The block of every launch. The new kernel declares it.

        Returns:
            A kernel of the same module, which takes the other parameters in their order.

        Raises:
            ArgumentError: A name is no parameter's, or a pointer's or an image's; or a value does
                not fit.
            LaunchError: The kernel or the device does not allow the block.
            ReleasedError: The module was unloaded.

        Examples:
            >>> dev = anydev.device()
            >>> power = dev.compile('''
            ...     kernel void power(global float* y, int n) {
            ...         float x = y[get_global_id(0)];
            ...         for (int k = 1; k < n; k++) y[get_global_id(0)] *= x;
            ...     }''')["power"]
            >>> cube = power.specialize({"n": 3})
            >>> y = dev.upload(np.float32([1, 2, 3]))
            >>> cube(y, size=3)
            >>> y.numpy().tolist()
            [1.0, 8.0, 27.0]
        """
        self._live()
        return self._fixing(
            *specializing.read(self._loaded, {} if values is None else values, block)
        )

    def _fixing(self, *fixed: Any) -> Kernel:
        """Return the specialised kernel for the fields of a `Fixed`. Pickles name this method."""
        general = self._general or self
        if fixed == ((), general._info.block):
            return general
        return self._module._specialize(general, specializing.Fixed(*fixed))

    def _identity(self) -> str:
        """Sum up the kernel's code and what is fixed in it, alike in every process."""
        info, module = self._loaded.info, self._module
        code = module._made_from.digest() if module._made_from else module._content.data
        named = (self._general or self)._info
        facts = named.name, named.symbol, info.block, self._loaded.fixed, module._signatures
        return chain.make_key([code, ascii(facts)])

    def bind(
        self,
        *args: Any,
        size: Any = None,
        cover: Any = None,
        grid: Any = None,
        block: Any = None,
        shared: int = 0,
        stream: StreamArgument = None,
        offset: Any = None,
    ) -> BoundLaunch:
        """Check a launch once, without running it, so that it can be queued many times.

        Args:
            *args: The arguments, as for a call, but no NumPy arrays or mirrors. Wrap a value in
                `Param` to change it later.
            size: Run exactly this many work-items.
            cover: Run at least this many, in whole blocks.
            grid: Run this many blocks.
            block: The work-items in a block, or `"auto"`.
            shared: Bytes of CUDA's dynamic shared memory for each block.
            stream: The stream for calls that name none. Default: the device's default stream.
            offset: The global id of the first work-item.

        Returns:
            A callable that queues the launch.

        Raises:
            ArgumentError: An argument is wrong, or is a NumPy array or a mirror.
            LaunchError: The launch's shape is not allowed.
            UnsupportedError: The kernel's code or its device cannot take this `offset` or image.
            ReleasedError: The module was unloaded, or a buffer was freed.

        Examples:
            >>> dev = anydev.device()
            >>> add = dev.compile("kernel void add(global int* p, int n) { *p += n; }")["add"]
            >>> total = dev.zeros(1, "int32")
            >>> step = add.bind(total, anydev.Param("n", 1), size=1)
            >>> step()
            >>> step({"n": 10})
            >>> step()  # n is still 10
            >>> total.numpy().tolist()
            [21]
        """
        bound = BoundLaunch(self._context, stream, self.name)
        work = Work(self._context, bound._queue, bound._recording)
        lease = self._live().lease
        unwrapped: list[Any] = []
        try:
            self._unwrap(args, unwrapped)
            shape = size, cover, grid, block, shared, offset
            submitting.submit(work, self._loaded, lease, unwrapped, shape)
        except Exception:
            _let_go(unwrapped)
            raise
        bound._foreign = [arg for arg in unwrapped if arguments.is_foreign(arg)]
        bound._kernel, bound._args = self, unwrapped
        bound._recording.seal()
        return bound

    def _launch(
        self,
        *args: Any,
        size: Any = None,
        cover: Any = None,
        grid: Any = None,
        block: Any = None,
        shared: int = 0,
        stream: StreamArgument = None,
        offset: Any = None,
        **unknown: Any,
    ) -> Any:
        """Check the arguments and queue a launch, as the docstring of `Kernel` describes."""
        if unknown:
            raise ArgumentError(
                f"{self.name}: a launch has no keyword {next(iter(unknown))!r}. Its keywords are "
                "size, cover, grid, block, offset, shared and stream; pass arguments by name as "
                "one dict."
            )
        context = self._context
        queue = resolve(context, stream)
        if self._info.function:
            context.guard.refuse_capture(f"the host function {self.name}")
        ready = self._live()
        unwrapped: list[Any] = []
        try:
            self._unwrap(args, unwrapped)
            work, waits = submitting.begin(context, queue, stream, unwrapped)
            shape = size, cover, grid, block, shared, offset
            result, placement = submitting.submit(work, self._loaded, ready.lease, unwrapped, shape)
        except Exception:
            _let_go(unwrapped)
            raise
        if placement is not None:
            placement.finish(waits)
        if self._info.function and self._plan is None:
            self._plan = ready.plan_function(context.planner)
            if self._module._lease is None:  # another thread unloaded it meanwhile
                self._disarm()
        return result

    def _unwrap(self, args: Sequence[Any], unwrapped: list[Any]) -> None:
        """Put the arguments in order into a list, with their buffers and mirrors unwrapped."""
        for index, arg in enumerate(arguments.in_order(self._info, args)):
            sampled = type(arg) is tuple and len(arg) == 2 and isinstance(arg[0], Buffer)
            if sampled or isinstance(arg, Buffer):
                try:
                    arg = (arg[0]._live(), arg[1]) if sampled else arg._live()
                except ReleasedError as error:
                    known = self._info.parameters
                    name = known[index].name if known else f"arg{index}"
                    raise ReleasedError(f"{self.name}: argument {name!r}: {error}") from None
            elif isinstance(arg, Mirror):
                arg = MirrorArgument(arg, self.device)
            unwrapped.append(arg)
        for index, value in self._loaded.fixed.items():
            unwrapped.insert(index, arguments.Packed(value) if type(value) is bytes else value)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._general is not None:
            fixed = tuple(self._loaded.fixed.items()), self._info.block
            return operator.methodcaller("_fixing", *fixed), (self._general,)
        return operator.getitem, (self._module, self.name)

    def __repr__(self) -> str:
        kind = "Kernel" if self._general is None else "specialised Kernel"
        return f"<anydev {kind} {arguments.declaration(self._info)} on {self.device.target}>"
