"""The loader of `wgsl-2`, given kernels that were written for it by hand."""

import base64
import json
from dataclasses import replace

import numpy as np
import pytest
from support.scripts import run_script

import anydev
from anydev.bundles.file import Build, Variant, write
from anydev.plugin import Code, KernelInfo, Parameter, Variable
from anydev_wgpu.compiled import kernels
from anydev_wgpu.devices import anydev_bundle_formats
from anydev_wgpu.modules import anydev_bundle_check

WORD = np.dtype("uint32")
MAIN = """
@compute @workgroup_size(BLOCK.x, BLOCK.y, BLOCK.z)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_id) item: vec3<u32>) {
    let id = (group + vec3(argument(2u), argument(3u), argument(4u))) * BLOCK + item;
"""


def pointer(name, space="global"):
    return Parameter(name=name, dtype=WORD, pointer=True, space=space)


def uses(parameter, written=False, atomic=False, width=1):
    return {"parameter": parameter, "written": written, "atomic": atomic, "width": width}


def code(body, parameters, buffers, *, declared="", module=(), variables=(), **changes):
    """Describe a kernel `k`, whose parameters lie one after another from word 14 on."""
    sizes = [1 if each.pointer else -(-each.dtype.itemsize // 4) for each in parameters]
    *places, words = np.cumsum([14, *sizes]).tolist()
    kernel = {"text": f"{declared}{MAIN}{body}}}", "words": words, "places": places}
    kernel |= {"indexed": False, "compares": False, "item_bytes": 0}
    kernel |= {"buffers": buffers, **changes}
    notes = {"kernels": {"s": kernel}, "data": "", "size": 0, "writable": False, "variables": {}}
    return Code(
        format="wgsl-2",
        data=json.dumps(notes | dict(module)).encode(),
        kernels=(KernelInfo(name="k", symbol="s", parameters=tuple(parameters), shared_bytes=0),),
        variables=variables,
    )


@pytest.fixture
def load(dev, tmp_path):
    def load(code):
        builds = (Build(code, frozenset()),)
        path = tmp_path / "k.anydev"
        path.write_bytes(write([Variant("webgpu", "webgpu", frozenset(), "opencl-c", {}, builds)]))
        return dev.load(path)

    return load


ADD = code(
    "store0(argument(14u) / 4u + id.x, load1(argument(15u) / 4u + id.x) + argument(16u));",
    [pointer("out"), pointer("given"), Parameter(name="more", dtype=WORD)],
    [uses(0, written=True), uses(1)],
)


def test_views_at_any_offset_and_one_buffer_twice(dev, load):
    add, model = load(ADD)["k"], np.arange(300, dtype=WORD)
    first, second = dev.upload(model), dev.upload(model)
    add(first[3:], second[70:], 1000, size=8, block=8)
    add(first[101:], first[3:], 1, size=8, block=8)
    add(first[200:], first[200:], 5, size=8, block=8)
    add(first[290:], None, 7, size=8, block=8)
    model[3:11], model[101:109] = model[70:78] + 1000, model[70:78] + 1001
    model[200:208], model[290:298] = model[200:208] + 5, 7
    np.testing.assert_array_equal(first.numpy(), model)


def test_an_allocation_past_the_binding_limit_is_bound_in_parts(dev, load, monkeypatch):
    add, model = load(ADD)["k"], np.arange(2000, dtype=WORD)
    buffer = dev.upload(model)
    monkeypatch.setitem(dev.native.adapter.limits, "max-storage-buffer-binding-size", 1024)
    add(buffer[1901:1909], buffer[3:11], 1, size=8, block=8)
    add(buffer[701:709], buffer[751:759], 1, size=8, block=8)
    with pytest.raises(anydev.ArgumentError, match=r"k: the buffer for out and given .* 1,024"):
        add(buffer[:200], buffer[199:400], 1, size=8, block=8)
    model[1901:1909], model[701:709] = model[3:11] + 1, model[751:759] + 1
    np.testing.assert_array_equal(buffer.numpy(), model)
    monkeypatch.setitem(dev.native.adapter.limits, "max-storage-buffers-per-shader-stage", 1)
    with pytest.raises(anydev.ArgumentError, match=r"k uses 2 buffers.* at most 1.* given"):
        add(buffer[:8], dev.zeros(8, WORD), 1, size=8, block=8)


def test_a_shared_binding_serves_every_width_and_atomics(dev, load):
    body = """
        let at = argument(14u) / 16u;
        store0(at, load0(at).wzyx + load1(argument(15u) / 8u).xyxy);
        if TAG2 != 0u { atomicAdd(&buffer2[argument(16u) / 4u], TAG3 * 100u + argument(17u)); }"""
    buffers = [uses(0, True, width=4), uses(1, width=2), uses(2, True, True), uses(3, width=0)]
    kernel = load(code(body, list(map(pointer, "abcd")), buffers))["k"]
    buffer = dev.upload(np.arange(8, dtype=WORD))
    kernel(buffer[4:], buffer[2:], None, None, size=1)
    assert buffer.numpy().tolist() == [0, 1, 2, 3, 9, 9, 7, 7]
    kernel(buffer[4:], buffer, buffer[3:], buffer[5:], size=1)
    assert buffer.numpy().tolist() == [0, 1, 2, 123, 7, 8, 9, 10]


@pytest.mark.parametrize("indexed", [False, True])
def test_the_header_of_a_grid_past_the_devices_limit(load, indexed):
    copies = "".join(f"store0({i}u, argument({i}u));" for i in range(14))
    if indexed:
        copies = "for (var i = argument(0u); i < 14u; i++) { store0(i, argument(i)); }"
    body = f"if id.y == 65536u && id.x == 1u {{ {copies} }}"
    kernel = load(code(body, [pointer("out")], [uses(0, True)], indexed=indexed))["k"]
    out = np.zeros(14, WORD)
    kernel(out, grid=(2, 65537), block=(1, 1), offset=(5, 2**32 + 6))
    assert out.tolist() == [0, 2, 0, 65535, 0, 2, 65537, 1, 5, 0, 6, 1, 0, 0]


def test_local_sizes_share_a_bounded_number_of_pipelines(dev, load, monkeypatch):
    monkeypatch.setattr(kernels, "MOST_VARIANTS", 1)
    parameters = [pointer("out"), pointer("first", "local"), pointer("second", "local")]
    body = "pool[0] = SHARED; store0(0u, pool[0]); store0(1u, argument(16u));"
    declared = "var<workgroup> pool: array<u32, SHARED / 4u>;"
    kernel = load(code(body, parameters, [uses(0, True)], declared=declared))["k"]
    out, most, natives = np.zeros(2, WORD), dev.limits.max_shared, []
    for nbytes, shared in ((16, 1024), (800, 1024), (most - 16, most), (16, 1024)):
        kernel(out, anydev.Local(nbytes // 4, WORD), anydev.Local(1, WORD), size=1, block=1)
        assert out.tolist() == [shared, nbytes]
        natives.append(kernel.native)
    assert natives[0] is natives[1] and natives[0] is not natives[3]


def test_each_load_has_its_own_variables(dev, load):
    data = base64.b64encode(bytes([1, 0, 0, 0, 2])).decode()
    counter = code(
        "store0(1u, load0(1u) + load0(0u) + load1(argument(14u) / 4u));",
        [pointer("more")],
        [uses(None, True), uses(0)],
        module={"data": data, "size": 12, "writable": True, "variables": {"v": [4, 8]}},
        variables=(Variable(name="count", symbol="v", dtype=WORD),),
    )
    first, second = load(counter), load(counter)
    first["k"](first.globals["count"], size=1)
    assert first.globals["count"].numpy().tolist() == [5, 0]
    assert second.globals["count"].numpy().tolist() == [2, 0]


def test_a_refusal_by_wgpu_is_headed_by_the_kernels_name(load):
    kernel = load(code("nonsense;", [], []))["k"]
    with pytest.raises(anydev.CompileError, match=r"\A.* could not compile the kernel k\."):
        kernel(size=1)


@pytest.mark.parametrize(
    "damaged",
    [
        replace(ADD, data=b"\xff"),
        replace(ADD, data=b"[]"),
        replace(ADD, kernels=None),
        replace(ADD, variables=(Variable(name="absent"),)),
        code("", [pointer("a")], [uses(0)], places=[15]),
        code("", [pointer("a")], [uses(0)], text=3),
        code("", [pointer("a")], [uses(0), uses(0)]),
        code("", [pointer("a")], [uses(None)]),
        code("", [pointer("a")], [uses(0, width=3)]),
        code("", [pointer("a", "local")], [uses(0)]),
        code("", [], [], module={"data": "AAAA", "size": 2}),
    ],
)
def test_malformed_code_is_a_module_error(damaged):
    with pytest.raises(anydev.ModuleError, match="wgsl-2"):
        anydev_bundle_check(damaged)


def test_a_bundle_gets_the_features_that_its_target_names():
    def features(*flags):
        return anydev_bundle_formats(frozenset(flags))[-1].features

    assert features("gpu") == set()
    assert features("fp64") == features("fp64", "int64", "subgroups") == {"fp64", "int64"}


def test_hidden_features_are_neither_reported_nor_usable():
    program = """
        import anydev
        dev = anydev.device("vulkan-cpu")
        print([flag in dev.features for flag in ("int64", "subgroups", "fp16")])
        print([name for name in dev.native.features if "int64" in name or "immediates" in name])
        try:
            dev.compile("@compute @workgroup_size(1) fn k() { var x = 1li; }", "wgsl")
        except anydev.CompileError:
            print("refused")
    """
    output = run_script(program, ANYDEV_WGPU_WITHOUT="int64,subgroups,immediates")
    assert output == "[False, False, True]\n[]\nrefused\n"
