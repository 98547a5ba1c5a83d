"""Make a kernel into a PyTorch op with a backward pass, for CPU and CUDA tensors alike."""

import argparse
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

import anydev

SOURCE = Path(__file__).with_name("kernels") / "snake.cl"
C_TYPES = {torch.float32: "float", torch.float64: "double"}


@cache
def kernel(name, place, dtype):
    dev = anydev.device("host" if place.type == "cpu" else str(place))  # cuda:N is the same to both
    return dev.load(SOURCE, defines={"T": C_TYPES[dtype]})[name]


@torch.library.custom_op("example::snake", mutates_args=())
def snake(x: Tensor, a: float) -> Tensor:
    y, n = x.new_empty(x.shape), x.numel()
    forward = kernel("forward", x.device, x.dtype)
    # "current" puts the launch in line with PyTorch's own kernels, so nothing has to wait.
    forward(y, x.contiguous(), a, n, cover=n, stream="current")
    return y


@torch.library.custom_op("example::snake_backward", mutates_args=())
def snake_backward(dy: Tensor, x: Tensor, a: float) -> Tensor:
    dx, n = x.new_empty(x.shape), x.numel()
    backward = kernel("backward", x.device, x.dtype)
    backward(dx, dy.contiguous(), x.contiguous(), a, n, cover=n, stream="current")
    return dx


def save_inputs(ctx, inputs, output):
    x, ctx.a = inputs
    ctx.save_for_backward(x)


def gradients(ctx, dy):
    return snake_backward(dy, *ctx.saved_tensors, ctx.a), None


snake.register_autograd(gradients, setup_context=save_inputs)
# torch.compile traces with tensors that have no memory, and asks these for the results' shapes.
snake.register_fake(lambda x, a: x.new_empty(x.shape))
snake_backward.register_fake(lambda dy, x, a: x.new_empty(x.shape))


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="host", help="host or cuda (default: host)")
    dev = anydev.device(parser.parse_args(argv).target)
    if dev.backend not in ("host", "cuda"):
        parser.error(f"{dev.target} cannot reach PyTorch's memory")
    place = "cpu" if dev.backend == "host" else str(dev.target)

    torch.manual_seed(0)
    x = torch.randn(5, 7, dtype=torch.float64, device=place, requires_grad=True)
    torch.autograd.gradcheck(snake, (x, 1.5))
    print(f"gradcheck passes on {dev.target}")

    inputs = torch.randn(500, 64, device=place)
    weights = torch.randn(64, 100, device=place, requires_grad=True)

    def value_and_gradient(activation):
        y = activation(inputs @ weights, 1.5)
        return y, *torch.autograd.grad(y.square().mean(), weights)

    torch.testing.assert_close(
        value_and_gradient(snake), value_and_gradient(lambda x, a: x + torch.sin(a * x) ** 2 / a)
    )
    print(f"the value and the gradient on {dev.target} match PyTorch's")


if __name__ == "__main__":
    main()
