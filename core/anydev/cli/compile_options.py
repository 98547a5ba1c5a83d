"""The command-line form of the keywords that `compile` and `load` take."""

from __future__ import annotations

import argparse
from typing import Any

from anydev.errors import ArgumentError


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    group = parser.add_argument_group("compile options (each may be repeated)")
    for flags, metavar, summary in (
        (("-D", "--define"), "NAME[=VALUE]", "define a macro"),
        (("-I", "--include-dir"), "FOLDER", "search a folder for headers"),
        (("--option",), "WORD", "pass a word to the compiler: --option=-cl-fast-relaxed-math"),
        (("--name",), "EXPRESSION", "instantiate a C++ template: 'scale<float>'"),
        (("--signature",), "NAME=PARAMETERS", "declare parameters: 'scale=float* y, float a'"),
    ):
        group.add_argument(*flags, action="append", default=[], metavar=metavar, help=summary)
    group.add_argument("--no-optimize", action="store_true", help="leave the code unoptimised")


def keywords(args: argparse.Namespace) -> dict[str, Any]:
    """Return the options as keywords."""
    for signature in args.signature:
        if "=" not in signature:
            raise ArgumentError(f"--signature takes NAME=PARAMETERS, not {signature!r}")
    return {
        "defines": dict(word.split("=", 1) if "=" in word else (word, 1) for word in args.define),
        "include_dirs": args.include_dir,
        "options": args.option,
        "names": args.name,
        "signatures": dict(word.split("=", 1) for word in args.signature),
        "optimize": not args.no_optimize,
    }
