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

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from sanitizer.trials import Trial, trials

import anydev


def suffix(trial: Trial) -> str:
    """Tell the versions of a kernel apart, for a checker whose reports come late."""
    return "_" + hashlib.sha256(f"{trial.role == 'faulty'}{trial.text}".encode()).hexdigest()[:8]


# A checker may take a buffer that is used again for one that has been written, and racecheck
# crashes if a module is unloaded before its reports are out.
_HELD: list[object] = []
_HARMLESS = "local_races-reverse-cuda-twin"


def run(trial: Trial, dev: anydev.Device, options: str) -> str:
    text = re.sub(r"((?:kernel|__global__) void \w+)\(", rf"\1{suffix(trial)}(", trial.text)
    try:
        module = trial.compile(dev, text, options)
    except anydev.Error as error:
        print(error)
        return "refused"
    args = trial.case.arguments(dev)
    _HELD.append((module, args))
    try:
        trial.case.launch(module, args, suffix(trial))
        dev.sync()
        return "ran" if trial.is_faulty or trial.case.is_right(args[0].numpy()) else "wrong"
    except anydev.Error as error:
        print(f"{type(error).__name__}: {' '.join(str(error).split())}")
        return "raised"


def main(target: str, options: str, *ids: str) -> None:
    known, dev = {trial.id: trial for trial in trials()}, anydev.device(target)
    on_gpu = "gpu" in dev.features
    for name in ids:
        print(f"\n@@ {name} start", flush=True)
        outcome = run(known[name], dev, options)
        if on_gpu and outcome != "raised":
            # racecheck prints a launch's reports during the next trial, and from another process.
            run(known[_HARMLESS], dev, options)
            time.sleep(0.02)
        print(f"\n@@ {name} {outcome}", flush=True)
        if on_gpu and outcome == "raised":
            break  # The fault has lost the device.


if __name__ == "__main__":
    main(*sys.argv[1:])
