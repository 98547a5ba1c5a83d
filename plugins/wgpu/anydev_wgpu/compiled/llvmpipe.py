"""Works around two faults of llvmpipe, Mesa's software driver, which runs work-items in vectors.

- It goes on computing for a lane that has left a loop, so a value that is used after the loop can
  be that of a later turn. It keeps the right one if the loop has a second exit.
- It fills the last vector of a row with lanes that read only zeros. If those stay in a loop, they
  use up the turns that it allows, or wait at barriers that the others never reach.
"""

from __future__ import annotations

import itertools
import re
from dataclasses import replace
from typing import Any

from anydev_wgpu.compiled.format import Text


def suited(text: Text, adapter: Any) -> Text:
    """On llvmpipe, give each loop an exit that only the spare lanes take."""
    if "llvmpipe" not in adapter.info["device"]:
        return text
    numbers = itertools.count(1)

    def with_exit(head: re.Match[str]) -> str:
        # The tests differ, or the driver would know an inner one's result from an outer one's.
        return f"{head[0]} if item.x >= BLOCK.x + (argument(0u) & {next(numbers)}u) {{ break; }}"

    helpers, entry, main = text.code.partition("@compute")
    return replace(text, code=helpers + entry + re.sub(r"\bloop \{", with_exit, main))
