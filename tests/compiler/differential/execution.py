"""Runs generated kernels in a child process, since a miscompiled one may crash or never end."""

import hashlib
import math
import multiprocessing
import warnings

import numpy as np
from compiler.differential.expressions import INPUT_WORDS
from compiler.differential.generator import HEADER, OUTPUT_WORDS

import anydev


def run(device, kernels):
    """A digest of all that each kernel writes."""
    # A driver is only the judge, and unoptimised it compiles four times as fast.
    options = ["-w", "-cl-opt-disable"] if device.backend == "opencl" else ["-w"]
    module = device.compile(HEADER + "".join(kernel.text for kernel in kernels), options=options)
    words = device.upload(np.random.default_rng(0).integers(0, 2**32, INPUT_WORDS, np.uint32))
    digests = []
    for kernel in kernels:
        grid, block = kernel.grid, kernel.block
        out = device.zeros(OUTPUT_WORDS * math.prod(grid + block), "uint32")
        sums = device.zeros(8 + math.prod(grid), "uint32")
        tile = [anydev.Local(kernel.tile_words, "uint32")] if kernel.tile_words else []
        module[kernel.name](words, out, sums, 41, (7, (1, 2, 3), 9), *tile, grid=grid, block=block)
        digests.append(hashlib.sha256(out.numpy().tobytes() + sums.numpy().tobytes()).hexdigest())
    module.unload()
    return digests


def serve(target, pipe):
    # Falling back to scalar code gives the right result, but hides a bug.
    warnings.filterwarnings("error", "anydev could not vectorise")
    device = anydev.device(target)
    while kernels := pipe.recv():
        try:
            pipe.send(run(device, kernels))
        except (anydev.Error, UserWarning) as error:
            pipe.send(f"error: {type(error).__name__}: {error}")


class Worker:
    """One device. A result is a digest, or text that starts with "error"."""

    def __init__(self, target, patience=120):
        self.target, self.patience = target, patience
        self.process = None

    def results(self, kernels):
        reply = self._ask(kernels)
        if not isinstance(reply, str):
            return reply
        return [reply] if len(kernels) == 1 else [self.results([each])[0] for each in kernels]

    def _ask(self, kernels):
        if not self.process:
            context = multiprocessing.get_context("spawn")
            self.pipe, other_end = context.Pipe()
            self.process = context.Process(target=serve, args=(self.target, other_end), daemon=True)
            self.process.start()
            other_end.close()
        self.pipe.send(kernels)
        try:
            reply = self.pipe.recv() if self.pipe.poll(self.patience) else "error: timed out"
        except (EOFError, ConnectionError):
            reply = "error: crashed"
        if isinstance(reply, str) and "CompileError" not in reply:
            self.close()  # only a compiler's diagnostic is sure to leave the device usable
        return reply

    def close(self):
        if self.process:
            self.process.kill()
            self.process.join()
            self.pipe.close()
            self.process = None
