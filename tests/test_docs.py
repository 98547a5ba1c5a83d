"""The README and the manual say what the code does: their Python runs, and no list has a gap."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import anydev

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
BLOCK = re.compile(
    r"^(?: *<!-- needs: (?P<needs>.+?) -->\s*\n)?(?P<indent> *)```python\n(?P<code>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)


def needs_gpu(block):
    return re.search("cuda|nvidia|gpu", (block["needs"] or "").replace("webgpu", "")) is not None


def script(text, runs):
    """Keep the blocks that `runs` accepts on their own lines, so that a traceback fits the page."""
    lines = []
    for block in filter(runs, BLOCK.finditer(text)):
        lines += [""] * (text.count("\n", 0, block.start("code")) - len(lines))
        lines += textwrap.dedent(block["code"]).splitlines()
    return "\n".join(lines) + "\n"


def run(page, runs, folder):
    # In a process of its own, since pages register plugins and release devices.
    path = folder / f"page_{page.stem}.py"
    path.write_text(script(page.read_text(encoding="utf-8"), runs), encoding="utf-8")
    done = subprocess.run([sys.executable, path], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, f"{page}:\n{done.stdout}\n{done.stderr}"


def pages_with(wanted):
    return [
        pytest.param(page, id=str(page.relative_to(ROOT)))
        for page in PAGES
        if any(map(wanted, BLOCK.finditer(page.read_text(encoding="utf-8"))))
    ]


@pytest.mark.parametrize("page", pages_with(lambda block: not needs_gpu(block)))
def test_page_runs(page, tmp_path):
    """`make setup` installs every other backend, so only what needs a GPU may be left out."""
    run(page, lambda block: not needs_gpu(block), tmp_path)


@pytest.mark.gpu
@pytest.mark.parametrize("page", pages_with(needs_gpu))
def test_page_runs_on_a_gpu(page, tmp_path):
    assert anydev.devices("cuda")
    run(page, lambda block: not block["needs"] or anydev.devices(block["needs"]), tmp_path)


def test_blocks_keep_their_lines_and_their_needs():
    text = "Intro\n```python\na = 1\n```\n<!-- needs: cuda -->\n```python\nb = 2\n```\n"
    text += "- item\n\n  ```python\n  c = 3\n  ```\n```sh\nls\n```\n"
    lines = script(text, lambda block: not needs_gpu(block)).splitlines()
    assert {n: line for n, line in enumerate(lines, 1) if line} == {3: "a = 1", 12: "c = 3"}
