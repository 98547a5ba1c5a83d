from math import prod
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest
from icd import driver
from icd.driver import call, code, code_of, download, launch, noise, upload
from numpy.testing import assert_array_equal

SOURCE = Path(__file__).with_name("arguments.cl").read_text()
NO_EVENTS = 0, None, None
THING = np.dtype(
    {
        "names": ["tag", "place", "steps", "id"],
        "formats": ["i1", "4f4", "3i2", "i8"],
        "offsets": [0, 16, 32, 40],
    }
)


@pytest.fixture
def program(context):
    return driver.build(context, SOURCE)


def test_values_are_passed_as_their_bytes(context, queue, program):
    out, thing = cl.Buffer(context, 0, 96), np.array((-3, [1, 2, 3, 4], [5, 6, -7], 2**40), THING)
    scalars = np.uint8(255), np.int16(-1), np.int64(-(2**50)), np.float32(2.25).view("u4")
    vectors = np.int32([8, 9, 10, 0]), np.uint8([11, 12])
    launch(queue, program, "values", 1, out, *scalars, *vectors, thing.tobytes(), np.arange(16))
    expected = -1, 65535, -(2**50), 9, 8, 10, 12, -3, 4, -7, 2**40, 15
    assert_array_equal(download(queue, out, "i8"), expected)


def test_constant_local_and_null_pointers(context, queue, program):
    table = noise(32, dtype="i4")
    out, given = cl.Buffer(context, 0, table.nbytes), upload(context, table)
    kernel = driver.kernel(program, "spaces", out, given, cl.LocalMemory(32), None, np.uint32(3))
    for pointer, added in ([given], table[0]), ([0], -1), ([given], table[0]), (None, -1):
        call("clSetKernelArg", kernel, 3, 8, pointer)
        cl.enqueue_nd_range_kernel(queue, kernel, (32,), (8,))
        assert_array_equal(download(queue, out), 3 * table.reshape(4, 8)[:, ::-1].ravel() + added)
    # With no local size, the platform picks one even though the kernel has a barrier.
    kernel.set_arg(2, cl.LocalMemory(128))
    cl.enqueue_nd_range_kernel(queue, kernel, (32,), None)
    assert sorted(download(queue, out)) == sorted(3 * table - 1)


@pytest.mark.parametrize(
    ("size", "block", "offset"),
    [
        ((1031,), None, None),
        ((12,), (3,), (100,)),
        ((5, 1), None, None),
        ((6, 4), (2, 4), (0, 7)),
        ((3, 5, 7), None, (1, 2, 3)),
        ((4, 1, 1), (2, 1, 1), (0, 0, 0)),
    ],
)
def test_shapes_and_offsets(context, queue, program, size, block, offset):
    out = cl.Buffer(context, 0, 80 * prod(size))
    launch(queue, program, "shape", size, out, block=block, offset=offset)
    dims, ids, offsets, blocks = np.split(download(queue, out, "i8").reshape(-1, 10), [1, 4, 7], 1)
    whole, start = (*size, 1, 1)[:3], (*(offset or ()), 0, 0, 0)[:3]
    assert (dims == len(size)).all()
    assert_array_equal(ids, np.array([*np.ndindex(whole[::-1])])[:, ::-1] + start)
    assert (offsets == start).all()
    assert (blocks == (*(block or blocks[0]), 1, 1)[:3]).all()
    assert not (whole % blocks[0]).any()


def test_a_required_local_size_is_the_default(context, queue, program):
    out = upload(context, np.int32([0]))
    for block in None, (4, 2):
        launch(queue, program, "fixed", (8, 2), out, block=block)
    assert download(queue, out) == 2 * 16 * 8
    for size, block in ((8, 2), (2, 2)), ((8,), (4,)), ((6, 2), None):
        refused = code_of(launch, queue, program, "fixed", size, out, block=block)
        assert refused == "INVALID_WORK_GROUP_SIZE"


def test_a_task_is_one_work_item_and_an_empty_range_is_none(context, queue, program):
    kernel = driver.kernel(program, "shape", out := upload(context, np.zeros(20, "i8")))
    for size, block in (None, None), ((4, 0), None), ((0, 4), (3, 3)):
        call("clEnqueueNDRangeKernel", queue, kernel, 2, None, size, block, *NO_EVENTS)
    assert not download(queue, out, "i8").any()
    call("clEnqueueTask", queue, kernel, *NO_EVENTS)
    assert_array_equal(download(queue, out, "i8"), [1, *[0] * 6, 1, 1, 1, *[0] * 10])


def test_a_clone_starts_with_the_arguments_and_then_has_its_own(context, queue):
    data = upload(context, np.int32([0]))
    kernel = driver.kernel(driver.build(context), "add", data, np.int32(1))
    clone = cl.Kernel.from_int_ptr(call("clCloneKernel", kernel), False)
    kernel.set_arg(1, np.int32(10))
    for each in kernel, clone:
        cl.enqueue_nd_range_kernel(queue, each, (1,), None)
    assert download(queue, data) == 11


def test_what_a_kernel_prints_is_out_once_it_has_finished(queue, program, capfd):
    launch(queue, program, "say", 1, np.int32(42))
    queue.finish()
    assert capfd.readouterr().out == "value 42\n"


def test_sizes_and_address_spaces_are_checked(context, program):
    values, spaces = driver.kernel(program, "values"), driver.kernel(program, "spaces")
    buffer, zeros = cl.Buffer(context, 0, 4), bytes(128)
    for expected, *args in [
        ("INVALID_ARG_INDEX", values, 9, 4, zeros),
        ("INVALID_ARG_SIZE", values, 1, 4, zeros),
        ("INVALID_ARG_SIZE", values, 5, 12, zeros),
        ("INVALID_ARG_SIZE", values, 7, 44, zeros),
        ("INVALID_ARG_VALUE", values, 4, 4, None),
        ("INVALID_ARG_SIZE", spaces, 0, 4, [buffer]),
        ("INVALID_MEM_OBJECT", spaces, 0, 8, [12345]),
        ("INVALID_ARG_VALUE", spaces, 2, 8, [buffer]),
        ("INVALID_ARG_SIZE", spaces, 2, 0, None),
        ("INVALID_ARG_SIZE", spaces, 4, 8, [buffer]),
    ]:
        assert code("clSetKernelArg", *args) == expected, args[1:3]


def test_bad_launches_are_refused(device, context, queue, program):
    kernel, most = driver.kernel(program, "shape"), device.max_work_group_size

    def run(dims, size, block=None, offset=None, on=queue):
        return code("clEnqueueNDRangeKernel", on, kernel, dims, offset, size, block, *NO_EVENTS)

    assert run(1, [1]) == "INVALID_KERNEL_ARGS"
    kernel.set_arg(0, out := cl.Buffer(context, 0, 80))
    assert run(0, [1]) == run(4, [1] * 4) == "INVALID_WORK_DIMENSION"
    assert run(1, [10], [3]) == run(1, [4], [0]) == "INVALID_WORK_GROUP_SIZE"
    assert run(2, [most, 2], [most, 2]) == "INVALID_WORK_GROUP_SIZE"
    assert run(1, [2**64 - 1]) == run(2, [1, 2**40], [1, 1]) == "INVALID_GLOBAL_WORK_SIZE"
    assert run(1, [4], None, [2**64 - 2]) == "INVALID_GLOBAL_OFFSET"
    assert run(1, [1], on=cl.CommandQueue(cl.Context([device]))) == "INVALID_CONTEXT"
    args = out, out, cl.LocalMemory(max(device.local_mem_size, 2**20) + 1), None, np.uint32(0)
    assert code_of(launch, queue, program, "spaces", 1, *args) == "OUT_OF_RESOURCES"
    assert run(1, [1]) == "SUCCESS"
