"""What picks `host-sanitize`, and which code it and the other host devices take."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import anydev
from anydev.cli import main
from anydev_host import linking, systems

SAMPLES = Path(__file__).parents[1] / "core" / "bundles" / "samples"
SOURCE = (
    "kernel void count(global int* p, int step) { p[get_global_id(0) * step] = get_global_id(0); }"
)
NOT_BUILT = "was not built for host-sanitize, and would run unchecked"
ONLY_THERE = "was built for host-sanitize, and runs only there"
SIGNATURES = {"count": "int* p, int step"}


@pytest.fixture
def dev():
    return anydev.device("host-sanitize")


@pytest.fixture
def build(tmp_path):
    (tmp_path / "k.cl").write_text(SOURCE)

    def build(targets, name="k.cl", status=0):
        output = tmp_path / "k.anydev"
        assert main(["build", str(tmp_path / name), "-t", targets, "-o", str(output)]) == status
        return output

    return build


def check_runs(module):
    """The kernel gives the right result, and its race is found on the sanitizing device alone."""
    out = np.zeros(4, "int32")
    module["count"](out, 1, size=4)
    assert out.tolist() == [0, 1, 2, 3]
    if "sanitize" in module.device.features:
        with pytest.raises(anydev.LaunchError, match="data race"):
            module["count"](out, 0, size=4)
    else:
        module["count"](out, 0, size=4)


def test_only_its_flag_picks_it(dev, monkeypatch):
    host, debug = anydev.device("host"), anydev.device("host-debug")
    assert [str(each.target) for each in (host, debug, dev)] == [
        "host",
        "host-debug",
        "host-sanitize",
    ]
    assert dev.features == debug.features | {"sanitize"}
    assert anydev.devices("host") == anydev.devices("host-cpu") == [host]
    assert anydev.devices("host-debug") == [debug]
    assert anydev.devices("host:1") == anydev.devices("host-debug:1") == []
    for target in ("host-sanitize:0", "host-debug-sanitize", "host-fp64-sanitize,host"):
        assert anydev.device(target) is dev
    assert anydev.from_dlpack(np.zeros(1)).device is host
    assert pickle.loads(pickle.dumps(dev)) is dev
    monkeypatch.setenv("ANYDEV_TARGET", "host-sanitize")
    assert anydev.device() is dev


@pytest.mark.parametrize("kind", ["object", "library"])
def test_a_binary_runs_only_in_the_mode_that_it_was_built_for(dev, kind):
    def binary(device):
        data = device.compile(SOURCE).binary
        if kind == "object":
            return data
        needs = systems.current().binaries.index(data, "cpu-object", systems.architecture())
        return linking.link_object(systems.current(), data, needs.undefined, (), ())

    for other in map(anydev.device, ("host", "host-debug")):
        with pytest.raises(anydev.ModuleError, match=NOT_BUILT):
            dev.load(binary(other))
        with pytest.raises(anydev.ModuleError, match=ONLY_THERE):
            other.load(binary(dev))
    module = dev.load(binary(dev), signatures=SIGNATURES)
    assert module.kernels == ("count",)
    check_runs(module)
    check_runs(pickle.loads(pickle.dumps(module)))


def test_a_pickled_module_is_checked(dev):
    check_runs(pickle.loads(pickle.dumps(dev.compile(SOURCE))))


def test_each_device_takes_its_own_variant_of_a_bundle(dev, build):
    for targets in ("host-sanitize,host,host-debug", "host-debug,host,host-sanitize"):
        bundle = build(targets)
        for target in ("host", "host-debug", "host-sanitize"):
            check_runs(anydev.device(target).load(bundle))


def test_a_bundle_with_no_variant_for_the_mode_raises(dev, build):
    old = SAMPLES / "version1.anydev", SAMPLES / "version1-kernel.anydev"
    for bundle in (build("host,host-debug"), *old):
        with pytest.raises(anydev.ModuleError, match="has nothing that host-sanitize can run"):
            dev.load(bundle)
    bundle = build("host-sanitize")
    for target in ("host", "host-debug"):
        with pytest.raises(anydev.ModuleError, match="the device lacks sanitize"):
            anydev.device(target).load(bundle)


def test_a_ready_object_of_the_wrong_mode_fails_the_build(dev, build, tmp_path, capsys):
    for made_on, target, reason in [
        ("host", "host-sanitize", NOT_BUILT), ("host-sanitize", "host-debug", ONLY_THERE),
    ]:  # fmt: skip
        (tmp_path / "k.o").write_bytes(anydev.device(made_on).compile(SOURCE).binary)
        build(target, "k.o", status=1)
        assert reason in capsys.readouterr().err


def test_host_functions_run_wherever_they_were_built(dev):
    source, signatures = "int half(int n) { return n / 2; }", {"half": "int (int n)"}
    host = anydev.device("host")
    for made_on, run_on in ((host, dev), (dev, host)):
        binary = made_on.compile(source, "c").binary
        assert run_on.load(binary, signatures=signatures)["half"](9) == 4
