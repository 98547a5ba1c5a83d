"""The conformance suite: the behaviour that every backend shares, checked through the public API.

Run it with `anydev conformance TARGET`, or from a pytest file with

    test_conformance = anydev.testing.conformance_test("mine")
"""

from anydev.testing.report import Outcome, Report, Result
from anydev.testing.runner import conformance_test, run

__all__ = ["Outcome", "Report", "Result", "conformance_test", "run"]
