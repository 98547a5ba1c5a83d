"""Large CUDA C++ in the shapes that code generators write.

Each source has the kernel `run_TAG(float* y, const float* x, int n)`, for `n` floats in `y` and
`n + PADDING` in `x`. A new tag makes a source that no cache has seen.
"""

from __future__ import annotations

import random
from pathlib import Path

PADDING = 1024

_KERNELS = Path(__file__).with_name("kernels")
_HEAD = """extern "C" __global__ void __launch_bounds__(256) {name}(
    float* __restrict__ y, const float* __restrict__ x, int n) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
"""


def many_kernels(tag: str, count: int = 150) -> str:
    """Fused elementwise kernels, one for each group of a network's operators."""
    rng = random.Random(0)
    forms = ("{} * {} + 0.5f", "fmaxf({}, {})", "__expf(-fabsf({})) * {}", "{} - 0.25f * {}")
    parts = []
    for index in range(count):
        parts.append(_HEAD.format(name=f"fused_{index}_{tag}" if index else f"run_{tag}"))
        parts += [f"  float t{at} = x[i + {rng.randrange(PADDING)}];\n" for at in range(4)]
        for at in range(4, 24):
            value = rng.choice(forms).format(f"t{at - 1}", f"t{rng.randrange(4)}")
            parts.append(f"  float t{at} = {value};\n")
        parts.append("  y[i] = t23;\n}\n")
    return "".join(parts)


def one_kernel(tag: str, taps: int = 384) -> str:
    """An unrolled convolution with a temporary for every value, as tensor compilers write."""
    parts = [_HEAD.format(name=f"run_{tag}"), "  float2 sum = make_float2(0.0f, 0.0f);\n"]
    parts += [
        f"  float2 w{at} = make_float2(x[{at}], x[{at}]);\n"
        f"  int2 j{at} = make_int2(i + {at}, i + {2 * at});\n"
        f"  float2 v{at} = make_float2(x[j{at}.x], x[j{at}.y]);\n"
        f"  sum.x += w{at}.x * v{at}.x; sum.y += w{at}.y * v{at}.y;\n"
        for at in range(taps)
    ]
    return "".join([*parts, "  y[i] = sum.x + sum.y;\n}\n"])


def templates(tag: str, count: int = 12) -> str:
    """Derivatives of formulas, through expression templates that are all inlined."""
    rng = random.Random(0)

    def formula(depth: int) -> str:
        if not depth:
            return f"Input<{rng.randrange(4)}>"
        return (
            f"{rng.choice(('Sum', 'Product', 'Blend'))}<{formula(depth - 1)}, {formula(depth - 1)}>"
        )

    parts = [(_KERNELS / "expressions.cuh").read_text()]
    for index in range(count):
        parts.append(_HEAD.format(name=f"slope_{index}_{tag}" if index else f"run_{tag}"))
        parts.append(f"  y[i] = total({formula(5)}::at<4>(x + i));\n}}\n")
    return "".join(parts)


SHAPES = {"many kernels": many_kernels, "one kernel": one_kernel, "templates": templates}
