"""Run a custom kernel on PyTorch tensors, with a gradient, or on CuPy arrays. Nothing is copied."""

import argparse
from pathlib import Path

import anydev

KERNELS = Path(__file__).with_name("kernels")
FREQUENCY = 1.5


def with_torch(dev):
    import torch

    module = dev.load(KERNELS / "snake.cl")
    forward, backward = module["forward"], module["backward"]

    class Snake(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            x = x.detach().contiguous()  # PyTorch exports no tensor that requires a gradient
            y = torch.empty_like(x)
            # With no stream=, the launch follows PyTorch's earlier work and precedes its later.
            forward(y, x, FREQUENCY, x.numel(), cover=x.numel())
            context.save_for_backward(x)
            return y

        @staticmethod
        def backward(context, dy):
            (x,) = context.saved_tensors
            dx = torch.empty_like(x)
            backward(dx, dy.detach().contiguous(), x, FREQUENCY, x.numel(), cover=x.numel())
            return dx

    def value_and_gradient(activation):
        y = activation(inputs @ weights)
        return y, *torch.autograd.grad(y.square().mean(), weights)

    torch.manual_seed(0)
    place = "cpu" if dev.backend == "host" else str(dev.target)  # cuda:N means the same to both
    inputs = torch.randn(500, 64, device=place)
    weights = torch.randn(64, 100, device=place, requires_grad=True)
    torch.testing.assert_close(
        value_and_gradient(Snake.apply),
        value_and_gradient(lambda x: x + torch.sin(FREQUENCY * x) ** 2 / FREQUENCY),
    )
    print(f"the value and the gradient on {dev.target} match PyTorch's")


def with_cupy(dev):
    import cupy

    forward = dev.load(KERNELS / "snake.cl")["forward"]
    _, ordinal = dev.empty(1, "uint8").__dlpack_device__()
    with cupy.cuda.Device(ordinal), cupy.cuda.Stream(non_blocking=True) as theirs:
        x = cupy.linspace(-5, 5, 50_000, dtype="float32")
        y = cupy.empty_like(x)
        # On CuPy's own stream the launch is in order already, so the call waits for nothing.
        forward(y, x, FREQUENCY, x.size, cover=x.size, stream=dev.stream(native=theirs))
        expected = x + cupy.sin(FREQUENCY * x) ** 2 / FREQUENCY
        cupy.testing.assert_allclose(y, expected, atol=1e-5)
    print(f"the value on {dev.target} matches CuPy's")


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=["torch", "cupy"])
    parser.add_argument("--target", help="host or cuda (default: host for torch, cuda for cupy)")
    args = parser.parse_args(argv)
    dev = anydev.device(args.target or {"torch": "host", "cupy": "cuda"}[args.library])
    if dev.backend not in {"torch": ("host", "cuda"), "cupy": ("cuda",)}[args.library]:
        parser.error(f"{dev.target} cannot reach the memory of {args.library}")
    {"torch": with_torch, "cupy": with_cupy}[args.library](dev)


if __name__ == "__main__":
    main()
