"""How to run `host-sanitize`, Oclgrind and compute-sanitizer on trials, and read their reports."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypedDict

import checker_worker
from checker_worker import Trial
from harness import find

_MARK = re.compile(r"^@@ (\S+) (\w+)$", re.M)
_PATIENCE = 30  # seconds with no output, after which a trial counts as hung


class Result(TypedDict):
    """What a tool made of a trial: the first report of each pass, and how each pass ended."""

    reports: list[str]
    outcomes: list[str]


@dataclass(frozen=True)
class Tool:
    """A checker.

    Attributes:
        passes: For each run, the command before Python's, and the compiler's options.
        report: A pattern for the start of a report.
    """

    name: str
    target: str
    languages: tuple[str, ...]
    passes: tuple[tuple[str, str], ...]
    report: str

    @property
    def program(self) -> str:
        return self.passes[0][0].partition(" ")[0]

    def is_here(self) -> bool:
        if self.program and not shutil.which(self.program):
            return False
        return self.program == "oclgrind" or find(self.target) is not None

    def version(self) -> str:
        if not self.program:
            return ""
        text = subprocess.run([self.program, "--version"], capture_output=True, text=True).stdout
        return re.findall(r"(?:Oclgrind|Version) ([\d.]+)", text)[0]


_NVIDIA = "compute-sanitizer --target-processes application-only --print-limit 0 --show-backtrace"
TOOLS = (
    Tool("host-sanitize", "host-sanitize", ("opencl-c", "cuda"), (("", ""),), r"LaunchError: "),
    Tool(
        "Oclgrind",
        "opencl:0",
        ("opencl-c",),
        # Its check of uninitialised values may crash, and its optimiser may remove a fault.
        tuple(
            (f"oclgrind --max-errors 1000000 --num-threads 1 {check}", options)
            for check in ("--data-races", "--uninitialized")
            for options in ("", "-cl-opt-disable")
        ),
        r"\S+ data race|Uninitialized|Controlflow depends|Invalid "
        r"|Work-group divergence|Work-item finished",
    ),
    Tool(
        "compute-sanitizer",
        "cuda",
        ("cuda",),
        tuple(
            (f"{_NVIDIA} device --tool {check}", options)
            for check in ("racecheck", "initcheck", "synccheck", "memcheck --padding 1024")
            for options in ("-lineinfo", "-G")
        ),
        r"=+ (?:\w+: Race reported|Uninitialized|Barrier error|Invalid |Out-of-range)",
    ),
)


def run(tool: Tool, trials: Sequence[Trial], jobs: int) -> tuple[dict[str, Result], str]:
    """Return each trial's result, and all that the tool printed."""
    ours = [trial for trial in trials if trial.language in tool.languages]
    shares = max(jobs // len(tool.passes), 1)
    texts = list(dict.fromkeys(trial.text for trial in ours))
    work = [
        (command, options, [t.id for t in ours if t.text in texts[share::shares]])
        for command, options in tool.passes
        for share in range(shares)
    ]
    with ThreadPoolExecutor(jobs) as pool:
        logs = list(pool.map(lambda each: "".join(_attempts(tool.target, *each)), work))
    results = {trial.id: Result(reports=[], outcomes=[]) for trial in ours}
    for log in logs:
        for name, outcome in _MARK.findall(log):
            if outcome != "start":
                results[name]["outcomes"].append(outcome)
        for name, report in _first_reports(tool, ours, log).items():
            results[name]["reports"].append(report)
    return results, "".join(logs)


def _attempts(target: str, command: str, options: str, ids: list[str]) -> Iterator[str]:
    """Run trials in a worker, and in another after each that ends it. Yields what they print."""
    worker = [*command.split(), sys.executable, checker_worker.__file__, target, options]
    while ids:
        log, hung = _output([*worker, *ids])
        if not (marks := _MARK.findall(log)):
            raise RuntimeError(f"`{' '.join(worker)}` ran no trial:\n{log[-2000:]}")
        last, outcome = marks[-1]
        yield log + (f"\n@@ {last} {'hung' if hung else 'crashed'}\n" if outcome == "start" else "")
        ids = ids[ids.index(last) + 1 :]


def _output(command: list[str]) -> tuple[str, bool]:
    """Return what a command prints, and whether it fell silent and had to be ended."""
    with tempfile.TemporaryFile("a+", errors="replace") as file:
        child = subprocess.Popen(command, stdout=file, stderr=file, start_new_session=True)
        size, heard = 0, time.monotonic()
        try:
            while child.poll() is None and time.monotonic() - heard < _PATIENCE:
                time.sleep(0.05)
                if (now := os.fstat(file.fileno()).st_size) != size:
                    size, heard = now, time.monotonic()
        finally:
            if hung := child.poll() is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
                child.wait()
        file.seek(0)
        return file.read(), hung


def _first_reports(tool: Tool, trials: Sequence[Trial], log: str) -> dict[str, str]:
    """A report belongs to the kernel that it names, or else to the trial that was running."""
    owners = {trial.case.name + checker_worker.suffix(trial): trial.id for trial in trials}
    reports: dict[str, str] = {}
    current = ""
    for piece in re.split(rf"^(?=@@ |{tool.report})", log, flags=re.M):
        if mark := _MARK.match(piece):
            current = mark[1]
        elif re.match(tool.report, piece):
            named = (owners[word] for word in re.findall(r"\w+", piece) if word in owners)
            reports.setdefault(next(named, current), piece.partition("\n")[0].strip("= "))
    return reports
