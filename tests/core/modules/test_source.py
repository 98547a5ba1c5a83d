"""What a module tells of its source: the text, and its parameters' qualifiers."""

import pickle

import numpy as np
import pytest

import anydev
from anydev.modules import serialization

KERNEL = "kernel void k(global int* p) { *p = N; }\n"


@pytest.mark.parametrize("target", ["host", "opencl-pocl"])
def test_the_source_needs_no_other_file(tmp_path, target):
    dev = anydev.device(target)
    (outer := tmp_path / "outer.h").write_text('// #include "outer.h"\n#include <inner.h>\n')
    (inner := tmp_path / "inner.h").write_text("#pragma once\nenum { N = BASE + 1 };\n")
    (file := tmp_path / "k.cl").write_text(f'#include "outer.h"\n#include "inner.h"\n{KERNEL}')
    module = dev.load(file, defines={"BASE": 4})
    text = module.source
    outer.unlink(), inner.unlink()
    assert module.source == text
    dev.compile(text, defines={"BASE": 4})["k"](out := np.zeros(1, "i4"), size=1)
    assert out == 5


def test_plain_text_is_as_given_and_a_binary_has_none(host):
    module = host.compile(KERNEL, defines={"N": 1})
    assert module.source == KERNEL
    assert host.load(module.binary).source is None


@pytest.mark.parametrize(
    "change", [lambda it: it.write_text("#define N 2"), lambda it: it.unlink()]
)
def test_a_changed_header_is_an_error(host, tmp_path, change):
    (header := tmp_path / "n.h").write_text("#define N 1")
    module = host.compile(f'#include "n.h"\n{KERNEL}', include_dirs=[tmp_path])
    change(header)
    with pytest.raises(anydev.ModuleError, match="has changed"):
        _ = module.source


@pytest.mark.parametrize(
    ("start", "reason"),
    [
        ('#define NAME "n.h"\n#include NAME', "includes the macro NAME"),
        ('#if __has_include("n.h")\n#define N 1\n#endif', "cannot copy"),
        ('#/**/include "n.h"', "cannot copy"),
        ('#include "n.h"\n#include "unit.h"', "unit of its own"),
    ],
)
def test_what_cannot_be_copied_exactly_is_an_error(host, tmp_path, start, reason):
    (tmp_path / "n.h").write_text("#define N 1")
    (tmp_path / "unit.h").write_text("#pragma anydev unit")
    module = host.compile(f"{start}\n{KERNEL}", include_dirs=[tmp_path])
    with pytest.raises(anydev.ModuleError, match=reason):
        _ = module.source


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("c", "#include <stddef.h>\nsize_t f(void) { return 1; }\n"),
        ("cuda", "#include <cuda_fp16.h>\n__global__ void f(__half* p) { *p = 1.0f; }\n"),
    ],
)
def test_the_compilers_own_headers_stay(host, tmp_path, monkeypatch, language, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stddef.h").write_text("#error the compiler does not look here")
    assert host.compile(text, language).source == text


QUALIFIED = """kernel void k(
    global const int* restrict a, volatile local int* b, volatile global int* restrict c, int d,
    image2d_t e, write_only image2d_t f, read_write image2d_t g) {}"""
QUALIFIERS = [
    ("restrict",), ("volatile",), ("volatile", "restrict"), (), ("read_only",), ("write_only",),
    ("read_write",),
]  # fmt: skip


@pytest.mark.parametrize("target", ["host", "opencl-pocl"])
def test_qualifiers(target):
    for _ in range(2):  # the second comes from the cache
        module = anydev.device(target).compile(QUALIFIED, options="-cl-std=CL3.0")
        assert [each.qualifiers for each in module["k"].signature] == QUALIFIERS
        module.unload()


def test_older_records_have_no_qualifiers(host):
    parameter = host.compile(QUALIFIED, options="-cl-std=CL3.0")["k"].signature[0]
    record = serialization._write_typed(parameter)
    del record["qualifiers"]
    older = serialization._read_parameter(record)
    vars(older).pop("qualifiers")
    unpickled = pickle.loads(pickle.dumps(older))
    assert (unpickled.qualifiers, unpickled) == ((), parameter)
