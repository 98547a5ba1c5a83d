import os

import numpy as np
import pytest
from support import toy

import anydev


def compiles():
    return anydev.cache.stats().compiles


@pytest.mark.parametrize(
    "change",
    [
        {"defines": {"N": 2}},
        {"options": "-O1"},
        {"include_dirs": ["somewhere"]},
        {"names": ["f<int>"]},
        {"optimize": False},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_changed_keyword_misses(dev, change):
    for keywords in ({}, change, change, {}):
        dev.compile("a", "toy", **{"defines": {"N": 1}, **keywords})
    assert compiles() == 2


@pytest.mark.parametrize("change", [{"name": "Toy II"}, {"driver": "2"}, {"features": ["avx2"]}])
def test_another_device_or_driver_misses(plug, change):
    for keywords in ({}, change, {}):
        plug(toy.Backend(**keywords), "toy")
        anydev.device("toy").compile("a", "toy")
    assert compiles() == 2


def test_another_compiler_version_misses(dev, shout):
    dev.compile("A", "shout")
    shout.version = "2"
    dev.compile("A", "shout")
    assert compiles() == 2


def test_a_cached_binary_that_the_driver_refuses_is_rebuilt(dev, backend, forget):
    dev.compile("a 4", "toy")
    backend.magic = b"\0new"
    assert dev.compile("a 4", "toy").binary == b"\0newa 4\n"
    forget()
    dev.compile("a 4", "toy")
    assert dict(anydev.cache.stats()) == {"memory_hits": 0, "disk_hits": 1, "compiles": 2}


@pytest.mark.parametrize(
    ("line", "keywords"),
    [
        ('#include "sub/x_y.h"', {}),
        ("#include <sub/x_y.h>", {}),
        ('#  /* why */ include\\\n"sub/x_y.h"', {}),
        ('#include "outer.h"', {}),
        ('#if __has_include("sub/x_y.h")', {}),
        ('#define H "sub/x_y.h"\n#include H', {}),
        ("#include H", {"defines": {"H": '"outer.h"'}}),
        ("#include STRING(outer.h)", {}),
        ('#include "x_y.h"', {"options": ["-I", "top/sub"]}),
        ('#include "x_y.h"', {"options": ["--include-path=top/sub"]}),
        ("#", {"options": "-include outer.h"}),
    ],
)
def test_headers_that_a_driver_never_reports(dev, tmp_path, monkeypatch, line, keywords):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "top/sub").mkdir(parents=True)
    (tmp_path / "top/outer.h").write_text('#include "sub/middle.h"', "utf-16")
    (tmp_path / "top/sub/middle.h").write_text('#include "x_y.h"\n#include "../outer.h"')
    header = tmp_path / "top/sub/x_y.h"
    counts = []
    for content in (None, None, "1", "1", "2"):
        if content:
            header.write_text(content)
            os.utime(header, (0, 0))  # neither its size nor its time gives it away
        dev.compile(line, "toy", include_dirs="top", **keywords)
        counts.append(compiles())
    assert counts == [1, 1, 2, 2, 3]


def test_files_that_only_the_compiler_knows_of(dev, shout, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir()
    second.mkdir()
    for folder, name in ((second, "old"), (second, "new"), (first, "shadow")):
        (folder / "part").write_text(name)
        os.utime(folder / "part", (0, 0))
        for _ in range(2):
            assert dev.compile("USE part", "shout", include_dirs=[first, second]).kernels == (name,)
    assert compiles() == 3


def test_a_header_edited_during_the_compile_is_not_cached(dev, shout, tmp_path):
    header = tmp_path / "h"
    header.write_text("1")
    shout.meanwhile = lambda: header.write_text("2")
    dev.compile('#include "h"', "shout", include_dirs=tmp_path)
    header.write_text("1")
    dev.compile('#include "h"', "shout", include_dirs=tmp_path)
    assert compiles() == 2


@pytest.mark.parametrize("target", ["host", "opencl-pocl"])
def test_real_compilers_see_nested_and_shadowing_headers(target, tmp_path):
    dev = anydev.device(target)
    home, library = tmp_path / "mes noyaux", tmp_path / "bibliothèque"
    home.mkdir()
    library.mkdir()
    path = home / "k.cl"
    path.write_text('#include "outer.h"\nkernel void k(global int* y) { *y = VALUE; }')
    (library / "outer.h").write_text('#include "inner.h"')
    y = np.zeros(1, "int32")
    for value, header in enumerate([library / "inner.h", library / "inner.h", home / "outer.h"], 1):
        header.write_text(f"#define VALUE {value}")
        dev.load(path, include_dirs=[library])["k"](y, size=1)
        assert y[0] == value
