"""Run every benchmark that this machine can, print a table and write JSON.

python benchmarks/run.py [NAME ...] [--json FILE]
"""

from __future__ import annotations

import argparse
import importlib
import json
import os
import platform
import sys
import traceback
from dataclasses import asdict
from pathlib import Path

import pocl
from harness import Row

import anydev

BENCHMARKS = (
    "launches", "calls", "frameworks", "memory", "startup", "recompiling", "wave_solver",
    "cuda_cpp", "specializing", "tuning", "blocks", "sanitizing", "wgsl", "wgpu_overhead",
    "opencl_platform", "portable",
)  # fmt: skip


def seconds(value: float) -> str:
    for unit, name in ((1.0, "s"), (1e-3, "ms")):
        if value >= unit:
            return f"{value / unit:.3g} {name}"
    return f"{value * 1e6:.3g} µs"


def mebibytes(value: float) -> str:
    return f"{value / 2**20:.4g} MiB"


def line(row: Row) -> str:
    shown = {"seconds": seconds, "bytes": mebibytes}[row.unit]
    goal = "" if row.goal is None else f"goal {row.goal:.3g}: {'met' if row.met else 'MISSED'}"
    digits = 4 if 0 < row.ratio < 0.01 else 2
    return (
        f"{row.work:42} {row.target:14} {shown(row.ours):>9}  {row.peer:24}"
        f"{shown(row.theirs):>9}  {row.ratio:6.{digits}f}x  {goal}"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--json", type=Path, default=Path(__file__).with_name("latest.json"))
    args = parser.parse_args()
    if unknown := set(args.names) - set(BENCHMARKS):
        parser.error(
            f"no benchmark {', '.join(sorted(unknown))}; there are {', '.join(BENCHMARKS)}"
        )
    print(f"PoCL: {pocl.measured()}", flush=True)
    rows, failed = [], []
    for name in args.names or BENCHMARKS:
        try:
            for row in importlib.import_module(name).run():
                print(line(row), flush=True)
                rows.append({"benchmark": name, **asdict(row), "ratio": row.ratio, "met": row.met})
        except Exception:
            traceback.print_exc()
            failed.append(name)
    machine = {
        "python": platform.python_version(),
        "cores": os.cpu_count(),
        "pocl": pocl.measured(),
        "devices": {str(dev.target): dev.name for dev in anydev.devices()},
    }
    args.json.write_text(json.dumps({"machine": machine, "rows": rows}, indent=1) + "\n")
    if failed:
        print(f"failed: {', '.join(failed)}", file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    with pocl.pinned():
        sys.exit(main())
