"""Run a kernel and its gradient inside jax.jit, on XLA's own buffers. Nothing is copied."""

import argparse
import math
from functools import cache
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

import anydev

SOURCE = Path(__file__).with_name("kernels") / "snake.cl"


def make_snake(dev, a):
    """Return the activation as a JAX function of float32 arrays on `dev`."""
    module = dev.load(SOURCE)
    borrow = cache(lambda handle: dev.stream(native=handle))

    def traceable(kernel):
        def launch(context, out, *inputs):
            # JAX has no current stream: XLA names one to each callback. On the CPU the call waits.
            stream = None if dev.backend == "host" else borrow(context.stream)
            n = math.prod(out.shape)
            kernel(out, *inputs, a, n, cover=n, stream=stream)

        def call(*inputs):
            like = jax.ShapeDtypeStruct(inputs[0].shape, inputs[0].dtype)
            return buffer_callback(launch, like, vmap_method="broadcast_all")(*inputs)

        return call

    forward, backward = traceable(module["forward"]), traceable(module["backward"])
    snake = jax.custom_vjp(lambda x: forward(x))
    snake.defvjp(lambda x: (forward(x), x), lambda x, dy: (backward(dy, x),))
    return snake


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="host", help="host or cuda (default: host)")
    dev = anydev.device(parser.parse_args(argv).target)
    if dev.backend not in ("host", "cuda"):
        parser.error(f"{dev.target} cannot reach JAX's memory")
    _, ordinal = dev.empty(1, "uint8").__dlpack_device__()
    place = jax.devices("cpu" if dev.backend == "host" else "cuda")[ordinal]
    inputs = jax.device_put(np.linspace(-5, 5, 50_000, dtype="float32").reshape(500, 100), place)

    def value_and_gradient(activation):
        @jax.jit
        def both(x):
            y, pull_back = jax.vjp(lambda x: activation(x / 2), x)
            return y, *pull_back(jnp.cos(x))

        return np.asarray(both(inputs))

    np.testing.assert_allclose(
        value_and_gradient(make_snake(dev, 1.5)),
        value_and_gradient(lambda x: x + jnp.sin(1.5 * x) ** 2 / 1.5),
        atol=1e-5,
    )
    print(f"the value and the gradient on {dev.target} match JAX's")


if __name__ == "__main__":
    main()
