import errno
import pickle
import re
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import toy

import anydev
from anydev.bundles import file as bundles
from anydev.cli import main
from anydev.modules import serialization
from anydev.plugin import Code, KernelInfo, Parameter

SAMPLES = Path(__file__).with_name("samples")
WITHOUT_A_GPU = ["host", "opencl", "sycl", "webgpu"]
SOURCES = [SAMPLES / f"saxpy.{suffix}" for suffix in ("cl", "cu", "wgsl")]
TARGETS = "host,host-avx2,opencl,sycl,webgpu,cuda-sm_75"


def build(output, *words):
    assert main(["build", *map(str, words), "-o", str(output)]) == 0
    return output


def check_saxpy(module):
    x, y = np.arange(100, dtype="float32"), np.ones(100, "float32")
    module["saxpy"](y, x, 2, 100, cover=100)
    np.testing.assert_array_equal(y, 2 * x + 1)
    with pytest.raises(anydev.ArgumentError):
        module["saxpy"](y, x, 2, 1.5, cover=100)


def toy_variant(*flags, texts=None, features=()):
    """A variant whose one kernel is named after its flags."""
    builds = tuple(
        bundles.Build(Code(format="toy-binary", data=data), frozenset(features))
        for data in texts or [toy.MAGIC + "_".join(["k", *flags]).encode()]
    )
    return bundles.Variant("-".join(["toy", *flags]), "toy", frozenset(flags), "toy", {}, builds)


@pytest.mark.parametrize("target", [*WITHOUT_A_GPU, pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_first_version_always_opens(target):
    """Never rebuild the samples: they stand for the bundles that users have shipped."""
    check_saxpy(anydev.device(target).load(SAMPLES / "version1.anydev"))


@pytest.mark.parametrize("target", ["host", "opencl", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_first_versions_kernels_get_every_kind_of_argument(target):
    dev, out = anydev.device(target), np.zeros(4, "float32")
    gather = dev.load(SAMPLES / "version1-kernel.anydev")["gather"]
    image = dev.upload(np.arange(16, dtype="float32").reshape(2, 2, 4), scope="global.texture")
    table, shared = np.array([100, 200], "float32"), anydev.Local(2, "float32")
    gather(out, (2, (0, 0, 500)), shared, table, image, anydev.Sampler(), size=4)
    assert out.tolist() == [1214, 1110] * 2


def test_the_first_versions_functions_can_be_called(host):
    module = host.load(SAMPLES / "version1-function.anydev")
    assert tuple(module["grow"]((2.0, 7), np.array([3], "float32"))) == (8, 8)
    assert module.globals["calls"].numpy() == 1


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    return build(tmp_path_factory.mktemp("bundle") / "k.anydev", *SOURCES, "--target", TARGETS)


@pytest.mark.parametrize("target", WITHOUT_A_GPU)
def test_a_fresh_bundle_runs_and_pickles(fresh, target):
    module = anydev.device(target).load(fresh.read_bytes())
    check_saxpy(pickle.loads(pickle.dumps(module)))


@pytest.mark.gpu
def test_a_fresh_bundle_for_an_older_card_runs_and_pickles(tmp_path):
    bundle = build(tmp_path / "k.anydev", SAMPLES / "saxpy.cu", "--target", "cuda-sm_75")
    check_saxpy(pickle.loads(pickle.dumps(anydev.device("cuda").load(bundle.read_bytes()))))


def test_each_backend_takes_the_file_written_for_it(fresh):
    variants = bundles.read(fresh.read_bytes(), "")
    assert {v.target: (v.origin, *(b.code.format for b in v.builds)) for v in variants} == {
        "host": ("opencl-c", "cpu-object-2"),
        "host-avx2": ("opencl-c", "cpu-object-2"),
        "opencl": ("opencl-c", "opencl-c"),
        "sycl": ("opencl-c", "opencl-c"),
        "webgpu": ("wgsl", "wgsl"),
        "cuda-sm_75": ("cuda", "cubin", "ptx"),
    }
    assert str(SAMPLES).encode() not in bundles._unseal(fresh.read_bytes(), "")


@pytest.mark.needs("webgpu")
@pytest.mark.parametrize(("sources", "origin"), [(SOURCES[:1], "opencl-c"), (SOURCES[1:2], "cuda")])
def test_webgpu_takes_a_portable_file_if_it_has_no_shader(tmp_path, sources, origin):
    bundle = build(tmp_path / "k.anydev", *sources, "--target", "webgpu")
    (variant,) = bundles.read(bundle.read_bytes(), "")
    assert (variant.origin, variant.builds[0].code.format) == (origin, "wgsl-2")
    check_saxpy(anydev.device("webgpu").load(bundle))


def test_a_host_variant_for_another_machine_is_refused(fresh, host):
    variant = bundles.read(fresh.read_bytes(), "")[0]
    (native,) = variant.builds
    foreign = replace(native, code=replace(native.code, arch="x86-64-freebsd"))
    with pytest.raises(anydev.ModuleError, match="x86-64-freebsd"):
        host.load(bundles.write([replace(variant, builds=(foreign,))]))


@pytest.mark.parametrize(
    ("features", "chosen"),
    [
        ([], "k"),
        (["sm_75"], "k"),
        (["sm_86"], "k_sm_80"),
        (["sm_90"], "k_sm_90"),
        (["sm_120"], "k_sm_100"),
        (["sm_90", "fp64"], "k_sm_90_fp64"),
        (["avx2"], "k_avx2"),
        (["avx2", "avx512"], "k_avx512"),
    ],
)
def test_the_best_variant_wins_in_any_order(plug, features, chosen):
    plug(toy.Backend(features=features), "toy")
    variants = [toy_variant(*flags.split()) for flags in ("", "sm_80", "sm_90", "sm_100", "avx2")]
    variants += [toy_variant("sm_90", "fp64"), toy_variant("avx512", features=["avx2", "avx512"])]
    for order in (variants, variants[::-1]):
        assert anydev.device("toy").load(bundles.write(order)).kernels == (chosen,)


def test_a_refused_build_gives_way_to_the_next(dev):
    variant = toy_variant(texts=[b"for an older card", toy.MAGIC + b"portable"])
    assert dev.load(bundles.write([variant])).kernels == ("portable",)


def test_what_a_later_release_adds_costs_only_the_builds_that_use_it(dev):
    kernels = (KernelInfo(name="k", parameters=(Parameter(name="p", space="hologram"),)),)
    later = bundles.Build(Code(format="toy-binary", data=toy.MAGIC, kernels=kernels), frozenset())
    today = toy_variant()
    body = bundles._unseal(bundles.write([replace(today, builds=(later, *today.builds))]), "")
    manifest, blobs = serialization.unpack(body)
    manifest["signed_by"] = manifest["variants"][0]["builds"][1]["hint"] = "an unknown field"
    assert dev.load(bundles.seal(serialization.pack(manifest, blobs))).kernels == ("k",)
    with pytest.raises(anydev.ModuleError, match="'hologram' is no address space"):
        dev.load(bundles.write([replace(today, builds=(later,))]))


def test_with_no_match_it_says_what_it_has(dev):
    variants = [toy_variant("sm_90"), replace(toy_variant(), api="cuda", target="cuda")]
    with pytest.raises(anydev.ModuleError) as caught:
        dev.load(bundles.write([*variants, toy_variant(texts=[b"?"])]))
    assert str(caught.value).splitlines()[1:] == [
        "  toy-sm_90: the device lacks sm_90",
        "  cuda: the device lacks cuda",
        "  toy: cannot load its toy-binary: not an image of this toy driver",
    ]


def test_text_carries_its_headers_and_settings(tmp_path):
    files = {
        "k.cl": '#include "sub/a.h"\n#include <b.h> // again\n/*\n#include "sub/a.h"\n*/\n'
        "kernel void k(global int* y) { y[0] = a() + b() + N; y[1] = __LINE__; }",
        "sub/a.h": '#ifndef A\n#define A\n#include "b.h"\nint a(void) { return 100; }\n#endif',
        "sub/b.h": '\ufeff#pragma once\r\n#include "a.h"\r\nint b(void) { return 20; }',
    }
    (tmp_path / "sub").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8")
    words = ["-t", "opencl", "-DN=3", "-I", tmp_path / "sub", "--signature", "k=int* out"]
    bundle = build(tmp_path / "k.anydev", tmp_path / "k.cl", *words)
    for name in files:
        (tmp_path / name).unlink()
    y = np.zeros(2, "int32")
    anydev.device("opencl").load(bundle)["k"]({"out": y}, size=1)
    assert y.tolist() == [123, 6]


def test_a_header_that_includes_itself_keeps_its_meaning(tmp_path, capsys):
    header, source = tmp_path / "self.h", tmp_path / "k.cl"
    source.write_text('#include "self.h"\nkernel void k(global int* y) { *y = 0 STEPS; }')
    header.write_text(
        '#ifndef STEPS\n#define STEPS + 1\n#include "self.h"\n'
        "#else\n#undef STEPS\n#define STEPS + 2\n#endif\n"
    )
    y = np.zeros(1, "int32")
    bundle = build(tmp_path / "k.anydev", source, "-t", "opencl")
    anydev.device("opencl").load(bundle)["k"](y, size=1)
    assert y[0] == 2
    header.write_text('#if __INCLUDE_LEVEL__ < 3\n#include "self.h"\n#endif\n#define STEPS\n')
    assert main(["build", str(source), "-t", "opencl"]) == 1
    assert "includes itself" in capsys.readouterr().err


def test_a_strangers_backend_and_language(dev, shout, tmp_path):
    (tmp_path / "k.shout").write_text("LOUD 4")
    assert main(["build", str(tmp_path / "k.shout"), "-t", "toy,toy-fancy"]) == 0
    assert dev.load(tmp_path / "k.anydev").kernels == ("loud",)


def test_a_bundle_is_replaced_whole_or_not_at_all(dev, tmp_path, monkeypatch, capsys):
    def rebuild(kernel):
        (tmp_path / "k.toy").write_text(kernel)
        return main(["build", str(tmp_path / "k.toy"), "-t", "toy"])

    def fill_the_disk(path, data):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left")

    assert rebuild("first") == rebuild("second") == 0
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    assert rebuild("third") == 1
    assert "k.anydev: No space left" in capsys.readouterr().err
    assert dev.load(tmp_path / "k.anydev").kernels == ("second",)
    assert not list(tmp_path.glob("*.part"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("k.cl -t gpu", "must name a backend"),
        ("k.cl -t opencl:0", "no index"),
        ("k.cl -t host-avx3", "unknown flag 'avx3'.*avx"),
        ("k.cl -t cuda", "cuda-sm_80"),
        ("k.wgsl -t host", r"cannot be built from k.wgsl \(wgsl\); it takes .*opencl-c"),
        ("k.cl other.cl -t opencl", "k.cl and other.cl could each supply"),
        ("k.cl k.wgsl -t opencl", "no target uses k.wgsl"),
        ("other.cl -t opencl", "other.cl:1:"),
        ("macro.cl -t opencl", "named in quotes"),
        ("k.cl -t opencl --signature k=int", "takes 0 parameters"),
        ("k.cl -t opencl --signature k", "NAME=PARAMETERS"),
        ("k.cl -t host --option=-march=native", "choose the machine with --target"),
        ("k.cl -t opencl -o k.cl", "would overwrite"),
        ("k.cl -t opencl -o other.cl", "would overwrite other.cl"),
        ("k.cl -t opencl -o absent/k.anydev", "folder of absent/k.anydev"),
        ("k.cl -t riscv-64-linux-opencl", "opencl backend writes no code for riscv-64-linux"),
        ("k.cl -t host-sm_80", "no host device has the flag sm_80"),
    ],
)
def test_mistakes_write_nothing(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    Path("k.cl").write_text("kernel void k() {}")
    Path("k.wgsl").write_text("fn k() {}")
    Path("other.cl").write_text("kernel void k() { wrong; }")
    Path("macro.cl").write_text("#include HEADER")
    assert main(["build", *words.split()]) == 1
    assert re.search(message, capsys.readouterr().err)
    assert not list(tmp_path.glob("*.anydev"))


def test_every_truncation_and_flipped_byte_is_refused():
    good = bundles.write([toy_variant()])
    for at in range(len(good)):
        for damaged in (good[:at], good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :]):
            with pytest.raises(anydev.ModuleError):
                bundles.read(damaged, "k")


@pytest.mark.parametrize(
    ("version", "size", "message"),
    [(2, 2**20, "version 2"), (1, 2**40, "limit is 512 MiB"), (1, 10, "damaged")],
)
def test_the_header_is_obeyed_before_unpacking(dev, version, size, message):
    data = bytearray(bundles.seal(bytes(2**20)))
    struct.pack_into("<IQ", data, 8, version, size)
    with pytest.raises(anydev.ModuleError, match=message):
        dev.load(data)
