#define OUT out[blockIdx.x * blockDim.x + threadIdx.x]

__global__ void leave_early(int* out) {
    __shared__ int cells[64];
    int i = threadIdx.x, last = blockDim.x - 1;
    cells[i] = 1000;
    __syncthreads();
    for (int left = 40; left > 0; left -= 16) {
        if (i >= left) {
            cells[i] = left;
            return;
        }
        __syncthreads();
        OUT += cells[last - i];
        OUT += __syncthreads_count(1);
    }
}

__global__ void by_rows(int* out) {
    if (threadIdx.y != 3) out[threadIdx.y] = __syncthreads_count(1);
}

__global__ void two_sites(int* out) {
    __shared__ int cells[64];
    int i = threadIdx.x;
    if (i & 1) {
        cells[i] = 3 * i;
        __syncthreads();
        OUT = cells[i - 1];
    } else {
        cells[i] = -i - 1;
        __syncthreads();
        OUT = 2 * cells[i + 1];
    }
}

// As it was written for GPUs whose warps ran in lockstep.
__global__ void in_step(int* out) {
    __shared__ int cells[64];
    volatile int* shared = cells;
    int i = threadIdx.x;
    cells[i] = i * i + blockIdx.x;
    __syncthreads();
    if (i < 16)
        for (int reach = 16; reach; reach /= 2) shared[i] += shared[i + reach];
    __syncthreads();
    OUT = cells[0];
}

__global__ void votes(int* out) {
    unsigned all = __activemask();
    OUT = __ballot_sync(all, threadIdx.x % 3) + __reduce_max_sync(all, (int)threadIdx.x - 40);
    OUT += __shfl_xor_sync(all, (long long)threadIdx.x << 33, 1) >> 32;
}

__global__ void nested_shuffles(int* out) {
    int i = threadIdx.x, value = i + blockIdx.x;
    unsigned all = __activemask();
    for (int turn = 0; turn <= i / 32; turn++) {
        value += __shfl_xor_sync(all, value, 2);
        unsigned some = __ballot_sync(all, i & 2);
        if (i & 2) value = 3 * __shfl_xor_sync(some, value, 1) + turn;
    }
    OUT = value;
}

// The odd lanes exchange among themselves first, and then meet the even ones from another call.
__global__ void across_branches(int* out) {
    int i = threadIdx.x;
    unsigned all = __activemask();
    if (i % 2 == 0) OUT = __shfl_xor_sync(all, 7 * i, 1);
    else OUT = 2 * __shfl_xor_sync(all, __shfl_xor_sync(all & 0xaaaaaaaa, i, 2), 1);
}

struct Tagged { void* user; long long count; };

__global__ void carry(long long* out, const long long* in) {
    Tagged own = ((const Tagged*)in)[threadIdx.x];
    own.count += 10 * (own.user != nullptr) + 100 * (own.user > (void*)8);
    ((Tagged*)out)[threadIdx.x] = own;
}

__global__ void guarded(int* out) {
    __shared__ int cells[64];
    cells[threadIdx.x] = blockDim.x >= 32 ? ~threadIdx.x : (1u << blockDim.x) - 1;
    if (blockDim.x < 64) cells[blockDim.x] = 0;
    __threadfence_block();
    __syncthreads();
    OUT = cells[63 - threadIdx.x];
}

__constant__ float weights[3];
__device__ float total;

__global__ void weigh() { atomicAdd(&total, weights[threadIdx.x % 3]); }
