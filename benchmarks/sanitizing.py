"""What `host-sanitize` costs: its time beside `host` and Oclgrind, and its memory.

python benchmarks/sanitizing.py [--part PART ...] [--rounds N] [KERNEL ...]

The parts are `host`, `oclgrind`, `memory` and `growth`. The last two have kernels of their own.
"""

from __future__ import annotations

import argparse
import functools
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from harness import Row, medians, parse, timed
from portable import KERNELS, geometric_mean
from problems import GROUP, Problem, problems, shuffling, small_problems
from run import line

import anydev

_TARGET, _ROUNDS = "host-sanitize", 3
_BUFFER_BYTES = 2**24


class Footprint(NamedTuple):
    """A launch of a kernel of footprints.cl on two buffers, whose first gets `result` at [1]."""

    name: str
    dtype: str
    result: int


FOOTPRINTS = [
    *(
        Footprint(name, dtype, result)
        for name, result in {"copy": 1, "in_place": 1, "red_black": 2}.items()
        for dtype in ("float32", "uint8")
    ),
    Footprint("one_group", "float32", 1),
    Footprint("last_group", "float32", 1),
    Footprint("many_tickets", "float32", 1),
    Footprint("many_tickets", "uint8", 1),
    Footprint("many_locks", "float32", 2),
    Footprint("tree_refit", "float32", 1),
]


def run(only: Collection[str] = (), rounds: int = _ROUNDS) -> Iterator[Row]:
    for part in PARTS.values():
        yield from part(only, rounds)


def beside_host(only: Collection[str], rounds: int) -> Iterator[Row]:
    """At the sizes of the other benchmarks, where `host` takes milliseconds."""
    every = {problem.name: problem for problem in problems(gpu=False)}
    in_cuda = [problem.in_cuda() for problem in every.values()]
    for language, its in (("", every.values()), (", CUDA C++", in_cuda)):
        rows = []
        for problem in _picked(its, only):
            rows.append(_against_host(problem, language, rounds))
            yield rows[-1]
        if len(rows) > 1:
            mean = geometric_mean(rows, "host", 30)
            yield replace(mean, work=mean.work + language)
    for problem in _picked([shuffling(every["reduction"])], only):
        yield _against_host(problem, ", CUDA C++", rounds)


def _against_host(problem: Problem, language: str, rounds: int) -> Row:
    times = medians({target: _prepare(target, problem) for target in (_TARGET, "host")}, rounds)
    return Row(problem.name + language, _TARGET, "host", *times.values())


def beside_oclgrind(only: Collection[str], rounds: int) -> Iterator[Row]:
    """At sizes that Oclgrind finishes. It runs in a process of its own, once for each kernel."""
    if not shutil.which("oclgrind"):
        print("(Oclgrind is not installed, so its rows are left out)")
        return
    rows = []
    for problem in _picked(small_problems(), only):
        theirs = _in_child(["oclgrind", "--data-races"], _oclgrind_seconds, problem.name)
        ours = medians({"ours": _prepare(_TARGET, problem)}, rounds)["ours"]
        rows.append(Row(problem.name, _TARGET, "Oclgrind --data-races", ours, theirs))
        yield rows[-1]
    if len(rows) > 1:
        yield geometric_mean(rows, rows[0].peer, 0.1)


def memory(only: Collection[str], rounds: int) -> Iterator[Row]:
    """The peak of resident memory beyond the buffers, each in a new process."""
    for each in _picked(FOOTPRINTS, only):
        extra = _in_child([], _extra_bytes, *each)
        work = f"extra memory, {each.name}, {each.dtype}"
        yield Row(work, _TARGET, "the buffers", extra, 2 * _BUFFER_BYTES, 10, "bytes")


def growth(only: Collection[str], rounds: int) -> Iterator[Row]:
    for each in _picked(FOOTPRINTS, only):
        sizes = {"ten times": 10 * 2**21, "once": 2**21}
        turns = {name: functools.partial(_touch, each, nbytes) for name, nbytes in sizes.items()}
        work = f"ten times the data, {each.name}, {each.dtype}"
        yield Row(work, _TARGET, "2 MiB buffers", *medians(turns, rounds).values())


PARTS = {"host": beside_host, "oclgrind": beside_oclgrind, "memory": memory, "growth": growth}


def _picked(things: Iterable[Any], only: Collection[str]) -> list[Any]:
    return [thing for thing in things if not only or thing.name in only]


def _prepare(target: str, problem: Problem) -> Callable[[], float]:
    """Return a function that times one launch. The first also checks its result."""
    dev = anydev.device(target)
    kernel = dev.load(KERNELS / (problem.file + problem.suffix))[problem.name]
    args = [dev.upload(a) if isinstance(a, np.ndarray) else a for a in problem.args]
    checked = False

    def launch() -> None:
        kernel(*args, size=problem.size, block=problem.block, shared=problem.shared)
        dev.sync()

    def measure() -> float:
        nonlocal checked
        if checked and target == "host":
            launch()  # Its threads have gone to sleep, and its data has left the caches.
        else:
            time.sleep(0.01)  # The last contender's threads may still be spinning.
        seconds = timed(launch)()
        if not checked and not problem.is_right(args[0].numpy()):
            raise AssertionError(f"{problem.name} gives a wrong result on {target}")
        checked = True
        return seconds

    return measure


def _touch(footprint: Footprint, nbytes: int) -> float:
    """Launch on two new buffers of this size, and return the seconds that the launch took."""
    name, dtype, result = footprint
    dev, n = anydev.device(_TARGET), nbytes // np.dtype(dtype).itemsize
    defines = {"T": {"float32": "float", "uint8": "uchar"}[dtype]}
    kernel = dev.load(KERNELS / "footprints.cl", defines=defines)[name]
    first, second, done = dev.empty(n, dtype), dev.zeros(n, dtype), dev.zeros(2, "int32")
    second.fill(0)  # so that its pages are resident
    if name not in ("copy", "one_group", "last_group", "many_tickets", "tree_refit"):
        first.fill(1)
    size, block = (1024, 1024) if name == "one_group" else (n, GROUP)
    dev.sync()
    seconds = timed(lambda: (kernel(first, second, done, n, size=size, block=block), dev.sync()))()
    if first[1].numpy() != result:
        raise AssertionError(f"{name} gives a wrong result")
    return seconds


def _in_child(wrapper: list[str], function: Callable[..., float], *args: object) -> float:
    call = f"import sanitizing; print(sanitizing.{function.__name__}(*{args!r}))"
    command = [*wrapper, sys.executable, "-c", call]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parent)
    if done.returncode or "data race" in done.stderr:
        raise RuntimeError(f"{function.__name__}{args} failed:\n{done.stderr[-2000:]}")
    return float(json.loads(done.stdout))


def _oclgrind_seconds(name: str) -> float:
    return _prepare("opencl:0", *_picked(small_problems(), [name]))()


def _extra_bytes(name: str, dtype: str, result: int) -> float:
    def resident(field: str) -> int:
        return 1024 * int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])

    footprint = Footprint(name, dtype, result)
    _touch(footprint, 4096)  # This compiles, and starts the threads.
    before = resident("VmRSS")
    _touch(footprint, _BUFFER_BYTES)
    return resident("VmHWM") - before - 2 * _BUFFER_BYTES


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kernels", nargs="*", metavar="KERNEL")
    parser.add_argument("--part", action="append", choices=PARTS, help="default: all")
    parser.add_argument("--rounds", type=int, default=_ROUNDS)
    parser.set_defaults(target=None)
    args = parse(parser, _names)
    for part in args.part or PARTS:
        for row in PARTS[part](args.kernels, args.rounds):
            print(line(row), flush=True)


def _names() -> list[str]:
    names = [each.name for each in (*small_problems(), *FOOTPRINTS)]
    return [*dict.fromkeys(names), "shuffle_reduction"]


if __name__ == "__main__":
    main()
