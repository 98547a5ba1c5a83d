"""Choosing tests, the verdict, the table and `suite.toml`."""

import re
from dataclasses import replace

import pytest

import anydev
from anydev.cli import main
from anydev.plugin import Format, LaunchError
from anydev.testing import Outcome, conformance_test, run
from anydev.testing.stall import spun

KNOWN = """
[[expected_failure]]
test = "launch.sax*"
flags = ["cpu"]
device = "SAMPLE"
reason = "the driver drops launches"
"""


def refuse():
    raise LaunchError("out of order")


@pytest.fixture
def manifest(tmp_path):
    def write(text):
        path = tmp_path / "suite.toml"
        path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
        return path

    return write


def test_table_counts_each_outcome(backend, manifest, capsys):
    tests = ("buffers.attributes", "launch.saxpy", "launch.bind", "textures.layouts")
    options = [word for test in tests for word in ("-k", test)]
    target = backend(anydev_launch=refuse)
    assert main(["conformance", target, "--manifest", str(manifest(KNOWN)), *options]) == 1
    out = capsys.readouterr().out
    rows = [re.split(r"\s\s+", line) for line in out.split("\n\n")[1].splitlines()]
    assert rows == [
        ["capability", "passed", "failed", "unsupported", "expected failure"],
        ["buffers", "1", "-", "-", "-"],
        ["launch", "-", "1", "-", "1"],
        ["textures", "-", "-", "1", "-"],
        ["total", "1", "1", "1", "1"],
    ]
    for reason in ("the driver drops launches", "lacks the flag texture", "out of order"):
        assert reason in out
    assert "Traceback" not in out


def test_tracebacks_on_request(backend, capsys):
    target = backend(anydev_launch=refuse)
    assert main(["conformance", target, "-k", "launch.saxpy", "--tracebacks"]) == 1
    assert "in refuse" in capsys.readouterr().out


def test_an_expected_failure_does_not_fail_the_run(backend, manifest):
    tests = ["launch.saxpy", "buffers.attributes"]
    assert run(backend(anydev_launch=refuse), only=tests, manifest=manifest(KNOWN)).ok


def test_an_unexpected_pass_fails(backend, manifest):
    report = run(backend(), only="launch.saxpy", manifest=manifest(KNOWN))
    assert not report.ok and "expects it to fail" in str(report)


@pytest.mark.parametrize(("old", "new"), [("cpu", "gpu"), ("SAMPLE", "another")])
def test_an_expected_failure_binds_only_its_devices(backend, manifest, old, new):
    path = manifest(KNOWN.replace(old, new))
    report = run(backend(anydev_launch=refuse), only="launch.saxpy", manifest=path)
    assert report.tests(Outcome.FAILED) == ["launch.saxpy"]


@pytest.mark.parametrize("options", [["-k", "texture_pool"], ["-k", "views", "--skip", "views"]])
def test_nothing_ran_is_a_failure(backend, options, capsys):
    assert main(["conformance", backend(), *options]) == 1
    assert "no test ran" in capsys.readouterr().out


def test_required_tests_may_not_be_unsupported(backend):
    report = run(backend(), only=["buffers.attributes", "textures.layouts"], require="textures")
    assert report.tests(Outcome.FAILED) == ["textures.layouts"]


def test_a_device_without_opencl_c_must_supply_kernels(backend, generated):
    devices = [replace(generated.anydev_devices()[0], formats=(Format("wgsl"),))]
    report = run(backend(anydev_devices=lambda: devices), only="launch.saxpy")
    assert not report.ok and "conformance/suite.toml" in str(report)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("language = ", "cannot read"),
        ('kernel = ["k.wgsl"]', "unknown key 'kernel'"),
        ('longest_loop = "many"', "longest_loop must be of type int"),
        ('language = "wgsl"', "both `language` and `kernels`"),
        ('language = "wgsl"\nkernels = ["absent.wgsl"]', "absent.wgsl"),
        ('[[expected_failure]]\ntest = "launch.*"', "needs a `test` and a `reason`"),
        ('[[expected_failure]]\ntest = "lunch.*"\nreason = "r"', "no test matches 'lunch"),
    ],
)
def test_bad_manifests(backend, manifest, text, message):
    with pytest.raises(anydev.ArgumentError, match=message):
        run(backend(), only="buffers.attributes", manifest=manifest(text))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name the device"),
        (["hots"], "unknown flag"),
        (["host", "-k", "stream"], "did you mean 'streams'"),
        (["host", "--other", "host"], "must differ"),
    ],
)
def test_bad_command_lines(words, message, capsys):
    assert main(["conformance", *words]) == 1
    assert message in capsys.readouterr().err


def test_list(capsys):
    assert main(["conformance", "--list", "-k", "l*", "--skip", "lifetime"]) == 0
    capabilities = {line.split(".")[0] for line in capsys.readouterr().out.split()}
    assert capabilities == {"launch", "language", "large"}


def test_pytest_fails_when_the_device_is_missing(capsys):
    with pytest.raises(AssertionError, match="no device has the flags"):
        conformance_test("host-gpu")(capsys)


def test_closed_form_of_spin():
    value = 5
    for rounds in range(1, 200):
        value = (value * 1664525 + 1013904223) % 2**32
        assert spun(5, rounds) == value
