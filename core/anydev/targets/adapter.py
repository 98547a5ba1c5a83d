"""A device as its backend lists it, before anything opens it."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from anydev.errors import UnsupportedError
from anydev.plugin.devices import PARTIAL_FORMATS, DeviceInfo, Format, is_binary
from anydev.registry import compilers, discovery, shipped
from anydev.registry.validation import Plugin
from anydev.targets import flags
from anydev.targets.syntax import Alternative, Target


def mode_of(plugin: Plugin, info: DeviceInfo) -> str:
    """Return the flag that a target must have to pick a device: `debug`, `sanitize` or none."""
    if "debug" not in info.features:
        return ""
    # In a backend without the hook, `sanitize` is a flag like any other.
    return "sanitize" if "sanitize" in info.features and plugin.has("mark_memory") else "debug"


@dataclass(eq=False)
class Adapter:
    """One device of one backend.

    Attributes:
        apis: The API flags that name it, the preferred one first.
        target: The target that picks it again.
        diagnosis: Why it cannot run kernels; empty if it can, and None until the backend is asked.
        process: The id of the process that listed it.
        picked_by: The targets that have picked this CPU, and so have had any warning of a GPU.
    """

    plugin: Plugin
    info: DeviceInfo
    apis: tuple[str, ...]
    target: Target
    diagnosis: str | None = None
    process: int = field(default_factory=os.getpid)
    picked_by: set[tuple[Alternative, ...]] = field(default_factory=set)

    @property
    def backend(self) -> str:
        """The API flag that its own target uses."""
        return self.apis[0]

    @property
    def mode(self) -> str:
        """The flag that a target must have to pick it, if any."""
        return mode_of(self.plugin, self.info)

    @property
    def languages(self) -> frozenset[str]:
        """The languages that it loads, or that a compiler turns into something it loads."""
        return self._languages(self.info.formats)

    @property
    def whole_languages(self) -> frozenset[str]:
        """Those of its languages that it takes in full."""
        return self._languages(f for f in self.info.formats if f.name not in PARTIAL_FORMATS)

    def _languages(self, formats: Iterable[Format]) -> frozenset[str]:
        names = compilers.accepted(self.plugin, formats)
        return frozenset(name for name in names if not is_binary(name))

    @property
    def features(self) -> frozenset[str]:
        """The flags that it meets: its API flags, its abilities and its languages."""
        return self._language_flags(self.languages).union(self.info.features, self.apis)

    def features_for(self, api: str | None, needs: frozenset[str]) -> frozenset[str]:
        """Return the flags that it meets for an alternative with this API flag and these needs."""
        if PARTIAL_FORMATS.isdisjoint(format.name for format in self.info.formats):
            return self.features
        whole = self._language_flags(self.whole_languages)
        if flags.opts_in(api, needs, whole):
            return self.features
        return whole.union(self.info.features, self.apis)

    def _language_flags(self, names: frozenset[str]) -> frozenset[str]:
        languages = set(map(flags.language_flag, names))
        if self.backend not in shipped.FOLDERS:  # Its users' targets may say `hip`.
            languages |= names & flags.DIALECTS.keys()
        return frozenset(languages - discovery.api_flags())

    @property
    def forked(self) -> bool:
        """Whether its driver was started in a parent process, and so must not be called."""
        return self.process != os.getpid() and not self.info.fork_safe

    def fork_error(self) -> UnsupportedError:
        """Make the error for a forked child that uses the device."""
        return UnsupportedError(
            f"{self.target} cannot be used after a fork, because its driver was started in the "
            "parent. Start processes with 'spawn': multiprocessing.get_context('spawn')."
        )
