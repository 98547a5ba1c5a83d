"""Loading and running each format on the card."""

import gc
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from backends.cuda.samples import BASICS, KERNELS, SCALE, basics, fatbin, run_python
from cuda.bindings import driver as cu
from support.scripts import python

import anydev

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def arch(dev):
    return next(flag for flag in dev.features if flag.startswith("sm_"))


def check_basics(dev, module):
    x, y = dev.upload(np.arange(1000, dtype="f4")), dev.zeros(1000, "f4")
    module["saxpy"](y, x, 2.0, 1000, cover=1000)
    np.testing.assert_array_equal(y.numpy(), 2 * np.arange(1000))
    module["weigh"](y, size=4, block=4)
    assert y.numpy()[:4].tolist() == [1, 2, 3, 4]
    assert module.globals["counter"].numpy().reshape(-1).view("i4").tolist() == [11]
    with pytest.raises(anydev.ArgumentError, match="saxpy"):
        module["saxpy"](dev.zeros(4, "f8"), x, 2.0, 4, cover=4)
    with pytest.raises(anydev.ArgumentError, match="weigh"):
        module["weigh"](y, y, size=4)


@pytest.mark.parametrize("optimize", [True, False])
def test_source(dev, optimize):
    check_basics(dev, dev.load(BASICS, optimize=optimize))


def test_relocatable_code(dev):
    check_basics(dev, dev.load(BASICS, options=["-rdc=true"]))


@pytest.mark.parametrize("format", ["cubin", "fatbin", "ptx"])
def test_binaries(dev, arch, format):
    data = basics("ptx" if format == "ptx" else "cubin", arch).data
    if format == "ptx":
        data = re.sub(rb"\.version 9\S+", b".version 9.0", data)
    check_basics(dev, dev.load(fatbin(data, int(arch[3:])) if format == "fatbin" else data))


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
@pytest.mark.parametrize(
    "options",
    [
        "-arch=native",
        "-arch=native -Xfatbin=-compress-all",
        "-arch=native -Xfatbin=-compress-all --compress-mode=speed",
        "-arch=native -rdc=true",
        "-arch=compute_75",
    ],
)
def test_fatbins_from_nvcc(dev, tmp_path, options):
    path = tmp_path / "basics.fatbin"
    command = ["nvcc", "-fatbin", *options.split(), BASICS, "-o", path]
    # The wheel's script for it fails when CUDA 12's wheels are ahead on the path.
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": ""})
    check_basics(dev, dev.load(path))


@pytest.mark.parametrize("older", [False, True])
def test_bundles(dev, arch, tmp_path, older):
    path = tmp_path / "basics.anydev"
    command = ["build", BASICS, "--target", "cuda-sm_75" if older else f"cuda-{arch}", "-o", path]
    python("-m", "anydev", *command, CUDA_VISIBLE_DEVICES="")
    check_basics(dev, dev.load(path))


def test_handwritten_ptx_is_cached_as_a_cubin(dev):
    module = dev.load(KERNELS / "add.ptx")
    data = dev.zeros(1, "f4")
    module["add"](data, 1.5, size=1)
    assert data.numpy().tolist() == [1.5]
    assert module.globals["calls"].numpy().tolist() == [5, 6]
    assert module.binary.startswith(b"\x7fELF")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (".version 8.0", ".version 9.9", r"version 9\.9.*up to \d+\.\d+\. Update the driver"),
        ("add.f32", "addd.f32", "line 16"),
        (".version 8.0", "", "not PTX"),
        ("ret;\n}", "", "could not compile"),
    ],
)
def test_bad_ptx(dev, old, new, said):
    with pytest.raises(anydev.CompileError, match=said):
        dev.compile((KERNELS / "add.ptx").read_text().replace(old, new), "ptx")


def test_bad_binaries(dev, arch):
    other = 80 if arch == "sm_75" else 75
    good, wrong = basics("cubin", arch).data, basics("cubin", f"sm_{other}").data
    for data, format, said in [
        (b"", "cubin", "empty"),
        (good[:2000], "cubin", "truncated"),
        (fatbin(good, int(arch[3:]))[:2000], "fatbin", "truncated"),
        (wrong, "cubin", f"sm_{other}, and this GPU is {arch}"),
        (fatbin(wrong, other), "fatbin", f"sm_{other}, and this GPU is {arch}"),
        (Path(sys.executable).read_bytes(), "cubin", "holds shared-library|another processor"),
    ]:
        with pytest.raises(anydev.ModuleError, match=said):
            dev.load(data, format)


def test_cxx_names_and_structs(dev, module):
    data = dev.upload(np.ones(4, "f4"))
    module[SCALE](data, size=4)
    assert data.numpy().tolist() == [3] * 4
    out = dev.zeros(3, "f8")
    module["physics::unpack"](out, (5, 2.5, (1, 2, 3)), size=1)
    assert out.numpy().tolist() == [5, 2.5, 3]
    module["mark(double*)"](out, size=1)
    assert out.numpy()[0] == 64
    with pytest.raises(anydev.ModuleError, match=r"mark\(float\*\)"):
        module["mark"]


def test_each_load_has_its_own_typed_variables(dev):
    first, second = dev.load(BASICS), dev.load(BASICS)
    anydev.copy(first.globals["weights"], np.full((2, 2), 9, "f4"))
    out = np.zeros(4, "f4")
    first["weigh"](out, size=4, block=4)
    assert out.tolist() == [9] * 4
    assert second.globals["weights"].numpy().tolist() == [[1, 2], [3, 4]]


def test_a_warm_start_has_signatures_and_no_nvrtc(dev):
    dev.load(BASICS)
    printed = run_python("""
        import sys, anydev
        kernel = anydev.device("cuda").load(BASICS)["saxpy"]
        print([p.name for p in kernel.signature], "cuda.bindings.nvrtc" in sys.modules)
    """)
    assert printed == "['y', 'x', 'a', 'n'] False\n"


def test_halves_and_a_barrier_across_the_grid(dev):
    kernel = dev.compile(
        """
        #include <cooperative_groups.h>
        #include <cuda_fp16.h>
        __global__ void count(int* total, half* out, half step) {
            atomicAdd(total, 1);
            cooperative_groups::this_grid().sync();
            out[blockIdx.x] = __int2half_rn(*total) * step;
        }""",
        "cuda",
    )["count"]
    total, out = dev.zeros(1, "i4"), dev.zeros(8, "f2")
    kernel(total, out, 0.5, grid=8, block=32)
    assert out.numpy().tolist() == [128] * 8
    with pytest.raises(anydev.LaunchError, match="every block resident"):
        kernel(total, out, 0.5, grid=10**6, block=32)


def test_all_the_shared_memory(dev, module):
    n = dev.limits.max_shared // 4
    data = dev.upload(np.arange(n, dtype="i4"))
    module["reverse"](data, n, grid=1, block=256, shared=4 * n)
    np.testing.assert_array_equal(data.numpy(), np.arange(n)[::-1])


def test_reports_agree_with_the_driver(dev, module):
    kernel = module["reverse"]
    assert module["weigh"].resources.max_threads == 128
    assert module["weigh"].occupancy().block <= 128
    cu.cuCtxPushCurrent(dev.native)
    try:
        which = cu.CUfunction_attribute.CU_FUNC_ATTRIBUTE_NUM_REGS
        _, registers = cu.cuFuncGetAttribute(which, kernel.native)
        _, blocks = cu.cuOccupancyMaxActiveBlocksPerMultiprocessor(kernel.native, 100, 20000)
    finally:
        cu.cuCtxPopCurrent()
    found = kernel.occupancy(100, 20000)
    assert kernel.resources.registers == registers > 0
    assert (found.active_blocks, found.active_warps) == (blocks, 4 * blocks)
    assert kernel.occupancy().percent == 100


def test_ten_thousand_loads_leave_memory_flat(dev, arch):
    data = basics("cubin", arch).data
    out = dev.zeros(4, "f4")

    def resident_after(cycles):
        for _ in range(cycles):
            dev.load(data)["weigh"](out, size=4)
        dev.sync()
        gc.collect()
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    before = resident_after(500)
    assert resident_after(10_000) - before < 16 << 20
