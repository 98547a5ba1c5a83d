"""Tune a blur on every device, and print each one's trials. A second run reads the cache."""

import argparse
from pathlib import Path

import numpy as np

import anydev

KERNELS = Path(__file__).with_name("kernels")
RADIUS = 2
SPACE = {"rows": [1, 2, 4, 8], "block": [(8, 8), (32, 8), (128, 1), (64, 32)]}


def tune_blur(dev, image, budget=None):
    """Return the result of the search, and the image as the winner blurs it."""
    height, width = image.shape
    source = KERNELS / "blur.cl"
    given, blurred = dev.upload(image), dev.zeros(image.shape, "float32")

    def build(rows, block):
        blur = dev.load(source, defines={"ROWS": rows})["blur"].specialize({"radius": RADIUS})
        cover = width, -(-height // rows)
        return blur.bind(blurred, given, width, height, cover=cover, block=block)

    best = anydev.tune(build, SPACE, budget=budget)  # it drops a block that is too large
    best.launch()
    return best, blurred.numpy()


def blur_with_numpy(image):
    padded, side = np.pad(image, RADIUS, "edge"), 2 * RADIUS + 1
    return np.lib.stride_tricks.sliding_window_view(padded, (side, side)).mean(axis=(2, 3))


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", help="default: every device")
    parser.add_argument("--size", type=int, default=1000, help="the image's side")
    parser.add_argument("--budget", type=float, help="seconds for each device")
    args = parser.parse_args(argv)
    if args.size < 1:
        parser.error("--size must be at least 1")
    if not (devices := anydev.devices(args.target)):
        parser.error(f"no device matches {args.target}")

    image = np.random.default_rng(0).random((args.size, args.size), "float32")
    expected = blur_with_numpy(image)
    for dev in devices:
        best, result = tune_blur(dev, image, args.budget)
        np.testing.assert_allclose(result, expected, atol=1e-5)
        print(f"{best}\nThe winner on {dev.name} matches NumPy.\n")


if __name__ == "__main__":
    main()
