"""The `Module` that users hold: loaded code, and its kernels and variables by name."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import anydev
from anydev.api.buffer import Buffer, owner
from anydev.api.kernel import Kernel
from anydev.api.opening import Opening
from anydev.errors import ArgumentError, ModuleError, ReleasedError
from anydev.launch import specializing
from anydev.launch.prepared import Prepared
from anydev.memory import allocation
from anydev.modules import formats, inputs, loading, outlines, signatures, standalone
from anydev.modules.kernels import LoadedKernel
from anydev.modules.recent import Program
from anydev.names import publish
from anydev.plugin.code import Code, KernelInfo, Source
from anydev.runtime.lifetime import Lease

_NAMES_IN_REPR = 6
_MOST_SPECIALIZED = 256
"""How many specialised kernels stay loaded once their users have dropped them."""


@dataclass(frozen=True)
class _Recipe:
    """What older pickles hold of a module."""

    content: Source | Code
    signatures: dict[str, str]


class Module:
    """Code that is loaded on one device. Get one from `Device.compile` or `Device.load`.

    `module["name"]` is a kernel. The module is unloaded once it and its kernels are dropped and
    their launches have ended, but a device keeps recent code that has no variables for the next
    `compile`. It pickles as its source or binary, and the copy has fresh global variables.

    Attributes:
        device: The device that it is loaded on.
    """

    def __init__(self, context: Opening, program: Program) -> None:
        """Not for users: a module comes from `Device.compile` or `Device.load`."""
        self.device: anydev.Device = context.device
        self._context = context
        self._content, self._signatures = program.content, program.signatures
        self._code, self._infos, self._made_from = program.code, program.infos, program.made_from
        # Other modules may share these, so `unload` lets go of them and changes none.
        self._lease: Lease | None = program.lease
        self._loaded, self._specialized = program.kernels, program.specialized
        self._source: str | None = None
        self._shared = program.origin is not None
        self._exposed: dict[object, Any] = {}
        # Weak, because a kernel holds its module, and a cycle would put off the unloading.
        self._made: dict[object, weakref.ref[Kernel]] = {}
        self._by_name: dict[str, KernelInfo] = program.names

    @property
    def _name(self) -> str:
        return inputs.name_of(self._content)

    @property
    def kernels(self) -> tuple[str, ...]:
        """The names of its kernels and host functions."""
        return tuple(info.name for info in self._infos)

    @property
    def globals(self) -> Mapping[str, Buffer]:
        """Its global variables by name, each as a `Buffer` over the variable's own memory.

        Looking up a name that it lacks raises `ModuleError`.
        """
        return _Globals(self)

    @property
    def binary(self) -> bytes:
        """The code as the device loads it.

        `Device.load` takes it back on a device of the same kind, but may need `signatures=`, since
        not every format records the kernels' parameters. It holds every kernel, so the first use
        compiles those that nobody has asked for.
        """
        code = self._code
        return standalone.write(code.finish(None) if code.finish else code)

    @property
    def source(self) -> str | None:
        """The text that it was compiled from, with the user's headers copied in.

        Compiling that with the same defines and options needs no other file. It is None for a
        binary, a bundle or bitcode. The first use reads the headers.

        Raises:
            ModuleError: A header has changed since the module was compiled; or one cannot be copied
                exactly, since a macro, an option or `__has_include` names it.
        """
        content, made_from = self._content, self._made_from
        if not isinstance(content, Source) or inputs.is_bitcode(content.language, content.data):
            return None
        if self._source is None:
            from anydev.bundles import inlining

            complete = made_from is not None and made_from.route.compiles
            text = inlining.whole_text(content, self._code.dependencies, complete)
            if made_from is None or not loading.is_current(self._context, made_from):
                raise ModuleError(
                    f"a header of {self._name}, or its compiler, has changed since it was "
                    "compiled. Compile it again."
                )
            self._source = text
        return self._source

    @property
    def format(self) -> str:
        """The name of the format that `binary` is in."""
        return self._code.format

    @property
    def log(self) -> str:
        """The compiler's warnings, and the options and pragmas that had no effect."""
        return self._code.log

    def unload(self) -> None:
        """Unload the module once its queued launches have ended.

        The call does not wait. Its kernels then raise `ReleasedError`, but graphs and bound
        launches that hold them still work. So do other modules of the same source.
        """
        lease, self._lease, self._loaded, self._specialized = self._lease, None, {}, {}
        self._context.addressed.discard(self)
        self._stop_sharing(lease)
        for reference in list(self._made.values()):
            if (kernel := reference()) is not None:
                kernel._disarm()

    def __getitem__(self, name: str) -> Kernel:
        """Return one of its kernels or host functions. The first call may make its machine code.

        Args:
            name: The name in the source, or the mangled symbol. Spacing in a C++ name does not
                matter.

        Returns:
            The kernel, ready to call.

        Raises:
            ModuleError: The module has no kernel of that name, or several.
            CompileError: The device takes only part of the language, and not what this kernel uses.
            ArgumentError: `name` is not a string.
            ReleasedError: The module was unloaded.
        """
        self._live()
        info = self._by_name.get(_checked(name))
        if info is None:
            if self._code.kernels is None and name not in self.kernels:
                info = KernelInfo(name=name)  # only the backend can tell whether it exists
            else:
                info = self._by_name[name] = signatures.find(
                    self._infos, name, "kernel", self._name
                )
        key = info.name, info.symbol  # a backend's records need not be hashable
        known = self._made.get(key)
        if known is not None and (kernel := known()) is not None:
            return kernel
        return self._hand_out(key, Kernel(self, info))

    def _prepare(self, info: KernelInfo) -> Prepared:
        """Get one of its kernels from the backend, once for all modules that share the code."""
        shared, lease, key = self._loaded, self._live(), (info.name, info.symbol)
        ready: Prepared | None = shared.get(key)
        if ready is None:
            context = self._context
            loaded = LoadedKernel(context, lease.handle, info)
            if (noted := outlines.with_accesses(self._code, info)) is not info:
                loaded.describe(noted, {})
            ready = shared.setdefault(key, Prepared(context.planner, loaded, lease))
        return ready

    def _specialize(self, general: Kernel, fixed: specializing.Fixed) -> Kernel:
        """Return a specialised form of one of its kernels."""
        recent, lease, info = self._specialized, self._live(), general._info
        key = info.name, info.symbol, fixed
        known = self._made.get(key)
        if known is not None and (kernel := known()) is not None:
            return kernel
        if (ready := recent.pop(key, None)) is None:
            context, listed = self._context, self._code.kernels or ()
            described = next((it for it in listed if (it.name, it.symbol) == key[:2]), info)
            loaded, own = specializing.specialize(
                context, general._loaded, described, self._made_from, fixed
            )
            ready = Prepared(context.planner, loaded, own or lease)
            for old in [*recent][: 1 - _MOST_SPECIALIZED]:
                recent.pop(old, None)
            with context.tracker.lock:
                made = [*self._made.items()]
                self._made = {each: held for each, held in made if held() is not None}
        recent[key] = ready
        return self._hand_out(key, general._variant(ready))

    def _hand_out(self, key: object, kernel: Kernel) -> Kernel:
        with self._context.tracker.lock:
            if (known := self._made.get(key)) is not None and (other := known()) is not None:
                return other  # another thread came first
            self._made[key] = weakref.ref(kernel)
        if self._lease is None:  # another thread unloaded the module meanwhile
            kernel._disarm()
        return kernel

    def __contains__(self, name: object) -> bool:
        """Tell whether the module is known to have a kernel or host function, for `name in module`.

        Args:
            name: The name, as for `module[name]`.

        Returns:
            True if exactly one of `kernels` goes by that name.
        """
        try:
            signatures.find(self._infos, _checked(name), "kernel", "")
        except (ArgumentError, ModuleError):
            return False
        return True

    def __iter__(self) -> Iterator[str]:
        """Iterate over the names of its kernels and host functions.

        Returns:
            An iterator over `kernels`.
        """
        return iter(self.kernels)

    def __getstate__(self) -> tuple[Any, ...]:
        self._live()
        return self.device, self._content, self._signatures

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        device, content, declared = state
        Module.__init__(self, device._context, make_program(device._context, content, declared))

    def __repr__(self) -> str:
        names = list(self.kernels)
        if len(names) > _NAMES_IN_REPR:
            names[_NAMES_IN_REPR:] = [f"and {len(names) - _NAMES_IN_REPR} more"]
        state = "unloaded" if self._lease is None else ", ".join(names) or "no known kernels"
        return f"<Module {self._name} on {self.device.target}: {state}>"

    def _live(self) -> Lease:
        lease = self._lease
        if lease is None:
            raise ReleasedError(f"{self._name} was unloaded; compile or load it again")
        self._context.guard.check()
        return lease

    def _expose(self, kernel: LoadedKernel) -> Any:
        """Return a backend's kernel that the user may change, as by setting its arguments."""
        lease = self._live()
        if not self._shared:
            return kernel.handle
        key = kernel.info.name, kernel.info.symbol
        if key not in self._exposed:
            self._stop_sharing(lease)
            self._exposed.setdefault(key, self._context.hooks.get_kernel(lease.handle, kernel.info))
        return self._exposed[key]

    def _stop_sharing(self, lease: Lease | None) -> None:
        """Have the next `compile` of the same source load it anew."""
        if self._shared and (recent := self._context.helpers.get("modules")):
            recent.forget(lease)


class _Globals(Mapping[str, Buffer]):
    def __init__(self, module: Module) -> None:
        self._module = module
        self._variables = module._code.variables

    def __getitem__(self, name: str) -> Buffer:
        module = self._module
        lease = module._live()
        variable = signatures.find(self._variables, _checked(name), "variable", module._name)
        region = module._context.hooks.get_global(lease.handle, variable)
        dtype = np.dtype("uint8") if variable.dtype is None else variable.dtype
        shape = (region.nbytes // dtype.itemsize,) if variable.shape is None else variable.shape
        shape = (*shape, *dtype.shape)
        return owner(allocation.variable(module._context, region, shape, dtype.base, lease))

    def get(self, name: str, default: Any = None) -> Any:
        if name not in self:  # `Mapping.get` expects a KeyError, and ours is a ModuleError
            return default
        return self[name]

    def __contains__(self, name: object) -> bool:
        return any(name == variable.name for variable in self._variables)

    def __iter__(self) -> Iterator[str]:
        return (variable.name for variable in self._variables)

    def __len__(self) -> int:
        return len(self._variables)

    def __repr__(self) -> str:
        return f"<globals {', '.join(self) or '(none)'}>"


def make_program(context: Opening, content: Source | Code, declared: dict[str, str]) -> Program:
    """Load a source, a binary or a bundle, and give its kernels their declared signatures."""
    format, name = inputs.format_of(content), inputs.name_of(content)
    parsed = signatures.parse(declared, format)  # before a long compile, to fail early
    if isinstance(content, Source):
        loaded = loading.from_source(context, content)
    elif format == formats.BUNDLE:
        from anydev.bundles import choosing

        loaded, variant = choosing.load(context, content.data, name)
        parsed = signatures.parse(variant.signatures | declared, variant.origin, bundled=True)
    else:
        loaded = loading.from_binary(context, content, name)
    infos = signatures.apply(loaded.code.kernels, parsed, name)
    return Program(
        content, declared, loaded.lease, loaded.code, infos, loaded.origin, loaded.made_from
    )


def kernel_infos(module: Module) -> Sequence[KernelInfo]:
    """List all that is known of a module's kernels, without loading each."""
    return module._infos


def _checked(name: object) -> str:
    if not isinstance(name, str) or "\0" in name:
        raise ArgumentError(f"kernels and variables are found by name, not by {name!r}")
    return name


publish("anydev", Module)
