"""Making, building, compiling and linking programs, and their queries."""

from __future__ import annotations

import ctypes
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from anydev_icd import client
from anydev_icd.calls.contexts import check_callback
from anydev_icd.client import INT, MEMORY, Answer, text, uint, word, words
from anydev_icd.errors import Code, Refusal
from anydev_icd.objects import binaries
from anydev_icd.objects.binaries import EXECUTABLE, LIBRARY, OBJECT
from anydev_icd.objects.contexts import CONTEXTS, OBJECT_CALLBACK
from anydev_icd.objects.devices import DEVICES, Device
from anydev_icd.objects.programs import FAILED, PROGRAMS, SUCCESS, Build, Program, takes_options

_BINARIES = 0x1166
_CREATE_LIBRARY = "-create-library"
# The rest only permit what a linker is free not to do.
_LINK_OPTIONS = f"""
    {_CREATE_LIBRARY} -enable-link-options -cl-denorms-are-zero -cl-no-signed-zeros
    -cl-no-signed-zeroes -cl-unsafe-math-optimizations -cl-finite-math-only -cl-fast-relaxed-math
    -cl-no-subgroup-ifp -cl-kernel-arg-info
""".split()


def clCreateProgramWithSource(handle: int, count: int, strings: int, lengths: int) -> int:
    context = CONTEXTS[handle]
    starts = client.read_some(strings, count, "the source")
    sizes = client.read_words(lengths, count, "the lengths") if lengths else [0] * count
    pieces = [
        # Some clients count the final NUL in the length.
        ctypes.string_at(client.required(start, "a string"), size or -1).rstrip(b"\0")
        for start, size in zip(starts, sizes, strict=True)
    ]
    return Program(context, b"".join(pieces), dict.fromkeys(context.devices, Build())).publish()


def clCreateProgramWithBinary(
    handle: int, count: int, devices: int, lengths: int, addresses: int, statuses: int
) -> int:
    context = CONTEXTS[handle]
    given = client.read_some(devices, count, "the devices")
    chosen = [context.device(each) for each in given]
    sizes = client.read_words(lengths, count, "the lengths")
    starts = client.read_words(addresses, count, "the binaries")
    builds, refusals = {}, []
    for at, (device, start, size) in enumerate(zip(chosen, starts, sizes, strict=True)):
        status = 0
        try:
            client.required(start and size, "a binary or its length")
            kind, units = binaries.read(MEMORY[start : start + size].tobytes())
            builds[device] = Build(kind=kind, units=units)
        except Refusal as refusal:
            refusals.append(refusal)
            status = refusal.code
        if statuses:
            INT.pack_into(MEMORY, statuses + at * INT.size, status)
    if refusals:
        raise refusals[0]
    return Program(context, None, builds).publish()


def clRetainProgram(program: int) -> None:
    PROGRAMS[program].retain()


def clReleaseProgram(program: int) -> None:
    PROGRAMS[program].release()


def _chosen(own: Sequence[Device], count: int, devices: int) -> Sequence[Device]:
    """Read a list of devices, whose default is all that it may hold."""
    chosen = [DEVICES[each] for each in client.read_list(devices, count, "the devices")]
    for device in chosen:
        if device not in own:
            raise Refusal(Code.INVALID_DEVICE, f"the device {device} is not the program's")
    return chosen or own


def _make(
    program: Program, devices: Sequence[Device], kind: int, options: str, notify: int, data: int,
    folders: Sequence[str] = (),
) -> None:  # fmt: skip
    """Do the work of `clBuildProgram` or `clCompileProgram`."""
    check_callback(notify, data)
    if program.kernels:
        raise Refusal(
            Code.INVALID_OPERATION, "the program has kernels, so it cannot be built again"
        )
    builds = {device: program.make(device, kind, options, folders) for device in devices}
    if notify:
        OBJECT_CALLBACK(notify)(program.handle, data)
    for device, build in builds.items():
        if build.status == FAILED:
            codes = Code.BUILD_PROGRAM_FAILURE, Code.INVALID_BUILD_OPTIONS
            if kind == OBJECT:
                codes = Code.COMPILE_PROGRAM_FAILURE, Code.INVALID_COMPILER_OPTIONS
            raise Refusal(codes[bool(options) and not takes_options(device, options)], build.log)


def clBuildProgram(
    handle: int, count: int, devices: int, options: int, notify: int, data: int
) -> None:
    program = PROGRAMS[handle]
    chosen = _chosen([*program.builds], count, devices)
    if program.source is None and not all(program.builds[each].units for each in chosen):
        raise Refusal(Code.INVALID_BINARY, "the program has neither a source nor a binary")
    _make(program, chosen, EXECUTABLE, client.read_text(options), notify, data)


def clCompileProgram(
    handle: int, count: int, devices: int, options: int, headers: int, sources: int, names: int,
    notify: int, data: int,
) -> None:  # fmt: skip
    program = PROGRAMS[handle]
    chosen = _chosen([*program.builds], count, devices)
    texts = [PROGRAMS[each].source for each in client.read_list(sources, headers, "the headers")]
    files = [client.read_text(each) for each in client.read_list(names, headers, "their names")]
    if program.source is None or None in texts:
        raise Refusal(Code.INVALID_OPERATION, "the program or one of its headers has no source")
    with tempfile.TemporaryDirectory(prefix="anydev-") as name:
        top = Path(name).resolve()
        # Deep enough that a header can be called `../name.h`.
        folder = top.joinpath(*["in"] * max((file.count("..") for file in files), default=0))
        folder.mkdir(parents=True, exist_ok=True)
        for file, source in reversed([*zip(files, texts, strict=True)]):  # the first of a name wins
            path = Path(os.path.normpath(folder / file))
            if top not in path.parents or path.is_dir():
                raise Refusal(
                    Code.INVALID_VALUE, f"a header's name is a relative path, not {file!r}"
                )
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(source or b"")
        folders = [str(folder)] if files else []
        _make(program, chosen, OBJECT, client.read_text(options), notify, data, folders)


def clLinkProgram(
    handle: int, count: int, devices: int, given: int, inputs: int, programs: int,
    notify: int, data: int,
) -> int:  # fmt: skip
    context = CONTEXTS[handle]
    chosen, options = _chosen(context.devices, count, devices), client.read_text(given)
    handles = client.read_some(programs, inputs, "the programs")
    parts = [PROGRAMS[each] for each in handles]
    check_callback(notify, data)
    _check_link_options(options)
    builds = {device: _gather(parts, device, options) for device in chosen}
    if not any(build.units for build in builds.values()):
        raise Refusal(Code.INVALID_OPERATION, "the programs have not been compiled")
    program = Program(context, None, builds)
    program.publish()
    for device, build in [*builds.items()]:
        if build.units and _CREATE_LIBRARY not in options.split():
            program.make(device, EXECUTABLE, options)
    if notify:
        OBJECT_CALLBACK(notify)(program.handle, data)
    for build in builds.values():
        if build.status == FAILED:  # the client gets the program all the same, for its log
            raise Refusal(Code.LINK_PROGRAM_FAILURE, build.log, program.handle)
    return program.handle


def _check_link_options(options: str) -> None:
    # PyOpenCL adds its folder of headers to any options, and drivers allow that.
    flags = [word for word in options.split() if word.startswith("-") and word[:2] != "-I"]
    if unknown := [word for word in flags if word not in _LINK_OPTIONS]:
        known = ", ".join(_LINK_OPTIONS)
        raise Refusal(Code.INVALID_LINKER_OPTIONS, f"{unknown[0]} is not one of {known}")


def _gather(parts: Sequence[Program], device: Device, options: str) -> Build:
    """Make a library of some programs' objects and libraries for a device, if they have any."""
    builds = [part.builds.get(device, Build()) for part in parts]
    usable = [build.kind in (OBJECT, LIBRARY) for build in builds]
    if not any(usable):
        return Build()
    if not all(usable):
        cause = f"only some of the programs are compiled objects or libraries for {device}"
        raise Refusal(Code.INVALID_OPERATION, cause)
    return Build(SUCCESS, options, "", LIBRARY, [unit for each in builds for unit in each.units])


def clGetProgramInfo(handle: int, query: int, room: int, out: int, size: int) -> None:
    program = PROGRAMS[handle]
    devices = [*program.builds]

    def names() -> Sequence[str]:
        return next(iter(program.executables().values())).kernels

    def write_binaries() -> bytes:
        """Write the binaries where the client's array points. That array is the answer."""
        if not out or room < 8 * len(devices):
            return words([0] * len(devices))
        starts = client.read_words(out, len(devices), "the array")
        for start, binary in zip(starts, map(program.binary, devices), strict=True):
            if start:
                MEMORY[start : start + len(binary)] = binary
        return words(starts)

    answers: dict[int, Answer] = {
        0x1160: uint(program.references),
        0x1161: word(program.context.handle),
        0x1162: uint(len(devices)),
        0x1163: words(each.handle for each in devices),
        0x1164: lambda: (program.source or b"") + b"\0",
        0x1165: lambda: words(len(program.binary(each)) for each in devices),
        _BINARIES: write_binaries,
        0x1167: lambda: word(len(names())),
        0x1168: lambda: text(";".join(names())),
        0x1169: b"",  # IL
        0x116A: uint(False),  # SCOPE_GLOBAL_CTORS_PRESENT
        0x116B: uint(False),  # SCOPE_GLOBAL_DTORS_PRESENT
    }
    client.answer(answers, query, room, out, size)


def clGetProgramBuildInfo(
    handle: int, device: int, query: int, room: int, out: int, size: int
) -> None:
    if (build := PROGRAMS[handle].builds.get(DEVICES[device])) is None:
        raise Refusal(Code.INVALID_DEVICE, f"the device {DEVICES[device]} is not the program's")
    module = build.module
    answers: dict[int, Answer] = {
        0x1181: INT.pack(build.status),
        0x1182: text(build.options),
        0x1183: text(build.log),
        0x1184: uint(build.kind),
        0x1185: lambda: word(sum(v.nbytes for v in module.globals.values()) if module else 0),
    }
    client.answer(answers, query, room, out, size)
