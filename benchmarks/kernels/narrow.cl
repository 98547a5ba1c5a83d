/* Kernels whose work-groups are narrower than a CPU's vectors. */

#define REACH 3
#define LENGTH 480
#define SHARERS 60

/* Orders each element with the one `apart` places away. Those marked `upper` keep the larger. */
float4 order(float4 v, int apart, int4 upper) {
    int4 own = (int4)(0, 1, 2, 3);
    float4 other = shuffle(v, as_uint4(own ^ apart));
    int4 swap = upper & (v < other) | ~upper & (other < v);
    return shuffle(v, as_uint4(own ^ swap & apart));
}

/* Sorts four values that rise and then fall. `down` is 0 or -1. */
float4 merge(float4 v, int down) {
    return order(order(v, 2, (int4)(0, 0, -1, -1) ^ down), 1, (int4)(0, -1, 0, -1) ^ down);
}

/* The median of each 7 x 7 window. A block of 8 x 1 walks down a column of the image, and sorts
   the windows with a bitonic network. Each work-item brings one column of the window. */
kernel void median_filter(global float* out, global const float* in, local float4* quads,
                          int width, int height) {
    int id = get_local_id(0), count = get_local_size(0), x = get_global_id(1);
    int column = clamp(x + id - REACH, 0, width - 1);
    for (int y = 0; y < height; y++) {
        float v[8];
        for (int i = 0; i < 8; i++) {
            bool inside = id <= 2 * REACH && i <= 2 * REACH;
            v[i] = inside ? in[clamp(y + i - REACH, 0, height - 1) * width + column] : INFINITY;
        }
        quads[2 * id] = merge(order(vload4(0, v), 1, (int4)(0, -1, -1, 0)), 0);
        quads[2 * id + 1] = merge(order(vload4(1, v), 1, (int4)(0, -1, -1, 0)), -1);
        for (int run = 1; run <= count; run *= 2) {
            int down = -(id / run & 1);
            for (int apart = run; apart > 0; apart /= 2) {
                barrier(CLK_LOCAL_MEM_FENCE);
                int at = id + id / apart * apart;
                float4 a = quads[at], b = quads[at + apart];
                int4 swap = (b < a) ^ down;
                float4 first = select(a, b, swap), second = select(b, a, swap);
                quads[at] = apart > 1 ? first : merge(first, down);
                quads[at + apart] = apart > 1 ? second : merge(second, down);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id == 0) out[y * width + x] = quads[(2 * REACH + 1) * (2 * REACH + 1) / 8].x;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

float2 times(float2 a, float2 b) { return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
float2 quarter_turn(float2 a) { return (float2)(a.y, -a.x); }

/* The transform of 2, 3, 4 or 5 values, in place. */
__attribute__((always_inline)) void butterfly(float2* v, int radix) {
    float2 first = v[0];
    if (radix == 2) {
        v[0] = first + v[1], v[1] = first - v[1];
    } else if (radix == 3) {
        float2 sum = v[1] + v[2], turned = 0.8660254f * quarter_turn(v[1] - v[2]);
        v[0] = first + sum, v[1] = first - 0.5f * sum + turned, v[2] = first - 0.5f * sum - turned;
    } else if (radix == 4) {
        float2 a = first + v[2], b = first - v[2], c = v[1] + v[3], d = quarter_turn(v[1] - v[3]);
        v[0] = a + c, v[1] = b + d, v[2] = a - c, v[3] = b - d;
    } else {
        float2 a = v[1] + v[4], b = v[2] + v[3];
        float2 c = quarter_turn(v[1] - v[4]), d = quarter_turn(v[2] - v[3]);
        float2 near = first + 0.309017f * a - 0.809017f * b, p = 0.9510565f * c + 0.5877853f * d;
        float2 far = first - 0.809017f * a + 0.309017f * b, q = 0.5877853f * c - 0.9510565f * d;
        v[0] = first + a + b, v[1] = near + p, v[2] = far + q, v[3] = far - q, v[4] = near - p;
    }
}

/* One pass of Stockham's algorithm, which joins transforms of `span` values. */
__attribute__((always_inline)) void join(local float2* data, global const float2* roots, int id,
                                         int radix, int span) {
    float2 v[4][5];
    int count = LENGTH / radix;
#pragma unroll
    for (int n = 0; n < 4; n++) {
        if (n * SHARERS >= count || id + n * SHARERS >= count) continue;
#pragma unroll
        for (int r = 0; r < radix; r++) v[n][r] = data[id + n * SHARERS + r * count];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int n = 0; n < 4; n++) {
        int j = id + n * SHARERS, k = j % span;
        if (n * SHARERS >= count || j >= count) continue;
#pragma unroll
        for (int r = 1; r < radix; r++) v[n][r] = times(v[n][r], roots[k * r * (count / span)]);
        butterfly(v[n], radix);
#pragma unroll
        for (int r = 0; r < radix; r++) data[(j - k) * radix + k + r * span] = v[n][r];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* The Fourier transform of each column of 480 values, by a block of 1 x 60. */
kernel void column_fft(global float2* out, global const float2* in, global const float2* roots,
                       int width) {
    local float2 data[LENGTH];
    int x = get_group_id(0), id = get_local_id(1);
    for (int n = 0; n < LENGTH; n += SHARERS) data[id + n] = in[(id + n) * width + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    join(data, roots, id, 4, 1);
    join(data, roots, id, 4, 4);
    join(data, roots, id, 2, 16);
    join(data, roots, id, 5, 32);
    join(data, roots, id, 3, 160);
    for (int n = 0; n < LENGTH; n += SHARERS) out[(id + n) * width + x] = data[id + n];
}
