"""The error for a source that no compiler should be given."""

from anydev.plugin import CompileError


class Refusal(CompileError):
    """The source would crash or hang any compiler, so no driver may try it either."""
