"""The results of a run of the conformance suite."""

from __future__ import annotations

import enum
import textwrap
from collections import Counter, defaultdict
from dataclasses import dataclass

from anydev.messages import render_table


class Outcome(enum.Enum):
    """How one test ended.

    Attributes:
        PASSED: It passed.
        FAILED: It failed, was required and unsupported, or passed though listed as failing.
        UNSUPPORTED: It needs something that the device does not claim.
        EXPECTED_FAILURE: It failed, as the backend's `suite.toml` says that it does.
    """

    PASSED = "passed"
    FAILED = "failed"
    UNSUPPORTED = "unsupported"
    EXPECTED_FAILURE = "expected failure"


@dataclass(frozen=True)
class Result:
    """The result of one test.

    Attributes:
        test: Its name, `capability.test`.
        outcome: How it ended.
        reason: Why, unless it passed.
        traceback: Where it failed, if it did.
        seconds: How long it took.
    """

    test: str
    outcome: Outcome
    reason: str = ""
    traceback: str = ""
    seconds: float = 0.0

    @property
    def capability(self) -> str:
        """The group of tests that this one belongs to."""
        return self.test.partition(".")[0]


@dataclass(frozen=True)
class Report:
    """The results of one run. `str` gives the table by capability.

    Attributes:
        device: The device's target string and name.
        results: One for each test that was chosen, in order.
    """

    device: str
    results: tuple[Result, ...]

    def tests(self, outcome: Outcome) -> list[str]:
        """List the tests that had one outcome.

        Args:
            outcome: The outcome to look for.

        Returns:
            The tests' names, in the order in which they ran.
        """
        return [result.test for result in self.results if result.outcome is outcome]

    @property
    def ok(self) -> bool:
        """Whether at least one test passed and none failed."""
        return bool(self.tests(Outcome.PASSED)) and not self.tests(Outcome.FAILED)

    def render(self, tracebacks: bool = False) -> str:
        """Format the results as `anydev conformance` prints them.

        Args:
            tracebacks: Show each failure's traceback in place of its short reason.

        Returns:
            The table by capability, the reason for each test that did not pass, and the verdict.
        """
        parts = [self.device, self._table(), *self._reasons(tracebacks), self._verdict()]
        return "\n\n".join(parts)

    def __str__(self) -> str:
        return self.render()

    def _table(self) -> str:
        counts: dict[str, Counter[Outcome]] = defaultdict(Counter)
        for result in self.results:
            counts[result.capability][result.outcome] += 1
        counts["total"] = Counter(result.outcome for result in self.results)
        rows = [[name, *(row[each] or "-" for each in Outcome)] for name, row in counts.items()]
        return render_table(["capability", *(each.value for each in Outcome)], rows)

    def _reasons(self, tracebacks: bool) -> list[str]:
        groups: dict[tuple[Outcome, str], list[str]] = defaultdict(list)
        for outcome in (Outcome.UNSUPPORTED, Outcome.EXPECTED_FAILURE, Outcome.FAILED):
            for result in self.results:
                if result.outcome is outcome:
                    reason = (tracebacks and result.traceback) or result.reason
                    groups[outcome, reason].append(result.test)
        return [
            textwrap.fill(f"{outcome.value}: {', '.join(tests)}", 100, subsequent_indent="  ")
            + "\n"
            + textwrap.indent(reason.rstrip(), "    ")
            for (outcome, reason), tests in groups.items()
        ]

    def _verdict(self) -> str:
        seconds = sum(result.seconds for result in self.results)
        passed, failed = len(self.tests(Outcome.PASSED)), len(self.tests(Outcome.FAILED))
        if not passed and not failed:
            return "FAILED: no test ran and passed"
        word = "OK" if self.ok else "FAILED"
        return f"{word}: {passed} passed and {failed} failed in {seconds:.1f} s"
