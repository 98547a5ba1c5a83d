"""Every atomic function under contention, in each type, address space and spelling."""

import itertools

import numpy as np
import pytest
from compiler.library.calls import some
from compiler.library.values import DTYPES, PRAGMAS

GROUPS, BLOCK = 6, 50
UPDATES = {
    "add": np.add,
    "sub": np.subtract,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "min": np.minimum,
    "max": np.maximum,
    "inc": lambda old, value: old + old.dtype.type(1),
    "dec": lambda old, value: old - old.dtype.type(1),
    "xchg": lambda old, value: value,
    "cmpxchg": lambda old, value: old ^ value,
}
CALLS = {
    "inc": "old = F(p);",
    "dec": "old = F(p);",
    "cmpxchg": "T now; old = 0; while ((now = F(p, old, old ^ value)) != old) old = now;",
}
KERNEL = """
kernel void NAME(global T* cells, global const T* values, global T* seen) {
    local T cell;
    if (get_local_id(0) == 0) cell = cells[get_group_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    volatile SPACE T* p = POINTER;
    T value = values[get_global_id(0)], old;
    CALL
    seen[get_global_id(0)] = old;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (IS_LOCAL && get_local_id(0) == 0) cells[get_group_id(0)] = cell;
}
"""


def source(prefix, element, space):
    text = f"{PRAGMAS}#define T {element}\n#define SPACE {space}\n"
    text += f"#define POINTER {'&cell' if space == 'local' else 'cells'}\n"
    text += f"#define IS_LOCAL {int(space == 'local')}\n"
    for name in UPDATES:
        call = CALLS.get(name, "old = F(p, value);").replace("F(", f"{prefix}_{name}(")
        text += KERNEL.replace("NAME", f"test_{name}").replace("CALL", call)
    return text


SPELLINGS = [("atomic", "int"), ("atomic", "uint")] + [
    ("atom", t) for t in ("int", "uint", "long", "ulong")
]


@pytest.mark.parametrize(
    ("spelling", "space"), some(itertools.product(SPELLINGS, ("global", "local")), 3), ids=str
)
def test_updates_form_one_sequence(dev, spelling, space):
    """Each value that an update leaves must be seen by exactly one other, or remain at the end."""
    dtype = DTYPES[spelling[1]]
    module, info = dev.compile(source(*spelling, space)), np.iinfo(dtype)
    random = np.random.default_rng(0)
    for name, update in UPDATES.items():
        first, values = (
            random.integers(info.min, info.max, n, dtype) for n in (GROUPS, GROUPS * BLOCK)
        )
        last, seen = first.copy(), np.zeros_like(values)
        module[f"test_{name}"](last, values, seen, grid=GROUPS, block=BLOCK)
        cells = GROUPS if space == "local" else 1
        written = np.column_stack([first[:cells], update(seen, values).reshape(cells, -1)])
        read = np.column_stack([last[:cells], seen.reshape(cells, -1)])
        np.testing.assert_array_equal(np.sort(written), np.sort(read), name)


def test_float_exchange_and_the_compare_and_swap_idiom(dev):
    cells, seen = np.zeros(2, np.float32), np.zeros(512, np.float32)
    dev.compile("""kernel void k(volatile global float* cells, global float* seen) {
        int i = get_global_id(0);
        seen[i] = atomic_xchg(cells, (float)(i + 1));
        union { uint bits; float value; } old, sum;
        do {
            old.value = cells[1];
            sum.value = old.value + i;
        } while (atomic_cmpxchg((volatile global uint*)cells + 1, old.bits, sum.bits) != old.bits);
    }""")["k"](cells, seen, size=512, block=64)
    assert sorted([*seen, cells[0]]) == list(range(513))
    assert cells[1] == sum(range(512))


def test_fences_let_the_last_group_finish_a_sum(dev):
    data = np.arange(64 * 100, dtype=np.int32)
    partial, state = np.zeros(100, np.int32), np.zeros(2, np.int32)
    dev.compile("""
    kernel void k(global const int* data, volatile global int* partial, global int* state) {
        int group = get_global_id(0), sum = 0;
        for (int i = 0; i < 64; i++) sum += data[64 * group + i];
        partial[group] = sum;
        write_mem_fence(CLK_GLOBAL_MEM_FENCE);
        mem_fence(CLK_LOCAL_MEM_FENCE);
        if (atomic_inc(state) == get_global_size(0) - 1) {
            read_mem_fence(CLK_GLOBAL_MEM_FENCE);
            for (int i = 0; i < get_global_size(0); i++) state[1] += partial[i];
        }
    }""")["k"](data, partial, state, size=100, block=1)
    assert list(state) == [100, data.sum()]
