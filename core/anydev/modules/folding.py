"""Compiles one kernel of a module again, with some of its arguments and its block folded in."""

from __future__ import annotations

from dataclasses import replace

from anydev.cache import chain
from anydev.errors import UnsupportedError
from anydev.modules import loading
from anydev.modules.loading import LoadedModule
from anydev.modules.origins import Ingredients
from anydev.plugin.code import KernelInfo, Specialization
from anydev.runtime.context import Context


def fold(
    context: Context, made_from: Ingredients | None, wanted: Specialization
) -> tuple[LoadedModule, KernelInfo]:
    """Load a module that has the kernel with the values folded in, and describe that kernel.

    Raises:
        UnsupportedError: The kernel cannot be folded. The message says why.
        CompileError: The compiler failed on the folded kernel.
        ModuleError: The driver refused it.
    """
    if made_from is None:
        raise UnsupportedError("its module has no source")
    source, offer = made_from.source, made_from.route.offer
    if offer is None or not offer.specializes:
        raise UnsupportedError(f"the compiler for {source.language} folds no values")
    if not source.optimize:
        raise UnsupportedError("it was compiled with optimize=False")
    # It takes a compile to learn that a kernel cannot be folded, so that is cached too.
    key = chain.make_key(["unfolded", made_from.digest(), loading.summary(wanted)])
    if reason := chain.find(key, bytes, [], counted=False):
        raise UnsupportedError(reason.decode(errors="replace"))
    _check_unchanged(context, made_from)
    try:
        module = loading.from_source(context, replace(source, specialization=wanted))
        found = _only_kernel(module, wanted.kernel)
    except UnsupportedError as error:
        _check_unchanged(context, made_from)
        chain.store(key, str(error).encode(errors="replace"), counted=False)
        raise
    _check_unchanged(context, made_from)
    return module, found


def _check_unchanged(context: Context, made_from: Ingredients) -> None:
    if not loading.is_current(context, made_from):
        raise UnsupportedError("its headers or its compiler have changed since it was compiled")


def _only_kernel(module: LoadedModule, general: KernelInfo) -> KernelInfo:
    if module.code.variables:
        raise UnsupportedError("it uses variables, which it must share with its module")
    found = [info for info in module.code.kernels or () if info.name == general.name]
    if len(found) != 1 or len(found[0].parameters or ()) != len(general.parameters or ()):
        raise UnsupportedError("the compiler gave another kernel than was asked for")
    return found[0]
