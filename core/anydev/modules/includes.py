"""Finds the files that a source may include, without running a preprocessor.

Drivers do not say what they read, and no compiler says what it looked for and did not find. So the
cache's key covers every file that an include could name, in every folder that could be searched and
in every branch of `#if`. Too many files cost a needless rebuild; too few would run stale code.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from itertools import product

from anydev.modules import text
from anydev.modules.snapshots import PATH_VARIABLES, Snapshot
from anydev.plugin.code import Source
from anydev.plugin.units import translation_units

_GAP = r"(?:[ \t]|/\*.{0,200}?\*/)*"
_INCLUDE = (
    rf"(?:#{_GAP}(?:include_next|include|import|embed)\b|__has_(?:include|embed)\w*{_GAP}\()"
    rf"""{_GAP}(?:"([^"\n]{{1,4096}})"|<([^>\n]{{1,4096}})>|(?=\w))"""
)
_BARE_NAMES = (r"[\w./+-]+", r"[\w./+:\\-]+")
_FOLDER_OPTION = r"(?:-I|-i(?:system|quote|dirafter)|--include-(?:path|directory))=?(.*)"
_FILE_OPTION = r"(?:--?include|-imacros|--pre-include|@)=?(.*)"


def scan(source: Source, files: Snapshot | None = None) -> dict[str, str]:
    """Map each file that `source` may include to its digest. `files` notes all that was tried."""
    found: dict[str, str] = {}
    for unit in translation_units(source):
        found |= _scan_unit(unit.source, files)
    return found


def _scan_unit(source: Source, files: Snapshot | None) -> dict[str, str]:
    forced = list(_option_values(source, _FILE_OPTION))
    if not forced and not any(word in source.data for word in (b"include", b"import", b"embed")):
        return {}
    snapshot = files or Snapshot()
    snapshot.add_search_path()
    folders = search_path(source)
    found: dict[str, str] = {}
    tried: set[str] = set()
    seen: set[tuple[str, str]] = set()
    texts = [source.data.decode(errors="replace")]
    pending = [(texts[0], folders)]
    macros = [*source.options, *(value for _, value in source.defines)]
    computed = False

    def visit(names: Iterable[str], places: list[str]) -> None:
        for path in (os.path.join(place, name) for name in names for place in places):
            if path in tried:
                continue
            tried.add(path)
            if (data := snapshot.read(path)) is None:
                continue
            real = os.path.realpath(path)
            found[real] = _digest(data)
            # Quoted names are relative to the folder that a link lies in, not its target's.
            home = snapshot.resolve(os.path.dirname(path))
            if (real, home) not in seen:
                seen.add((real, home))
                texts.append(text.decode(data) or "")
                pending.append((texts[-1], [home, *folders]))

    visit(forced, folders)
    while pending:
        content, places = pending.pop()
        content = content.replace("\\\n", "")
        names = [quoted or angled for quoted, angled in re.findall(_INCLUDE, content)]
        visit(filter(None, names), places)
        computed = computed or "" in names
        if computed and not pending:
            # `#include MACRO`: any word of any macro or include line could be the file's name.
            lines = re.findall(r"(?m)^[ \t]*#.*", "".join(texts).replace("\\\n", ""))
            joined = "\n".join([*macros, *lines])
            bare = (word for pattern in _BARE_NAMES for word in re.findall(pattern, joined))
            # Windows would search the network for a `//comment`.
            words = {word for word in bare if not re.match(r"[/\\]{2}", word)}
            words.update(re.findall(r'"([^"\n]+)"', joined))
            visit(sorted(words), list({*folders, *(home for _, home in seen)}))
    return found


def unscanned(source: Source, reported: Iterable[str], scanned: Iterable[str]) -> list[str]:
    """List what a compiler reported and `scan` missed, and where each could be shadowed."""
    known = set(scanned)
    missed = [path for path in reported if os.path.realpath(path) not in known]
    folders = [os.path.join(folder, "") for folder in search_path(source)]
    pairs = product(map(os.path.normcase, missed), map(os.path.normcase, folders))
    names = {path[len(top) :] for path, top in pairs if path.startswith(top)}
    return sorted({*missed, *(folder + name for folder in folders for name in names)})


def digest(path: str, files: Snapshot) -> str:
    """Digest a file's content; empty for a file that is absent."""
    data = files.read(path)
    return "" if data is None else _digest(data)


def named_folders(source: Source) -> list[str]:
    """List the folders that a source's settings name for headers."""
    return [*source.include_dirs, *_option_values(source, _FOLDER_OPTION)]


def search_path(source: Source) -> list[str]:
    """List the user's folders that a compiler may search, the working directory included."""
    folders = named_folders(source)
    for variable in PATH_VARIABLES:
        folders += filter(None, os.environ.get(variable, "").split(os.pathsep))
    try:
        return list(dict.fromkeys(map(os.path.abspath, [*folders, os.curdir])))
    except OSError:  # the working directory has been deleted
        return [folder for folder in folders if os.path.isabs(folder)]


def _option_values(source: Source, pattern: str) -> Iterator[str]:
    """Find an option's values, whether joined to it or in the next word."""
    for word, following in zip(source.options, (*source.options[1:], ""), strict=False):
        if match := re.fullmatch(pattern, word):
            yield match[1].strip() or following


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
