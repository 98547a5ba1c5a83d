"""The faults that `host-sanitize` reports in the packages' kernels.

A model read each report against the kernel's source, and wrote its verdict.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Fault:
    """A known report.

    Attributes:
        finding: Words of the report's first line.
        lines: The source lines that it names.
        verdict: Whether the fault is real, its cause, and what harm it can do.
        mend: What to put at the start of some lines, after which the kernel must run clean.
    """

    finding: str
    lines: tuple[int, ...]
    verdict: str
    mend: Mapping[int, str] = field(default_factory=dict)

    def matches(self, report: str) -> bool:
        lines = tuple(map(int, re.findall(r"(?:<source>|\.cu):(\d+)", report)))
        return self.finding in report.splitlines()[0] and lines == self.lines

    def mended(self, source: str) -> str:
        lines, skipped = source.split("\n"), source.startswith("#line 1 ")
        for number, text in self.mend.items():
            lines[number - 1 + skipped] = text + lines[number - 1 + skipped]
        return "\n".join(lines)


_SYNC = "__syncthreads();"

# By package and kernel, without template arguments.
FAULTS = {
    "silx.medfilt2d": Fault(
        "data race on l_data[",
        (726, 1240),
        "Real. No barrier parts one row's sort from the next row's first store, so a work-item "
        "that runs ahead replaces a value that its neighbour has yet to read.",
        {1240: "barrier(CLK_LOCAL_MEM_FENCE);"},
    ),
    "silx.histogram": Fault(
        "data race on tmp_hist[",
        (612, 640),
        "Real. The last group adds up the others' counts, but no global fence comes between their "
        "stores and the atomic counter. On a GPU it may read old counts.",
        {615: "mem_fence(CLK_GLOBAL_MEM_FENCE);"},
    ),
    "httomolibgpu.calc_metrics_kernel": Fault(
        "data race on smem[",
        (41, 64),
        "Real. No barrier follows the read of a reduction's sum, and the next reduction stores "
        "over it. A pass over global memory lies between the two, so a wrong result is unlikely.",
        {66: _SYNC},
    ),
    "tomobar.generate_filtersinc": Fault(
        "data race on smem_raw[",
        (50, 36),
        "Real. No barrier follows the read of the first sum, and thread 0 stores over it for the "
        "second. Only a short loop lies between the two, so a late warp may scale its terms "
        "wrongly.",
        {50: _SYNC},
    ),
    "cucim.cuRankFilterMultiBlock": Fault(
        "data race on countAtMed",
        (51, 543),
        "Real. Each thread reads a shared count and then clears it, with no barrier between. That "
        "is harmless while the block is one warp that stays in step, as it is for 8-bit pictures.",
        {545: _SYNC},
    ),
    "cucim._prune_blobs": Fault(
        "data race on blobs_array[",
        (255, 163),
        "Real. A thread drops a blob by zeroing its size while others read that size. Where three "
        "blobs overlap, which of them remain depends on the order. The test's blobs overlap in "
        "pairs.",
    ),
}
