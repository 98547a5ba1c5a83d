"""`tune`, which finds the fastest of many launches."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from anydev.api.graph import BoundLaunch, Graph
from anydev.api.kernel import Kernel
from anydev.cache import chain
from anydev.errors import ArgumentError, UnsupportedError
from anydev.launch import arguments, images
from anydev.launch.arguments import Param
from anydev.memory.exchange import importing
from anydev.memory.view import View
from anydev.names import publish
from anydev.plugin.code import Parameter
from anydev.plugin.commands import Launch
from anydev.runtime.context import open_contexts
from anydev.tuning import comparing, report
from anydev.tuning.candidates import Abort, Array, Candidate, Dropped
from anydev.tuning.records import Record
from anydev.tuning.search import NOTHING_COMPARED, Search
from anydev.tuning.space import Space, label


class Tuned:
    """The result of `tune`. Printing it gives a table of the trials, also in a notebook.

    Attributes:
        launch: The fastest choice's `BoundLaunch`.
        choice: That choice's values, by name.
        trials: Each choice that was tried, in the order of the space. A trial has `choice`,
            `seconds`, `runs` and `reason`. Either `seconds` or `reason` is None.
        cached: The winner and the trials are those of an earlier search, and nothing was launched.
    """

    def __init__(self, launch: BoundLaunch, space: Space, record: Record, cached: bool) -> None:
        self.launch = launch
        self.choice = space.choice(record.winner)
        self.trials = report.trials(space, record.rows)
        self.cached = cached
        self._notes = record.notes
        self._title = (
            f"{launch._name} on {launch.device.target}: {label(self.choice)} is the fastest of "
            + ("" if record.budget is None else f"the {len(self.trials):,} tried of ")
            + f"{space.size:,} choice{'s' * (space.size > 1)}{' (from the cache)' * cached}"
        )

    def __str__(self) -> str:
        return report.as_text(self._title, self.trials, self._notes)

    def _repr_html_(self) -> str:
        return report.as_html(self._title, self.trials, self._notes)

    def __repr__(self) -> str:
        return f"<anydev Tuned {self._title}>"

    def __reduce__(self) -> NoReturn:
        raise ArgumentError("the result of tune cannot be pickled. Pickle its choice.")


def tune(
    build: Callable[..., BoundLaunch | None],
    space: Mapping[str, Iterable[Any]],
    *,
    rtol: float | None = None,
    atol: float | None = None,
    check: Callable[[dict[str, Any]], object] | None = None,
    budget: float | None = None,
) -> Tuned:
    """Time a launch for each combination of some values, and return the fastest.

    Every run starts from the same data, and what the launches write is put back, also after an
    error or Ctrl-C. A choice is dropped if it raises one of anydev's errors, or gives another
    result than the first valid choice. The winner is kept in the cache, so the same search in a
    later process launches nothing.

    Args:
        build: Takes one choice as keyword arguments, and returns `kernel.bind(...)`, or None to
            skip the choice. It runs on this thread, perhaps several times for one choice, and last
            for the winner. In a long search, a call may be ended at a compile and made again.
        space: The values to try, by the names of `build`'s parameters.
        rtol: The relative difference allowed in a result. By default integers must be equal, and
            floats may differ by what reordering a sum does in their dtype.
        atol: The absolute difference allowed, on top of that.
        check: Replaces the comparison. It is called with the choice, as a dict, after that choice's
            first launch. It drops the choice by returning False or raising `AssertionError`.
        budget: The seconds to spend. The search then samples the space, and tries at least one
            valid choice. Default: try every choice.

    Returns:
        An object with `launch`, the fastest `BoundLaunch`; `choice`, its values; `trials`, each
        choice with its time or the reason for dropping it; and `cached`. It prints as a table.

    Raises:
        LaunchError: Every choice was dropped. The message has the table.
        ArgumentError: An argument is malformed, or `build` returned something else.
        UnsupportedError: This thread is capturing a graph, or `build` returned a graph.
        DeviceLostError: A choice made the device fault. A note on the error names it.

    Examples:
        >>> dev = anydev.device()
        >>> double = dev.compile("kernel void f(global int* p) { p[get_global_id(0)] *= 2; }")["f"]
        >>> data = dev.upload(np.ones(4096, "int32"))
        >>> def build(block):
        ...     return double.bind(data, size=4096, block=block)
        >>> best = anydev.tune(build, {"block": [32, 64, 100]})
        >>> [trial.choice for trial in best.trials if trial.reason]  # 100 does not divide 4096
        [{'block': 100}]
        >>> best.launch()
        >>> int(data.numpy().max())
        2
    """
    choices = Space(space)
    _check_callable("build", build, **choices.choice(0))
    if check is not None:
        _check_callable("check", check, {})
    tolerance = comparing.Tolerance(_amount("rtol", rtol), _amount("atol", atol))
    for context in list(open_contexts):
        context.guard.refuse_capture("tune")
    search = Search(partial(_build, build), choices, tolerance, check, _amount("budget", budget))
    winner, record, cached = search.run()
    if NOTHING_COMPARED in record.notes and not cached:
        warnings.warn(f"tune: {NOTHING_COMPARED}", RuntimeWarning, stacklevel=2)
    return Tuned(winner.launch, choices, record, cached)


def _check_callable(name: str, function: Any, /, *args: Any, **keywords: Any) -> None:
    if not callable(function) or isinstance(function, Kernel | BoundLaunch):
        raise ArgumentError(f"{name} is a function that takes a choice, not {function!r:.200}")
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):  # as for some functions that are written in C
        return
    try:
        signature.bind(*args, **keywords)
    except TypeError as error:
        given = f"the keywords {', '.join(keywords)}" if keywords else "one dict"
        raise ArgumentError(f"{name}{signature} is called with {given}: {error}") from None


def _amount(name: str, value: Any) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) >= 0:
        raise ArgumentError(f"{name} is a number from 0 up, or None; not {value!r:.200}")
    return float(value)


def _build(build: Callable[..., object], choice: dict[str, Any]) -> Candidate | None:
    """Call the user's function, and unwrap what it returns."""
    launch = build(**choice)
    if launch is None:
        return None
    if isinstance(launch, Graph):
        raise Abort(UnsupportedError("tune times one launch, not a graph. Tune each kernel of it."))
    if not isinstance(launch, BoundLaunch):
        raise Abort(ArgumentError(f"build returns kernel.bind(...) or None, not {launch!r:.200}"))
    step = next((each for each in launch._recording.steps if isinstance(each, Launch)), None)
    if step is None:
        raise Dropped("it launches nothing, since an extent is 0")
    run = partial(launch._recording.run, launch._queue)
    arrays, fingerprint = partial(_arrays, launch, step), partial(_fingerprint, launch, step)
    module = launch._kernel._module
    hides = not module._shared and not module._code.variables
    route = module._made_from.route if module._made_from else None
    by_driver = route is not None and (not route.compiles or route.format.name == "opencl-c-2")
    facts = step.info.returns, arrays, fingerprint, hash(module._content.data), hides, by_driver
    return Candidate(launch, launch._context, launch._queue, run, *facts)


def _arguments(launch: BoundLaunch, step: Launch) -> Iterator[tuple[Parameter, Any, bool]]:
    """Yield each parameter, its argument with any array as a `View`, and whether it is sampled."""
    for parameter, arg, packed in zip(
        step.info.parameters or (), launch._args, step.args, strict=True
    ):
        if arguments.is_foreign(arg) and not isinstance(packed, bytes):
            arg = importing.borrow(arg, launch._context, launch._queue)
        elif parameter.space != "image" and (given := images.split(arg)):
            texture = images.as_object(parameter, *given, launch._context)
            yield parameter, texture.view, texture.sampler is not None
            continue
        yield parameter, arg, False


def _arrays(launch: BoundLaunch, step: Launch) -> list[Array]:
    if launch._foreign:
        launch._context.hooks.sync_foreign()
    found = []
    for parameter, arg, sampled in _arguments(launch, step):
        if isinstance(arg, View) and arg.layout.nbytes:
            # A const surface object is a const handle to memory that can be written.
            const = parameter.const and (parameter.pointer or parameter.space == "image")
            found.append(Array(parameter.name, arg, parameter, not const and not sampled))
    module = launch._kernel._module
    for variable in module._code.variables:
        view = module.globals[variable.symbol or variable.name]._live()
        if view.layout.nbytes:
            found.append(Array(variable.name, view, None, True))
    return found


def _fingerprint(launch: BoundLaunch, step: Launch) -> str:
    """Sum up what a launch's speed depends on. Floats and `Param`s are taken to change nothing."""
    context = launch._context
    facts: list[object] = [context.plugin.name, context.info.name, context.info.driver]
    facts += context.info.limits.compute_units, step.grid, step.block, step.shared
    for (parameter, arg, _), packed in zip(_arguments(launch, step), step.args, strict=True):
        if isinstance(arg, View):
            facts.append((arg.layout.shape, arg.layout.dtype, arg.layout.scope))
        elif isinstance(packed, bytes) and not isinstance(arg, Param):
            value = np.frombuffer(packed, np.uint8 if parameter.dtype is None else parameter.dtype)
            parts = (part for _, part in comparing.fields(value))
            facts += [part.tobytes() for part in parts if not comparing.precision(part.dtype)]
        else:
            facts.append(arg is None)
    return chain.make_key([launch._kernel._identity(), ascii(facts)])


publish("anydev", tune)
