// wave.cl for the wgpu backend. The names and the order of the parameters are the same.
struct Values { width: i32, height: i32, phase: f32, lead: f32 }

@group(0) @binding(0) var<storage, read_write> older: array<f32>;
@group(0) @binding(1) var<storage, read> now: array<f32>;
@group(0) @binding(2) var<storage, read> medium: array<vec4f>;
@group(0) @binding(3) var<uniform> v: Values;

@compute @workgroup_size(16, 8)
fn advance(@builtin(global_invocation_id) id: vec3u) {
    let x = i32(id.x);
    let y = i32(id.y);
    if x < 1 || y < 1 || x >= v.width - 1 || y >= v.height - 1 { return; }
    let i = y * v.width + x;
    let cell = medium[i];
    let curvature = now[i - 1] + now[i + 1] + now[i - v.width] + now[i + v.width] - 4 * now[i];
    let velocity = (now[i] - older[i]) * (1 - cell.y);
    older[i] = now[i] + velocity + cell.x * curvature + cell.z * sin(v.phase + v.lead);
}
