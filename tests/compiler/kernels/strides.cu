// Twins of two kernels in strides.cl, for CUDA's unsigned ids and its warps.

#define AT(i, j) in[from + (i) * sx + (j) * sy]

__global__ void inner_uint(int* out, const int* in, int to, int from, int w, int h, unsigned sx,
                           unsigned sy, unsigned tx, unsigned ty) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
    out[to + x * tx + y * ty] =
        AT(x, y) + 2 * AT(x - 1, y) + 3 * AT(x + 1, y) + 4 * AT(x, y - 1) + 5 * AT(x, y + 1);
}

// Each thread takes its neighbour's x, so the warp runs in lockstep.
__global__ void axpy(int n, float a, const float* x, int incx, float* y, int incy) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (incx < 0) x += (1 - n) * incx;
    if (incy < 0) y += (1 - n) * incy;
    float own = i < n ? x[i * incx] : 0;
    own = __shfl_xor_sync(~0u, a * __shfl_xor_sync(~0u, own, 1), 1);
    if (i < n) y[i * incy] += own;
}
