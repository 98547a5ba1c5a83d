"""Makes the plans that the optional C launcher runs: for launches, fills and copies alike.

A plan is only a fast path. Whatever it does not cover, and whatever is wrong, goes to the Python
path. So the two accept and refuse the same calls.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from anydev import speedups
from anydev.errors import LaunchError
from anydev.launch import arguments, conventions, rules
from anydev.launch.rules import Rule
from anydev.memory import copying
from anydev.memory.exchange import dlpack, libraries
from anydev.memory.view import View
from anydev.modules.kernels import LoadedKernel
from anydev.modules.shapes import ShapePlan
from anydev.plugin.commands import ImageRegion, Launch, NativeLaunch, Region
from anydev.runtime import guests
from anydev.runtime.context import Context
from anydev.runtime.lifetime import GuestQueue, Lease, Queue, QueueOwner, Use
from anydev.runtime.submission import FILL_PATTERNS, Capture, Work

extension = speedups.load("_launcher")

Plan = Callable[..., bool]
"""Takes a `stream=` argument and then the others, and tells whether it queued the work."""

_WORD = struct.Struct("=Q")
_MOST_PLANS = 256


class Facts(NamedTuple):
    """What C knows of a device. It reads the fields by position.

    Attributes:
        place: The DLPack device whose arrays its kernels can use.
        default_stream: DLPack's number for it, or -1 if other libraries have no streams there.
        library_of: Gives the library of a type of array, or None if C cannot read it.
        keep: Keeps some arrays alive until the work now on a queue has ended.
    """

    context: Context
    state: Any
    default_queue: Queue
    guests: dict[Any, QueueOwner]
    pointers: bool
    host_memory: bool
    place: tuple[int, int]
    default_stream: int
    poll: NativeLaunch | None
    record: NativeLaunch | None
    identify: NativeLaunch | None
    library_of: Callable[[type], libraries.Library | None]
    prepare: Callable[[Lease, Queue], list[Use] | None]
    note_launch: Callable[[GuestQueue, Lease | None], bool]
    wait: Callable[[Queue], None]
    keep: Callable[[Queue, object], None]


class Spec(NamedTuple):
    """What a plan is made of. C reads the fields by position.

    Attributes:
        offer: The backend's C function.
        rules: One for each item that the function takes.
        names: Those of the arguments, for a call that gives them in a dict.
        module: The lease on the module that the work uses.
        plan_shape: Makes a `ShapePlan` for a launch's keywords. With None, a call takes none.
        shape: The shape for a call that takes no keywords.
        disjoint: No buffer may overlap a writable one.
        publishes: Every stream is to follow the work on the buffers.
        result_bytes: The size of a host function's result.
        read_result: Turns those bytes into the call's value.
        fail: Raises the error for a host function's message.
        max_global_id: The greatest id that an offset may lead to; 0 if the kernel takes none.
    """

    offer: NativeLaunch
    rules: tuple[Rule, ...]
    names: tuple[str, ...] = ()
    module: Lease | None = None
    plan_shape: Callable[..., ShapePlan | None] | None = None
    shape: tuple[int, ...] = (1, 1, 1, 1, 1, 1, 1, 0)
    disjoint: bool = False
    publishes: bool = False
    result_bytes: int = 0
    read_result: Callable[[bytes], Any] | None = None
    fail: Callable[[bytes], NoReturn] | None = None
    max_global_id: int = 0


def _decline(*args: object) -> bool:
    return False


def _fail(name: str, message: bytes) -> NoReturn:
    raise LaunchError(f"{name} {message.decode(errors='replace')}")


def _readable_library(device_type: int, kind: type) -> libraries.Library | None:
    """Return the library of a type of array, if C can read such an array on the device."""
    library = libraries.of_type(kind)
    readable = library.table or (library.read and device_type == dlpack.CUDA)
    return library if kind is np.ndarray or (readable and hasattr(kind, "__dlpack__")) else None


def _keep(context: Context, queue: Queue, arrays: object) -> None:
    with Work(context, queue, capturable=False) as work:
        work.keep(arrays)


def _shape_of(launch: Launch) -> tuple[int, ...]:
    return (*launch.grid, *launch.block, launch.dims, launch.shared)


class _Plans(dict[Any, Plan]):
    """A bounded store of plans."""

    def add(self, key: object, plan: Plan) -> Plan:
        if len(self) >= _MOST_PLANS:
            self.clear()
        self[key] = plan
        return plan


class Planner:
    """The plans of one open device.

    Attributes:
        runner: What C knows of the device; None without the extension.
        copy: Takes two contiguous buffers of one size.
        zero: Takes a new buffer.
        fills: The plans that `fill` has made, by dtype.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._offers: dict[str, NativeLaunch | None] = {}
        self.runner: Any = None
        if extension is not None:
            self._start_runner()
        both = rules.pointer(0, True), rules.pointer(1, False)
        self.copy = self._command("copy", both, disjoint=True)
        self.zero = self._fill(rules.constant(b"\0"), publishes=True)
        self.fills, self._strided, self._foreign = _Plans(), _Plans(), _Plans()

    def _start_runner(self) -> None:
        context, info = self._context, self._context.info
        for kind in ("copy", "fill", "poll", "record", "identify"):
            self._offers[kind] = context.hooks.native_command(kind)
        place = info.dlpack if info.dlpack and info.pointers else (0, 0)
        facts = Facts(
            context=context,
            state=context.guard.fast_path_state,
            default_queue=context.default_queue,
            guests=context.tracker.guests,
            pointers=info.pointers,
            host_memory=info.host_memory and info.pointers,
            place=place,
            default_stream=dlpack.DEFAULT_STREAMS.get(place[0], -1),
            poll=self._offers["poll"],
            record=self._offers["record"],
            identify=self._offers["identify"],
            library_of=partial(_readable_library, place[0]),
            prepare=guests.prepare,
            note_launch=partial(guests.note_launch, context),
            wait=context.wait,
            keep=partial(_keep, context),
        )
        self.runner = extension.Runner(facts)
        if self._offers["record"] is not None:
            context.tracker.record_again = self.runner.record

    def _command(self, kind: str, items: tuple[Rule, ...], **flags: Any) -> Plan:
        offer = self._offers.get(kind)
        return _decline if offer is None else self._plan(Spec(offer, items, **flags))

    def _plan(self, spec: Spec) -> Plan:
        plan: Plan = extension.Plan(self.runner, spec)
        return plan

    def _fill(self, pattern: Rule, **flags: Any) -> Plan:
        if pattern.size not in FILL_PATTERNS:
            return _decline
        length = rules.constant(_WORD.pack(pattern.size))
        return self._command(
            "fill", (rules.pointer(0, True, pattern.size), pattern, length), **flags
        )

    def fill(self, dtype: np.dtype[Any]) -> Plan:
        """Make the plan that takes a buffer of some dtype and a value."""
        return self.fills.add(dtype, self._fill(rules.value(1, dtype)))

    def foreign_copy(self, dtype: np.dtype[Any]) -> Plan:
        """Return the plan for a copy of one size between a buffer and a GPU array of its dtype."""
        if (plan := self._foreign.get(dtype)) is None:
            sides = rules.exactly(0, True, dtype), rules.exactly(1, False, dtype)
            on_gpu = not self._context.info.host_memory
            plan = self._command("copy", sides, disjoint=True) if on_gpu else _decline
            self._foreign.add(dtype, plan)
        return plan

    def strided_copy(self, dst: View, src: View) -> Plan:
        """Return the plan for a copy between any two buffers that are laid out like these."""
        to, from_ = dst.layout, src.layout
        if self.runner is None or not self._context.info.pointers or to.pitch or from_.pitch:
            return _decline
        starts = to.offset % rules.WIDEST_ALIGNMENT, from_.offset % rules.WIDEST_ALIGNMENT
        key = to.shape, to.dtype.itemsize, to.strides, from_.strides, starts
        if (plan := self._strided.get(key)) is None:
            if copying.overlap(dst, src):
                return _decline
            plan = self._strided.add(key, self._repeat_copy(dst, src))
        return plan

    def _repeat_copy(self, dst: View, src: View) -> Plan:
        """See what Python would queue for a copy, and plan the same if that is one launch."""
        context, capture = self._context, Capture()
        with Work(context, context.default_queue, capture) as work:
            copying.within(work, dst, src)
        match capture.steps, [*capture.leases.keys() - {dst.lease, src.lease}]:
            case [Launch(args=(Region() as to, Region() as from_, bytes(table))) as step], [module]:
                if offer := context.hooks.native_launch(step.kernel):
                    sides = rules.strided(0, True, dst, to), rules.strided(1, False, src, from_)
                    items, shape = (*sides, rules.constant(table)), _shape_of(step)
                    return self._plan(Spec(offer, items, (), module, shape=shape, disjoint=True))
        return _decline

    def offer(self, kernel: LoadedKernel) -> NativeLaunch | None:
        """Ask the backend for the C function that launches a kernel, if C is to use one."""
        if extension is None or kernel.info.function:
            return None
        return kernel.offer or self._context.hooks.native_launch(kernel.handle)

    def launch(self, kernel: LoadedKernel, module: Lease) -> Plan | None:
        """Make the plan for a kernel or a host function, if C can run it."""
        info = kernel.info
        if extension is None or info.parameters is None:
            return None
        given = kernel.visible.parameters or ()
        found = [rules.of(*each) for each in enumerate(given)]
        for index, value in kernel.fixed.items():
            found.insert(index, rules.constant(value) if isinstance(value, bytes) else None)
        items, names = tuple(rule for rule in found if rule is not None), tuple(kernel.places)
        if min(len(items), extension.MAX_PARAMETERS) < len(found) or len(names) < len(given):
            return None
        offer = self._context.hooks.native_call(kernel.handle) if info.function else kernel.offer
        if offer is None:
            return None
        spec = Spec(offer, items, names, module)
        if not info.function:
            moves = kernel.convention >= 2 and conventions.has_global_ids(kernel)
            most = kernel.shapes.max_global_id if moves else 0
            return self._plan(spec._replace(plan_shape=kernel.shapes.plan, max_global_id=most))
        size, read = arguments.result_reader(info.returns)
        if read is None and info.returns is not None:
            return None
        fail = partial(_fail, info.name)
        return self._plan(spec._replace(result_bytes=size, read_result=read, fail=fail))

    def pack(self, launch: Launch, offer: NativeLaunch | None) -> Any:
        """Prepare a launch for `runner.replay`; None if it must go through `anydev_launch`."""
        unreachable = (
            isinstance(arg, ImageRegion) or (isinstance(arg, Region) and arg.offset)
            for arg in launch.args
        )
        if offer is None or (not self._context.info.pointers and any(unreachable)):
            return None
        return extension.pack(offer, _shape_of(launch), launch.packed())
