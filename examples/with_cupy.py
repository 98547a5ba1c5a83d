"""Run a kernel on CuPy arrays, between CuPy's own operations. Nothing is copied."""

import argparse
from pathlib import Path

import cupy

import anydev

SOURCE = Path(__file__).with_name("kernels") / "snake.cl"


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="cuda", help="a CUDA device (default: cuda)")
    dev = anydev.device(parser.parse_args(argv).target)
    if dev.backend != "cuda":
        parser.error(f"{dev.target} cannot reach CuPy's memory")
    _, ordinal = dev.empty(1, "uint8").__dlpack_device__()
    forward = dev.load(SOURCE)["forward"]

    with cupy.cuda.Device(ordinal), cupy.cuda.Stream(non_blocking=True):
        x = cupy.linspace(-5, 5, 50_000, dtype="float32")
        y = cupy.empty_like(x)
        # "current" is the stream of this block, so the launch is in order and nothing has to wait.
        forward(y, x, 1.5, x.size, cover=x.size, stream="current")
        cupy.testing.assert_allclose(y, x + cupy.sin(1.5 * x) ** 2 / 1.5, atol=1e-5)
    print(f"the value on {dev.target} matches CuPy's")


if __name__ == "__main__":
    main()
