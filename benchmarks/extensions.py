"""Times start-up and launches with the C extensions installed, built by zig, and missing."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile

ROUNDS = 25

HIDE = """
import sys

class NotInstalled:
    def find_spec(name, path, target=None):
        if name.startswith("anydev.speedups._"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, NotInstalled)
"""
PROGRAM = """
import json, time
import numpy as np

start = time.perf_counter()
import anydev

dev = anydev.device("host")
kernel = dev.compile("kernel void add(global float* y, float a) { y[0] += a; }")["add"]
y = dev.zeros(1, "float32")
kernel(y, 1.0, size=1)
assert y.numpy()[0] == 1
first, batches = time.perf_counter() - start, []
for _ in range(20):
    start = time.perf_counter()
    for _ in range(100):
        kernel(y, 1.0, size=1)
    dev.sync()
    batches.append((time.perf_counter() - start) / 100)
assert y.numpy()[0] == 2001

from anydev.plugin.extensions import states

print(json.dumps([states["anydev.speedups._launcher"][0], first, sorted(batches)[10]]))
"""
WAYS = {"installed": ("", ""), "built": (HIDE, ""), "off": ("", "python")}


def measure(state: str, cache: str) -> list[float]:
    """Return the seconds from `import anydev` to the first result, and those for each launch."""
    prelude, launcher = WAYS[state]
    env = os.environ | {"ANYDEV_CACHE_DIR": cache, "ANYDEV_LAUNCHER": launcher}
    printed = subprocess.check_output([sys.executable, "-c", prelude + PROGRAM], env=env)
    found, *seconds = json.loads(printed)
    assert found == state, f"the extensions are {found}, not {state}"
    return seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        measure("installed", cache)  # compiles all but the extensions
        print(f"first result while zig builds them: {measure('built', cache)[0]:.2f} s")
        rounds = [[measure(state, cache) for state in WAYS] for _ in range(ROUNDS)]
    for state, runs in zip(WAYS, zip(*rounds, strict=True), strict=True):
        first, launch = map(statistics.median, zip(*runs, strict=True))
        print(f"{state:10} first result {first * 1e3:6.1f} ms, launch {launch * 1e6:6.2f} µs")


if __name__ == "__main__":
    main()
