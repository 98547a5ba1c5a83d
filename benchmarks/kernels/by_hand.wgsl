// Three of the portable kernels as a shader's author would write them.

struct Scaled { a: f32, n: u32 }
@group(0) @binding(0) var<storage, read_write> y: array<f32>;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<uniform> scaled: Scaled;

// A row of groups holds at most 65,535, so the launch has several rows.
@compute @workgroup_size(256)
fn saxpy(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
  let i = id.y * groups.x * 256u + id.x;
  if i < scaled.n { y[i] += scaled.a * x[i]; }
}

const TILE = 16u;
@group(0) @binding(0) var<storage, read_write> c: array<f32>;
@group(0) @binding(1) var<storage, read> a: array<f32>;
@group(0) @binding(2) var<storage, read> b: array<f32>;
@group(0) @binding(3) var<uniform> n: u32;
var<workgroup> left: array<array<f32, TILE>, TILE>;
var<workgroup> right: array<array<f32, TILE>, TILE>;

@compute @workgroup_size(TILE, TILE)
fn tiled_matmul(
  @builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_id) at: vec3<u32>,
) {
  var sum = 0.0;
  for (var start = 0u; start < n; start += TILE) {
    left[at.y][at.x] = a[id.y * n + start + at.x];
    right[at.y][at.x] = b[(start + at.y) * n + id.x];
    workgroupBarrier();
    for (var k = 0u; k < TILE; k++) { sum += left[at.y][k] * right[k][at.x]; }
    workgroupBarrier();
  }
  c[id.y * n + id.x] = sum;
}

struct Cloud { softening: f32, n: u32 }
@group(0) @binding(0) var<storage, read_write> pulls: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> bodies: array<vec4<f32>>;
@group(0) @binding(2) var<uniform> cloud: Cloud;

@compute @workgroup_size(256)
fn nbody(@builtin(global_invocation_id) id: vec3<u32>) {
  let own = bodies[id.x].xyz;
  var pull = vec3(0.0);
  for (var j = 0u; j < cloud.n; j++) {
    let other = bodies[j];
    let apart = other.xyz - own;
    let nearness = inverseSqrt(dot(apart, apart) + cloud.softening);
    pull += apart * (other.w * nearness * nearness * nearness);
  }
  pulls[id.x] = vec4(pull, 0.0);
}
