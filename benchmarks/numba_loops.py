"""Two of the portable kernels as Numba's parallel loops, with the same names and parameters."""

import numba
import numpy as np


@numba.njit(parallel=True)
def saxpy(y, x, a, n):
    y, x, a = y.reshape(n), x.reshape(n), np.float32(a)
    for i in numba.prange(n):
        y[i] += a * x[i]


@numba.njit(parallel=True)
def stencil(out, a, width, height):
    for y in numba.prange(1, height - 1):
        for x in range(1, width - 1):
            near = a[y, x] + a[y, x - 1] + a[y, x + 1] + a[y - 1, x] + a[y + 1, x]
            out[y, x] = np.float32(0.2) * near
