"""Compare launch, allocation and start-up with another commit of anydev, the two taking turns.

python benchmarks/versus.py FOLDER [TARGET ...]

FOLDER holds the other commit, as `pip install --no-deps --target FOLDER` leaves it. Every row is
measured with the C extensions and without them.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

SAXPY = Path(__file__).with_name("overheads") / "saxpy.cl"
BATCH = 200
PROCESSES = 5  # a process's memory layout alone can move a figure by several percent
ROUNDS = 30
CALLS = {
    "queue a launch": "kernel(y, x, 2.0, 1024, cover=1024)",
    "launch and wait": "kernel(y, x, 2.0, 1024, cover=1024); dev.sync()",
    "launch by name": "kernel(named, cover=1024)",
    "launch on NumPy arrays": "kernel(array, x, 2.0, 1024, cover=1024)",
    "bound launch": "bound()",
    "replay a graph": "graph.replay()",
    "allocate and free": "dev.empty(1 << 18, 'float32')",
    "zeros": "dev.zeros(1024, 'float32')",
    "fill": "y.fill(1)",
    "device copy": "anydev.copy(y, x)",
    "upload 4 KiB": "anydev.copy(y, array)",
    "download 4 KiB": "y.numpy()",
}
PREPARE = """
import sys, numpy, anydev
dev = anydev.device(sys.argv[1])
kernel, array = dev.load(sys.argv[2])["saxpy"], numpy.ones(1024, "float32")
x, y = dev.upload(array), dev.upload(array)
kernel(y, x, 2.0, 1024, cover=1024)
assert y.numpy().sum() == 3 * 1024
print(flush=True)
"""
SERVE = f"""{PREPARE}
import timeit
named = dict(zip((parameter.name for parameter in kernel.signature), (y, x, 2.0, 1024)))
bound = kernel.bind(y, x, 2.0, 1024, cover=1024)
with dev.capture() as graph:
    bound()
timers = {{call: timeit.Timer(call, globals=globals()) for call in {list(CALLS.values())}}}
for line in sys.stdin:
    seconds = timers[line.strip()].timeit({BATCH}) / {BATCH}
    dev.sync()
    print(seconds, flush=True)
"""
Start = Callable[[str], "subprocess.Popen[str]"]


def start(environment: dict[str, str], target: str, program: str) -> subprocess.Popen[str]:
    """Run a program, and return once it has its first result."""
    command = [sys.executable, "-c", program, target, str(SAXPY)]
    pipe = subprocess.PIPE
    child = subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True)
    if not child.stdout.readline():
        raise SystemExit(f"the process for {target} failed")
    return child


def first_result(starter: Start) -> float:
    began = time.perf_counter()
    with starter(PREPARE):
        return time.perf_counter() - began


def ask(child: subprocess.Popen[str], call: str) -> float:
    print(call, file=child.stdin, flush=True)
    return float(child.stdout.readline())


def compare(starters: list[Start]) -> Iterator[tuple[str, list[float]]]:
    """Yield each row's name, and each side's median."""
    times: dict[str, list[list[float]]] = {name: [[], []] for name in [*CALLS, "first result"]}
    for _ in range(PROCESSES):
        with ExitStack() as stack:
            children = [stack.enter_context(starter(SERVE)) for starter in starters]
            for name, call in CALLS.items():
                for turn in range(2 * ROUNDS):
                    times[name][turn % 2].append(ask(children[turn % 2], call))
        for turn in range(6):
            times["first result"][turn % 2].append(first_result(starters[turn % 2]))
    for name, sides in times.items():
        yield name, list(map(statistics.median, sides))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("targets", nargs="*", default=["host"])
    args = parser.parse_args()
    path = os.pathsep.join(filter(None, [str(args.folder.resolve()), os.getenv("PYTHONPATH")]))
    print(f"{'work':24}{'target':16}{'launcher':10}{'this, µs':>12}{'other, µs':>12}   ratio")
    with tempfile.TemporaryDirectory() as scratch:
        for target in args.targets:
            for launcher in ("c", "python"):
                this = os.environ | {"ANYDEV_LAUNCHER": launcher, "ANYDEV_CACHE_DIR": scratch}
                this |= {"PYTHONPYCACHEPREFIX": scratch, "PYTHONDONTWRITEBYTECODE": ""}
                starters = [partial(start, e, target) for e in (this, this | {"PYTHONPATH": path})]
                for name, (ours, theirs) in compare(starters):
                    figures = f"{ours * 1e6:12.2f}{theirs * 1e6:12.2f}{ours / theirs:8.2f}"
                    print(f"{name:24}{target:16}{launcher:10}{figures}", flush=True)


if __name__ == "__main__":
    main()
