"""When the cache gives a winner, and when the search runs again."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from support.scripts import run_script

import anydev

SPACE = {"how": [0, 1, 2]}


@pytest.fixture
def bump(host, kernels, priced):
    data = host.zeros(8, "int32")
    return priced(lambda how: kernels["bump"].bind(data, how, size=8), lambda how: 9 - 4 * how)


def test_a_second_process_launches_and_compiles_nothing(tmp_path):
    script = """
        import numpy as np, anydev
        from support.workload import observer

        class Plain: pass
        def launch():
            launches.append(1)
            return (yield)
        def build(block, *others, **more):
            return dev.compile(source)["f"].bind(data, size=(8, 2), block=block)

        launches, dev, limit = [], anydev.device("host"), 3
        anydev.register(observer({"launch": launch}), "counter")
        source = "kernel void f(global int* p) { atomic_inc(p); }"
        data = dev.zeros(1, "int32")
        space = {
            "block": [(3, 1), (4, 2), (8, 1)], "kind": [np.float32, np.dtype("i2")],
            "thing": [Plain(), lambda: 0], "word": {"a", "b"}, "flags": [frozenset("pqrs")],
        }
        best = anydev.tune(build, space, check=lambda choice: limit in {3, "x", "y", "z"})
        print(best.cached, bool(launches), anydev.cache.stats().compiles)
        print([(trial.seconds, trial.reason) for trial in best.trials])
        print([trial.choice for trial in best.trials].index(best.choice))
    """
    first, second = (
        run_script(script, ANYDEV_CACHE_DIR=tmp_path, PYTHONHASHSEED=seed).splitlines()
        for seed in (1, 2)
    )
    assert (first[0], second[0]) == ("False True 1", "True False 0") and first[1:] == second[1:]


def test_what_the_key_holds(host, kernels):
    @dataclass
    class Case:
        size: int = 8
        scalar: object = 0
        real: float = 0.0
        values: tuple = (1, 2)
        rtol: object = None
        check: object = None
        special: bool = False

        def cached(self):
            def build(x):
                if self.real:
                    return kernels["move"].bind(data, ones, self.real, size=8)
                if self.special:
                    return kernels["bump"].specialize({"how": self.scalar}).bind(ints, size=2)
                return kernels["bump"].bind(ints, self.scalar, size=2)

            data = host.zeros(self.size, "uint8")
            ints, ones = data.view(dtype="int32"), host.upload(bytes([1] * 8))
            return anydev.tune(build, {"x": self.values}, rtol=self.rtol, check=self.check).cached

    def below(limit):
        return lambda choice: choice["x"] < limit

    checks = [below(5), below(6), lambda _: True, partial(max, default=1)]
    different = [
        *(Case(), Case(size=16), Case(scalar=1), Case(values=(1, 3)), Case(values=(1.0, 2))),
        *(Case(rtol=0.1), Case(real=1.0), Case(special=True), Case(scalar=anydev.Param("p", 0))),
        *(Case(check=check) for check in checks),
    ]
    assert not any(case.cached() for case in different)
    same = [Case(real=2.0), Case(scalar=anydev.Param("p", 1)), Case(check=below(5))]
    assert all(case.cached() for case in (*different, *same))


def test_an_edited_header_is_tuned_again(host, tmp_path):
    (tmp_path / "k.cl").write_text('#include "k.h"\nkernel void f(global int* p) { *p += N; }')
    data, cached = host.zeros(1, "int32"), []
    for text in ("1", "1", "22"):
        (tmp_path / "k.h").write_text(f"#define N {text}")
        build = lambda x: host.load(tmp_path / "k.cl")["f"].bind(data, size=1)  # noqa: E731
        cached.append(anydev.tune(build, {"x": [1]}).cached)
    assert cached == [False, True, False]


@pytest.mark.parametrize("change", ["refused", "skipped", "other code"])
def test_a_winner_that_no_longer_works_is_tuned_again(change, host, kernels, bump):
    def later(how):
        if how != 2:
            return bump(how=how)
        if change == "refused":
            raise anydev.CompileError("no longer")
        return None if change == "skipped" else kernels["spin"].bind(host.zeros(8, "u4"), 1, size=3)

    assert anydev.tune(bump, SPACE).choice == {"how": 2}
    again = anydev.tune(later, SPACE)
    assert (again.choice, again.cached) == ({"how": 1}, False) and again.trials[2].reason
    assert anydev.tune(later, SPACE).cached


def test_a_losers_edited_source_is_tuned_again(host, kernels, priced):
    data, results = host.zeros(1, "int32"), []
    for text in ("*p += 2;", "*p += 2;", "*p += 1;"):
        other = host.compile(f"kernel void f(global int* p, int how) {{ {text} }}")["f"]
        variants = kernels["bump"], other
        build = priced(lambda x, it=variants: it[x].bind(data, 0, size=1), lambda x: 9 - 8 * x)
        best = anydev.tune(build, {"x": [0, 1]})
        results.append((best.choice["x"], best.cached))
    assert results == [(0, False), (0, True), (1, False)]


def test_a_check_with_other_arrays_sees_the_winner_again(host, kernels):
    data, calls, results = host.zeros(1, "int32"), [], []

    def check(choice):
        calls.append(choice)
        return data.numpy()[0] in allowed

    for values in ([1], [1], [1, 7], [2]):
        allowed = np.int32(values)
        calls.clear()
        build = lambda how: kernels["bump"].bind(data, how, size=1)  # noqa: E731
        best = anydev.tune(build, {"how": [0, 3]}, check=check)
        results.append((best.choice["how"], best.cached, len(calls)))
    assert results == [(0, False, 2), (0, True, 0), (0, True, 1), (3, False, 2)]
    assert data.numpy() == 0


def test_a_search_that_was_cut_short_serves_no_larger_budget(bump):
    results = [anydev.tune(bump, SPACE, budget=budget) for budget in (0, 0, 1000, None, 0)]
    assert [each.cached for each in results] == [False, True, False, True, True]
    assert [each.choice["how"] for each in results] == [0, 0, 2, 2, 2]


def test_an_interrupted_search_is_not_remembered(bump):
    def impatient(how):
        if how == 2:
            raise KeyboardInterrupt
        return bump(how=how)

    with pytest.raises(KeyboardInterrupt):
        anydev.tune(impatient, SPACE)
    assert not anydev.tune(bump, SPACE).cached


def test_the_caches_settings_hold(bump, cache_dir, forget, monkeypatch, tmp_path):
    def cached():
        forget()
        return anydev.tune(bump, SPACE).cached

    assert [cached(), cached()] == [False, True]
    anydev.cache.clear()
    assert [cached(), cached()] == [False, True]
    for entry in cache_dir.glob("v1/*"):
        entry.write_bytes(entry.read_bytes()[:-5])
    assert [cached(), cached()] == [False, True]
    monkeypatch.setenv("ANYDEV_CACHE_SIZE", "0")
    assert [cached(), cached()] == [False, False]
    monkeypatch.setenv("ANYDEV_CACHE_READONLY", str(cache_dir))
    assert cached()
