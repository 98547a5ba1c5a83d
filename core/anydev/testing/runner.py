"""Selects the suite's tests, runs them and decides their outcomes."""

from __future__ import annotations

import difflib
import importlib
import os
import subprocess
import sys
import time
import traceback
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

import anydev
from anydev.testing import checks
from anydev.testing.expect import Unsupported
from anydev.testing.report import Outcome, Report, Result
from anydev.testing.rig import Rig

Test = Callable[[Rig], None]

_CHECKS = Path(checks.__file__).parent


def all_tests() -> dict[str, Test]:
    """Gather every test by its name, `capability.test`, in running order."""
    tests = {}
    for capability in checks.CAPABILITIES:
        module = importlib.import_module(f"{checks.__name__}.{capability}")
        for name, function in vars(module).items():
            if name.startswith("check_"):
                tests[f"{capability}.{name.removeprefix('check_')}"] = function
    return tests


def choose(only: Sequence[str], skip: Sequence[str], large: bool) -> dict[str, Test]:
    """Pick tests by capability, name or glob. The large ones run only when asked for."""
    tests = all_tests()
    wanted = _matching(only, tests) if only else set(tests)
    unwanted = _matching(skip, tests)
    if not large and not any(pattern.startswith("large") for pattern in only):
        unwanted |= _matching(["large"], tests)
    return {name: test for name, test in tests.items() if name in wanted - unwanted}


def _matching(patterns: Sequence[str], tests: Mapping[str, Test]) -> set[str]:
    matched = set()
    for pattern in patterns:
        glob = f"{pattern}.*" if pattern in checks.CAPABILITIES else pattern
        names = {name for name in tests if fnmatchcase(name, glob)}
        if not names:
            near = difflib.get_close_matches(pattern, [*checks.CAPABILITIES, *tests], 1)
            hint = f"did you mean {near[0]!r}? " if near else ""
            raise anydev.ArgumentError(
                f"no test matches {pattern!r}; {hint}`anydev conformance --list` names them all"
            )
        matched |= names
    return matched


def run(
    target: str,
    *,
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    require: Sequence[str] = (),
    large: bool = False,
    other: str | None = None,
    peers: Sequence[str] = (),
    manifest: str | os.PathLike[str] | None = None,
    starting: Callable[[str], None] | None = None,
) -> Report:
    """Run the conformance suite on one device, in this process.

    Some tests release the device, which ends every buffer, stream and module that you hold on it.

    Args:
        target: The device to test.
        only: Capabilities, test names or globs to run. Default: all.
        skip: Capabilities, test names or globs to leave out.
        require: Capabilities, test names or globs for which unsupported counts as failed.
        large: Include the tests that allocate several GiB.
        other: The second device, for copies between devices. Default: the CPU backend.
        peers: Array libraries with a `from_dlpack` to exchange memory with, by import name.
        manifest: A `suite.toml` to use in place of the one in the backend's package.
        starting: Called with each test's name before it runs.

    Returns:
        The outcome of each test. A test that fails raises nothing, so check `Report.ok`.

    Raises:
        TargetError: No device matches `target` or `other`, or both name the same device.
        ArgumentError: A name or glob matches no test, or the manifest is missing or malformed.
        UnsupportedError: Python runs with `-O`, which removes the suite's assertions.
    """
    if not __debug__:
        raise anydev.UnsupportedError("the suite needs assert statements: run Python without -O")
    tests = choose(_as_list(only), _as_list(skip), large)
    required = _matching(_as_list(require), all_tests())
    dev = anydev.device(target)
    rig = Rig(dev, None if manifest is None else Path(manifest).resolve(), other, _as_list(peers))
    _matching([known.test for known in rig.manifest.expected_failures], all_tests())
    if other:
        _ = rig.other  # a wrong target is the caller's mistake, not a failure of each test
    results = []
    for name, test in tests.items():
        if starting:
            starting(name)
        result = _attempt(name, test, rig, name in required)
        results.append(_apply_expected_failures(result, rig))
    return Report(f"{dev.target}: {dev.name}", tuple(results))


def _as_list(words: Sequence[str]) -> Sequence[str]:
    """Accept one string in place of a list of them."""
    return [words] if isinstance(words, str) else words


def _attempt(name: str, test: Test, rig: Rig, required: bool) -> Result:
    rig.rng = np.random.default_rng(zlib.crc32(name.encode()))
    start = time.perf_counter()
    result = Result(name, Outcome.PASSED)
    try:
        try:
            test(rig)
        finally:
            rig.dev.sync()  # so that failed work is blamed on the test that queued it
    except Unsupported as missing:
        if required:
            result = Result(name, Outcome.FAILED, f"required, but {missing}")
        else:
            result = Result(name, Outcome.UNSUPPORTED, str(missing))
    except Exception as error:
        result = Result(name, Outcome.FAILED, _explain(error), traceback.format_exc())
    return replace(result, seconds=time.perf_counter() - start)


def _explain(error: Exception) -> str:
    """Say what went wrong, and at which line of the test."""
    kind = "" if isinstance(error, AssertionError) else f"{type(error).__name__}: "
    lines = [f"{kind}{error}".strip()]
    frames = traceback.extract_tb(error.__traceback__)
    for frame in [frame for frame in frames if Path(frame.filename).parent == _CHECKS][-1:]:
        lines.append(f"{Path(frame.filename).name}:{frame.lineno}: {frame.line}")
    return "\n".join(filter(None, lines))


def _apply_expected_failures(result: Result, rig: Rig) -> Result:
    """Excuse a failure that the manifest lists, and fail a pass that it lists."""
    for known in rig.manifest.expected_failures:
        if known.covers(result.test, rig.dev):
            if result.outcome is Outcome.FAILED:
                return replace(
                    result, outcome=Outcome.EXPECTED_FAILURE, reason=known.reason, traceback=""
                )
            if result.outcome is Outcome.PASSED:
                reason = f"passed, but {rig.manifest_path} expects it to fail: {known.reason}"
                return replace(result, outcome=Outcome.FAILED, reason=reason)
    return result


def conformance_test(
    target: str, *options: str, env: Mapping[str, str] | None = None
) -> Callable[[Any], None]:
    """Make a pytest test that runs the conformance suite on one device.

    The suite gets a process of its own, since it releases the device and a faulty backend may
    crash.

    Args:
        target: The device to test.
        *options: Arguments for `anydev conformance`, such as `"--require", "textures"`.
        env: Environment variables to add for that process.

    Returns:
        A test function, to assign to a name that starts with `test_`. It prints the suite's table,
        and fails if the suite fails or the device is missing.
    """

    def test_conformance(capsys: Any) -> None:
        done = subprocess.run(
            [sys.executable, "-m", "anydev", "conformance", target, "--tracebacks", *options],
            env={**os.environ, "PYTHONIOENCODING": "utf-8:backslashreplace", **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            raise AssertionError(f"the suite ended with status {done.returncode}\n{done.stdout}")
        with capsys.disabled():
            print(f"\n{done.stdout}")

    return test_conformance
