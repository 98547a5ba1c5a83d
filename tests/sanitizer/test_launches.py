"""A launch that is undone and run again gives the right result, and reports name what they can."""

import numpy as np
import pytest

import anydev

SOURCE = """
kernel void brighten(read_write image2d_t image, global int* sums, global int* changed,
                     int shrink) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imageui(image, at / shrink, read_imageui(image, at) + 1 + (shrink - 1) * at.x);
    sums[at.y * 64 + at.x] += 1;
    atomic_inc(changed + 1);
    *changed = 1;  // Every group writes this, so the attempt on several threads is given up.
}"""


@pytest.fixture(scope="module")
def dev():
    return anydev.device("host-sanitize")


@pytest.fixture(scope="module")
def brighten(dev):
    return dev.compile(SOURCE, options=["-cl-std=CL2.0"])["brighten"]


@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 1), ("uint16", 2), ("uint32", 4)])
def test_nothing_is_done_twice(dev, brighten, dtype, channels):
    image = dev.zeros((64, 64, channels), dtype, scope="image2d")
    sums, changed = np.zeros(64 * 64, "int32"), np.zeros(2, "int32")
    brighten(image, sums, changed, 1, size=(64, 64), block=(8, 8))
    assert (image.numpy() == 1).all()
    assert (sums == 1).all()
    assert changed.tolist() == [1, 64 * 64]
    with pytest.raises(anydev.LaunchError, match=r"data race on image\[0\]\[0\]"):
        brighten(image, sums, changed, 2, size=(64, 64), block=(8, 8))


def test_a_pointer_in_a_struct_is_named(dev):
    fill = dev.compile(
        """struct Matrix { int width; float* cells; };
        __global__ void fill(Matrix m) { m.cells[m.width + threadIdx.x / 2] = threadIdx.x; }""",
        "cuda",
    )["fill"]
    cells = dev.zeros(64, "float32")
    with pytest.raises(anydev.LaunchError, match=r"data race on m\.cells\[5\] in global"):
        fill((5, cells.native), grid=1, block=32)


def test_a_ticket_may_go_round_by_a_shuffle(dev):
    add = dev.compile(
        """__global__ void add(int* parts, int* drawn, int* total) {
            int ticket = 0, t = threadIdx.x;
            if (t == 0) {
                parts[blockIdx.x] = blockIdx.x + 1;
                __threadfence();
                ticket = atomicAdd(drawn, 1);
            }
            if (__shfl_sync(~0u, ticket, 0) == 3 && t < 4) atomicAdd(total, parts[t]);
        }""",
        "cuda",
    )["add"]
    total = np.zeros(1, "int32")
    add(dev.empty(4, "int32"), dev.zeros(1, "int32"), total, grid=4, block=32)
    assert total[0] == 10


def test_only_the_last_ticket_may_reset_its_counter(dev):
    count = dev.compile("""
        kernel void count(global int* drawn, int by_ticket) {
            local int ticket;
            if (get_local_id(0) == 0) ticket = atomic_inc(drawn);
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
            if (get_local_id(0) > 0) return;
            if (by_ticket) {
                if (ticket >= 3) *drawn = 0;
            } else if (get_group_id(0) == 3) *drawn = 0;
        }""")["count"]
    drawn = np.zeros(1, "int32")
    count(drawn, 1, grid=4, block=8)
    assert drawn[0] == 0
    with pytest.raises(anydev.LaunchError, match="updates it atomically"):
        count(drawn, 0, grid=4, block=8)
