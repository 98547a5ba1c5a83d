"""A generated call of each overload, against references and against OpenCL drivers.

By default a seeded sample runs; ANYDEV_TEST_EXHAUSTIVE=1 runs every one.
"""

import random
import re

import numpy as np
import pytest
from builtin_tests.calls import EXHAUSTIVE, bound, call, complaint, errors, inputs_for
from builtin_tests.catalogue import every_overload

ROWS = 128
BATCH = 48


def batches():
    chosen = every_overload()
    if not EXHAUSTIVE:
        random.Random(0).shuffle(chosen)
        families = {
            re.sub(r"(?<=convert_)[a-z]+\d*", "", each.builtin.name): each for each in chosen
        }
        chosen = list(families.values())
    # Some drivers have no half, so those overloads go together.
    groups = [[each for each in chosen if each.uses("half") == half] for half in (False, True)]
    return [group[i : i + BATCH] for group in groups for i in range(0, len(group), BATCH)]


@pytest.fixture(
    scope="module", params=batches(), ids=lambda batch: re.sub(r"\W+", "-", str(batch[0]))
)
def outcome(request, dev):
    inputs = [inputs_for(overload, ROWS) for overload in request.param]
    return request.param, inputs, call(dev, request.param, inputs)


def test_matches_the_reference(outcome):
    wrong = []
    for overload, inputs, results in zip(*outcome, strict=True):
        for actual, expected in zip(results, overload.expected(inputs), strict=True):
            error = errors(overload, actual, expected)
            if error.max() > bound(overload, actual):
                wrong.append(complaint(overload, inputs, actual, expected, error))
    assert not wrong, "\n".join(wrong)


def test_a_driver_agrees(outcome, peers):
    """Drivers have mistakes of their own, so for each lane the agreement of one is enough."""
    overloads, all_inputs, ours = outcome
    able = [peer for peer in peers if "fp16" in peer.features or not overloads[0].uses("half")]
    if not able:
        pytest.skip("no OpenCL driver here has cl_khr_fp16")
    theirs = [call(peer, overloads, all_inputs) for peer in able]
    wrong = []
    for overload, inputs, *results in zip(overloads, all_inputs, ours, *theirs, strict=True):
        for expected, actual, *others in zip(overload.expected(inputs), *results, strict=True):
            others = [np.ma.masked_array(other, np.ma.getmaskarray(expected)) for other in others]
            error = np.min([errors(overload, actual, other) for other in others], axis=0)
            if error.max() > 2 * bound(overload, actual):
                wrong.append(complaint(overload, inputs, actual, others[0], error))
    assert not wrong, "\n".join(wrong)
