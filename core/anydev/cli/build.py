"""`anydev build`: compile kernels ahead of time into a bundle."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from anydev.cli import compile_options
from anydev.cli.table import render
from anydev.errors import ArgumentError
from anydev.modules import building, bundles, inputs


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="the kernels, and any per-backend versions of them"
    )
    parser.add_argument(
        "-t",
        "--target",
        action="append",
        required=True,
        help="a backend and the flags that a device must meet, such as cuda-sm_80; repeat it",
    )
    parser.add_argument("-o", "--output", help="the bundle (default: the first FILE, as .anydev)")
    compile_options.configure(parser)


def run(args: argparse.Namespace) -> int:
    """Build every variant, then write the bundle."""
    output = args.output or os.path.splitext(args.files[0])[0] + ".anydev"
    if os.path.realpath(output) in map(os.path.realpath, args.files):
        raise ArgumentError(f"the bundle would overwrite {output}; choose another with -o")
    keywords = compile_options.keywords(args)
    declared = keywords.pop("signatures")
    variants = building.build(args.files, args.target, inputs.settings(**keywords), declared)
    for log in dict.fromkeys(b.code.log.strip() for v in variants for b in v.builds):
        if log:
            print(log, file=sys.stderr)
    _warn_of_differences(variants)
    data = bundles.write(variants)
    Path(output).write_bytes(data)
    print(contents(variants))
    print(f"Wrote {output} ({len(data):,} bytes)")
    return 0


def contents(variants: Sequence[bundles.Variant]) -> str:
    """Lay out a row for each build of each variant."""
    rows = [
        (
            variant.target,
            variant.origin,
            code.format,
            code.arch or "any",
            f"{len(code.data):,}",
            "?" if code.kernels is None else ", ".join(kernel.name for kernel in code.kernels),
        )
        for variant in variants
        for code in (build.code for build in variant.builds)
    ]
    return render(("variant", "from", "format", "for", "bytes", "kernels"), rows)


def _warn_of_differences(variants: Sequence[bundles.Variant]) -> None:
    known = {
        variant.target: {kernel.name for kernel in kernels}
        for variant in variants
        if (kernels := variant.builds[0].code.kernels) is not None
    }
    everything = set().union(*known.values())
    for target, names in known.items():
        if missing := ", ".join(sorted(everything - names)):
            print(f"anydev: warning: the {target} variant lacks {missing}", file=sys.stderr)
