"""Draw the chart of docs/performance.md from the JSON that run.py wrote.

python benchmarks/chart.py RESULTS.json... --output docs/performance.png
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

# The work and the peer of each bar.
SHOWN = [
    ("queue a launch", "C loop"),
    ("queue a launch", "cuda.core"),
    ("queue a launch", "CuPy RawKernel"),
    ("queue a launch", "PyOpenCL"),
    ("queue a launch", "dpctl"),
    ('CuPy arrays, stream="current"', "CuPy RawKernel"),
    ('PyTorch tensors, stream="current"', "Triton"),
    ("launch and wait", "PyOpenCL on PoCL"),
    ("replay 100 kernels and wait", "native CUDA graph"),
    ("allocate and free 1 MiB", "CuPy's pool, bytes only"),
    ("upload 1 GiB", "CuPy"),
    ("download 1 GiB", "CuPy"),
    ("download 1 GiB to a new array", "CuPy"),
    ("upload 1 GiB, pinned", "the driver"),
    ("process start to first result", "CuPy"),
    ("import, after NumPy", "import pyopencl"),
    ("wave, a call per step", "CuPy RawKernel"),
    ("wave, graph replay", "CuPy RawKernel"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="the first with a row supplies it")
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()
    found = {}
    for path in args.results:
        for row in json.loads(path.read_text())["rows"]:
            found.setdefault((row["work"], row["peer"]), row)
    rows = [found[key] for key in SHOWN if key in found]

    figure = Figure(figsize=(9, 0.3 * len(rows) + 1.1), layout="constrained")
    axes = figure.subplots()
    labels = [f"{row['work']}, against {row['peer']}" for row in rows]
    bars = axes.barh(labels, [row["ratio"] for row in rows], color="#3b7ab8")
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.axvline(1, color="#555555", linewidth=1, linestyle="--", zorder=0)
    axes.invert_yaxis()
    axes.margins(x=0.1, y=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("anydev's time ÷ the peer's time (shorter is faster)")
    figure.savefig(args.output, dpi=110)


if __name__ == "__main__":
    main()
