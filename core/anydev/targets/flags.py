"""What the flags of a target mean."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from anydev.errors import TargetError
from anydev.registry import discovery, shipped
from anydev.system.machine import this_machine
from anydev.targets.syntax import Alternative

_CPU_BACKEND = "host"
_INSTRUCTION_SETS = frozenset({"sse41", "avx", "avx2", "avx512", "f16c", "fma"})
DIALECTS = {"cuda": "cuda_cpp", "hip": "hip_cpp"}
"""The flags of the languages whose own names are those of APIs."""
LANGUAGES = frozenset(
    {"opencl_c", "wgsl", "glsl", "ptx", "c", "cpp", "llvm_ir", *DIALECTS.values()}
)
STANDARD = LANGUAGES.union(
    _INSTRUCTION_SETS,
    ("gpu", "cpu", "fp64", "fp16", "texture", "debug", "nvidia", "amd", "intel", "apple"),
    ("discrete", "images", *shipped.FLAGS),
)
_ABILITIES = frozenset({"fp64", "fp16", "texture", "images", "int64", "subgroups", "discrete"})
_ALIASES = {"cl_doubles": "fp64", "cl_half": "fp16", "avx512_skylake": "avx512", "wgpu": "webgpu"}
_IGNORED = frozenset({"jit", "auto"})
_CAPABILITY = re.compile(r"(?:sm|cuda_capability)_([0-9]{2,4})")
_MACHINE = re.compile(
    r"(x86-64|x86-32|x86_64|arm-64|arm-32|aarch64|(?:riscv|powerpc|wasm|hexagon)-(?:32|64))"
    r"-([a-z]+)(?:-|$)"
)
_MACHINE_WORDS = {"x86_64": "x86-64", "arm-64": "aarch64", "osx": "macos"}


def language_flag(language: str) -> str:
    """Spell a language as a flag, such as `opencl_c`, `cpp` or `cuda_cpp`."""
    return DIALECTS.get(language) or language.replace("-", "_").replace("+", "p")


def _machine(alternative: Alternative) -> tuple[str | None, tuple[str, ...]]:
    """Take off the leading words that name a machine, as Halide's targets have."""
    if alternative.flags[0] == _CPU_BACKEND:
        return this_machine(), alternative.flags[1:]
    match = _MACHINE.match("-".join(alternative.flags))
    if match is None:
        return None, alternative.flags
    machine = "-".join(_MACHINE_WORDS.get(word, word) for word in match.groups())
    return machine, alternative.flags[match[1].count("-") + 2 :]


def _resolved(flag: str) -> str:
    capability = _CAPABILITY.fullmatch(flag)
    return f"sm_{capability[1]}" if capability else _ALIASES.get(flag, flag)


def machine_of(alternative: Alternative) -> str:
    """Return the machine that an alternative names, or else this one."""
    return _machine(alternative)[0] or this_machine()


def split(
    alternative: Alternative, *, any_machine: bool = False
) -> tuple[str | None, frozenset[str]]:
    """Return an alternative's API flag, if any, and its requirements, with aliases resolved."""
    machine, flags = _machine(alternative)
    if machine not in (None, this_machine()) and not any_machine:
        raise TargetError(
            f"the target '{alternative}' is for {machine}, but this machine is {this_machine()}"
        )
    known = discovery.api_flags()
    flags = tuple(dict.fromkeys(map(_resolved, flags)))
    apis = [flag for flag in flags if flag in known]
    if len(apis) > 1:
        raise TargetError(
            f"the target '{alternative}' has more than one API flag. To take the first that "
            f"exists, put commas between them: '{','.join(apis)}'."
        )
    needs = frozenset(flags) - known - _IGNORED
    if machine is None:
        return (apis[0] if apis else None), needs
    # Before another API flag, Halide's instruction sets describe the CPU that drives the device.
    return (apis[0], needs - _INSTRUCTION_SETS) if apis else (_CPU_BACKEND, needs)


def is_standard(flag: str) -> bool:
    """Tell whether a requirement is known with no backend installed."""
    return flag in STANDARD or _CAPABILITY.fullmatch(flag) is not None


def is_ability(flag: str) -> bool:
    """Tell whether a requirement is one that some GPUs of a vendor meet and others do not."""
    return flag in _ABILITIES or _CAPABILITY.fullmatch(flag) is not None


def is_reserved(flag: str) -> bool:
    """Tell whether a flag has a meaning of its own, so that no backend may take it as its name."""
    return is_standard(flag) or flag in _ALIASES or flag in _IGNORED


def opts_in(api: str | None, needs: frozenset[str], whole: Iterable[str]) -> bool:
    """Tell whether an alternative may pick a device that takes only part of a language it needs.

    It must name the device's API, or one of the languages that the device takes in full, whose
    flags are `whole`. So installing such a backend changes no other target's device.
    """
    return api is not None or not needs.isdisjoint(whole)


def lacks(features: Collection[str], needs: Iterable[str]) -> list[str]:
    """List the requirements that a device with these features does not meet."""
    level = max((int(m[1]) for m in map(_CAPABILITY.fullmatch, features) if m), default=0)

    def met(flag: str) -> bool:
        capability = _CAPABILITY.fullmatch(flag)
        return int(capability[1]) <= level if capability else flag in features

    return sorted(flag for flag in needs if not met(flag))
