"""Kernels inside `torch.compile`: a direct call is a graph break, and a custom op is a node."""

import runpy
from types import SimpleNamespace

import pytest
import torch
from frameworks.samples import KERNELS, TURNS, WAYS, values
from support.scripts import TESTS, run_script

import anydev

pytestmark = pytest.mark.usage
N = 8


@pytest.fixture(autouse=True)
def forget_compiled_code():
    torch.compiler.reset()


@pytest.fixture(scope="module")
def example():
    return SimpleNamespace(**runpy.run_path(str(TESTS.parent / "examples/with_torch.py")))


def check_one_clean_break(call, place, recwarn):
    """Compile `call(y, x)` between two operations, and return the last result for x = 1."""
    graphs = []

    def backend(graph, inputs):
        graphs.append([node.target.__name__ for node in graph.graph.nodes if callable(node.target)])
        return graph.forward

    @torch.compile(backend=backend)
    def function(x):
        y = x + 1
        call(y, x)
        return y * 10

    for _ in range(TURNS):
        result = function(torch.ones(N, device=place))
    assert graphs == [["add"], ["mul"]]
    assert [str(w.message) for w in recwarn if issubclass(w.category, UserWarning)] == []
    return result


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("form", ["in order", "by name", "looked up"])
def test_a_direct_call_is_a_graph_break(module, place, form, way, recwarn):
    saxpy = module["saxpy"]
    call = {
        "in order": lambda y, x: saxpy(y, x, 2.0, N, cover=N, **way),
        "by name": lambda y, x: saxpy({"y": y, "x": x, "a": 2.0, "n": N}, cover=N, **way),
        "looked up": lambda y, x: module["saxpy"](y, x, 2.0, N, cover=N, **way),
    }[form]
    assert values(check_one_clean_break(call, place, recwarn)) == {40}


def test_a_bound_launch_is_a_graph_break(module, place, recwarn):
    total = torch.zeros(N, device=place)
    step = module["saxpy"].bind(total, torch.ones(N, device=place), 2.0, N, cover=N)
    assert values(check_one_clean_break(lambda y, x: step(), place, recwarn)) == {20}
    module.device.sync()
    assert values(total) == {2 * TURNS}


def test_a_copy_is_a_graph_break(module, place, recwarn):
    own, way = module.device.zeros(N, "f4"), {"stream": "current"} if place == "cuda" else {}
    result = check_one_clean_break(lambda y, x: anydev.copy(own, y, **way), place, recwarn)
    assert values(result) == {20} and values(own) == {2}


def test_a_refusal_comes_through(module, place):
    saxpy = module["saxpy"]

    @torch.compile(backend="eager")
    def function(x):
        saxpy(x + 1, x.double(), 2.0, N, cover=N, stream="current")

    with pytest.raises(anydev.ArgumentError, match="float64"):
        function(torch.ones(N, device=place))


def test_fullgraph_refuses_a_direct_call(module, place):
    saxpy, y = module["saxpy"], torch.zeros(N, device=place)

    @torch.compile(backend="eager", fullgraph=True)
    def function(x):
        saxpy(y, x + 1, 2.0, N, cover=N, stream="current")

    with pytest.raises(torch._dynamo.exc.Unsupported):
        function(torch.ones(N, device=place))
    assert values(y) == {0}


MAKE = f"""
    import numpy as np, anydev
    saxpy = anydev.device("host").load({str(KERNELS)!r})["saxpy"]
    saxpy(np.zeros(4, "f4"), np.zeros(4, "f4"), 2.0, 4, cover=4)
"""
USE = """
    @torch.compile(backend="eager")
    def function(x):
        y = x + 1
        saxpy(y, x, 2.0, 4, cover=4)
        return y * 10

    print([function(torch.ones(4))[0].item() for _ in range(3)])
"""


@pytest.mark.parametrize(
    "start",
    [(MAKE, "import torch"), ("import anydev, torch", MAKE)],
    ids=["torch after the kernel", "torch after anydev"],
)
def test_the_order_of_imports_does_not_matter_and_nothing_is_logged_slow(start):
    assert run_script(*start, USE) == "[40.0, 40.0, 40.0]\n"


def test_a_custom_op_passes_gradcheck_and_opcheck(example, place):
    x = torch.linspace(-3, 3, 12, dtype=torch.float64, device=place).reshape(3, 4).T
    assert torch.autograd.gradcheck(example.snake, (x.requires_grad_(), 1.5))
    assert set(torch.library.opcheck(example.snake, (x, 1.5)).values()) == {"SUCCESS"}


def check_training(snake, place, steps, **options):
    """Compare a compiled loss and its gradient with plain PyTorch's, yielding after each step."""
    weights = torch.linspace(-2, 2, 4096, device=place, requires_grad=True)

    def loss(activation, x):
        return activation(weights * x, 1.5).square().mean()

    compiled = torch.compile(lambda x: loss(snake, x), fullgraph=True, **options)
    for step in range(steps):
        x = torch.full_like(weights, 1 + step / 4)
        results = [compiled(x), loss(lambda x, a: x + torch.sin(a * x) ** 2 / a, x)]
        torch.testing.assert_close(*((y, *torch.autograd.grad(y, weights)) for y in results))
        del results
        yield


def test_a_custom_op_trains_in_a_full_graph(example, place):
    assert len(list(check_training(example.snake, place, TURNS, backend="aot_eager"))) == TURNS


@pytest.mark.gpu
def test_a_custom_op_trains_in_cuda_graphs_slow(example):
    steps = check_training(example.snake, "cuda", 8, mode="reduce-overhead")
    lookups = [example.kernel.cache_info().hits for _ in steps]
    assert lookups[-1] == lookups[-4], "the last steps are replays, which run no Python of the op"


@pytest.mark.gpu
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("wrapped", [True, False], ids=["custom op", "direct call"])
def test_reduce_overhead_slow(gpu, wrapped, way):
    saxpy, calls = gpu.load(KERNELS)["saxpy"], []

    def add(y: torch.Tensor, x: torch.Tensor) -> None:
        calls.append(None)
        saxpy(y, x, 2.0, N, cover=N, **way)

    if wrapped:
        add = torch.library.custom_op(f"tests::add{len(way)}", add, mutates_args=["y"])

    @torch.compile(mode="reduce-overhead", fullgraph=wrapped)
    def function(x):
        y = x + 1
        add(y, x) if wrapped else saxpy(y, x, 2.0, N, cover=N, **way)
        return y * 10

    for step in range(8):
        torch.compiler.cudagraph_mark_step_begin()
        assert values(function(torch.full((N,), float(step), device="cuda"))) == {30 * step + 10}
    assert len(calls) < 4, "the last steps are replays"
