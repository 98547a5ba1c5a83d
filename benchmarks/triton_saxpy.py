"""overheads/saxpy.cl in Triton."""

import triton
import triton.language as tl


@triton.jit
def saxpy(y, x, a, n, block: tl.constexpr):
    i = tl.program_id(0) * block + tl.arange(0, block)
    inside = i < n
    tl.store(y + i, tl.load(y + i, inside) + a * tl.load(x + i, inside), inside)
