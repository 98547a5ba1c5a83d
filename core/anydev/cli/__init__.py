"""The `anydev` command. Each subcommand is a module with `configure` and `run`."""

from __future__ import annotations

import argparse
import importlib
import sys
from collections.abc import Sequence

import anydev
from anydev.system import shell

_COMMANDS = {
    "devices": "list the devices, and why any backend is unusable",
    "demo": "process a picture on each device and check the results",
    "inspect": "print a module's kernels, signatures and resources",
    "build": "compile kernels ahead of time into a bundle",
    "cache": "show or clear the compile cache",
    "conformance": "run the conformance suite on a backend",
    "new-backend": "write a small working backend to start from",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    shell.prepare_output()
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="anydev", description=anydev.__doc__)
    parser.add_argument("--version", action="version", version=f"anydev {anydev.__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            home = "demo.command" if name == "demo" else name.replace("-", "_")
            module = importlib.import_module(f"{__name__}.{home}")
            module.configure(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(words)
    try:
        return int(args.run(args))
    except BrokenPipeError:
        sys.stderr.close()  # the reader left early, as `head` does; say nothing more
        return 1
    except (anydev.Error, OSError) as error:
        print(f"anydev: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
