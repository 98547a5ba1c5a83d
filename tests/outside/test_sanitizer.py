"""On `host-sanitize`, each launch gives `host-debug`'s results, or the report of a known fault."""

import os
from dataclasses import replace

import pytest

import anydev
from outside import intel
from outside.cases import CASES
from outside.cuda.cases import CASES as CUDA_CASES
from outside.cuda.launches import Run
from outside.cuda.programs import programs as cuda_programs
from outside.cuda.test_builds import COMPILED
from outside.cuda.test_results import difference, written
from outside.faults import FAULTS
from outside.launches import OnAnydev
from outside.programs import programs
from outside.test_results import assert_same_results

EXHAUSTIVE = bool(os.environ.get("ANYDEV_TEST_EXHAUSTIVE"))


def fault_name(case, kernel):
    return f"{case.partition('.')[0]}.{kernel.partition('<')[0]}"


def assert_reports(fault, launch):
    with pytest.raises(anydev.LaunchError) as raised:
        launch()
    assert fault.matches(str(raised.value)), f"{raised.value}\nis not: {fault}"


@pytest.mark.parametrize("name", CASES)
def test_opencl_c(name):
    launch = mended = CASES[name]()
    if fault := FAULTS.get(name):
        assert_reports(fault, OnAnydev(launch, "host-sanitize").run)
        source = fault.mended(launch.program.source)
        mended = replace(launch, program=replace(launch.program, source=source))
    assert_same_results(OnAnydev(mended, "host-sanitize"), OnAnydev(launch, "host-debug"))


@pytest.mark.parametrize("name", CUDA_CASES)
def test_cuda_cpp(name):
    project = name.partition(".")[0]

    def run(program, kernel, *arguments, **keywords):
        def launch(on):
            on(program, kernel, *arguments, **keywords)
            return on.written

        wanted = launch(Run("host-debug", project))
        fault = FAULTS.get(fault_name(name, kernel))
        if fault:
            assert_reports(fault, lambda: launch(Run("host-sanitize", project)))
        if not fault or fault.mend:
            found = launch(Run("host-sanitize", project, fault.mended if fault else str))
            pairs = zip(found, wanted, strict=True)
            differences = [text for pair in pairs if (text := difference(*pair))]
            assert not differences, "\n".join(differences)
        return [each.values for each in wanted]

    CUDA_CASES[name](run)


def test_every_known_fault_is_launched():
    launched = {
        fault_name(name, each.kernel) for name in CUDA_CASES for each in written(name, "host-debug")
    }
    assert FAULTS.keys() <= {*CASES, *launched}


def _every_program():
    answers = intel.answers()
    yield from (each for name, each in programs().items() if isinstance(answers[name], list))
    yield from (cuda_programs()[name] for name in COMPILED)


if EXHAUSTIVE:

    @pytest.mark.timeout(1800)  # cutde's largest programs take many minutes
    @pytest.mark.parametrize("program", list(_every_program()), ids=lambda each: each.name)
    def test_builds(program):
        module, peer = (program.compile(anydev.device(t)) for t in ("host-sanitize", "host"))
        assert module.binary
        assert {k: module[k].signature for k in module} == {k: peer[k].signature for k in peer}
