import ctypes
import re
import struct
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest
from icd import driver
from icd.driver import HEADERS, MEM, WORD, call, code, code_of, constants, info, number

import anydev
from anydev_icd import dispatch
from anydev_icd.calls import absent
from anydev_icd.errors import Code
from anydev_icd.native.table import ENTRIES

ARGUMENTS = Path(__file__).with_name("arguments.cl").read_text()
NO_EVENTS, CORNER, PIXEL = (0, None, None), (0, 0, 0), (1, 1, 1)
on_host = pytest.mark.parametrize("target", ["host"])
with_headers = pytest.mark.skipif(not HEADERS.is_dir(), reason="Intel's wheels bring the headers")


def header(name):
    return re.sub(r"/\*.*?\*/", "", (HEADERS / name).read_text(), flags=re.DOTALL)


def queries(kind):
    """List the names and numbers in cl.h's section for a type of query."""
    text = (HEADERS / "cl.h").read_text()
    section = re.search(rf"/\* cl_{kind}_info \*/(.*?)\n/\* cl_", text, re.DOTALL)[1]
    return {name: constants()[name] for name in re.findall(r"#define CL_(\w+) +0x", section)}


@with_headers
def test_the_table_has_the_order_and_the_signatures_of_the_headers():
    table = re.search(
        r"struct _cl_icd_dispatch \{(.*?)\} cl_icd_dispatch", header("cl_icd.h"), re.S
    )
    assert [each.name for each in ENTRIES] == [*dict.fromkeys(re.findall(r"(cl\w+);", table[1]))]
    text = "".join(header(path.name) for path in HEADERS.glob("cl*.h"))
    types = {name: base for base, name in re.findall(r"typedef\s+([\w ]+?)\s+(\w+);", text)}
    found = re.findall(r"CL_API_ENTRY ([\w *]+?)\s*CL_API_CALL\s+(cl\w+)\s*\(([^;]*)\)", text)
    declared = {name: (result, given) for result, name, given in found}
    for name, kind, letters in (each for each in ENTRIES if each.kind != "native"):
        result, given = declared[name]
        parameters = re.sub(r"\([^()]*\)", "*", given).split(",") if given != "void" else []
        if kind == "object":
            assert "errcode_ret" in parameters.pop(), name
        assert letters == "".join(letter(each, types) for each in parameters), name
        assert (result.split()[-1] in ("cl_int", "void")) == (kind in ("status", "quiet")), name


def letter(parameter, types):
    """Follow a parameter's typedefs to its letter in calls.txt."""
    if "*" in parameter or "[" in parameter:
        return "w"
    name = parameter.split()[-2]
    narrow = {"cl_uint": "u", "unsigned int": "u", "UINT": "u", "cl_int": "i", "int": "i"}
    while name in types and name not in narrow:
        name = types[name]
    return narrow.get(name, "w")


@with_headers
def test_the_codes_have_their_names():
    assert [each for each in Code if constants()[each.name] != each] == []


@on_host
def test_every_entry_of_the_table_answers_null_arguments_with_a_code(device, capfd):
    table = ctypes.POINTER(WORD).from_address(device.int_ptr)
    handled = {name for module in dispatch._MODULES for name in vars(module)}
    for at, (name, kind, letters) in enumerate(ENTRIES):
        assert table[at] == ctypes.cast(driver.library()[name], ctypes.c_void_p).value, name
        if kind == "address":
            assert call(name, *[0] * len(letters)) == 0
        elif kind != "native":
            found = code(name, *[0] * len(letters))
            assert found.startswith("INVALID_") or "Unload" in name, name
            assert name in handled or found == absent.feature_of(name)[1].name
    assert ctypes.CFUNCTYPE(ctypes.c_int32)(table[len(ENTRIES)])() == Code.INVALID_OPERATION
    assert capfd.readouterr() == ("", "")


@on_host
def test_the_platform_and_its_list_of_devices(device):
    platform, types = device.platform, cl.device_type
    assert (platform.name, platform.profile) == ("anydev", "FULL_PROFILE")
    assert platform.version == f"OpenCL 3.0 anydev {anydev.__version__}"
    assert [each.name for each in platform.extensions_with_version] == [platform.extensions]
    for kind in types.ALL, types.DEFAULT, types.CPU | types.GPU:
        assert platform.get_devices(kind) == [device]
    count, out = ctypes.c_uint32(9), WORD()
    assert code("clGetDeviceIDs", platform, types.GPU, 0, None, count) == "DEVICE_NOT_FOUND"
    assert count.value == 0
    assert code("clGetDeviceIDs", platform, 1 << 9, 1, out, None) == "INVALID_DEVICE_TYPE"
    assert code("clGetDeviceIDs", platform, types.ALL, 0, out, None) == "INVALID_VALUE"
    assert code("clGetDeviceIDs", device, types.ALL, 1, out, None) == "INVALID_PLATFORM"


def test_a_device_tells_anydevs_limits(target, device):
    dev = anydev.device(target)
    limits, is_cpu = dev.limits, target == "host"
    assert dev.name in device.name
    assert device.type == (cl.device_type.CPU if is_cpu else cl.device_type.GPU)
    assert device.host_unified_memory == is_cpu
    assert device.max_compute_units == limits.compute_units
    assert device.max_work_group_size == limits.max_threads
    assert tuple(device.max_work_item_sizes) == limits.max_block
    assert device.local_mem_size == (limits.max_shared if is_cpu else 48 * 1024)
    assert device.global_mem_size >= device.max_mem_alloc_size == limits.max_allocation
    assert (device.image2d_max_width, device.image2d_max_height) == limits.max_image2d
    sides = device.image3d_max_width, device.image3d_max_height, device.image3d_max_depth
    assert sides == limits.max_image3d
    assert (device.address_bits, device.endian_little, device.svm_capabilities) == (64, 1, 0)
    assert "cl_khr_fp64" in device.extensions.split()
    assert device.double_fp_config & cl.device_fp_config.FMA
    assert [each.name for each in device.extensions_with_version] == device.extensions.split()
    features = {each.name for each in device.opencl_c_features}
    assert device.generic_address_space_support == ("__opencl_c_generic_address_space" in features)


def test_a_kernel_can_declare_all_the_local_memory_that_is_reported(device, context, queue):
    source = """kernel void last(global int* p) {
        local int all[N];
        all[N - 1 - get_local_id(0)] = get_local_id(0) + 5;
        barrier(CLK_LOCAL_MEM_FENCE);
        p[get_local_id(0)] = all[N - 2];
    }"""
    program = cl.Program(context, source).build(f"-DN={device.local_mem_size // 4}")
    out, result = cl.Buffer(context, 0, 8), np.zeros(2, "int32")
    cl.Kernel(program, "last")(queue, (2,), (2,), out)
    cl.enqueue_copy(queue, result, out)
    assert result.tolist() == [6, 6]


@with_headers
@pytest.mark.needs("opencl-pocl")
@on_host
def test_every_query_has_an_answer_as_wide_as_that_of_pocl(device):
    def sizes(device):
        context = cl.Context([device])
        queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
        program = cl._cl._Program(context, driver.SOURCE)
        program._build(b"-cl-kernel-arg-info")
        kernel, buffer = program.all_kernels()[0], cl.Buffer(context, 0, 4)
        image = cl.create_image(context, 0, cl.ImageFormat(0x10B5, 0x10DE), (2, 2))
        (event := cl.enqueue_fill_buffer(queue, buffer, np.int32(0), 0, 4)).wait()
        table, found = ctypes.POINTER(WORD).from_address(device.int_ptr), {}
        for kind, name, *objects in [
            ("platform", "Platform", device.platform),
            ("device", "Device", device),
            ("context", "Context", context),
            ("command_queue", "CommandQueue", queue),
            ("mem", "MemObject", buffer),
            ("image", "Image", image),
            ("sampler", "Sampler", cl.Sampler(context, True, 0x1130, 0x1140)),
            ("program", "Program", program),
            ("program_build", "ProgramBuild", program, device),
            ("kernel", "Kernel", kernel),
            ("kernel_arg", "KernelArg", kernel, None),
            ("kernel_work_group", "KernelWorkGroup", kernel, device),
            ("event", "Event", event),
            ("profiling", "EventProfiling", event),
        ]:
            at = [each.name for each in ENTRIES].index(f"clGet{name}Info")
            function = ctypes.CFUNCTYPE(ctypes.c_int32, *[WORD] * (len(objects) + 4))(table[at])
            handles, size = [each.int_ptr if each else 0 for each in objects], WORD()
            for query, value in queries(kind).items():
                failed = function(*handles, value, 0, 0, ctypes.addressof(size))
                found[query] = None if failed else size.value
        return found

    ours = sizes(device)
    theirs = sizes(anydev.device("opencl-pocl").native.devices[0])
    assert {name for name, size in ours.items() if size is None} == {
        "QUEUE_SIZE",
        "KERNEL_GLOBAL_WORK_SIZE",
        *("SAMPLER_MIP_FILTER_MODE", "SAMPLER_LOD_MIN", "SAMPLER_LOD_MAX"),
    }
    varying = re.compile(
        "NAMES?$|VENDOR$|(PLATFORM|DEVICE|DRIVER|_C|IL|WITH)_VERSION$|EXTENSIONS$|LOG|OPTIONS|"
        "BUILT_IN|ALL_VERSIONS|FEATURES|PASSED|PARTITION_(TYPE|PROP)|SOURCE|_IL$|ATTRIBUTES|ARRAY$"
    )
    fixed = [
        name
        for name in ours
        if ours[name] is not None and theirs[name] and not varying.search(name)
    ]
    fixed.remove("DEVICE_DEVICE_ENQUEUE_CAPABILITIES")  # a bit field, which PoCL 3 gives 4 bytes
    assert len(fixed) > 140
    assert {name: ours[name] for name in fixed} == {name: theirs[name] for name in fixed}


@on_host
def test_an_answer_needs_room_and_a_known_query(device):
    out, size, name = ctypes.create_string_buffer(b"x" * 8), WORD(), cl.device_info.VENDOR
    assert code("clGetDeviceInfo", device, name, 6, out, None) == "INVALID_VALUE"
    assert code("clGetDeviceInfo", device, 0x7777, 8, out, None) == "INVALID_VALUE"
    call("clGetDeviceInfo", device, name, 8, out, size)
    assert (out.raw, size.value) == (b"anydev\0x\0", 7)


@on_host
def test_a_context_keeps_its_devices_and_properties(device):
    key = cl.context_properties.PLATFORM
    given = [key, device.platform.int_ptr, 0]
    for handle in (
        call("clCreateContext", given, 2, [device, device], None, None),
        call("clCreateContextFromType", given, cl.device_type.CPU, None, None),
    ):
        context = cl.Context.from_int_ptr(handle, False)
        assert (context.devices, context.num_devices, context.reference_count) == ([device], 1, 1)
        assert info("clGetContextInfo", context, cl.context_info.PROPERTIES) == struct.pack(
            "3Q", *given
        )
    for expected, *args in [
        ("INVALID_PROPERTY", [0x7777, 1, 0], 1, [device], None, None),
        ("INVALID_PROPERTY", given[:2] + given, 1, [device], None, None),
        ("INVALID_PLATFORM", [key, device, 0], 1, [device], None, None),
        ("INVALID_DEVICE", None, 1, [context], None, None),
        ("INVALID_VALUE", None, 0, [device], None, None),
        ("INVALID_VALUE", None, 1, [device], None, 1),
    ]:
        assert code("clCreateContext", *args) == expected


@on_host
def test_a_queue_keeps_its_properties(device, context):
    key, flags = cl.queue_properties.PROPERTIES, cl.command_queue_properties
    given = [key, flags.PROFILING_ENABLE, 0]
    handle = call("clCreateCommandQueueWithProperties", context, device, given)
    queue = cl.CommandQueue.from_int_ptr(handle, False)
    assert (queue.context, queue.device, queue.properties) == (context, device, given[1])
    array = info("clGetCommandQueueInfo", queue, cl.command_queue_info.PROPERTIES_ARRAY)
    assert array == struct.pack("3Q", *given)
    on_device = flags.ON_DEVICE | flags.OUT_OF_ORDER_EXEC_MODE_ENABLE
    assert code("clCreateCommandQueue", context, device, on_device) == "INVALID_QUEUE_PROPERTIES"
    assert code("clCreateCommandQueue", context, device, 1 << 9) == "INVALID_VALUE"
    assert code("clCreateCommandQueue", context, driver.device("host-sanitize"), 0) == (
        "INVALID_DEVICE"
    )


@on_host
def test_each_command_has_its_type(context, queue, program):
    buffer, other, host = cl.Buffer(context, 0, 16), cl.Buffer(context, 0, 16), np.zeros(4, "f4")
    format = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
    image = cl.create_image(context, MEM.USE_HOST_PTR, format, (2, 1), hostbuf=np.zeros(8, "f4"))
    kernel = driver.kernel(program, "add", buffer, np.int32(1))
    rectangle = CORNER, CORNER, PIXEL, 0, 0, 0, 0
    for name, *args in [
        ("ReadBuffer", buffer, True, 0, 4, host),
        ("WriteBuffer", buffer, True, 0, 4, host),
        ("CopyBuffer", buffer, other, 0, 0, 4),
        ("FillBuffer", buffer, host, 4, 0, 4),
        ("ReadBufferRect", buffer, True, *rectangle, host),
        ("WriteBufferRect", buffer, True, *rectangle, host),
        ("CopyBufferRect", buffer, other, *rectangle),
        ("MapBuffer", buffer, True, 1, 0, 4),
        ("ReadImage", image, True, CORNER, PIXEL, 0, 0, host),
        ("WriteImage", image, True, CORNER, PIXEL, 0, 0, host),
        ("CopyImage", image, image, CORNER, (1, 0, 0), PIXEL),
        ("FillImage", image, host, CORNER, PIXEL),
        ("CopyImageToBuffer", image, buffer, CORNER, PIXEL, 0),
        ("CopyBufferToImage", buffer, image, 0, CORNER, PIXEL),
        ("MapImage", image, True, 1, CORNER, PIXEL, WORD(), None),
        ("UnmapMemObject", image, image.hostbuf),
        ("MigrateMemObjects", 1, [buffer], 0),
        ("NDRangeKernel", kernel, 1, None, [1], None),
        ("Task", kernel),
    ]:
        call(f"clEnqueue{name}", queue, *args, 0, None, out := WORD())
        event = cl.Event.from_int_ptr(out.value, False)
        assert cl.command_type.to_string(event.command_type).replace("_", "") == name.upper()
        assert (event.context, event.command_queue, event.reference_count) == (context, queue, 1)
    queue.finish()


def test_kernels_describe_themselves(device, context):
    program, group = driver.build(context, ARGUMENTS), cl.kernel_work_group_info
    kernels = {each.function_name: each for each in program.all_kernels()}
    assert program.get_info(cl.program_info.KERNEL_NAMES).split(";") == [*kernels]
    assert sorted(kernels) == ["fixed", "say", "shape", "spaces", "values"]
    assert code("clCreateKernelsInProgram", program, 4, [0] * 5, None) == "INVALID_VALUE"
    fixed, spaces = kernels["fixed"], kernels["spaces"]
    assert (spaces.num_args, spaces.context, spaces.attributes) == (5, context, "")
    assert number("clGetKernelInfo", spaces, cl.kernel_info.PROGRAM) == program.int_ptr
    assert fixed.attributes == "reqd_work_group_size(4,2,1)"
    assert fixed.get_work_group_info(group.COMPILE_WORK_GROUP_SIZE, device) == [4, 2, 1]
    assert spaces.get_work_group_info(group.COMPILE_WORK_GROUP_SIZE, device) == [0, 0, 0]
    most = number("clGetKernelWorkGroupInfo", spaces, None, group.WORK_GROUP_SIZE)
    assert 64 <= most <= device.max_work_group_size
    own = number("clGetKernelWorkGroupInfo", spaces, device, group.LOCAL_MEM_SIZE)
    spaces.set_arg(2, cl.LocalMemory(100))
    assert number("clGetKernelWorkGroupInfo", spaces, device, group.LOCAL_MEM_SIZE) == own + 100
    assert own >= 16
    count = cl.kernel_sub_group_info.SUB_GROUP_COUNT_FOR_NDRANGE
    assert number("clGetKernelSubGroupInfo", spaces, device, count, 16, (11, 3)) == 2


def test_arguments_are_described_as_the_specification_spells_them(context):
    def described(source, name):
        kernel, ask = driver.kernel(driver.build(context, source), name), cl.kernel_arg_info
        return [
            (
                cl.kernel_arg_address_qualifier.to_string(get(at, ask.ADDRESS_QUALIFIER)),
                cl.kernel_arg_access_qualifier.to_string(get(at, ask.ACCESS_QUALIFIER)),
                get(at, ask.TYPE_QUALIFIER),
                get(at, ask.TYPE_NAME),
                get(at, ask.NAME),
            )
            for get in [kernel.get_arg_info]
            for at in range(kernel.num_args)
        ]

    marks = cl.kernel_arg_type_qualifier
    assert described(ARGUMENTS, "spaces") == [
        ("GLOBAL", "NONE", marks.RESTRICT, "int*", "out"),
        ("CONSTANT", "NONE", marks.CONST, "int*", "table"),
        ("LOCAL", "NONE", marks.VOLATILE, "int*", "shared"),
        ("GLOBAL", "NONE", marks.CONST, "void*", "maybe"),
        ("PRIVATE", "NONE", 0, "uint", "scale"),
    ]
    types = [each[3] for each in described(ARGUMENTS, "values")]
    assert types == [
        "long*",
        "char",
        "ushort",
        "long",
        "float",
        "int3",
        "uchar2",
        "Thing",
        "long16",
    ]
    images = Path(__file__).with_name("images.cl").read_text()
    assert described(images, "IMAGE2D")[1] == ("GLOBAL", "WRITE_ONLY", 0, "image2d_t", "out")
    assert described(images, "sample")[1:] == [
        ("GLOBAL", "READ_ONLY", 0, "image2d_t", "image"),
        ("PRIVATE", "NONE", 0, "sampler_t", "sampler"),
    ]
    kernel = driver.kernel(driver.build(context), "add")
    assert code_of(kernel.get_arg_info, 2, cl.kernel_arg_info.NAME) == "INVALID_ARG_INDEX"
