"""Decodes source text and normalises it: no byte-order mark, LF line ends, a final newline."""

from __future__ import annotations

import codecs
import json
import re
from typing import Any


def _as_latin_1(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("latin-1"), error.end


# Not "replace", which would change the value of a literal in a file that was saved as Latin-1.
codecs.register_error("anydev-latin-1", _as_latin_1)


def decode(data: bytes) -> str | None:
    """Decode UTF-8, UTF-16, UTF-32 or Latin-1, or return None if the bytes are not text."""
    text = data.decode(json.detect_encoding(data), "anydev-latin-1")
    text = text.replace("\ufeff", "").rstrip("\0\x1a")  # byte-order marks; C and DOS terminators
    # CR CR LF is what one conversion too many makes of CR LF.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return None if re.search(r"[\x00-\x06]", text) else text.removesuffix("\n") + "\n"
