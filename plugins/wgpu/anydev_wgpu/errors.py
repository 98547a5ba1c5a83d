"""Turns wgpu's errors into anydev's."""

from __future__ import annotations

import re

from anydev.plugin import DeviceLostError, Error, LaunchError, OutOfMemoryError
from anydev_wgpu.formats.model import Shader

_PREAMBLE = re.compile(r"\A\s*Validation Error\s*Caused by:\s*In wgpu\w+(, label = '.*')?\s*")
_LOST = re.compile(r"(?i)\bdevice (is |was )?lost\b")
_PLACE = re.compile(r"┌─ \w+:(\d+):(\d+)")
_MOST_ERRORS = 20
_GUTTER = re.compile(r"^( *\d+)(?= │)", re.MULTILINE)
_GLSL_ERROR = re.compile(r"Error \{ kind: (.*?), meta: Span \{ start: (\d+), end: \d+ \} \}")


def reason(error: BaseException) -> str:
    """Return wgpu's message without its preamble."""
    return _PREAMBLE.sub("", str(getattr(error, "message", error))).strip()


def is_loss(error: Exception) -> bool:
    """Tell whether wgpu has lost the device. It has no class of error for that."""
    return bool(_LOST.search(reason(error)))


def translate(error: Exception) -> Error:
    """Return the anydev error for a failure of queued work."""
    if isinstance(error, Error):
        return error
    text = reason(error)
    result: Error
    if is_loss(error):
        result = DeviceLostError(
            f"wgpu: {text}. The driver was reset, as after a kernel that runs too long, or the "
            "device was removed or destroyed. Start a new process."
        )
    elif isinstance(error, MemoryError) or re.search("(?i)out of memory|not enough memory", text):
        result = OutOfMemoryError(f"wgpu: {text or type(error).__name__}")
    else:
        result = LaunchError(f"wgpu: {text or type(error).__name__}")
    result.__cause__ = error
    return result


def users_line(shader: Shader, line: int) -> int:
    """Return a line's number in the user's file. An inserted one counts as the one before."""
    return line - sum(inserted <= line for inserted in shader.inserted)


def compiler_log(message: str, shader: Shader, name: str) -> str:
    """Put the user's file and lines into the shader compiler's message."""
    if isinstance(shader.code, bytes):
        return message
    code = shader.code.encode()
    if len(places := [found.start() for found in _GLSL_ERROR.finditer(message)]) > _MOST_ERRORS:
        message = message[: places[_MOST_ERRORS]]

    def glsl_error(found: re.Match[str]) -> str:
        before = code[: int(found[2])].decode(errors="replace").split("\n")
        text = code.decode().split("\n")[len(before) - 1]
        place = f"{name}:{users_line(shader, len(before))}:{len(before[-1]) + 1}"
        return f"{place}: error: {found[1]}\n{text}\n"

    if "SUBGROUP_BARRIER" in message and re.search(r"\bbarrier\s*\(", shader.code):
        return (
            f"{name}: error: wgpu's GLSL compiler takes barrier() only on a device with the "
            "`subgroups` flag. Compile the shader to SPIR-V, as with glslangValidator -V"
        )
    message = re.sub(r"\AShader ('\w*' )?", "", message)
    message = _GUTTER.sub(lambda m: str(users_line(shader, int(m[1]))).rjust(len(m[1])), message)
    message = _PLACE.sub(lambda m: f"┌─ {name}:{users_line(shader, int(m[1]))}:{m[2]}", message)
    return _GLSL_ERROR.sub(glsl_error, message).rstrip()
