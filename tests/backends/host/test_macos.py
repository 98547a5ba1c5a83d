"""Builds everything for Apple silicon and checks the files. None of it can run here."""

import hashlib
import struct
from pathlib import Path

import pytest
from support.scripts import python, run_script

import anydev
from anydev.plugin import Format, Source, Zig
from anydev_clc import anydev_compile
from anydev_host import binaries, linking, runtime
from anydev_host.systems import System, toolchain
from anydev_host.thunks import write_thunk

MAC = System("aarch64-macos")
CORE, TESTS = Path(anydev.__file__).parent, Path(__file__).parents[2]
LANGUAGES = {".cl": "opencl-c", ".c": "c"}
DEFINES = {"strided.cl": (("AXES", "6"), ("SHARE", "4"), ("UNIT", "uint"))}
SOURCES = [*sorted(CORE.rglob("*.cl")), TESTS / "compiler/frontends/native/functions.c"]


def compile_for_mac(text, language="c", *flags, **settings):
    format = Format("cpu-object", MAC.arch, frozenset({"fp16", "fp64", "texture", *flags}))
    return anydev_compile(
        Source(language=language, data=f"{text}\n".encode(), name="k", **settings), format
    )


def link(code):
    needs = binaries.read(MAC, code.data, "cpu-object").undefined
    folders, names = code.extra.get("library_dirs", ()), code.extra.get("libraries", ())
    return linking.link_object(MAC, code.data, needs, folders, names)


def checked(library, *others):
    """Check what macOS asks of a library, without the backend's reader, and then index it."""
    magic, cpu, _, kind, count = struct.unpack_from("<5I", library)
    assert (magic, cpu, kind) == (0xFEEDFACF, 0x100000C, 6)
    commands, at = {}, 32
    for _ in range(count):
        tag, size = struct.unpack_from("<2I", library, at)
        commands[tag], at = library[at + 8 : at + size], at + size
    assert struct.unpack_from("<2I", commands[0x32]) == (1, 11 << 16)  # macOS 11

    # Apple silicon kills a process that maps a page whose hash differs from the signature's.
    signature = struct.unpack_from("<I", commands[0x1D])[0]
    directory = signature + struct.unpack_from(">I", library, signature + 16)[0]
    magic, hashes, pages, signed, page_bits = struct.unpack_from(
        ">I12xI8xII3xB", library, directory
    )
    assert (magic, signed, pages) == (0xFADE0C02, signature, -(-signature >> page_bits))
    for page in range(pages):
        expected = hashlib.sha256(library[:signed][page << page_bits : (page + 1) << page_bits])
        assert library[directory + hashes + 32 * page :][:32] == expected.digest()

    contents = binaries.read(MAC, library, "shared-library")
    assert set(contents.needed) == {"/usr/lib/libSystem.B.dylib", *others}
    return contents


def test_the_runtime_the_caller_and_a_thunk():
    exported = checked(linking.link_own(MAC, runtime.sources(MAC))).functions
    assert {f"host_{name}" for name in runtime._PROTOTYPES} <= set(exported)
    assert all(name.startswith("host_") for name in exported)
    assert checked(linking.link_own(MAC, [toolchain.PACKAGE / "call.cpp"])).functions == [
        "host_call"
    ]
    assert checked(linking.link_own(MAC, [write_thunk([], None)], "-fexceptions")).functions == [
        "thunk"
    ]


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.name)
def test_the_package_s_kernels_and_a_c_file(path, tmp_path):
    (tmp_path / "outer.h").write_text("enum { FROM_HEADER, FROM_DEFINE, FROM_OPTION };")
    settings = {"include_dirs": (str(tmp_path),), "defines": DEFINES.get(path.name, ())}
    code = compile_for_mac(path.read_text(), LANGUAGES[path.suffix], **settings)
    contents = checked(link(code))
    assert code.kernels
    for info in code.kernels:
        wanted = {info.extra.get("address") or info.symbol, info.extra.get("thunk", info.symbol)}
        assert wanted <= set(contents.functions)


def test_a_debug_kernel():
    code = compile_for_mac("kernel void f(global int* y) { y[9] = 1; }", "opencl-c", "debug")
    assert "snprintf" in binaries.read(MAC, code.data, "cpu-object").undefined
    assert code.kernels[0].symbol in checked(link(code)).functions


def test_c_with_the_library_variables_and_helper_functions():
    code = compile_for_mac("""
        #include <complex.h>
        #include <math.h>
        #include <stdio.h>
        #include <stdlib.h>
        int calls, table[4] = {1};
        const int fixed = 3;
        char *const names[] = {"a"};
        _Thread_local int mine;
        static void bye(void) { printf("%d\\n", calls + mine); }
        __attribute__((constructor)) static void hello(void) { atexit(bye); }
        __attribute__((visibility("hidden"))) int secret(void) { return 1; }
        double f(double x, _Float16 h, long long n, double complex z) {
            volatile char big[100000];
            big[n] = mine++;
            x += (__int128)n * n / calls;
            return sin(x) * cos(x) + pow(10, x) + h + cabs(1 / z);
        }""")
    for contents in (binaries.read(MAC, code.data, "cpu-object"), checked(link(code))):
        assert {name for name in contents.functions if "." not in name} == {"f"}
        assert set(contents.variables) == {"calls", "table"} and contents.stateful
    pure = compile_for_mac("float f(float x) { return x / 3; }")
    assert not binaries.read(MAC, pure.data, "cpu-object").stateful


@pytest.mark.parametrize("name", ["@rpath/libmodule.dylib", "build/libmodule.dylib"])
def test_a_library_named_with_l_is_found_for_the_loader(tmp_path, name):
    code = compile_for_mac("int g() { return 1; }")
    path = tmp_path / "libmodule.dylib"
    path.write_bytes(Zig().link(MAC.arch, [code.data], ["-install_name", name]))
    source = "int g(void); int f(void) { return g(); }"
    library = link(compile_for_mac(source, options=(f"-L{tmp_path}", "-lmodule")))
    contents = checked(library, name)
    assert library.count(name.encode()) == 1, "the loader would take the module for that library"
    assert MAC.neighbours.locate(contents, None, [str(tmp_path)]) == [str(path)]
    assert MAC.neighbours.locate(contents, str(tmp_path), []) == [str(path)]


def test_a_function_that_a_header_renames_can_be_found():
    code = compile_for_mac("#include <unistd.h>\nunsigned sleep(unsigned x) { return x; }")
    (info,) = code.kernels
    assert info.extra.get("address", info.symbol) in checked(link(code)).functions


def test_what_cannot_be_linked_is_refused_with_the_cause():
    with pytest.raises(anydev.ModuleError, match="the module uses absent,"):
        link(compile_for_mac("int absent(); __attribute__((destructor)) void f() { absent(); }"))
    with pytest.raises(anydev.UnsupportedError, match=r"C\+\+ runtime"):
        link(
            compile_for_mac(
                "#include <vector>\nvoid f(std::vector<int> *v) { v->push_back(1); }", "c++"
            )
        )
    plain = "#include <algorithm>\nint f(int *x) { return *std::max_element(x, x + 9); }"
    assert "_Z1fPi" in checked(link(compile_for_mac(plain, "c++"))).functions


def test_universal_and_truncated_files():
    library = link(compile_for_mac("int f(void) { return 1; }"))
    slices = [(0x1000007, 0, 64, 64, 6), (0x100000C, 0, 128, len(library), 6)]
    header = struct.pack(">12I", 0xCAFEBABE, 2, *slices[0], *slices[1])
    universal = header.ljust(128, b"\0") + library
    assert "f" in binaries.read(MAC, universal, "shared-library").functions
    for data in (library, universal):
        for length in (*range(0, len(data), 499), len(data) - 1):
            with pytest.raises(anydev.ModuleError):
                binaries.read(MAC, data[:length], "shared-library")


def test_its_thread_code_passes_the_runtime_s_tests_on_linux():
    here = Path(__file__).parent
    files = [here / "test_runtime.py", here / "test_modes.py"]
    done = python("-m", "pytest", "-q", "-p", "no:cacheprovider", *files, TEST_MACOS_THREADS="1")
    assert " passed" in done.stdout and "skipped" not in done.stdout
    script = """
        import backends.host.rig, anydev
        anydev.device("host").zeros(1, "int32")
        print(open("/proc/self/maps").read())"""
    assert ".dylib" in run_script(script, TEST_MACOS_THREADS="1")
