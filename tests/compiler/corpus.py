"""Runs the kernels beside this file, which all take (out, in): see kernels/common.h."""

import math
import re
from pathlib import Path

import numpy as np

import anydev

FOLDER = Path(__file__).with_name("kernels")
FILES = ("flow", "barriers", "data", "stencils")
KERNELS = [
    (file, name)
    for file in FILES
    for name in re.findall(
        r"^(?:TEST\(|kernel void )(\w+)", (FOLDER / f"{file}.cl").read_text(), re.M
    )
]
WORDS = np.random.default_rng(0).integers(0, 2**32, 4096, np.uint32)
# As (grid, block): whole vectors, a ragged end to each row, and one work-item to a row.
SHAPES = (((3,), (64,)), ((2, 2), (19, 3)), ((5, 1, 2), (1, 2, 2)))


def module(target, file):
    return anydev.device(target).load(FOLDER / f"{file}.cl", options=["-w"])


def run(target, file, name, shape=SHAPES[0]):
    """The eight words of each work-item."""
    grid, block = shape
    out = np.zeros((math.prod(grid + block), 8), np.uint32)
    module(target, file)[name](out, WORDS, grid=grid, block=block)
    return out


def body(target, text, *, before="", block=64, size=64, **keywords):
    """Run statements on 128 zeroed ints `o`, with the global id in `i`."""
    source = f"{before}kernel void k(global int* o) {{ int i = get_global_id(0);\n{text}\n}}"
    out = np.zeros(128, np.int32)
    anydev.device(target).compile(source, **keywords)["k"](out, size=size, block=block)
    return out
