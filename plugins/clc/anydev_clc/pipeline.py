"""Runs one front end and then one output."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from typing import Any

from anydev.plugin import (
    Code,
    CompileError,
    Format,
    KernelInfo,
    Source,
    UnsupportedError,
    Variable,
    compiler_worker,
)
from anydev_clc.errors import Refusal, Unplaced
from anydev_clc.frontends.accesses import noted_program
from anydev_clc.ir.program import Program, Target, convention_note
from anydev_clc.outlines import Lowered, Outline, make_outline
from anydev_clc.toolchain import require_llvm

_Lower = Callable[[Program], Lowered]


def compile_source(source: Source, format: Format, frontend: str, output: str) -> Code:
    """Compile with the front end and the output that these modules hold.

    If the format has the feature `lazy`, the result may be an outline for `finish_code`.
    An output's `lower` returns the code and the kernels, and may add notes for `Code.extra`.
    """
    if source.specialization and "debug" in format.features:
        raise UnsupportedError("code with checks is not optimised")
    try:
        return _compile(source, format, frontend, output)
    except Unplaced as error:
        reason = error.args
    # Debug information slows every stage, so it is made only to name the line of a refusal.
    with suppress(Unplaced):
        placed = replace(format, features=format.features | {"debug"})
        if "refused" in (code := _compile(source, placed, frontend, output)).extra:
            warnings = (f"warning: {text}" for text in code.extra["refused"].values())
            return replace(code, log="\n".join([code.log, *warnings]).strip())
    raise CompileError(*reason)


def _compile(source: Source, format: Format, frontend: str, output: str) -> Code:
    # A new worker starts while the front end is imported and runs.
    with _lowering(output, format) as lower:
        target = import_module(output).target(format)
        program = _translate(source, format, frontend, target)
        sized = {
            name: replace(_without_dtypes(info), extra={**info.extra, **convention_note(format)})
            for name, info in program.kernels.items()
        }
        plain = replace(program, kernels=sized, variables=_untyped(program), log="")
        outline = None
        if "lazy" in format.features:
            rules = import_module(f"{output}.outline")
            outline = make_outline(rules.with_symbols(plain), rules.may_be_refused, lower)
        result: tuple[Any, ...] = (
            (outline.write(), [*outline.program.kernels.values()]) if outline else lower(plain)
        )
    data, lowered, *notes = result
    pairs = zip(lowered, program.kernels.values(), strict=True)
    stateful = {"stateful": any(part.stateful for part in outline.parts)} if outline else {}
    return Code(
        format=format.name,
        data=data,
        arch=format.arch,
        kernels=tuple(replace(new, parameters=old.parameters) for new, old in pairs),
        variables=program.variables,
        log=program.log,
        dependencies=program.dependencies,
        extra={**program.extra, **stateful, **dict(*notes)},
        parts=outline.symbols() if outline else (),
    )


def _translate(source: Source, format: Format, frontend: str, target: Target) -> Program:
    wanted = source.specialization
    # The program goes to a worker, which has no NumPy for the record's dtypes.
    plain = replace(source, specialization=None)
    program: Program = import_module(frontend).translate(plain, format, target)
    if wanted is None:
        return program
    from anydev_clc.specializing import specialize

    return specialize(program, wanted)


def finish_code(code: Code, format: Format, part: int | None, output: str) -> Code:
    """Lower one part of an outline, or for None all of it."""
    outline = _read(code)
    program = outline.select(part)
    if (lowered := outline.lowered(part)) is None:
        with _lowering(output, format) as lower:
            lowered = lower(program)
    data, kernels = lowered
    typed = {info.symbol: info.parameters for info in code.kernels or ()}
    return replace(
        code,
        data=data,
        kernels=tuple(replace(info, parameters=typed[info.symbol]) for info in kernels),
        variables=code.variables if program.variables else (),
        extra=program.extra,
        parts=(),
        finish=None,
    )


@lru_cache(maxsize=1)
def _read(code: Code) -> Outline:
    """A file's kernels are mostly asked for together, and each would read all the others."""
    return Outline.read(code.data, map(_without_dtypes, code.kernels or ()), _untyped(code))


@contextmanager
def _lowering(output: str, format: Format) -> Iterator[_Lower]:
    """Give an output's `lower`, and turn a `Refusal` in the block into a plain `CompileError`."""
    in_worker, module = import_module(output).IN_WORKER, f"{output}.lowering"
    if in_worker:  # which is where LLVM runs
        require_llvm()
    try:
        with (
            compiler_worker(module, "lower")
            if in_worker
            else nullcontext(import_module(module).lower)
        ) as lower:
            yield lambda program: lower(noted_program(program), format)
    except Refusal as refusal:
        raise CompileError(*refusal.args) from None


def _untyped(owner: Program | Code) -> tuple[Variable, ...]:
    return tuple(replace(variable, dtype=None) for variable in owner.variables)


def _without_dtypes(info: KernelInfo) -> KernelInfo:
    """Give each parameter a size in place of its dtype, so that a worker needs no NumPy."""
    parameters = tuple(
        replace(each, dtype=None, size=0 if each.dtype is None else each.dtype.itemsize)
        for each in info.parameters or ()
    )
    return replace(info, parameters=parameters)
