"""The time from OpenCL C that no cache has seen to the end of its first launch."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterator

import numpy as np
from harness import Row, find, medians, timed

import anydev

_HEAD = """
kernel void work_{tag}(global float* out, global const float* in, int n) {{
    local float shared[64];
    int i = get_global_id(0), lid = get_local_id(0);
    float a = in[i], b = 1;
"""
_STEP = """\
    for (int k = 0; k < n; k++) {{
        float v = in[(i + k * {step}) & 63];
        if (v > a) b += sqrt(v) * {step};
        else a = mad(a, 0.5f, v);
    }}
    shared[lid] = exp(-a) + b;
    barrier(CLK_LOCAL_MEM_FENCE);
    a += shared[(lid + {step}) % 64];
    b = fmin(b, a) / {step};
    barrier(CLK_LOCAL_MEM_FENCE);
"""
_TAIL = "    out[i] = a + b;\n}}\n"


def run() -> Iterator[Row]:
    host = anydev.device("host")
    contenders = {"short": _cold(host, 1), "long": _cold(host, 10)}
    if pocl := find("opencl-cpu-pocl"):
        contenders["PoCL"] = _cold(pocl, 1)
    times = medians(contenders, 3)
    if pocl:
        yield Row("cold compile, 100 lines", "host", "PoCL", times["short"], times["PoCL"], 1.0)
    yield Row("cold compile, 1,000 lines", "host", "100 lines", times["long"], times["short"], 10)


def _cold(device: anydev.Device, kernels: int) -> Callable[[], float]:
    """Each kernel has 100 lines. It must run, since PoCL writes machine code only then."""
    data = np.linspace(0, 1, 64, dtype=np.float32)

    def build_and_run() -> None:
        steps = "".join(_STEP.format(step=step) for step in range(2, 12))
        tags = [uuid.uuid4().hex for _ in range(kernels)]
        module = device.compile("".join(_HEAD.format(tag=t) + steps + _TAIL.format() for t in tags))
        for tag in tags:
            module[f"work_{tag}"](np.empty_like(data), data, 2, size=64, block=64)

    return timed(build_and_run)
