"""`anydev new-backend`: write a small working backend to start from."""

from __future__ import annotations

import argparse
from pathlib import Path

from anydev.cli.scaffold import write_backend
from anydev.system import shell


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("name", help="the flag that will select it in a target, such as my_fpga")
    parser.add_argument(
        "--directory", type=Path, default=Path(), metavar="DIR",
        help="where to make the folder anydev-NAME (default: here)",
    )  # fmt: skip


def run(args: argparse.Namespace) -> int:
    """Write the package and say what to do next."""
    folder = write_backend(args.name, args.directory)
    # An absolute path, because pip would take the bare folder name for a package on an index.
    print(f"Wrote {folder}. Install it and run the suite:\n")
    print(f"    pip install -e {shell.quote(str(folder.resolve()))}")
    print(f"    anydev conformance {args.name}")
    return 0
