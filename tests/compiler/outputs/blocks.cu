// Kernels for blocks of any shape. Threads that read the same ids add to the same result.

#define COLUMN(name, axis)                                                \
    __global__ void name(int* out, const int* in) {                       \
        __shared__ int column[64];                                        \
        int at = threadIdx.axis, length = blockDim.axis;                  \
        int kept = column[at] = in[blockIdx.x * length + at];             \
        __syncthreads();                                                  \
        int value = column[length - 1 - at] - 2 * kept;                   \
        value = __shfl_xor_sync(0xffffffff, value, 5);                    \
        __syncthreads();                                                  \
        atomicAdd(out + blockIdx.x * length + at, 3 * value + kept);      \
    }
COLUMN(warps_along_y, y)
COLUMN(warps_along_z, z)

__global__ void linear(int* out, const int* in) {
    __shared__ int held[64];
    int rank = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    int size = blockDim.x * blockDim.y * blockDim.z;
    int kept = held[rank] = in[blockIdx.x * size + rank];
    __syncthreads();
    out[blockIdx.x * size + rank] += held[size - 1 - rank] - 2 * kept;
}
