"""Copies a source's headers into its text, so that a bundle needs no other file."""

from __future__ import annotations

from dataclasses import replace

from anydev.modules import includes, inputs, text
from anydev.plugin.code import Source
from anydev.plugin.inlining import with_headers


def inline(source: Source) -> Source:
    """Return `source` with the user's headers in place of their `#include` lines."""
    data = with_headers(source, includes.search_path(source), _read, inputs.MAX_SOURCE)
    return replace(source, data=data, include_dirs=())


def _read(path: str) -> str | None:
    return text.decode(inputs.read(path, path, inputs.MAX_SOURCE).data)
