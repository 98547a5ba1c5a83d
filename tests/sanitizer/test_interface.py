"""A stored bundle keeps its checks. It holds code that knows the sanitizer's interface 1.

Never build `samples/interface1.anydev` again: it stands for the bundles that users have.
"""

from pathlib import Path

import numpy as np
import pytest

import anydev
from anydev.plugin import this_machine

pytestmark = pytest.mark.skipif(this_machine() != "x86-64-linux", reason="the sample's machine")
BUNDLE = Path(__file__).parent / "samples" / "interface1.anydev"
FAULTS = {
    1: r"(?s)data race on tile\[\d+\].*asynchronous copy",
    2: r"(?s)data race on tile\[\d\].*interface1.cl:13",
    3: r"(?s)data race on tile\[63\].*interface1.cl:16",
    4: r"(?s)data race on parts\[0\].*interface1.cl:23",
    5: r"interface1.cl:23, work-item \(64, 0, 0\): uninitialised read of parts\[2\]",
}


def run(fault):
    dev, drawn = anydev.device("host-sanitize"), np.zeros(2, "int32")
    kernel = dev.load(BUNDLE)["everything"]
    rows = dev.empty(4, [("cells", "int32", 16)])
    kernel(
        dev.empty(3, "int32"), np.arange(128, dtype="int32"), drawn, rows, fault, grid=2, block=64
    )
    return drawn.tolist()


def test_its_correct_launch_passes():
    assert run(0) == [2, 62 + 63 + 126 + 127]


@pytest.mark.parametrize("fault", FAULTS)
def test_its_faults_are_reported(fault):
    with pytest.raises(anydev.LaunchError, match=FAULTS[fault]):
        run(fault)
