"""Runs Python in a new process, for tests of start-up, exit, crashes and the environment."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

TESTS = Path(__file__).parents[1]


def python(*arguments, cwd=None, stdin=None, launcher=(), status=0, seconds=280, **variables):
    """Run Python, assert its exit status, and return the `CompletedProcess`.

    Other keywords set environment variables, and None unsets one.
    """
    environment = os.environ | variables
    done = subprocess.run(
        list(map(str, [*launcher, sys.executable, *arguments])),
        cwd=cwd,
        env={name: str(value) for name, value in environment.items() if value is not None},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="backslashreplace",
        timeout=seconds,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def command(*arguments, **settings):
    """Run the `anydev` command, with the keywords of `python`."""
    return python("-m", "anydev", *arguments, **settings)


def run_script(*parts, arguments=(), quiet=True, seconds=120, **settings):
    """Run the parts of a script, each dedented, and return what it printed.

    The script can import from `tests/`. It must succeed and, if `quiet`, write nothing to stderr.
    Other keywords are those of `python`.
    """
    script = "\n".join(map(textwrap.dedent, parts))
    folders = filter(None, [settings.get("PYTHONPATH"), TESTS, os.environ.get("PYTHONPATH")])
    settings["PYTHONPATH"] = os.pathsep.join(map(str, folders))
    done = python("-c", script, *arguments, seconds=seconds, **settings)
    assert not (quiet and done.stderr), done.stdout + done.stderr
    return done.stdout
