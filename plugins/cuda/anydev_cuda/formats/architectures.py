"""Which GPUs run the code that was built for an `sm_NN`, `sm_NNa` or `sm_NNf`."""

from __future__ import annotations

import re
from typing import NamedTuple

_TARGET = re.compile(rb"//[^\n]*|/\*.*?(?:\*/|\Z)|\.target\s+sm_(\d{1,4})([af]?)", re.DOTALL)
# CUDA 13 renamed this GPU, and reads PTX for either name. It is not of sm_100's family.
_OLD_THOR, _THOR = 101, 110


class Architecture(NamedTuple):
    """What a cubin or PTX was built for.

    Attributes:
        kind: `cubin` or `ptx`.
        sm: The NN of `sm_NN`.
        suffix: `a` for code with one architecture's own instructions, `f` for one family's.
    """

    kind: str
    sm: int
    suffix: str = ""

    def __str__(self) -> str:
        return f"sm_{self.sm}{self.suffix}"

    def runs_on(self, sm: int) -> bool:
        """Tell whether a GPU runs the code."""
        if (self.kind, self.sm, sm) == ("ptx", _OLD_THOR, _THOR):
            return True
        if self.suffix == "a":
            return sm == self.sm
        if self.suffix == "f" or self.kind == "cubin":
            return sm >= self.sm and _family(sm) == _family(self.sm)
        return sm >= self.sm

    def runs_from(self, oldest: int) -> bool:
        """Tell whether some GPU from `oldest` on runs the code."""
        return self.runs_on(max(oldest, self.sm))


def of_ptx(text: bytes) -> Architecture | None:
    """Read the `.target` directive."""
    targets = (match for match in _TARGET.finditer(text) if match[1])
    return next((Architecture("ptx", int(it[1]), it[2].decode()) for it in targets), None)


def _family(sm: int) -> int:
    return sm if sm == _OLD_THOR else sm // 10
