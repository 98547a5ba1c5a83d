"""WGSL: signatures, defines, blocks and errors."""

import numpy as np
import pytest

import anydev

OUT = "@group(0) @binding(0) var<storage, read_write> out: array<f32>;\n"


def kernel_of(dev, text, **settings):
    return dev.compile(text, "wgsl", **settings)["main"]


def names(kernel):
    return [parameter.name for parameter in kernel.signature]


def test_parameters_are_the_bindings_that_an_entry_point_reaches(vulkan):
    module = vulkan.compile(
        """
        /* a /* nested */ @compute fn comment() {} */
        @group(1) @binding(0) var<uniform> x: f32;  // @group(2) @binding(0) var<uniform> no: f32;
        @group(0) @binding(7) var<storage> table: array<f32>;
        @group(0) @binding(2) var<storage, read_write> out: array<f32>;
        fn look(i: u32) -> f32 { return table[i]; }
        fn hides(x: f32, table: f32) -> f32 { return x + table; }
        @compute @workgroup_size(1) fn indirect() { out[0] = look(0) * x; }
        @compute @workgroup_size(1) fn member(@builtin(global_invocation_id) id: vec3u) {
            out[id.x] = hides(1, 2);
        }
        @compute @workgroup_size(1) fn shadowed() {
            for (var table = 0; table < 2; table++) { let x = 1.0; out[table] = x; }
        }
        @compute @workgroup_size(1) fn after() {
            for (var table = 0; table < 2; table++) { out[table] = 0; }
            { let x = x + 1; out[0] = x + table[0]; }
        }
        @compute @workgroup_size(1) fn mentioned() { _ = x; _ = &table; }
        @compute @workgroup_size(1) fn nothing() {}
        @fragment fn not_a_kernel() {}
        """,
        "wgsl",
    )
    assert {name: names(module[name]) for name in module.kernels} == {
        "indirect": ["out", "table", "x"],
        "member": ["out"],
        "shadowed": ["out"],
        "after": ["out", "table", "x"],
        "mentioned": ["table", "x"],
        "nothing": [],
    }
    out = np.zeros(1, "float32")
    module["indirect"](out, np.float32([3]), 2.0, size=1)
    module["nothing"](size=1)
    assert out[0] == 6


def test_vectors_matrices_and_structs_arrive_intact(dev):
    kernel = kernel_of(
        dev,
        OUT
        + """
        alias Real = f32;
        struct Body { position: vec3<Real>, mass: Real, id: u32, last: i32 }
        struct Values { gravity: vec3f, dt: f32, turn: mat3x3f, body: Body, taps: array<vec4f, 2>, }
        @group(0) @binding(1) var<storage> bodies: array<Body>;
        @group(0) @binding(2) var<storage> points: array<vec3f>;
        @group(2) @binding(0) var<uniform> v: Values;
        @compute @workgroup_size(1) fn main() {
            let all = array(v.gravity.z, v.dt, v.turn[2].y, v.body.mass, v.taps[1].w,
                            bodies[1].position.y, f32(bodies[1].last), points[1].x);
            for (var i = 0; i < 8; i++) { out[i] = all[i]; }
        }""",
    )
    assert names(kernel) == ["out", "bodies", "points", "gravity", "dt", "turn", "body", "taps"]
    body = kernel.signature[1].dtype
    assert ([body.fields[name][1] for name in body.names], body.itemsize) == ([0, 12, 16, 20], 32)
    bodies = np.array([((1, 2, 3), 4, 5, 6), ((7, 8, 9), 10, 11, -12)], body)
    points, out = np.arange(8, dtype="float32").reshape(2, 4), np.zeros(8, "float32")
    turn = np.arange(12, dtype="float32").reshape(3, 4)
    kernel(out, bodies, points, (0, 0, -9), 0.5, turn, bodies[0], points, size=1)
    assert out.tolist() == [-9, 0.5, 9, 4, 7, 8, -12, 4]
    with pytest.raises(anydev.ArgumentError, match="points"):
        kernel(out, bodies, points[:, :3].copy(), (0, 0, 0), 0, turn, bodies[0], points, size=1)


@pytest.mark.parametrize(
    ("space", "members", "offset", "wrong"),
    [
        ("storage", "a: f32, @align(32) last: f32", 32, "offset of w.b.last is 32 bytes.* use 4"),
        ("storage", "@size(8) a: f32, last: f32", 8, "offset of w.b.last is 8 bytes.* use 4"),
        ("storage", "a: f32, m: mat2x2f, last: f32", 24, None),
        ("uniform", "a: f32, m: mat2x2f, last: f32", 24, "stride of w.b.m is 8 bytes.* use 16"),
        ("uniform", "@size(16) a: f32, v: vec3f, last: f32", 28, None),
    ],
)
def test_opengl_refuses_layouts_that_it_would_misread(dev, space, members, offset, wrong):
    text = f"""{OUT} struct B {{ {members} }} struct W {{ b: B }}
        @group(0) @binding(1) var<{space}> w: W;
        @compute @workgroup_size(1) fn main() {{ out[0] = w.b.last; }}"""
    if wrong and dev.backend == "opengl":
        with pytest.raises(anydev.CompileError, match=wrong):
            kernel_of(dev, text)
        return
    kernel, out = kernel_of(dev, text), np.zeros(1, "float32")
    given = np.zeros(1, kernel.signature[1].dtype)
    given["last"] = 5
    kernel(out, given if space == "storage" else given[0], size=1)
    assert (given.dtype.fields["last"][1], out[0]) == (offset, 5)


def test_atomics_headers_and_immediates(dev):
    kernel = kernel_of(
        dev,
        """
        struct List { count: atomic<u32>, items: array<u32> }
        struct Step { step: u32, start: u32 }
        @group(0) @binding(0) var<storage, read_write> total: atomic<i32>;
        @group(0) @binding(1) var<storage, read_write> list: List;
        var<immediate> given: Step;
        @compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) {
            atomicSub(&total, 1);
            list.items[atomicAdd(&list.count, 1)] = given.start + given.step * id.x;
        }""",
    )
    total, items = np.zeros(1, "int32"), np.zeros(9, "uint32")
    kernel(total, items, 10, 5, size=8)
    assert (total[0], items[0], sorted(items[1:])) == (-8, 8, list(range(5, 85, 10)))
    with pytest.raises(anydev.ArgumentError, match="total"):
        kernel(items, items.copy(), 10, 5, size=8)


def test_wide_and_narrow_numbers(vulkan):
    assert {"fp64", "fp16", "int64"} <= vulkan.features
    kernel = kernel_of(
        vulkan,
        """enable f16;
        @group(0) @binding(0) var<storage, read_write> doubles: array<f64>;
        @group(0) @binding(1) var<storage, read_write> halves: array<f16>;
        @group(0) @binding(2) var<uniform> big: i64;
        @compute @workgroup_size(1) fn main() { doubles[0] += f64(big); halves[2] *= 2.0h; }""",
    )
    doubles, halves = np.float64([0.25]), vulkan.upload(np.float16([1, 2, 3, 4]))
    kernel(doubles, halves[:3], 2**40 + 1, size=1)
    assert (doubles[0], halves.numpy().tolist()) == (2**40 + 1.25, [1, 2, 6, 4])


@pytest.mark.parametrize(
    ("declarations", "size", "block"),
    [
        ("const A = 4u; const B = A * (3 - 1);", "B, A / 3, 0x2u,", (8, 1, 2)),
        ("const S = vec2<u32>(8, 2);", "S.x, S[1]", (8, 2, 1)),
        ("const in_ = 7 % 4; override lambda = 1 << 3;", "max(in_, 2), lambda >> 1", (3, 4, 1)),
        ("const F = 5.0 / 2;", "i32(F * 2), select(1, 2, F > 2 && !false)", (5, 2, 1)),
    ],
)
def test_a_declared_block_is_computed_as_the_compiler_does(vulkan, declarations, size, block):
    kernel = kernel_of(
        vulkan,
        f"""{declarations}
        @group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
        @compute @workgroup_size({size}) fn main() {{ atomicAdd(&count, 1); }}""",
    )
    count = np.zeros(1, "uint32")
    kernel(count, grid=1, block=block)
    assert count[0] == np.prod(block)


def test_defines_set_overrides_and_declare_constants_and_types(dev):
    text = """
        override SCALE: f32 = 1; @id(7) override SIDE = 1; override NEGATE = false;
        @group(0) @binding(0) var<storage, read_write> out: array<T>;
        @compute @workgroup_size(SIDE) fn main(@builtin(local_invocation_index) i: u32) {
            out[i] = T(select(SCALE, -SCALE, NEGATE) * (OFFSET + f32(i)));
        }"""
    defines = {"T": "i32", "OFFSET": 1.5, "SCALE": 2, "SIDE": 3, "NEGATE": True, "UNUSED": "?"}
    out = np.zeros(3, "int32")
    kernel_of(dev, text, defines=defines)(out, cover=1)
    assert out.tolist() == [-3, -5, -7]


def test_an_override_with_no_value_takes_the_launchs_block(dev):
    kernel = kernel_of(
        dev,
        OUT
        + """override BLOCK: u32; var<workgroup> seen: array<f32, BLOCK * 16>;
        @compute @workgroup_size(BLOCK) fn main(@builtin(local_invocation_index) i: u32) {
            seen[i] = f32(i);
            workgroupBarrier();
            out[i] = seen[BLOCK - 1 - i];
        }""",
    )
    for block in (3, 5, 3):
        out = np.zeros(block, "float32")
        kernel(out, grid=1, block=block)
        assert out.tolist() == list(range(block))[::-1]
    with pytest.raises(anydev.LaunchError, match="block"):
        kernel(out, size=5)
    with pytest.raises(anydev.LaunchError, match=r"@workgroup_size\(BLOCK, 1, 1\)"):
        kernel(out, grid=1, block=(2, 2))
    with pytest.raises(anydev.Error, match="65,536 bytes of workgroup memory"):
        kernel(out, grid=1, block=1024)


@pytest.mark.parametrize(
    ("parameters", "index"),
    [
        ("/* ( */ ()", "0u"),
        ("(@builtin(local_invocation_index) i: u32)", "i"),
        ("(@builtin(workgroup_id) group: vec3u, ids: Aliased)", "ids.i"),
    ],
)
def test_workgroup_memory_starts_as_zeros(dev, parameters, index):
    kernel = kernel_of(
        dev,
        f"""
        struct Ids {{ @builtin(local_invocation_index) i: u32 }}
        alias Aliased = Ids;
        struct Cell {{ hits: array<atomic<u32>, 3>, turn: mat2x2f }}
        @group(0) @binding(0) var<storage, read_write> seen: atomic<u32>;
        var<workgroup> cells: array<Cell, 5>;
        var<workgroup> flag: bool;
        @compute @workgroup_size(2) fn main{parameters} {{
            let cell = &cells[4 - {index}];
            atomicOr(&seen, atomicLoad(&cell.hits[2]) | u32(cell.turn[1].y) | u32(flag));
            workgroupBarrier();
            atomicStore(&cell.hits[2], 2);
            cell.turn[1].y = 4;
            flag = true;
        }}""",
    )
    seen = np.zeros(1, "uint32")
    kernel(seen, size=256)
    assert seen[0] == 0


MAIN = "@compute @workgroup_size(1) fn main() { %s }\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (OUT + MAIN % "out[0] = unknown;", r"(?s)unknown.*ké rnel\.wgsl:2:50"),
        ("var<workgroup> w: f32;\n" + MAIN % "w = unknown;", r"(?s)wgsl:2:45.*main\(\) { w = unk"),
        (OUT + "\n" + MAIN % "out[0] = 1u;", r"ké rnel\.wgsl:3:"),
        (OUT + "@compute @workgroup_size(1) fn main() {", r"ké rnel\.wgsl:[23]:"),
        (
            "struct A { a: A }\n@group(0) @binding(0) var<uniform> a: A;" + MAIN % "_ = a;",
            "recursive",
        ),
        (
            "\n@group(0) @binding(0) var t: texture_2d<f32>;" + MAIN % "_ = t;",
            r"ké rnel\.wgsl:2: error: t is a texture_2d<f32>, but kernels here take only",
        ),
        ("@compute @workgroup_size(64, 64) fn main() {}", "4,096 work-items in a block"),
        ("var<workgroup> w: array<f32, 99999>;" + MAIN % "w[0] = 1;", "workgroup memory"),
        ("@group(4000000000) @binding(0) var<uniform> a: f32;" + MAIN % "_ = a;", "bind groups"),
        (OUT + "override A: f32;" + MAIN % "out[0] = A;", "Missing value.*'A'"),
    ],
)
def test_errors_name_the_cause_and_the_place(vulkan, tmp_path, text, expected):
    path = tmp_path / "ké rnel.wgsl"
    path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    with pytest.raises(anydev.CompileError, match=expected):
        vulkan.load(path)


def test_defines_and_options_that_mean_nothing_are_refused(vulkan):
    text = OUT + "const A = 1;" + MAIN % "out[0] = A + B;"
    with pytest.raises(anydev.CompileError, match=":2: error: cannot define A"):
        kernel_of(vulkan, text, defines={"A": 2, "B": 1})
    with pytest.raises(anydev.CompileError, match="one expression"):
        kernel_of(vulkan, text, defines={"B": "1; fn extra() {}"})
    with pytest.raises(anydev.UnsupportedError, match="no compiler options"):
        kernel_of(vulkan, text, options=["-O3"])
