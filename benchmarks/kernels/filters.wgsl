// The demo's filters.cl in WGSL. A kernel's parameters are the bindings that it uses, in the order
// of their numbers, so the kernels here take the same arguments as the ones there.

const TILE = 16;
const RADIUS = 4;
const SPAN = TILE + 2 * RADIUS;
const BINS = 256;
const PIXELS_PER_ITEM = 64;
const WEIGHTS = array<u32, 9>(1, 8, 28, 56, 70, 56, 28, 8, 1);

@group(0) @binding(0) var<storage, read_write> blurred: array<u32>;
@group(0) @binding(0) var<storage, read_write> strength: array<u32>;
@group(0) @binding(0) var<storage, read_write> counts: array<atomic<u32>>;
@group(0) @binding(1) var<storage, read> image: array<u32>;
@group(0) @binding(2) var<uniform> width: i32;
@group(0) @binding(3) var<uniform> height: i32;
@group(0) @binding(2) var<uniform> pixels: i32;

var<workgroup> tile: array<u32, SPAN * SPAN>;
var<workgroup> across: array<u32, SPAN * TILE>;
var<workgroup> partial_counts: array<atomic<u32>, BINS>;

fn pixel_at(x: i32, y: i32) -> u32 {
    return image[clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)];
}

fn brightness(pixel: u32) -> i32 {
    return i32((77 * (pixel & 255) + 150 * ((pixel >> 8) & 255) + 29 * ((pixel >> 16) & 255)) >> 8);
}

// The weights sum to 256, so red and blue can share a word without one carrying into the other.
const HALF = vec2<u32>(0x00800080, 0x00008000);
const CHANNELS = vec2<u32>(0x00FF00FF, 0x0000FF00);

fn weigh(pixel: u32, k: i32) -> vec2<u32> {
    return WEIGHTS[k] * (vec2(pixel) & CHANNELS);
}

fn pixel_of(sum: vec2<u32>) -> u32 {
    let channels = ((sum + HALF) >> vec2(8u)) & CHANNELS;
    return channels.x | channels.y;
}

@compute @workgroup_size(TILE, TILE)
fn blur(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_id) item: vec3<u32>) {
    let column = i32(item.x);
    let row = i32(item.y);
    let x = i32(id.x);
    let y = i32(id.y);

    for (var j = row; j < SPAN; j += TILE) {
        for (var i = column; i < SPAN; i += TILE) {
            tile[j * SPAN + i] = pixel_at(x - column - RADIUS + i, y - row - RADIUS + j);
        }
    }
    workgroupBarrier();

    for (var j = row; j < SPAN; j += TILE) {
        var sum = vec2(0u);
        for (var k = 0; k <= 2 * RADIUS; k++) {
            sum += weigh(tile[j * SPAN + column + k], k);
        }
        across[j * TILE + column] = pixel_of(sum);
    }
    workgroupBarrier();

    if x < width && y < height {
        var sum = vec2(0u);
        for (var k = 0; k <= 2 * RADIUS; k++) {
            sum += weigh(across[(row + k) * TILE + column], k);
        }
        blurred[y * width + x] = pixel_of(sum);
    }
}

fn at(x: i32, y: i32) -> i32 {
    return brightness(pixel_at(x, y));
}

@compute @workgroup_size(TILE, TILE)
fn edges(@builtin(global_invocation_id) id: vec3<u32>) {
    let x = i32(id.x);
    let y = i32(id.y);
    if x >= width || y >= height {
        return;
    }
    let dx = at(x + 1, y - 1) + 2 * at(x + 1, y) + at(x + 1, y + 1)
           - at(x - 1, y - 1) - 2 * at(x - 1, y) - at(x - 1, y + 1);
    let dy = at(x - 1, y + 1) + 2 * at(x, y + 1) + at(x + 1, y + 1)
           - at(x - 1, y - 1) - 2 * at(x, y - 1) - at(x + 1, y - 1);
    strength[y * width + x] = u32(min(abs(dx) + abs(dy), 255));
}

@compute @workgroup_size(BINS)
fn histogram(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) bin: u32) {
    // WGSL zeroes workgroup memory.
    let first = i32(group.x) * BINS * PIXELS_PER_ITEM + i32(bin);
    for (var k = 0; k < PIXELS_PER_ITEM; k++) {
        let i = first + k * BINS;
        if i < pixels {
            atomicAdd(&partial_counts[brightness(image[i])], 1u);
        }
    }
    workgroupBarrier();

    let count = atomicLoad(&partial_counts[bin]);
    if count != 0 {
        atomicAdd(&counts[bin], count);
    }
}
