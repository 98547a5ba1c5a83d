"""The rest of anydev works on `host-sanitize`, and its launches are still checked."""

import json
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support.scripts import run_script

import anydev
from anydev.testing import conformance_test
from anydev_host import binaries, linking, sanitizer, systems
from anydev_host.sanitizer import written
from anydev_host.systems import System, toolchain

KERNELS = Path(__file__).with_name("features.cl")
exhaustive = pytest.mark.skipif(not os.environ.get("ANYDEV_TEST_EXHAUSTIVE"), reason="slow")
posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")

test_conformance = exhaustive(conformance_test("host-sanitize", "--require", "language"))


@pytest.fixture
def dev():
    return anydev.device("host-sanitize")


@pytest.fixture
def module(dev):
    return dev.load(KERNELS)


def reports(text):
    return pytest.raises(anydev.LaunchError, match=text)


def test_a_kernel_writes_only_what_it_stores(dev, module):
    x, y = dev.empty(64, "int32"), dev.empty(64, "int32")
    module["count"](x, 2, size=32)
    module["add"](y, x[::2].to(dev), 1, size=32)
    assert y[:32].numpy().tolist() == list(range(1, 33))
    with reports(r"uninitialised read of x\[1\]"):
        module["add"](y, x, 1, size=64)


@pytest.mark.parametrize("dtype", ["uint8", pytest.param("complex128", marks=exhaustive)])
def test_a_large_strided_copy_keeps_the_state_of_each_number(dev, dtype):
    source = dev.empty((300, 256), dtype)
    source.view(dtype="uint8")[5:, 8:100].fill(1)
    copied = source[:, ::-1].to(dev)
    before, after = (
        written.flags(each._live().start(), each.nbytes).reshape(300, 256, -1)
        for each in (source, copied)
    )
    assert before.sum() == 295 * 92
    np.testing.assert_array_equal(after, before[:, ::-1])


def test_specialised_kernels(dev, module):
    y = dev.empty(8, "int32")
    module["count"].specialize({"step": 1})(y, size=8)
    assert y.numpy().tolist() == list(range(8))
    with reports("data race"):
        module["count"].specialize({"step": 0})(y, size=8)


def test_graphs_and_bound_launches(dev, module):
    x, y = dev.empty(8, "int32"), dev.empty(8, "int32")
    bound = module["add"].bind(y, x, 1, size=8)
    with dev.capture() as graph:
        module["count"](x, anydev.Param("step", 1), size=8)
        bound()
    with reports("uninitialised"):
        bound()
    with reports("data race"):
        graph.replay({"step": 0})
    graph.replay({"step": 1})
    assert y.numpy().tolist() == list(range(1, 9))


def test_tune_drops_a_faulty_choice_and_leaves_unwritten_memory_so(dev, module):
    y = dev.empty(8, "int32")
    result = anydev.tune(lambda step: module["count"].bind(y, step, size=8), {"step": [1, 0]})
    assert "step=1 is the fastest" in str(result) and "data race" in str(result)
    with reports("uninitialised"):
        module["add"](dev.empty(8, "int32"), y, 1, size=8)


def test_a_trace(dev, module, tmp_path):
    with anydev.trace(tmp_path / "trace.json"):
        module["add"](dev.empty(8, "int32"), dev.zeros(8, "int32"), 1, size=8)
        with reports("uninitialised"):
            module["add"](dev.empty(8, "int32"), dev.empty(8, "int32"), 1, size=8)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {"add", "fill"} <= {event["name"] for event in events}


def test_threads_write_neighbouring_bytes_and_get_their_own_reports(dev, module):
    parts, zeros = dev.empty((20, 4, 13), "int32"), dev.zeros(13, "int32")

    def work(number):
        stream = dev.stream() if number % 2 else None
        for row in range(20):
            module["add"](parts[row, number], zeros, number, size=13, stream=stream)
            with reports("data race"):
                module["count"](dev.empty(1, "int32"), 0, size=2, stream=stream)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    module["add"](parts, parts, 1, size=parts.size)
    assert (parts.numpy() == np.arange(1, 5)[:, None]).all()


@posix
def test_a_copy_follows_a_launch_that_ctrl_c_left_running(dev, module):
    flags = np.zeros(2, "int32")
    y, shared, finish = dev.empty(1, "int32"), anydev.from_dlpack(flags, dev), threading.Event()

    def interrupt():
        while not flags[0]:
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGINT)
        finish.wait()
        time.sleep(0.05)  # so that the copy is likely to be asked for first
        flags[1] = 1

    thread = threading.Thread(target=interrupt, daemon=True)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    try:
        with pytest.raises(KeyboardInterrupt):
            thread.start()
            module["await_flag"](y, shared, size=1)
    finally:
        finish.set()
        signal.signal(signal.SIGINT, previous)
    module["add"](y, y.to(dev), 1, size=1)
    assert y.numpy().tolist() == [6]


@posix
def test_a_forked_child_is_checked():
    script = f"""
        import os, warnings, anydev

        warnings.simplefilter("ignore", DeprecationWarning)
        dev = anydev.device("host-sanitize")
        add, x = dev.load({str(KERNELS)!r})["add"], dev.empty(5001, "int32")
        add(x, dev.zeros(5000, "int32"), 1, size=5000)
        if not (child := os.fork()):
            add(x, x, 1, size=5000)
            try:
                add(x, x, 1, size=5001)
            except anydev.LaunchError as error:
                print(error, flush=True)
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
    """
    assert "uninitialised read of x[5000]" in run_script(script)


@pytest.mark.parametrize(
    "arch",
    [
        pytest.param(arch, marks=[] if arch == "x86-64-windows" else exhaustive)
        for arch in systems.ARCHITECTURES
    ],
)
def test_the_library_compiles_for_every_system(arch):
    system, defined = System(arch), set()
    options = [*system.linking.own_options(arch), f"-I{toolchain.PACKAGE / 'runtime'}", "-Werror"]
    for path in (path for path in sanitizer.sources(system) if path.suffix == ".c"):
        data = toolchain.build(arch, path, *options)
        defined.update(binaries.read(system, data, "cpu-object").defined)
    assert {"sanitizer_run", "written_track"} <= defined


@exhaustive
def test_the_library_links_for_macos():
    mac = System("aarch64-macos")
    linked = binaries.read(mac, linking.link_own(mac, sanitizer.sources(mac)), "shared-library")
    assert linked.needed == ["/usr/lib/libSystem.B.dylib"] and "sanitizer_run" in linked.functions
