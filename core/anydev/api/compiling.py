"""The work of `Device.compile` and `Device.load`: share a recent program, or else make one."""

from __future__ import annotations

import os
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from anydev.api.module import Module, _Recipe, make_program
from anydev.api.opening import Opening
from anydev.errors import ArgumentError, CompileError
from anydev.modules import formats, inputs, signatures
from anydev.modules.recent import Program, Recent
from anydev.plugin.code import Code
from anydev.registry import compilers, discovery, observers


def compile_module(
    context: Opening, source: Any, language: Any, declared: Any, given: tuple[Any, ...]
) -> Module:
    """Do the work of `Device.compile`. `given` holds the arguments of `inputs.keywords`."""
    declared, keywords = signatures.check(declared), inputs.keywords(*given)
    request = _request("compile", source, language, declared, keywords)
    if program := _find(context, request):
        return Module(context, program)
    content = inputs.for_compile(source, language, keywords.source())
    try:
        program = make_program(context, content, declared)
    except CompileError as error:
        if content.language == formats.PORTABLE:  # the default, so perhaps never chosen
            told = formats.guess_language(content.text)
            if told not in (None, formats.PORTABLE):
                hint = f"It looks like {told}; if so, pass language={told!r}."
                raise CompileError(error.args[0], f"{error.log.rstrip()}\n{hint}") from error
        raise
    return _keep(context, request, program)


def load_module(
    context: Opening, item: Any, format: Any, declared: Any, given: tuple[Any, ...]
) -> Module:
    """Do the work of `Device.load`. `given` holds the arguments of `inputs.keywords`."""
    if isinstance(item, _Recipe):  # as older pickles pass it
        return Module(context, make_program(context, item.content, item.signatures))
    declared, keywords = signatures.check(declared), inputs.keywords(*given)
    if isinstance(item, (str, os.PathLike)):
        item = os.fsdecode(item)
    request = _request("load", item, format, declared, keywords)
    if program := _find(context, request):
        return Module(context, program)
    offered = compilers.accepted(context.plugin, context.info.formats)
    read: list[inputs.Input] = []
    content = inputs.for_load(item, format, keywords.source(), offered, read)
    # Ignoring `names` or `optimize` changes no result, but ignoring a define would.
    if isinstance(content, Code) and keywords.defines:
        name = inputs.name_of(content)
        raise ArgumentError(f"{name} is already built, so defines= cannot change it")
    program = make_program(context, content, declared)
    if isinstance(content, Code) and keywords.options:
        ignored = f"warning: it is already built, so {' '.join(keywords.options)} had no effect"
        log = f"{ignored}\n{program.code.log}".strip()
        program = replace(program, code=replace(program.code, log=log))
    if isinstance(item, str) and program.origin is not None:
        program.origin.files.add_given(item, read[0].data)
    return _keep(context, request, program)


def _request(
    call: str, item: Any, format: Any, declared: dict[str, str], keywords: inputs.Keywords
) -> Hashable:
    """Sum up a call, or return None if it is not to share a program."""
    plugins = discovery.plugins()  # one of them may compile it, or observe its loading
    kind = type(item)
    if observers.wrapped or kind not in (str, bytes) or not (format is None or type(format) is str):
        return None
    return call, kind, item, format, keywords, *declared.items(), *plugins


def _find(context: Opening, request: Hashable) -> Program | None:
    recent: Recent | None = context.helpers.get("modules")
    if recent is None or context.guard.raise_if_closed is not None:
        return None
    return recent.find(request)


def _keep(context: Opening, request: Hashable, program: Program) -> Module:
    if request is not None:
        context.helpers.setdefault("modules", Recent()).keep(request, program)
    return Module(context, program)
