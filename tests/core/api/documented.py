"""Lists what must have a docstring. As a script, it runs the examples and names those that ran."""

import doctest
import inspect
import sys

import numpy as np
from core.api.surface import PROTOCOLS

import anydev
import anydev.testing
from anydev.stats import CacheStats, MemoryStats
from anydev.tracing import Trace

PACKAGES = (anydev, anydev.cache, anydev.plugin, anydev.testing)
RETURNED = (CacheStats, MemoryStats, Trace)


def public(packages=PACKAGES):
    """Map full names to the public classes and functions, and to the classes' members."""
    found = {f"{kind.__module__}.{kind.__name__}": kind for kind in RETURNED}
    for package in packages:
        for name in package.__all__:
            thing = getattr(package, name)
            if inspect.isfunction(thing) or is_ours(thing):
                found[f"{package.__name__}.{name}"] = thing
    for owner, kind in list(found.items()):
        for base in filter(is_ours, getattr(kind, "__mro__", ())):
            for name, member in vars(base).items():
                is_code = inspect.isroutine(member) or isinstance(member, property)
                if is_code and (name[0] != "_" or name in PROTOCOLS):
                    found[f"{owner}.{name}"] = getattr(kind, name)
    # It may be C, which has no docstring of ours, so the class's own describes the call.
    del found["anydev.Kernel.__call__"]
    return found


def is_ours(thing):
    return inspect.isclass(thing) and thing.__module__.startswith("anydev")


def run_examples():
    """Run each docstring by itself: doctest's finder skips C methods and re-exported names."""
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    for name, thing in public().items():
        names = {"anydev": anydev, "np": np}
        test = doctest.DocTestParser().get_doctest(thing.__doc__ or "", names, name, None, None)
        checks_output = any(example.want for example in test.examples)
        if runner.run(test, out=sys.stderr.write).attempted and checks_output:
            print(name)
    return runner.failures


if __name__ == "__main__":
    sys.exit(run_examples() > 0)
