"""Finds the compiler that turns a language into a format which a device loads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from anydev.errors import CompileError
from anydev.plugin.code import Code, Compiler, Description, Source
from anydev.plugin.devices import EARLIER_FORMATS, PARTIAL_FORMATS, Format
from anydev.registry import discovery, type_limits
from anydev.registry.validation import Plugin


@dataclass(frozen=True)
class Route:
    """How one language becomes one format.

    Attributes:
        format: The format that it produces.
        plugin: Who compiles the source or, if the format is its own language, describes it. None
            where nobody describes it.
        offer: That plugin's offer.
    """

    format: Format
    plugin: Plugin | None = None
    offer: Compiler | None = None

    @property
    def compiles(self) -> bool:
        """False if the backend loads the source as text."""
        return self.offer is not None and bool(self.offer.format)

    def identity(self) -> list[str]:
        """List what this route's output depends on, for the cache's key."""
        tool = [self.plugin.name, self.offer.version()] if self.plugin and self.offer else ["", ""]
        return [*tool, self.format.name, self.format.arch, " ".join(sorted(self.format.features))]

    def compile(self, source: Source) -> Code:
        """Run the compiler."""
        assert self.plugin is not None
        with type_limits.compiling(source.name):
            code: Code = self.plugin.call("compile", source, self.format)
        type_limits.check_types(code.kernels, code.variables)
        return code

    def describe(self, source: Source) -> Description | CompileError | None:
        """Run the describer, if there is one.

        Its `CompileError` is returned, since a driver may know extensions that it does not. A
        source that it refuses as unsafe for any driver raises one.
        """
        if self.plugin is None:
            return None
        with type_limits.compiling(source.name):
            try:
                description: Description | None = self.plugin.call("describe", source, self.format)
            except CompileError as error:
                return error
        if description is not None:
            if description.refusal:
                raise CompileError(description.refusal)
            type_limits.check_types(description.kernels)
        return description


def routes(backend: Plugin, language: str, formats: Iterable[Format]) -> Iterator[Route]:
    """Yield a route to each of `formats` that `language` can reach, in their order.

    A format of calling convention 1 is passed over once its successor has been reached. One that
    carries only part of the language serves only if no other does.
    """
    superseded: set[str | None] = set()
    for format in sorted(formats, key=lambda format: format.name in PARTIAL_FORMATS):
        if format.name in superseded:
            continue
        as_text = format.name == language
        wanted = (language, "" if as_text else format.name)
        for plugin, offer in offers(backend):
            if (offer.language, offer.format) == wanted:
                route = Route(format, plugin, offer)
                break
        else:
            if not as_text:
                continue
            route = Route(format)
        superseded.add(EARLIER_FORMATS.get(format.name))
        if format.name not in PARTIAL_FORMATS:
            superseded |= PARTIAL_FORMATS
        yield route


def accepted(backend: Plugin, formats: Iterable[Format]) -> list[str]:
    """Name every format and language that can end as one of `formats`."""
    names = [format.name for format in formats]
    languages = [offer.language for _, offer in offers(backend) if offer.format in names]
    return list(dict.fromkeys([*languages, *names]))


def refusal(backend: Plugin, formats: Iterable[Format]) -> str:
    """Say what a device takes instead, and name any broken plugin that might have helped."""
    takes = ", ".join(accepted(backend, formats)) or "no code"
    broken = "".join(f"\nNote: {reason}" for reason in discovery.failures.values())
    return f"it takes {takes}{broken}"


def offers(backend: Plugin) -> Iterator[tuple[Plugin, Compiler]]:
    """Yield every offer, the backend's own first."""
    for plugin in (backend, *discovery.plugins()):
        if plugin.has("compilers"):
            for offer in plugin.call("compilers"):
                if offer.backend in ("", backend.name):
                    yield plugin, offer
