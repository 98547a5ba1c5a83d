import io
import queue as queues
import threading
from contextlib import redirect_stderr

import numpy as np
import pyopencl as cl
import pytest
from icd import driver
from icd.driver import MEM, WORD, call, code, code_of, download, launch, upload
from numpy.testing import assert_array_equal
from support.scripts import run_script

import anydev
from anydev_icd.objects.queues import EVENTS, QUEUES

STATUS, PROPERTIES = cl.command_execution_status, cl.command_queue_properties
FAILED_WAIT = "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"
TURNS = np.int32(5 * 10**6)


@pytest.fixture
def data(context):
    return upload(context, np.int32([1, 1]))


@pytest.fixture
def gate(context):
    """A user event. It is set in the end, or a failed test would wait for its commands for ever."""
    yield (event := cl.UserEvent(context))
    code("clSetUserEventStatus", event, 0)


def fill(queue, buffer, value, *waits, at=0):
    return cl.enqueue_fill_buffer(queue, buffer, np.int32(value), 4 * at, 4, wait_for=waits)


def status(event):
    return event.command_execution_status


def test_a_command_waits_for_another_queue(context, queue, program, data):
    other = cl.CommandQueue(context)
    slow = launch(queue, program, "late", 1, data, TURNS)
    launch(other, program, "add", 1, data, np.int32(10), wait_for=[slow])
    assert download(other, data)[0] == 17
    assert status(slow) == STATUS.COMPLETE


@pytest.mark.parametrize("flags", [MEM.COPY_HOST_PTR, MEM.USE_HOST_PTR])
def test_a_blocking_map_on_an_idle_queue_waits_for_another_queue(context, queue, program, flags):
    data, other = cl.Buffer(context, flags, hostbuf=np.int32([1, 1])), cl.CommandQueue(context)
    slow = launch(queue, program, "late", 1, data, TURNS)
    view, _ = cl.enqueue_map_buffer(other, data, cl.map_flags.READ, 0, (1,), "i4", wait_for=[slow])
    assert view[0] == 7


@pytest.mark.parametrize("target", ["host"])
@pytest.mark.parametrize("same_queue", [True, False])
def test_a_write_reads_the_clients_memory_only_in_its_turn(
    context, queue, program, data, same_queue
):
    other, out = queue if same_queue else cl.CommandQueue(context), upload(context, np.int32([0]))
    slow = launch(queue, program, "late", 1, data, TURNS)
    view, ready = cl.enqueue_map_buffer(queue, data, 1, 0, (1,), "i4", is_blocking=False)
    cl.enqueue_copy(other, out, view, wait_for=[slow, ready])
    assert download(other, out) == 7


def test_markers_and_barriers_end_after_what_they_wait_for(context, queue, program, data):
    other = cl.CommandQueue(context)
    for enqueue, kind in (cl.enqueue_marker, "MARKER"), (cl.enqueue_barrier, "BARRIER"):
        slow = launch(queue, program, "late", 1, data, TURNS)
        (last := enqueue(other, [slow])).wait()
        assert (status(slow), status(last)) == (STATUS.COMPLETE, STATUS.COMPLETE)
        assert (last.command_type, last.command_queue) == (getattr(cl.command_type, kind), other)
    slow = launch(queue, program, "late", 1, data, TURNS)
    call("clEnqueueWaitForEvents", other, 1, [slow])
    call("clEnqueueBarrier", other)
    call("clEnqueueMarker", other, marker := WORD())
    cl.Event.from_int_ptr(marker.value, False).wait()
    assert status(slow) == STATUS.COMPLETE


def test_a_user_event_holds_its_commands_and_all_that_follow(context, queue, program, data, gate):
    other, host, out = cl.CommandQueue(context), np.int32([0]), np.int32([0, 0])
    call("clEnqueueWriteBuffer", queue, data, False, 0, 4, host, 1, [gate], None)
    kernel = driver.kernel(program, "add", data, np.int32(10))
    added = cl.enqueue_nd_range_kernel(queue, kernel, (2,), None)
    kernel.set_arg(1, np.int32(99))
    call("clEnqueueReadBuffer", other, data, False, 0, 8, out, 1, [added], None)
    assert (status(gate), status(added)) == (STATUS.SUBMITTED, STATUS.QUEUED)
    assert (gate.command_type, gate.command_queue) == (cl.command_type.USER, None)
    assert_array_equal(download(cl.CommandQueue(context), data), [1, 1])
    host[0] = 5
    del kernel
    data.release()
    gate.set_status(STATUS.COMPLETE)
    other.finish()
    assert_array_equal(out, [15, 11])


@pytest.mark.parametrize("wait", ["finish", "event", "read"])
def test_a_wait_ends_when_another_thread_sets_the_user_event(queue, data, gate, wait):
    filled = fill(queue, data, 4, gate)
    setter = threading.Timer(0.02, gate.set_status, [STATUS.COMPLETE])
    setter.start()
    {"finish": queue.finish, "event": filled.wait, "read": lambda: download(queue, data)}[wait]()
    assert status(filled) == STATUS.COMPLETE
    setter.join()


def test_a_failed_user_event_ends_its_commands_and_spares_the_queue(context, queue, data, gate):
    other = cl.CommandQueue(context)
    first = fill(queue, data, 4, gate)
    following, dependent = fill(queue, data, 5), fill(other, data, 6, first)
    gate.set_status(-123)
    assert status(gate) == -123
    for event in gate, first, following, dependent, fill(queue, data, 7, gate):
        assert status(event) < 0
        assert code_of(event.wait) == FAILED_WAIT
    assert code_of(download, queue, data, wait_for=[gate]) == FAILED_WAIT
    fill(queue, data, 8, at=1)
    assert_array_equal(download(queue, data), [1, 8])


@pytest.mark.parametrize("target", ["host"])
def test_a_held_command_never_looks_failed_on_its_way_to_the_stream(queue, gate):
    seen, out, waits = [], WORD(), np.uint64([gate.int_ptr])

    def work():
        seen.append(status(cl.Event.from_int_ptr(out.value)))

    place = np.ctypeslib.as_array(out).ctypes.data
    QUEUES[queue.int_ptr].enqueue(cl.command_type.MARKER, work, 1, waits.ctypes.data, place)
    gate.set_status(STATUS.COMPLETE)
    call("clReleaseEvent", out.value)
    assert seen == [STATUS.QUEUED]


def test_an_out_of_order_queue_passes_held_commands_up_to_a_barrier(context, data, gate):
    queue = cl.CommandQueue(context, properties=PROPERTIES.OUT_OF_ORDER_EXEC_MODE_ENABLE)
    held, marker = fill(queue, data, 4, gate), cl.enqueue_marker(queue)
    passing = fill(queue, data, 5, at=1)
    assert_array_equal(download(queue, data, wait_for=[passing]), [1, 5])
    cl.enqueue_barrier(queue)
    behind = fill(queue, data, 6)
    assert {status(each) for each in (held, marker, behind)} == {STATUS.QUEUED}
    gate.set_status(STATUS.COMPLETE)
    assert_array_equal(download(queue, data, wait_for=[behind, marker]), [6, 5])


def test_each_callback_is_called_once_with_its_status(queue, program, data, gate):
    calls = queues.SimpleQueue()
    note = driver.EVENT_CALLBACK(lambda *args: calls.put(args))
    held = fill(queue, data, 4, gate)
    slow = launch(queue, program, "late", 1, data, TURNS)
    expected = set()
    for event in gate, held, slow:
        for awaited in STATUS.COMPLETE, STATUS.RUNNING, STATUS.SUBMITTED:
            call("clSetEventCallback", event, awaited, note, len(expected))
            expected.add((event.int_ptr, awaited, len(expected)))
    del held, event
    gate.set_status(STATUS.COMPLETE)
    assert {calls.get(timeout=60) for _ in expected} == expected
    assert status(slow) == STATUS.COMPLETE
    call("clSetEventCallback", slow, STATUS.COMPLETE, note, 99)
    assert calls.get(timeout=60) == (slow.int_ptr, STATUS.COMPLETE, 99)
    assert calls.empty()


def test_a_callback_gets_a_failure_and_may_go_on_with_the_work(context, queue, data, gate):
    second, other, told = cl.UserEvent(context), cl.CommandQueue(context), queues.SimpleQueue()

    @driver.EVENT_CALLBACK
    def go_on(event, ended, _):
        fill(other, data, 9, at=1)
        second.set_status(STATUS.COMPLETE)
        told.put(ended)

    call("clSetEventCallback", fill(queue, data, 4, gate), STATUS.COMPLETE, go_on, None)
    fill(other, data, 5, second)
    gate.set_status(-1)
    assert told.get(timeout=60) < 0
    assert_array_equal(download(other, data), [5, 9])


def test_profiled_times_are_in_order(context, program, data, gate):
    queue = cl.CommandQueue(context, properties=PROPERTIES.PROFILING_ENABLE)
    events = [fill(queue, data, 4), launch(queue, program, "late", 1, data, TURNS)]
    events += [
        fill(queue, data, 5, gate),
        cl.enqueue_copy(queue, np.int32([0]), data, is_blocking=False),
    ]
    for early in gate, events[-1], fill(cl.CommandQueue(context), upload(context, [0]), 1):
        assert code_of(lambda e=early: e.profile.end) == "PROFILING_INFO_NOT_AVAILABLE"
    gate.set_status(STATUS.COMPLETE)
    queue.finish()
    for times in (event.profile for event in events):
        assert 0 < times.queued <= times.submit <= times.start < times.end == times.complete
    assert events[0].profile.start < events[1].profile.end


def test_the_platform_outlasts_the_release_of_its_anydev_device(target):
    # In a process of its own, since other tests keep modules of these devices.
    script = f"from icd.test_events import outlast_a_release; outlast_a_release({target!r})"
    assert run_script(script) == ""


def outlast_a_release(target):
    def profile():
        queue = cl.CommandQueue(context, properties=PROPERTIES.PROFILING_ENABLE)
        buffer = cl.Buffer(context, MEM.USE_HOST_PTR, hostbuf=np.int32([1]))
        (event := fill(queue, buffer, 3)).wait()
        assert event.profile.start < event.profile.end
        call("clEnqueueBarrier", queue)
        call("clEnqueueBarrier", cl.CommandQueue(context))
        return queue, buffer

    context = cl.Context([driver.device(target)])
    queue, buffer = profile()
    anydev.device(target).release()
    profile()
    with redirect_stderr(io.StringIO()) as said:
        found = code("clEnqueueFillBuffer", queue, buffer, b"a", 1, 0, 1, 0, None, None)
    assert found == "OUT_OF_RESOURCES" and "was released" in said.getvalue()
    del queue, buffer
    assert context.reference_count == 1


def test_events_end_with_their_last_reference(context, queue, data, gate):
    before = set(EVENTS)
    fill(queue, data, 4)
    fill(queue, data, 5, gate)
    gate.set_status(STATUS.COMPLETE)
    assert download(queue, data)[0] == 5
    assert set(EVENTS) <= before
    assert (queue.reference_count, data.reference_count) == (1, 1)


@pytest.mark.parametrize("target", ["host"])
def test_bad_events_and_wait_lists_are_refused(device, queue, data, gate):
    done, foreign = cl.enqueue_marker(queue), cl.UserEvent(cl.Context([device]))
    note = driver.EVENT_CALLBACK(lambda *_: None)
    for expected, name, *args in [
        ("INVALID_EVENT_WAIT_LIST", "clEnqueueMarkerWithWaitList", queue, 1, None, None),
        ("INVALID_EVENT_WAIT_LIST", "clEnqueueMarkerWithWaitList", queue, 0, [done], None),
        ("INVALID_EVENT_WAIT_LIST", "clEnqueueMarkerWithWaitList", queue, 2, [done, data], None),
        ("INVALID_CONTEXT", "clEnqueueMarkerWithWaitList", queue, 1, [foreign], None),
        ("INVALID_CONTEXT", "clWaitForEvents", 2, [done, foreign]),
        ("INVALID_VALUE", "clWaitForEvents", 0, [done]),
        ("INVALID_VALUE", "clWaitForEvents", 1, None),
        ("INVALID_EVENT", "clWaitForEvents", 1, [data]),
        ("INVALID_EVENT", "clSetUserEventStatus", done, 0),
        ("INVALID_VALUE", "clSetUserEventStatus", gate, STATUS.RUNNING),
        ("SUCCESS", "clSetUserEventStatus", gate, 0),
        ("INVALID_OPERATION", "clSetUserEventStatus", gate, 0),
        ("INVALID_VALUE", "clSetEventCallback", done, STATUS.QUEUED, note, None),
        ("INVALID_VALUE", "clSetEventCallback", done, STATUS.COMPLETE, None, None),
        ("INVALID_VALUE", "clEnqueueMarker", queue, None),
    ]:
        assert code(name, *args) == expected, name
