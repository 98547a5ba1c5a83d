import dpctl
import dpctl.memory
import numpy as np
import pytest
from backends.opencl.drivers import SAMPLE, SPIRV, check_sample, pocl_library, run_python

import anydev


@pytest.fixture(scope="module")
def dev():
    return anydev.device("sycl")


@pytest.mark.parametrize("first", ["pass", "anydev.device('opencl-intel').zeros(1, 'int8')"])
def test_the_cpu_needs_no_setting(first):
    assert run_python(f"""
        import anydev
        {first}
        print(anydev.device("sycl-cpu-via_opencl").upload([1, 2]).numpy())
    """) == ["[1 2]"]


def test_drivers_without_unified_memory_are_left_out():
    program = """
        import anydev, dpctl
        print(len(anydev.devices("sycl-cpu")), len(dpctl.get_devices(device_type="cpu")))
    """
    assert run_python(program, OCL_ICD_FILENAMES=pocl_library()) == ["1 2"]


@pytest.mark.parametrize(("scope", "kind"), [("global", "device"), ("shared",) * 2, ("host",) * 2])
def test_dpctl_sees_each_scope_without_a_copy(dev, scope, kind):
    buffer = dev.upload(np.arange(8, dtype="uint8"), scope=scope)
    memory = dpctl.memory.as_usm_memory(buffer[2:6])
    assert (memory.get_usm_type(), list(memory.tobytes())) == (kind, [2, 3, 4, 5])
    memory.memset(9)
    assert buffer.numpy().tolist() == [0, 1, 9, 9, 9, 9, 6, 7]


def test_the_interface_counts_strides_in_elements(dev):
    whole = dev.zeros((4, 6), "float32")
    described = whole[::-2, 1::2].__sycl_usm_array_interface__
    assert (described["shape"], described["strides"]) == ((2, 3), (-12, 2))
    address, read_only = described["data"]
    assert (address + 4 * described["offset"], read_only) == (whole.native + 4 * 19, False)


def test_exported_memory_is_not_reused_under_its_consumers_work(dev):
    size = 1 << 25
    theirs = dpctl.memory.as_usm_memory(dev.empty(size, "uint8"))
    queue = theirs.sycl_queue
    ones = np.ones(size, "uint8")
    for _ in range(4):
        last = queue.memcpy_async(theirs, ones, size)
    del theirs
    dev.empty(size, "uint8")
    assert last.execution_status == dpctl.event_status_type.complete


def test_a_borrowed_queue_is_ordered_and_timed(dev):
    queue = dpctl.SyclQueue(dev.native, property="in_order")
    stream, buffer = dev.stream(native=queue), dev.empty(1 << 24, "uint8")
    start = stream.record()
    start.sync()
    buffer.fill(3, stream=stream)
    assert 0 < stream.record().elapsed_since(start) < 60
    assert stream.native is queue
    with pytest.raises(anydev.ArgumentError, match="in order"):
        dev.stream(native=dpctl.SyclQueue(dev.native))


def test_queues_are_reused_since_the_runtime_leaks_each_used_one():
    assert run_python("""
        import anydev
        dev, queues = anydev.device("sycl"), []
        for turn in range(40):
            stream = dev.stream()
            dev.empty(4, "uint8").fill(1, stream)
            queues.append(stream.native)
            del stream
            dev.release() if turn % 2 else dev.sync()
        print(len(set(queues)) < 8)
    """) == ["True"]


def test_spirv_runs_with_its_own_signatures(dev):
    module = dev.load(SPIRV)
    check_sample(dev, module)
    assert module["saxpy"].native.num_args == 4


def test_a_warm_load_compiles_nothing(dev, monkeypatch):
    dev.load(SAMPLE)
    monkeypatch.delattr("anydev_sycl.programs.OpenCLProgram._compile")
    check_sample(dev, dev.load(SAMPLE))


def test_the_log_is_the_drivers_own(dev):
    with pytest.raises(anydev.CompileError, match="only this driver"):
        dev.compile(
            "#ifdef cl_intel_subgroups\n#error only this driver\n#endif\nkernel void k() {}"
        )


def test_absent_tools_are_explained(tmp_path):
    compiler, translator = run_python(
        """
        import anydev
        from backends.sycl.level_zero import pretend_level_zero
        level_zero = pretend_level_zero("ze")
        for dev, language in (anydev.device("sycl"), "sycl"), (level_zero, "opencl-c"):
            try:
                dev.compile("kernel void k() {}", language)
            except anydev.UnsupportedError as error:
                print(error)
        """,
        PATH=str(tmp_path),
        ANYDEV_ICPX="",
    )
    assert "ANYDEV_ICPX" in compiler and "dpcpp_linux-64" in compiler
    assert "Level Zero, which takes no OpenCL C" in translator and "llvm-spirv" in translator


def test_a_wrong_compiler_setting_is_named(dev, monkeypatch, tmp_path):
    monkeypatch.setenv("ANYDEV_ICPX", str(tmp_path / "icpx"))
    with pytest.raises(anydev.UnsupportedError, match="ANYDEV_ICPX is"):
        dev.compile("int x;", "sycl")
