"""What version 0.1.0 wrote still works. Never regenerate the files in `samples/`."""

import io
import pickle
import pkgutil
import tomllib
from pathlib import Path

import pytest
from support.scripts import python, run_script

import anydev

SAMPLES = Path(__file__).with_name("samples")
BACKEND = SAMPLES / "anydev-released"

# The pickle must import all that it needs, so anydev is imported only after it has loaded.
LOAD = """
    import pickle, sys
    assert "anydev" not in sys.modules
    with open(sys.argv[1], "rb") as file:
        objects = pickle.load(file)
"""
LOAD_AGAIN = "objects = pickle.loads(pickle.dumps(objects))"
USE = """
    import anydev, numpy as np
    kinds = {
        "target": anydev.Target, "device": anydev.Device, "buffer": anydev.Buffer,
        "module": anydev.Module, "kernel": anydev.Kernel, "local": anydev.Local,
        "param": anydev.Param, "sampler": anydev.Sampler, "mirror": anydev.Mirror,
        "error": anydev.CompileError,
    }
    assert {name: type(thing) for name, thing in objects.items()} == kinds
    target, dev, x, module, saxpy, local, param, sampler, mirror, error = map(objects.get, kinds)

    assert target == anydev.Target("cuda,host")
    assert anydev.device(target) is anydev.device("cuda,host")
    assert dev is anydev.device("host") is x.device is module.device is saxpy.device
    assert x.dtype == "float32" and x.numpy().tolist() == [[0, 1, 2], [3, 4, 5]]
    assert module.kernels == ("saxpy",) and saxpy is module["saxpy"]

    assert mirror.host.tolist() == [1, 1]
    saxpy(mirror, x[1], 2, 2, cover=2)
    mirror.copy_to_host()
    assert mirror.host.tolist() == [7, 9]

    assert (param.name, param.value) == ("a", 1)
    y = dev.zeros(3, "float32")
    with dev.capture() as graph:
        saxpy(y, x[0], param, 3, cover=3)
    graph.replay()
    graph.replay({"a": 10})
    assert y.numpy().tolist() == [0, 11, 22]

    assert (local.shape, local.dtype, local.nbytes) == ((4,), "float32", 16)
    assert sampler == anydev.Sampler(False, "clamp", "nearest")
    read = dev.compile('''
        kernel void read(global float* y, local float* t, read_only image2d_t image, sampler_t s) {
            int i = get_local_id(0);
            t[i] = read_imagef(image, s, (int2)(i, 0)).x;
            barrier(CLK_LOCAL_MEM_FENCE);
            y[i] = t[3 - i];
        }
    ''')["read"]
    image = dev.upload(np.arange(1, 13, dtype="float32").reshape(1, 3, 4), "global.texture")
    read(y := dev.empty(4, "float32"), local, image, sampler, size=4, block=4)
    assert y.numpy().tolist() == [0, 9, 5, 1]

    assert (str(error), error.log) == ("x", "")
"""


@pytest.mark.parametrize("again", ["", LOAD_AGAIN], ids=["as released", "pickled again"])
def test_released_pickles_load_and_work(again):
    run_script(LOAD, again, USE, arguments=[SAMPLES / "objects.pickle"])


def test_every_released_class_and_function_is_found_by_its_pickled_name():
    names = pickle.loads((SAMPLES / "names.pickle").read_bytes())["names"]
    assert len(names) > 60
    assert names == {name: pkgutil.resolve_name(name) for name in names}


def test_released_reports_and_errors_load():
    values = pickle.loads((SAMPLES / "names.pickle").read_bytes())["values"]
    assert type(values["memory_stats"]) is type(anydev.device("host").memory_stats())
    assert values["memory_stats"].in_use == 32
    assert dict(values["cache_stats"]) == {"memory_hits": 0, "disk_hits": 0, "compiles": 1}
    assert [(each.name, each.pointer) for each in values["signature"]] == [
        ("y", True),
        ("n", False),
    ]
    assert isinstance(values["limits"], anydev.plugin.Limits)
    assert isinstance(values["index"], IndexError) and isinstance(values["exchange"], BufferError)
    assert isinstance(values["fault"], anydev.TargetError)


def test_new_pickles_name_only_modules_that_never_move():
    modules = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    objects, named = (
        pickle.loads((SAMPLES / name).read_bytes()) for name in ("objects.pickle", "names.pickle")
    )
    Noting(io.BytesIO(pickle.dumps([objects, named["values"]]))).load()
    ours = {module for module in modules if module.startswith("anydev")}
    assert ours == {"anydev", "anydev.errors", "anydev.plugin", "anydev.stats"}


def test_a_backend_from_the_released_scaffold_conforms(tmp_path):
    # Writing the package's metadata here is much quicker than having pip install it.
    project = tomllib.loads((BACKEND / "pyproject.toml").read_text())["project"]
    [(flag, module)] = project["entry-points"]["anydev.backends"].items()
    (metadata := tmp_path / f"{module}-{project['version']}.dist-info").mkdir()
    (metadata / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    (metadata / "entry_points.txt").write_text(f"[anydev.backends]\n{flag} = {module}\n")
    (tmp_path / module).symlink_to(BACKEND / module)

    # These take half of the suite's time, and test the core more than the backend.
    slow = ["--skip=interrupts", "--skip=settings", "--skip=process.ctrl_c", "--skip=process.exit*"]
    required = ["--require=launch", "--require=language", "--require=process.fork"]
    done = python("-m", "anydev", "conformance", flag, *slow, *required, PYTHONPATH=tmp_path)
    assert "\nOK: " in done.stdout
