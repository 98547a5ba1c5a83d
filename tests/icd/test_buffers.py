import ctypes

import numpy as np
import pyopencl as cl
import pytest
from icd import driver
from icd.driver import MEM, call, code, code_of, download, launch, noise, placed, upload
from numpy.testing import assert_array_equal

MAP = cl.map_flags
NO_EVENTS = 0, None, None


@pytest.fixture(params=["host", "opencl-pocl", "vulkan", driver.CUDA])
def target(request):
    return request.param


def mapped(queue, buffer, flags, offset, count, dtype="i4", **keywords):
    return cl.enqueue_map_buffer(queue, buffer, flags, offset, (count,), dtype, **keywords)[0]


def test_reads_writes_and_copies_take_any_bytes(context, queue):
    data, other = noise(101), noise(50)
    one, two = upload(context, data), upload(context, other)
    cl.enqueue_copy(queue, one, other[:13], dst_offset=3, is_blocking=False)
    cl.enqueue_copy(queue, one, two, byte_count=21, src_offset=1, dst_offset=30)
    cl.enqueue_copy(queue, one, one, byte_count=9, src_offset=83, dst_offset=92)
    data[3:16], data[30:51], data[92:] = other[:13], other[1:22], data[83:92]
    assert_array_equal(download(queue, one, "u1"), data)
    cl.enqueue_copy(queue, part := np.empty(7, "u1"), one, src_offset=94)
    assert_array_equal(part, data[94:])


def test_commands_of_no_bytes_change_nothing(context, queue):
    buffer, host = upload(context, data := noise(16)), np.zeros(1, "u1")
    call("clEnqueueReadBuffer", queue, buffer, True, 16, 0, host, *NO_EVENTS)
    call("clEnqueueWriteBuffer", queue, buffer, True, 3, 0, host, *NO_EVENTS)
    call("clEnqueueCopyBuffer", queue, buffer, buffer, 4, 4, 0, *NO_EVENTS)
    call("clEnqueueFillBuffer", queue, buffer, np.int32(1), 4, 8, 0, *NO_EVENTS)
    assert_array_equal(download(queue, buffer, "u1"), data)


def test_fills_take_every_size_of_pattern(context, queue):
    buffer = upload(context, data := noise(1025))
    for size in (128, 64, 32, 16, 8, 4, 2, 1):
        cl.enqueue_fill_buffer(queue, buffer, pattern := noise(size), 3 * size, 5 * size)
        data[3 * size : 8 * size] = np.tile(pattern, 5)
        assert_array_equal(download(queue, buffer, "u1"), data)


def box(array, origin, region, pitches):
    """Return the bytes of a rectangle, as the specification finds them."""
    row = pitches[0] or region[0]
    layer = pitches[1] or row * region[1]
    start = origin[0] + origin[1] * row + origin[2] * layer
    return np.ndarray(region[::-1], "u1", array, start, (layer, row, 1))


@pytest.mark.parametrize(
    ("region", "far", "near"),
    [
        ((5, 3, 2), ((1, 2, 1), (9, 54)), ((2, 0, 1), (7, 28))),
        ((8, 4, 1), ((4, 1, 0), (16, 0)), ((0, 0, 0), (0, 0))),
        ((1, 1, 3), ((30, 0, 0), (0, 11)), ((0, 5, 0), (2, 2))),
    ],
)
def test_rectangles(context, queue, region, far, near):
    data, host = noise(200), noise(90)
    one, two = upload(context, data), upload(context, host)
    shape = far[0], near[0], region, *far[1], *near[1]
    call("clEnqueueReadBufferRect", queue, one, True, *shape, read := host.copy(), *NO_EVENTS)
    call("clEnqueueCopyBufferRect", queue, one, two, *shape, *NO_EVENTS)
    call("clEnqueueWriteBufferRect", queue, one, True, *shape, host, *NO_EVENTS)
    there, here = box(data, far[0], region, far[1]), box(host, near[0], region, near[1])
    there[:], here[:] = here.copy(), there.copy()
    assert_array_equal(read, host)
    assert_array_equal(download(queue, two, "u1"), host)
    assert_array_equal(download(queue, one, "u1"), data)


def test_rectangles_of_one_buffer_may_interleave_but_not_overlap(context, queue):
    buffer = upload(context, data := noise(4, 8))

    def copy(x, y):
        shape = (0, 0, 0), (x, y, 0), (4, 3, 1), 8, 0, 8, 0
        return code("clEnqueueCopyBufferRect", queue, buffer, buffer, *shape, *NO_EVENTS)

    assert [copy(3, 1), copy(5, 0), copy(4, 2)] == [*["MEM_COPY_OVERLAP"] * 2, "INVALID_VALUE"]
    assert copy(4, 1) == "SUCCESS"
    data[1:, 4:] = data[:3, :4]
    assert_array_equal(download(queue, buffer, "u1"), data.ravel())


def test_a_sub_buffer_is_part_of_its_parent_and_keeps_it(device, context, queue, program):
    step = device.mem_base_addr_align // 8
    parent = upload(context, data := noise(step, dtype="i4"))
    part = parent.get_sub_region(step, 40)
    assert (part.offset, part.size, part.associated_memobject) == (step, 40, parent)
    launch(queue, program, "add", 10, part, np.int32(1000))
    cl.enqueue_fill_buffer(queue, part, np.int32(-1), 4, 4)
    own = data[step // 4 :][:10]
    own += 1000
    own[1] = -1
    assert_array_equal(download(queue, parent), data)
    assert code_of(cl.enqueue_copy, queue, parent, part, dst_offset=step + 39) == "MEM_COPY_OVERLAP"
    assert code_of(parent.get_sub_region, step // 2, 4) == "MISALIGNED_SUB_BUFFER_OFFSET"
    assert code_of(parent.get_sub_region, 3 * step, step + 1) == "INVALID_VALUE"
    assert code_of(parent.get_sub_region, 0, 0) == "INVALID_BUFFER_SIZE"
    assert code_of(part.get_sub_region, 0, 4) == "INVALID_MEM_OBJECT"
    parent.release()
    assert_array_equal(mapped(queue, part, MAP.READ, 8, 8), own[2:])


@pytest.mark.parametrize("target", ["host"])
def test_a_sub_buffer_inherits_flags_and_may_only_be_stricter(context):
    flags = MEM.READ_ONLY | MEM.HOST_READ_ONLY | MEM.USE_HOST_PTR
    parent = cl.Buffer(context, flags, hostbuf=(host := noise(256)))
    part = parent.get_sub_region(128, 8)
    assert part.flags == flags
    assert driver.number("clGetMemObjectInfo", part, cl.mem_info.HOST_PTR) == host[128:].ctypes.data
    assert parent.get_sub_region(0, 8, MEM.HOST_NO_ACCESS).flags & ~flags == MEM.HOST_NO_ACCESS
    for wider in MEM.READ_WRITE, MEM.WRITE_ONLY, MEM.HOST_WRITE_ONLY, MEM.ALLOC_HOST_PTR:
        assert code_of(parent.get_sub_region, 0, 8, wider) == "INVALID_VALUE"


@pytest.mark.parametrize("past", [0, 1, 4])
def test_the_clients_memory_is_current_once_mapped_however_it_is_aligned(
    context, queue, program, past
):
    data = noise(64, dtype="f4")
    hosts = placed(data, past), placed(data, past), placed(data.view("i4"), past)
    given, out, counts = (cl.Buffer(context, MEM.USE_HOST_PTR, hostbuf=each) for each in hosts)
    launch(queue, program, "twice", 16, given, given)
    launch(queue, program, "twice", 15, out, given)
    cl.enqueue_fill_buffer(queue, out, np.float32([1, 2]), 240, 8)
    launch(queue, program, "add", 64, counts, np.int32(5))
    launch(queue, program, "add_cast", 16, counts)
    expected = 2 * data, [*4 * data[:60], 1, 2, *data[62:]], data.view("i4") + 6
    for buffer, host, values in zip((given, out, counts), hosts, expected, strict=True):
        view = mapped(queue, buffer, MAP.READ | MAP.WRITE, 0, 64, host.dtype)
        assert view.ctypes.data == host.ctypes.data
        assert_array_equal(host, values)
        view[3] = 9
        view.base.release()
        assert download(queue, buffer, host.dtype)[3] == 9


def test_a_buffer_can_be_read_into_the_memory_that_it_uses(context, queue, program):
    buffer = cl.Buffer(context, MEM.USE_HOST_PTR, hostbuf=(host := np.arange(8, dtype="i4")))
    launch(queue, program, "add", 8, buffer, np.int32(1))
    cl.enqueue_copy(queue, host, buffer)
    assert_array_equal(host, range(1, 9))


@pytest.mark.parametrize("flags", [0, MEM.ALLOC_HOST_PTR])
def test_maps(context, queue, program, flags):
    buffer = upload(context, data := noise(100, dtype="i4"), flags)
    launch(queue, program, "add", 100, buffer, np.int32(1))
    data += 1
    read = mapped(queue, buffer, MAP.READ, 0, 10)
    written = mapped(queue, buffer, MAP.WRITE, 40, 10)
    fresh, ready = cl.enqueue_map_buffer(
        queue, buffer, MAP.WRITE_INVALIDATE_REGION, 84, (5,), "i4", is_blocking=False
    )
    ready.wait()
    assert buffer.map_count == 3
    assert read.ctypes.data % 128 == 0
    assert_array_equal([*read, *written], data[:20])
    written[2] = data[12] = -5
    fresh[:] = data[21:26] = range(5)
    for view in read, written, fresh:
        view.base.release()
    assert buffer.map_count == 0
    assert code("clEnqueueUnmapMemObject", queue, buffer, read, *NO_EVENTS) == "INVALID_VALUE"
    assert_array_equal(download(queue, buffer), data)


@pytest.mark.parametrize("target", ["host"])
def test_host_access_flags_are_kept(context, queue):
    def codes(flags):
        buffer, host = cl.Buffer(context, flags, 4), np.zeros(1, "i4")
        copies = [f"clEnqueue{way}Buffer" for way in ("Read", "Write")]
        found = [code(name, queue, buffer, True, 0, 4, host, *NO_EVENTS) for name in copies]
        for way in MAP.READ, MAP.WRITE:
            found.append(code("clEnqueueMapBuffer", queue, buffer, True, way, 0, 4, *NO_EVENTS))
        return found

    assert codes(MEM.HOST_READ_ONLY) == ["SUCCESS", "INVALID_OPERATION"] * 2
    assert codes(MEM.HOST_WRITE_ONLY) == ["INVALID_OPERATION", "SUCCESS"] * 2
    assert codes(MEM.HOST_NO_ACCESS) == ["INVALID_OPERATION"] * 4


def test_destructors_run_last_first_once_nothing_needs_the_buffer(context, queue):
    calls = []
    note = driver.OBJECT_CALLBACK(lambda handle, data: calls.append((handle, data)))
    parent = call("clCreateBuffer", context, 0, 64, None)
    part = call("clCreateSubBuffer", parent, 0, 0x1220, (0, 8))
    for data, memory in enumerate((parent, parent, part)):
        call("clSetMemObjectDestructorCallback", memory, note, data)
    gate = cl.UserEvent(context)
    call("clEnqueueFillBuffer", queue, part, np.int32(1), 4, 0, 8, 1, [gate], None)
    call("clReleaseMemObject", parent)
    call("clReleaseMemObject", part)
    early = calls.copy()
    gate.set_status(0)
    assert (early, calls) == ([], [(part, 2), (parent, 1), (parent, 0)])


@pytest.mark.parametrize("target", ["host"])
def test_the_clients_memory_is_let_go_only_after_the_work_of_a_released_queue(context, program):
    host, seen = np.zeros(2, "i4"), []
    note = driver.OBJECT_CALLBACK(lambda *_: seen.append(host[0]))
    buffer = cl.Buffer(context, MEM.USE_HOST_PTR, hostbuf=host)
    call("clSetMemObjectDestructorCallback", buffer, note, None)
    launch(cl.CommandQueue(context), program, "late", 1, buffer, np.int32(10**7))
    buffer.release()
    assert seen == [7]


@pytest.mark.parametrize("target", ["opencl-pocl", "vulkan", driver.CUDA])
@pytest.mark.parametrize("source", [MEM.COPY_HOST_PTR, MEM.USE_HOST_PTR])
def test_memory_follows_the_work_from_device_to_device(device, source):
    context = cl.Context([driver.device("host"), device])
    near, far = (cl.CommandQueue(context, each) for each in context.devices)
    program, step = driver.build(context), device.mem_base_addr_align // 8
    data = noise(step, dtype="i4")
    whole = cl.Buffer(context, source, hostbuf=data.copy())
    part = whole.get_sub_region(step, 16)
    done = launch(near, program, "add", step, whole, np.int32(1))
    done = launch(far, program, "add", 4, part, np.int32(10), wait_for=[done])
    done = launch(near, program, "add", 2, part, np.int32(100), wait_for=[done])
    done = cl.enqueue_migrate_mem_objects(far, [whole], wait_for=[done])
    data += 1
    data[step // 4 :][:4] += np.int32([110, 110, 10, 10])
    view = mapped(far, whole, MAP.READ | MAP.WRITE, 0, step)
    assert_array_equal(view, data)
    view[0] = data[0] = -1
    assert_array_equal(download(near, whole, wait_for=[view.base.release(far)]), data)


@pytest.mark.parametrize("target", ["host"])
def test_bad_buffers_and_ranges_are_refused(device, context, queue):
    buffer, host = cl.Buffer(context, 0, 64), ctypes.create_string_buffer(256)
    for expected, flags, size, pointer in [
        ("INVALID_BUFFER_SIZE", 0, 0, None),
        ("INVALID_BUFFER_SIZE", 0, device.max_mem_alloc_size + 1, None),
        ("INVALID_HOST_PTR", 0, 8, host),
        ("INVALID_HOST_PTR", MEM.COPY_HOST_PTR, 8, None),
        ("INVALID_VALUE", MEM.READ_ONLY | MEM.WRITE_ONLY, 8, None),
        ("INVALID_VALUE", MEM.USE_HOST_PTR | MEM.COPY_HOST_PTR, 8, host),
        ("INVALID_VALUE", 1 << 20, 8, None),
    ]:
        assert code("clCreateBuffer", context, flags, size, pointer) == expected
    corner = 0, 0, 0
    for name, *args in [
        ("ReadBuffer", True, 1, 64, host),
        ("ReadBuffer", True, 2**64 - 1, 2, host),
        ("WriteBuffer", True, 0, 8, None),
        ("CopyBuffer", buffer, 0, 60, 8),
        ("FillBuffer", host, 3, 0, 6),
        ("FillBuffer", host, 4, 2, 8),
        ("FillBuffer", None, 4, 0, 8),
        ("MapBuffer", True, MAP.READ, 0, 0),
        ("MapBuffer", True, MAP.READ | MAP.WRITE_INVALIDATE_REGION, 0, 8),
        ("ReadBufferRect", True, corner, corner, (8, 0, 1), 0, 0, 0, 0, host),
        ("ReadBufferRect", True, corner, corner, (8, 2, 1), 7, 0, 0, 0, host),
        ("ReadBufferRect", True, corner, corner, (8, 2, 2), 0, 0, 8, 8, host),
        ("WriteBufferRect", True, (1, 0, 0), corner, (8, 8, 1), 0, 0, 0, 0, host),
    ]:
        assert code(f"clEnqueue{name}", queue, buffer, *args, *NO_EVENTS) == "INVALID_VALUE", name
    assert code("clEnqueueCopyBuffer", queue, buffer, buffer, 0, 7, 8, *NO_EVENTS) == (
        "MEM_COPY_OVERLAP"
    )
