import os
import random
from pathlib import Path

import numpy as np
import pytest
from backends.host.rig import mapped_modules, run

import anydev
from anydev.plugin import Zig
from anydev_host import binaries, systems

SOURCE = """
struct Point { float x, y, z; };
int calls;
extern "C" int count() { return ++calls; }
extern "C" void clear(int *x) { *x = 0; }
extern "C" double weigh(signed char a, float b, Point p, const double *w) {
    return a * b + p.z * *w;
}
extern "C" Point corner(float v) { return {v, v, -v}; }
namespace ns {
template <class T> T twice(T x) { return x + x; }
template float twice(float);
int f(int) { return 1; }
int f(long) { return 2; }
void fail() { throw "from a binary"; }
}
"""
POINT = "struct { float x, y, z; }"
SIGNATURES = {
    "count": "int ()",
    "weigh": f"double (signed char a, float b, {POINT} p, const double* w)",
    "corner": f"{POINT} (float v)",
    "ns::twice<float>": "float (float x)",
    "ns::f(long)": "int (long x)",
    "ns::fail": "void ()",
}


def build(folder, name, source, *link_options, arch=None):
    """Make NAME.o and NAME.so as a user's own toolchain would."""
    (folder / f"{name}.cpp").write_text(source)
    target = Zig().target_options(arch or systems.architecture())
    for tool, args, suffix in (
        ("clang", [*target, "-O2", "-c", f"{name}.cpp"], "o"),
        ("ld.lld", ["-shared", "--eh-frame-hdr", f"{name}.o", *link_options], "so"),
    ):
        built, log = Zig().run(tool, args, folder / f"{name}.{suffix}", cwd=folder)
        assert built, log
    return folder / f"{name}.so"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    from anydev_host.systems.linux.libraries import locate

    return build(tmp_path_factory.mktemp("binaries"), "sample", SOURCE, locate("libstdc++.so.6"))


@pytest.fixture(params=[".o", ".so"])
def path(request, library):
    return library.with_suffix(request.param)


def test_calls_follow_the_declared_signatures(dev, path):
    module = dev.load(path, signatures=SIGNATURES)
    assert module["weigh"](-2, 1.5, (0, 0, 4), np.array([10.0])) == 37
    assert tuple(module["corner"](2)) == (2, 2, -2)
    assert (module["ns::twice<float>"](1.25), module["ns::f(long)"](0)) == (2.5, 2)
    with pytest.raises(anydev.LaunchError, match="from a binary"):
        module["ns::fail"]()


def test_without_a_signature_only_typed_arguments_pass(dev, path):
    module, x = dev.load(path), dev.upload(np.ones(1, "int32"))
    module["clear"](x)
    assert x.numpy()[0] == 0
    with pytest.raises(anydev.ArgumentError, match="signatures"):
        module["corner"](2.0)


def test_each_load_has_its_own_variables(dev, path):
    one, other = (dev.load(path, signatures=SIGNATURES) for _ in range(2))
    assert [one["count"](), one["count"](), other["count"]()] == [1, 2, 1]
    assert one.globals["calls"].view(dtype="int32").numpy().tolist() == [2]


def test_a_library_is_mapped_on_first_use_once_and_unmapped_with_its_module(dev, path):
    dev.load(path, signatures=SIGNATURES)["count"]()
    dev.sync()
    before = mapped_modules()
    module = dev.load(path, signatures=SIGNATURES)
    assert mapped_modules() == before
    assert [module["count"](), module["count"]()] == [1, 2]
    assert mapped_modules() == before + 1
    del module
    dev.sync()
    assert mapped_modules() == before

    module = dev.load(path, signatures=SIGNATURES)
    assert module["count"].address != module["clear"].address
    assert mapped_modules() == before + 1
    module.unload()  # once an address is out, dropping the module is not enough
    dev.sync()
    assert mapped_modules() == before


def test_a_file_rebuilt_in_place_gives_the_new_code(dev, tmp_path):
    modules = []
    for value in (1, 2):
        path = build(tmp_path, "same", f'extern "C" int f() {{ return {value}; }}')
        modules.append(dev.load(path, signatures={"f": "int ()"}))
    assert [module["f"]() for module in modules] == [1, 2]


def test_libraries_that_a_module_depends_on(dev, tmp_path):
    (tmp_path / "lib").mkdir()
    build(tmp_path / "lib", "libbeside", 'extern "C" int beside() { return 8; }')
    build(tmp_path / "lib", "libnamed", 'extern "C" int named() { return 9; }')
    source = 'extern "C" int beside(); extern "C" int f() { return beside(); }'
    path = build(tmp_path, "user", source, "-Llib", "-lbeside", "--rpath=$ORIGIN/lib")
    with pytest.raises(anydev.ModuleError, match=r"libbeside\.so"):
        dev.load(path.read_bytes())["f"]
    assert dev.load(path, signatures={"f": "int ()"})["f"]() == 8

    source = "int named(void); int f(void) { return named(); }"
    assert dev.compile(source, "c", options=[f"-L{tmp_path}/lib", "-lnamed", "-lm"])["f"]() == 9


@pytest.mark.parametrize("suffix", [".o", ".so"])
def test_an_unresolved_symbol_is_named(dev, tmp_path, suffix):
    path = build(tmp_path, "lacking", "int absent(float); int f() { return absent(1); }")
    with pytest.raises(anydev.ModuleError, match=r"absent\(float\)"):
        dev.load(path.with_suffix(suffix))


def test_every_truncation_is_refused(dev, path):
    data, format = path.read_bytes(), dev.load(path).format
    for length in (*range(0, len(data), 97), len(data) - 1):
        with pytest.raises(anydev.ModuleError):
            dev.load(data[:length], format)


def test_damaged_tables_give_only_module_errors(library):
    data, generator, refused = library.read_bytes(), random.Random(3), 0
    for _ in range(2000):
        damaged = bytearray(data)
        for _ in range(6):
            damaged[generator.randrange(-1500, 1500)] = generator.randrange(256)
        try:
            binaries.read(systems.current(), bytes(damaged), "shared-library")
        except anydev.ModuleError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize("suffix", [".o", ".so"])
def test_another_architecture(dev, tmp_path, suffix):
    (other,) = {"x86-64-linux", "aarch64-linux"} - {systems.architecture()}
    path = build(tmp_path, "foreign", "int f() { return 1; }", arch=other)
    with pytest.raises(anydev.ModuleError, match=f"built for {other}"):
        dev.load(path.with_suffix(suffix))


def test_another_kind_of_file(dev, library, tmp_path):
    with pytest.raises(anydev.ModuleError, match="shared-library"):
        dev.load(library.read_bytes(), "cpu-object")
    with pytest.raises(anydev.ModuleError, match="static library"):
        dev.load(b"!<arch>\n" + bytes(100), "cpu-object")
    with pytest.raises(anydev.ModuleError, match="executable"):
        dev.load(Path("/bin/sh").read_bytes(), "shared-library")


def test_an_object_for_gccs_link_time_optimiser(dev, tmp_path):
    path = build(tmp_path, "slim", 'extern "C" { char __gnu_lto_slim; }')
    with pytest.raises(anydev.ModuleError, match="without -flto"):
        dev.load(path.with_suffix(".o"))


def test_a_kernels_binary_keeps_its_demands_on_the_block(dev):
    source = """
        __attribute__((reqd_work_group_size(3, 1, 1)))
        kernel void fixed(global int* y) { y[get_global_id(0)] = get_local_size(0); }
        kernel void shares(global int* y) { barrier(CLK_LOCAL_MEM_FENCE); }"""
    module, y = dev.load(dev.compile(source).binary), dev.zeros(6, "int32")
    assert set(module.kernels) == {"fixed", "shares"}
    module["fixed"](y, size=6)
    assert y.numpy().tolist() == [3] * 6
    with pytest.raises(anydev.LaunchError, match="block"):
        module["shares"](y, size=6)


def test_a_kernels_binary_loads_again(dev, kernels):
    y = dev.zeros(4, "int32")
    dev.load(kernels.binary, signatures={"add": "int* y, int a"})["add"](y, 2, size=4)
    dev.load(kernels.binary)["add"](y, np.int32(3), size=4)
    assert y.numpy().tolist() == [5] * 4


@pytest.mark.parametrize(
    "use",
    [
        "dev.load(KERNELS)['add'](y, 1, size=1)",
        "dev.compile('int n; void add(int *y) { *y += ++n; }', 'c')['add'](y)",
    ],
    ids=["opencl-c", "c"],
)
def test_load_and_drop_cycles_leave_memory_flat(use):
    cycles = 10_000 if os.environ.get("ANYDEV_TEST_EXHAUSTIVE") else 1000
    script = f"""
        dev = anydev.device("host")
        y = dev.zeros(1, "int32")
        for cycle in range(200 + {cycles}):
            if cycle == 200:
                before, files = resident_bytes(), len(os.listdir("/proc/self/fd"))
            {use}
        assert y.numpy()[0] == 200 + {cycles}
        assert len(os.listdir("/proc/self/fd")) == files
        print(resident_bytes() - before)
    """
    assert int(run(script)) < 512 << 10


def test_code_loads_on_a_python_with_no_memfd_create(monkeypatch):
    monkeypatch.delattr("os.memfd_create", raising=False)
    assert anydev.device("host").compile("int n; int next() { return ++n; }", "c")["next"]() == 1
