"""Works around LLVM's PTX printer, which drops the padding of 3-vectors in constant data."""

from __future__ import annotations

import re

from anydev_clc.ir.model import NAME
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import struct

_PIECE = re.compile(rf'(?P<named>%{NAME})|"[^"]*"|<3 x (?P<element>\w+)>(?: <(?P<items>[^>]*)>)?')


def pad_constants(module: Module) -> None:
    """Give each 3-vector in a variable a fourth element, which changes no size or offset."""

    def padded(piece: re.Match[str]) -> str:
        if piece["named"]:  # The code still needs the named struct as it is.
            kind = module.struct(piece["named"])
            return _PIECE.sub(padded, struct(kind.members, kind.packed).text)
        if not (element := piece["element"]):
            return piece[0]
        items = f" <{piece['items']}, {element} zeroinitializer>" if piece["items"] else ""
        return f"<4 x {element}>{items}"

    module.header = re.sub(r"(?m)^@.*", lambda line: _PIECE.sub(padded, line[0]), module.header)
