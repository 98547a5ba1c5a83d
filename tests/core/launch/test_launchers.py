"""The C launcher and the Python path accept and refuse the same calls, with the same bytes."""

from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.arrays import GPU, Array, Streamless
from support.fakes import Listing, Recorder, card

import anydev
from anydev.launch import plans
from anydev.plugin import KernelInfo, Limits, Parameter

pytestmark = pytest.mark.skipif(plans.extension is None, reason="the extension is not in use")

PAIR = np.dtype([("tag", "i1"), ("value", "f8")], align=True)
LARGE = np.dtype([("table", "f4", 2000)])
VALUES = [*"bBhHiIqQ?efd", "(4,)f4", PAIR, LARGE, "c8", "V16"]
NUMBERS = 12
POINTEES = [None, "f4", "i4", "u1", "(4,)f4", "(2,)f4", PAIR]
PARAMETERS = [
    *(Parameter(name="v", dtype=np.dtype(dtype)) for dtype in VALUES),
    *(
        Parameter(name="p", dtype=d and np.dtype(d), pointer=True, space="global", const=const)
        for d in POINTEES
        for const in (False, True)
    ),
    *(Parameter(name="l", dtype=d and np.dtype(d), pointer=True, space="local") for d in POINTEES),
    Parameter(name="l", dtype=np.dtype("f4"), pointer=True, space="local", alignment=64),
    *(Parameter(name="u", space="unknown", size=size) for size in (1, 4, 8, 16)),
]
# Each parameter comes between two others, so that a wrong size or offset shows.
FIRST = Parameter(name="first", dtype=np.dtype("i1"))
LAST = replace(PARAMETERS[len(VALUES)], name="last")
KERNELS = tuple(
    KernelInfo(name=f"k{i}", parameters=(FIRST, each, LAST)) for i, each in enumerate(PARAMETERS)
)
KERNELS += (KernelInfo(name="declared", parameters=KERNELS[0].parameters, block=(4, 2, 1)),)

EDGES = [sign * 2**bits + by for bits in (0, 7, 8, 15, 16, 31, 32, 63, 64, 128, 1024)
         for sign in (1, -1) for by in (-1, 0, 1)]  # fmt: skip
FLOATS = [0.0, -0.0, 1.5, 2.0, -1.0, 65504.0, 65520.0, 3.4028235e38, 3.4028235677973366e38, 1e39,
          1e-46, 2.0**63, float("inf"), float("nan"), -float("nan")]  # fmt: skip


class Odd(float):
    def __float__(self):
        return 7.0


ODDITIES = [
    None, True, np.True_, "1", b"1", 1j, Fraction(4, 2), Fraction(10**400, 3), Odd(1), (1, 2.5),
    [1], (1, 2, 3, 4), (1, 2, 3), np.array(3), np.arange(4), np.zeros((), PAIR)[()], np.float16(2),
    np.float32("nan"), np.float32(0.1), np.longdouble(3), np.uint64(2**64 - 1), np.int8(-1),
    np.timedelta64(3, "s"), anydev.Param("a", 2), {"v": 1}, np.ones(1, "f4"), np.ones(1, "c8"),
    np.complex64(1j), np.complex128(2), np.float64(3), np.int32(4), np.datetime64(5, "s"),
    np.str_("a"), np.bytes_(b"abcd"), np.void(b"\1" * 16),
    *(bytes(range(1, 1 + size)) for size in (0, 2, 4, 8, 12, 16)), bytearray(4),
]  # fmt: skip
RENAMED = np.dtype({"names": ["a", "b"], "formats": ["i1", "f8"], "offsets": [0, 8]})
STRUCTS = [
    pick(np.frombuffer(bytes(range(250)) * 64, dtype, 2))
    for dtype in (PAIR, RENAMED, PAIR.newbyteorder(), LARGE, "i8,f8", "V16")
    for pick in (lambda a: a[1], lambda a: a[1:], lambda a: a, lambda a: a[1, ...])
]
LOCALS = [anydev.Local(n, d) for n in (0, 3, 4, 25, 26, 2**62) for d in ("f4", "u1", "c8", PAIR)]


def host_arrays():
    floats, fixed = np.zeros(32, "f4"), np.zeros(4, "f4")
    fixed.flags.writeable = False
    return [
        *(np.zeros(n, d) for n in (0, 3, 8, ()) for d in ("f4", "i4", "u1", "c8", "?", "f2")),
        floats, floats[1:], floats[::2], floats[::-1], floats.reshape(4, 8), fixed,
        floats.reshape(4, 8).T, floats.reshape(4, 8)[:1, :4], floats.reshape(4, 8)[:, :1],
        floats.view("u1")[2:18].view("f4"), np.broadcast_to(floats[:1], 4),
    ]  # fmt: skip


class Bench:
    """A recording device, and one of each kind of buffer and stream."""

    def __init__(self, register, pointers, **fields):
        limits = Limits(max_threads=64, max_block=(64, 32, 4), max_grid=(1000, 100, 10),
                        max_shared=100, offset_alignment=1 if pointers else 4)  # fmt: skip
        info = card(language="fake", limits=limits, pointers=pointers, **fields)
        self.backend = Recorder(info, kernels=KERNELS)
        dev, other = anydev.device(register(self.backend)), anydev.device(register(Listing()))
        self.dev = dev
        self.module = dev.compile("kernels", "fake")
        self.kernels = [self.module[info.name] for info in KERNELS]
        self.streams = [
            None,
            dev.default_stream,
            dev.stream(),
            other.stream(),
            0,
            "current",
            "other",
        ]
        self.last = dev.empty(1, "u1")
        floats, raw, freed = dev.empty(16, "f4"), dev.empty(64, "u1"), dev.empty(4, "f4")
        orphan, dropped = freed[1:], floats[:]
        freed.free(), dropped.free()
        self.buffers = [
            *(dev.empty(n, dtype) for n in (0, 3, 8) for dtype in ("f4", "i4", "f8", "c8", PAIR)),
            dev.empty(5, "V1"), raw[2:9].view(dtype="V1"),
            *(floats[i:] for i in (1, 2, 4, 16)), floats[::2], floats[::-1], floats.reshape(4, 4),
            raw, raw[1:], raw[2:18].view(dtype="f4"), freed, orphan, dropped, other.empty(4, "f4"),
            dev.zeros(4, "f4"),
        ]  # fmt: skip
        if pointers:
            self.buffers += [dev.wrap(4096 + i, 4, "f4", readonly=not i) for i in (0, 2, 8)]
        self.paths = Counter()

    def compare(self, kernel, *args, **keywords):
        self.compare_calls(kernel, kernel._launch, *args, **keywords)

    def compare_calls(self, first, second, *args, **keywords):
        def outcome(call):
            seen = self.backend.seen = []
            try:
                call(*args, **keywords)
            except anydev.Error as error:
                return "refused", (type(error), str(error))
            return seen[0][0] if seen else "nothing", [each[1:] for each in seen]

        (path, result), (_, expected) = outcome(first), outcome(second)
        assert result == expected, (first, args, keywords)
        self.paths[path] += 1
        return path

    def compare_command(self, function, *args):
        """Compare a call with the same one while the C launcher is off."""

        def in_python(*args):
            state = self.dev._context.guard.fast_path_state
            state[0] = 1
            try:
                function(*args)
            finally:
                state[0] = 0

        self.compare_calls(function, in_python, *args)


@pytest.fixture(params=[True, False], ids=["pointers", "handles"])
def bench(register, request):
    return Bench(register, request.param)


def test_every_edge_case_for_every_parameter(bench):
    for kernel in bench.kernels:
        for value in (*EDGES, *FLOATS, *ODDITIES, *STRUCTS, *LOCALS, *bench.buffers):
            if not isinstance(value, np.ndarray) or kernel.signature[1].space == "private":
                bench.compare(kernel, -2, value, bench.last, cover=8, block=4)  # arrays are copied
    assert bench.paths["native"] > 500 < bench.paths["refused"]


def test_the_usual_forms_run_in_c(bench):
    def path(index, value, **keywords):
        kernel = bench.kernels[index]
        named = {"last": bench.last, kernel.signature[1].name: value, "first": 1}
        return bench.compare_calls(kernel, kernel._launch, named, **keywords)

    local, unknown = len(PARAMETERS) - 11, len(PARAMETERS) - 2
    assert {
        path(0, 1, grid=[2, np.int32(3)], block=[4], stream="current"),
        path(VALUES.index(PAIR), STRUCTS[4], size=1),
        path(VALUES.index(LARGE), STRUCTS[12], size=1),
        path(local, anydev.Local(3, "f4"), size=4, block=2, shared=5),
        path(unknown, np.float64(1), size=1),
        path(unknown, bench.last, size=1),
        path(unknown, bytes(8), size=1),
        path(VALUES.index("e"), bytes(2), size=1),
        path(len(VALUES) + 2 * POINTEES.index(PAIR), bench.dev.empty(5, "V1"), size=1),
    } == {"native"}


@pytest.mark.parametrize("place", [(1, 0), GPU], ids=["host", "gpu"])
def test_arrays_of_numpy_and_of_other_libraries(register, monkeypatch, place):
    bench = Bench(register, True, host_memory=place != GPU, dlpack=place)
    arrays = [kind(each, place) for each in host_arrays() for kind in (Array, Streamless)]
    arrays += [Array(np.zeros(4, "f4"), other) for other in ((1, 0), (2, 0), (2, 1), (13, 0))]
    if place != GPU:  # only those that are used in place, since a copy's address varies
        odd = [np.zeros(4, PAIR), np.zeros(4, "M8[s]"), np.zeros(4, "O"), np.ma.zeros(4, "f4")]
        odd.append(np.zeros(4, "f8").view("V1")[:21])
        arrays += [each for each in host_arrays() + odd if each.flags.c_contiguous]
        arrays = [each for each in arrays if not isinstance(each, np.ndarray) or each.flags.aligned]
        arrays.append(bench.dev.pinned(4, "f4")[1:])
    for turn, stream in enumerate(bench.streams):
        monkeypatch.setattr(Array, "stream", turn % 3 << 20)
        for kernel, array in product(bench.kernels[NUMBERS - 2 :: 1 + turn], arrays):
            bench.dev.sync()  # with no stream=, a busy default stream is the one to run on
            bench.compare(kernel, 1, array, None, size=1, block=1, stream=stream)
            if turn < 2:
                bench.compare(kernel, 1, array, array, size=1, block=1, stream=stream)
    assert bench.paths["native"] > 200 < bench.paths["refused"]


def test_copies_with_the_arrays_of_another_library(register):
    bench = Bench(register, True, dlpack=GPU)
    arrays = [Array(each) for each in host_arrays() if each.flags.c_contiguous]
    for buffer, array in product([b for b in bench.buffers if b._layout.dense], arrays):
        bench.compare_command(anydev.copy, buffer, array, "current")
        bench.compare_command(anydev.copy, array, buffer, "current")
    assert bench.paths["native"] > 10 < bench.paths["refused"]


@pytest.mark.gpu
def test_arrays_of_pytorch_and_cupy(register):
    torch, cupy = pytest.importorskip("torch"), pytest.importorskip("cupy")
    bench, arrays = Bench(register, True, dlpack=GPU), []
    for each in host_arrays()[:24]:
        arrays += cupy.asarray(each), torch.tensor(each, device="cuda")
    for floats in (cupy.zeros(32, "f4"), torch.zeros(32, device="cuda", requires_grad=True)):
        table = floats.reshape(4, 8)
        arrays += floats, floats[1:], floats[::2], table, table.T, table[:1, :4], table[:, :1]
    numbers = torch.zeros(4, dtype=torch.complex64, device="cuda")
    arrays += [numbers.conj(), numbers[:1].conj().imag, torch.zeros(4), cupy.zeros(4, "f4")[::-1]]
    arrays += [cupy.ndarray(4, PAIR), torch.zeros(4, dtype=torch.float8_e5m2, device="cuda")]
    for theirs in (nullcontext(), cupy.cuda.Stream(), torch.cuda.stream(torch.cuda.Stream())):
        with theirs:
            for kernel, array, last in product(bench.kernels[NUMBERS:], arrays, arrays[12:14]):
                bench.compare(kernel, 1, array, last, size=1, block=1, stream="current")
    assert bench.paths["native"] > 200 < bench.paths["refused"]


@pytest.mark.parametrize("mode", ["size", "cover", "grid"])
def test_every_size_gets_the_same_shape(bench, mode):
    sides = [1, 2, 3, 7, 10, 11, 12, 36, 64, 67, 100, 101, 128, 1000, 1001, 2048, 64000, 64001]
    sizes = [*range(200), *product(sides, repeat=2), *product(sides[:9], sides[::2], sides[:8])]
    for kernel, block in product(bench.kernels[:: len(KERNELS) - 1], (None, 4, (4, 2), (1, 1, 2))):
        for size in sizes:
            bench.compare(kernel, 1, 1, None, block=block, **{mode: size})
    assert bench.paths["native"] > 500 < bench.paths["refused"]


def test_fills_and_copies(bench):
    # A strided one goes through a temporary, whose address varies.
    buffers = [each for each in bench.buffers if each._layout.dense]
    for buffer, value in product(buffers, (*EDGES, *FLOATS, *ODDITIES, *STRUCTS)):
        bench.compare_command(buffer.fill, value)
    for dst, src, stream in product(buffers, buffers, bench.streams):
        if (dst._root or dst) is not (src._root or src):  # and so does an overlapping copy
            bench.compare_command(anydev.copy, dst, src, stream)
    assert bench.paths["native"] > 400 < bench.paths["refused"]


@pytest.mark.parametrize("name", ["bfloat16", "float8_e5m2"])
def test_a_nan_of_a_small_float_keeps_its_bits(bench, name):
    dtype = np.dtype(getattr(pytest.importorskip("ml_dtypes"), name))
    nan = np.frombuffer(b"\xff" * dtype.itemsize, dtype)[0]
    bench.compare_command(bench.dev.empty(4, dtype).fill, nan)
    assert bench.paths == {"native": 1}


@pytest.mark.parametrize("value", [10**6, 1e6])
def test_a_number_too_large_for_a_small_float_is_refused(bench, value):
    buffer = bench.dev.empty(4, pytest.importorskip("ml_dtypes").float8_e5m2)
    with pytest.raises(anydev.ArgumentError, match="does not fit float8_e5m2"):
        buffer.fill(value)


def test_random_calls(bench):
    number = st.integers(-1, 70) | st.sampled_from([1, 4, 64000, 64001, 2**63, 2**64 + 1])
    odd = st.sampled_from(
        [True, 2.0, np.int64(8), (), [4], (1, 1, 1, 1), (4, True), "8", None, [], np.int8(-1)]
    )
    lists = st.lists(number, min_size=1, max_size=3)
    extents = st.one_of(number, number, lists, lists.map(tuple), odd)
    modes = st.sampled_from(["size", "cover", "grid"] * 3 + ["threads"])
    others = {"block": extents, "shared": extents, "stream": st.sampled_from(bench.streams)}
    keywords = st.tuples(
        st.lists(st.tuples(modes, extents), min_size=1, max_size=2).map(dict),
        st.fixed_dictionaries({}, optional=others),
    )
    scalars = st.integers(-200, 200) | st.integers() | st.floats()

    @settings(max_examples=250)
    @given(st.sampled_from(bench.kernels[:NUMBERS]), scalars, keywords)
    def check(kernel, value, keywords):
        bench.compare(kernel, 1, value, None, cover=1)
        bench.compare(kernel, 1, 1, bench.last, **keywords[0], **keywords[1])
        bench.compare(bench.kernels[-6], 1, LOCALS[4], None, **keywords[0], **keywords[1])

    check()
    assert bench.paths["native"] > 50 < bench.paths["refused"]


def test_counts_names_and_ended_objects(bench):
    kernel = bench.kernels[0]
    named = {"first": 1, "v": 1, "last": None}
    wrong = {"first": 1, "v": 1}, {**named, "more": 1}, {"first": 1, "v": 1, "other": None}
    for args in ((), (1, 1), (1, 1, None, None), (1, 1, None), (named, 1), *zip((named, *wrong))):
        bench.compare(kernel, *args, cover=1)
    bench.module.unload()
    bench.compare(kernel, 1, 1, None, cover=1)
    again = kernel.device.compile("kernels", "fake")["k0"]
    kernel.device.release()
    bench.compare(again, 1, 1, None, cover=1)
    assert bench.paths == {"refused": 9, "native": 2}


def test_two_parameters_of_one_name_let_no_other_name_through(register):
    twice = KernelInfo(name="twice", parameters=(FIRST, FIRST))
    dev = anydev.device(register(Recorder(card(language="fake"), kernels=(twice,))))
    with pytest.raises(anydev.ArgumentError, match="'other' is not a parameter"):
        dev.compile("twice", "fake")["twice"]({"first": 1, "other": 2}, size=1)
