"""The warning for a target that gets a CPU because a GPU is unusable."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from weakref import WeakKeyDictionary

from anydev.errors import TargetError
from anydev.registry import discovery, shipped
from anydev.registry.validation import Plugin
from anydev.targets import flags
from anydev.targets.adapter import Adapter
from anydev.targets.syntax import Target

_missing: WeakKeyDictionary[Plugin, list[Adapter]] = WeakKeyDictionary()
_reported: set[str] = set()


def missing_gpus(plugin: Plugin, listed: list[Adapter] | BaseException) -> list[Adapter]:
    """Ask a backend, once, for the GPUs that it could not list. Each has its diagnosis."""
    if not plugin.has("missing_gpus"):
        return []
    with discovery.lock:
        if plugin not in _missing:
            try:
                _missing[plugin] = _ask(plugin, listed)
            except Exception as error:  # a fault in giving advice must not cost the user the CPU
                import logging

                _missing[plugin] = []
                fault = plugin.fault(f"failed in anydev_missing_gpus: {error!r}")
                logging.getLogger("anydev").warning("%s", fault)
        return _missing[plugin]


def _ask(plugin: Plugin, listed: list[Adapter] | BaseException) -> list[Adapter]:
    if isinstance(listed, BaseException):
        devices, cause = [], str(listed) if isinstance(listed, TargetError) else repr(listed)
    else:
        devices, cause = [adapter.info for adapter in listed], "its driver does not list it."
    found = []
    for info in plugin.call("missing_gpus", devices) or ():
        apis = info.apis or tuple(discovery.aliases(plugin))
        found.append(Adapter(plugin, info, apis, Target(apis[0]), info.warning or cause))
    return found


def may_meet(features: frozenset[str], needs: frozenset[str]) -> bool:
    """Tell whether a missing GPU may meet the needs. Only its driver would know its abilities."""
    return all(map(flags.is_ability, flags.lacks(features, needs)))


def describe(gpu: Adapter) -> str:
    """Name an unusable GPU, and give the cause."""
    return f"{gpu.target} ({gpu.info.name}): {gpu.diagnosis}"


def without_backend(api: str | None, needs: frozenset[str]) -> list[str]:
    """Describe the GPUs that an alternative might have picked if their backend were installed.

    With no API flag, that is each GPU for which no installed backend could meet the needs.
    """
    installed = set(discovery.installed())
    absent = {}

    def features(vendor: str, backend: str) -> frozenset[str]:
        languages = shipped.LANGUAGES[backend]
        if flags.opts_in(api, needs, languages):
            languages += shipped.PARTIAL_LANGUAGES.get(backend, ())
        return frozenset({"gpu", vendor.lower(), *languages})

    for vendor, apis in shipped.GPU_BACKENDS.items():
        named = (each for each in apis if api in (each, None))
        able = [each for each in named if may_meet(features(vendor, each), needs)]
        if able and installed.isdisjoint(able):
            absent[vendor] = able[0]
    if not absent:
        return []
    from anydev.plugin.khronos.drm import gpu_vendors

    return [
        f"{absent[vendor]} ({vendor} GPU): {discovery.not_installed(absent[vendor])}"
        for vendor in sorted(gpu_vendors() & absent.keys())
    ]


def must_be_named(adapter: Adapter, needs: frozenset[str]) -> str:
    """Say how to pick a device that has all the flags, but takes only part of a language."""
    partial = flags.lacks(adapter.features_for(None, needs), needs)
    apis = " or ".join(dict.fromkeys(map(repr, (adapter.backend, adapter.apis[-1]))))
    return (
        f"{adapter.target} ({adapter.info.name}) takes only part of {' and '.join(partial)}, so a "
        f"target picks it only by its API flag, {apis}"
    )


def warn(gpus: Iterable[str], chosen: Adapter, others: Iterable[str]) -> None:
    """Warn that a CPU was chosen in place of the GPUs described, but of each GPU only once.

    Args:
        gpus: The unusable GPUs. With none, there is no warning.
        chosen: The CPU.
        others: How to get each GPU that works, but that the target did not name.
    """
    if fresh := [gpu for gpu in dict.fromkeys(gpus) if gpu not in _reported]:
        causes = "".join(f"\n  {gpu}" for gpu in fresh)
        advice = "".join(f"{other}.\n" for other in dict.fromkeys(others))
        warnings.warn(
            f"falling back to the CPU ({chosen.target}), because a GPU is unusable:{causes}\n"
            f"{advice}"
            "To use the CPU with no warning, ask for it, as with the target 'host' or 'cpu'.",
            RuntimeWarning,
            stacklevel=5,
        )
        _reported.update(fresh)  # not before, so that a warning made an error stays one
