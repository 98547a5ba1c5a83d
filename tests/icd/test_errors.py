import numpy as np
import pyopencl as cl
import pytest
from icd import driver
from icd.driver import MEM, WORD, call, code, code_of, download, launch, upload

import anydev
from anydev_icd.calls import absent
from anydev_icd.native.table import ENTRIES
from anydev_icd.objects.queues import Queue

CODES = {
    "Context": "INVALID_CONTEXT",
    "CommandQueue": "INVALID_COMMAND_QUEUE",
    "MemObject": "INVALID_MEM_OBJECT",
    "Sampler": "INVALID_SAMPLER",
    "Program": "INVALID_PROGRAM",
    "Kernel": "INVALID_KERNEL",
    "Event": "INVALID_EVENT",
}


@pytest.fixture
def target():
    return "host"


@pytest.fixture
def messages():
    return []


@pytest.fixture
def context(device, messages):
    """A context whose callback adds to `messages`."""
    note = driver.ERROR_CALLBACK(lambda text, *_: messages.append(text.decode()))
    _KEPT.append(note)
    return cl.Context.from_int_ptr(call("clCreateContext", None, 1, [device], note, None), False)


_KEPT = []
"""The callbacks, since a context lasts until the collector finds its last object."""


@pytest.fixture
def handles(device, context, program):
    """A new object of each kind, which the test releases."""
    return {
        "Context": call("clCreateContext", None, 1, [device], None, None),
        "CommandQueue": call("clCreateCommandQueue", context, device, 0),
        "MemObject": call("clCreateBuffer", context, 0, 4, None),
        "Sampler": call("clCreateSamplerWithProperties", context, None),
        "Program": call("clCreateProgramWithSource", context, 1, [""], None),
        "Kernel": call("clCreateKernel", program, "add"),
        "Event": call("clCreateUserEvent", context),
    }


def test_only_a_live_handle_of_the_right_kind_is_taken(handles):
    for kind, expected in CODES.items():
        own = handles[kind]
        assert [code(f"cl{verb}{kind}", own) for verb in ("Retain", "Release", "Release")] == [
            "SUCCESS"
        ] * 3
        for bad in 0, 12345, *handles.values():
            assert code(f"clRetain{kind}", bad) == code(f"clRelease{kind}", bad) == expected
            assert code(f"clGet{kind}Info", bad, 0, 0, None, None) == expected


def test_a_loader_can_still_follow_a_released_handle(context):
    handle = call("clCreateBuffer", context, 0, 4, None)
    call("clReleaseMemObject", handle)
    assert code_of(cl.Buffer.from_int_ptr, handle) == "INVALID_MEM_OBJECT"
    assert cl.Buffer(context, 0, 4).int_ptr != handle


def test_every_command_refuses_a_bad_queue_and_a_bad_object(queue):
    commands = [each for each in ENTRIES if each.name.startswith("clEnqueue")]
    for name, _, letters in commands:
        if any(word in name for words in absent._FEATURES for word in words.split("|")):
            continue
        rest = [0] * (len(letters) - 2)
        assert code(name, 12345, *[0] * (len(letters) - 1)) == "INVALID_COMMAND_QUEUE", name
        if any(word in name for word in ("Buffer", "Image", "Unmap")):
            assert code(name, queue, queue, *rest) == "INVALID_MEM_OBJECT", name


def test_an_object_of_another_context_is_refused(device, queue, program):
    foreign = cl.Buffer(cl.Context([device]), 0, 4)
    assert code_of(download, queue, foreign) == "INVALID_CONTEXT"
    assert code_of(cl.enqueue_migrate_mem_objects, queue, [foreign]) == "INVALID_CONTEXT"
    assert code_of(driver.kernel, program, "add", foreign) == "INVALID_MEM_OBJECT"


@pytest.mark.parametrize("held", [False, True])
def test_a_launch_with_a_released_buffer_is_refused(context, queue, program, held):
    kernel = driver.kernel(program, "add", buffer := cl.Buffer(context, 0, 4), np.int32(1))
    buffer.release()
    gate = cl.UserEvent(context)
    args = queue, kernel, 1, None, [1], None, held, [gate] if held else None, None
    found = code("clEnqueueNDRangeKernel", *args), code("clSetUserEventStatus", gate, 0)
    assert found == ("INVALID_MEM_OBJECT", "SUCCESS")
    assert queue.reference_count == 1


def test_the_cause_goes_to_its_contexts_callback_alone(device, program, messages, capfd):
    kernel = driver.kernel(program, "add")
    messages.clear()  # PyOpenCL tries NVIDIA's queries
    assert code("clSetKernelArg", kernel, 1, 8, bytes(8)) == "INVALID_ARG_SIZE"
    assert code("clCreateBuffer", cl.Context([device]), 0, 0, None) == "INVALID_BUFFER_SIZE"
    assert messages == [
        "clSetKernelArg: CL_INVALID_ARG_SIZE: add: argument 1, 'int amount': "
        "it takes 4 bytes, not 8"
    ]
    assert capfd.readouterr() == ("", "")


def test_a_fault_of_the_platform_is_a_code_and_a_traceback(queue, messages, monkeypatch, capfd):
    monkeypatch.setattr(Queue, "finish", lambda _: 1 / 0)
    assert code_of(queue.finish) == "OUT_OF_RESOURCES"
    assert "Traceback" in messages[0] and "ZeroDivisionError" in messages[0]
    assert capfd.readouterr().err == f"anydev: {messages[0]}\n"


def test_a_release_that_meets_failed_work_reports_it_and_goes_on(
    context, queue, messages, monkeypatch
):
    def fail(_):
        raise anydev.LaunchError("the work failed")

    lent = call("clCreateBuffer", context, MEM.USE_HOST_PTR, 4, _host := np.int32([0]))
    call(
        "clEnqueueMigrateMemObjects", queue, 1, [lent], 0, 1, [gate := cl.UserEvent(context)], None
    )
    last = cl.enqueue_marker(queue)
    call("clReleaseMemObject", lent)
    monkeypatch.setattr(Queue, "sync", fail)
    gate.set_status(0)
    assert last.command_execution_status != cl.command_execution_status.QUEUED
    assert messages == ["a queued command: CL_OUT_OF_RESOURCES: the work failed"]


def test_a_context_ends_after_its_objects(device):
    calls = []
    note = driver.OBJECT_CALLBACK(lambda *args: calls.append(args))
    context = call("clCreateContext", None, 1, [device], None, None)
    call("clSetContextDestructorCallback", context, note, 3)
    queue = call("clCreateCommandQueue", context, device, 0)
    call("clEnqueueMarker", queue, event := WORD())
    call("clReleaseContext", context)
    call("clReleaseCommandQueue", queue)
    early = calls.copy()
    call("clReleaseEvent", event.value)
    assert (early, calls) == ([], [(context, 3)])


@pytest.mark.parametrize("target", ["host-sanitize"])
class TestSanitizer:
    @pytest.fixture
    def report(self, target):
        """What anydev itself says when `add` passes the end of a buffer."""
        dev = anydev.device(target)
        with pytest.raises(anydev.LaunchError) as caught:
            dev.compile(driver.SOURCE + "\n\n//\n")["add"](dev.zeros(16, "V1"), 1, size=5, block=1)
            dev.sync()
        return str(caught.value)

    def test_a_report_is_shown_whole_and_once(
        self, context, queue, program, messages, report, capfd
    ):
        args = queue, program, "add", 5, upload(context, np.zeros(4, "i4")), np.int32(1)
        assert code_of(launch, *args, block=(1,)) == "INVALID_OPERATION"
        assert messages[-1] == f"clEnqueueNDRangeKernel: CL_INVALID_OPERATION: {report}"
        assert capfd.readouterr().err == f"anydev: {messages[-1]}\n"
        launch(queue, program, "add", 4, fresh := upload(context, np.zeros(4, "i4")), np.int32(1))
        assert download(queue, fresh).tolist() == [1] * 4

    def test_a_held_launch_fails_its_event(self, context, queue, program, messages, report):
        args = queue, program, "add", 5, upload(context, np.zeros(4, "i4")), np.int32(1)
        event = launch(*args, block=(1,), wait_for=[gate := cl.UserEvent(context)])
        gate.set_status(0)
        assert messages[-1] == f"a queued command: CL_OUT_OF_RESOURCES: {report}"
        assert code_of(event.wait) == "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"

    def test_a_read_of_what_was_never_written_is_found(self, context, queue, program, messages):
        given, out = cl.Buffer(context, 0, 32), cl.Buffer(context, 0, 32)
        view, _ = cl.enqueue_map_buffer(queue, given, cl.map_flags.WRITE, 0, (4,), "f4")
        view[:] = 1
        view.base.release()
        launch(queue, program, "twice", 1, out, given).wait()
        with pytest.raises(cl.Error):
            launch(queue, program, "twice", 2, out, given).wait()
        assert "uninitialised read of in[1]" in messages[-1]
