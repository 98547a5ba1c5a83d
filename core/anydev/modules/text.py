"""Source text as editors save it, brought to one form: UTF-8, LF line ends, a final newline."""

from __future__ import annotations

import codecs
import re

# UTF-32's little-endian mark starts with UTF-16's, so it goes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def decode(data: bytes) -> str | None:
    """Decode a file's bytes, or return None if they are not text."""
    encoding = _wide_encoding(data)
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError:
        if encoding:
            return None
        # Files are often UTF-8 but for one pasted comment, so only the stray bytes are Latin-1.
        escaped = data.decode(errors="surrogateescape")
        text = escaped.translate({0xDC00 + byte: byte for byte in range(0x80, 0x100)})
    text = tidy(text)
    return None if re.search(r"[\x00-\x06]", text) else text


def tidy(text: str) -> str:
    """Drop byte-order marks and C or DOS terminators, and settle the line ends."""
    text = text.replace("\ufeff", "").rstrip("\0\x1a")
    # CR CR LF is what one conversion too many makes of CR LF.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text if text.endswith("\n") else text + "\n"


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Source starts with ASCII, so without a mark every other byte of UTF-16 is zero.
    even, odd = data[0:4:2], data[1:4:2]
    if odd == b"\0\0" and all(even):
        return "utf-16-le"
    if even == b"\0\0" and all(odd):
        return "utf-16-be"
    return None
