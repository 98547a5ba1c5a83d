"""The compiler's one error of its own."""

from anydev.plugin import CompileError


class Refusal(CompileError):
    """The source would crash or hang any compiler, so no driver may try it either."""
