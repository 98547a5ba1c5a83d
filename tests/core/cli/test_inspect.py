from pathlib import Path

import pytest

from anydev.cli import main

SAMPLES = Path(__file__).parents[1] / "bundles/samples"


def inspect(capsys, path, *words):
    assert main(["inspect", str(path), *words]) == 0
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def test_signatures_resources_and_variables(dev, tmp_path, capsys):
    (tmp_path / "k").write_text("a 8 4\nb 8")
    words = ["-t", "toy", "--format", "toy", "--signature", "b=const float* x"]
    lines = inspect(capsys, tmp_path / "k", *words)
    assert "kernel a(arg0 (8 bytes), arg1 (4 bytes))" in lines
    assert "kernel b(const float* x)" in lines
    assert any(line.startswith("a - - - - ") for line in lines)
    assert "table int32 (4,) 16" in lines


def test_a_bundle_also_lists_its_variants(capsys):
    lines = inspect(capsys, SAMPLES / "version1.anydev", "--target", "host")
    assert any(line.startswith("cuda-sm_75 cuda ptx sm_75 ") for line in lines)
    assert any(line.startswith("kernel saxpy(") and "int n)" in line for line in lines)


def test_variants_are_listed_even_if_none_loads(dev, capsys):
    assert main(["inspect", str(SAMPLES / "version1.anydev"), "-t", "toy"]) == 1
    out, err = capsys.readouterr()
    assert "host-avx2" in out and "nothing that toy can run" in err


def test_a_host_function(tmp_path, capsys):
    (tmp_path / "f.c").write_text("T twice(T x) { return 2 * x; }")
    assert "double twice(double x)" in inspect(capsys, tmp_path / "f.c", "-thost", "-DT=double")


@pytest.mark.gpu
def test_registers_and_occupancy(capsys):
    name, registers, *_, occupancy = inspect(capsys, SAMPLES / "saxpy.cu", "-tcuda")[-1].split()
    assert (name, occupancy) == ("saxpy", "100%")
    assert 4 <= int(registers) <= 32
