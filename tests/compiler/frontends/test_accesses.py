"""The note that lets the core choose a taller block: what it says, and which kernels get none."""

from pathlib import Path

import numpy as np
import pytest
from backends.cuda.samples import build
from numpy.testing import assert_array_equal

import anydev
from anydev.modules.tiles import tiles_for
from anydev.plugin import Format, Limits, Source
from anydev_clc import anydev_describe
from anydev_clc.frontends import cuda
from anydev_clc.frontends.accesses import noted_program
from anydev_clc.outputs import cpu

TEXT = (Path(__file__).parents[1] / "kernels" / "accesses.h").read_text()
TRANSPOSE = """
kernel void transpose(global int* out, global const int* in, int w, int h) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < w) out[x * h + y] = in[y * w + x];
}
kernel void by_group(global int* out, global const int* in, int w, int h) {
    int x = get_global_id(0), y = get_group_id(1);
    if (x < w && get_global_id(1) < h) out[x * h + y] = in[y * w + x];
}
"""


def described(text):
    source = Source(language="opencl-c", data=text.encode(), options=("-cl-std=CL2.0",))
    return anydev_describe(source, Format("opencl-c", features=frozenset({"subgroups"}))).kernels


def from_opencl_c():
    return described(TEXT.replace("#ifdef __OPENCL_VERSION__", "#if 1"))


def from_cuda_cpp():
    source, format = (
        Source(language="cuda", data=TEXT.encode()),
        Format("cpu-object-2", "x86-64-linux"),
    )
    return noted_program(cuda.translate(source, format, cpu.target(format))).kernels.values()


def from_ptx():
    return build(TEXT, "ptx").kernels


@pytest.mark.parametrize("read", [from_opencl_c, from_cuda_cpp, from_ptx])
def test_each_kernel_gets_the_tile_that_its_name_says(read):
    kinds = {"rows": (64, 4, 1), "both": (8, 32, 1), "columns": (1, 256, 1), "deep": (8, 1, 32)}
    infos = {info.name: info for info in read()}
    plans = {name: tiles_for(info, Limits(tiles="gpu"), 256, 1024) for name, info in infos.items()}
    assert len(plans) >= 35
    found = {name: tiles and tiles.blocks[0] for name, tiles in plans.items()}
    assert found == {name: kinds.get(name.partition("_")[0]) for name in infos}
    notes = (infos[name].extra["accesses"] for name in ("rows_product", "rows_filter", "rows_copy"))
    flags = [(note["loops"], note["shared"]) for note in notes]
    assert flags == [(True, True), (True, False), (False, False)]


def test_a_source_that_tests_a_drivers_macro_gets_no_note():
    assert "accesses" in described(TRANSPOSE)[0].extra
    assert "accesses" not in described(f"#ifdef cl_nv_pragma_unroll\n#endif{TRANSPOSE}")[0].extra


@pytest.mark.parametrize(
    "target", ["host", "opencl-cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
)
def test_kernels_that_relied_on_flat_blocks_still_work(target):
    dev = anydev.device(target)
    module, (h, w) = dev.compile(TRANSPOSE), (600, 500)
    data = np.arange(h * w, dtype="int32").reshape(h, w)
    for name, tall in (("transpose", True), ("by_group", False)):
        out = dev.zeros((w + 1, h), "int32")
        module[name](out, dev.upload(np.tile(data, (2, 1))), w, h, cover=(w, h))
        assert_array_equal(out.numpy(), np.vstack([data.T, np.zeros(h)]))
        assert (
            module[name]._loaded.shapes.resolve(None, (w, h), None, None, 0).block[1] > 1
        ) == tall
