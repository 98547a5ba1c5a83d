import ctypes

import numpy as np
import pyopencl as cl
import pytest
from icd import driver
from icd.driver import Failure, build, call, code, code_of, create, download, launch, upload

BUILD, KIND = cl.program_build_info, cl.program_binary_type
SUCCESS, NONE, ERROR = 0, -1, -2
GET = "kernel void get(global int *out) { *out = VALUE; }"
INCLUDING = f'#include "value.h"\n{GET}'
CALLER = "int part(void); static int own(void) { return 1; }\n#define VALUE own() + part()\n" + GET
PART = "static int own(void) { return STEP; } int part(void) { return own(); }"


@pytest.fixture
def value(context, queue):
    """Run a program's kernel `get`, and return what it wrote."""

    def run(program):
        launch(queue, program, "get", 1, out := upload(context, np.int32([0])))
        return download(queue, out)[0]

    return run


def state(program):
    """Return the status, the binary's type and the log of a program of one device."""
    (device,) = program.get_info(cl.program_info.DEVICES)
    return [program.get_build_info(device, q) for q in (BUILD.STATUS, BUILD.BINARY_TYPE, BUILD.LOG)]


def rebuild(program, options=""):
    return code("clBuildProgram", program, 0, None, options, None, None)


def binary_of(program):
    return program.get_info(cl.program_info.BINARIES)[0]


def load(context, binary, status=None):
    given = context.devices, [len(binary)], [binary], status
    handle = call("clCreateProgramWithBinary", context, 1, *given)
    return cl._cl._Program.from_int_ptr(handle, False)


def compile(context, source, options="", headers=()):
    program, names = create(context, source), [name for name, _ in headers]
    texts = [create(context, text) for _, text in headers]
    given = len(names), texts or None, names or None
    call("clCompileProgram", program, 0, None, options, *given, None, None)
    return program


def link(context, *parts, options=""):
    handle = call("clLinkProgram", context, 0, None, options, len(parts), parts, None, None)
    return cl._cl._Program.from_int_ptr(handle, False)


def test_a_source_is_its_pieces_with_any_bytes(context, value):
    pieces = [b"// caf\xe9\n#define VALUE 3\nnot this", GET, "\n"]
    handle = call("clCreateProgramWithSource", context, 3, pieces, [24, 0, 2])
    program = cl._cl._Program.from_int_ptr(handle, False)
    source = driver.info("clGetProgramInfo", program, cl.program_info.SOURCE)
    assert source == pieces[0][:24] + GET.encode() + b"\n\0"
    assert (rebuild(program), value(program)) == ("SUCCESS", 3)
    assert (rebuild(again := load(context, binary_of(program))), value(again)) == ("SUCCESS", 3)


def test_a_program_is_built_again_with_other_options_unless_it_has_kernels(device, context, value):
    program = create(context, GET)
    assert state(program) == [NONE, KIND.NONE, ""]
    assert code("clCreateKernel", program, "get") == "INVALID_PROGRAM_EXECUTABLE"
    options = '-D "VALUE=1 + 1" -cl-fast-relaxed-math -cl-mad-enable -cl-std=CL1.2 -Werror'
    assert (rebuild(program, options), value(program)) == ("SUCCESS", 2)
    assert program.get_build_info(device, BUILD.OPTIONS) == options
    assert state(program) == [SUCCESS, KIND.EXECUTABLE, ""]
    assert code("clCreateKernel", program, "other") == "INVALID_KERNEL_NAME"
    kernel = driver.kernel(program, "get")
    assert rebuild(program, "-DVALUE=4") == "INVALID_OPERATION"
    del kernel
    assert (rebuild(program, "-DVALUE=4"), value(program)) == ("SUCCESS", 4)


def test_single_quotes_in_options_are_kept_as_drivers_keep_them(context, value):
    program = build(context, GET, """-DVALUE='b'-FIRST -D"FIRST= 'a'" -cl-no-subgroup-ifp""")
    assert (rebuild(again := load(context, binary_of(program))), value(again)) == ("SUCCESS", 1)
    assert value(program) == 1


def test_the_working_directory_is_the_last_place_for_headers(context, value, tmp_path, monkeypatch):
    for folder, number in ("one", 1), ("two", 2):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "value.h").write_text(f"#define VALUE {number}")
        monkeypatch.chdir(tmp_path / folder)
        assert value(build(context, INCLUDING)) == number
    assert value(build(context, INCLUDING, "-I../one")) == 1
    (tmp_path / "two/value.h").unlink()
    (tmp_path / "two").rmdir()
    assert value(build(context, INCLUDING, f"-I{tmp_path}/one")) == 1


def test_the_log_has_errors_and_warnings_with_their_lines(context):
    program, calls = create(context, f"#warning mind this\n{GET}"), []
    note = driver.OBJECT_CALLBACK(lambda *args: calls.append((*args, state(program)[0])))
    assert code("clBuildProgram", program, 0, None, None, note, 5) == "BUILD_PROGRAM_FAILURE"
    assert calls == [(program.int_ptr, 5, ERROR)]
    assert ":2:" in state(program)[2] and "VALUE" in state(program)[2]
    assert program.get_info(cl.program_info.BINARY_SIZES) == [0]
    assert rebuild(program, "-DVALUE=1") == "SUCCESS"
    assert "mind this" in state(program)[2]
    assert code("clBuildProgram", program, 0, None, None, None, 5) == "INVALID_VALUE"


@pytest.mark.parametrize("options", ["-no-such-option", '-D"open'])
def test_bad_options_have_their_own_code(context, options):
    assert rebuild(program := create(context, GET), options) == "INVALID_BUILD_OPTIONS"
    assert state(program)[0] == ERROR


def test_a_blank_source_is_a_program_with_no_kernels(context):
    program = build(context, "")
    assert (program.get_info(cl.program_info.KERNEL_NAMES), program.all_kernels()) == ("", [])


def test_each_program_has_its_own_variables(device, context, value):
    source, options = f"global int count = 5;\n{GET}", "-cl-std=CL3.0 -DVALUE=count++"
    one, two = build(context, source, options), build(context, source, options)
    assert [value(one), value(one), value(two)] == [5, 6, 5]
    assert one.get_build_info(device, BUILD.GLOBAL_VARIABLE_TOTAL_SIZE) == 4


@pytest.mark.parametrize("asked", ["before", "after"])
def test_a_binary_needs_no_header(context, value, tmp_path, asked):
    (folder := tmp_path / "some headers").mkdir()
    (header := folder / "value.h").write_text("#define VALUE (BASE + 2)")
    program = build(context, INCLUDING, f'-I "{folder}" -DBASE=10')
    binary = binary_of(program) if asked == "before" else None
    header.unlink()
    folder.rmdir()
    again = load(context, binary or binary_of(program))
    assert state(again)[:2] == [NONE, KIND.EXECUTABLE]
    assert (rebuild(again), value(again)) == ("SUCCESS", 12)
    assert binary_of(again) == binary_of(program)


def test_a_header_that_a_macro_names_leaves_the_program_without_a_binary(context, value, tmp_path):
    (tmp_path / "value.h").write_text("#define VALUE 6")
    program = build(context, f"#include NAME\n{GET}", f"-I{tmp_path} -DNAME=<value.h>")
    assert value(program) == 6
    assert binary_of(program) == b""


@pytest.mark.parametrize("target", ["host"])
def test_damaged_binaries_are_refused(context):
    binary, status = binary_of(build(context)), ctypes.c_int32()
    flipped = [binary[:at] + bytes([binary[at] ^ 4]) + binary[at + 1 :] for at in (0, 14, 60, -2)]
    for damaged in (*flipped, binary[:-1], binary[:13], b"\x7fELF"):
        status.value = 0
        assert code_of(load, context, damaged, status) == "INVALID_BINARY"
        assert status.value == cl.status_code.INVALID_BINARY
    assert code_of(load, context, b"") == "INVALID_VALUE"
    assert state(load(context, binary, status))[1] == KIND.EXECUTABLE
    assert status.value == 0


def test_objects_and_libraries_link_and_keep_their_own_names_and_options(device, context, value):
    assert device.linker_available
    caller, part = compile(context, CALLER), compile(context, PART, "-DSTEP=20")
    assert state(caller)[:2] == [SUCCESS, KIND.COMPILED_OBJECT]
    assert code("clCreateKernel", caller, "get") == "INVALID_PROGRAM_EXECUTABLE"
    library = link(context, part, options="-create-library")
    assert state(library)[:2] == [SUCCESS, KIND.LIBRARY]
    linked = link(context, *(load(context, binary_of(each)) for each in (caller, library)))
    assert (state(linked)[:2], value(linked)) == ([SUCCESS, KIND.EXECUTABLE], 21)
    assert (rebuild(again := load(context, binary_of(linked))), value(again)) == ("SUCCESS", 21)


def test_embedded_headers_come_first_and_the_first_of_a_name_wins(context, value, tmp_path):
    (tmp_path / "value.h").write_text("#define VALUE 1")
    headers = [
        ("value.h", '#include "deep/er.h"'),
        ("deep/er.h", "#define VALUE 8"),
        ("deep/er.h", "#define VALUE 9"),
    ]
    assert value(link(context, compile(context, INCLUDING, f"-I{tmp_path}", headers))) == 8


def test_a_failed_link_gives_a_program_with_the_log(context):
    with pytest.raises(Failure, match="LINK_PROGRAM_FAILURE") as caught:
        link(context, compile(context, CALLER))
    status, _, log = state(cl._cl._Program.from_int_ptr(caught.value.result, False))
    assert status == ERROR and "part" in log


@pytest.mark.parametrize("target", ["host"])
def test_bad_compiles_and_links_are_refused(context, program):
    caller = compile(context, CALLER)
    assert code_of(compile, context, GET) == "COMPILE_PROGRAM_FAILURE"
    assert code_of(compile, context, GET, "-no-such-option") == "INVALID_COMPILER_OPTIONS"
    assert code_of(compile, context, GET, "", [("/value.h", "")]) == "INVALID_VALUE"
    assert code_of(link, context, caller, options="-no-such-option") == "INVALID_LINKER_OPTIONS"
    assert code_of(link, context, caller, caller) == "LINK_PROGRAM_FAILURE"
    assert code_of(link, context, caller, create(context, PART)) == "INVALID_OPERATION"
    assert code_of(link, context, program) == "INVALID_OPERATION"
    assert code_of(link, context) == "INVALID_VALUE"
    loaded, nothing = load(context, binary_of(caller)), [None] * 8
    assert code("clCompileProgram", loaded, *nothing) == "INVALID_OPERATION"


@pytest.mark.parametrize("target", ["opencl-pocl", driver.CUDA])
def test_a_program_is_built_for_the_devices_that_are_named(device):
    context = cl.Context([host := driver.device("host"), device])
    program, data = create(context, driver.SOURCE), upload(context, np.int32([1]))
    call("clBuildProgram", program, 1, [host], None, None, None)
    assert [program.get_build_info(d, BUILD.STATUS) for d in (host, device)] == [SUCCESS, NONE]
    assert [bool(each) for each in program.get_info(cl.program_info.BINARIES)] == [True, False]
    args = cl.CommandQueue(context, device), program, "add", 1, data, np.int32(1)
    assert code_of(launch, *args) == "INVALID_PROGRAM_EXECUTABLE"
    alone = create(cl.Context([host]), driver.SOURCE)
    assert code("clBuildProgram", alone, 1, [device], None, None, None) == "INVALID_DEVICE"
