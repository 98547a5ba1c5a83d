"""A generated call of each overload, against references and against OpenCL drivers.

By default a seeded sample runs; ANYDEV_TEST_EXHAUSTIVE=1 runs every one.
"""

import itertools
import random
import re

import numpy as np
import pytest
from compiler.library.calls import (
    EXHAUSTIVE,
    allowance,
    bound,
    call,
    complaint,
    errors,
    expected_on,
    has,
    inputs_for,
)
from compiler.library.catalogue import every_overload
from compiler.library.values import FLOATING
from support.needs import need

ROWS = 128 if EXHAUSTIVE else 48
BATCH = 48
_TURNS = itertools.count()


def batches():
    chosen = every_overload()
    if not EXHAUSTIVE:
        # Long vectors take longest to compile, so few of them come last and win below.
        draw = random.Random(0).random
        chosen.sort(key=lambda each: draw() ** (each.lanes**1.5))
        families = {
            re.sub(r"(?<=convert_)[a-z]+\d*", "", each.builtin.name): each for each in chosen
        }
        chosen = list(families.values())
    return [chosen[i : i + BATCH] for i in range(0, len(chosen), BATCH)]


@pytest.fixture(
    scope="module", params=batches(), ids=lambda batch: re.sub(r"\W+", "-", str(batch[0]))
)
def outcome(request, dev):
    lacking = [element for element in FLOATING if not has(dev, element)]
    if not (chosen := [each for each in request.param if not any(map(each.uses, lacking))]):
        pytest.skip("this device lacks the types")
    inputs = [inputs_for(overload, ROWS) for overload in chosen]
    return chosen, inputs, call(dev, chosen, inputs)


def test_matches_the_reference(dev, outcome):
    wrong = []
    for overload, inputs, results in zip(*outcome, strict=True):
        for actual, expected in zip(results, expected_on(dev, overload, inputs), strict=True):
            error = errors(overload, actual, expected)
            if error.max() > bound(overload, actual) + allowance(dev, overload.builtin.name):
                wrong.append(complaint(overload, inputs, actual, expected, error))
    assert not wrong, "\n".join(wrong)


def test_a_driver_agrees(dev, outcome, peers):
    """Drivers have mistakes of their own, so for each lane the agreement of one is enough."""
    if "webgpu" in dev.features:
        pytest.skip("the other devices show that the references agree with drivers")
    # PoCL and NVIDIA's driver have no half, and Intel's lacks some of its overloads.
    cases = [_Case(*each) for each in zip(*outcome, strict=True) if not each[0].uses("half")]
    # Each batch asks another driver first, and the rest only about what is still in dispute.
    first = next(_TURNS) % len(peers)
    for peer in peers[first:] + peers[:first]:
        if not cases:
            return
        answers = call(peer, [case.overload for case in cases], [case.inputs for case in cases])
        complaints = [case.hear(answer) for case, answer in zip(cases, answers, strict=True)]
        cases = list(itertools.compress(cases, complaints))
    if cases:
        need("opencl-pocl")  # the second opinion, where Intel's runtime differs
    assert not cases, "\n".join(filter(None, complaints))


class _Case:
    """One overload's results, and the lanes on which no driver has agreed yet."""

    def __init__(self, overload, inputs, ours):
        self.overload, self.inputs, self.ours = overload, inputs, ours
        self.settled = [np.ma.getmaskarray(each).copy() for each in overload.expected(inputs)]
        # Drivers stray from the specification for infinities, NaN, the sign of a zero and gamma's
        # poles, so those are left to the references.
        for settled, actual in zip(self.settled, ours, strict=True):
            settled |= ~np.isfinite(np.hstack(inputs)).all(1, keepdims=True)
            if overload.builtin.name == "lgamma_r":
                settled |= actual == 0

    def hear(self, theirs):
        """A complaint about the worst lane that is still in dispute, or None."""
        found = None
        for actual, other, settled in zip(self.ours, theirs, self.settled, strict=True):
            settled |= actual == other
            error = errors(self.overload, actual, np.ma.masked_array(other, settled))
            settled |= error <= 2 * bound(self.overload, actual)
            if not settled.all():
                found = complaint(self.overload, self.inputs, actual, other, error)
        return found
