"""How the choices are built, timed and reported."""

import io
import random
import threading
from collections import Counter
from itertools import count, product
from types import SimpleNamespace

import numpy as np
import pytest

import anydev
from anydev.tuning import search
from anydev.tuning.space import Space


@pytest.fixture
def launch(host, kernels):
    return kernels["bump"].bind(host.zeros(4, "int32"), 0, size=4)


@pytest.fixture
def ticking(monkeypatch):
    """Give the search a clock that only the test moves."""
    clock = SimpleNamespace(now=0.0)
    fake = SimpleNamespace(perf_counter=lambda: clock.now)
    for module in (search, search.timing):
        monkeypatch.setattr(module, "time", fake)
    return clock


@pytest.mark.parametrize("target", ["host", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_choice_with_far_less_work_wins(target, kernels_on):
    spin, data = kernels_on(target)["spin"], anydev.device(target).zeros(1, "uint32")
    space = {"turns": [500_000, 1, 700_000]}
    best = anydev.tune(lambda turns: spin.bind(data, turns, size=1), space)
    assert not any(trial.reason for trial in best.trials)
    assert best.choice == {"turns": 1} and isinstance(best.launch, anydev.BoundLaunch)


def test_clear_losers_get_few_runs_and_close_ones_many(launch, priced):
    build = priced(lambda ms: launch, lambda ms: ms / 1000)
    best = anydev.tune(build, {"ms": [10, 100, 20, 13, 10.2, 9.9]})
    runs = [trial.runs for trial in best.trials]
    assert best.choice == {"ms": 9.9} and runs[1:4] == [1, 2, 3] and min(runs[4:]) >= 21
    assert [trial.seconds * 1000 for trial in best.trials] == pytest.approx(
        [10, 100, 20, 13, 10.2, 9.9]
    )


def test_noise_and_one_lucky_run_do_not_pick_the_winner(launch, priced):
    draw, lucky = random.Random(0), iter([0.5])

    def cost(x):
        luck = next(lucky, 1) if x == 7 else 1
        return 1e-4 * (1 + abs(x - 4) / 25) * draw.choice([1, 1, 1.01, 1.4, 3]) * luck

    assert anydev.tune(priced(lambda x: launch, cost), {"x": range(10)}).choice == {"x": 4}


def test_a_choice_that_lost_in_a_noisy_moment_is_timed_again(launch, priced):
    draw, unlucky = random.Random(0), iter([3.9])

    def cost(x):
        return x * (next(unlucky, 1) if x == 0.009 else draw.choice([1, 1, 1, 4]))

    assert anydev.tune(priced(lambda x: launch, cost), {"x": [0.01, 0.011, 0.009]}).choice == {
        "x": 0.009
    }


def test_each_kind_of_invalid_choice_has_its_reason(host, kernels):
    data = host.zeros(4096, "int32")

    def build(kind):
        if kind == "source":
            host.compile("kernel void f() { undeclared; }")
        if kind == "memory":
            host.empty(1 << 60, "uint8")
        shape = {"block": {"size": 4096, "block": 4096}, "empty": {"size": 0}}.get(
            kind, {"size": 4}
        )
        return None if kind == "none" else kernels["bump"].bind(data, 0, **shape)

    kinds = ["source", "memory", "block", "empty", "none"]
    best = anydev.tune(build, {"kind": [*kinds, "good"]})
    reasons = ["undeclared", "OutOfMemoryError", "LaunchError", "launches nothing", "returned None"]
    for trial, reason, row in zip(best.trials, reasons, str(best).splitlines()[3:], strict=False):
        assert trial.seconds is None and reason in trial.reason and reason in row
    assert best.choice == {"kind": "good"} and len(str(best).splitlines()) == 8

    with pytest.raises(anydev.LaunchError, match="dropped every choice") as caught:
        anydev.tune(build, {"kind": kinds})
    assert all(text in str(caught.value) for text in [*reasons, "In full, for kind='source'"])


def test_a_bug_in_build_escapes_with_the_choice(launch):
    with pytest.raises(ZeroDivisionError) as caught:
        anydev.tune(lambda x, y: 1 / x and launch, {"x": [1, 0], "y": ["a"]})
    assert caught.value.__notes__ == ["tune was trying x=0, y='a'."]


def test_build_runs_on_the_callers_thread_in_order_and_last_for_the_winner(launch, priced):
    calls = []

    def build(a, b):
        calls.append((a, b, threading.get_ident()))
        return launch

    best = anydev.tune(
        priced(build, lambda a, b: 9 ** abs(a + b - 11)), {"a": [1, 2], "b": (10, 20)}
    )
    order = [*product([1, 2], [10, 20]), (1, 10)]
    assert calls == [(*choice, threading.get_ident()) for choice in order]
    assert [tuple(trial.choice.values()) for trial in best.trials] == order[:-1]


def test_a_finalist_that_fails_later_is_dropped(launch, priced):
    calls = Counter()

    def build(x):
        calls[x] += 1
        return None if x == 1 and calls[x] > 1 else launch

    assert anydev.tune(priced(build, lambda x: x), {"x": [1, 5, 9]}).choice == {"x": 5}


def test_a_budget_samples_a_huge_space_and_climbs(launch, priced, ticking):
    def build(**choice):
        ticking.now += 1
        return launch

    def cost(**choice):
        return 1 + sum(abs(value - 6) for name, value in choice.items() if name != "idle")

    space = dict.fromkeys("abcdef", range(10)) | {"idle": range(10**15)}
    best = anydev.tune(priced(build, cost), space, budget=300)
    assert ticking.now <= 301 and 250 < len(best.trials) <= 270
    assert cost(**best.choice) == 1 and "270 tried of 1,000,000,000" in repr(best)


@pytest.mark.parametrize("budget", [0, 1e9, float("inf")])
def test_the_first_valid_choice_is_the_same_with_any_budget(budget, launch, priced):
    build = priced(lambda x: launch if x >= 30 else None, lambda x: x)
    best = anydev.tune(build, {"x": range(40)}, budget=budget)
    assert best.choice == {"x": 30} and len(best.trials) == (40 if budget else 31)


def test_a_budget_ends_a_search_that_finds_nothing_valid(host):
    with pytest.raises(anydev.LaunchError, match="all 40 choices that its budget allowed"):
        anydev.tune(lambda x: host.empty(-1, "int32"), {"x": range(10**12)}, budget=0)


def test_a_space_numbers_and_shuffles_every_choice_once():
    given = {"a": np.array([4, 5]), "b": {3, 1, 2}, "c": (it for it in "xy")}
    space = Space(given)
    listed = [tuple(space.choice(number).values()) for number in range(space.size)]
    assert listed == list(product([4, 5], [1, 2, 3], "xy")) and type(listed[0][0]) is int
    order = list(space.shuffled(random.Random(0)))
    assert order != sorted(order) == list(range(12))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"space": [1, 2]}, "space maps"),
        ({"space": {}}, "space maps"),
        ({"space": {1: [2]}}, "strings"),
        ({"space": {"x": 4}}, r"write \[4\]"),
        ({"space": {"x": "abc"}}, "list of values"),
        ({"space": {"x": []}}, "no values"),
        ({"space": {"x": range(10**30)}}, "too many"),
        ({"space": {"y": [1]}}, "keywords y"),
        ({"build": 3}, "build is a function"),
        ({"build": lambda x: "text"}, "kernel.bind"),
        ({"check": True}, "check is a function"),
        ({"check": lambda: True}, "one dict"),
        ({"rtol": -1}, "rtol is a number"),
        ({"atol": float("nan")}, "atol is a number"),
        ({"budget": "5"}, "budget is a number"),
    ],
)
def test_bad_arguments(change, words, launch):
    with pytest.raises(anydev.ArgumentError, match=words):
        anydev.tune(**{"build": lambda x: launch, "space": {"x": [1]}} | change)


def test_graphs_are_refused(host, launch):
    with host.capture() as graph:
        launch()
        with pytest.raises(anydev.UnsupportedError, match="tune cannot be captured"):
            anydev.tune(lambda x: launch, {"x": [1]})
    with pytest.raises(anydev.UnsupportedError, match="not a graph"):
        anydev.tune(lambda x: graph, {"x": [1]})


def test_the_table_is_sorted_and_escaped(launch, priced):
    costs = {"slow\n": 2.5, "<b>": 0.00125}
    build = priced(lambda name: launch if name in costs else None, lambda name: costs[name])
    best = anydev.tune(build, {"name": ["no", *costs]})
    assert str(best).splitlines() == [
        "bump on host: name='<b>' is the fastest of 3 choices",
        "name   time      ratio    runs  dropped because",
        f"<b>    1.250 ms  1.00     {best.trials[2].runs}",
        "slow   2.500 s   2000.00  3",
        "no     -         -        -     build returned None",
    ]
    page = best._repr_html_()
    assert "<b>" not in page and "<td>&lt;b&gt;</td>" in page and page.count("<tr>") == 4


def test_progress_shows_only_on_a_terminal(launch, monkeypatch):
    keys = count()
    for terminal in (False, True):
        stream = type("File", (io.StringIO,), {"isatty": lambda _, answer=terminal: answer})()
        monkeypatch.setattr("sys.stderr", stream)
        anydev.tune(lambda x: launch, {"x": [next(keys), next(keys)]})
        text = stream.getvalue()
        assert "tuning [##########..........] 1/2" in text if terminal else not text
        assert not text.split("\r")[-2:][0].strip(), "it is erased"
    monkeypatch.setattr("sys.stderr", None)
    assert anydev.tune(lambda x: launch, {"x": [9]}).choice == {"x": 9}
