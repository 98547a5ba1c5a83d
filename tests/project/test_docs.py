"""The README and the manual say what the code does: their Python runs, and no list has a gap."""

import html
import inspect
import re
import textwrap
from dataclasses import fields
from pathlib import Path

import pytest
from core.api.documented import public
from support.libraries import path_with
from support.scripts import python

import anydev
from anydev.cli import main

ROOT = Path(__file__).parents[2]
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


def run(page, runs, folder, target):
    # In a process of its own, since pages register plugins and release devices.
    path = folder / f"page_{page.stem}.py"
    code = script(page.read_text(encoding="utf-8"), runs)
    path.write_text(code, encoding="utf-8")
    libraries = path_with(*re.findall("^import (torch|jax)$", code, re.MULTILINE))
    python(path, cwd=folder, ANYDEV_TARGET=target, PYTHONPATH=libraries or None)


def pages_with(wanted):
    return [
        pytest.param(page, id=str(page.relative_to(ROOT)))
        for page in PAGES
        if any(map(wanted, BLOCK.finditer(page.read_text(encoding="utf-8"))))
    ]


@pytest.mark.usage
@pytest.mark.parametrize("page", pages_with(lambda block: not needs_gpu(block)))
def test_page_runs(page, tmp_path):
    """`make setup` installs every other backend, so only what needs a GPU may be left out."""
    run(page, lambda block: not needs_gpu(block), tmp_path, "host")


def suits_a_gpu(block):
    return needs_gpu(block) or "anydev.device()" in block["code"]


@pytest.mark.usage
@pytest.mark.gpu
@pytest.mark.parametrize("page", pages_with(suits_a_gpu))
def test_page_runs_on_a_gpu(page, tmp_path):
    assert anydev.devices("cuda")
    run(page, lambda block: not block["needs"] or anydev.devices(block["needs"]), tmp_path, "cuda")


def test_blocks_keep_their_lines_and_their_needs():
    text = "Intro\n```python\na = 1\n```\n<!-- needs: cuda -->\n```python\nb = 2\n```\n"
    text += "- item\n\n  ```python\n  c = 3\n  ```\n```sh\nls\n```\n"
    lines = script(text, lambda block: not needs_gpu(block)).splitlines()
    assert {n: line for n, line in enumerate(lines, 1) if line} == {3: "a = 1", 12: "c = 3"}


def first_column(text):
    """List what is in backticks in the first cell of each table row."""
    return re.findall("`(.+?)`", "".join(re.findall(r"^\| (.*?) \|", text, re.MULTILINE)))


@pytest.mark.usage
def test_the_built_reference_has_every_public_name_and_its_parameters(tmp_path):
    python("-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path, cwd=ROOT)
    page = (tmp_path / "api.html").read_text(encoding="utf-8")
    _, *parts = re.split(r'<h\d id="(anydev\.[\w.]+)"', page)
    texts = (html.unescape(re.sub("<[^>]*>", "", part)) for part in parts[1::2])
    entries = dict(zip(parts[::2], texts, strict=True))

    things = public([anydev, anydev.cache])
    assert {f"anydev.{name}" for name in anydev.__all__} - set(things) == {
        "anydev.cache",
        "anydev.plugin",
    }
    assert set(things) - set(entries) == set()
    assert [name for name in set(entries) - set(things) if not name.endswith("__")] == []
    for name, thing in things.items():
        parameters = inspect.signature(thing).parameters if inspect.isroutine(thing) else ()
        words = {"self", *re.findall(r"\w+", entries[name])}
        assert words >= set(parameters), name
    assert "The device that it is loaded on" in entries["anydev.Module"]  # set in `__init__`


def test_every_error_is_listed_with_its_builtins():
    rows = re.findall(r"^\| `(\w+)` \| (.*?) \|", (DOCS / "errors.md").read_text(), re.MULTILINE)
    errors = [getattr(anydev, name) for name in anydev.__all__ if name.endswith("Error")]
    assert {name: re.findall(r"\w+", bases) for name, bases in rows if name != "fork"} == {
        error.__name__: [base.__name__ for base in error.__bases__[1:]]
        for error in errors
        if error is not anydev.Error
    }


def test_every_setting_and_limit_is_listed():
    sources = [*ROOT.glob("core/anydev/**/*.py"), *ROOT.glob("plugins/*/anydev_*/**/*.py")]
    code = "".join(path.read_text(encoding="utf-8") for path in sources)
    variables = set(re.findall(r'"(ANYDEV_[A-Z_]*[A-Z])"', code))
    limits = {field.name for field in fields(anydev.plugin.Limits)}
    listed = set(first_column((DOCS / "settings.md").read_text()))
    assert listed == variables | limits | {"ANYDEV_BACKEND_<FLAG>"}


def test_every_command_is_listed(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    commands = re.findall(r"^    ([a-z-]+)", capsys.readouterr().out, re.MULTILINE)
    listed = re.findall(r"^\| `anydev ([a-z][a-z-]*)", (DOCS / "cli.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(commands)


def test_every_example_is_listed():
    listed = first_column((DOCS / "examples.md").read_text())
    assert sorted(listed) == sorted(path.name for path in ROOT.glob("examples/*.py"))


@pytest.mark.parametrize("name", ["README.md", "CONTRIBUTING.md"])
def test_links_outside_the_manual_lead_to_files(name):
    links = re.findall(r"\]\((?!https:)([^)#]+)", (ROOT / name).read_text())
    assert links and [link for link in links if not (ROOT / link).exists()] == []
