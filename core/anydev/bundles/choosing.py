"""Picks the variant of a bundle that suits a device best, and loads it."""

from __future__ import annotations

from collections.abc import Sequence

from anydev.bundles.file import Build, Variant, read
from anydev.errors import CompileError, ModuleError
from anydev.modules import inputs, loading
from anydev.runtime.context import Context
from anydev.targets.flags import lacks


def load(context: Context, data: bytes, name: str) -> tuple[loading.LoadedModule, Variant]:
    """Load the best build that the device takes, or say why each is of no use."""
    features = context.adapter.features
    suitable, reasons = [], []
    for variant in read(data, name):
        if missing := lacks(features, {variant.api, *variant.flags}):
            reasons.append(f"{variant.target}: the device lacks {', '.join(missing)}")
        else:
            suitable.append(variant)
            reasons += (f"{variant.target}: {problem}" for problem in variant.unreadable)
    for variant in _best_first(suitable):
        for build in variant.builds:
            try:
                return _load_build(context, build), variant
            except (ModuleError, CompileError) as error:
                reasons.append(f"{variant.target}: {error}")
    listed = "".join(f"\n  {reason}" for reason in reasons) or " no variants"
    raise ModuleError(
        f"{name} has nothing that {context.target} can run; build it again with a "
        f"--target for this device. It has:{listed}"
    )


def _best_first(variants: Sequence[Variant]) -> list[Variant]:
    """Sort variants with the most demanding first, so that `sm_90` comes before `sm_80`."""
    demands = [v.flags.union(*(build.features for build in v.builds)) for v in variants]
    covered = {own: sum(not lacks(own, other) for other in set(demands)) for own in set(demands)}
    # A debugging device is chosen for its checks, so those matter more than speed.
    scores = [("sanitize" not in own, "debug" not in own, -covered[own]) for own in demands]
    return [variants[index] for index in sorted(range(len(variants)), key=scores.__getitem__)]


def _load_build(context: Context, build: Build) -> loading.LoadedModule:
    code = build.code
    alike = [format for format in context.info.formats if format.name == code.format]
    if not alike:
        raise ModuleError(f"the device does not load {code.format}")
    has = context.adapter.features.union(*(format.features for format in alike))
    if missing := lacks(has, build.features):
        raise ModuleError(f"its {code.format} needs {', '.join(missing)}")
    if code.source is None:
        return loading.from_binary(context, code, f"its {code.format}")
    given = inputs.Input(code.data, code.source.name)
    return loading.from_source(context, inputs.as_source(given, code.format, code.source))
