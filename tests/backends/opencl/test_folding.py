"""Specialising OpenCL C that a driver compiles.

Launches pass the fixed values anyway. So to see that they are folded in, these tests compile the
rewritten text as a source of its own, and launch it with other values.
"""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.folding import is_folded, passing_zeros
from support.scripts import run_script

import anydev
from anydev.plugin import Format, Source, Specialization, UnsupportedError
from anydev_clc import anydev_describe

FORMS = Path(__file__).with_name("folding.cl").read_text()
TYPES = Path(__file__).with_name("folding_types.cl").read_text()
EXHAUSTIVE = bool(os.environ.get("ANYDEV_TEST_EXHAUSTIVE"))
NVIDIA = pytest.param("opencl-nvidia", marks=pytest.mark.gpu)
EVERY = ["opencl-intel", "opencl-pocl", "sycl", NVIDIA]
SOME = EVERY if EXHAUSTIVE else ["opencl-intel", NVIDIA]
LATER = ("-cl-std=CL2.0",)
ITEMS = np.arange(64)


def rewritten(text, name, values, /, block=None, features=("fp64",), **settings):
    """The text with these values folded in. `values` has the bytes of each, by its name."""
    source = Source(language="opencl-c", data=text.encode(), **settings)
    format = Format(name="opencl-c", features=frozenset(features))
    (kernel,) = (info for info in anydev_describe(source, format).kernels if info.name == name)
    names = [each.name for each in kernel.parameters]
    fixed = tuple(sorted((names.index(key), bytes(data)) for key, data in values.items()))
    wanted = Specialization(kernel=kernel, values=fixed, block=block)
    described = anydev_describe(replace(source, specialization=wanted), format)
    assert [info.name for info in described.kernels] == [name]
    return described.data.decode()


def five(dtype="int32"):
    return {"n": np.array(5, dtype).tobytes()}


def run(kernel, *args, **shape):
    out = np.zeros(len(ITEMS), "int32")
    kernel(out, *args, size=len(out), **shape)
    return out


@pytest.mark.parametrize("target", SOME)
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("changes", 2 * (5 + ITEMS)),
        ("with_block", 20),
        ("with_hint", 5),
        ("with_pragmas", 5),
        ("in_branch", 5),
        ("scaled_caller", 18),
        ("unlike", 14),
        ("argument_long", 5),
        ("crossed", 105),
    ],
)
def test_a_kernel_folds_however_it_is_written(target, name, expected):
    text = rewritten(FORMS, name, five("int64" if "long" in name else "int32"), (4, 1, 1))
    kernel = anydev.device(target).compile(text, options=["-Werror"])[name]
    assert (run(kernel, 77) == expected).all()
    with pytest.raises(anydev.LaunchError):
        run(kernel, 77, block=8)


@pytest.mark.parametrize("target", SOME)
def test_lines_keep_their_numbers(target):
    dev = anydev.device(target)
    folded = dev.compile(rewritten(FORMS, "plain", five()))["plain"]
    assert (run(folded, 77) == run(dev.compile(FORMS)["plain"], 5)).all()


@pytest.mark.parametrize("target", ["opencl-pocl", *SOME[:1], NVIDIA])
def test_groups_keep_their_own_local_memory(target):
    text = rewritten(FORMS, "in_local_memory", five(), (4, 1, 1))
    out = np.zeros(1 << 18, "int32")
    anydev.device(target).compile(text)["in_local_memory"](out, 77, size=len(out))
    assert (out == 5 * (np.arange(len(out)) ^ 3)).all()


@pytest.mark.parametrize("target", EVERY)
def test_values_are_exact_to_the_bit(target):
    dev = anydev.device(target)
    values = {
        "c": b'"',
        "big": b"??/\\\n\0\xff\x80",
        "zero": np.float32(-0.0).tobytes(),
        "quiet": b"\x01\x02\xa3\xff",  # a signalling NaN
        "d": b"\x01\x02\x03\x04\x05\x06\xf7\x7f",
        "h": b"\x01\x7d",
        "three": bytes(range(1, 17)),
        "eight": bytes(range(240, 256)),
        "mode": np.int32(1 << 20).tobytes(),
        "s": bytes(range(100, 124)),
        "u": bytes(range(50, 58)),
    }
    kernel = dev.compile(rewritten(TYPES, "bytes", values, features=dev.features))["bytes"]
    out = np.zeros((len(values), 32), "uint8")
    kernel(out, *(np.zeros((), each.dtype)[()] for each in kernel.signature[1:]), size=1)
    found = {name: bytes(row[: len(values[name])]) for name, row in zip(values, out, strict=True)}
    assert found == values


@pytest.mark.parametrize("target", SOME)
def test_a_kernel_in_a_header_folds(target, tmp_path):
    folder = tmp_path / "odd {name} é"
    folder.mkdir()
    (folder / "once.h").write_text("#pragma once\nint add(int a, int b) { return a + b; }")
    (folder / "a {.h").write_bytes(
        b'\xef\xbb\xbf#include "once.h" // caf\xe9\r\n#define K \\\r\n NAME\r\n'
        b"kernel void K(global int* out, int n)\r\n{ out[get_global_id(0)] = add(n, __LINE__); }"
    )
    include = f'#include "{folder.name}/a {{.h"\n'
    source = f"#define NAME first\n{include}#undef NAME\n#define NAME second\n{include}"
    text = rewritten(source, "second", five(), include_dirs=(str(tmp_path),), name='a "b"\n.cl')
    module = anydev.device(target).compile(text)
    assert (run(module["first"], 77)[0], run(module["second"], 77)[0]) == (82, 10)


def test_a_header_that_cannot_be_copied_exactly_is_refused(tmp_path):
    header = "kernel void k(global int* out, int n) { *out = n + sizeof(__FILE__); }"
    (tmp_path / "named.h").write_text(header)
    with pytest.raises(UnsupportedError, match="change when copied"):
        rewritten('#include "named.h"\n', "k", five(), include_dirs=(str(tmp_path),))


def test_a_body_that_becomes_a_string_is_refused():
    source = """
        #define SHOWN(body) constant char text[] = #body; kernel void k(global int* out, int n) body
        SHOWN({ *out = text[n]; })
    """
    with pytest.raises(UnsupportedError, match="makes a string"):
        rewritten(source, "k", five())


# Every driver here has this extension, and our clang is not told of it.
BY_THE_DRIVER = "#ifdef cl_khr_3d_image_writes\n{}\n#else\n{}\n#endif\n"


@pytest.mark.parametrize("target", SOME)
def test_an_edit_in_a_kernel_that_only_the_driver_calls_changes_nothing(target):
    source = "#define MAKE(name) kernel void name(global int* out, int n) { *out = n; }\n"
    source += BY_THE_DRIVER.format(
        "MAKE(j) kernel void k(global int* out, int n) { j(out, n + 1); }", "MAKE(k)"
    )
    assert run(anydev.device(target).compile(rewritten(source, "k", five()))["k"], 5)[0] == 6


@pytest.mark.parametrize("target", ["opencl-intel", "sycl"])
def test_parameters_that_the_driver_has_in_another_order_are_not_folded(target):
    kernel = anydev.device(target).compile("""
        #ifdef __SPIR__
        #define PAIR int b, int a
        #else
        #define PAIR int a, int b
        #endif
        kernel void k(global int* out, PAIR) { *out = 10 * a + b; }
    """)["k"]
    special = kernel.specialize({"a": 1})
    assert not is_folded(special)
    assert run(special, 2)[0] == run(kernel, 1, 2)[0] == 21


def test_a_builtin_that_only_the_driver_has_does_not_stop_folding():
    kernel = anydev.device("opencl-intel").compile("""
        kernel void k(global int* out, int n) {
            out[get_global_id(0)] = intel_sub_group_shuffle(n, 0);
        }
    """)["k"]
    assert (run(passing_zeros(kernel.specialize({"n": 5}))) == 5).all()


@pytest.mark.parametrize("target", SOME)
def test_the_local_size_is_a_constant(target):
    source = """
        int size(int axis) { return get_local_size(axis); }
        kernel void k(global int* out) { for (int i = 0; i < 4; i++) out[i] = size(i); }
        kernel void other(global int* out) { *out = size(0); }
    """
    module, out = (
        anydev.device(target).compile(rewritten(source, "k", {}, (4, 3, 2))),
        np.zeros(4, "int32"),
    )
    module["k"](out, size=(4, 3, 2), block=(4, 3, 2))
    assert out.tolist() == [4, 3, 2, 1]
    assert run(module["other"], block=1)[0] == 4


def test_a_source_may_have_its_own_local_size():
    source = """
        #ifndef get_local_size
        #define get_local_size(axis) 7
        #endif
        kernel void k(global int* out) { *out = get_local_size(0); }
    """
    special = anydev.device("opencl-intel").compile(source)["k"].specialize({}, block=4)
    assert is_folded(special)
    assert run(special)[0] == 7


@pytest.mark.parametrize("target", EVERY if EXHAUSTIVE else ["opencl-pocl", NVIDIA])
def test_the_backends_fold_also_from_the_cache(target, tmp_path):
    script = f"""
        import numpy as np, anydev
        from support.folding import passing_zeros
        module = anydev.device({target!r}).compile('''
            kernel void other(global int* out) {{ *out = 1; }}
            kernel void k(global int* out, int n) {{ *out = n; }}''')
        out = np.zeros(1, "int32")
        passing_zeros(module["k"].specialize({{"n": 5}}, block=1))(out, size=1)
        print(out[0], anydev.cache.stats().compiles)
    """
    printed = [run_script(script, ANYDEV_CACHE_DIR=tmp_path).split() for _ in range(2)]
    assert printed == [["5", "2"], ["5", "0"]]


VARIABLES = """
    #ifndef __GUARD_H__
    #define __GUARD_H__
    global int count, table[2] = {1, 2}, hidden;
    global int* constant pointer = &hidden;
    #endif
    #ifdef DEBUG
    #endif
    int next(void) { static global int calls; return calls++; }
    kernel void counts(global int* out, int n) { count += n; }
    kernel void reads(global int* out, int n) { *out = count + n; }
    kernel void calls(global int* out, int n) { *out = next() + n; }
    kernel void follows(global int* out, int n) { *out = (*pointer)++ + n; }
    kernel void looks_up(global int* out, int n) { *out = table[n & 1] + n; }
"""


@pytest.mark.parametrize(
    ("name", "shared"), [("reads", "count"), ("calls", "next.calls"), ("follows", "hidden")]
)
def test_a_kernel_that_shares_a_variable_is_refused(name, shared):
    with pytest.raises(UnsupportedError, match=f"shares {shared} with"):
        rewritten(VARIABLES, name, five(), options=LATER)


def test_a_kernel_that_shares_none_folds():
    text = rewritten(VARIABLES, "looks_up", five(), options=LATER)
    assert run(anydev.device("opencl-intel").compile(text, options=LATER)["looks_up"], 0)[0] == 7


@pytest.mark.parametrize("macro", ["__NV_CL_C_VERSION", "FP_FAST_FMA"])
def test_a_variable_may_hide_in_a_branch_of_the_driver(macro):
    source = f"#define FAST {macro}\n#if 0 /*\n*/ || FAST\nint more;\n#endif\n{VARIABLES}"
    with pytest.raises(UnsupportedError, match=f"tests {macro}"):
        rewritten(source, "looks_up", five(), options=LATER)
