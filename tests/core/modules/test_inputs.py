import codecs
import os
import threading

import numpy as np
import pytest

import anydev
from anydev.modules import formats, inputs

TEXT = "# café\na 4\nb 8\n"
SAVED = {
    "bom": codecs.BOM_UTF8 + TEXT.encode(),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "crcrlf": TEXT.replace("\n", "\r\r\n").encode(),
    "no final newline": TEXT.rstrip().encode(),
    "latin-1": TEXT.encode("latin-1"),
    "utf-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big": codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    "utf-16 unmarked": TEXT.encode("utf-16-le"),
    "utf-32": TEXT.encode("utf-32"),
    "C string": TEXT.encode() + b"\0",
    "DOS": TEXT.encode() + b"\x1a",
}


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_text_as_people_save_it(dev, backend, tmp_path, data):
    path = tmp_path / "mon café.TOY"
    path.write_bytes(data)
    assert dev.load(path).kernels == ("a", "b")
    source = backend.loads[-1].source
    assert (source.text, source.name, source.include_dirs) == (TEXT, str(path), (str(tmp_path),))
    dev.compile("\ufeff" + TEXT.replace("\n", "\r\n"), "toy")
    dev.compile(bytearray(data), "toy")
    assert anydev.cache.stats().memory_hits == 1


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16", "utf-32-be"])
def test_a_literal_has_one_value_in_every_encoding(host, encoding):
    source = "int code(void) { return L'é'; }".encode(encoding)
    assert host.compile(source, "c")["code"]() == ord("é")


def test_line_numbers_survive(host, tmp_path):
    path = tmp_path / "é k.cl"
    path.write_text("// é\r\nkernel void k(global int* y) {\r\n  *y = missing;\r\n}", "utf-16")
    with pytest.raises(anydev.CompileError) as caught:
        host.load(path)
    assert "é k.cl:3:" in caught.value.log


def test_keywords_reach_the_backend_in_one_form(dev, backend, tmp_path):
    defines = {"S": '"a b"', "B": True, "N": np.int8(-3), "F": 0.1, "BARE": None, "E": ""}
    dev.compile(
        "a", "toy", defines=defines, include_dirs=tmp_path, options="-w -I'a b'", names="f<int>"
    )
    source = backend.loads[-1].source
    assert dict(source.defines) == {**defines, "B": "1", "N": "-3", "F": "0.1", "BARE": "1"}
    assert source.include_dirs == (str(tmp_path),)
    assert (source.options, source.names) == (("-w", "-Ia b"), ("f<int>",))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"source": 7}, "not int"),
        ({"source": __file__}, r"use load\(\)"),
        ({"language": "cubin"}, "binary format"),
        ({"language": None}, "language must be"),
        ({"defines": ["N=1"]}, "must be a dict"),
        ({"defines": {"N=1": 1}}, "identifier"),
        ({"defines": {"N": "1\n#error"}}, "one line"),
        ({"defines": {"N": "1\\"}}, "backslash"),
        ({"defines": {"N": float("nan")}}, "finite"),
        ({"defines": {"N": [1]}}, "macro N"),
        ({"options": "-I'open"}, "cannot split"),
        ({"options": [3]}, "options must"),
        ({"include_dirs": ["a\0"]}, "include_dirs must"),
        ({"names": 3}, "names must"),
        ({"optimize": "no"}, "True or False"),
        ({"signatures": "int n"}, "signatures must"),
    ],
)
def test_bad_arguments(dev, keywords, message):
    with pytest.raises(anydev.ArgumentError, match=message):
        dev.compile(**{"source": "a", "language": "toy", **keywords})


ELF = b"\x7fELF\2\1" + bytes(10)


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("k.cl", b"x", "opencl-c"),
        ("K.CU", b"x", "cuda"),
        ("k.cc", b"x", "c++"),
        ("k.cpp", b"#include <sycl/sycl.hpp>", "sycl"),
        ("k.comp", b"x", "glsl"),
        ("k.bc", b"BC\xc0\xde\0\r\n", "llvm-ir"),
        ("libk.so.1.2", b"\0", "shared-library"),
        ("k.o", ELF + b"\2\0\xbe\0", "cubin"),
        ("k", ELF + b"\1\0\x3e\0", "cpu-object"),
        ("k", ELF + b"\3\0\x3e\0", "shared-library"),
        ("k", b"\xcf\xfa\xed\xfe" + bytes(8) + b"\6\0\0\0", "shared-library"),
        ("k", b"\x50\xed\x55\xba", "fatbin"),
        ("k", b"\3\2\x23\7", "spirv"),
        ("k.txt", b"// not __global__\n__kernel void k() {}", "opencl-c"),
        ("k", b"__global__ void kernel(int) {}", "cuda"),
        ("k", b".version 8.0\n.target sm_80\n\0", "ptx"),
        ("k", b"define i32 @f() {", "llvm-ir"),
        ("k", b"@compute @workgroup_size(1) fn k() {}", "wgsl"),
        ("k", b"#version 450", "glsl"),
        ("k", b"int f();", inputs.UNKNOWN),
    ],
)
def test_format_by_suffix_or_content(tmp_path, name, data, expected):
    (tmp_path / name).write_bytes(data)
    found = inputs.for_load(tmp_path / name, None, inputs.settings(), ())
    assert inputs.format_of(found) == expected
    if formats.by_magic(data):
        assert found.data == data


@pytest.mark.parametrize("spelling", ["OpenCL C", "opencl_c", "opencl", "cl", ".cl"])
def test_other_spellings_of_a_language(spelling):
    assert formats.canonical(spelling) == "opencl-c"


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("k.cl", b"", "k.cl is empty"),
        ("k.cl", b"\xef\xbb\xbf \r\n", "k.cl is empty"),
        ("k.so", b"", "k.so is empty"),
        ("k.cl", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "should be opencl-c text"),
        ("k.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "cannot tell what .*k.png holds"),
        ("k.spv", b"\3\2\x23\7", "holds spirv, which host cannot load; it takes .*opencl-c"),
        ("k.o", b"just text", "cannot load .*k.o"),
        ("k.anydev", b"just text", "not a bundle"),
    ],
)
def test_the_wrong_file(host, tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(anydev.ModuleError, match=message):
        host.load(tmp_path / name)


def test_other_mistakes(host, tmp_path):
    with pytest.raises(anydev.ModuleError, match="No such file"):
        host.load(tmp_path / "absent.cl")
    with pytest.raises(anydev.ModuleError, match="directory"):
        host.load(tmp_path)
    with pytest.raises(anydev.ArgumentError, match=r"use compile\(\)"):
        host.load("kernel void k() {}")
    with pytest.raises(anydev.ModuleError, match="as cubin, but it holds spirv"):
        host.load(b"\3\2\x23\7", "cubin")
    with pytest.raises(anydev.UnsupportedError, match=r"cannot compile 'cobol'.*opencl-c"):
        host.compile("x", "cobol")
    with pytest.raises(anydev.ArgumentError, match="already built"):
        host.load(b"\3\2\x23\7", defines={"N": 1})


@pytest.mark.parametrize(("name", "limit"), [("k.cl", 64), ("k.so", 512), ("k.anydev", 512)])
def test_size_limits(host, tmp_path, name, limit):
    (tmp_path / name).touch()
    os.truncate(tmp_path / name, (limit << 20) + 1)
    with pytest.raises(anydev.ModuleError, match=f"limit .* is {limit} MiB"):
        host.load(tmp_path / name)


def test_a_pipe_is_read_to_its_end(dev, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    writer = threading.Thread(target=pipe.write_text, args=("#\n" * 100_000 + "last",))
    writer.start()
    assert dev.load(pipe, "toy").kernels == ("last",)
    writer.join()
