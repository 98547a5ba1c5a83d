"""The vectoriser's choices for the idioms of imaging programs, and that their results hold."""

import ctypes
import mmap
import sys

import numpy as np
import pytest
from compiler import corpus
from numpy.testing import assert_array_equal

import anydev
from anydev.plugin import Format, Source
from anydev_clc import anydev_compile
from anydev_clc.outputs.cpu import lowering, widths


@pytest.fixture
def plans(monkeypatch, in_process):
    """Compile for AVX2, and return each kernel's plan and the strides of what it loads."""
    found, strides = {}, {}
    widen, vectorize = lowering.widen_regions, widths.vectorize

    def record_plan(*arguments, **keywords):
        plan = widen(*arguments, **keywords)
        found[plan.info.name] = plan, strides.get(plan.info.name)
        return plan

    def record_loads(module, flow, shapes, machine, kernel):
        loads = (each for each in flow.function.instructions() if each.op == "load")
        strides[kernel.name] = {shapes[each.operands[0]].stride for each in loads}
        return vectorize(module, flow, shapes, machine, kernel)

    def build(text):
        source = Source(language="opencl-c", data=text.encode(), include_dirs=(str(corpus.FOLDER),))
        anydev_compile(source, Format("cpu-object", "x86-64-linux", frozenset({"avx2"})))
        return found

    monkeypatch.setattr(lowering, "widen_regions", record_plan)
    monkeypatch.setattr(widths, "vectorize", record_loads)
    return build


def test_stencils_load_whole_vectors(plans):
    found = plans((corpus.FOLDER / "stencils.cl").read_text())
    for name in ("coordinates", "mirrored", "trimmed_windows"):
        assert found[name][1] == {0, 4}, name


@pytest.mark.skipif(sys.platform == "win32", reason="it calls mprotect")
@pytest.mark.parametrize("kind", ["uchar", "uint"])
def test_idle_lanes_of_a_clamped_load_touch_no_other_page(kind):
    pages = np.frombuffer(mmap.mmap(-1, 3 * mmap.PAGESIZE), np.uint8).reshape(3, -1)
    pages[1] = np.arange(mmap.PAGESIZE) % 251
    for page in pages[::2]:
        address, size = ctypes.c_void_p(page.ctypes.data), ctypes.c_size_t(mmap.PAGESIZE)
        assert ctypes.CDLL(None).mprotect(address, size, 0) == 0
    data = pages[1].view({"uchar": np.uint8, "uint": np.uint32}[kind])
    source = f"""
        kernel void k(global uint* out, global const {kind}* in, int n, int most) {{
            int i = get_global_id(0), at = i - 3;
            if (at >= 0 && at < n && i % 5) out[i] = in[at] + in[min(at, most)];
        }}"""
    out = np.zeros(len(data) + 64, np.uint32)
    anydev.device("host").compile(source)["k"](out, data, len(data), 1 << 20, size=len(out))
    expected = np.pad(2 * data.astype(np.uint32), (3, 61)) * (np.arange(len(out)) % 5 > 0)
    assert_array_equal(out, expected)


def test_only_regions_that_share_volatile_memory_run_a_warp_at_once(plans):
    plan, _ = plans("""
        kernel void k(global int* o, volatile local int* s) {
            int i = get_local_id(0);
            s[i] = o[i];
            barrier(CLK_LOCAL_MEM_FENCE);
            if (i) s[i] += s[i - 1];
            barrier(CLK_LOCAL_MEM_FENCE);
            o[i] = s[i] + s[0];
        }""")["k"]
    assert [region.width == 32 for region in plan.regions] == [False, True, False]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("if (i) s[i] += s[i - 1];", [0, *range(1, 62, 2)]),
        ("s[i] = 0; s[31 - i] = 7;", [7] * 32),
        ("for (int n = 0; n < 2 + o[99]; n++) s[n ? 31 - i : i] = n;", [1] * 32),
        ("s[i] = 0; atomic_inc(s + 31 - i);", [1] * 32),
    ],
)
def test_a_warp_stays_in_lockstep_between_barriers(text, expected):
    around = f"""
        volatile local int s[32];
        s[i] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        {text}
        barrier(CLK_LOCAL_MEM_FENCE);
        o[i] = s[i];"""
    assert corpus.body("host", around, block=32, size=32)[:32].tolist() == expected


ROWS = """
%s kernel void k(global int* out, global const int* in) {
    local int row[8][60];
    int y = get_local_id(1), at = get_global_id(0) * 60 + y, kept = in[at] * y;
    %s
    barrier(CLK_LOCAL_MEM_FENCE);
    out[at] = row[%s][59 - y] + kept;
}"""
DECLARED = "__attribute__((reqd_work_group_size(%d, 60, 1)))"
BY_X = "row[get_local_id(0)][y] = in[at];", "get_local_id(0)"


@pytest.mark.parametrize(
    ("parts", "width", "turned"),
    [
        (("", "row[0][y] = in[at];", 0), 1, True),
        # A column is only a guess, which this block proves wrong.
        (("", "if (get_global_id(0) % 3 == 0) row[0][y] = in[at];", 0), 3, True),
        ((DECLARED % 1, *BY_X), 1, True),
        ((DECLARED % 3, *BY_X), 3, True),  # Its local memory runs along y.
        (("", *BY_X), 3, False),
        (("", "if (!get_local_id(0)) row[0][y] = in[at];", 0), 3, False),
    ],
)
def test_lanes_lie_along_y_in_a_block_that_must_be_a_column(plans, parts, width, turned):
    source = ROWS % parts
    assert plans(source)["k"][0].turned == turned
    ours, plain = np.zeros((2, 6 * 60), np.int32)
    for target, out in (("host", ours), ("host-debug", plain)):
        kernel = anydev.device(target).compile(source)["k"]
        kernel(out, np.arange(6 * 60, dtype=np.int32), size=(6, 60), block=(width, 60))
    assert plain.all()
    assert_array_equal(ours, plain)
