"""A MkDocs hook that writes the authors' reference from the docstrings in `anydev.plugin`."""

from __future__ import annotations

import ast
import dataclasses
import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import anydev.plugin
from anydev.plugin import code, devices, hookspecs, work


def _signature(function: ast.FunctionDef) -> str:
    """Spell a function's head, with one parameter a line if it is long."""
    parameters = [ast.unparse(arg) for arg in function.args.args if arg.arg != "self"]
    returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    line = f"{function.name}({', '.join(parameters)}){returns}"
    if len(line) <= 88:
        return line
    return "\n".join([f"{function.name}(", *(f"    {each}," for each in parameters), f"){returns}"])


def _function(function: ast.FunctionDef) -> Iterator[str]:
    yield f"### `{function.name}`"
    yield f"```text\n{_signature(function)}\n```"
    yield ast.get_docstring(function) or ""


def hooks_page() -> Iterator[str]:
    """Yield the paragraphs of the hook reference. Its sections are the source's comments."""
    source = inspect.getsource(hookspecs)
    tree = ast.parse(source)
    yield "# Hook reference"
    yield f"This is version {hookspecs.API_VERSION}. [Records](records.md) has the types."
    yield ast.get_docstring(tree) or ""
    headings = {
        number: [f"## {line[2:]}"]
        for number, line in enumerate(source.splitlines(), 1)
        if line.startswith("# ")
    }
    hooks = {
        node.lineno: list(_function(node))
        for node in tree.body
        if isinstance(node, ast.FunctionDef)
    }
    for _, paragraphs in sorted((headings | hooks).items()):
        yield from paragraphs


def _default(field: dataclasses.Field[Any]) -> str:
    if field.default_factory is not dataclasses.MISSING:
        return f"`{field.default_factory()!r}`"
    if dataclasses.is_dataclass(field.default):
        return f"`{type(field.default).__name__}()`"
    return "" if field.default is dataclasses.MISSING else f"`{field.default!r}`"


def _record(node: ast.ClassDef) -> Iterator[str]:
    record = getattr(anydev.plugin, node.name)
    summary, _, attributes = (ast.get_docstring(node) or "").partition("Attributes:\n")
    entries = re.findall(r"^(\w+): (.*(?:\n .*)*)", textwrap.dedent(attributes), re.MULTILINE)
    meanings = {name: " ".join(text.split()) for name, text in entries}
    yield f"### `{node.name}`"
    yield summary.strip()
    if dataclasses.is_dataclass(record):
        rows = [["field", "type", "default", "meaning"], ["---"] * 4]
        for field in dataclasses.fields(record):
            kind = f"`{field.type}`".replace("|", "\\|")
            rows.append([f"`{field.name}`", kind, _default(field), meanings.get(field.name, "")])
        yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
    for member in node.body:
        if isinstance(member, ast.FunctionDef):
            head = " ".join(_signature(member).split())
            if isinstance(inspect.getattr_static(record, member.name), property):
                head = head.replace("() ->", ":")
            yield f"`{head}`. {ast.get_docstring(member)}"


def records_page() -> Iterator[str]:
    """Yield the paragraphs of the reference for everything else that `anydev.plugin` exports."""
    yield "# Records"
    yield "What crosses the [hooks](hooks.md). Import each from `anydev.plugin`."
    for module in (devices, work, code):
        tree = ast.parse(inspect.getsource(module))
        yield f"## {(ast.get_docstring(tree) or '').splitlines()[0].rstrip('.')}"
        for node, following in zip(tree.body, [*tree.body[1:], None], strict=True):
            if isinstance(node, ast.ClassDef) and node.name in anydev.plugin.__all__:
                yield from _record(node)
            elif isinstance(node, ast.AnnAssign) and isinstance(following, ast.Expr) and node.value:
                yield f"### `{ast.unparse(node.target)}`"
                yield f"`{ast.unparse(node.value)}`. {ast.literal_eval(following.value)}"
    yield "## Services"
    for name in anydev.plugin.__all__:
        if inspect.isfunction(function := getattr(anydev.plugin, name)):
            (node,) = ast.parse(inspect.getsource(function)).body
            assert isinstance(node, ast.FunctionDef)
            yield from _function(node)


def pages() -> dict[str, str]:
    """Return the text of each generated page, by its path in the manual."""
    made = {"hooks": hooks_page(), "records": records_page()}
    return {f"authors/{name}.md": "\n\n".join(text) + "\n" for name, text in made.items()}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the pages to the site."""
    for path, text in pages().items():
        files.append(File.generated(config, path, content=text))
    return files
