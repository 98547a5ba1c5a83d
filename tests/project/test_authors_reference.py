"""The authors' pages say what the code does today."""

import re
from pathlib import Path

import anydev.plugin
from anydev.plugin import hookspecs
from anydev.testing.checks import CAPABILITIES

AUTHORS = Path(__file__).parents[2] / "docs/authors"


def test_every_hook_and_record_has_an_entry():
    text = "".join((AUTHORS / page).read_text() for page in ("hooks.md", "records.md"))
    entries = set(re.findall(r"^::: anydev\.plugin\.(?:hookspecs\.)?(\w+)$", text, re.MULTILINE))
    names = {name for name in vars(hookspecs) if name.startswith("anydev_")}
    names |= {name for name in anydev.plugin.__all__ if not name.endswith("Error")}
    assert names - entries == {"API_VERSION", "hookimpl"}
    assert f"This is version {anydev.plugin.API_VERSION}." in text


def test_every_capability_is_described():
    text = (AUTHORS / "conformance.md").read_text()
    assert [name for name in CAPABILITIES if f"| `{name}` |" not in text] == []
