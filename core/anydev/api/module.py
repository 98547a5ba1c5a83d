"""The `Module` that users hold: loaded code, and its kernels and variables by name."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import anydev
from anydev.api.buffer import Buffer, owner
from anydev.api.kernel import Kernel
from anydev.api.opening import Opening
from anydev.errors import ArgumentError, CompileError, ModuleError, ReleasedError
from anydev.memory import allocation
from anydev.modules import formats, inputs, loading, signatures
from anydev.names import publish
from anydev.plugin.code import Code, KernelInfo, Source
from anydev.registry import compilers
from anydev.runtime.lifetime import Lease

_NAMES_IN_REPR = 6


@dataclass(frozen=True)
class _Recipe:
    """All that it takes to make a module again in another process."""

    content: Source | Code
    signatures: dict[str, str]

    @property
    def name(self) -> str:
        if isinstance(self.content, Source):
            return self.content.name
        return self.content.path or "<bytes>"


class Module:
    """Code that is loaded on one device. Get one from `Device.compile` or `Device.load`.

    `module["name"]` is a kernel. The module is unloaded once it and its kernels are dropped and
    their launches have ended. It pickles as its source or binary, and the copy has fresh global
    variables.

    Attributes:
        device: The device that it is loaded on.
    """

    def __init__(self, context: Opening, recipe: _Recipe) -> None:
        """Not for users: a module comes from `Device.compile` or `Device.load`."""
        content, declared = recipe.content, recipe.signatures
        format = inputs.format_of(content)
        parsed = signatures.parse(declared, format)  # before a long compile, to fail early
        if isinstance(content, Source):
            loaded = loading.from_source(context, content)
        elif format == formats.BUNDLE:
            from anydev.bundles import choosing

            loaded, variant = choosing.load(context, content.data, recipe.name)
            parsed = signatures.parse(variant.signatures | declared, variant.origin)
        else:
            loaded = loading.from_binary(context, content, recipe.name)
        self.device: anydev.Device = context.device
        self._context = context
        self._recipe = recipe
        self._code = loaded.code
        self._infos = signatures.apply(loaded.code.kernels, parsed, recipe.name)
        self._lease: Lease | None = loaded.lease
        # Weak, because a kernel holds its module, and a cycle would put off the unloading.
        self._made: weakref.WeakValueDictionary[object, Kernel] = weakref.WeakValueDictionary()
        self._by_name: weakref.WeakValueDictionary[str, Kernel] = weakref.WeakValueDictionary()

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
        not every format records the kernels' parameters.
        """
        return self._code.data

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
        launches that hold them still work.
        """
        self._lease = None
        self._context.addressed.discard(self)
        for reference in self._made.valuerefs():
            if (kernel := reference()) is not None:
                kernel._disarm()

    def __getitem__(self, name: str) -> Kernel:
        """Return one of its kernels or host functions.

        Args:
            name: The name in the source, or the mangled symbol. Spacing in a C++ name does not
                matter.

        Returns:
            The kernel, ready to call.

        Raises:
            ModuleError: The module has no kernel of that name, or several.
            ArgumentError: `name` is not a string.
            ReleasedError: The module was unloaded.
        """
        self._live()
        kernel = self._by_name.get(_checked(name))
        if kernel is not None:
            return kernel
        if self._code.kernels is None and name not in self.kernels:
            info = KernelInfo(name=name)  # only the backend can tell whether it exists
        else:
            info = signatures.find(self._infos, name, "kernel", self._recipe.name)
        key = info.name, info.symbol  # a backend's records need not be hashable
        kernel = self._made.get(key)
        if kernel is None:
            made = Kernel(self, info)
            kernel = self._made.setdefault(key, made)
        self._by_name[name] = kernel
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
        return self.device, self._recipe.content, self._recipe.signatures

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        device, content, declared = state
        Module.__init__(self, device._context, _Recipe(content, declared))

    def __repr__(self) -> str:
        names = list(self.kernels)
        if len(names) > _NAMES_IN_REPR:
            names[_NAMES_IN_REPR:] = [f"and {len(names) - _NAMES_IN_REPR} more"]
        state = "unloaded" if self._lease is None else ", ".join(names) or "no known kernels"
        return f"<Module {self._recipe.name} on {self.device.target}: {state}>"

    def _live(self) -> Lease:
        lease = self._lease
        if lease is None:
            raise ReleasedError(f"{self._recipe.name} was unloaded; compile or load it again")
        self._context.guard.check()
        return lease


class _Globals(Mapping[str, Buffer]):
    def __init__(self, module: Module) -> None:
        self._module = module
        self._variables = module._code.variables

    def __getitem__(self, name: str) -> Buffer:
        module = self._module
        lease = module._live()
        variable = signatures.find(self._variables, _checked(name), "variable", module._recipe.name)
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


def compile_module(context: Opening, source: Any, language: str, **keywords: Any) -> Module:
    """Do the work of `Device.compile`."""
    declared = signatures.check(keywords.pop("signatures", None))
    content = inputs.for_compile(source, language, inputs.settings(**keywords))
    try:
        return Module(context, _Recipe(content, declared))
    except CompileError as error:
        if content.language == formats.PORTABLE:  # the default, so perhaps never chosen
            told = formats.guess_language(content.text)
            if told not in (None, formats.PORTABLE):
                hint = f"It looks like {told}; if so, pass language={told!r}."
                raise CompileError(error.args[0], f"{error.log.rstrip()}\n{hint}") from error
        raise


def load_module(context: Opening, item: Any, format: str | None, **keywords: Any) -> Module:
    """Do the work of `Device.load`."""
    if isinstance(item, _Recipe):  # as older pickles pass it
        return Module(context, item)
    declared = signatures.check(keywords.pop("signatures", None))
    settings = inputs.settings(**keywords)
    offered = compilers.accepted(context.plugin, context.info.formats)
    recipe = _Recipe(inputs.for_load(item, format, settings, offered), declared)
    # Ignoring `names` or `optimize` changes no result, but ignoring a define would.
    if isinstance(recipe.content, Code) and settings.defines:
        raise ArgumentError(f"{recipe.name} is already built, so defines= cannot change it")
    module = Module(context, recipe)
    if isinstance(recipe.content, Code) and settings.options:
        ignored = f"warning: it is already built, so {' '.join(settings.options)} had no effect"
        module._code = replace(module._code, log=f"{ignored}\n{module.log}".strip())
    return module


def kernel_infos(module: Module) -> Sequence[KernelInfo]:
    """List all that is known of a module's kernels, without loading each."""
    return module._infos


def _checked(name: object) -> str:
    if not isinstance(name, str) or "\0" in name:
        raise ArgumentError(f"kernels and variables are found by name, not by {name!r}")
    return name


publish("anydev", Module)
