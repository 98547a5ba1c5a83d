"""The steps from a program to a CPU object, in order."""

from __future__ import annotations

import functools
import re
import warnings
from collections.abc import Mapping
from dataclasses import replace

from anydev.plugin import Format, KernelInfo
from anydev_clc.ir.builder import Builder, constant
from anydev_clc.ir.division import guard_divisions
from anydev_clc.ir.editing import break_long_blocks, forget_alignment
from anydev_clc.ir.model import NAME, substitute
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import Effect
from anydev_clc.ir.program import Program
from anydev_clc.ir.types import FALSE, I64, VOID
from anydev_clc.outputs.atomics import UNSHARED_ATOMIC
from anydev_clc.outputs.cpu import checks, primitives
from anydev_clc.outputs.cpu.driver import write_entry, write_scratch_size
from anydev_clc.outputs.cpu.machines import Machine, machine_for
from anydev_clc.outputs.cpu.outline import with_symbols
from anydev_clc.outputs.cpu.planning import Lockstep, Planner
from anydev_clc.outputs.cpu.sanitizer.interface import SUFFIX
from anydev_clc.outputs.cpu.sweeps import Plan
from anydev_clc.outputs.cpu.unrolling import keep_outer_loops
from anydev_clc.outputs.cpu.widths import lockstep_regions, widen_lockstep, widen_regions
from anydev_clc.outputs.linking import gather
from anydev_clc.toolchain.llvm import Backend

_ONE_ADDRESS_SPACE = {
    **{f" addrspace({space})": "" for space in (1, 3, 4)},
    "addrspacecast": "bitcast",
}
_CANONICAL = ("lower_switch", "loop_simplify", "lcssa")
"""The passes that leave the form which the analysis of shapes needs."""
_LONGEST_BLOCK = 500
"""LLVM's time to select instructions grows with the square of a block's length."""


def lower(program: Program, format: Format) -> tuple[bytes, list[KernelInfo]]:
    machine = replace(machine_for(format), tests_wraps=program.dialect.unsigned_ids)
    debug = "debug" in format.features
    program = with_symbols(program)
    symbols = {name: info.symbol for name, info in program.kernels.items()}
    variables = [variable.symbol for variable in program.variables]
    exported = [*symbols.values(), *variables]
    module, others, effects = gather(program, symbols, inline_all=debug)
    for name in program.kernels:
        _make_ordinary(module, name)
    user = guard_divisions(str(module))
    if debug:
        user = checks.keep_arrays(user)
    with Backend(machine.triple, machine.cpu, machine.features, program.optimize) as backend:
        linked = backend.load([user, *others], exported)
        backend.inline(linked)
        if not debug:
            if "llvm.loop.unroll" in user:
                linked = backend.load([keep_outer_loops(backend.text(linked))], exported)
            backend.simplify(linked)
        backend.run(linked, *_CANONICAL)

        text = backend.text(linked)
        primitives.refuse_foreign_code(text)
        emit = functools.partial(_emit, backend, machine, text, program, effects, format.features)
        if debug or not program.optimize:
            return emit(wide=False)
        try:
            return emit(wide=True)
        except Exception as error:  # A bug in the vectoriser should cost speed, not the program.
            scalar = emit(wide=False)
            advice = f"anydev could not vectorise a kernel; please report this bug: {error!r}"
            warnings.warn(advice, stacklevel=1)
            return scalar


def _emit(
    backend: Backend,
    machine: Machine,
    text: str,
    program: Program,
    effects: dict[str, Effect],
    features: frozenset[str],
    wide: bool,
    known: Mapping[str, Lockstep] = {},
) -> tuple[bytes, list[KernelInfo]]:
    """Turn inlined kernels into an object, with vector code if `wide`.

    `known` has what an earlier attempt learnt of the kernels that cannot always run in lockstep.
    """
    variables = [variable.symbol for variable in program.variables]
    debug, sanitize = "debug" in features, "sanitize" in features
    module = Module(text)
    module.header += primitives.DECLARATIONS
    planner = Planner(module, machine, program.dialect, effects, wide, debug, sanitize)
    kernels = {
        info.symbol: planner.versions(info, known.get(info.symbol, Lockstep.ALWAYS))
        for info in program.kernels.values()
    }
    names = [*variables, *(name[1:] for name in module.definitions)]
    cut = backend.load([substitute(str(module), _ONE_ADDRESS_SPACE)], names)
    backend.drop_atomicity(cut, UNSHARED_ATOMIC)
    backend.run(cut, "sroa", "aggressive_dce", "simplify_cfg", *_CANONICAL)

    module = Module(backend.text(cut))
    flat, learnt = {}, {}
    for symbol, (plan, *others) in kernels.items():
        if (regions := lockstep_regions(module, plan, whole_rows=bool(others))) is not None:
            flat[plan.info.symbol] = regions
        elif not others and lockstep_regions(module, plan, whole_rows=True):
            learnt[symbol] = Lockstep.IN_WHOLE_ROWS
        else:
            learnt[symbol] = Lockstep.NEVER
    if learnt:
        return _emit(backend, machine, text, program, effects, features, wide, {**known, **learnt})
    exported = [*variables]
    for symbol, plans in kernels.items():
        for index, plan in enumerate(plans):
            plan = widen_lockstep(module, plan, machine, flat.get(plan.info.symbol, {}))
            plans[index] = widen_regions(module, plan, machine, plan.joinable)
        exported += _export(module, symbol, plans)
    code = forget_alignment(str(module))
    final = backend.load([checks.allow_overruns(code) if sanitize else code], exported)
    backend.inline(final)
    backend.run(final, "ipsccp", "dead_arg_elimination")
    if sanitize or not debug:
        backend.simplify(final)
    text = backend.text(final)
    if (cut_short := break_long_blocks(text, _LONGEST_BLOCK)) != text:
        final = backend.load([cut_short], exported)
    infos = [replace(plans[0].info, symbol=symbol) for symbol, plans in kernels.items()]
    return backend.object_file(final), infos


def _export(module: Module, symbol: str, plans: list[Plan]) -> list[str]:
    """Define a kernel's public functions, and return their names."""
    info = plans[0].info
    texts = {
        symbol: write_entry(module, symbol, plans),
        f"{symbol}_scratch": write_scratch_size(symbol, plans),
    }
    # A loader that has only the object learns from these names which blocks the kernel allows.
    markers = [f"{symbol}_cooperative"] * info.cooperative
    if "convention" in info.extra:
        markers.append(f"{symbol}_convention_{info.extra['convention']}")
    if "max_threads" in info.extra:
        markers.append(f"{symbol}_threads_{info.extra['max_threads']}")
    if info.block:
        markers.append(f"{symbol}_block_{'_'.join(map(str, info.block))}")
    texts.update({name: f"define void @{name}() {{\nret void\n}}" for name in markers})
    module.definitions.update({f"@{name}": text for name, text in texts.items()})
    return [*texts, *[symbol + SUFFIX] * plans[0].sanitize]


def _make_ordinary(module: Module, kernel: str) -> None:
    """Make a kernel an ordinary function, which reads its struct arguments in place."""
    head, entry, body = module.definitions[kernel].split("\n", 2)
    out = Builder(prefix="copy")

    def in_place(match: re.Match[str]) -> str:
        kind, attributes, name = module.struct(match[1]), match[2], match[3]
        uses = re.findall(rf"(byval\S* (?:align \d+ )?)?{re.escape(name)}(?![-\w$.])", body)
        if not all(uses):  # It may write its own copy. LLVM drops one that is only read.
            given, alignment = out.fresh(), re.findall(r"align \d+", attributes) or ["align 1"]
            out.do(f"{name} = alloca {kind}, {alignment[0]}")
            size, source = constant(I64, kind.size), f"ptr {alignment[0]} {given}"
            out.call(VOID, "@llvm.memcpy", f"ptr {alignment[0]} {name}", source, size, FALSE)
            name = given
        return f"noalias readonly dereferenceable({max(kind.size, 1)}){attributes}{name}"

    head = re.sub(rf"byval\((%{NAME})\)([^%]*)(%{NAME})", in_place, head)
    # A loop that became a call of memset could not be vectorised across work-items.
    head = head.replace(" convergent nounwind", ' convergent nounwind "no-builtins"')
    copies = (f"  {line}" for line in out.lines)
    module.definitions[kernel] = "\n".join(
        [head.replace("ptx_kernel", "", 1), entry, *copies, body]
    )
