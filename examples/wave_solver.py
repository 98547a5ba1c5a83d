"""Send a wave through two slits, replaying a captured graph of time steps, and save a picture."""

import argparse
import time
from pathlib import Path

import numpy as np
from PIL import Image

import anydev

KERNELS = Path(__file__).with_name("kernels")
SPEED = 0.6  # cells a step; past 0.707 the scheme is unstable
WAVELENGTH = 20  # cells
TURN = 2 * np.pi * SPEED / WAVELENGTH  # the source's change of phase in one step
STEPS_IN_GRAPH = 20  # even, so that each replay leaves the two fields in their first roles
MARGIN = 40  # cells at each edge that absorb the wave


def make_medium(width, height):
    """Return each cell's squared speed, damping and source strength, padded to a float4."""
    y, x = np.indices((height, width))
    slits = abs(abs(y - (height - 1) / 2) - 2 * WAVELENGTH) < WAVELENGTH / 3
    wall = (abs(x - width // 4) < 3) & ~slits
    to_edge = np.minimum.reduce([x, y, width - 1 - x, height - 1 - y])
    damping = 0.25 * np.clip(1 - to_edge / MARGIN, 0, 1) ** 2
    source = 0.2 * (x == min(MARGIN, width // 8))
    return np.stack([SPEED**2 * ~wall, damping, source, 0 * x], axis=-1).astype("float32")


def simulate(dev, medium, replays):
    """Return the field after `replays * STEPS_IN_GRAPH` steps."""
    height, width, _ = medium.shape
    advance = dev.load(KERNELS / "wave.cl")["advance"]
    cells = dev.upload(medium)
    older, now = (dev.zeros((height, width), "float32") for _ in range(2))

    phase = anydev.Param("phase", 0.0)
    with dev.capture() as graph:  # the launches are checked here, once, and do not run
        for step in range(STEPS_IN_GRAPH):
            advance(older, now, cells, width, height, phase, step * TURN, cover=(width, height))
            older, now = now, older

    for replay in range(replays):
        graph.replay({"phase": replay * STEPS_IN_GRAPH * TURN % (2 * np.pi)})
    return now.numpy()


def paint(field, medium):
    """Colour crests orange, troughs blue and the wall white."""
    behind_wall = abs(field[:, field.shape[1] // 3 :])
    level = np.tanh(field / (np.percentile(behind_wall, 98) or 1))[..., None]
    colours = np.where(level > 0, level * [255, 170, 60], -level * [60, 150, 255])
    colours[medium[..., 0] == 0] = 255
    return Image.fromarray(colours.astype("uint8"))


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", help="default: ANYDEV_TARGET, else the best device")
    parser.add_argument("--size", type=int, nargs=2, default=(720, 450), metavar=("W", "H"))
    parser.add_argument("--replays", type=int, default=70, help=f"{STEPS_IN_GRAPH} steps each")
    parser.add_argument("--output", default="wave.png")
    args = parser.parse_args(argv)

    dev = anydev.device(args.target)
    medium = make_medium(*args.size)
    start = time.perf_counter()
    field = simulate(dev, medium, args.replays)
    seconds = time.perf_counter() - start
    paint(field, medium).save(args.output)
    steps = args.replays * STEPS_IN_GRAPH
    print(f"{steps} steps on {dev.target} in {seconds:.2f} s with the compile; see {args.output}")


if __name__ == "__main__":
    main()
