"""The kinds of PyTorch tensor that a launch takes, and those that it refuses."""

import weakref

import pytest
import torch
from frameworks.samples import KERNELS, TURNS, WAYS, values
from torch._subclasses import FakeTensorMode

import anydev

pytestmark = [pytest.mark.usage, pytest.mark.parametrize("way", WAYS)]


class Subclass(torch.Tensor):
    pass


class Private(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        if function is torch.Tensor.__dlpack__:
            raise BufferError("its values lie elsewhere")
        return super().__torch_function__(function, types, args, kwargs)


def in_inference_mode(tensor):
    with torch.inference_mode():
        return tensor.clone()


TAKEN = {
    "plain": lambda t: t,
    "requires a gradient": lambda t: t.requires_grad_(),
    "has a grad_fn": lambda t: t.requires_grad_() * 1,
    "Parameter": torch.nn.Parameter,
    "subclass": lambda t: t.as_subclass(Subclass),
    "inference": in_inference_mode,
    "offset": lambda t: torch.cat([t[:3], t])[3:],
    "three axes": lambda t: t.reshape(2, 2, 3),
    "any stride on an axis of one": lambda t: t.as_strided((1, 12, 1), (5, 1, 7)),
    "0-d": lambda t: t[7],
}


@pytest.mark.parametrize("kind", TAKEN)
def test_a_tensor_is_used_in_place(module, place, kind, way):
    y, x = (TAKEN[kind](torch.arange(12.0, device=place)) for _ in range(2))
    before, needed, n = y.detach().clone(), y.requires_grad, y.numel()
    for turn in range(1, TURNS + 1):
        module["saxpy"](y, x, 2.0, n, cover=n, **way)
        assert torch.equal(y.detach(), before * (1 + 2 * turn))
    assert y.requires_grad == needed


def test_a_training_loop_updates_its_parameters_with_a_kernel(module, place, way):
    weights = torch.nn.Parameter(torch.full((64,), 8.0, device=place))
    for _ in range(3):
        weights.grad = None
        weights.square().sum().backward()
        module["saxpy"](weights, weights.grad, -0.25, 64, cover=64, **way)
    assert values(weights) == {1} and weights.is_leaf


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "bool", "int8", "int64", "complex64"])
def test_each_dtype_arrives_as_it_is(module, place, dtype, way):
    x = torch.arange(8, device=place).to(getattr(torch, dtype))
    for _ in range(TURNS):
        out = torch.zeros(x.nbytes, dtype=torch.uint8, device=place)
        module["copy_bytes"](out, x, size=x.nbytes, **way)
        assert torch.equal(out, x.view(torch.uint8))


def test_a_bool_tensor_fits_a_bool_pointer(module, place, way):
    flags = torch.tensor([True, False], device=place)
    for turn in range(TURNS):
        module["negate"](flags, size=2, **way)
        assert flags.tolist() == [turn % 2 == 1, turn % 2 == 0]


@pytest.mark.parametrize("shape", [(0,), (3, 0)])
def test_an_empty_tensor(module, place, shape, way):
    empty, launches = torch.empty(shape, device=place), torch.zeros(1, device=place).int()
    for _ in range(TURNS):
        module["saxpy"](empty, empty, 2.0, 0, cover=0, **way)
        module["count"](launches, empty, size=1, **way)
    assert launches.item() == TURNS


def test_a_tensor_is_looked_at_again_on_each_call(module, place, way):
    y, x = torch.zeros(2, 2, device=place), torch.ones(2, 2, device=place)

    def launch():
        module["saxpy"](y, x, 1.0, 4, cover=4, **way)

    for _ in range(TURNS):
        launch()
    x.data = torch.full_like(x, 10)
    launch()
    x.t_()
    with pytest.raises(anydev.ArgumentError, match="contiguous"):
        launch()
    x.data = torch.ones(2, 2, dtype=torch.int32, device=place)
    with pytest.raises(anydev.ArgumentError, match="int32"):
        launch()
    assert values(y.flatten()) == {TURNS + 10}


def test_a_call_on_cpu_tensors_waits_and_holds_nothing(way):
    saxpy, n = anydev.device("host").load(KERNELS)["saxpy"], 1 << 22  # too large to run at once
    y = torch.zeros(n)
    for turn in range(1, TURNS + 1):
        x = torch.ones(n)
        saxpy(y, x, 1.0, n, cover=n, **way)
        assert y[-1].item() == turn
        alive = weakref.ref(x)
        del x
        assert alive() is None
    assert (y == TURNS).all()


def fake(tensor):
    return FakeTensorMode().from_tensor(tensor)


def without_storage(tensor):
    tensor.untyped_storage().resize_(0)  # as sharded training does between steps
    return tensor


# The memory of each of these does not hold its values in order.
REFUSED = {
    "strided": (lambda t: t[::2], "contiguous"),
    "transposed": (lambda t: t.reshape(2, 2).T, "contiguous"),
    "expanded": (lambda t: t[:1].expand(4), "contiguous"),
    "conjugate": (lambda t: t.to(torch.complex64).conj(), "conj"),
    "negative": (lambda t: t[:1].to(torch.complex64).conj().imag, "neg"),
    "negative, requires a gradient": (lambda t: torch._neg_view(t.requires_grad_()), "neg"),
    "sparse": (lambda t: t.to_sparse(), "sparse|layout"),
    "meta": (lambda t: t.to("meta"), "meta"),
    "fake": (fake, "argument 2"),
    "a subclass that says so": (lambda t: t.as_subclass(Private), "elsewhere"),
    "no storage": (without_storage, "argument 2"),
}


@pytest.mark.filterwarnings("ignore:.*data pointer of FakeTensor")
@pytest.mark.parametrize("kind", REFUSED)
def test_a_tensor_whose_memory_is_not_its_values_is_refused(module, place, kind, way):
    make, cause = REFUSED[kind]
    launches, wrong = torch.zeros(1, device=place).int(), make(torch.ones(4, device=place))
    right = torch.ones(wrong.shape, dtype=wrong.dtype, device=place)
    for _ in range(TURNS):
        with pytest.raises(anydev.ArgumentError, match=cause):
            module["count"](launches, wrong, size=1, **way)
        module["count"](launches, right, size=1, **way)
    assert launches.item() == TURNS


def test_a_tensor_inside_vmap_is_refused(module, place, way):
    launches = torch.zeros(1, device=place).int()

    def row(x):
        module["count"](launches, x, size=1, **way)
        return x

    for _ in range(TURNS):
        row(torch.ones(4, device=place))
        with pytest.raises(anydev.ArgumentError, match="argument 2"):
            torch.vmap(row)(torch.ones(3, 4, device=place))
    assert launches.item() == TURNS


@pytest.mark.parametrize("dtype", ["float64", "int32", "bfloat16", "float16", "bool"])
def test_another_dtype_is_refused(module, place, dtype, way):
    y, x = torch.zeros(4, device=place), torch.ones(16, device=place)
    for _ in range(TURNS):
        with pytest.raises(anydev.ArgumentError, match=f"{dtype}.* float32"):
            module["saxpy"](y, x.to(getattr(torch, dtype)), 1.0, 4, cover=4, **way)
        module["saxpy"](y, x, 1.0, 4, cover=4, **way)
    assert values(y) == {TURNS}


@pytest.mark.gpu
def test_a_tensor_on_the_other_device_is_refused(module, place, way):
    launches, here = torch.zeros(1, device=place).int(), torch.ones(4, device=place)
    others = [here.cuda()] if place == "cpu" else [here.cpu(), here.cpu().pin_memory()]
    for _ in range(TURNS):
        for other in others:
            with pytest.raises(anydev.ArgumentError, match="device"):
                module["count"](launches, other, size=1, **way)
        module["count"](launches, here, size=1, **way)
    assert launches.item() == TURNS
