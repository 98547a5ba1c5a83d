"""A call into anydev inside `torch.compile` is a clean graph break."""

import os
from importlib.util import find_spec

import pytest
from support.scripts import run_script

LOAD_TORCH = "import torch"
LOAD_DYNAMO = "import torch._dynamo"
LOAD_ANYDEV = "import anydev"
LAUNCH = """
    SOURCE = "kernel void add(global float* y, float a) { y[get_global_id(0)] += a; }"
    dev = anydev.device("host")
    module = dev.compile(SOURCE)
    add, total = module["add"], dev.zeros(4, "float32")
    add(total, 0.0, size=4)
    bound = add.bind(total, anydev.Param("a", 1.0), size=4)
"""
CHECK = """
    import contextlib, os, warnings
    import numpy as np, pytest

    def compiled(line, **options):
        '''Compile a function that has `line` between two PyTorch operations.'''
        names, graphs = dict(globals()), []
        exec(f"def f(x, b):\\n    y = x + 1\\n    {line}\\n    return y * 2", names)
        def backend(graph, inputs):
            graphs.append(graph)
            return graph.forward
        return torch.compile(names["f"], backend=backend, **options), graphs

    def check(line, expected, graph_count=2, sizes=(4, 5, 6)):
        f, graphs = compiled(line)
        for step, size in enumerate(sizes):
            x, b = torch.full((4,), float(step)), dev.upload(np.full(size, 7, "float32"))
            assert f(x, b).tolist() == [2 * expected(step + 1)] * 4, line
        assert graph_count in (None, len(graphs)), (line, len(graphs))

    def into(y, source):
        anydev.copy(anydev.from_dlpack(y), source)

    def replay(b):
        with dev.capture() as graph:
            add(b, 1.0, size=4)
        graph.replay()

    check("pass", lambda y: y, 1)  # PyTorch's own start-up may warn
    warnings.simplefilter("error")

    check("add(y, 2.0, size=4)", lambda y: y + 2)
    check("add({'y': y, 'a': 3.0}, cover=y.numel(), block=4); dev.sync()", lambda y: y + 3)
    check("module['add'](y, 4.0, size=4)", lambda y: y + 4)
    check("dev.compile(SOURCE + ' ')['add'](y, 5.0, size=4)", lambda y: y + 5)
    check("total.fill(5); bound(); bound({'a': 1.0}); into(y, total)", lambda y: 7)
    check("into(y, b[:4])", lambda y: 7)
    check("into(y, dev.zeros(4, 'float32'))", lambda y: 0)
    check("c = dev.empty([np.int64(4)], 'float32'); c.fill(3); into(y, c)", lambda y: 3)
    check("anydev.from_dlpack(y).fill(9); dev.default_stream.record().sync()", lambda y: 9)
    check("replay(b); into(y, b[:4])", lambda y: 8)
    check("anydev.cache.stats()", lambda y: y)

    # Reading an attribute does not cost the rest of the function its graph.
    check("add(y, 1.0, size=b.size)", lambda y: y + 1, sizes=(4, 4))
    check("e = dev.default_stream.record(); e.sync(); y += e.done", lambda y: y + 1, None)

    core = os.path.dirname(anydev.__file__)
    seen = [code() for code in torch._dynamo.convert_frame.input_codes.seen]
    assert any(code and code.co_name == "replay" for code in seen)
    assert not [code for code in seen if code and code.co_filename.startswith(core)]

    # anydev uses `contextmanager` too, and the user's own must still be traced.
    @contextlib.contextmanager
    def nothing():
        yield
    check("with nothing(): y += 1", lambda y: y + 1, 1)

    arguments = torch.zeros(4), total
    with pytest.raises(anydev.ArgumentError):
        compiled("add(y, size=4)")[0](*arguments)
    with pytest.raises(torch._dynamo.exc.Unsupported, match="Kernel"):
        compiled("add(y, 1.0, size=4)", fullgraph=True)[0](*arguments)
    with pytest.raises(torch._dynamo.exc.Unsupported, match="torch.library.custom_op"):
        compiled("anydev.copy(b, y)", fullgraph=True)[0](*arguments)

    dev.release()  # so that reading an attribute opens it
    assert compiled("dev.default_stream.sync()")[0](*arguments).tolist() == [2] * 4
"""


@pytest.mark.usage
@pytest.mark.parametrize(
    "steps, launcher",
    [
        pytest.param((LOAD_DYNAMO, LOAD_ANYDEV, LAUNCH), None, id="dynamo first"),
        pytest.param((LOAD_TORCH, LOAD_ANYDEV, LAUNCH), None, id="dynamo last"),
        pytest.param((LOAD_ANYDEV, LAUNCH, LOAD_TORCH), "python", id="torch last"),
    ],
)
def test_calls_break_the_graph(steps, launcher):
    folder = os.environ.get("TEST_TORCH_PATH")
    if not folder and not find_spec("torch"):
        pytest.skip("needs PyTorch: install it, or set TEST_TORCH_PATH to a folder that has it")
    run_script(*steps, CHECK, PYTHONPATH=folder, ANYDEV_LAUNCHER=launcher)


@pytest.mark.parametrize("launcher", [None, "python"])
@pytest.mark.parametrize("order", [(LOAD_DYNAMO, LOAD_ANYDEV), (LOAD_ANYDEV, LOAD_DYNAMO)])
def test_a_pytorch_without_the_private_names_does_no_harm(order, launcher, tmp_path):
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch/__init__.py").touch()
    (tmp_path / "torch/_dynamo.py").touch()
    show = "bound(); print(total.numpy().tolist())"
    shown = run_script(*order, LAUNCH, show, PYTHONPATH=tmp_path, ANYDEV_LAUNCHER=launcher)
    assert shown == "[1.0, 1.0, 1.0, 1.0]\n"
