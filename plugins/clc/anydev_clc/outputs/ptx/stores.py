"""Keeps ptxas from converting a float whose low bits are to be stored.

A store may name a register that is wider than its type, and then takes the low bits. If a
floating-point instruction wrote that register, the ptxas of CUDA 12 and 13.0, and their drivers,
store its value as an integer instead. An integer `cvt` in between costs nothing, and prevents that.
"""

from __future__ import annotations

import re

_STORE = re.compile(r"^(\tst\.[\w.:]*\.[bsu](8|16|32)\s+\[[^\]\n]*\], )([^;\n]*);", re.MULTILINE)
_REGISTER = re.compile(r"%(rs|r|rd)\d+\b")
_BITS = {"rs": 16, "r": 32, "rd": 64}


def narrow_stored_registers(assembly: str) -> str:
    """Give each store registers of its own width, or for bytes of the least width."""
    has_halves = "f16" in assembly  # or no 16-bit register holds a float

    def rewrite(store: re.Match[str]) -> str:
        stored = int(store[2])
        width, steps = max(stored, 16), list[str]()

        def narrow(register: re.Match[str]) -> str:
            bits = _BITS[register[1]]
            if bits <= (stored if has_halves else width):
                return register[0]
            name, read = f"%narrow{len(steps)}", bits if bits > width else stored
            steps.append(
                f"\t.reg .b{width} {name};\n\tcvt.u{width}.u{read} {name}, {register[0]};\n"
            )
            return name

        values = _REGISTER.sub(narrow, store[3])
        return f"\t{{\n{''.join(steps)}{store[1]}{values};\n\t}}" if steps else store[0]

    return _STORE.sub(rewrite, assembly)
