"""One bundle serves every machine, wherever it was built.

TEST_BUILDER_PYTHON names the Python that builds it. The Arm rig sets that to the x86-64 one.
"""

import os
import subprocess
import sys

import numpy as np
import pytest
from support.scripts import command

import anydev
from anydev.plugin import this_machine

MACHINES = ("x86-64-linux", "aarch64-linux", "aarch64-macos", "x86-64-windows")
OTHER = next(machine for machine in MACHINES if machine != this_machine())
KERNEL = """
kernel void k(global float* y, char a) {
    local float tile[16];
    tile[get_local_id(0)] = exp2(y[get_global_id(0)]) * a;
    barrier(CLK_LOCAL_MEM_FENCE);
    y[get_global_id(0)] = tile[15 - get_local_id(0)];
}"""
FUNCTION = """
#include <math.h>
long double wide(long double x) { return x; }
typedef struct { float x, y, z; } Point;
Point f(Point p, double by) { return (Point){p.z, p.y, tgamma(by) * p.x}; }"""


def build(source, text, targets):
    source.write_text(text)
    builder = os.environ.get("TEST_BUILDER_PYTHON", sys.executable)
    subprocess.run([builder, "-m", "anydev", "build", source, "-t", ",".join(targets)], check=True)
    return source.with_suffix(".anydev")


def test_a_kernel_for_every_machine_runs_on_this_one(tmp_path):
    bundle = build(tmp_path / "k.cl", KERNEL, (*MACHINES, "x86-64-linux-avx2"))
    before, y = anydev.cache.stats().compiles, np.arange(16, dtype="float32")
    anydev.device("host").load(bundle)["k"](y, -3, size=16, block=16)
    assert y.tolist() == [-3 * 2**power for power in reversed(range(16))]
    assert anydev.cache.stats().compiles == before


def test_a_c_function_for_every_machine_runs_on_this_one(tmp_path):
    bundle = build(tmp_path / "f.c", FUNCTION, MACHINES)
    assert tuple(anydev.device("host").load(bundle)["f"]((1, 2, 3), 4)) == (3, 2, 6)


def test_code_for_another_machine_alone_is_refused(tmp_path):
    with pytest.raises(anydev.ModuleError, match=f"built for {OTHER}, and this machine is"):
        anydev.device("host").load(build(tmp_path / "k.cl", KERNEL, [OTHER]))


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("aarch64-linux-avx2", "x86-64 flags"),
        ("x86-64-linux-neon", "AArch64 flag"),
        ("riscv-64-linux", "not on riscv-64-linux"),
    ],
)
def test_a_target_that_no_machine_meets(tmp_path, target, cause):
    (tmp_path / "k.cl").write_text(KERNEL)
    assert cause in command("build", "k.cl", "-t", target, cwd=tmp_path, status=1).stderr


def test_a_binary_for_this_machine_cannot_supply_another(tmp_path):
    (tmp_path / "k.o").write_bytes(anydev.device("host").compile(KERNEL).binary)
    said = command("build", "k.o", "-t", OTHER, cwd=tmp_path, status=1).stderr
    assert f"{OTHER} could not load k.o" in said
