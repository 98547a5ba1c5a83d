// streaming.cl in CUDA C++.

#define TILE 16

__global__ void saxpy(float* y, const float* x, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}

__global__ void stencil(float* out, const float* in, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
    int i = y * width + x;
    out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}

// The same for any layout: `sx` and `sy` are the elements between neighbours along each axis.
__global__ void strided_stencil(float* out, const float* in, int width, int height, int sx,
                                int sy) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
    int i = x * sx + y * sy;
    out[i] = 0.2f * (in[i] + in[i - sx] + in[i + sx] + in[i - sy] + in[i + sy]);
}

__global__ void transpose(float* out, const float* in, int width, int height) {
    __shared__ float tile[TILE][TILE + 1];
    int tx = threadIdx.x, ty = threadIdx.y;
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    if (left + tx < width && top + ty < height) tile[ty][tx] = in[(top + ty) * width + left + tx];
    __syncthreads();
    if (top + tx < height && left + ty < width) out[(left + ty) * height + top + tx] = tile[tx][ty];
}

// A matrix in compressed sparse rows times a vector, a row to a thread.
__global__ void spmv(float* y, const int* starts, const int* columns, const float* values,
                     const float* x, int rows) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
    y[row] = sum;
}
