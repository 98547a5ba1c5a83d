// The conformance suite's kernels. Variables may share a number if no kernel uses both.

@group(0) @binding(0) var<storage, read_write> y: array<f32>;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<uniform> a: f32;
@group(0) @binding(3) var<uniform> n: i32;

@compute @workgroup_size(64)
fn saxpy(@builtin(global_invocation_id) id: vec3u) {
    if i32(id.x) < n {
        y[id.x] += a * x[id.x];
    }
}

struct Scalars { i: i32, u: u32, f: f32 }
@group(0) @binding(0) var<storage, read_write> out: array<u32>;
@group(0) @binding(1) var<uniform> given: Scalars;

@compute @workgroup_size(1)
fn scalars(@builtin(global_invocation_id) id: vec3u) {
    if id.x == 0 {
        out[0] = bitcast<u32>(given.i);
        out[1] = given.u;
        out[2] = bitcast<u32>(given.f);
    }
}

struct Size { width: u32, height: u32, depth: u32 }
@group(0) @binding(1) var<uniform> size: Size;

@compute @workgroup_size(4, 2, 2)
fn place(@builtin(global_invocation_id) id: vec3u) {
    if all(id < vec3(size.width, size.height, size.depth)) {
        out[(id.z * size.height + id.y) * size.width + id.x] += 1 + dot(id, vec3(1, 100, 10000));
    }
}

@group(0) @binding(0) var<storage, read_write> sums: array<i32>;
@group(0) @binding(1) var<storage, read> values: array<i32>;
var<workgroup> partial_sums: array<i32, 64>;

@compute @workgroup_size(64)
fn block_sum(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) me: u32) {
    partial_sums[me] = values[group.x * 64 + me];
    for (var step = 32u; step > 0; step /= 2) {
        workgroupBarrier();
        if me < step {
            partial_sums[me] += partial_sums[me + step];
        }
    }
    if me == 0 {
        sums[group.x] = partial_sums[0];
    }
}

@group(0) @binding(0) var<storage, read_write> state: array<u32>;
@group(0) @binding(1) var<uniform> rounds: u32;

@compute @workgroup_size(64)
fn spin(@builtin(global_invocation_id) id: vec3u) {
    if i32(id.x) < n {
        var value = state[id.x];
        for (var turn = 0u; turn < rounds; turn++) {
            value = value * 1664525u + 1013904223u;
        }
        state[id.x] = value;
    }
}
