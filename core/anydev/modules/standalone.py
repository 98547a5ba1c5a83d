"""Makes `Module.binary` of `wgsl-2`, whose data does not describe its own kernels, and reads it.

That data is a JSON object. The description goes in front, as one more key that no loader sees.
"""

from __future__ import annotations

import json
from dataclasses import replace

from anydev.modules import formats, serialization
from anydev.plugin.code import Code


def write(code: Code) -> bytes:
    """Return bytes that `Device.load` takes back as this code."""
    if code.format != formats.DESCRIBED_IN_FRONT:
        return code.data
    record = serialization.write_code(replace(code, log="", dependencies=()))
    return json.dumps({code.format: record, **json.loads(code.data)}).encode()


def read(code: Code, name: str) -> Code:
    """Undo `write`, given a `Code` that has only the bytes."""
    if code.format != formats.DESCRIBED_IN_FRONT or formats.by_magic(code.data) != code.format:
        return code
    with serialization.reading(name):
        contents = json.loads(code.data)
        record = contents.pop(code.format)
        described = serialization.read_code(record, json.dumps(contents).encode())
    return replace(described, format=code.format, path=code.path)
