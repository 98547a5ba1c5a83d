"""Run some of the corpus's trials on one target, as the program that a checker watches.

python benchmarks/checker_worker.py TARGET OPTIONS TRIAL ...

It prints `@@ TRIAL start` before each and `@@ TRIAL OUTCOME` after it.
"""

from __future__ import annotations

import hashlib
import re
import sys
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from sanitizer.trials import Trial, trials

import anydev


def suffix(trial: Trial) -> str:
    """Tell the versions of a kernel apart, for a checker whose reports come late."""
    return "_" + hashlib.sha256(f"{trial.role == 'faulty'}{trial.text}".encode()).hexdigest()[:8]


def run(trial: Trial, dev: anydev.Device, args: list[Any], options: str) -> str:
    text = re.sub(r"((?:kernel|__global__) void \w+)\(", rf"\1{suffix(trial)}(", trial.text)
    try:
        module = trial.compile(dev, text, options)
    except anydev.Error as error:
        print(error)
        return "refused"
    try:
        trial.case.launch(module, args, suffix(trial))
        dev.sync()
        return "ran" if trial.is_faulty or trial.case.is_right(args[0].numpy()) else "wrong"
    except anydev.Error as error:
        print(f"{type(error).__name__}: {' '.join(str(error).split())}")
        return "raised"


def drain(dev: anydev.Device) -> None:
    """Get a launch's reports out of racecheck, which prints them only at the next launch."""
    dev.compile("__global__ void nothing() {}", "cuda")["nothing"](grid=1, block=1)
    dev.sync()
    time.sleep(0.02)  # Another process prints them.


def main(target: str, options: str, *ids: str) -> None:
    known, dev = {trial.id: trial for trial in trials()}, anydev.device(target)
    held = []  # A checker may take a buffer that is used again for one that has been written.
    for name in ids:
        print(f"\n@@ {name} start", flush=True)
        held.append(known[name].case.arguments(dev))
        outcome = run(known[name], dev, held[-1], options)
        if outcome != "raised" and "gpu" in dev.features:
            drain(dev)
        print(f"\n@@ {name} {outcome}", flush=True)
        if outcome == "raised" and "gpu" in dev.features:
            break  # The fault has lost the device.


if __name__ == "__main__":
    main(*sys.argv[1:])
