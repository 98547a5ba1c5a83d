// blur.cl for the wgpu backend. The names and the order of the parameters are the same.
struct Values { width: i32, height: i32, radius: i32 }

@group(0) @binding(0) var<storage, read_write> blurred: array<f32>;
@group(0) @binding(1) var<storage, read> image: array<f32>;
@group(0) @binding(2) var<uniform> v: Values;

override BLOCK_X: u32;
override BLOCK_Y: u32;

@compute @workgroup_size(BLOCK_X, BLOCK_Y)
fn blur(@builtin(global_invocation_id) id: vec3u) {
    let x = i32(id.x);
    let top = i32(id.y) * ROWS;
    if x >= v.width || top >= v.height { return; }
    var sums: array<f32, ROWS>;
    for (var y = top - v.radius; y < top + ROWS + v.radius; y++) {
        var across = 0.0;
        for (var dx = -v.radius; dx <= v.radius; dx++) {
            across += image[clamp(y, 0, v.height - 1) * v.width + clamp(x + dx, 0, v.width - 1)];
        }
        for (var row = 0; row < ROWS; row++) {
            if abs(y - top - row) <= v.radius { sums[row] += across; }
        }
    }
    let side = f32(2 * v.radius + 1);
    for (var row = 0; row < ROWS && top + row < v.height; row++) {
        blurred[(top + row) * v.width + x] = sums[row] / (side * side);
    }
}
