"""Prints the public API, one name a line: `python tests/core/api/surface.py > surface.txt`."""

import dataclasses
import inspect

import numpy as np

import anydev
import anydev.testing
from anydev.plugin import hookspecs

PROTOCOLS = (
    "__call__", "__getitem__", "__len__", "__iter__", "__contains__", "__enter__", "__int__",
    "__array__", "__dlpack__", "__dlpack_device__", "__cuda_array_interface__",
    "__sycl_usm_array_interface__",
)  # fmt: skip


def parameters(function):
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return str(signature.replace(parameters=bare, return_annotation=signature.empty))


def members(kind, example):
    """Yield a class's public names; also those that only an instance shows."""
    if issubclass(kind, Exception):
        yield f": {', '.join(base.__name__ for base in kind.__bases__)}"
        return
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    for field in fields:
        if not field.name.startswith("_"):
            default = "" if field.default is dataclasses.MISSING else "="
            yield f".{field.name}{default}"
    for name in sorted({*dir(kind), *getattr(example, "__dict__", ())} - {f.name for f in fields}):
        # A kernel's own `__call__` is in C, or else another name for this.
        member = getattr(
            kind, "_launch" if (kind, name) == (anydev.Kernel, "__call__") else name, 0
        )
        if not name.startswith("_") or (name in PROTOCOLS and member):
            yield f".{name}{parameters(member) if inspect.isroutine(member) else ''}"


def surface():
    dev = anydev.device("host")
    module = dev.compile("kernel void k() {}")
    examples = [
        dev, module, module["k"], module["k"].bind(size=1), dev.capture(), anydev.Target("host"),
        anydev.Mirror(np.zeros(1)),
    ]  # fmt: skip
    returned = [dev.memory_stats(), anydev.cache.stats(), anydev.trace("unused")]
    instances = {type(example): example for example in examples + returned}
    things = {f"<{type(each).__name__}>": type(each) for each in returned}
    for package in (anydev, anydev.cache, anydev.plugin, anydev.testing):
        things |= {f"{package.__name__}.{n}": getattr(package, n) for n in sorted(package.__all__)}
    things |= {name: spec for name, spec in vars(hookspecs).items() if name.startswith("anydev_")}
    for name, thing in things.items():
        yield name + (parameters(thing) if inspect.isfunction(thing) else "")
        if type(thing).__module__ in ("builtins", "typing") and inspect.isclass(thing):
            yield from (name + member for member in members(thing, instances.get(thing)))


if __name__ == "__main__":
    print(*surface(), sep="\n")
