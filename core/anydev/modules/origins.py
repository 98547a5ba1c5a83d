"""What a module was made from, for using it again or compiling a part of it again."""

from __future__ import annotations

from dataclasses import dataclass, field

from anydev.cache import chain
from anydev.modules.snapshots import Snapshot
from anydev.plugin.code import Compiler, Source
from anydev.registry import compilers


@dataclass
class Origin:
    """What a module was made from, apart from the arguments of `compile` or `load`.

    Attributes:
        compiler: The compiler's offer, and its version at the time.
        entry: The module's key and payload in the cache.
    """

    files: Snapshot = field(default_factory=Snapshot)
    compiler: tuple[Compiler, str] | None = None
    entry: tuple[str, bytes] | None = None

    def reuse(self) -> bool:
        """Tell whether the cache would give the same code now, and if so count that as a hit."""
        return (
            (self.compiler is None or self.compiler[0].version() == self.compiler[1])
            and self.files.is_current()
            and (self.entry is None or chain.hit(*self.entry))
        )


@dataclass(frozen=True)
class Ingredients:
    """All that a module was compiled from, so that a kernel of it can be compiled again.

    Attributes:
        key: The module's key in the cache, which covers the source and the headers that it names.
        files: Digests of the dependencies that the key does not cover.
    """

    source: Source
    route: compilers.Route
    key: str
    files: dict[str, str]

    def digest(self) -> str:
        """Sum up the code."""
        return chain.make_key([self.key, ascii(sorted(self.files.items()))])
