"""Runs a Python program with anydev as its first OpenCL platform."""

from __future__ import annotations

import argparse
import os
import re
import sys

import anydev
import anydev_icd

_CLIENT_SETTINGS = {
    # OpenCV takes only a GPU unless it is told otherwise.
    "OPENCV_OPENCL_DEVICE": "anydev:ALL:0",
    # Halide would take the device with the most cores.
    "HL_OCL_PLATFORM_NAME": "anydev",
    "HL_GPU_DEVICE": "0",
    # PyOpenCL would ask at a terminal.
    "PYOPENCL_CTX": "anydev:0",
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m anydev_icd",
        usage="%(prog)s [-h] [--target T] [--verbose] (script.py | -m module) [argument ...]",
        description=__doc__,
        allow_abbrev=False,
    )
    parser.add_argument("--target", metavar="T", help="the platform's devices (default: all)")
    parser.add_argument("--verbose", action="store_true", help="say why each failed call failed")
    own, program = _split(sys.argv[1:])
    args = parser.parse_args(own)
    if program in ([], ["-m"]):
        parser.error("give a script, or -m and a module")
    try:
        anydev_icd.enable(args.target)
    except anydev.Error as error:
        sys.exit(f"anydev_icd: {error}")
    for name, value in _CLIENT_SETTINGS.items():
        os.environ.setdefault(name, value)
    if args.verbose:
        os.environ["ANYDEV_ICD_VERBOSE"] = "1"
    # The environment is all that a worker needs. So the program runs just as it would by itself,
    # and may fork workers that use a GPU, whose driver this process has started.
    os.execv(sys.executable, [sys.executable, *_python_options(), *program])


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """Part this command's options from the program and its own."""
    for at, word in enumerate(words):
        is_value = at and words[at - 1] == "--target"
        if not is_value and (word.startswith("-m") or not word.startswith("-")):
            return words[:at], words[at:]
    return words, []


def _python_options() -> list[str]:
    """Return what Python was given before `-m anydev_icd`, which may be written as `-um`."""
    *options, last = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    if not last.startswith("-"):
        last = options.pop() if options else ""
    flags = re.match(r"-[^m]+(?=m)", last)
    return [*options, flags[0]] if flags else options


if __name__ == "__main__":
    main()
