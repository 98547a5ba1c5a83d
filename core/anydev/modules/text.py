"""Source text as editors save it, brought to one form: UTF-8, LF line ends, a final newline."""

from __future__ import annotations

import json
import re


def decode(data: bytes) -> str | None:
    """Decode UTF-8, UTF-16 or UTF-32, or return None if the bytes are not text.

    A byte of another encoding becomes U+FFFD, which does no harm in a comment.
    """
    text = data.decode(json.detect_encoding(data), "replace")
    text = text.replace("\ufeff", "").rstrip("\0\x1a")  # byte-order marks; C and DOS terminators
    # CR CR LF is what one conversion too many makes of CR LF.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return None if re.search(r"[\x00-\x06]", text) else text.removesuffix("\n") + "\n"
