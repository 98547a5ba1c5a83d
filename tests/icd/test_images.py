import ctypes
import struct
from itertools import permutations
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest
from icd import driver
from icd.driver import MEM, WORD, call, code, code_of, download, launch, noise, upload
from numpy.testing import assert_allclose, assert_array_equal

SOURCE = Path(__file__).with_name("images.cl").read_text()
ORDER, TYPE, MAP = cl.channel_order, cl.channel_type, cl.map_flags
NO_EVENTS, CORNER = (0, None, None), (0, 0, 0)
# Sizes are as in a region, with x first. Arrays have the axes z, y, x and the channels.
SIZES = {
    "IMAGE1D": (7, 1, 1),
    "IMAGE1D_ARRAY": (7, 4, 1),
    "IMAGE2D": (7, 4, 1),
    "IMAGE2D_ARRAY": (7, 4, 3),
    "IMAGE3D": (7, 4, 3),
}
DTYPES = {
    TYPE.SNORM_INT8: "i1", TYPE.SNORM_INT16: "i2", TYPE.UNORM_INT8: "u1", TYPE.UNORM_INT16: "u2",
    TYPE.SIGNED_INT8: "i1", TYPE.SIGNED_INT16: "i2", TYPE.SIGNED_INT32: "i4",
    TYPE.UNSIGNED_INT8: "u1", TYPE.UNSIGNED_INT16: "u2", TYPE.UNSIGNED_INT32: "u4",
    TYPE.HALF_FLOAT: "f2", TYPE.FLOAT: "f4",
}  # fmt: skip
CHANNELS = {ORDER.R: 1, ORDER.RG: 2, ORDER.RGBA: 4}
FLOATS = ORDER.RGBA, TYPE.FLOAT
every_kind = pytest.mark.parametrize("kind", SIZES)


@pytest.fixture(params=["host", "opencl-pocl", driver.CUDA])
def target(request):
    return request.param


def pixels(kind):
    return noise(*SIZES[kind][::-1], 4, dtype="f4")


def padded(kind, array):
    """Return a copy with room after each row and slice, and its two pitches."""
    z, y, x, channels = array.shape
    view = np.zeros((z, y + 2, x + 3, channels), array.dtype)[:, :y, :x]
    view[:] = array
    layer, row = view.strides[:2]
    return view, (row, {"IMAGE1D": 0, "IMAGE2D": 0, "IMAGE1D_ARRAY": row}.get(kind, layer))


def create(context, kind, host=None, flags=0, pitches=(0, 0), format=FLOATS, size=None):
    x, y, z = size or SIZES[kind]
    layers = y if kind == "IMAGE1D_ARRAY" else z
    fields = getattr(cl.mem_object_type, kind), x, y, z, layers, *pitches, 0, 0, 0
    if host is not None and not flags & MEM.USE_HOST_PTR:
        flags |= MEM.COPY_HOST_PTR
    given = np.uint32(format), struct.pack("I6QIIQ", *fields), host
    return cl.Image.from_int_ptr(call("clCreateImage", context, flags, *given), False)


def read(queue, image, like):
    found = np.empty(like.shape, like.dtype)
    region = like.shape[2::-1]
    call("clEnqueueReadImage", queue, image, True, CORNER, region, 0, 0, found, *NO_EVENTS)
    return found


def inner(kind):
    """Return the origin, the region and the index of a box that leaves out each axis's start."""
    origin = tuple(int(side > 1) for side in SIZES[kind])
    region = tuple(side - start for side, start in zip(SIZES[kind], origin, strict=True))
    return origin, region, tuple(slice(start, None) for start in origin[::-1])


@every_kind
def test_an_image_goes_through_a_kernel_and_describes_itself(context, queue, kind):
    host, pitches = padded(kind, data := pixels(kind))
    given, out = create(context, kind, host, pitches=pitches), create(context, kind)
    launch(queue, driver.build(context, SOURCE), kind, SIZES[kind], given, out)
    assert_array_equal(read(queue, out, data), data + 1)
    assert (out.type, out.format) == (getattr(cl.mem_object_type, kind), cl.ImageFormat(*FLOATS))
    assert (out.element_size, out.row_pitch, out.size) == (16, 112, data.nbytes)
    assert (out.width, out.height, out.depth, out.array_size, out.slice_pitch) == {
        "IMAGE1D": (7, 0, 0, 0, 0),
        "IMAGE1D_ARRAY": (7, 0, 0, 4, 112),
        "IMAGE2D": (7, 4, 0, 0, 0),
        "IMAGE2D_ARRAY": (7, 4, 0, 3, 448),
        "IMAGE3D": (7, 4, 3, 0, 448),
    }[kind]


@every_kind
def test_boxes_are_read_and_written_with_pitches(context, queue, kind):
    image = create(context, kind, data := pixels(kind))
    origin, region, index = inner(kind)
    host, pitches = padded(kind, -data[index])
    call("clEnqueueWriteImage", queue, image, False, origin, region, *pitches, host, *NO_EVENTS)
    data[index] *= -1
    assert_array_equal(read(queue, image, data), data)
    host.base[:] = 0.5
    call("clEnqueueReadImage", queue, image, True, origin, region, *pitches, host, *NO_EVENTS)
    assert_array_equal(host, data[index])
    assert (host.base != 0.5).sum() == host.size


def test_the_clients_rows_need_no_alignment(context, queue):
    image, host = create(context, "IMAGE2D", data := pixels("IMAGE2D")), np.zeros((4, 115), "u1")
    shape = CORNER, (7, 4, 1), 115, 0, host[:, 1:]
    call("clEnqueueReadImage", queue, image, True, *shape, *NO_EVENTS)
    assert host[:, 1:113].tobytes() == data.tobytes()
    call(
        "clEnqueueWriteImage", queue, other := create(context, "IMAGE2D"), True, *shape, *NO_EVENTS
    )
    assert_array_equal(read(queue, other, data), data)


@every_kind
@pytest.mark.parametrize("flags", [MEM.COPY_HOST_PTR, MEM.USE_HOST_PTR])
def test_maps(context, queue, kind, flags):
    host, pitches = padded(kind, data := pixels(kind))
    image = create(context, kind, host, flags, pitches)
    origin, region, index = inner(kind)
    call("clEnqueueFillImage", queue, image, np.float32([1, 2, 3, 4]), origin, region, *NO_EVENTS)
    data[index] = 1, 2, 3, 4
    assert_array_equal(read(queue, image, data), data)
    row, layer = WORD(), WORD(1)
    shape = origin, region, row, layer
    start = call("clEnqueueMapImage", queue, image, True, MAP.READ | MAP.WRITE, *shape, *NO_EVENTS)
    if flags == MEM.USE_HOST_PTR:
        assert (start, (row.value, layer.value)) == (host[index].ctypes.data, pitches)
    assert bool(layer.value) == bool(pitches[1])
    strides = layer.value, (layer if kind == "IMAGE1D_ARRAY" else row).value, 16, 4
    memory = (ctypes.c_char * 2**20).from_address(start)
    view = np.ndarray(data[index].shape, "f4", memory, 0, strides)
    assert_array_equal(view, data[index])
    view[:] = data[index] = noise(*view.shape)
    call("clEnqueueUnmapMemObject", queue, image, start, *NO_EVENTS)
    assert_array_equal(read(queue, image, data), data)


def test_every_listed_format_holds_its_data_and_takes_a_fill(context, queue):
    listed = cl.get_supported_image_formats(context, MEM.READ_WRITE, cl.mem_object_type.IMAGE2D)
    formats = {(each.channel_order, each.channel_data_type) for each in listed}
    assert formats >= {(ORDER.RGBA, each) for each in (TYPE.UNORM_INT8, TYPE.FLOAT)}
    for order, type in formats:
        dtype, channels = np.dtype(DTYPES[type]), CHANNELS[order]
        data = noise(1, 4, 7, channels, dtype=dtype)
        image = create(context, "IMAGE2D", data, format=(order, type))
        if dtype.kind == "f":
            color = pixel = np.float32([0.25, -3, np.inf, 1000])
        elif "NORM" in TYPE.to_string(type):
            color, most = np.float32([0.25, 2, np.nan, -1]), np.iinfo(dtype).max
            pixel = round(most / 4), most, 0, -most * (dtype.kind == "i")
        else:
            color = np.int64([5, 70000, -70000 * (dtype.kind == "i"), 200])
            pixel, color = color.clip(np.iinfo(dtype).min, np.iinfo(dtype).max), color.astype("i4")
        call("clEnqueueFillImage", queue, image, color, (2, 1, 0), (3, 2, 1), *NO_EVENTS)
        data[0, 1:3, 2:5] = pixel[:channels]
        assert_array_equal(read(queue, image, data), data, TYPE.to_string(type))


def test_copies_between_any_two_kinds(context, queue):
    for source, target in permutations(SIZES, 2):
        given, expected = -pixels(source), pixels(target)
        src, dst = create(context, source, given), create(context, target, expected)
        (origin, sides, index), (_, others, _) = inner(source), inner(target)
        x, y, z = region = tuple(map(min, sides, others))
        call("clEnqueueCopyImage", queue, src, dst, origin, CORNER, region, *NO_EVENTS)
        expected[:z, :y, :x] = given[index][:z, :y, :x]
        assert_array_equal(read(queue, dst, expected), expected, f"{source} to {target}")


def test_a_copy_within_an_image_may_not_overlap(context, queue):
    image = create(context, "IMAGE3D", data := pixels("IMAGE3D"))

    def copy(dst, origin):
        return code("clEnqueueCopyImage", queue, image, dst, CORNER, origin, (3, 2, 2), *NO_EVENTS)

    assert [copy(image, (2, 1, 1)), copy(image, (3, 1, 1))] == ["MEM_COPY_OVERLAP", "SUCCESS"]
    data[1:, 1:3, 3:6] = data[:2, :2, :3]
    assert_array_equal(read(queue, image, data), data)
    other = create(context, "IMAGE3D", format=(ORDER.RGBA, TYPE.SIGNED_INT32))
    assert copy(other, CORNER) == "IMAGE_FORMAT_MISMATCH"


@every_kind
@pytest.mark.parametrize("offset", [16, 3])
def test_copies_with_buffers(context, queue, kind, offset):
    image = create(context, kind, data := pixels(kind))
    origin, region, index = inner(kind)
    part = data[index].copy()
    buffer = upload(context, np.zeros(offset + part.nbytes, "u1"))
    call("clEnqueueCopyImageToBuffer", queue, image, buffer, origin, region, offset, *NO_EVENTS)
    assert download(queue, buffer, "u1").tobytes() == bytes(offset) + part.tobytes()
    call("clEnqueueCopyBufferToImage", queue, buffer, image, offset, CORNER, region, *NO_EVENTS)
    data[tuple(map(slice, part.shape))] = part
    assert_array_equal(read(queue, image, data), data)


@pytest.mark.parametrize(
    ("normalized", "addressing", "filter", "places", "expected"),
    [
        (False, "NONE", "NEAREST", [0.5, 3.5], [10, 40]),
        (False, "CLAMP", "NEAREST", [-1, 1.5, 4.5], [0, 20, 0]),
        (False, "CLAMP_TO_EDGE", "LINEAR", [-1, 1, 9], [10, 15, 40]),
        (True, "REPEAT", "NEAREST", [-0.1, 1.3], [40, 20]),
        (True, "MIRRORED_REPEAT", "NEAREST", [-0.1, 1.3], [10, 30]),
    ],
)
def test_samplers(context, queue, normalized, addressing, filter, places, expected):
    settings = normalized, getattr(cl.addressing_mode, addressing), getattr(cl.filter_mode, filter)
    sampler = cl.Sampler(context, *settings)
    assert (sampler.normalized_coords, sampler.addressing_mode, sampler.filter_mode) == settings
    image = create(context, "IMAGE2D", np.float32([10, 20, 30, 40]).repeat(4), size=(4, 1, 1))
    values = upload(context, np.float32(places))
    launch(queue, driver.build(context, SOURCE), "sample", len(places), values, image, sampler)
    assert_allclose(download(queue, values, "f4"), expected, rtol=1e-6)


@pytest.mark.parametrize("target", ["opencl-pocl", driver.CUDA])
@every_kind
def test_an_image_follows_the_work_to_another_device(device, kind):
    context = cl.Context([driver.device("host"), device])
    near, far = (cl.CommandQueue(context, each) for each in context.devices)
    one, two = create(context, kind, data := pixels(kind)), create(context, kind)
    program = driver.build(context, SOURCE)
    done = launch(far, program, kind, SIZES[kind], one, two)
    launch(near, program, kind, SIZES[kind], two, one, wait_for=[done])
    assert_array_equal(read(near, one, data), data + 2)


@pytest.mark.parametrize("target", ["host"])
def test_the_calls_of_opencl_1_1_make_images(context, queue):
    format, flags = np.uint32(FLOATS), MEM.COPY_HOST_PTR
    host, pitches = padded("IMAGE3D", data := pixels("IMAGE3D"))
    flat = call("clCreateImage2D", context, flags, format, 7, 4, pitches[0], host)
    deep = call("clCreateImage3D", context, flags, format, 7, 4, 3, *pitches, host)
    for handle, expected in (flat, data[:1]), (deep, data):
        assert_array_equal(read(queue, cl.Image.from_int_ptr(handle, False), expected), expected)


@pytest.mark.parametrize("target", ["host"])
def test_bad_images_boxes_and_samplers_are_refused(device, context, queue):
    data = pixels("IMAGE2D")
    for expected, keywords in [
        ("INVALID_IMAGE_FORMAT_DESCRIPTOR", {"format": (1, TYPE.FLOAT)}),
        ("IMAGE_FORMAT_NOT_SUPPORTED", {"format": (ORDER.RGB, TYPE.UNORM_SHORT_565)}),
        ("INVALID_IMAGE_SIZE", {"size": (device.image2d_max_width + 1, 1, 1)}),
        ("INVALID_IMAGE_SIZE", {"size": (4, 0, 1)}),
        ("INVALID_IMAGE_DESCRIPTOR", {"pitches": (112, 0)}),
        ("INVALID_IMAGE_DESCRIPTOR", {"pitches": (96, 0), "host": data}),
        ("INVALID_HOST_PTR", {"flags": MEM.USE_HOST_PTR}),
    ]:
        assert code_of(create, context, "IMAGE2D", **keywords) == expected
    image, buffer = create(context, "IMAGE2D"), cl.Buffer(context, 0, 16)
    for name, *args in [
        ("ReadImage", True, (1, 0, 0), (7, 1, 1), 0, 0, data),
        ("ReadImage", True, (0, 0, 1), (1, 1, 1), 0, 0, data),
        ("ReadImage", True, CORNER, (1, 1, 0), 0, 0, data),
        ("WriteImage", True, CORNER, (7, 2, 1), 96, 0, data),
        ("FillImage", None, CORNER, (1, 1, 1)),
        ("MapImage", True, MAP.READ, CORNER, (1, 1, 1), None, None),
        ("CopyImageToBuffer", buffer, CORNER, (2, 1, 1), 0),
    ]:
        assert code(f"clEnqueue{name}", queue, image, *args, *NO_EVENTS) == "INVALID_VALUE", name
    repeat, nearest = cl.addressing_mode.REPEAT, cl.filter_mode.NEAREST
    for settings in (True, 0, nearest), (True, repeat, 0), (False, repeat, nearest):
        assert code("clCreateSampler", context, *settings) == "INVALID_VALUE"


@pytest.mark.parametrize("target", ["host"])
def test_an_image_argument_needs_the_kind_and_the_access_of_its_parameter(context):
    kernel = driver.kernel(program := driver.build(context, SOURCE), "IMAGE2D")
    for expected, at, image in [
        ("INVALID_ARG_VALUE", 0, create(context, "IMAGE3D")),
        ("INVALID_ARG_VALUE", 0, create(context, "IMAGE2D", flags=MEM.WRITE_ONLY)),
        ("INVALID_ARG_VALUE", 1, create(context, "IMAGE2D", flags=MEM.READ_ONLY)),
        ("INVALID_MEM_OBJECT", 0, cl.Buffer(context, 0, 16)),
        ("INVALID_MEM_OBJECT", 0, None),
    ]:
        assert code("clSetKernelArg", kernel, at, 8, [image]) == expected
    kernel, image = driver.kernel(program, "sample"), create(context, "IMAGE2D")
    assert code("clSetKernelArg", kernel, 0, 8, [image]) == "INVALID_MEM_OBJECT"
    assert code("clSetKernelArg", kernel, 2, 8, [image]) == "INVALID_SAMPLER"


@pytest.mark.parametrize("target", ["vulkan"])
def test_a_device_without_images_says_so(device, context):
    assert (device.image_support, device.image2d_max_width, device.max_samplers) == (0, 0, 0)
    assert "cl_khr_3d_image_writes" not in device.extensions
    assert code_of(create, context, "IMAGE2D") == "INVALID_OPERATION"
    assert code("clCreateSampler", context, True, 0x1130, 0x1140) == "INVALID_OPERATION"
