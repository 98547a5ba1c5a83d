"""The devices `host`, `host-debug` and `host-sanitize`, and the formats that bundles carry."""

from __future__ import annotations

from anydev.plugin import DeviceInfo, Format, Limits, TargetError, hookimpl
from anydev_host import machine, runtime, systems

MAX_THREADS = 1024
MAX_SHARED = 2**20
PREFERRED_THREADS = 256
_ALWAYS = frozenset({"fp16", "fp64", "texture"})
_LEVELS = frozenset({"avx2", "avx512"})
_DLPACK_CPU = (1, 0)
_SANITIZE = frozenset({"debug", "sanitize"})
_MODES = {"": frozenset[str](), " (debug)": frozenset({"debug"}), " (sanitize)": _SANITIZE}
"""What each device adds to the processor's name, and to its features."""


@hookimpl
def anydev_devices() -> list[DeviceInfo]:
    arch = systems.architecture()
    cpu = machine.processor()
    limits = Limits(
        max_threads=MAX_THREADS,
        max_block=(MAX_THREADS, MAX_THREADS, MAX_THREADS),
        # Small enough that the number of groups fits in 63 bits.
        max_grid=(2**31 - 1, 2**16 - 1, 2**16 - 1),
        max_shared=MAX_SHARED,
        max_allocation=machine.memory()[1] // 256 * 256,
        max_texture=(2**16, 2**16),
        preferred_threads=PREFERRED_THREADS,
        tiles="cpu",
        compute_units=machine.threads(),
        # Kernels count all of an image's rows in 32 bits, and a float holds every half column.
        max_image1d=(2**22,),
        max_image1d_array=(2**22, 2**16),
        max_image2d=(2**16, 2**16),
        max_image2d_array=(2**16, 2**16, 2**16),
        max_image3d=(2**16, 2**16, 2**16),
    )
    return [
        DeviceInfo(
            name=cpu.name + suffix,
            features=_ALWAYS | cpu.extensions | cpu.vendor | mode | {"cpu", "images"},
            formats=_formats(arch, (cpu.extensions & _LEVELS) | mode, "lazy"),
            limits=limits,
            rank=80,
            pointers=True,
            host_memory=True,
            dlpack=_DLPACK_CPU,
            fork_safe=True,
        )
        for suffix, mode in _MODES.items()
    ]


def _formats(arch: str, features: frozenset[str], *newer: str) -> tuple[Format, ...]:
    return (
        Format("cpu-object-2", arch, _ALWAYS | features | {"images", *newer}),
        Format("cpu-object", arch, _ALWAYS | features),
        Format("shared-library", arch, features & {"sanitize"}),
    )


class Device:
    """An open device. On a `debug` one, a launch waits for its kernel and raises its fault.

    Attributes:
        sanitize: It is a `debug` one that also finds data races and uninitialised reads.
        orphan: The fault of a stream that was destroyed before any wait, for the next wait.
    """

    def __init__(self, debug: bool, sanitize: bool = False) -> None:
        self.debug = debug
        self.sanitize = sanitize
        self.orphan = ""
        self.runtime = runtime.shared()


@hookimpl
def anydev_open(info: DeviceInfo) -> Device:
    return Device("debug" in info.features, "sanitize" in info.features)


@hookimpl
def anydev_bundle_formats(flags: frozenset[str], arch: str) -> list[Format]:
    if arch not in systems.ARCHITECTURES:
        raise TargetError(
            f"the host backend runs on {', '.join(systems.ARCHITECTURES)}, and not on {arch}"
        )
    for flag in flags:
        if flag == "gpu" or flag.startswith("sm_"):
            raise TargetError(f"no host device has the flag {flag}, so none would load the variant")
    features = flags & (_LEVELS | {"debug"})
    if "sanitize" in flags:
        features |= _SANITIZE
    if "avx512" in features:
        features |= {"avx2"}
    if "avx2" in features and not arch.startswith("x86-64"):
        raise TargetError(f"avx2 and avx512 are x86-64 flags, and the target is for {arch}")
    if "neon" in flags and not arch.startswith("aarch64"):
        raise TargetError(f"neon is an AArch64 flag, and the target is for {arch}")
    return list(_formats(arch, features))
