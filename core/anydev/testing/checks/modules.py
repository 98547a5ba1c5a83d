"""Checks that modules are compiled, cached, inspected and unloaded."""

from __future__ import annotations

import codecs
import gc
import tempfile
from pathlib import Path

import anydev
from anydev.testing.expect import Unsupported, assume, raises, same
from anydev.testing.manifest import KERNELS
from anydev.testing.rig import Rig
from anydev.testing.spy import Spy


def _as_saved_on_windows(text: str) -> bytes:
    return codecs.BOM_UTF8 + text.rstrip().replace("\n", "\r\n").encode()


def check_unknown_kernel(rig: Rig) -> None:
    module = rig.module_of("saxpy")
    with raises(anydev.ModuleError, "absent", *module.kernels):
        module["absent"]


def check_second_compile_hits_the_cache(rig: Rig) -> None:
    rig.kernel("saxpy")
    before = anydev.cache.stats().compiles
    rig.confirm_usable(rig.recompile("saxpy")["saxpy"])
    assert anydev.cache.stats().compiles == before


def check_source_file(rig: Rig) -> None:
    source = rig.file_of("saxpy")
    with tempfile.TemporaryDirectory(prefix="anydev é ") as folder:
        path = Path(folder, f"my kernels{source.suffix}")
        path.write_bytes(_as_saved_on_windows(source.read_text(encoding="utf-8")))
        rig.confirm_usable(rig.dev.load(path, rig.manifest.language)["saxpy"])


def check_compile_error(rig: Rig) -> None:
    with raises(anydev.CompileError):
        rig.dev.compile("this is no { kernel in ( any language", rig.manifest.language)
    with raises(anydev.Error, "cobol"):
        rig.dev.compile("STOP RUN.", "cobol")
    rig.confirm_usable()


def check_log_names_file_and_line(rig: Rig) -> None:
    rig.need("opencl_c")
    with tempfile.TemporaryDirectory(prefix="anydev é ") as folder:
        path = Path(folder, "wrong one.cl")
        path.write_bytes(_as_saved_on_windows("kernel void k(global int* p) {\n\n*p = absent;\n}"))
        try:
            rig.dev.load(path)
        except anydev.CompileError as error:
            assert "wrong one.cl:3" in error.log and "absent" in error.log, error.log
        else:
            raise AssertionError("an undeclared name compiled")


def check_log_that_is_not_utf8(rig: Rig) -> None:
    rig.need("opencl_c")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "old.h").write_bytes(b"#error refused caf\xe9 \xff\n")
        with raises(anydev.CompileError, "refused"):
            rig.dev.compile('#include "old.h"', include_dirs=[folder])


def check_changes_miss_the_cache(rig: Rig) -> None:
    rig.need("opencl_c")
    source, out = (KERNELS / "configured.cl").read_text("utf-8"), rig.dev.zeros(4, "int32")
    with tempfile.TemporaryDirectory(prefix="anydev é ") as folder:
        Path(folder, "outer.h").write_bytes(_as_saved_on_windows('#include "inner.h"'))
        for header, define, option in ((1, 2, 3), (4, 2, 3), (4, 5, 3), (4, 5, 6)):
            Path(folder, "inner.h").write_text(f"#define FROM_HEADER {header}")
            module = rig.dev.compile(
                source,
                defines={"FROM_DEFINE": f"({define} + 0)"},
                include_dirs=[folder],
                options=[f"-DFROM_OPTION={option}"],
            )
            module["configured"](out, size=1)
            same(out, [header, define, option, 7])


def check_binary(rig: Rig) -> None:
    rig.need("opencl_c")
    binary = rig.module_of("saxpy").binary
    signatures = {"saxpy": "float* y, const float* x, float a, int n"}
    try:
        module = rig.dev.load(binary, signatures=signatures)
    except anydev.UnsupportedError as error:
        raise Unsupported(str(error)) from error
    rig.confirm_usable(module["saxpy"])


def check_bad_binaries(rig: Rig) -> None:
    for data in (b"", b"\x7fELF", b"\x00\xff" + rig.rng.bytes(500)):
        with raises((anydev.ModuleError, anydev.CompileError, anydev.UnsupportedError)):
            rig.dev.load(data)
    rig.confirm_usable()


def check_resources_and_occupancy(rig: Rig) -> None:
    most = rig.dev.limits.max_threads
    resources = rig.kernel("block_sum").resources
    assert resources.max_threads is None or 64 <= resources.max_threads <= most, resources
    assert resources.shared_bytes is None or resources.shared_bytes >= 256, resources
    best = rig.kernel("saxpy").occupancy()
    assert 1 <= best.block <= most, best
    assert best.percent is None or 0 < best.percent <= 100, best
    assert rig.kernel("block_sum").occupancy(block=64).block == 64


def check_unload(rig: Rig) -> None:
    module, y = rig.recompile("saxpy"), rig.dev.zeros(8, "float32")
    saxpy = module["saxpy"]
    saxpy(y, y, 2.0, 8, cover=8)
    module.unload()
    module.unload()
    with raises(anydev.ReleasedError):
        saxpy(y, y, 2.0, 8, cover=8)
    with raises(anydev.ReleasedError):
        module["saxpy"]
    rig.confirm_usable()


def check_dropped_modules_unload(rig: Rig) -> None:
    rig.kernel("saxpy")
    rig.reclaim()
    with Spy(rig.dev) as spy:
        saxpy = rig.recompile("saxpy")["saxpy"]
        gc.collect()
        rig.confirm_usable(saxpy)
        assert not spy.calls["unload_module"], "a kernel must keep its module loaded"
        del saxpy
        rig.reclaim()
    assume(spy.calls["unload_module"], "the backend does not unload modules")
    assert spy.calls["unload_module"] == spy.calls["load_module"], spy.calls


def check_one_item_may_hold_several_options(rig: Rig) -> None:
    rig.need("opencl_c")
    source, out = (KERNELS / "configured.cl").read_text("utf-8"), rig.dev.zeros(4, "int32")
    with tempfile.TemporaryDirectory(prefix="anydev -a b ") as folder:
        Path(folder, "outer.h").write_text("#define FROM_HEADER 1")
        joined = f"-D FROM_DEFINE=9 - 4 -I {folder} -DFROM_OPTION=sizeof(unsigned short) -w"
        rig.dev.compile(source, options=[joined])["configured"](out, size=1)
    same(out, [1, 5, 2, 7])


def check_an_ignored_pragma_is_in_the_log(rig: Rig) -> None:
    rig.need("opencl_c")
    loop = "#pragma omp parallel for\nfor (int i = 0; i < 4; i++) p[i] = i;"
    module = rig.dev.compile(f"kernel void k(global int* p) {{\n{loop}\n}}")
    assert "#pragma omp" in module.log, f"the log does not mention the pragma: {module.log!r}"


def check_what_would_crash_a_compiler_is_refused(rig: Rig) -> None:
    rig.need("opencl_c")
    recursive = "int f(int x) { return x < 2 ? x : f(x - 1) + f(x - 2); }\n"
    endless = "\n#pragma unroll 900000\nfor (int i = 0; i < 900000; i++) *p = *p * *p + i;"
    for before, body, word in ((recursive, "*p = f(*p);", "recursion"), ("", endless, "limit")):
        with raises(anydev.CompileError, word):
            rig.dev.compile(f"{before}kernel void k(global int* p) {{ {body} }}")
