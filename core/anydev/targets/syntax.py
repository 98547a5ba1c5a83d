"""The syntax of target strings. `flags` gives the flags their meaning."""

from __future__ import annotations

import re
import reprlib
from dataclasses import dataclass
from typing import Literal

from anydev.errors import TargetError
from anydev.names import publish

FLAG = re.compile(r"[a-z0-9_]+")
_LONGEST = 4096
_GRAMMAR = (
    "A target is flags joined by '-', then an optional ':index', with ',' between alternatives, "
    "as in 'cuda-fp64:1,host'."
)


@dataclass(frozen=True)
class Alternative:
    """One comma-separated part of a target."""

    flags: tuple[str, ...]
    index: int | Literal["local"] | None = None

    def __str__(self) -> str:
        return "-".join(self.flags) + ("" if self.index is None else f":{self.index}")


@dataclass(frozen=True, init=False, repr=False)
class Target:
    """A string that picks a device, with its syntax checked. It works wherever the string does.

    It is immutable and hashable, and `str` gives its canonical text. Whether its flags exist is
    not checked until `anydev.device` gets it.

    Args:
        text: Flags joined by `-`, then an optional `:index`, with `,` between alternatives. Case
            and surrounding spaces do not matter.

    Raises:
        TargetError: The text is malformed.

    Examples:
        >>> anydev.Target("CUDA-fp64:1, host")
        Target('cuda-fp64:1,host')
    """

    _text: str

    def __init__(self, text: str | Target) -> None:
        object.__setattr__(self, "_text", ",".join(map(str, alternatives(text))))

    @classmethod
    def parse(cls, text: str | Target) -> Target:
        """Check the syntax of a target string, as `Target(text)` does.

        Args:
            text: The target. Whether its flags exist is not checked.

        Returns:
            The target, in canonical form.

        Raises:
            TargetError: The text is malformed.
        """
        return cls(text)

    def __reduce__(self) -> tuple[type[Target], tuple[str]]:
        return Target, (self._text,)

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"Target({self._text!r})"


def alternatives(target: str | Target) -> tuple[Alternative, ...]:
    """Take a target apart, or raise `TargetError`."""
    text = str(target) if isinstance(target, Target) else target
    if not isinstance(text, str):
        raise TargetError(f"a target is a string, not {type(text).__name__}. {_GRAMMAR}")
    if len(text) > _LONGEST:
        raise TargetError(f"a target has at most {_LONGEST} characters, not {len(text)}")
    try:
        return tuple(map(_alternative, text.lower().split(",")))
    except ValueError as error:
        raise TargetError(f"bad target {reprlib.repr(text)}: {error}. {_GRAMMAR}") from None


def _alternative(text: str) -> Alternative:
    head, colon, index = (part.strip() for part in text.partition(":"))
    flags = tuple(dict.fromkeys(flag.strip() for flag in head.split("-")))
    for flag in flags:
        if not FLAG.fullmatch(flag):
            raise ValueError(
                f"the flag {reprlib.repr(flag)} may have only letters, digits and '_'"
                if flag
                else "a flag is missing"
            )
    if not colon:
        return Alternative(flags)
    if index == "local":
        return Alternative(flags, "local")
    if not re.fullmatch(r"[0-9]{1,9}", index):
        raise ValueError(f"the index {reprlib.repr(index)} must be a number from 0, or 'local'")
    return Alternative(flags, int(index))


publish("anydev", Target)
