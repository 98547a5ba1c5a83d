"""Vector loads and stores, reinterpretation, and copies by a work-group."""

import itertools

import numpy as np
import pytest
from compiler.library.calls import has, some
from compiler.library.catalogue import ROUNDINGS
from compiler.library.references import WIDE, to_floating
from compiler.library.values import DTYPES, PRAGMAS, WIDTHS, hard_values, vector

ITEMS = 8
SLOTS = 16 * ITEMS + 16


def types_of(dev):
    return [element for element in DTYPES if has(dev, element)]


def half_spaces(dev, *others):
    """An array of halves needs the extension."""
    return ("global", *others, *("local", "private") * has(dev, "half"))


def staged(name, source, target, load_space, store_space, statement):
    """A kernel in which `statement` reads `from` and writes `to`, in those address spaces."""
    qualifier = "constant" if load_space == "constant" else "global const"
    text = f"kernel void {name}({qualifier} {source}* in, global {target}* out) {{\n"
    text += "int i = get_global_id(0);\n"
    for pointer, buffer, element, space in [
        ("from", "in", source, load_space),
        ("to", "out", target, store_space),
    ]:
        if space in ("global", "constant"):
            text += (
                f"{qualifier if buffer == 'in' else 'global'} {element}* {pointer} = {buffer};\n"
            )
        else:
            first, step = (0, 1) if space == "private" else ("i", ITEMS)
            text += f"{space} {element} {pointer}[{SLOTS}] __attribute__((aligned(128)));\n"
            text += f"for (int k = {first}; k < {SLOTS}; k += {step}) {pointer}[k] = {buffer}[k];\n"
    text += "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n"
    if store_space == "private":  # only one work-item's copy can go out
        text += f"if (i) return; for (; i < {ITEMS}; i++) {statement}\ni = 0;\n"
    else:
        text += f"{statement}\nbarrier(CLK_LOCAL_MEM_FENCE);\n"
    if store_space != "global":
        text += f"if (i == 0) for (int k = 0; k < {SLOTS}; k++) out[k] = to[k];\n"
    return text + "}\n"


SPACES = list(
    itertools.product(("global", "constant", "local", "private"), ("global", "local", "private"))
)


def run_staged(dev, cases):
    """Yields the input, and the output that started as sevens, for each case of `staged`."""
    module = dev.compile(PRAGMAS + "".join(staged(f"k{i}", *case) for i, case in enumerate(cases)))
    random = np.random.default_rng(0)
    for i, (source, target, *_) in enumerate(cases):
        data, out = hard_values(random, DTYPES[source], SLOTS), np.full(SLOTS, 7, DTYPES[target])
        module[f"k{i}"](data, out, size=ITEMS, block=ITEMS)
        yield data, out


def test_vload_and_vstore_need_only_the_element_aligned(dev):
    chosen = some(itertools.product(types_of(dev), WIDTHS[1:], SPACES), 8)
    cases = [
        (t, t, *spaces, f"vstore{n}(vload{n}(i, from + 1), i, to + 3);") for t, n, spaces in chosen
    ]
    for case, (_, width, _), (data, out) in zip(cases, chosen, run_staged(dev, cases), strict=True):
        expected = np.full_like(out, 7)
        expected[3 : 3 + ITEMS * width] = data[1 : 1 + ITEMS * width]
        np.testing.assert_array_equal(out, expected, str(case))


def half_forms():
    """(the name's end, width, stride): aligned vectors of three are four halves apart."""
    forms = [(vector("_half", n), n, n) for n in WIDTHS]
    return forms + [(vector("a_half", n), n, 4 if n == 3 else n) for n in WIDTHS]


def positions(width, stride):
    return (np.arange(ITEMS)[:, None] * stride + np.arange(width)).ravel()


def test_vload_half(dev):
    chosen = some(itertools.product(half_forms(), half_spaces(dev, "constant")), 10)
    cases = [
        (
            "half",
            "float",
            space,
            "global",
            f"((global {vector('float', n)}*)to)[i] = vload{end}(i, from);",
        )
        for (end, n, _), space in chosen
    ]
    for case, ((_, n, stride), _), (data, out) in zip(
        cases, chosen, run_staged(dev, cases), strict=True
    ):
        loaded = out[positions(n, 4 if n == 3 else n)]
        np.testing.assert_array_equal(loaded, data[positions(n, stride)], str(case))


def test_vstore_half_rounds_as_named(dev):
    sources = [element for element in ("float", "double") if has(dev, element)]
    chosen = some(itertools.product(half_forms(), sources, ROUNDINGS, half_spaces(dev)), 10)
    cases = [
        (
            t,
            "half",
            "global",
            space,
            f"vstore{end}{mode}({f'vload{n}(i, from)' if n > 1 else 'from[i]'}, i, to);",
        )
        for (end, n, _), t, mode, space in chosen
    ]
    for case, ((_, n, stride), _, mode, _), (data, out) in zip(
        cases, chosen, run_staged(dev, cases), strict=True
    ):
        expected = np.full_like(out, 7)
        with np.errstate(all="ignore"):
            expected[positions(n, stride)] = to_floating(
                data[: ITEMS * n].astype(WIDE), out.dtype, mode
            )
        np.testing.assert_array_equal(out, expected, str(case))


def test_half_storage_needs_no_extension(dev):
    every = np.arange(65536, dtype=np.uint16).view(np.float16)
    wide, back = np.zeros(65536, np.float32), np.zeros_like(every)
    dev.compile("""kernel void k(global const half* in, global float* wide, global half* back) {
        int i = get_global_id(0);
        vstore_half(wide[i] = vload_half(i, in), i, back);
    }""")["k"](every, wide, back, size=65536)
    np.testing.assert_array_equal(wide, every)
    np.testing.assert_array_equal(back, every)


def test_as_type_keeps_the_bytes(dev):
    types = [(t, n) for t in types_of(dev) for n in WIDTHS if n != 3]
    sized = [(vector(t, n), DTYPES[t].itemsize * n) for t, n in types]
    pairs = some([(a, b, n) for a, n in sized for b, m in sized if n == m], 24)
    body = "".join(
        f"*(global {b}*)(out + {128 * i}) = as_{b}(*(global const {a}*)in);\n"
        for i, (a, b, _) in enumerate(pairs)
    )
    data, out = np.arange(128, dtype=np.uint8) % 100, dev.zeros((len(pairs), 128), "uint8")
    source = f"{PRAGMAS}kernel void k(global const uchar* in, global uchar* out) {{\n{body}}}"
    dev.compile(source)["k"](dev.upload(data), out, size=1)
    for row, (a, b, size) in zip(out.numpy(), pairs, strict=True):
        np.testing.assert_array_equal(row[:size], data[:size], f"as_{b}({a})")


ASYNC_COPY = """
kernel void NAME(global const V* in, global V* plain, global V* strided) {
    local V first[37], second[37];
    size_t group = get_group_id(0);
    prefetch(in + 111 * group, 111);
    event_t events[2];
    events[0] = async_work_group_copy(first, in + 111 * group, 30, 0);
    events[0] = async_work_group_copy(first + 30, in + 111 * group + 30, 7, events[0]);
    events[1] = async_work_group_strided_copy(second, in + 111 * group, 37, 3, 0);
    wait_group_events(2, events);
    events[0] = async_work_group_copy(plain + 37 * group, second, 37, 0);
    events[1] = async_work_group_strided_copy(strided + 74 * group, first, 37, 2, 0);
    wait_group_events(2, events);
}
"""


@pytest.mark.parametrize("block", [(1,), (5, 2, 2), (64,)])
def test_async_copies(dev, block):
    chosen = some(itertools.product(types_of(dev), WIDTHS), 4)
    kernels = [
        ASYNC_COPY.replace("NAME", f"copy_{t}{n}").replace(" V", f" {vector(t, n)}")
        for t, n in chosen
    ]
    module = dev.compile(PRAGMAS + "".join(kernels))
    for element, width in chosen:
        slots, dtype = 4 if width == 3 else width, DTYPES[element]
        data = np.random.default_rng(0).integers(1, 100, (2, 111, slots)).astype(dtype)
        plain, strided = dev.zeros((2, 37, slots), dtype), dev.zeros((2, 37, 2, slots), dtype)
        grid = (2, 1, 1)[: len(block)]
        module[f"copy_{element}{width}"](dev.upload(data), plain, strided, grid=grid, block=block)
        np.testing.assert_array_equal(plain.numpy()[..., :width], data[:, ::3, :width])
        np.testing.assert_array_equal(strided.numpy()[:, :, 0, :width], data[:, :37, :width])
        assert not strided.numpy()[:, :, 1].any()
