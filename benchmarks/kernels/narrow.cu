// narrow.cl in CUDA C++.

#define REACH 3
#define LENGTH 480
#define SHARERS 60

__device__ int clamped(int i, int length) { return min(max(i, 0), length - 1); }

__device__ void order(float& a, float& b, bool down) {
    bool swap = (b < a) != down;
    float first = swap ? b : a, second = swap ? a : b;
    a = first, b = second;
}

// Sorts four values that rise and then fall.
__device__ float4 merge(float4 v, bool down) {
    order(v.x, v.z, down), order(v.y, v.w, down);
    order(v.x, v.y, down), order(v.z, v.w, down);
    return v;
}

__device__ float4 sorted(const float* values, bool down) {
    float4 v = make_float4(values[0], values[1], values[2], values[3]);
    order(v.x, v.y, false), order(v.z, v.w, true);
    return merge(v, down);
}

// The median of each 7 x 7 window, by a block of 8 x 1 for each column of the image.
__global__ void median_filter(float* out, const float* in, int width, int height) {
    extern __shared__ float4 quads[];
    int id = threadIdx.x, count = blockDim.x, x = blockIdx.y * blockDim.y + threadIdx.y;
    int column = clamped(x + id - REACH, width);
    for (int y = 0; y < height; y++) {
        float v[8];
        for (int i = 0; i < 8; i++) {
            bool inside = id <= 2 * REACH && i <= 2 * REACH;
            v[i] = inside ? in[clamped(y + i - REACH, height) * width + column] : INFINITY;
        }
        quads[2 * id] = sorted(v, false);
        quads[2 * id + 1] = sorted(v + 4, true);
        for (int run = 1; run <= count; run *= 2) {
            bool down = id / run & 1;
            for (int apart = run; apart > 0; apart /= 2) {
                __syncthreads();
                int at = id + id / apart * apart;
                float4 a = quads[at], b = quads[at + apart];
                order(a.x, b.x, down), order(a.y, b.y, down);
                order(a.z, b.z, down), order(a.w, b.w, down);
                quads[at] = apart > 1 ? a : merge(a, down);
                quads[at + apart] = apart > 1 ? b : merge(b, down);
            }
        }
        __syncthreads();
        if (id == 0) out[y * width + x] = quads[(2 * REACH + 1) * (2 * REACH + 1) / 8].x;
        __syncthreads();
    }
}

__device__ float2 operator+(float2 a, float2 b) { return make_float2(a.x + b.x, a.y + b.y); }
__device__ float2 operator-(float2 a, float2 b) { return make_float2(a.x - b.x, a.y - b.y); }
__device__ float2 operator*(float s, float2 a) { return make_float2(s * a.x, s * a.y); }
__device__ float2 quarter_turn(float2 a) { return make_float2(a.y, -a.x); }
__device__ float2 times(float2 a, float2 b) {
    return make_float2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

// The transform of 2, 3, 4 or 5 values, in place.
template <int radix> __device__ void butterfly(float2* v) {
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

// One pass of Stockham's algorithm, which joins transforms of `span` values.
template <int radix, int span> __device__ void join(float2* data, const float2* roots, int id) {
    float2 v[4][5];
    const int count = LENGTH / radix;
#pragma unroll
    for (int n = 0; n < 4; n++) {
        if (n * SHARERS >= count || id + n * SHARERS >= count) continue;
#pragma unroll
        for (int r = 0; r < radix; r++) v[n][r] = data[id + n * SHARERS + r * count];
    }
    __syncthreads();
#pragma unroll
    for (int n = 0; n < 4; n++) {
        int j = id + n * SHARERS, k = j % span;
        if (n * SHARERS >= count || j >= count) continue;
#pragma unroll
        for (int r = 1; r < radix; r++) v[n][r] = times(v[n][r], roots[k * r * (count / span)]);
        butterfly<radix>(v[n]);
#pragma unroll
        for (int r = 0; r < radix; r++) data[(j - k) * radix + k + r * span] = v[n][r];
    }
    __syncthreads();
}

// The Fourier transform of each column of 480 values, by a block of 1 x 60.
__global__ void column_fft(float2* out, const float2* in, const float2* roots, int width) {
    __shared__ float2 data[LENGTH];
    int x = blockIdx.x, id = threadIdx.y;
    for (int n = 0; n < LENGTH; n += SHARERS) data[id + n] = in[(id + n) * width + x];
    __syncthreads();
    join<4, 1>(data, roots, id);
    join<4, 4>(data, roots, id);
    join<2, 16>(data, roots, id);
    join<5, 32>(data, roots, id);
    join<3, 160>(data, roots, id);
    for (int n = 0; n < LENGTH; n += SHARERS) out[(id + n) * width + x] = data[id + n];
}
