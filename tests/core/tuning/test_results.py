"""Which results count as the same."""

import ml_dtypes
import numpy as np
import pytest

import anydev
from anydev.tuning.comparing import Expected, Tolerance

HOW = {"how": [0, 1, 2, 3]}
PADDED = np.dtype([("id", "u1"), ("at", "f8", (2,))], align=True)


def dropped(best):
    return [trial.choice["how"] for trial in best.trials if trial.reason]


def mismatch(found, wanted, rtol=None, atol=None):
    return Expected(wanted).mismatch(found, Tolerance(rtol, atol, integers=True))


@pytest.mark.parametrize(
    ("dtype", "near", "far"),
    [
        ("float64", 1e-12, 1e-7),
        ("float32", 1e-5, 1e-3),
        ("complex64", 1e-5, 1e-3),
        ("float16", 4e-3, 0.05),
        (ml_dtypes.bfloat16, 0.02, 0.1),
    ],
)
def test_the_default_tolerance_follows_the_dtype(dtype, near, far):
    values = np.linspace(-3, 3, 50)
    wanted, close = values.astype(dtype), (values * (1 + near)).astype(dtype)
    assert mismatch(close, wanted) is None and mismatch(close, wanted, rtol=0)
    assert mismatch((values * (1 + far)).astype(dtype), wanted)
    assert mismatch((values * (1 + far)).astype(dtype), wanted, rtol=2 * far) is None


def test_an_element_near_zero_is_judged_by_the_others_and_not_by_an_outlier():
    wanted = np.float32([1e-7, 2, -3, 4, 1e30])
    assert mismatch(np.float32([-2e-6, 2, -3, 4, 1e30]), wanted) is None
    assert mismatch(np.float32([0.01, 2, -3, 4, 1e30]), wanted) == "[0] is 0.01, not 1e-07"
    assert mismatch(np.float32([0.01, 2, -3, 4, 1e30]), wanted, atol=0.02) is None
    assert mismatch(np.float32([-2e-6, 2, -3, 4, 1e30]), wanted, atol=0)
    assert mismatch(np.float32([1e-20, 3e-20]), np.float32([1e-20, 2e-20]))


@pytest.mark.parametrize("size", [10, 300_001])
def test_a_filler_in_most_elements_hides_no_error(size):
    wanted = np.full(size, np.finfo("float32").max)
    found = wanted.copy()
    wanted[1], found[1] = 2, 3
    assert mismatch(found, wanted) == "[1] is 3.0, not 2.0"


SPECIAL = [np.nan, np.inf, -np.inf, 0.0, 3e38, -3e38]


@pytest.mark.parametrize("a", SPECIAL)
def test_nan_and_infinity_match_only_themselves(a):
    for b in SPECIAL:
        assert (mismatch(np.float32([a, -0.0]), np.float32([b, 0.0])) is None) == (a is b)
    assert mismatch(np.float32([-np.nan]), np.float32([np.nan])) is None


def test_integers_are_exact_unless_a_tolerance_is_given():
    big = np.uint64([2**63, 0])
    assert mismatch(big + np.uint64([1, 0]), big) == f"[0] is {2**63 + 1}, not {2**63}"
    assert mismatch(big + np.uint64(1), big, atol=1) is None
    assert mismatch(big + np.uint64([2, 0]), big, atol=1)
    assert mismatch(np.uint8([255]), np.uint8([0]), atol=1)
    assert Expected(np.int32([100])).mismatch(np.int32([101]), Tolerance(0.5, 5)), "beside floats"


def test_a_struct_is_compared_by_its_fields():
    wanted = np.zeros((2, 2), PADDED)
    found = np.full(wanted.nbytes, 7, "u1").view(PADDED).reshape(2, 2)
    wanted["id"], wanted["at"], found["id"], found["at"] = 1, 2.0, 1, 2 + 1e-13
    assert mismatch(found, wanted) is None
    found["at"][1, 0, 1] = 5
    assert mismatch(found, wanted) == "[1, 0].at is 5.0, not 2.0"


def test_a_difference_far_into_a_large_array():
    wanted = np.ones((700, 300), "float32")
    found = wanted.copy()
    found[699, 299] = 2
    assert mismatch(found, wanted) == "[699, 299] is 2.0, not 1.0"


def terms(kind):
    values = np.random.default_rng(1).standard_normal(2000).astype("float32")
    if kind == "cancelling":
        return np.random.default_rng(2).permutation(np.concatenate([values, -values]))
    return abs(values) + 1 if kind == "positive" else values


@pytest.mark.parametrize("kind", ["positive", "mixed", "cancelling"])
def test_a_sum_may_be_reordered_but_miss_no_term(kind, host, kernels):
    given, out, sums = host.upload(terms(kind)), host.zeros(1, "float32"), set()

    def build(how):
        return kernels["total"].bind(out, given, len(given), how, size=1)

    assert dropped(anydev.tune(build, HOW)) == [3]
    anydev.tune(build, {"how": [0, 1, 2]}, check=lambda _: sums.add(out.numpy()[0]))
    assert len(sums) > 1 and dropped(anydev.tune(build, HOW, rtol=0)) != [3]
    assert dropped(anydev.tune(build, HOW, atol=10)) == []


@pytest.mark.parametrize("held", ["zeros", "the answer", "nearly the answer", "anything"])
def test_a_choice_must_write_the_output(held, host, kernels):
    values = np.arange(1, 65, dtype="float32")
    first = values**2 * {"zeros": 0, "nearly the answer": 1 + 1e-6}.get(held, 1)
    given, out = host.upload(values), host.upload(first)

    def build(how):
        new = host.upload(first if how == 3 else np.full(64, how, "float32"))
        return kernels["square"].bind(new if held == "anything" else out, given, how, size=64)

    assert dropped(anydev.tune(build, HOW)) == [3]
    assert (out.numpy() == first).all() and (given.numpy() == values).all()


def test_a_search_says_when_it_had_nothing_to_compare(host, kernels):
    zeros = host.zeros(64, "float32")
    with pytest.warns(RuntimeWarning, match="no result was compared"):
        best = anydev.tune(lambda how: kernels["square"].bind(zeros, zeros, how, size=64), HOW)
    assert "no result was compared" in str(best)


def test_a_small_step_in_place_must_be_taken(host, kernels):
    x, v = map(
        host.upload, np.random.default_rng(0).random((2, 256), "float32") + np.float32([[100], [0]])
    )
    build = lambda how: kernels["drift"].bind(x, v, how, size=64 if how == 3 else 256)  # noqa: E731
    assert dropped(anydev.tune(build, HOW)) == [3]
    assert dropped(anydev.tune(build, HOW, rtol=1e-3)) == []


def test_an_output_that_holds_the_answer_beside_one_that_changes(host, kernels):
    out, launches = host.zeros(64, "float32"), host.zeros(1, "int32")
    kernels["counted"](out, launches, 0, size=64)
    best = anydev.tune(lambda how: kernels["counted"].bind(out, launches, how, size=64), HOW)
    assert dropped(best) == [3] and launches.numpy() == 1


@pytest.mark.parametrize("lengths", [[1] * 64, range(64)])
def test_integers_that_hold_the_answer_beside_an_input_that_is_not_const(lengths, host, kernels):
    out, offsets = host.upload(np.int32(lengths)), host.upload(np.int32(np.cumsum([0, *lengths])))
    best = anydev.tune(lambda how: kernels["lengths"].bind(out, offsets, size=64 - how // 3), HOW)
    assert dropped(best) == [3] and out.numpy().tolist() == list(lengths)


def test_a_search_says_when_variables_may_be_out_of_reach(host, kernels):
    source = 'extern "C" __global__ void f(int* p) { static int calls; *p = ++calls; }'
    data, kernel = host.zeros(1, "int32"), host.compile(source, "cuda")["f"]
    assert "not put back" in str(anydev.tune(lambda x: kernel.bind(data, size=1), {"x": [0]}))
    best = anydev.tune(lambda how: kernels["bump"].bind(data, how, size=1), HOW)
    assert "not put back" not in str(best)


def test_scratch_of_another_size_is_not_compared(host, kernels):
    out, arena = host.zeros(8, "int32"), host.zeros(64, "int32")
    best = anydev.tune(
        lambda how: kernels["with_scratch"].bind(out, arena[: 8 + how], how, size=8), HOW
    )
    assert dropped(best) == [3] and "'scratch' was not compared" in str(best)
    assert not arena.numpy().any()


def test_a_choice_with_no_comparable_result_is_dropped(host, kernels):
    build = lambda how: kernels["bump"].bind(host.zeros(8 + how, "int32"), 0, size=8)  # noqa: E731
    best = anydev.tune(build, HOW)
    assert dropped(best) == [1, 2, 3] and "Pass check=" in best.trials[1].reason


def test_the_unused_slot_of_a_float3(host, kernels):
    out = host.zeros((4, 4), "float32")
    assert dropped(anydev.tune(lambda how: kernels["triples"].bind(out, how, size=4), HOW)) == [3]


def test_structs_that_are_passed_as_bytes(host, kernels):
    out = host.zeros(32, "uint8")
    best = anydev.tune(lambda how: kernels["records"].bind(out, how, size=4), HOW)
    assert dropped(best) == [3] and best.trials[3].reason.endswith("out[0].value is 2.0, not 1.0")


@pytest.mark.parametrize("dtype", ["bool", "float16", "bfloat16", "complex128", "V3", PADDED])
@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_any_dtype_and_shape_through_a_void_pointer(dtype, shape, host, kernels):
    out = host.zeros(shape, dtype)
    best = anydev.tune(lambda how: kernels["first_bytes"].bind(out, how, size=out.nbytes), HOW)
    assert dropped(best) == [3] and "another result: out" in best.trials[3].reason


def test_other_kernels_and_other_float_types(host):
    module = host.compile("""
        kernel void a(global float* x) { x[get_global_id(0)] = 0.1f; }
        kernel void b(int unused, global double* x) { x[get_global_id(0)] = 0.1; }
        kernel void c(global float* y, float value) { y[get_global_id(0)] = value; }""")
    args = lambda how: [  # noqa: E731
        ("a", host.empty(4, "f4")),
        ("b", 0, host.empty(4, "f8")),
        ("c", host.empty((2, 2), "f4"), 0.1),
        ("c", host.empty(4, "f4"), 0.2),
    ][how]
    best = anydev.tune(lambda how: module[args(how)[0]].bind(*args(how)[1:], size=4), HOW)
    assert dropped(best) == [3] and "another result" in best.trials[3].reason


def test_a_host_functions_result_is_compared(host):
    source = "int next(int* p, int how) { return ++*p + (how == 3); }"
    function, data = host.compile(source, "c")["next"], host.zeros(1, "int32")
    best = anydev.tune(lambda how: function.bind(data, how), HOW)
    assert best.trials[3].reason == "another result: the returned value is 2, not 1"
    assert dropped(best) == [3] and best.launch() == 1


def test_check_replaces_the_comparison(host, kernels):
    data, seen = host.zeros(4, "int32"), []

    def returning(choice):
        seen.append((choice, data.numpy().tolist()))
        return data.numpy() == 2

    def asserting(choice):
        np.testing.assert_equal(data.numpy(), 2, err_msg="not two")

    for check in (returning, asserting, lambda _: data.numpy()[0] == 2):
        best = anydev.tune(lambda how: kernels["bump"].bind(data, how, size=4), HOW, check=check)
        assert best.choice == {"how": 3} and dropped(best) == [0, 1, 2]
        assert best.trials[0].reason.startswith("check failed")
        assert ("not two" in best.trials[0].reason) == (check is asserting)
    assert seen == [({"how": how}, [1 + (how == 3)] * 4) for how in range(4)]
