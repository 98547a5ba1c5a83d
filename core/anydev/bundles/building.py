"""Compiles files ahead of time into the variants of a bundle. No device is needed."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from anydev.bundles import inlining
from anydev.bundles.file import Build, Variant
from anydev.errors import ArgumentError, CompileError, ModuleError, TargetError, UnsupportedError
from anydev.messages import suggest
from anydev.modules import formats, inputs, loading, signatures
from anydev.plugin.code import Code, Source
from anydev.plugin.devices import Format
from anydev.plugin.units import SYNTAX_ONLY, is_syntax_only
from anydev.registry import compilers, discovery, shipped
from anydev.registry.validation import Plugin
from anydev.system.machine import this_machine
from anydev.targets import routing
from anydev.targets.flags import STANDARD, is_standard, machine_of, split
from anydev.targets.syntax import Alternative, alternatives

_MACHINE_OPTION = re.compile(r"-m(arch|cpu|avx|sse|ssse|fma|bmi|amx|f16c)|--?(gpu-)?arch")


def build(
    paths: Sequence[str], targets: Sequence[str], settings: Source, declared: Mapping[str, str]
) -> list[Variant]:
    """Make a variant for each alternative of each target, from the file that suits it best."""
    for option in filter(_MACHINE_OPTION.match, settings.options):
        raise ArgumentError(
            f"{option} would let a variant use instructions that its target does not promise; "
            "choose the machine with --target"
        )
    variants: dict[tuple[str, frozenset[str], str], Variant] = {}
    unused = dict.fromkeys(paths)
    for alternative in (a for text in targets for a in alternatives(text)):
        api, flags, backend = _resolve(alternative)
        machine = machine_of(alternative)
        if (key := (api, flags, machine)) in variants:
            continue
        wanted = backend.call("bundle_formats", flags, machine)
        if machine != this_machine() and all(format.arch != machine for format in wanted):
            raise TargetError(
                f"the {api} backend writes no code for {machine}; leave that out of '{alternative}'"
            )
        path, content = _choose(backend, wanted, paths, settings, str(alternative))
        unused.pop(path, None)
        builds = _builds(backend, wanted, content)
        _check_loadable(backend, wanted, builds, f"{alternative} could not load {path}")
        origin = inputs.format_of(content)
        parsed = signatures.parse(declared, origin, bundled=True)
        signatures.apply(builds[0].code.kernels, parsed, path)  # refuse now what loading would
        variants[key] = Variant(str(alternative), api, flags, origin, dict(declared), builds)
    if unused:
        raise ArgumentError(f"no target uses {', '.join(unused)}; add a --target or leave it out")
    return list(variants.values())


def _resolve(alternative: Alternative) -> tuple[str, frozenset[str], Plugin]:
    api, flags = split(alternative, any_machine=True)
    if api is None:
        hint = suggest(alternative.flags[0], discovery.api_flags())
        raise TargetError(
            f"a bundle's target must name a backend, as host-avx2 and cuda-sm_80 do, and "
            f"'{alternative}' does not.{hint}"
        )
    if alternative.index is not None:
        raise TargetError(f"a bundle is for a kind of device, so '{alternative}' can have no index")
    backend = routing.backend(api)
    if not backend.has("bundle_formats"):
        raise UnsupportedError(f"the {api} backend does not support bundles")
    for flag in flags:  # a misspelt one would make a variant that no device ever loads
        if not is_standard(flag) and flag not in backend.flags:
            hint = suggest(flag, STANDARD | backend.flags)
            raise TargetError(f"unknown flag {flag!r} in the target '{alternative}'.{hint}")
    return api, flags, backend


def _choose(
    backend: Plugin, wanted: Sequence[Format], paths: Sequence[str], settings: Source, target: str
) -> tuple[str, Source | Code]:
    """Take the file written for this backend, else the portable one, else any that compiles."""
    takes = compilers.accepted(backend, wanted)
    files = {path: inputs.for_load(path, None, settings, takes) for path in paths}
    kinds = {path: inputs.format_of(content) for path, content in files.items()}
    usable = [path for path in files if kinds[path] in takes]
    ranks = {path: _rank(backend, wanted, kinds[path]) for path in usable}
    best = [path for path in usable if ranks[path] == min(ranks.values())]
    if not best:
        given = ", ".join(f"{path} ({kinds[path] or 'unknown'})" for path in files)
        raise UnsupportedError(
            f"{target} cannot be built from {given}; {compilers.refusal(backend, wanted)}"
        )
    if len(best) > 1:
        raise ArgumentError(
            f"{' and '.join(best)} could each supply {target}, but a variant is made from one "
            "file; join them with #include, or build two bundles"
        )
    return best[0], files[best[0]]


def _rank(backend: Plugin, wanted: Sequence[Format], kind: str) -> int:
    route = next(compilers.routes(backend, kind, wanted), None)
    if route and route.plugin and kind in shipped.LAST_CHOICES.get(route.plugin.name, ()):
        return 2
    return int(kind == formats.PORTABLE)


def _check_loadable(
    backend: Plugin, wanted: Sequence[Format], builds: Sequence[Build], problem: str
) -> None:
    """Have the backend vet the best build. The others are the same code in other formats."""
    if backend.has("bundle_check"):
        code = builds[0].code
        format = next(format for format in wanted if format.name == code.format)
        try:
            backend.call("bundle_check", code, format)
        except ModuleError as error:
            raise ModuleError(f"{problem}: {error}") from error


def _builds(backend: Plugin, wanted: Sequence[Format], content: Source | Code) -> tuple[Build, ...]:
    if isinstance(content, Code):
        format = next(format for format in wanted if format.name == content.format)
        return (Build(replace(content, path=None), format.features),)
    source = replace(content, name=os.path.basename(content.name))
    builds: list[Build] = []
    refused: dict[str, CompileError] = {}
    for route in compilers.routes(backend, source.language, wanted):
        if route.compiles:
            try:
                code = route.compile(source)
            except CompileError as error:
                # A format may be listed for several kinds of device, and the source suit some.
                if sum(format.name == route.format.name for format in wanted) == 1:
                    raise
                refused.setdefault(route.format.name, error)
                continue
            code = replace(code, arch=code.arch or route.format.arch, source=None)
        else:
            plain = loading.for_route(source, route, backend.name)
            if is_syntax_only(plain):
                raise UnsupportedError(f"with {SYNTAX_ONLY}, there is no code to put in a bundle")
            whole = inlining.inline(plain)
            description = route.describe(whole)
            if isinstance(description, CompileError):
                raise description
            kernels = description.kernels if description else None
            code = Code(format=whole.language, data=whole.data, kernels=kernels, source=whole)
        builds.append(Build(code, route.format.features))
    for name, refusal in refused.items():
        if all(build.code.format != name for build in builds):
            raise refusal
    return tuple(builds)
