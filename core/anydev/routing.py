"""From a target to a device."""

from __future__ import annotations

import os
import warnings
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from weakref import WeakKeyDictionary

from anydev import flags, forking, registry
from anydev.errors import TargetError
from anydev.flags import lacks, split
from anydev.hardware import Device
from anydev.implementation import Plugin
from anydev.plugin.devices import DeviceInfo
from anydev.spelling import suggest
from anydev.target import Alternative, Target, alternatives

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

_listed: WeakKeyDictionary[Plugin, list[Device] | BaseException] = WeakKeyDictionary()


class _NoDevice(Exception):
    """An alternative found nothing, for a reason that a comma may skip."""


class _UnknownLead(_NoDevice):
    """An alternative's first flag is unknown, so it may be a backend that is not installed."""


class _Undecided(_NoDevice):
    """An alternative may well have a device, so opening a later one would hide a mistake."""


@dataclass(frozen=True)
class Survey:
    """Every device, best first, and the reason for each installed backend that has none."""

    devices: list[Device]
    problems: dict[str, str]


def _enumerate(plugin: Plugin) -> list[Device]:
    infos = list(plugin.call("devices") or ())
    if not all(isinstance(info, DeviceInfo) for info in infos):
        raise plugin.fault("must return DeviceInfo records from anydev_devices.")
    names = tuple(registry.aliases(plugin))
    found = []
    for info in infos:
        apis, debug = info.apis or names, "debug" in info.features
        peers = [
            id(other)
            for other in infos
            if apis[0] in (other.apis or names) and ("debug" in other.features) == debug
        ]
        words = (apis[0], "debug") if debug else apis[:1]
        index = peers.index(id(info)) if len(peers) > 1 else None
        target = Target(str(Alternative(words, index)))
        found.append(object.__new__(Device)._start(plugin, info, apis, target))
    return found


def _backend_devices(api: str) -> list[Device]:
    plugin = registry.backend(api)
    with registry.lock:
        if plugin not in _listed:
            found: list[Device] = []
            try:
                found = _listed[plugin] = _enumerate(plugin)
            except (Exception, SystemExit) as error:
                _listed[plugin] = error
                registry.drop_frames(error)
            # A backend that lists nothing may have started a driver all the same.
            if not found or not all(dev._info.fork_safe for dev in found):
                forking.protect_children()
        listed = _listed[plugin]
    if isinstance(listed, BaseException):
        kind = "" if isinstance(listed, TargetError) else f"{type(listed).__name__}: "
        raise TargetError(f"the {api} backend is not usable: {kind}{listed}") from listed
    found = [dev for dev in listed if api in (dev._info.apis or (api,))]
    if not found:
        others = ", ".join(str(dev.target) for dev in listed)
        raise TargetError(
            f"the {api} backend found no device. Check that its driver is installed"
            + (f", or use {others}." if others else ".")
        )
    return found


def survey() -> Survey:
    """Ask every installed backend for its devices. Never raises."""
    found: dict[Device, None] = {}
    problems = {}
    for api in registry.installed():
        try:
            found.update(dict.fromkeys(_backend_devices(api)))
        except TargetError as error:
            problems[api] = str(error)
    return Survey(sorted(found, key=_preference), problems)


def _preference(dev: Device) -> tuple[bool, int, str, int]:
    """GPUs first, then by the backend's rank, then in the backend's own order."""
    listed = _listed[dev._plugin]
    assert isinstance(listed, list)
    return "gpu" not in dev._info.features, -dev._info.rank, dev._plugin.name, listed.index(dev)


def _declared(seen: list[Device]) -> frozenset[str]:
    return frozenset().union(*(dev.features | dev._plugin.flags for dev in seen))


def _check_known(alternative: Alternative, needs: frozenset[str], seen: list[Device]) -> None:
    unknown = [flag for flag in alternative.flags if flag in needs and not flags.is_standard(flag)]
    if not unknown:
        return
    declared = _declared(seen)
    if not declared.issuperset(unknown):
        # Any installed backend's flag is known, whichever have been imported so far.
        declared = _declared(survey().devices)
        for api in registry.installed():
            with suppress(TargetError):
                declared |= registry.backend(api).flags
    for flag in unknown:
        if flag not in declared:
            hint = suggest(flag, declared | flags.STANDARD | registry.api_flags() | {"auto"})
            message = f"unknown flag {flag!r} in the target '{alternative}'.{hint}"
            message += " `anydev devices` lists the backends and their flags."
            leads = flag == alternative.flags[0] and not split(alternative)[0]
            raise _UnknownLead(message) if leads else TargetError(message)


def _candidates(alternative: Alternative) -> tuple[list[Device], frozenset[str]]:
    """Return the devices that an alternative chooses among, and what it asks of them."""
    api, needs = split(alternative)
    if api is None:
        found = survey().devices
        _check_known(alternative, needs, found)
        languages = {flags.language_flag(name) for dev in found for name in dev.languages}
        return found, needs if needs & (languages | flags.LANGUAGES) else needs | {"opencl_c"}
    try:
        found = _backend_devices(api)
    except TargetError as error:
        if api in registry.SHIPPED:  # only then do we know its flags without its devices
            _check_known(alternative, needs, [])
        kind = _Undecided if isinstance(error, registry.ContestedFlag) else _NoDevice
        raise kind(str(error)) from error.__cause__
    _check_known(alternative, needs, found)
    return found, needs


def fault(dev: Device) -> str:
    """Say why a device cannot run kernels, or return nothing. The first call may try its driver."""
    if not dev._plugin.has("diagnose"):
        return ""
    with registry.lock:
        # A forked child must not call the driver, and hears so when it uses the device.
        if dev._diagnosis is None and (dev._process == os.getpid() or dev._info.fork_safe):
            try:
                dev._diagnosis = dev._plugin.call("diagnose", dev._info) or ""
            except Exception as error:
                dev._diagnosis = f"{type(error).__name__}: {error}"
            if dev._diagnosis and not _has_index(dev):
                dev._target = Target(f"{dev.target}:0")  # which alone reopens it now
        return dev._diagnosis or ""


def _has_index(dev: Device) -> bool:
    return ":" in str(dev.target)


def _usable(found: list[Device], alternative: Alternative, most: int | None) -> list[Device]:
    usable = list(islice((dev for dev in found if not fault(dev)), most))
    if not usable:
        reasons = "".join(f"\n  {dev.target} ({dev.name}): {fault(dev)}" for dev in found)
        raise _NoDevice(f"no usable device has the flags of '{alternative}':{reasons}")
    return usable


def _matches(alternative: Alternative, most: int | None = None) -> list[Device]:
    candidates, needs = _candidates(alternative)
    if "debug" not in needs:
        candidates = [dev for dev in candidates if "debug" not in dev._info.features]
    found = [dev for dev in candidates if not needs or not lacks(dev.features, needs)]
    if not found:
        reasons = [
            f"\n  {dev.target} ({dev.name}) lacks {', '.join(lacks(dev.features, needs))}"
            for dev in candidates
        ]
        raise _NoDevice(
            f"no device has the flags of '{alternative}'"
            + (":" + "".join(reasons) if reasons else ". `anydev devices` says why.")
        )
    if alternative.index is None:
        return _usable(found, alternative, most)
    if alternative.index == "local":
        rank, usable = _local_rank(), _usable(found, alternative, None)
        return [usable[rank % len(usable)]]
    index = alternative.index
    if index >= len(found):
        listing = "".join(f"\n  :{i} is {dev.name}" for i, dev in enumerate(found))
        raise _NoDevice(
            f"no device is '{alternative}'; the indices end at {len(found) - 1}:{listing}"
        )
    if not _has_index(found[index]):
        fault(found[index])  # its target needs an index if it is broken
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


def device(target: str | Target | Device | None = None) -> Device:
    """Return the first device that a target matches, the same object each time.

    With no target, use `ANYDEV_TARGET`, or else `auto`.
    """
    if isinstance(target, Device):
        return target
    if target is not None:
        return _first(target)
    if not (chosen := os.environ.get("ANYDEV_TARGET", "").strip()):
        return _first("auto")
    try:
        return _first(chosen)
    except TargetError as error:
        raise TargetError(f"ANYDEV_TARGET: {error}") from error.__cause__


def _first(target: str | Target) -> Device:
    skipped: list[_NoDevice] = []
    for alternative in _alternatives(target):
        try:
            found = _matches(alternative, 1)[0]
        except _Undecided as reason:
            raise TargetError(str(reason)) from None
        except _NoDevice as reason:
            skipped.append(reason)
            continue
        for unknown in skipped:
            if isinstance(unknown, _UnknownLead):
                warnings.warn(f"skipped: {unknown}", stacklevel=3)
        return found
    if len(skipped) == 1:
        raise TargetError(str(skipped[0])) from skipped[0].__cause__
    reasons = "".join("\n- " + str(reason).replace("\n", "\n  ") for reason in skipped)
    raise TargetError(f"no alternative of '{Target.parse(target)}' has a device:{reasons}")


def devices(target: str | Target | None = None) -> list[Device]:
    """List the devices that a target matches, best first. With no target, all but `debug` ones.

    A device whose driver is broken is listed only for a target that gives its index.
    """
    if target is None:
        plain = (dev for dev in survey().devices if "debug" not in dev._info.features)
        return [dev for dev in plain if not fault(dev)]
    found: list[Device] = []
    for alternative in _alternatives(target):
        try:
            found += _matches(alternative)
        except _UnknownLead as unknown:
            warnings.warn(f"skipped: {unknown}", stacklevel=2)
        except _NoDevice:
            continue
    return list(dict.fromkeys(found))
