// Copies between two strided arrays, one unit of 1, 2 or 4 bytes a work-item.
// Offsets and strides are in bytes, and the fastest axis comes first.
struct Plan {
    dst_offset: i32, src_offset: i32, count: i32, unit: i32,
    axes: array<vec4<i32>, AXES>,  // extent, dst stride and src stride; the rest have extent 0
}
struct Values { plan: Plan }

// The source is writable too, since one buffer may not be bound both ways.
@group(0) @binding(0) var<storage, read_write> dst: array<atomic<u32>>;
@group(0) @binding(1) var<storage, read_write> src: array<u32>;
@group(0) @binding(2) var<uniform> p: Values;

const BLOCK = 128;

@compute @workgroup_size(BLOCK)
fn strided_copy(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    for (var i = i32(id.x); i < p.plan.count; i += i32(groups.x) * BLOCK) {
        var rest = i;
        var at = vec2(p.plan.dst_offset, p.plan.src_offset);
        for (var axis = 0; axis < AXES && rest != 0; axis++) {
            let each = p.plan.axes[axis];
            at += rest % each.x * each.yz;
            rest /= each.x;
        }
        let word = at / 4;
        let shift = vec2u(at % 4 * 8);
        if p.plan.unit == 4 {
            atomicStore(&dst[word.x], src[word.y]);
        } else {
            // Other work-items may own the rest of this word.
            let mask = (1u << u32(8 * p.plan.unit)) - 1;
            atomicAnd(&dst[word.x], ~(mask << shift.x));
            atomicOr(&dst[word.x], ((src[word.y] >> shift.y) & mask) << shift.x);
        }
    }
}
