"""Run two layers of a convolutional network with activations and weights held in textures."""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np

import anydev

KERNELS = Path(__file__).with_name("kernels")
HEIGHT, WIDTH = 45, 70
CHANNELS = (4, 16, 8)  # of the input and after each layer, in whole RGBA pixels


def run_network(dev, image, layers):
    """Take an image as (y, x, channel), and each layer's weights as (dy, dx, input, output)."""
    convolve = dev.load(KERNELS / "convolution.cl")["convolve"]
    height, width, _ = image.shape
    # In this scope the first two axes make the rows, and the last is a pixel's four channels.
    current = dev.upload(image.reshape(1, height, width, -1, 4), "global.texture-nhwc")
    for layer in layers:
        in_groups, out_groups = layer.shape[2] // 4, layer.shape[3] // 4
        # In this one the first axis makes the rows.
        by_output = layer.reshape(-1, out_groups, 4).swapaxes(0, 1)
        weights = dev.upload(by_output, "global.texture-weight")
        output = dev.empty((1, height, width, out_groups, 4), "float32", "global.texture-nhwc")
        convolve(
            output, current, weights, in_groups, out_groups, cover=(width * out_groups, height)
        )
        current = output  # the old texture returns to the pool once the launch has ended
    return current.numpy().reshape(height, width, -1)


def run_with_numpy(image, layers):
    for layer in layers:
        padded = np.pad(image, ((1, 1), (1, 1), (0, 0)))
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(0, 1))
        image = np.maximum(np.einsum("yxcij,ijco->yxo", windows, layer, dtype="float64"), 0)
    return image


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="texture", help="default: the best with textures")
    dev = anydev.device(parser.parse_args(argv).target)

    random = np.random.default_rng(0)
    image = random.random((HEIGHT, WIDTH, CHANNELS[0]), "float32")
    layers = [random.standard_normal((3, 3, a, b), "float32") / 4 for a, b in pairwise(CHANNELS)]
    result = run_network(dev, image, layers)
    np.testing.assert_allclose(result, run_with_numpy(image, layers), atol=1e-4)
    print(f"{image.shape} -> {result.shape} on {dev.target} matches NumPy")


if __name__ == "__main__":
    main()
