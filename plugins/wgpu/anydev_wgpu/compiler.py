"""Turns a user's code into a shader that is known to compile, or says what is wrong with it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from anydev.plugin import Code, CompileError, Error, ModuleError, UnsupportedError
from anydev_wgpu import errors, trial
from anydev_wgpu.compiled.format import Contents
from anydev_wgpu.driver import Device
from anydev_wgpu.formats import glsl, limits, opengl, spirv, wgsl
from anydev_wgpu.formats.limits import UnreadableError
from anydev_wgpu.formats.model import Entry, Shader

_LANGUAGES = {"wgsl": (wgsl.prepare, wgsl.read), "glsl": (glsl.prepare, glsl.read)}
# The readers expect valid code, and leave it to wgpu to say what is wrong with the rest.
_READER_ERRORS = (
    UnreadableError, LookupError, ValueError, TypeError, ArithmeticError, AssertionError,
    MemoryError,
)  # fmt: skip
# No device allows more.
_ANY_DEVICE = {
    "max-compute-invocations-per-workgroup": 2048,
    "max-compute-workgroup-storage-size": 256 << 10,
    "max-bind-groups": 8,
    "max-uniform-buffer-binding-size": 2**32,
}

_Trial = Callable[[Shader], None]


def build(device: Device, code: Code, overrides: Mapping[str, str], only: str = "") -> Shader:
    """Read and try the code, or `only` one entry point of it. `overrides` add to its defines."""

    def check_entry(entry: Entry) -> None:
        _check_limits(entry, device.limits, "this device allows")
        for binding in entry.bindings if device.is_opengl else ():
            opengl.check(binding)

    return _read_and_try(code, overrides, only, check_entry, partial(trial.check, device.index))


def check_for_any_device(code: Code) -> None:
    """Read and try the code, refusing only what is wrong with it on every device."""
    _read_and_try(code, {}, "", _check_any_limits, trial.check_for_any_device)


def check_compiled_for_any_device(contents: Contents) -> None:
    """Refuse a compiler's code if one of its kernels needs more than any device has."""
    for info in (text.info for text in contents.kernels):
        try:
            _check_any_limits(
                Entry(info.name, (), info.block or (), info.cooperative, info.shared_bytes)
            )
        except UnreadableError as error:
            raise ModuleError(str(error)) from None


def warning_log(code: Code, shader: Shader) -> str:
    """Write a warning for each setting or directive that is ignored."""
    ignored = list(shader.ignored)
    if code.source and code.source.names:
        ignored.append("names= is ignored: a shader has no templates")
    if code.source and not code.source.optimize:
        ignored.append("optimize=False is ignored: wgpu has no such setting")
    return "\n".join(f"{_name(code)}: warning: {line}" for line in ignored)


def _read_and_try(
    code: Code,
    overrides: Mapping[str, str],
    only: str,
    check_entry: Callable[[Entry], None],
    attempt: _Trial,
) -> Shader:
    if code.source and code.source.options:
        raise UnsupportedError(
            f"{code.format} takes no compiler options, but got {' '.join(code.source.options)}. "
            "Set constants with defines="
        )
    written = Shader(code.data)
    try:
        try:
            with limits.reading():
                limits.check(len(code.data), limits.SOURCE_BYTES, "bytes")
                if code.format in _LANGUAGES:
                    prepare, read = _LANGUAGES[code.format]
                    defines = {**dict(code.source.defines if code.source else ()), **overrides}
                    written = Shader(code.data.decode())
                    written = prepare(code.data.decode(), defines)
                    shader = read(written, defines)
                else:
                    shader = spirv.read(code.data)
                entries = tuple(entry for entry in shader.entries if only in ("", entry.name))
                for entry in entries:
                    check_entry(entry)
        except RecursionError:
            raise _error(code, f"{_name(code)}: error: it is nested too deeply") from None
        except _READER_ERRORS as error:
            raise _explain_reader_error(attempt, code, written, error) from error
        return _run_trial(attempt, replace(shader, entries=entries), written)
    except trial.RefusedError as error:
        raise _error(code, errors.compiler_log(str(error), written, _name(code))) from error


def _run_trial(attempt: _Trial, shader: Shader, written: Shader) -> Shader:
    try:
        attempt(shader)
    except trial.RefusedError as error:
        if isinstance(written.code, str) and written.code != shader.code and not error.fatal:
            attempt(written)  # for a message that quotes the user's own text
        raise
    return shader


def _name(code: Code) -> str:
    return code.source.name if code.source else "<source>"


def _error(code: Code, log: str) -> Error:
    if code.format in _LANGUAGES:
        return CompileError(f"{_name(code)} does not compile as {code.format.upper()}:", log)
    return ModuleError(log)


def _explain_reader_error(attempt: _Trial, code: Code, shader: Shader, error: Exception) -> Error:
    known = isinstance(error, UnreadableError)
    if code.format not in _LANGUAGES:
        return _error(code, str(error) if known else "it is damaged")
    if not getattr(error, "certain", False):
        attempt(shader)  # for wgpu's own message, if it refuses the code too
    line = errors.users_line(shader, getattr(error, "line", 0))
    text = str(error) if known else f"cannot read its declarations ({error!r})"
    return _error(code, f"{_name(code)}{f':{line}' if line else ''}: error: {text}")


def _check_any_limits(entry: Entry) -> None:
    _check_limits(entry, _ANY_DEVICE, "no device allows over")


def _check_limits(entry: Entry, allowed: Mapping[str, int], who: str) -> None:
    """Refuse what wgpu lets through to the driver, or refuses without naming the kernel."""
    threads = math.prod(side for side in entry.block if isinstance(side, int))
    groups = max((binding.group + 1 for binding in entry.bindings), default=0)
    uniform = max((b.type.size for b in entry.bindings if b.kind == "uniform"), default=0)
    for needed, what, limit in (
        (threads, "work-items in a block", "max-compute-invocations-per-workgroup"),
        (
            entry.shared_bytes or 0,
            "bytes of workgroup memory",
            "max-compute-workgroup-storage-size",
        ),
        (groups, "bind groups", "max-bind-groups"),
        (uniform, "bytes in one uniform", "max-uniform-buffer-binding-size"),
    ):
        if needed > allowed[limit]:
            raise UnreadableError(
                f"{entry.name} needs {needed:,} {what}, and {who} {allowed[limit]:,}",
                certain=True,
            )
