"""Device time by kernel."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf
from typing import Any

from anydev.messages import render_table


@dataclass
class _Total:
    launches: int = 0
    seconds: float = 0.0
    least: float = inf
    most: float = 0.0


class Summary:
    """Running totals, so that a long trace takes no more memory than a short one."""

    def __init__(self) -> None:
        self._totals: dict[tuple[str, str], _Total] = {}

    def add(self, kernel: str, target: str, seconds: float) -> None:
        total = self._totals.setdefault((kernel, target), _Total())
        total.launches += 1
        total.seconds += seconds
        total.least, total.most = min(total.least, seconds), max(total.most, seconds)

    def rows(self) -> list[dict[str, Any]]:
        """List the kernels, the costliest first."""
        return [
            {
                "kernel": kernel,
                "target": target,
                "launches": total.launches,
                "total_ms": round(total.seconds * 1e3, 3),
                "mean_us": round(total.seconds / total.launches * 1e6, 1),
                "min_us": round(total.least * 1e6, 1),
                "max_us": round(total.most * 1e6, 1),
            }
            for (kernel, target), total in sorted(self._totals.items(), key=lambda t: -t[1].seconds)
        ]

    def table(self) -> str:
        """Write the rows as text; nothing if no kernel ran."""
        rows = self.rows()
        return render_table(list(rows[0]), (list(row.values()) for row in rows)) if rows else ""
