"""Writes the kernel that calls a user's kernel with fixed values. `folding.py` says how."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from string import Template

from anydev.plugin import Specialization
from anydev_cuda.formats.bodies import only_code
from anydev_cuda.formats.traits import Traits

PREFIX = "anydev_specialized"
"""What the wrapper's symbol starts with, and the name of its file in messages."""

_GRID_CONSTANT = re.compile(rb"\b__grid_constant__\b(?:[\w\s:*]|<[^;{}()]*?>)*?\b(\w+)\s*[,)]")
_BOUNDS = ("maxntid", "minnctapersm", "maxclusterrank")
"""The directive for each argument of `__launch_bounds__`."""
_MOST_THREADS = 1024


class Wrapper:
    """The kernel that is appended to a source, whose files are `texts`.

    The parameters at the positions in `restricted` are `__restrict__`.

    Attributes:
        directives: Those that its PTX must have.
        in_place: The positions of the parameters that seem to be `__grid_constant__`.
    """

    def __init__(
        self,
        wanted: Specialization,
        options: Sequence[str],
        texts: Iterable[bytes],
        restricted: Collection[int],
    ) -> None:
        self._wanted, self.kernel, self._restricted = wanted, wanted.kernel, restricted
        self._parameters = self.kernel.parameters or ()
        self.symbol = "_".join([PREFIX, *re.findall(r"[A-Za-z0-9]+", self.kernel.name)[:4]])
        self.directives = _directives(wanted, options)
        marked = {match[1].decode() for text in texts for match in _grid_constants(text)}
        self.in_place = {at for at, each in enumerate(self._parameters) if each.name in marked}

    def header(self) -> str:
        """Return what must come before the source."""
        return _read("folding.h")

    def text(self, spelling: str, guessed: bool) -> str:
        """Return what must follow it, given an expression for the user's kernel."""
        block, values = self._wanted.block, dict(self._wanted.values)
        statements = [f"anydev_block<{_listed(block)}>();"] if block else []
        statements += (f"anydev_set(anydev_{at}, {{{_listed(it)}}});" for at, it in values.items())
        parameters, arguments = [], []
        for at, each in enumerate(self._parameters):
            passed = f"anydev_kernel::anydev_parameter<{at}>"
            kind, value = f"{passed}::anydev_value", f"anydev_{at}"
            if at in self._restricted:
                kind, value = f"{kind} __restrict", f"+{value}"  # `+` drops the qualifier
            elif at in self.in_place and at not in values and not each.pointer:
                kind = f"const __attribute__((grid_constant)) {passed}::anydev_in_place"
            parameters.append(f"{kind} anydev_{at}")
            arguments.append(f"{passed}::anydev_argument({value})")
        attributes = " ".join(f"__attribute__(({it}))" for it in _attributes(self.directives))
        # A guess is made of names from a symbol, and any of those may be a macro by now.
        words = re.findall(
            r"\b[A-Za-z_]\w*", f"global __restrict {attributes} {spelling * guessed}"
        )
        return Template(_read("folded.h")).substitute(
            file=PREFIX,
            undefs="".join(f"#undef {it}\n" for it in dict.fromkeys(words) if it != "defined"),
            kernel=spelling,
            symbol=self.symbol,
            attributes=attributes,
            parameters=", ".join(parameters),
            statements="\n    ".join(statements),
            arguments=", ".join(arguments),
        )


def with_references(text: bytes) -> bytes:
    """Make each `__grid_constant__` parameter a reference, since a device function would copy it.

    It is an rvalue reference, which no kernel's own parameter can be.
    """
    names = [match.start(1) for match in _grid_constants(text)]
    return b"&&".join(text[start:end] for start, end in pairwise([0, *names, len(text)]))


def _grid_constants(text: bytes) -> Iterable[re.Match[bytes]]:
    return _GRID_CONSTANT.finditer(only_code(text)) if b"__grid_constant__" in text else ()


def _directives(wanted: Specialization, options: Sequence[str]) -> dict[str, list[int]]:
    """Keep the kernel's own limits. If it has none, tell the assembler of the block."""
    own = Traits.of(wanted.kernel).directives
    limited = own.keys() & {"maxntid", "reqntid", "maxnreg", "minnctapersm"}
    threads = math.prod(wanted.block or (0,))
    # Launch bounds would override the option.
    if limited or not 0 < threads <= _MOST_THREADS or "maxrregcount" in " ".join(options):
        return own
    return {**own, "maxntid": [threads]}


def _attributes(directives: dict[str, list[int]]) -> Iterator[str]:
    """Spell directives as attributes. One that is unknown here is then missed in the new PTX."""
    cluster = _listed(directives.get("reqnctapercluster", ()))
    if "maxntid" in directives:
        last = max(at for at, name in enumerate(_BOUNDS) if name in directives)
        bounds = (directives.get(name, [0])[0] for name in _BOUNDS[: last + 1])
        yield f"launch_bounds({_listed(bounds)})"
    if "maxnreg" in directives:
        yield f"maxnreg({_listed(directives['maxnreg'])})"
    if "reqntid" in directives:
        yield f"block_size(({_listed(directives['reqntid'])}){f', ({cluster})' * bool(cluster)})"
    if "explicitcluster" in directives:
        yield f"cluster_dims({cluster})"


def _listed(numbers: Iterable[int]) -> str:
    return ", ".join(map(str, numbers))


def _read(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")
