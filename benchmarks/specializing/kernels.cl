// With BY_DEFINES, each FIXED parameter is left out, and a macro of its name gives its value.
#ifdef BY_DEFINES
#define FIXED(parameter)
#else
#define FIXED(parameter) , parameter
#endif

__kernel void stencil(__global float* out, __global const float* in, int n
                      FIXED(int x_stride) FIXED(int y_stride)) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
    int at = x * x_stride + y * y_stride;
    out[at] = in[at - x_stride] + in[at + x_stride] + in[at - y_stride] + in[at + y_stride]
              - 4.0f * in[at];
}

__kernel void polynomial(__global float* out, __global const float* in,
                         __global const float* coefficients FIXED(int degree)) {
    int i = get_global_id(0);
    float x = in[i], sum = coefficients[degree];
    for (int k = degree - 1; k >= 0; k--) sum = sum * x + coefficients[k];
    out[i] = sum;
}

// A work-item makes one element of one product.
__kernel void batched_product(__global float* c, __global const float* a, __global const float* b
                              FIXED(int order)) {
    int i = get_global_id(0);
    int first = i / (order * order) * (order * order), row = i / order % order, column = i % order;
    float sum = 0.0f;
    for (int k = 0; k < order; k++) sum += a[first + row * order + k] * b[first + k * order + column];
    c[i] = sum;
}

__kernel void convolution(__global float* out, __global const float* in,
                          __global const float* weights, int n FIXED(int radius)) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < radius || y < radius || x >= n - radius || y >= n - radius) return;
    float sum = 0.0f;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++)
            sum += in[(y + dy) * n + x + dx] * weights[(dy + radius) * (2 * radius + 1) + dx + radius];
    out[y * n + x] = sum;
}

// The x component of each body's acceleration. A body is x, y, z and its mass.
__kernel void nbody(__global float* out, __global const float4* bodies, int n
                    FIXED(int screened) FIXED(float softening)) {
    int i = get_global_id(0);
    float4 own = bodies[i];
    float sum = 0.0f;
    for (int j = 0; j < n; j++) {
        float4 other = bodies[j];
        float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
        float square = dx * dx + dy * dy + dz * dz + softening;
        float inverse = rsqrt(square);
        float pull = other.w * inverse * inverse * inverse;
        if (screened) pull *= exp(-square);
        sum += pull * dx;
    }
    out[i] = sum;
}

__kernel void transpose(__global float* out, __global const float* in
                        FIXED(int columns) FIXED(int rows)) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < columns && y < rows) out[x * rows + y] = in[y * columns + x];
}
