"""Listing devices, and their queries."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

import anydev
from anydev_icd import client
from anydev_icd.client import Answer, text, uint, word, words
from anydev_icd.errors import Code, Refusal
from anydev_icd.native.loaders import called_by_sycl
from anydev_icd.objects.devices import CPU, DEVICES, PLATFORM, Device
from anydev_icd.objects.queues import OUT_OF_ORDER, PROFILING

_DEFAULT, _KNOWN_TYPES, _ALL = 1, 0x1F, 0xFFFFFFFF
_DENORMALS, _INF_NAN, _TO_NEAREST, _FMA, _EXACT_DIVIDE = 1, 2, 4, 32, 128
_RELAXED, _ACQUIRE_RELEASE, _SEQUENTIAL, _WORK_GROUP, _DEVICE = 1, 2, 4, 16, 32


def check_platform(handle: int) -> None:
    """Refuse another platform's handle. Null stands for this one."""
    if handle not in (0, PLATFORM.handle):
        raise Refusal(Code.INVALID_PLATFORM, f"{handle:#x} is not this platform")


def of_type(kinds: int) -> list[Device]:
    """List the devices that a `cl_device_type` asks for."""
    # OpenCV writes CL_DEVICE_TYPE_ALL as an int, which becomes 64 bits of ones.
    if kinds & _ALL != _ALL and (not kinds or kinds & ~_KNOWN_TYPES):
        raise Refusal(Code.INVALID_DEVICE_TYPE, f"{kinds:#x} is not a type of device")
    listed = PLATFORM.devices()
    found = [d for d in listed if d.type & kinds or (kinds & _DEFAULT and d is listed[0])]
    if not found:
        names = ", ".join(map(str, listed))
        raise Refusal(Code.DEVICE_NOT_FOUND, f"none of the devices ({names}) has type {kinds:#x}")
    return found


def clGetDeviceIDs(platform: int, kinds: int, room: int, out: int, count: int) -> None:
    check_platform(platform)
    client.required(out or count, "both the array for the devices and their count")
    client.write_count(count, 0)
    # It could not use them, and listing them may start that very runtime, which holds a lock now.
    if called_by_sycl():
        raise Refusal(Code.DEVICE_NOT_FOUND, "SYCL needs SPIR-V, which the platform does not take")
    client.answer_list([word(each.handle) for each in of_type(kinds)], room, out, count)


def clGetDeviceInfo(device: int, query: int, room: int, out: int, size: int) -> None:
    client.answer(_answers(DEVICES[device]), query, room, out, size)


def clRetainDevice(device: int) -> None:
    DEVICES[device]


clReleaseDevice = clRetainDeviceEXT = clReleaseDeviceEXT = clRetainDevice


def clUnloadPlatformCompiler(platform: int = 0) -> None:
    check_platform(platform)  # the compiler's own process ends when it is idle


clUnloadCompiler = clUnloadPlatformCompiler


def _versioned(names: Iterable[tuple[str, int, int]]) -> bytes:
    """Pack an array of `cl_name_version`."""
    return b"".join(
        uint(major << 22 | minor << 12) + name.encode().ljust(64, b"\0")
        for name, major, minor in names
    )


@cache
def _answers(device: Device) -> dict[int, Answer]:
    """Describe a device. Where anydev knows no limit, it gives the least that OpenCL allows."""
    runtime, limits = device.runtime, device.limits
    floats = _INF_NAN | _TO_NEAREST | (_DENORMALS | _FMA | _EXACT_DIVIDE) * device.is_native

    def width(extension: str) -> Answer:
        return lambda: uint(extension in device.extensions)

    def atomics() -> int:
        optional = {"order_acq_rel": _ACQUIRE_RELEASE, "order_seq_cst": _SEQUENTIAL}
        optional["scope_device"] = _DEVICE
        present = (bit for name, bit in optional.items() if device.has(f"atomic_{name}"))
        return _RELAXED | _WORK_GROUP | sum(present)

    def languages() -> bytes:
        versions = [(1, 0), (1, 1), (1, 2), *[(3, 0)] * (device.features is not None)]
        return _versioned(("OpenCL C", *version) for version in versions)

    def sub_groups() -> bytes:
        return uint(limits.max_threads // device.sub_group_size if device.has("subgroups") else 0)

    # The compiler fills vectors with work-items, so scalar code is best.
    scalars = (*range(0x1006, 0x100B), *range(0x1036, 0x103B))
    return {
        0x1000: word(device.type),
        0x1001: uint(0),  # VENDOR_ID
        0x1002: uint(limits.compute_units or 1),
        0x1003: uint(3),  # MAX_WORK_ITEM_DIMENSIONS
        0x1004: word(limits.max_threads),
        0x1005: words(limits.max_block),
        **dict.fromkeys(scalars, uint(1)),  # the PREFERRED_ and NATIVE_VECTOR_WIDTHs
        **dict.fromkeys((0x100B, 0x103B), width("cl_khr_fp64")),
        **dict.fromkeys((0x1034, 0x103C), width("cl_khr_fp16")),
        0x100C: uint(0),  # MAX_CLOCK_FREQUENCY, which anydev does not know
        0x100D: uint(64),  # ADDRESS_BITS
        0x1010: word(limits.max_allocation),
        0x1017: word(1024),  # MAX_PARAMETER_SIZE
        0x1019: uint(8 * device.alignment),
        0x101A: uint(device.alignment),
        0x101B: word(floats),
        0x101C: uint(0),  # GLOBAL_MEM_CACHE_TYPE; anydev knows nothing of caches
        0x101D: uint(0),  # GLOBAL_MEM_CACHELINE_SIZE
        0x101E: word(0),  # GLOBAL_MEM_CACHE_SIZE
        0x101F: lambda: word(runtime.memory_stats().total or limits.max_allocation),
        0x1020: word(limits.max_allocation if device.is_native else 2**16),  # of a constant buffer
        0x1021: uint(128 if device.is_native else 8),  # MAX_CONSTANT_ARGS
        0x1022: uint(2 if device.type == CPU else 1),  # LOCAL_MEM_TYPE: global, or dedicated
        0x1023: word(limits.max_static_shared or limits.max_shared),  # clients size arrays by it
        0x1024: uint(False),  # ERROR_CORRECTION_SUPPORT
        0x1025: word(1 if device.type == CPU else 1000),  # PROFILING_TIMER_RESOLUTION
        0x1026: uint(True),  # ENDIAN_LITTLE
        0x1027: uint(True),  # AVAILABLE
        0x1028: uint(True),  # COMPILER_AVAILABLE
        0x1029: word(1),  # EXECUTION_CAPABILITIES: no native kernels
        0x102A: word(OUT_OF_ORDER | PROFILING),
        0x102B: text(f"{runtime.target}: {runtime.name}"),
        # With the maker's name here, clients would use the extensions and quirks of its driver.
        0x102C: text("anydev"),  # VENDOR
        0x102D: text(anydev.__version__),  # DRIVER_VERSION
        0x102E: text("FULL_PROFILE"),
        0x102F: text(f"OpenCL 3.0 anydev {runtime.target}"),
        0x1030: lambda: text(" ".join(device.extensions)),
        0x1031: word(PLATFORM.handle),
        0x1032: lambda: word((floats & ~_EXACT_DIVIDE) * ("cl_khr_fp64" in device.extensions)),
        0x1033: lambda: word((_INF_NAN | _TO_NEAREST) * ("cl_khr_fp16" in device.extensions)),
        0x1035: lambda: uint(device.shares_memory),
        0x103D: text("OpenCL C 1.2 "),
        0x103E: lambda: uint(device.links),
        0x103F: text(""),  # BUILT_IN_KERNELS
        0x1042: word(0),  # PARENT_DEVICE
        0x1043: uint(0),  # PARTITION_MAX_SUB_DEVICES
        **dict.fromkeys((0x1044, 0x1045), word(0)),  # PARTITION_PROPERTIES, _AFFINITY_DOMAIN
        0x1046: b"",  # PARTITION_TYPE
        0x1047: uint(1),  # REFERENCE_COUNT
        0x1048: uint(True),  # PREFERRED_INTEROP_USER_SYNC
        0x1049: word(2**20),  # PRINTF_BUFFER_SIZE
        0x104D: lambda: word(2**16 * device.has("program_scope_global_variables")),
        0x1054: word(0),  # GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE
        **dict.fromkeys((0x104E, 0x1053, 0x1070), word(0)),  # no queues on the device, and no SVM
        **dict.fromkeys((*range(0x104F, 0x1053), *range(0x1055, 0x1058), 0x1071), uint(0)),  # pipes
        **dict.fromkeys(range(0x1058, 0x105B), uint(0)),  # atomics need their natural alignment
        0x105B: text(""),  # IL_VERSION
        0x105C: sub_groups,
        0x105D: uint(False),  # SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS
        0x105E: uint(3 << 22),  # NUMERIC_VERSION
        0x1060: lambda: _versioned((name, 1, 0) for name in device.extensions),
        **dict.fromkeys((0x1061, 0x1062), b""),  # no ILs, and no built-in kernels
        0x1063: lambda: word(atomics()),
        0x1064: lambda: word(atomics() | _ACQUIRE_RELEASE),  # for fences
        0x1065: uint(False),  # NON_UNIFORM_WORK_GROUP_SUPPORT
        0x1066: languages,
        0x1067: word(device.block_multiple),
        0x1068: lambda: uint(device.has("work_group_collective_functions")),
        0x1069: lambda: uint(device.has("generic_address_space")),
        0x106F: lambda: _versioned((name, 3, 0) for name in device.features or ()),
        0x1072: text("v0000-01-01-00"),  # LATEST_CONFORMANCE_VERSION_PASSED: none
        **_image_answers(device),
    }


def _image_answers(device: Device) -> dict[int, Answer]:
    limits, present = device.limits, device.has_images
    sides = *limits.max_image2d, *limits.max_image3d
    return {
        0x100E: uint(128 * present),  # MAX_READ_IMAGE_ARGS
        0x100F: uint(8 * present),  # MAX_WRITE_IMAGE_ARGS
        **dict(zip(range(0x1011, 0x1016), map(word, sides), strict=True)),
        0x1016: uint(present),
        0x1018: uint(16 * present),  # MAX_SAMPLERS
        0x1040: word(0),  # IMAGE_MAX_BUFFER_SIZE; no image can be made of a buffer
        0x1041: word(min(limits.max_image1d_array[1], limits.max_image2d_array[2])),
        **dict.fromkeys((0x104A, 0x104B), uint(0)),  # the alignments for an image of a buffer
        0x104C: lambda: uint(8 * device.has("read_write_images")),
    }
