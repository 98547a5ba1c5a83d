"""Picks the adapters that a target matches."""

from __future__ import annotations

import os
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from weakref import WeakKeyDictionary

from anydev.errors import ContestedFlag, TargetError
from anydev.messages import suggest
from anydev.plugin.devices import DeviceInfo
from anydev.registry import discovery, shipped
from anydev.registry.validation import Plugin
from anydev.system import forking
from anydev.targets import fallback, flags
from anydev.targets.adapter import Adapter, mode_of
from anydev.targets.flags import lacks, split
from anydev.targets.syntax import Alternative, Target, alternatives

# Innermost launcher first: torchrun and mpiexec both run inside Slurm jobs.
_LOCAL_RANKS = (
    "LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "PALS_LOCAL_RANKID",
    "PMI_LOCAL_RANK",
    "SLURM_LOCALID",
)

_listed: WeakKeyDictionary[Plugin, list[Adapter] | BaseException] = WeakKeyDictionary()


class _NoDevice(Exception):
    """An alternative found no device, so the next one may be tried."""


class _UnknownFirstFlag(_NoDevice):
    """An alternative's first flag is unknown, so it may be a backend that is not installed."""


class _Ambiguous(_NoDevice):
    """Two packages claim an alternative's API flag. Trying the next one would hide that."""


@dataclass(frozen=True)
class Survey:
    """Every device, best first, and the reason for each installed backend that has none."""

    adapters: list[Adapter]
    problems: dict[str, str]


def backend(api: str) -> Plugin:
    """Import the backend that an API flag names, or raise `TargetError` with the reason."""
    with discovery.lock:
        discovery.plugins()  # observers must be in place before any backend's hook runs
        _trace_if_asked()
        return discovery.backend(api)


@cache
def _trace_if_asked() -> None:
    if path := os.environ.get("ANYDEV_TRACE"):
        from anydev.tracing import ProcessTrace

        ProcessTrace(path).start()


def _enumerate(plugin: Plugin) -> list[Adapter]:
    infos = list(plugin.call("devices") or ())
    if not all(isinstance(info, DeviceInfo) for info in infos):
        raise plugin.fault("must return DeviceInfo records from anydev_devices.")
    names = tuple(discovery.aliases(plugin))
    found = []
    for info in infos:
        apis, mode = info.apis or names, mode_of(plugin, info)
        peers = [
            id(other)
            for other in infos
            if apis[0] in (other.apis or names) and mode_of(plugin, other) == mode
        ]
        words = (apis[0], mode) if mode else apis[:1]
        index = peers.index(id(info)) if len(peers) > 1 else None
        target = Target(str(Alternative(words, index)))
        found.append(Adapter(plugin, info, apis, target))
    return found


def _backend_adapters(api: str) -> list[Adapter]:
    plugin = backend(api)
    with discovery.lock:
        if plugin not in _listed:
            found: list[Adapter] = []
            try:
                found = _listed[plugin] = _enumerate(plugin)
            except (Exception, SystemExit) as error:
                _listed[plugin] = error
                discovery.drop_frames(error)
            # A backend that lists nothing may have started a driver all the same.
            if not found or not all(adapter.info.fork_safe for adapter in found):
                forking.protect_children()
        listed = _listed[plugin]
    if isinstance(listed, BaseException):
        kind = "" if isinstance(listed, TargetError) else f"{type(listed).__name__}: "
        raise TargetError(f"the {api} backend is not usable: {kind}{listed}") from listed
    found = [adapter for adapter in listed if api in (adapter.info.apis or (api,))]
    if not found:
        others = ", ".join(str(adapter.target) for adapter in listed)
        raise TargetError(
            f"the {api} backend found no device. Check that its driver is installed"
            + (f", or use {others}." if others else ".")
        )
    return found


def survey() -> Survey:
    """Ask every installed backend for its devices. Never raises."""
    found: dict[Adapter, None] = {}
    problems = {}
    for api in discovery.installed():
        try:
            found.update(dict.fromkeys(_backend_adapters(api)))
        except TargetError as error:
            problems[api] = str(error)
    return Survey(sorted(found, key=_preference), problems)


def _preference(adapter: Adapter) -> tuple[bool, int, str, int]:
    """Return the sort key: GPUs first, then by the backend's rank, then in its own order."""
    listed = _listed[adapter.plugin]
    assert isinstance(listed, list)
    return (
        "gpu" not in adapter.info.features,
        -adapter.info.rank,
        adapter.plugin.name,
        listed.index(adapter),
    )


def _discrete_first(found: list[Adapter]) -> list[Adapter]:
    """Reorder each backend's GPUs among their own places. An index never counts in this order."""
    ordered = list(found)
    for plugin in {adapter.plugin for adapter in found if "discrete" in adapter.info.features}:
        gpus = [each for each in found if each.plugin is plugin and "gpu" in each.info.features]
        best = sorted(gpus, key=lambda gpu: "discrete" not in gpu.info.features)
        for old, new in zip(gpus, best, strict=True):
            ordered[found.index(old)] = new
    return ordered


def _declared(seen: list[Adapter]) -> frozenset[str]:
    return frozenset().union(*(adapter.features | adapter.plugin.flags for adapter in seen))


def _check_known(alternative: Alternative, needs: frozenset[str], seen: list[Adapter]) -> None:
    unknown = [flag for flag in alternative.flags if flag in needs and not flags.is_standard(flag)]
    if not unknown:
        return
    declared = _declared(seen)
    if not declared.issuperset(unknown):
        # Any installed backend's flag is known, whichever have been imported so far.
        declared = _declared(survey().adapters)
        for api in discovery.installed():
            with suppress(TargetError):
                declared |= backend(api).flags
    for flag in unknown:
        if flag not in declared:
            hint = suggest(flag, declared | flags.STANDARD | discovery.api_flags() | {"auto"})
            message = f"unknown flag {flag!r} in the target '{alternative}'.{hint}"
            message += " `anydev devices` lists the backends and their flags."
            is_first = flag == alternative.flags[0] and not split(alternative)[0]
            raise _UnknownFirstFlag(message) if is_first else TargetError(message)


def _candidates(alternative: Alternative) -> tuple[str | None, list[Adapter], frozenset[str]]:
    """Return an alternative's API flag, the devices that it chooses among, and its needs."""
    api, needs = split(alternative)
    if api is None:
        found = survey().adapters
        _check_known(alternative, needs, found)
        languages = {flags.language_flag(name) for adapter in found for name in adapter.languages}
        languages.update(flags.LANGUAGES, flags.DIALECTS)
        return api, found, needs if needs & languages else needs | {"opencl_c"}
    try:
        found = _backend_adapters(api)
    except TargetError as error:
        if api in shipped.FOLDERS:  # only then do we know its flags without its devices
            _check_known(alternative, needs, [])
        kind = _Ambiguous if isinstance(error, ContestedFlag) else _NoDevice
        raise kind(str(error)) from error.__cause__
    _check_known(alternative, needs, found)
    return api, found, needs


def diagnose(adapter: Adapter) -> str:
    """Say why a device cannot run kernels, or return nothing. The first call may try its driver."""
    if not adapter.plugin.has("diagnose"):
        return ""
    with discovery.lock:
        # A forked child must not call the driver, and hears so when it uses the device.
        if adapter.diagnosis is None and not adapter.forked:
            try:
                adapter.diagnosis = adapter.plugin.call("diagnose", adapter.info) or ""
            except Exception as error:
                adapter.diagnosis = f"{type(error).__name__}: {error}"
            if adapter.diagnosis and not _has_index(adapter):
                adapter.target = Target(f"{adapter.target}:0")  # only an index selects it now
        return adapter.diagnosis or ""


def _has_index(adapter: Adapter) -> bool:
    return ":" in str(adapter.target)


def _usable(found: list[Adapter], alternative: Alternative, most: int | None) -> list[Adapter]:
    usable = list(islice((adapter for adapter in found if not diagnose(adapter)), most))
    if not usable:
        reasons = "".join(
            f"\n  {adapter.target} ({adapter.info.name}): {diagnose(adapter)}" for adapter in found
        )
        raise _NoDevice(f"no usable device has the flags of '{alternative}':{reasons}")
    return usable


def _why_not(adapter: Adapter, needs: frozenset[str]) -> str:
    if missing := lacks(adapter.features, needs):
        return f"{adapter.target} ({adapter.info.name}) lacks {', '.join(missing)}"
    return fallback.must_be_named(adapter, needs)


def _matches(alternative: Alternative, most: int | None = None) -> list[Adapter]:
    api, candidates, needs = _candidates(alternative)
    candidates = [adapter for adapter in candidates if not adapter.mode or adapter.mode in needs]
    # A backend that has `sanitize` as an ordinary flag keeps the targets that say it.
    candidates.sort(key=lambda adapter: adapter.mode == "sanitize")
    found = [a for a in candidates if not needs or not lacks(a.features_for(api, needs), needs)]
    if not found:
        reasons = [f"\n  {_why_not(each, needs)}" for each in candidates]
        raise _NoDevice(
            f"no device has the flags of '{alternative}'"
            + (":" + "".join(reasons) if reasons else ". `anydev devices` says why.")
        )
    if alternative.index is None:
        return _usable(_discrete_first(found), alternative, most)
    if alternative.index == "local":
        rank, usable = _local_rank(), _usable(_discrete_first(found), alternative, None)
        return [usable[rank % len(usable)]]
    index = alternative.index
    if index >= len(found):
        listing = "".join(f"\n  :{i} is {adapter.info.name}" for i, adapter in enumerate(found))
        raise _NoDevice(
            f"no device is '{alternative}'; the indices end at {len(found) - 1}:{listing}"
        )
    if not _has_index(found[index]):
        diagnose(found[index])  # its target needs an index if it is broken
    return [found[index]]


def _local_rank() -> int:
    for variable in _LOCAL_RANKS:
        value = os.environ.get(variable, "").strip()
        if value.isdecimal() and len(value) < 10:
            return int(value)
        if value:
            raise TargetError(f"':local' needs a rank from 0 in {variable}, not {value!r}")
    return 0


def _alternatives(target: str | Target) -> tuple[Alternative, ...]:
    found = alternatives(target)
    for alternative in found:
        split(alternative)  # a malformed alternative is an error even if an earlier one would win
    return found


def first(target: str | Target | None) -> Adapter:
    """Return the first adapter that a target matches. None is `ANYDEV_TARGET`, or else `auto`."""
    if target is not None:
        return _first(target)
    if not (chosen := os.environ.get("ANYDEV_TARGET", "").strip()):
        return _first("auto")
    try:
        return _first(chosen)
    except TargetError as error:
        raise TargetError(f"ANYDEV_TARGET: {error}") from error.__cause__


def _first(target: str | Target) -> Adapter:
    skipped: list[_NoDevice] = []
    choices = _alternatives(target)
    for alternative in choices:
        try:
            found = _matches(alternative, 1)[0]
        except _Ambiguous as reason:
            raise TargetError(str(reason)) from None
        except _NoDevice as reason:
            skipped.append(reason)
            continue
        for unknown in skipped:
            if isinstance(unknown, _UnknownFirstFlag):
                warnings.warn(f"skipped: {unknown}", stacklevel=4)
        if "cpu" in found.info.features and choices not in found.picked_by:
            # The index of the alternative that won names the device that the user wants.
            tried = choices[: len(skipped) + (not isinstance(alternative.index, int))]
            unusable = [gpu for each in tried for gpu in _unusable_gpus(each)]
            fallback.warn(unusable, found, (gpu for each in tried for gpu in _unnamed_gpus(each)))
            found.picked_by.add(choices)
        return found
    if len(skipped) == 1:
        raise TargetError(str(skipped[0])) from skipped[0].__cause__
    reasons = "".join("\n- " + str(reason).replace("\n", "\n  ") for reason in skipped)
    raise TargetError(f"no alternative of '{Target.parse(target)}' has a device:{reasons}")


def missing_gpus(api: str) -> list[Adapter]:
    """List the GPUs that a backend, if it has been asked for its devices, could not list."""
    with suppress(TargetError, KeyError):
        if discovery.is_loaded(api):
            plugin = discovery.backend(api)
            return fallback.missing_gpus(plugin, _listed[plugin])
    return []


def _unusable_gpus(alternative: Alternative) -> list[str]:
    """Describe the unusable GPUs that an alternative, which has been tried, might have picked."""
    try:
        api, listed, needs = _candidates(alternative)
    except _NoDevice:
        (api, needs), listed = split(alternative), []
    if "cpu" in needs:
        return []
    broken = [
        gpu
        for gpu in listed
        if gpu.diagnosis and not lacks(gpu.features_for(api, needs), needs | {"gpu"})
    ]
    apis = [api] if api else discovery.installed()
    missing = (gpu for each in apis for gpu in missing_gpus(each) if each in gpu.apis)
    wanted = [gpu for gpu in missing if fallback.may_meet(gpu.features_for(api, needs), needs)]
    return [*map(fallback.describe, broken + wanted), *fallback.without_backend(api, needs)]


def _unnamed_gpus(alternative: Alternative) -> list[str]:
    """Describe the GPUs that an alternative would have picked if it had named their API."""
    try:
        api, listed, needs = _candidates(alternative)
    except _NoDevice:
        return []
    able = (gpu for gpu in listed if not lacks(gpu.features, needs | {"gpu"}))
    unnamed = (gpu for gpu in able if lacks(gpu.features_for(api, needs), needs))
    return [fallback.must_be_named(gpu, needs) for gpu in unnamed]


def matching(target: str | Target | None) -> list[Adapter]:
    """List the adapters that a target matches, best first. None matches all but `debug` ones."""
    if target is None:
        plain = (adapter for adapter in survey().adapters if not adapter.mode)
        return _discrete_first([adapter for adapter in plain if not diagnose(adapter)])
    found: list[Adapter] = []
    for alternative in _alternatives(target):
        try:
            found += _matches(alternative)
        except _UnknownFirstFlag as unknown:
            warnings.warn(f"skipped: {unknown}", stacklevel=3)
        except _NoDevice:
            continue
    return list(dict.fromkeys(found))
