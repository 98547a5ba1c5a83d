"""Gets a source or a binary onto a device, through the compilers and the cache."""

from __future__ import annotations

import contextlib
import os
import time
from dataclasses import dataclass, replace
from functools import cache, partial

from anydev._version import __version__
from anydev.cache import ahead, chain
from anydev.errors import CompileError, ModuleError, UnsupportedError
from anydev.modules import includes, inputs, serialization
from anydev.modules.origins import Ingredients, Origin
from anydev.modules.outlines import with_finish
from anydev.modules.snapshots import Snapshot
from anydev.plugin.code import Code, Description, Loaded, Source, Specialization
from anydev.plugin.devices import is_binary
from anydev.plugin.units import SYNTAX_ONLY, is_syntax_only, translation_units
from anydev.registry import compilers
from anydev.runtime.context import Context
from anydev.runtime.lifetime import Lease
from anydev.system import process


@dataclass(frozen=True)
class LoadedModule:
    """Code that a device has loaded.

    Attributes:
        lease: Owns the backend's module.
        code: Its fastest form to load again, with all that is known of its kernels and variables.
        origin: None unless the module is stateless, and so may serve the same request again.
        made_from: None for a binary, and where nobody knows what the compiler read.
    """

    lease: Lease
    code: Code
    origin: Origin | None = None
    made_from: Ingredients | None = None


@dataclass(frozen=True)
class _Entry:
    """What the cache keeps of a build.

    Attributes:
        code: What to load.
        reloaded: It is a loader's own binary. A loader may know less of that than it did of the
            input, so the kernels recorded here prevail.
        files: Digests of the dependencies that the key does not cover.
    """

    code: Code
    reloaded: bool
    files: dict[str, str]

    def write(self) -> bytes:
        record = serialization.write_code(self.code)
        manifest = {"code": record, "reloaded": self.reloaded, "files": self.files}
        return serialization.pack({**manifest, "parts": self.code.parts}, [self.code.data])

    @classmethod
    def read(cls, payload: bytes) -> _Entry:
        with serialization.reading("a cache entry"):
            manifest, (data,) = serialization.unpack(payload)
            parts = tuple(map(serialization.strings, serialization.typed(list, manifest["parts"])))
            code = replace(serialization.read_code(manifest["code"], data), parts=parts)
            return cls(
                code, bool(manifest["reloaded"]), serialization.typed(dict, manifest["files"])
            )


def from_source(context: Context, source: Source) -> LoadedModule:
    """Compile and load a source, or load what an earlier compile left in the cache."""
    route = _route(context, source)
    if route is None:
        raise UnsupportedError(
            f"{context.target} cannot compile {source.language!r}; "
            + compilers.refusal(context.plugin, context.info.formats)
        )
    source = for_route(source, route, str(context.target))
    origin = Origin(compiler=(route.offer, route.offer.version()) if route.offer else None)
    scanned = includes.scan(source, origin.files)
    key = _source_key(context, route, source, scanned)

    def build() -> tuple[LoadedModule, bytes | None]:
        started = time.time()
        if route.compiles:
            code = _with_source(route.compile(source), source)
            module, reloaded = _load(context, with_finish(code, route, context.info), origin)
        else:
            code, module, reloaded = _build_text(context, route, source, origin)
        others = includes.unscanned(source, module.code.dependencies, scanned)
        files = {path: includes.digest(path, origin.files) for path in others}
        edited = any(_changed(path, started) for path in (*scanned, *others))
        if edited or includes.scan(source) != scanned:
            # It was edited meanwhile, so nobody knows which version the compiler read.
            return replace(module, origin=None), None
        origin.entry = key, _Entry(module.code if reloaded else code, reloaded, files).write()
        return replace(module, made_from=Ingredients(source, route, key, files)), origin.entry[1]

    reuse = partial(_reuse, context, (source, route), origin, key)
    return ahead.obtain(key, reuse, build, scanned)


def for_route(source: Source, route: compilers.Route, taker: str) -> Source:
    """Make a plain source of one translation unit. Several are refused if a driver gets them."""
    units = translation_units(source)
    if len(units) == 1:
        return units[0].source
    if not route.compiles:
        raise UnsupportedError(
            f"{source.name} has {len(units)} translation units, but {taker} gives OpenCL C to a "
            "driver as one text. Only anydev's own compiler links units: use host, cuda or webgpu."
        )
    return source


def is_current(context: Context, made_from: Ingredients) -> bool:
    """Tell whether compiling a module's source now would give the same code."""
    source, files = made_from.source, Snapshot()
    route = _route(context, source)
    return (
        route is not None
        and _source_key(context, route, source, includes.scan(source)) == made_from.key
        and all(includes.digest(path, files) == old for path, old in made_from.files.items())
    )


def summary(wanted: Specialization | None) -> str:
    """Spell a specialisation for a key. The rest of its kernel's record follows from the source."""
    return ascii(wanted and (wanted.kernel.name, wanted.kernel.symbol, wanted.values, wanted.block))


def _source_key(
    context: Context, route: compilers.Route, source: Source, scanned: dict[str, str]
) -> str:
    settings = ascii((replace(source, data=b"", specialization=None), sorted(scanned.items())))
    return _key(context, *route.identity(), settings, summary(source.specialization), source.data)


def from_binary(context: Context, code: Code, name: str) -> LoadedModule:
    """Load a binary. One of unknown format is tried as each of the device's `-binary` formats."""
    takes = dict.fromkeys(format.name for format in context.info.formats)
    if code.format in takes:
        try:
            return _load_binary(context, code)
        except ModuleError as error:
            raise ModuleError(f"cannot load {name}: {error}") from error
    reasons = []
    for format in takes:
        if code.format == inputs.UNKNOWN and format.endswith("-binary"):
            try:
                return _load_binary(context, replace(code, format=format))
            except (ModuleError, CompileError) as error:
                reasons.append(f". As {format}: {error}")
    if code.format == inputs.UNKNOWN:
        problem = f"cannot tell what {name} holds, so pass format=. As for {context.target},"
    else:
        problem = f"{name} holds {code.format}, which {context.target} cannot load;"
    refusal = compilers.refusal(context.plugin, context.info.formats)
    raise ModuleError(f"{problem} {refusal}{''.join(reasons)}")


def _route(context: Context, source: Source) -> compilers.Route | None:
    route = next(compilers.routes(context.plugin, source.language, context.info.formats), None)
    if route is not None and not route.compiles:
        features = route.format.features | context.info.features
        return replace(route, format=replace(route.format, features=features))
    return route


def _build_text(
    context: Context, route: compilers.Route, source: Source, origin: Origin
) -> tuple[Code, LoadedModule, bool]:
    code = Code(format=source.language, data=source.data, source=source)
    described = route.describe(source)
    if is_syntax_only(source):
        if described is None:
            raise UnsupportedError(f"{SYNTAX_ONLY} needs anydev's own compiler, which is absent")
        if isinstance(described, CompileError):
            raise described
        code = _with_source(replace(code, data=b"\n"), source)  # so the driver finds no kernels
    elif source.specialization is not None:
        if not isinstance(described, Description) or not described.data:
            raise UnsupportedError("only the driver can read its source")
        code = _with_source(replace(code, data=described.data), source)
    if isinstance(described, Description):
        code = replace(
            code, kernels=described.kernels, dependencies=described.dependencies, log=described.log
        )
    try:
        return code, *_load(context, code, origin)
    except CompileError as error:
        if not isinstance(described, CompileError) or error.log.strip():
            raise
        raise CompileError(error.args[0], described.log) from error


def _load_binary(context: Context, code: Code) -> LoadedModule:
    """Load a binary, and cache the driver's own form of it if there is one."""
    code = _with_source(code, None)
    key = _key(context, ascii(serialization.write_code(code)), code.data)
    origin = Origin()
    module = chain.find(key, partial(_reuse, context, None, origin, key), [])
    if module is None:
        module, reloaded = _load(context, code, origin)
        if reloaded:
            origin.entry = key, _Entry(module.code, True, {}).write()
            chain.store(*origin.entry)
    return module


def _reuse(
    context: Context,
    made_from: tuple[Source, compilers.Route] | None,
    origin: Origin,
    key: str,
    payload: bytes,
) -> LoadedModule | None:
    """Load a cache entry, unless it is stale or the driver refuses it."""
    source, route = made_from or (None, None)
    with contextlib.suppress(ModuleError, CompileError):
        entry = _Entry.read(payload)
        takes = any(format.name == entry.code.format for format in context.info.formats)
        digests = (includes.digest(path, origin.files) == old for path, old in entry.files.items())
        if takes and all(digests):
            code = with_finish(_with_source(entry.code, source), route, context.info)
            module, _ = _load(context, code, origin)
            origin.entry = key, payload
            if made_from is not None:
                module = replace(module, made_from=Ingredients(*made_from, key, entry.files))
            if entry.reloaded and code.kernels is not None:
                return replace(module, code=code)
            return module
    return None


def _load(context: Context, code: Code, origin: Origin) -> tuple[LoadedModule, bool]:
    """Load code. Also tell whether the loader gave a binary of its own to keep in its place."""
    loaded: Loaded = context.hooks.load_module(code)
    lease = context.tracker.hold_and_collect(loaded.handle, "unload_module")
    if loaded.prints:
        context.guard.allow_printing()
    best = loaded.binary or code
    if loaded.binary and loaded.binary.finish:
        ask = context.guard.protect(process.preserving_settings()(loaded.binary.finish))
        best = replace(best, finish=cache(ask))
    kernels = (k for k in (loaded.kernels, code.kernels, best.kernels) if k is not None)
    known = replace(
        best,
        kernels=next(kernels, None),
        variables=code.variables or best.variables
        if loaded.variables is None
        else loaded.variables,
        log=best.log if code.log in best.log else f"{code.log}\n{best.log}".strip(),
        dependencies=code.dependencies or best.dependencies,
    )
    shareable = loaded.stateless and not known.variables
    reloaded = loaded.binary is not None and not loaded.binary.finish
    return LoadedModule(lease, known, origin if shareable else None), reloaded


def _with_source(code: Code, source: Source | None) -> Code:
    """Give text the `Source` that its loader expects: the user's, or a bare one for our output."""
    if is_binary(code.format):
        return code
    if source is None or code.format != source.language or is_syntax_only(source):
        source = Source(language=code.format, data=code.data)
    elif source.specialization is not None:
        source = replace(source, data=code.data, specialization=None)
    return replace(code, source=source)


def _key(context: Context, *parts: str | bytes) -> str:
    info = context.info
    features = " ".join(sorted(info.features))
    device = (context.plugin.name, info.name, info.driver, features)
    return chain.make_key(["module", __version__, *device, *parts])


def _changed(path: str, since: float) -> bool:
    try:
        return since <= os.stat(path).st_mtime <= time.time()
    except OSError:
        return False
