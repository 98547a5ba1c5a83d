"""The C launcher and the Python path accept and refuse the same calls, with the same bytes."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.fakes import Listing, Recorder, card

import anydev
from anydev.launch import plans
from anydev.plugin import KernelInfo, Limits, Parameter

pytestmark = pytest.mark.skipif(plans.extension is None, reason="the extension is not in use")

PAIR = np.dtype([("tag", "i1"), ("value", "f8")], align=True)
VALUES = [*"bBhHiIqQ?efd", "(4,)f4", PAIR]
POINTEES = [None, "f4", "i4", "u1", "(4,)f4", "(2,)f4", PAIR]
PARAMETERS = [
    *(Parameter(name="v", dtype=np.dtype(dtype)) for dtype in VALUES),
    *(
        Parameter(name="p", dtype=d and np.dtype(d), pointer=True, space="global", const=const)
        for d in POINTEES
        for const in (False, True)
    ),
]
# Each parameter comes between two others, so that a wrong size or offset shows.
FIRST, LAST = Parameter(name="first", dtype=np.dtype("i1")), PARAMETERS[len(VALUES)]
KERNELS = tuple(
    KernelInfo(name=f"k{i}", parameters=(FIRST, each, LAST)) for i, each in enumerate(PARAMETERS)
)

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
    np.timedelta64(3, "s"), anydev.Param("a", 2), anydev.Local(4, "f4"), {"v": 1},
]  # fmt: skip


class Bench:
    """A recording device, and one of each kind of buffer and stream."""

    def __init__(self, register, pointers):
        limits = Limits(max_threads=64, max_block=(64, 32, 4), max_grid=(1000, 100, 10),
                        max_shared=100, offset_alignment=1 if pointers else 4)  # fmt: skip
        info = card(language="fake", limits=limits, pointers=pointers)
        self.backend = Recorder(info, kernels=KERNELS)
        dev, other = anydev.device(register(self.backend)), anydev.device(register(Listing()))
        self.module = dev.compile("kernels", "fake")
        self.kernels = [self.module[info.name] for info in KERNELS]
        self.streams = [None, dev.default_stream, dev.stream(), other.stream(), 0]
        self.last = dev.empty(1, "u1")
        floats, raw, freed = dev.empty(16, "f4"), dev.empty(64, "u1"), dev.empty(4, "f4")
        orphan, dropped = freed[1:], floats[:]
        freed.free(), dropped.free()
        self.buffers = [
            *(dev.empty(n, dtype) for n in (0, 3, 8) for dtype in ("f4", "i4", "f8", "c8", PAIR)),
            *(floats[i:] for i in (1, 2, 4, 16)), floats[::2], floats[::-1], floats.reshape(4, 4),
            raw, raw[1:], raw[2:18].view(dtype="f4"), freed, orphan, dropped, other.empty(4, "f4"),
            dev.zeros(4, "f4"),
        ]  # fmt: skip
        if pointers:
            self.buffers += [dev.wrap(4096 + i, 4, "f4", readonly=not i) for i in (0, 2, 8)]
        self.paths = Counter()

    def compare(self, kernel, *args, **keywords):
        def outcome(launch):
            seen = self.backend.seen = []
            try:
                launch(*args, **keywords)
            except anydev.Error as error:
                return "refused", (type(error), str(error))
            return seen[0][0] if seen else "nothing", [each[1:] for each in seen]

        (path, result), (_, expected) = outcome(kernel), outcome(kernel._launch)
        assert result == expected, (kernel, args, keywords)
        self.paths[path] += 1


@pytest.fixture(params=[True, False], ids=["pointers", "handles"])
def bench(register, request):
    return Bench(register, request.param)


def test_every_edge_case_for_every_parameter(bench):
    for kernel in bench.kernels:
        for value in (*EDGES, *FLOATS, *ODDITIES, *bench.buffers):
            if not (isinstance(value, np.ndarray) and kernel.signature[1].pointer):  # it is copied
                bench.compare(kernel, -2, value, bench.last, cover=8)
    assert bench.paths["native"] > 500 < bench.paths["refused"]


def test_random_calls(bench):
    number = st.integers(-1, 70) | st.sampled_from([1, 4, 64000, 64001, 2**63, 2**64 + 1])
    odd = st.sampled_from([True, 2.0, np.int64(8), (), [4], (1, 1, 1, 1), (4, True), "8", None])
    extents = st.one_of(number, number, st.lists(number, min_size=1, max_size=3).map(tuple), odd)
    modes = st.sampled_from(["size", "cover", "grid"] * 3 + ["threads"])
    others = {"block": extents, "shared": extents, "stream": st.sampled_from(bench.streams)}
    keywords = st.tuples(
        st.lists(st.tuples(modes, extents), min_size=1, max_size=2).map(dict),
        st.fixed_dictionaries({}, optional=others),
    )
    scalars = st.integers(-200, 200) | st.integers() | st.floats()

    @settings(max_examples=250)
    @given(st.sampled_from(bench.kernels[: len(VALUES) - 2]), scalars, keywords)
    def check(kernel, value, keywords):
        bench.compare(kernel, 1, value, None, cover=1)
        bench.compare(kernel, 1, 1, bench.last, **keywords[0], **keywords[1])

    check()
    assert bench.paths["native"] > 50 < bench.paths["refused"]


def test_counts_names_and_ended_objects(bench):
    kernel = bench.kernels[0]
    for args in ((), (1, 1), (1, 1, None, None), ({"first": 1, "v": 1, "p": None},), (1, 1, None)):
        bench.compare(kernel, *args, cover=1)
    bench.module.unload()
    bench.compare(kernel, 1, 1, None, cover=1)
    again = kernel.device.compile("kernels", "fake")["k0"]
    kernel.device.release()
    bench.compare(again, 1, 1, None, cover=1)
    assert bench.paths == {"refused": 5, "native": 2}
