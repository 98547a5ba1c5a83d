"""`anydev conformance`: run the conformance suite on one device."""

from __future__ import annotations

import argparse
import faulthandler
from functools import partial

import anydev
from anydev.testing import runner

_STDERR = 2  # the descriptor, since sys.stderr may have been replaced by something without one


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add_list = partial(add, action="append", default=[], metavar="TESTS")
    add("target", nargs="?", help="the device to test, such as opencl-gpu")
    add_list("-k", "--only", help="run only this capability, test or glob; may be repeated")
    add_list("--skip", help="leave these out")
    add_list("--require", help="fail if these are unsupported")
    add("--large", action="store_true", help="include the tests that allocate several GiB")
    add("--other", metavar="TARGET", help="the second device for copies (default: the CPU)")
    add_list(
        "--peer", metavar="MODULE",
        help="also exchange memory with this array library; may be repeated",
    )  # fmt: skip
    add("--manifest", metavar="FILE", help="use this suite.toml in place of the backend's")
    add("--tracebacks", action="store_true", help="show a traceback for each failure")
    add("-v", "--verbose", action="store_true", help="name each test as it starts")
    add(
        "--timeout", type=int, default=240, metavar="SECONDS",
        help="give up if one test takes this long; 0 for never (default: %(default)s)",
    )  # fmt: skip
    add("--list", action="store_true", help="name the tests and run none")


def run(args: argparse.Namespace) -> int:
    """Print the table. The status is 1 if a test failed or none passed."""
    if args.list:
        print("\n".join(runner.choose(args.only, args.skip, large=True)))
        return 0
    if args.target is None:
        raise anydev.TargetError("name the device to test; `anydev devices` lists the targets")

    def starting(test: str) -> None:
        if args.verbose:
            print(test, flush=True)
        if args.timeout > 0:
            faulthandler.dump_traceback_later(args.timeout, exit=True, file=_STDERR)

    faulthandler.enable(_STDERR)  # a crash in a driver then names the test
    try:
        report = runner.run(
            args.target,
            only=args.only,
            skip=args.skip,
            require=args.require,
            large=args.large,
            other=args.other,
            peers=args.peer,
            manifest=args.manifest,
            starting=starting,
        )
    finally:
        faulthandler.cancel_dump_traceback_later()
    print(report.render(args.tracebacks))
    return 0 if report.ok else 1
