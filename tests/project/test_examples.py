"""Each example, on every backend that can run it."""

import runpy
import sysconfig
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from support.libraries import path_with
from support.scripts import python

import anydev

pytestmark = pytest.mark.usage
EXAMPLES = Path(__file__).parents[2] / "examples"
CUDA = pytest.param("cuda", marks=pytest.mark.gpu)
NVIDIA_OPENCL = pytest.param("opencl-nvidia", marks=pytest.mark.gpu)
ONE_OF_EACH = ["host", "opencl-pocl", "sycl", CUDA, NVIDIA_OPENCL]


@cache
def example(name):
    return SimpleNamespace(**runpy.run_path(str(EXAMPLES / f"{name}.py")))


def run(name, *args, **settings):
    return python(EXAMPLES / f"{name}.py", *args, **settings).stdout


def wave_with_numpy(medium, steps, turn):
    squared_speed, damping, source, _ = np.moveaxis(medium[1:-1, 1:-1].astype("float64"), -1, 0)
    older, now = np.zeros((2, *medium.shape[:2]))
    for step in range(steps):
        centre, velocity = now[1:-1, 1:-1], (now - older)[1:-1, 1:-1]
        curvature = np.diff(now, 2, axis=0)[:, 1:-1] + np.diff(now, 2, axis=1)[1:-1]
        change = velocity * (1 - damping) + squared_speed * curvature + source * np.sin(step * turn)
        older, now = now, np.pad(centre + change, 1)
    return now


@pytest.mark.parametrize("target", [*ONE_OF_EACH, "opencl-intel", "vulkan", "opengl"])
def test_wave_solver(target, tmp_path):
    wave, picture = example("wave_solver"), tmp_path / "wave.png"
    wave.main(["--target", target, "--size", "171", "133", "--replays", "6", f"--output={picture}"])

    medium = wave.make_medium(171, 133)
    field = wave_with_numpy(medium, 6 * wave.STEPS_IN_GRAPH, wave.TURN)
    assert abs(field[:, 50:]).max() > 0.05, "the wave has passed the slits"
    expected = np.asarray(wave.paint(field, medium), int)
    with Image.open(picture) as saved:
        assert abs(np.asarray(saved) - expected).max() <= 2


@pytest.mark.parametrize("target", ["host", "opencl-pocl", "opencl-intel", CUDA, NVIDIA_OPENCL])
def test_texture_convolution(target, capsys):
    example("texture_convolution").main(["--target", target])
    assert "matches NumPy" in capsys.readouterr().out


@pytest.mark.parametrize("target", [*ONE_OF_EACH, "vulkan"])
def test_tuned_blur(target, capsys, monkeypatch):
    blur = example("tuned_blur")
    monkeypatch.setitem(blur.SPACE, "rows", [4])  # since each value is a compile
    monkeypatch.setitem(blur.SPACE, "block", [(8, 8), (128, 128), (32, 1)])
    blur.main(["--target", target, "--size", "50"])
    output = capsys.readouterr().out
    assert "matches NumPy" in output and "fastest of 3 choices" in output
    assert "LaunchError" in output and "another result" not in output


@pytest.mark.parametrize("target", ["host", CUDA])
@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("sqrt(x*x + y*y) / max(abs(x*x - y), 0.5)", [1, 1, 17**0.5 / 15]),
        ("-min(x, 3) * 0.1", [-0.3, 0, -0.3]),
        ("y", [4, 0.5, 1]),
        ("2", [2, 2, 2]),
    ],
)
def test_expression_compiler(target, formula, expected, capsys):
    compiler, dev = example("expression_compiler"), anydev.device(target)
    x, y = dev.upload(np.float32([3, 0, 4])), dev.upload(np.float32([4, 0.5, 1]))
    assert compiler.compile_formula(dev, formula)(x, y).numpy() == pytest.approx(expected)
    compiler.main(["--target", target, "--", formula])
    assert "matches NumPy" in capsys.readouterr().out


@pytest.mark.parametrize("formula", ["x +", "z", "x ** 2", "sqrt(x, y)", "open('f')", "'1'", ""])
def test_expression_compiler_refuses_other_python(formula, capsys):
    with pytest.raises(SystemExit):
        example("expression_compiler").main([formula])
    error = capsys.readouterr().err
    assert "cannot compile" in error or "invalid syntax" in error


@pytest.mark.parametrize("target", ["host", CUDA])
def test_with_torch(target):
    output = run("with_torch", f"--target={target}", PYTHONPATH=path_with("torch"))
    assert f"gradcheck passes on {target}" in output and "match PyTorch's" in output


@pytest.mark.parametrize("target", ["host", CUDA])
def test_with_jax(target):
    output = run("with_jax", f"--target={target}", PYTHONPATH=path_with("jax"))
    assert f"on {target}" in output and "match JAX's" in output


@pytest.mark.gpu
def test_with_cupy():
    pytest.importorskip("cupy")
    assert "matches CuPy's" in run("with_cupy")


@pytest.fixture
def cold_cache(tmp_path):
    return {"ANYDEV_CACHE_DIR": str(tmp_path)}


@pytest.mark.parametrize(
    "names", ["host opencl-pocl sycl", pytest.param("cuda opencl-nvidia", marks=pytest.mark.gpu)]
)
def test_dask_array(names, cold_cache):
    targets = names.split()  # on one cluster, since starting it is most of the cost
    output = run("dask_array", "--workers=2", "--size=10007", "--target", *targets, **cold_cache)
    assert output.count("match one process; their compiles: 1\n") == len(targets)


@pytest.mark.parametrize("target", ONE_OF_EACH)
def test_mpi_stencil(target, cold_cache):
    mpiexec = Path(sysconfig.get_path("scripts"), "mpiexec")  # the mpich wheel's, else the system's
    launcher = [mpiexec if mpiexec.exists() else "mpiexec", "-n", "4"]
    options = [f"--target={target}:local", "--size=45", "--steps=12"]
    output = run("mpi_stencil", *options, launcher=launcher, **cold_cache)
    assert output.startswith("4 ranks") and "match one process" in output
    assert "compiles among the ranks: 1\n" in output


@pytest.mark.parametrize("gpu", [False, pytest.param(True, marks=pytest.mark.gpu)])
def test_cupy_project(gpu, tmp_path):
    if gpu:
        pytest.importorskip("cupy")
    settings = ["-p", "no:cacheprovider", "--import-mode=prepend"]
    assert "4 passed" in python("-m", "pytest", *settings, EXAMPLES / "cupy_project").stdout


@pytest.mark.parametrize("target", ["host", CUDA])
def test_a_pyopencl_program_runs_unchanged(target, tmp_path):
    program, trace = EXAMPLES / "opencl/primes.py", tmp_path / "trace.json"
    options = "--target", target, program, 10_000
    done = python("-m", "anydev_icd", *options, XDG_CACHE_HOME=tmp_path, ANYDEV_TRACE=trace)
    device, result = done.stdout.splitlines()
    assert device.startswith(target)
    assert result == "1229 primes, up to 9973, whose sum is 5736396"
    assert '"gather"' in trace.read_text()
