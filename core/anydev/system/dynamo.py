"""Makes each call into anydev a graph break in `torch.compile`, at no cost to the call.

Dynamo, PyTorch's tracer, meets a function in two ways. It inlines a call unless the function has
the attribute that `torch.compiler.disable` sets. Then, as the call really runs, it compiles each
new frame unless that frame's code, or a caller's, is marked. So the core's functions get both, and
the second also hides what they call: plugins, vendors' libraries and the standard library.

Dynamo loads long after `torch`, and the core's modules on first use, so an import hook marks each
module once both are there. It imports nothing of PyTorch's.
"""

# ruff: noqa: SLF001  (PyTorch has no public way to mark code)

from __future__ import annotations

import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, FunctionType, ModuleType
from typing import Any

_DYNAMO = "torch._dynamo"
_REASON = "anydev cannot be traced; to keep one graph, wrap the call in torch.library.custom_op"
_WAYS_OUT = frozenset({"hooks", "getpid"})  # how a property asks a driver, or the system


def watch() -> None:
    """Hide the core from Dynamo, now if that is loaded and otherwise when it is."""
    sys.meta_path.insert(0, _Finder())
    if _DYNAMO in sys.modules:
        _hide_loaded()


class _Finder:
    """An import hook that notices Dynamo, and each module of the core that comes after it."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name == _DYNAMO:
            _hide_loaded()  # the marks need only `torch._C`, which came with the parent package
        elif _DYNAMO in sys.modules and name.startswith("anydev."):
            spec = PathFinder.find_spec(name, path, target)
            if spec is not None and type(spec.loader) is SourceFileLoader:
                spec.loader = _Loader(name, spec.loader.path)
                return spec
        return None


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _hide_module(module)


def _is_core(module: object) -> bool:
    return isinstance(module, str) and module.partition(".")[0] == "anydev"


def _hide_loaded() -> None:
    for name, module in sys.modules.copy().items():
        if _is_core(name):
            _hide_module(module)


def _hide_module(module: ModuleType) -> None:
    try:
        frames = sys.modules["torch"]._C._dynamo.eval_frame
        skip = frames._FrameAction.SKIP
        strategy = frames._FrameExecStrategy(skip, skip)  # for the frame, and for all under it
        for each in _contents(module):
            if isinstance(each, CodeType):
                frames.set_code_exec_strategy(each, strategy)
            else:
                vars(each).update(_torchdynamo_disable=True, _torchdynamo_disable_msg=_REASON)
    except Exception:
        pass  # these names are private to PyTorch, and a change in them must not fail an import


def _contents(module: ModuleType) -> Iterator[CodeType | FunctionType]:
    """Yield the core's code in a module, and the functions that must not be inlined."""
    found, seen = list(vars(module).values()), set()
    for each in found:  # which grows
        if id(each) in seen:
            continue
        seen.add(id(each))
        kind = type(each)
        if kind is CodeType:
            yield each
            found += each.co_consts
        elif kind is FunctionType and _is_core(each.__module__):
            yield each
            found.append(vars(each).get("__wrapped__"))
            # The code of a wrapper such as `contextmanager`'s is shared with the user's functions.
            if _is_core(each.__globals__.get("__name__")):
                found.append(each.__code__)
        elif kind is property and type(each.fget) is FunctionType:
            # Dynamo cannot resume after an attribute, and would leave the rest of the user's
            # function uncompiled. So it may read `buffer.shape`, but not call out of Python.
            code = each.fget.__code__
            found += code if _WAYS_OUT.isdisjoint(code.co_names) else each.fget, each.fset
        elif kind in (classmethod, staticmethod):
            found.append(each.__func__)
        elif issubclass(kind, type) and _is_core(each.__module__):
            found += vars(each).values()
        elif _is_core(kind.__module__) and hasattr(kind, "__get__"):  # it may hold a method
            found += getattr(each, "__dict__", {}).values()
