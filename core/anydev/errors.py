"""The error types. Each also derives from the builtin that a caller would catch without us.

Pickles name this module for the types that `anydev` does not export.
"""

from __future__ import annotations

from anydev.names import publish


class Error(Exception):
    """The base class of anydev's errors. Each also derives from the builtins that fit it.

    The message says what was asked and what is allowed. A driver's own error is the `__cause__`.
    """


class TargetError(Error, ValueError):
    """A target is malformed or matches no usable device, or a plugin breaks the hooks' rules."""


class CompileError(Error, RuntimeError):
    """A compiler refused the source. `str` gives the message and then the log.

    Args:
        message: What failed.
        log: The compiler's output.

    Attributes:
        log: The compiler's output, with your own file names and line numbers.
    """

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message, log)
        self.log = log

    def __str__(self) -> str:
        return f"{self.args[0]}\n{self.log}".rstrip()


class ModuleError(Error, RuntimeError, LookupError):
    """A module cannot be read or loaded, or lacks the kernel or variable asked for."""


class ArgumentError(Error, TypeError, ValueError):
    """An argument has the wrong type, shape or value. Nothing was queued."""


class LaunchError(Error, ValueError, RuntimeError):
    """A launch shape is not allowed, or the driver refused or failed queued work."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation does not fit, even with the pool emptied."""


class UnsupportedError(Error, NotImplementedError):
    """The backend lacks the feature, or the call is not allowed while a graph is captured."""


class ReleasedError(Error, RuntimeError):
    """The object was freed or unloaded, or its device was released. Make a new one."""


class DeviceLostError(Error, RuntimeError):
    """The device faulted and is unusable for the rest of the process."""


class IndexingError(ArgumentError, IndexError):
    """An index is out of range. Being an `IndexError`, it also ends iteration over a buffer."""


class ExchangeError(ArgumentError, BufferError):
    """An array cannot be shared. DLPack asks for a `BufferError` here."""


class PluginFault(TargetError):
    """A plugin breaks the hook specifications."""


class ContestedFlag(TargetError):
    """Two packages claim one flag, and the user has not chosen."""


publish("anydev", ArgumentError, CompileError, DeviceLostError, Error, LaunchError, ModuleError)
publish("anydev", OutOfMemoryError, ReleasedError, TargetError, UnsupportedError)
