"""Faults, forks and foreign contexts, each in a process of its own."""

import pytest
from backends.cuda.samples import run_python

pytestmark = pytest.mark.gpu

START = """
    import os, anydev, numpy as np
    dev = anydev.device("cuda")
    module = dev.load(BASICS)
    data = dev.zeros(4, "f4")
"""


def test_after_a_fault_every_call_cites_it_and_exit_is_quiet():
    program = """
        module["poke"](8, size=1)
        calls = [dev.sync, data.numpy, lambda: dev.empty(1 << 24, "u1"), lambda: dev.load(BASICS),
                 lambda: module["weigh"](data, size=4), dev.stream]
        for call in calls:
            try:
                call()
            except anydev.DeviceLostError as error:
                print("illegal address" in str(error))
    """
    assert run_python(START, program).split() == ["True"] * 6


def test_a_forked_child_is_told_to_spawn():
    program = """
        import sys, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        for touch in (True, False):
            if os.fork() == 0:
                try:
                    touch and data.numpy()
                except anydev.Error as error:
                    print("spawn" in str(error))
                sys.exit()
            assert os.wait()[1] == 0
        print(data.numpy().sum())
    """
    assert run_python(START, program).split() == ["True", "0.0"]


def test_so_is_the_child_of_a_parent_that_used_cuda_without_us():
    printed = run_python("""
        import os, warnings, anydev
        from cuda.bindings import driver
        warnings.simplefilter("ignore", DeprecationWarning)
        driver.cuInit(0)
        if os.fork() == 0:
            try:
                anydev.device("cuda")
            except anydev.TargetError as error:
                print(error)
        else:
            os.wait()
    """)
    assert "spawn" in printed


def test_another_current_context_stays_current():
    program = """
        from cuda.bindings import driver as cu
        assert int(cu.cuCtxGetCurrent()[1]) == 0
        _, other = cu.cuCtxCreate(None, 0, 0)
        for _ in range(3):
            module["weigh"](data, size=4, block=4)
        print(data.numpy(), int(cu.cuCtxGetCurrent()[1]) == int(other))
        try:
            dev.stream(native=cu.cuStreamCreate(1)[1])
        except anydev.ArgumentError as error:
            print(error)
    """
    printed = run_python(START, program)
    assert printed.startswith("[1. 2. 3. 4.] True")
    assert "another GPU or CUDA context" in printed


def test_printf_appears_by_the_end_of_a_wait():
    program = r"""
        source = '__global__ void say(int n) { printf("kernel %d\\n", n); }'
        say = dev.compile(source, "cuda")["say"]
        for n, wait in enumerate([dev.sync, lambda: dev.default_stream.record().sync()]):
            say(n, size=1)
            wait()
            print("host", flush=True)
    """
    printed = run_python(START, program, PYTHONUNBUFFERED=None)
    assert printed == "kernel 0\nhost\nkernel 1\nhost\n"
