"""What users see: the names that we keep for good, reprs and the version."""

import importlib.metadata
from pathlib import Path

import numpy as np
import pytest
from core.api.surface import surface
from support.scripts import python

import anydev
from anydev.cli import main

# Each name must import alone, whatever the cycles between the modules behind it.
EACH_FIRST = """
import importlib, sys
for name in sys.argv[1:]:
    for loaded in [each for each in sys.modules if each.split(".")[0] == "anydev"]:
        del sys.modules[loaded]
    getattr(importlib.import_module("anydev"), name)
"""


def test_the_api_is_the_pinned_one():
    """A line may be added on purpose. Changing or removing one breaks somebody's program."""
    assert list(surface()) == Path(__file__).with_name("surface.txt").read_text().splitlines()


def test_each_name_can_be_the_first_that_a_program_uses():
    first_of_its_module = [names[0] for names in anydev._HOMES.values()]
    variables = {"ANYDEV_LAUNCHER": "python", "PYTHONDONTWRITEBYTECODE": ""}
    python("-c", EACH_FIRST, *first_of_its_module, "cache", **variables)
    with pytest.raises(AttributeError, match="no attribute 'Tensor'"):
        _ = anydev.Tensor


def test_version(capsys):
    with pytest.raises(SystemExit) as exit:
        main(["--version"])
    assert exit.value.code == 0
    assert capsys.readouterr().out == f"anydev {importlib.metadata.version('anydev')}\n"


def test_habits_from_other_libraries_are_told_the_way(host):
    for kind, way in {
        anydev.Device: "anydev.device", anydev.Buffer: "dev.empty", anydev.Stream: "dev.stream",
        anydev.Event: "stream.record",
    }.items():  # fmt: skip
        with pytest.raises(anydev.ArgumentError, match=way):
            kind("cuda")
    with pytest.raises(anydev.ArgumentError, match=r"buffer\[index\].fill"):
        host.empty(4, "int32")[0] = 1


def test_reprs(host, add):
    x, freed, mirror = host.zeros((2, 4), "int32"), host.empty(3, "f8"), anydev.Mirror(np.ones(2))
    freed.free()
    mirror.copy_to_device(host)
    with host.capture() as graph:
        x.fill(1), x.fill(2)
    shown = [
        host, x[:, 1:], freed, host.empty((1, 2, 4), "float16", "global.texture"), mirror, add,
        add.bind(x, x, 1, 8, cover=8), graph, host.default_stream, host.stream().record(),
        anydev.Local(4, "f4"), anydev.Param("a", 1), host.target, anydev.trace("run.json"),
    ]  # fmt: skip
    assert list(map(repr, shown)) == [
        f"<anydev Device host: {host.name}>",
        "<anydev Buffer int32[2, 3] on host>",
        "<anydev Buffer float64[3] on host, freed>",
        "<anydev Buffer float16[1, 2, 4] on host, global.texture>",
        "<anydev Mirror float64[2], twin on host, clean>",
        "<anydev Kernel add(int* y, const int* x, int a, int n) on host>",
        "<anydev BoundLaunch of add on host>",
        "<anydev Graph of 2 steps on host, ready>",
        "<anydev default Stream on host>",
        "<anydev Event on host>",
        "Local((4,), 'float32')",
        "Param(name='a', value=1)",
        "Target('host')",
        "<anydev Trace to run.json>",
    ]
