"""Makes kernels whose launches all have the same block, or the same values for some parameters.

Launches pass those values whether or not a compiler has folded them in. So where folding fails,
the module's own kernel serves.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

from anydev.errors import ArgumentError, CompileError, ModuleError, UnsupportedError
from anydev.launch import arguments
from anydev.messages import suggest
from anydev.modules import folding
from anydev.modules.kernels import LoadedKernel
from anydev.modules.origins import Ingredients
from anydev.modules.shapes import Triple
from anydev.plugin.code import KernelInfo, Parameter, Specialization
from anydev.plugin.commands import Sampler
from anydev.runtime.context import Context
from anydev.runtime.lifetime import Lease


class Fixed(NamedTuple):
    """What a specialised kernel's launches have in common.

    Attributes:
        values: The position of each fixed parameter, in rising order, and its checked value.
    """

    values: tuple[tuple[int, bytes | Sampler], ...] = ()
    block: Triple | None = None


def read(kernel: LoadedKernel, values: Any, block: Any) -> Fixed:
    """Check the arguments of `specialize`, and add them to what the kernel has fixed already."""
    info = kernel.info
    if not isinstance(values, Mapping):
        raise ArgumentError(
            f"{info.name}: specialize takes a dict of values by parameter name, not {values!r:.80}"
        )
    found, places = dict(kernel.fixed), kernel.places
    for name, value in values.items():
        if (index := places.get(name)) is None:
            raise _unknown(kernel, name)
        try:
            found[index] = _check((info.parameters or ())[index], value)
        except ValueError as error:
            raise arguments.refusal(info, index, error) from error.__cause__
    block = info.block if block is None else _block(kernel, block)
    return Fixed(tuple(sorted(found.items())), block)


def _check(parameter: Parameter, value: Any) -> bytes | Sampler:
    if parameter.space == "sampler":
        return arguments.check_sampler(value)
    untyped_pointer = parameter.space == "unknown" and (value is None or arguments.is_array(value))
    if parameter.pointer or parameter.space == "image" or untyped_pointer:
        kind = "an image" if parameter.space == "image" else "a pointer"
        raise ValueError(f"only values can be specialised, and this is {kind}. Pass it at launch")
    if isinstance(value, arguments.Param):
        raise ValueError("a Param can change, so it cannot be specialised. Pass it at launch")
    return arguments.packer(parameter)(value)


def _block(kernel: LoadedKernel, block: Any) -> Triple:
    if isinstance(block, str):
        kernel.shapes.extents("block", block, 1)  # which refuses it: "auto" is no one block
    return kernel.shapes.resolve(None, None, 1, block, 0).block


def _unknown(kernel: LoadedKernel, name: object) -> ArgumentError:
    info = kernel.info
    if info.parameters is None:
        return ArgumentError(f"{info.name}: its parameters have no names. Give signatures=.")
    if any(info.parameters[index].name == name for index in kernel.fixed):
        return ArgumentError(
            f"{info.name}: {name!r} is specialised already. For another value, specialise the "
            "module's own kernel."
        )
    hint = suggest(str(name), kernel.places)
    return ArgumentError(
        f"{arguments.declaration(kernel.visible)}: {name!r} is not a parameter.{hint}"
    )


def specialize(
    context: Context,
    general: LoadedKernel,
    described: KernelInfo,
    made_from: Ingredients | None,
    fixed: Fixed,
) -> tuple[LoadedKernel, Lease | None]:
    """Return the specialised kernel, and the lease on its own module if it has one.

    Args:
        context: The device.
        general: The module's own kernel.
        described: That kernel as its compiler described it, without `signatures=`.
        made_from: The module's source, if it has one.
        fixed: From `read`.
    """
    info, given = general.info, dict(fixed.values)
    values = tuple((at, value) for at, value in fixed.values if isinstance(value, bytes))
    wanted = Specialization(kernel=described, values=values, block=fixed.block)
    try:
        module, found = folding.fold(context, made_from, wanted)
        folded = LoadedKernel(
            context, module.lease.handle, replace(found, parameters=info.parameters)
        )
        if prod(fixed.block or ()) > folded.shapes.max_threads:
            raise UnsupportedError(f"the folded kernel does not allow a block of {fixed.block}")
        return folded.fixing(given, fixed.block), module.lease
    except (UnsupportedError, CompileError, ModuleError) as error:
        import logging  # which is slow to load

        logging.getLogger("anydev").info(
            "%s on %s gets its values at each launch, and none is folded: %s",
            *(info.name, context.target, error),
        )
        return general.fixing(given, fixed.block), None
