"""The steps from a program to PTX, in order."""

from __future__ import annotations

import re
from dataclasses import replace

from anydev.plugin import CompileError, Format, KernelInfo
from anydev_clc.ir.model import substitute
from anydev_clc.ir.parser import Module
from anydev_clc.ir.program import Program
from anydev_clc.outputs.atomics import UNSHARED_ATOMIC
from anydev_clc.outputs.linking import gather
from anydev_clc.outputs.ptx.constants import pad_constants, refuse_cycles
from anydev_clc.outputs.ptx.kernels import DECLARATIONS, drop_empty_copies, lower_kernel
from anydev_clc.outputs.ptx.spaces import lower_generic_pointers
from anydev_clc.outputs.ptx.stores import narrow_stored_registers
from anydev_clc.toolchain import libdevice
from anydev_clc.toolchain.llvm import Backend, undefined

# PTX runs on every later card. Naming no card past sm_90 keeps to ISA 8.0, which every driver
# since CUDA 12.0 reads.
_CARDS = (90, 89, 87, 86, 80, 75, 72, 70, 62, 61, 60, 53, 52, 50)
_MOST_SHARED = 48 << 10
_SPELLINGS = {
    # The driver refuses `constant` pointers as parameters, so all such memory is global.
    "addrspace(4)": "addrspace(1)",
    **{
        f"@anydev.{n}.": f"@llvm.nvvm.read.ptx.sreg.{n}."
        for n in ("tid", "ntid", "ctaid", "nctaid")
    },
}
_SYMBOL = re.compile(
    r"(?!anydev_|(vprintf|WARP_SZ|function_name|inlined_at)$)[A-Za-z]\w*", re.ASCII
)
"""The kernel names that PTX allows, and that nothing else has taken."""
# LLVM ends the process on an intrinsic that it cannot lower, so only these may reach it.
_LOWERABLE = re.compile(
    r"vprintf$|llvm\.(nvvm|lifetime|assume|expect|experimental\.noalias|mem(cpy|move|set)|trap"
    r"|abs|[su](min|max|cmp)|[su](add|sub|mul|shl)\.(sat|with)|ct(lz|tz|pop)|bswap|bitreverse"
    r"|fsh[lr]|fma|fmuladd|fabs|sqrt|copysign|floor|ceil|trunc|rint|nearbyint|round|roundeven"
    r"|(min|max)(num|imum|imumnum)|canonicalize|is\.fpclass|fpto[su]i\.sat|vector\.reduce|ptrmask"
    r")(\.|$)"
)


def lower(program: Program, format: Format) -> tuple[bytes, list[KernelInfo]]:
    card = _card(format.arch)
    symbols = {
        name: info.name if _SYMBOL.fullmatch(info.name) else f"anydev_{index}"
        for index, (name, info) in enumerate(program.kernels.items())
    }
    kernels = [replace(info, symbol=symbols[name]) for name, info in program.kernels.items()]
    exported = [*symbols.values(), *(variable.symbol for variable in program.variables)]
    user, others, _ = gather(program, symbols)
    texts = [substitute(text, _SPELLINGS) for text in (str(user), *others)]
    with Backend("nvptx64-nvidia-cuda", card, "+ptx80", program.optimize) as backend:
        linked = backend.load(texts, exported)
        backend.inline(linked)
        backend.simplify(linked)

        module = Module(backend.text(linked))
        refuse_cycles(module)
        pad_constants(module)
        drop_empty_copies(module)
        module.header += DECLARATIONS
        tests_for_null = lower_generic_pointers(module)
        kernels = [lower_kernel(module, info, tests_for_null) for info in kernels]
        math = [name for name in undefined(linked) if name.startswith("__nv_")]
        final = backend.load([str(module), *([_libdevice(math)] if math else [])], exported)
        backend.drop_atomicity(final, UNSHARED_ATOMIC)
        backend.optimize_fully(final)
        if refused := ", ".join(name for name in undefined(final) if not _LOWERABLE.match(name)):
            raise CompileError(
                f"NVIDIA GPUs have no {refused}. Call OpenCL's builtins instead of clang's."
            )
        assembly = narrow_stored_registers(backend.assembly(final))
    _check_shared(assembly, kernels)
    return assembly.encode(), kernels


def _check_shared(assembly: str, kernels: list[KernelInfo]) -> None:
    """Refuse what the driver would. Arrays that the optimiser removed do not count."""
    for info in kernels:
        if (info.shared_bytes or 0) > _MOST_SHARED:
            body = assembly.partition(f".entry {info.symbol}(")[2].partition(".entry ")[0]
            if sum(map(int, re.findall(r"\.shared .* \.b8 .*\[(\d+)\];", body))) > _MOST_SHARED:
                raise CompileError(
                    f"{info.name} declares {info.shared_bytes:,} bytes of local arrays, and NVIDIA "
                    f"GPUs allow {_MOST_SHARED:,}. A `Local` argument may be larger."
                )


def _card(arch: str) -> str:
    match = re.fullmatch(r"sm_(\d+)[a-z]?", arch or f"sm_{_CARDS[-1]}")
    for card in _CARDS:
        if match and card <= int(match[1]):
            return f"sm_{card}"
    raise CompileError(f"Cannot write PTX for {arch!r}: the oldest card supported is sm_50.")


def _libdevice(needed: list[str]) -> bytes:
    path = libdevice()
    if path is None:
        names = ", ".join(name.removeprefix("__nv_") for name in needed)
        raise CompileError(
            f"On NVIDIA GPUs, {names} comes from libdevice.10.bc, which was not found: "
            "pip install nvidia-nvvm (nvidia-cuda-nvcc-cu12 for CUDA 12), or set CUDA_HOME to a "
            "CUDA toolkit."
        )
    return path.read_bytes()
