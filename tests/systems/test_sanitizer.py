"""The sanitizer's library builds, links and runs on every system."""

import numpy as np
import pytest

import anydev

SOURCE = """kernel void shift(global int* out, global const int* in, int step) {
    int i = get_global_id(0);
    out[i * step] = in[i] + i;
}"""


def test_it_passes_a_correct_launch_and_reports_faults():
    dev = anydev.device("host-sanitize")
    shift, out = dev.compile(SOURCE)["shift"], dev.empty(4096, "int32")
    shift(out, dev.zeros(4096, "int32"), 1, size=4096, block=64)
    assert (out.numpy() == np.arange(4096)).all()
    with pytest.raises(anydev.LaunchError, match=r"data race on out\[0\]"):
        shift(out, dev.zeros(4096, "int32"), 0, size=4096, block=64)
    with pytest.raises(anydev.LaunchError, match=r"uninitialised read of in\[0\]"):
        shift(out, dev.empty(4096, "int32"), 1, size=4096, block=64)
