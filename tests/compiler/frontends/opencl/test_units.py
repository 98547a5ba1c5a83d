"""Separate compilation: translation units, their linking, and `-fsyntax-only`."""

import json
import pickle
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import anydev
from anydev.plugin import Format, Source
from anydev_clc import anydev_compile

LINKING = ["host", "host-debug", "vulkan", pytest.param("cuda", marks=pytest.mark.gpu)]
DRIVERS = ["opencl-pocl", "opencl-intel", "sycl-cpu"]


def join(*units):
    """Make one source of texts, or of pairs of options and text."""
    pairs = (("", unit) if isinstance(unit, str) else unit for unit in units)
    return "".join(f"#pragma anydev unit {json.dumps(line)}\n{text}\n" for line, text in pairs)


PROGRAM = join(
    (
        "-DN=1 '-DTYPE=unsigned int'",
        """typedef struct { TYPE a; } own;
        typedef struct { int a; float b; } pair;
        static constant int table[2] = {7, 8};
        extern constant int shared_table[];
        static int hidden(void) { return N; }
        inline int small(void) { return 10 * N; }
        pair swap(pair p);
        kernel void second(global int* out, int at);
        kernel void first(global int* out, own o) {
            local int scratch[2];
            scratch[0] = hidden() + small() + table[o.a];
            barrier(CLK_LOCAL_MEM_FENCE);
            out[0] = scratch[0];
            out[1] = shared_table[o.a] + swap((pair){2, 5.0f}).a;
            second(out, 2);
        }""",
    ),
    (
        "-DN=2",
        """typedef struct { char tag; int a; } own;
        typedef struct { int a; float b; } other_name;
        static constant int table[2] = {70, 80};
        static int hidden(void) { return N; }
        inline int small(void) { return 10 * N; }
        static int first(int at) { return table[at % 2]; }
        other_name swap(other_name p) { return (other_name){p.b, p.a}; }
        kernel void third(global int* out, own o) { out[3] = o.tag + max(o.a, 0); }
        kernel void second(global int* out, int at) { out[at] = hidden() + small() + first(at); }
        """,
    ),
    "constant int shared_table[2] = {100, 200};",
)
USER = "int f(int); kernel void k(global int* p) { *p = f(*p); }"


@pytest.mark.parametrize("target", LINKING)
def test_units_keep_their_own_names_and_share_the_rest(target):
    module = anydev.device(target).compile(PROGRAM)
    assert module.kernels == ("first", "third", "second")
    assert module["third"].signature[1].dtype.names == ("tag", "a")
    for first, args in (module["first"], [(1,)]), (module["first"].specialize({"o": (1,)}), []):
        first(out := np.zeros(4, "i4"), *args, size=1, block=1)
        module["third"](out, (1, 2), size=1)
        assert out.tolist() == [19, 205, 92, 3]
    assert pickle.loads(pickle.dumps(module)).source == PROGRAM


def test_units_become_ptx(tmp_path):
    source = Source(language="opencl-c", data=PROGRAM.encode())
    code = anydev_compile(source, Format(name="ptx-2", arch="sm_80"))
    assert [info.name for info in code.kernels] == ["first", "third", "second"]
    assert b".extern .func" not in code.data
    if ptxas := shutil.which("ptxas"):
        (tmp_path / "code.ptx").write_bytes(code.data)
        subprocess.run([ptxas, "-arch=sm_80", "code.ptx"], cwd=tmp_path, check=True)
    checked = replace(source, options=("-fsyntax-only",))
    assert anydev_compile(checked, Format(name="ptx-2", arch="sm_80")).kernels == ()


@pytest.mark.parametrize("target", ["host", "host-debug"])
def test_units_may_differ_in_version_and_share_variables(target):
    module = anydev.device(target).compile(
        join(
            "int f(int* p); kernel void k(global int* p) { int x = 4; *p = f(&x) + abs(-1); }",
            ("-cl-std=CL2.0", "static int n = 1; int g(void) { return n++; }"),
            (
                "-cl-std=CL3.0",
                "int n = 9; int g(void); int f(int* p) { return ctz(*p) + g() + n++; }",
            ),
        )
    )
    module["k"](out := np.zeros(1, "i4"), size=1)
    assert (out, module.globals["n"].numpy(), len(module.globals)) == (13, 10, 2)


@pytest.mark.parametrize(
    ("units", "reason"),
    [
        ([USER, ""], "No definition of f"),
        ([USER, "static int f(int x) { return x; }"], "No definition of f"),
        ([USER, *["int f(int x) { return x; }"] * 2], "f is defined in both unit 2 and unit 3"),
        (["kernel void k() {}"] * 2, "k is defined in both"),
        (["constant int c = 1;"] * 2, "c is defined in both"),
        (["extern constant int c; kernel void k(global int* p) { *p = c; }", ""], "never defined"),
        ([USER, "constant int f = 1;"], "declare f differently"),
        ([USER, "int f(float x) { return x; }"], "declares f otherwise"),
        ([USER, "long f(int x) { return x; }"], "declares f otherwise"),
        ([USER, "int g(int); int f(int x) { return g(x); }",
          "int f(int); int g(int x) { return f(x) + 1; }"], "(?i)recurs"),
        (["#define A 1", "\nconstant int a = A;"], "(?s)In unit 2: .*<source>:2:"),
        (["/* open", "*/"], "unterminated"),
        (["", ("-bogus", "")], "Unknown OpenCL C option"),
        (["", ("'open", "")], "one JSON string"),
        (["", ("-fsyntax-only", "")], "all units"),
    ],
)  # fmt: skip
def test_refused_programs(units, reason):
    with pytest.raises(anydev.CompileError, match=reason):
        anydev.device("host").compile(join(*units))


def test_a_fault_names_the_line_within_its_unit():
    source = join(
        "void put(global int* p);\nkernel void k(global int* p) { put(p); }",
        "\n\nvoid put(global int* p) { p[1] = 0; }",
    )
    with pytest.raises(anydev.LaunchError, match="<source>:3"):
        anydev.device("host-debug").compile(source)["k"](np.zeros(1, "i4"), size=1)


def test_one_units_fast_math_leaves_the_others_exact():
    fast = "int f(float); kernel void k(global float* p) { *p = f(*p) + __FAST_RELAXED_MATH__; }"
    source = join(("-cl-fast-relaxed-math", fast), "int f(float x) { return isnan(x); }")
    anydev.device("host").compile(source)["k"](x := np.float32([np.nan]), size=1)
    assert x == 2


@pytest.mark.parametrize("target", ["host", "vulkan", *DRIVERS])
def test_a_single_unit_works_everywhere(target):
    text = "kernel void k(global int* p, int n) { *p = A + B + n + __LINE__; }"
    source = "// A comment is no unit.\n" + join(("-DA=10", text))
    module = anydev.device(target).compile(source, options="-DB=100")
    module["k"].specialize({"n": 1000})(out := np.zeros(1, "i4"), size=1)
    assert (out, module.source) == (1111, source)


@pytest.mark.parametrize("target", DRIVERS)
def test_drivers_refuse_several_units(target):
    with pytest.raises(anydev.UnsupportedError, match="2 translation units"):
        anydev.device(target).compile(USER + "\n" + join("int f(int x) { return x; }"))


@pytest.mark.parametrize("target", [*LINKING, *DRIVERS])
def test_syntax_only(target):
    dev, text = anydev.device(target), f"#warning look\nextern constant int c;\n{USER}\n"
    for source, options in (text, "-fsyntax-only"), (join(("-fsyntax-only", text)), ""):
        for _ in range(2):  # the second comes from the cache
            module = dev.compile(source, options=options)
            assert (module.kernels, module.source) == ((), source)
            assert "look" in module.log
            module.unload()
    with pytest.raises(anydev.CompileError, match="undeclared identifier 'y'"):
        dev.compile("int f(void) { return y; }", options="-fsyntax-only")


def test_each_unit_has_its_own_headers(tmp_path):
    dev, units = anydev.device("host"), []
    for name, text in ("a", "int f(int x) { return N; }"), ("b", USER.replace("*p);", "0) + N;")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "n.h").write_text(f"#pragma once\n#define N {len(units) + 1}\n")
        units.append((f"-I '{tmp_path}' -I '{tmp_path / name}'", f'#include "n.h"\n{text}'))

    def result(source):
        dev.compile(source)["k"](out := np.zeros(1, "i4"), size=1)
        return out

    whole = dev.compile(join(*units)).source
    assert result(join(*units)) == 3
    (tmp_path / "n.h").write_text("#define N 5\n")
    assert (result(join(*units)), result(whole)) == (10, 3)
