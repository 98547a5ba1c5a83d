"""In CUDA C++ a thread may return before a barrier, but may not go around one."""

import numpy as np
import pytest

import anydev

BARRIER, WARP_CALL = "only part of a block", "only part of a warp"
ALLOWED = {
    "if (i >= n) return; t[i] = i; __syncthreads(); x[i] = t[n - 1 - i];": 190,
    "if (i < 3 || i >= n) return; t[i] = 1; __syncthreads(); x[i] = t[n + 2 - i];": 17,
    "if (i >= n) { x[i] = 2; return; } t[i] = 1; __syncthreads(); x[i] = t[n - 1 - i];": 108,
    "t[i] = 1; for (int s = 32; s; s /= 2) { __syncthreads(); if (i >= s) return;"
    "t[i] += t[i + s]; } x[0] = t[0];": 64,
    "if (i >= n) return; t[i] = 1; __syncwarp(); x[i] = t[i ^ 1] + __any_sync(~0, i);": 40,
    "if (i < n) x[i] = 1; else return; __syncthreads(); x[i] += 2;": 60,
    "switch (i % 4) { case 0: return; case 1: x[i] = 1; } __syncthreads(); x[i] += 1;": 64,
}
REPORTED = {
    "if (i < n) __syncthreads(); x[i] = 1;": BARRIER,
    "if (i >= n) x[i] = 1; if (i < n) __syncthreads();": BARRIER,
    "if (i < n) { t[i] = 1; __syncthreads(); x[i] = t[0]; }": BARRIER,
    "for (int k = 0; k < 4; k++) { if (i + k >= n) break; __syncthreads(); } x[i] = 1;": BARRIER,
    "for (int k = 0; k < 4; k++) { if (i >= n) continue; __syncthreads(); }": BARRIER,
    "for (int k = i; k < 4 * n; k += 64) __syncthreads();": BARRIER,
    "if (i >= n) return; x[i] = __shfl_down_sync(~0, i, 4);": WARP_CALL,
    "if (i < n) __syncwarp(); x[i] = 1;": WARP_CALL,
    "if (i < n) __syncwarp(0xFF);": "does not name the caller, lane 8",
    "if (i >= n) return; t[i] = 1; __syncthreads(); x[i] = t[63 - i] + 1;": r"read of t\[63\]",
    "if (i == 0) t[0] = 0; __syncthreads(); if (i == 32) t[0] = 1; while (i == 0 && !t[0]);": (
        r"data race on t\[0\]"
    ),
    "t[i] = 0; __syncthreads(); do {} while (!t[0]);": "this loop never ends",
}
BODIES = [*ALLOWED, *REPORTED]


@pytest.fixture(scope="module")
def run():
    cases = "".join(f"case {index}: {{ {body} }} break;\n" for index, body in enumerate(BODIES))
    kernel = anydev.device("host-sanitize").compile(
        f"""__global__ void k(int* x, int n, int which) {{
            __shared__ int t[64];
            int i = threadIdx.x;
            switch (which) {{ {cases} }}
        }}""",
        "cuda",
    )["k"]

    def run(body):
        kernel(x := np.zeros(64, np.int32), 20, BODIES.index(body), grid=1, block=64)
        return x.sum()

    return run


@pytest.mark.parametrize("body", ALLOWED)
def test_a_thread_may_return_early(run, body):
    assert run(body) == ALLOWED[body]


@pytest.mark.parametrize("body", REPORTED)
def test_other_absences_and_endless_waits_are_reported(run, body):
    with pytest.raises(anydev.LaunchError, match=REPORTED[body]):
        run(body)
