"""What `host-sanitize`, Oclgrind and compute-sanitizer find in the kernels of tests/sanitizer.

python benchmarks/checkers.py [--tool NAME ...] [--save FILE] [--merge FILE ...] [PATTERN]

A tool that is neither here nor in a merged file is left out. Oclgrind gets the OpenCL C and
compute-sanitizer the CUDA C++. Any report counts as a find, whatever it says.
"""

from __future__ import annotations

import argparse
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import checker_tools
from checker_tools import TOOLS, Result
from checker_worker import Trial, trials
from sanitizer.records import Fault

Results = Mapping[str, Mapping[str, Result]]
_LANGUAGES = {"opencl-c": "OpenCL C", "cuda": "CUDA C++"}
_ROLES = {
    "needed": "mutants without a needed barrier",
    "twin": "false reports: mended twins",
    "correct": "false reports: correct kernels",
    "spare": "false reports: mutants without a spare barrier",
}


def verdict(result: Result) -> str:
    """Say "reported", "clean", or why no pass of the tool came to an end."""
    if result["reports"]:
        return "reported"
    if "wrong" in result["outcomes"]:
        return "wrong result"
    return "clean" if "ran" in result["outcomes"] else result["outcomes"][0]


def rows(trials: Sequence[Trial]) -> Iterator[tuple[str, list[Trial]]]:
    faulty = [trial for trial in trials if trial.role == "faulty"]
    for fault in Fault:
        yield fault.title, [trial for trial in faulty if trial.case.fault is fault]
    yield "**all faulty kernels**", faulty
    for role, title in _ROLES.items():
        yield title, [trial for trial in trials if trial.role == role]


def table(trials: Sequence[Trial], results: Results) -> Iterator[str]:
    """Count each tool's reports, out of the trials that it can compile."""
    columns = [
        (tool.name, language)
        for language in _LANGUAGES
        for tool in TOOLS
        if tool.name in results and language in tool.languages
    ]
    yield f"| | {' | '.join(f'{name}, {_LANGUAGES[language]}' for name, language in columns)} |"
    yield "|---" * (1 + len(columns)) + "|"
    for title, its in rows(trials):
        cells = []
        for name, language in columns:
            ids = [t.id for t in its if t.language == language and t.id in results[name]]
            verdicts = [v for i in ids if (v := verdict(results[name][i])) != "refused"]
            cells.append(f"{verdicts.count('reported')} of {len(verdicts)}" if verdicts else "")
        if its:
            yield f"| {title} | {' | '.join(cells)} |"


def differences(trials: Sequence[Trial], results: Results) -> Iterator[str]:
    """List every trial that some tool gets wrong, and so all on which two differ."""
    yield f"| trial | should be | {' | '.join(results)} |"
    yield "|---" * (2 + len(results)) + "|"
    for trial in trials:
        right = "reported" if trial.is_faulty else "clean"
        cells = [verdict(its[trial.id]) if trial.id in its else "" for its in results.values()]
        if set(cells) - {"", right}:
            yield f"| {trial.id} | {right} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pattern", nargs="?", default="", help="picks trials by their names")
    parser.add_argument("--tool", action="append", choices=[tool.name for tool in TOOLS])
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--save", type=Path, help="write the results as JSON")
    parser.add_argument("--log", type=Path, help="write all that the tools print")
    parser.add_argument(
        "--merge", type=Path, action="append", default=[], help="take a tool's results from there"
    )
    args = parser.parse_args()
    chosen = [trial for trial in trials() if re.search(args.pattern, trial.id)]
    if not chosen:
        parser.error(f"no trial's name matches {args.pattern!r}")
    results, logs = {}, []
    for file in args.merge:
        results.update(json.loads(file.read_text()))
    for tool in TOOLS:
        if tool.name in results or (args.tool and tool.name not in args.tool):
            continue
        if not tool.is_here():
            print(f"({tool.name} is not here, so its columns are left out)")
            continue
        print(f"Running {tool.name} {tool.version()}", flush=True)
        results[tool.name], log = checker_tools.run(tool, chosen, args.jobs)
        logs.append(log)
    if args.save:
        args.save.write_text(json.dumps(results) + "\n")
    if args.log:
        args.log.write_text("".join(logs))
    print("", *table(chosen, results), "", *differences(chosen, results), sep="\n")


if __name__ == "__main__":
    main()
