"""Which GPU gets which code. None of this needs a GPU."""

import os
import subprocess
from contextlib import suppress
from types import SimpleNamespace

import pytest
from backends.cuda.samples import build

from anydev.cli import main
from anydev.plugin import Code, CompileError, ModuleError
from anydev_cuda import jitlink, modules, toolkit
from anydev_cuda.formats import architectures, fatbin
from anydev_cuda.formats.architectures import Architecture
from anydev_cuda.formats.cubin import Cubin

GPUS = (61, 70, 75, 80, 86, 90, 100, 101, 103, 110, 120, 121)
PTX = "// .target sm_50\n.version 8.7\n.target sm_%s\n.address_size 64\n.entry k() { ret; }\n"


def cubin(sm):
    return build("__global__ void k() {}", options=(f"-arch=sm_{sm}",)).data


@pytest.mark.parametrize(
    ("built", "gpus"),
    [
        (("cubin", 70), [70, 75]),
        (("cubin", 86), [86]),
        (("cubin", 100), [100, 103]),
        (("cubin", 100, "a"), [100]),
        (("cubin", 120, "a"), [120]),
        (("cubin", 120, "f"), [120, 121]),
        (("ptx", 103), [103, 110, 120, 121]),
        (("ptx", 90, "a"), [90]),
        (("ptx", 100, "f"), [100, 103]),
        (("ptx", 103, "f"), [103]),
        (("ptx", 101, "a"), [101, 110]),
        (("cubin", 101), [101]),
    ],
    ids=str,
)
def test_the_gpus_that_run_it(built, gpus):
    assert [*filter(Architecture(*built).runs_on, GPUS)] == gpus


@pytest.mark.skipif(toolkit.major() < 13, reason="CUDA 12.8 knows no families")
@pytest.mark.parametrize("suffix", ["", "a", "f"])
@pytest.mark.parametrize("sm", [100, 101, 103, 110, 120, 121])
def test_nvidia_s_linker_agrees(sm, suffix):
    text = (PTX % f"{sm}{suffix}").replace("8.7", "9.0").encode() + b"\0"

    def links(gpu):
        with suppress(CompileError):
            return jitlink.link("PTX", text, f"sm_{gpu}{suffix}")

    gpus = 100, 103, 110, 120, 121
    assert [*filter(Architecture("ptx", sm, suffix).runs_on, gpus)] == [*filter(links, gpus)]


@pytest.mark.parametrize("sm", ["75", "86", "90", "90a", "100", "100a", "120", "120a"])
def test_code_tells_what_it_was_built_for(sm):
    assert str(Cubin(cubin(sm)).architecture) == f"sm_{sm}"
    assert str(architectures.of_ptx((PTX % sm).encode())) == f"sm_{sm}"


def pack(folder, *members):
    """Have NVIDIA's own tool make a fatbin."""
    command = ["fatbinary", "--create=k.fatbin"]
    for member in members:
        kind, sm = member.split()
        (folder / f"{kind}{sm}").write_bytes(cubin(sm) if kind == "elf" else (PTX % sm).encode())
        command.append(f"--image3=kind={kind},sm={sm},file={kind}{sm}")
    # The wheel's script for it fails when CUDA 12's wheels are ahead on the path.
    subprocess.run(command, cwd=folder, check=True, env=os.environ | {"PYTHONPATH": ""})
    return (folder / "k.fatbin").read_bytes()


def test_the_choice_in_a_fatbin(tmp_path):
    data = pack(tmp_path, "elf 100a", "elf 120", "elf 120a", "ptx 90a", "ptx 100f")
    held = fatbin.members(data)
    best = {sm: [f"{it.kind} {it.architecture}" for it in fatbin.for_gpu(held, sm)] for sm in GPUS}
    assert {sm: found[0] for sm, found in best.items() if found} == {
        90: "ptx sm_90a",
        100: "cubin sm_100a",
        103: "ptx sm_100f",
        120: "cubin sm_120a",
        121: "cubin sm_120",
    }


def test_code_for_one_architecture_is_refused_on_the_next(tmp_path):
    for format, data in [
        ("cubin", cubin("120a")),
        ("ptx", (PTX % "120a").encode()),
        ("fatbin", pack(tmp_path, "elf 120a")),
    ]:
        with pytest.raises((ModuleError, CompileError), match="sm_120a, and this GPU is sm_121"):
            modules.anydev_load_module(SimpleNamespace(sm=121), Code(format=format, data=data))


@pytest.mark.parametrize(
    ("name", "sm", "oldest", "builds"),
    [
        ("k.ptx", "90a", 80, True),
        ("k.ptx", "90a", 100, False),
        ("k.ptx", "100f", 120, False),
        ("k.cubin", "100", 103, True),
        ("k.cubin", "100a", 103, False),
    ],
)
def test_a_bundle_takes_only_what_a_gpu_of_its_target_runs(
    tmp_path, capsys, name, sm, oldest, builds
):
    (path := tmp_path / name).write_bytes(cubin(sm) if name == "k.cubin" else (PTX % sm).encode())
    status = main(["build", str(path), "-t", f"cuda-sm_{oldest}", "-o", str(tmp_path / "out")])
    assert (status == 0) is builds
    assert builds or f"is for sm_{sm}, and runs on no GPU" in capsys.readouterr().err
