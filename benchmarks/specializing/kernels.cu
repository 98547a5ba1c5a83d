// With BY_DEFINES, each FIXED parameter is left out, and a macro of its name gives its value.
#ifdef BY_DEFINES
#define FIXED(parameter)
#else
#define FIXED(parameter) , parameter
#endif

__global__ void stencil(float* out, const float* in, int n
                        FIXED(int x_stride) FIXED(int y_stride)) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
    int at = x * x_stride + y * y_stride;
    out[at] = in[at - x_stride] + in[at + x_stride] + in[at - y_stride] + in[at + y_stride]
              - 4.0f * in[at];
}

__global__ void polynomial(float* out, const float* in,
                           const float* coefficients FIXED(int degree)) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = in[i], sum = coefficients[degree];
    for (int k = degree - 1; k >= 0; k--) sum = sum * x + coefficients[k];
    out[i] = sum;
}

// A thread makes one element of one product.
__global__ void batched_product(float* c, const float* a, const float* b
                                FIXED(int order)) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int first = i / (order * order) * (order * order), row = i / order % order, column = i % order;
    float sum = 0.0f;
    for (int k = 0; k < order; k++) sum += a[first + row * order + k] * b[first + k * order + column];
    c[i] = sum;
}

__global__ void convolution(float* out, const float* in,
                            const float* weights, int n FIXED(int radius)) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < radius || y < radius || x >= n - radius || y >= n - radius) return;
    float sum = 0.0f;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++)
            sum += in[(y + dy) * n + x + dx] * weights[(dy + radius) * (2 * radius + 1) + dx + radius];
    out[y * n + x] = sum;
}

// The x component of each body's acceleration. A body is x, y, z and its mass.
__global__ void nbody(float* out, const float4* bodies, int n
                      FIXED(int screened) FIXED(float softening)) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 own = bodies[i];
    float sum = 0.0f;
    for (int j = 0; j < n; j++) {
        float4 other = bodies[j];
        float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
        float square = dx * dx + dy * dy + dz * dz + softening;
        float inverse = rsqrtf(square);
        float pull = other.w * inverse * inverse * inverse;
        if (screened) pull *= expf(-square);
        sum += pull * dx;
    }
    out[i] = sum;
}

__global__ void transpose(float* out, const float* in
                          FIXED(int columns) FIXED(int rows)) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < columns && y < rows) out[x * rows + y] = in[y * columns + x];
}
