"""Every launch that a checker is tried on: faulty kernels, twins, correct kernels and mutants."""

from __future__ import annotations

import runpy
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sanitizer import sources
from sanitizer.cases import TOPICS
from sanitizer.records import Case, Topic

import anydev

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
# The benchmarks' barriers that are not needed, counted from 0 in each kernel and its functions.
_SPARE = {("column_fft", 2)}  # In the first pass, each work-item reads only what it loaded.


@dataclass(frozen=True)
class Trial:
    """One launch of one text.

    Attributes:
        role: "faulty", "twin", "correct", or for a mutant "needed" or "spare".
        lines: The lines that a report must name; for a mutant, the line that was deleted.
    """

    topic: Topic
    case: Case
    language: str
    role: str
    text: str
    lines: tuple[int, ...] = ()

    @property
    def id(self) -> str:
        version = f"without_line_{self.lines[0]}" if self.is_mutant else self.role
        return f"{self.topic.path.stem}-{self.case.name}-{self.language}-{version}"

    @property
    def is_mutant(self) -> bool:
        return self.role in ("needed", "spare")

    @property
    def is_faulty(self) -> bool:
        return self.role in ("faulty", "needed")

    def compile(self, dev: anydev.Device, text: str = "", options: str = "") -> anydev.Module:
        """Compile its text or an edit of it, into a module with variables of its own."""
        options = f"{self.topic.options} {options} -DMENDED={int(self.role != 'faulty')}"
        return dev.compile(text or self.text, self.language, options=options)

    def run(self, dev: anydev.Device) -> anydev.Buffer:
        args = self.case.arguments(dev)
        self.case.launch(self.compile(dev), args)
        dev.sync()
        return args[0]


def trials() -> Iterator[Trial]:
    for topic in (*TOPICS, *_benchmark_topics()):
        text = topic.path.read_text()
        if topic.path.suffix == ".cu":
            yield from _of_text(topic, "cuda", text)
            continue
        yield from _of_text(topic, "opencl-c", text)
        if topic.portable:
            yield from _of_text(topic, "cuda", sources.in_cuda(text))


def _of_text(topic: Topic, language: str, text: str) -> Iterator[Trial]:
    lines = {case.name: sources.lines_of(text, case.name) for case in topic.cases}
    for case in topic.cases:
        if case.fault:
            marked = tuple(n for n, line in lines[case.name].items() if line.endswith("// fault"))
            yield Trial(topic, case, language, "faulty", text, marked)
    for case in topic.cases:
        yield Trial(topic, case, language, "twin" if case.fault else "correct", text)
    # To save compiles, one text has a mutant of each kernel, where they share no barrier.
    batches: list[dict[int, Case]] = []
    for case in topic.cases:
        for number in sources.barriers(lines[case.name]):
            if any(number in batch for batch in batches):
                continue
            for batch in batches:
                if not any(
                    n in lines[case.name] or number in lines[c.name] for n, c in batch.items()
                ):
                    batch[number] = case
                    break
            else:
                batches.append({number: case})
    for batch in batches:
        mutated = sources.without(text, set(batch))
        for number, case in batch.items():
            own = lines[case.name]
            spare = own[number].endswith("// spare")
            spare |= (case.name, sources.barriers(own).index(number)) in _SPARE
            yield Trial(topic, case, language, "spare" if spare else "needed", mutated, (number,))


def _benchmark_topics() -> Iterator[Topic]:
    """Give the benchmarks' kernels at small sizes, in both languages."""
    problems = runpy.run_path(str(BENCHMARKS / "problems.py"))["tiny_problems"]()
    cases: dict[str, list[Case]] = {}
    for problem in problems:
        grid = tuple(np.atleast_1d(np.floor_divide(problem.size, problem.block)).tolist())
        shape = {"grid": grid, "block": problem.block, "shared": problem.shared}
        case = Case(problem.name, problem.args, problem.is_right, **shape)
        cases.setdefault(problem.file + problem.suffix, []).append(case)
    for file, its in cases.items():
        yield Topic(BENCHMARKS / "kernels" / file, tuple(its))
