"""Works around the loops of llvmpipe, Mesa's software driver, which runs work-items in vectors.

- It goes on computing for a lane that has left a loop, so a value that is used after the loop can
  be that of a later turn. It keeps the right one if the loop has a second exit.
- It fills the last vector of a row with lanes that read only zeros. If those stay in a loop, they
  use up the turns that it allows, or wait at barriers that the others never reach.
- It allows a vector 65,535 turns in all, and then ends every loop after one. A last loop of two
  turns shows that, and sets a word in one more buffer.
"""

from __future__ import annotations

import itertools
import re
from dataclasses import replace

from anydev.plugin import LaunchError, Region
from anydev_wgpu.compiled.format import Buffer, Text
from anydev_wgpu.driver import Device

_ALARM_BYTES = 16
# In a row of one, the driver takes every lane's id for 0. Then only an atomic's result tells.
_FIND_SPARE = """\
  var bound_spare = u32(item.x >= BLOCK.x + argument(0u));
  if BLOCK.x == 1u {{
    atomicOr(&buffer{0}[1], 1u);
    bound_spare = u32(atomicOr(&buffer{0}[1], 1u) == 0u);
  }}
"""
_PROBE = """\
  var bound_turns = 0u;
  loop {{ bound_turns++; if bound_turns > argument(0u) + 1u {{ break; }} }}
  if bound_turns < 2u {{ store{}(0u, 1u); }}
}}
"""


def is_affected(device: Device, text: Text) -> bool:
    """Tell whether a kernel has a loop, and the device is llvmpipe."""
    on_llvmpipe = "llvmpipe" in device.adapter.info["device"]
    return on_llvmpipe and re.search(r"\b(loop \{|for \()", text.code) is not None


def mend(text: Text) -> Text:
    """Give each loop an exit that only the spare lanes take, and add the last loop and buffer."""
    numbers = itertools.count(1)

    def with_exit(head: re.Match[str]) -> str:
        # The tests differ, or the driver would know an inner one's result from an outer one's.
        return f"{head[0]} if bound_spare > (argument(0u) & {next(numbers)}u) {{ break; }}"

    start = text.code.find("{", text.code.find("@compute")) + 1
    head, body, alarm = text.code[:start], text.code[start:], len(text.buffers)
    body = _FIND_SPARE.format(alarm) + body[: body.rfind("}")] + _PROBE.format(alarm)
    code = head + re.sub(r"\bloop \{", with_exit, body)
    return replace(text, code=code, buffers=(*text.buffers, Buffer(None, True, True, 1)))


def alarm(device: Device) -> Region:
    """Return the memory for a mended kernel's last buffer."""
    return Region(device.alarm, 0, _ALARM_BYTES)


def check(device: Device, name: str) -> None:
    """Wait for a mended kernel, and raise if its loops were cut short. It runs on the worker."""
    with device.readback.reading(device.readback.fetch(device.alarm.buffer, 0, 4)) as found:
        raised = found.any()
    if raised:
        device.clear(device.alarm, 0, 4)
        raise LaunchError(
            f"{name} gave wrong results, since Mesa's software driver ends a work-item's loops "
            "after 65,535 turns in all. Spread the work over more work-items, or use host"
        )
