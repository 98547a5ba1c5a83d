"""Programs, and their builds."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import anydev
from anydev_icd.errors import Code, Refusal
from anydev_icd.objects import binaries
from anydev_icd.objects.binaries import EXECUTABLE, NONE, OBJECT, Unit
from anydev_icd.objects.contexts import Context
from anydev_icd.objects.devices import Device
from anydev_icd.objects.handles import Counted, Handles

SUCCESS, NOT_BUILT, FAILED = 0, -1, -2
"""The values of `cl_build_status`."""

_REFUSALS = anydev.CompileError, anydev.ModuleError, anydev.ArgumentError, anydev.UnsupportedError
# OpenCL takes a blank source, and anydev would take one word for a file's name.
_ENDING = b"\n\n//\n"

PROGRAMS: Handles[Program] = Handles(Code.INVALID_PROGRAM, "a program")


@dataclass(frozen=True)
class Build:
    """What a program is on one device.

    Attributes:
        kind: Its binary's type.
        units: What it was made of. For the program's own source, `whole_units` may find it later.
        module: What was compiled. Only an executable's has kernels.
    """

    status: int = NOT_BUILT
    options: str = ""
    log: str = ""
    kind: int = NONE
    units: Sequence[Unit] = ()
    module: anydev.Module | None = None

    def whole_units(self) -> Sequence[Unit]:
        """Return its units, or raise `ModuleError` if its headers cannot be copied in."""
        if self.units or self.module is None:
            return self.units
        return [Unit(self.module.source or "", _for_anydev(self.options))]

    def binary(self) -> bytes:
        """Return its binary, which is empty if there is none."""
        try:
            return binaries.write(self.kind, self.whole_units()) if self.kind else b""
        except anydev.ModuleError:
            return b""


class Program(Counted):
    """A program. `kernels` counts its live kernels, which keep it from being built again."""

    handles = PROGRAMS

    def __init__(self, context: Context, source: bytes | None, builds: dict[Device, Build]) -> None:
        self.context, self.source, self.builds = context, source, builds
        self.kernels = 0
        self.binaries: dict[Device, bytes] = {}
        context.retain()

    def destroy(self) -> None:
        self.builds = {}
        self.context.release()

    def executables(self) -> dict[Device, anydev.Module]:
        """Return the module of each device for which it is built."""
        found = {
            device: build.module
            for device, build in self.builds.items()
            if build.module is not None and build.kind == EXECUTABLE
        }
        if not found:
            raise Refusal(Code.INVALID_PROGRAM_EXECUTABLE, "the program has not been built")
        return found

    def binary(self, device: Device) -> bytes:
        """Return a device's binary, which is the same until the next build."""
        if device not in self.binaries:
            self.binaries[device] = self.builds[device].binary()
        return self.binaries[device]

    def make(self, device: Device, kind: int, options: str, folders: Sequence[str] = ()) -> Build:
        """Make an executable, or an object with headers from `folders`, and keep the outcome."""
        units, runtime = self.builds[device].units if self.source is None else (), device.runtime
        includes = b"include" in (self.source or b"")
        try:
            if self.source is not None:
                given = _for_anydev(options) + " -fsyntax-only" * (kind == OBJECT)
                with suppress(FileNotFoundError):  # drivers also search the working directory
                    given += " -I." * bool(includes and os.getcwd())
                module = runtime.compile(self.source + _ENDING, options=given, include_dirs=folders)
            elif len(units) == 1:
                module = runtime.compile(units[0].text, options=units[0].options)
            else:
                module = runtime.compile(binaries.joined(units))
            build = Build(SUCCESS, options, module.log, kind, units, module)
            if kind == OBJECT:  # its headers are about to go
                build = Build(SUCCESS, options, module.log, kind, build.whole_units())
            elif includes:  # they may go before a binary is asked for
                with suppress(anydev.ModuleError):
                    build = replace(build, units=build.whole_units())
        except _REFUSALS as error:
            build = Build(FAILED, options, str(error), NONE, units)
        self.builds[device] = build
        self.binaries.pop(device, None)
        return build


def _for_anydev(options: str) -> str:
    """Rewrite a client's options. To drivers, unlike a shell, a single quote is a plain letter."""
    options = options.replace("-cl-no-subgroup-ifp", "")  # it only waives a guarantee
    return re.sub(r"""\\.|"[^"]*"|(')""", lambda m: "\\'" if m[1] else m[0], options)


def takes_options(device: Device, options: str) -> bool:
    """Tell whether a failed build's options are valid, by compiling nothing with them."""
    try:
        device.runtime.compile(_ENDING, options=_for_anydev(options))
    except _REFUSALS:
        return False
    return True
