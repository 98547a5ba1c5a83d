"""Each bounded function of one float against its double version, which other tests check.

ANYDEV_TEST_EXHAUSTIVE=1 tries all 2**32 arguments, or every 257th on wgpu without a GPU.
`pytest -s` prints the largest errors.
"""

from pathlib import Path

import numpy as np
import pytest
from compiler.library.calls import EXHAUSTIVE, allowance, flushes, has, some
from compiler.library.catalogue import MATH

# The specification doesn't bound lgamma.
BOUNDS = {
    each.name: each.ulps
    for each in MATH
    if each.forms == "T T" and each.ulps and "double" in each.types and each.name != "lgamma"
}
ITEMS = 2**16


@pytest.mark.parametrize("name", some(BOUNDS, 4))
def test_floats_across_the_whole_range(dev, name):
    if not has(dev, "double"):
        pytest.skip("this device has no double")
    source = Path(__file__).with_name("sweep.cl").read_text() + f"SWEEP({name})"
    finest = 257 if {"webgpu", "cpu"} <= dev.features else 1
    worst, step = np.zeros(ITEMS, np.uint64), finest if EXHAUSTIVE else 4099
    defines = {"FLUSHES": int(flushes(dev)), "ON_WGPU": int("webgpu" in dev.features)}
    module = dev.compile(source, defines=defines)
    module[f"sweep_{name}"](worst, step, -(-(2**32) // step // ITEMS), size=ITEMS)
    error, bits = divmod(int(worst.max()), 2**32)
    report = f"{name}({np.uint32(bits).view(np.float32)}): {error / 256:.2f} of {BOUNDS[name]} ulps"
    print(report)
    assert error / 256 <= BOUNDS[name] + allowance(dev, name), report
