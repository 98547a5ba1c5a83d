// Faults within and between warps.

#define ALL 0xffffffffu

// The ending of reductions that were written before Volta.
extern "C" __global__ void volatile_warp_sum(int* out, const int* in) {
    __shared__ volatile int partial[64];
    int id = threadIdx.x;
    partial[id] = in[blockIdx.x * 64 + id];
    __syncthreads();
    if (id >= 32) return;
    for (int reach = 32; reach > 0; reach /= 2) {
        if (id < reach) partial[id] += partial[id + reach]; // fault
#if MENDED
        __syncwarp();
#endif
    }
    if (id == 0) out[blockIdx.x] = partial[0];
}

// One __syncwarp for each step is too few, since every lane both reads and writes.
extern "C" __global__ void warp_scan(int* out, const int* in) {
    __shared__ int sums[64];
    int id = threadIdx.x, i = blockIdx.x * 64 + id;
    sums[id] = in[i];
    for (int reach = 1; reach < 32; reach *= 2) {
        __syncwarp();
        int earlier = id % 32 >= reach ? sums[id - reach] : 0; // fault
#if MENDED
        __syncwarp();
#endif
        sums[id] += earlier; // fault
    }
    out[i] = sums[id];
}

extern "C" __global__ void leader_broadcasts(int* out, const int* in) {
    __shared__ int firsts[2];
    int i = blockIdx.x * 64 + threadIdx.x, warp = threadIdx.x / 32;
    if (threadIdx.x % 32 == 0) firsts[warp] = in[i]; // fault
#if MENDED
    __syncwarp();
#endif
    out[i] = in[i] - firsts[warp]; // fault
}

extern "C" __global__ void syncwarp_between_warps(int* out, const int* in) {
    __shared__ int copy[64];
    int id = threadIdx.x, i = blockIdx.x * 64 + id;
    copy[id] = in[i]; // fault
#if MENDED
    __syncthreads();
#else
    __syncwarp();
#endif
    out[i] = copy[63 - id]; // fault
}

// Each half of a warp waits for itself, and reads from the other.
extern "C" __global__ void syncwarp_of_halves(int* out, const int* in) {
    __shared__ int copy[64];
    int id = threadIdx.x, i = blockIdx.x * 64 + id;
    copy[id] = in[i]; // fault
    __syncwarp(MENDED ? ALL : 0xffffu << (id & 16));
    out[i] = copy[id ^ 16]; // fault
}

// A vote makes lanes meet, but promises nothing about memory.
extern "C" __global__ void vote_for_syncwarp(int* out, const int* in) {
    __shared__ int copy[64];
    int id = threadIdx.x, i = blockIdx.x * 64 + id;
    copy[id] = in[i]; // fault
    bool any = __any_sync(ALL, in[i] > 0);
#if MENDED
    __syncwarp();
#endif
    if (any) out[i] = copy[id ^ 31]; // fault
}

extern "C" __global__ void warp_uses_global(int* out, const int* in, volatile int* scratch) {
    int i = blockIdx.x * 64 + threadIdx.x;
    scratch[i] = 2 * in[i]; // fault
#if MENDED
    __syncwarp();
#endif
    out[i] = scratch[i ^ 31]; // fault
}

__device__ int warp_sum(int value) {
    for (int reach = 16; reach > 0; reach /= 2) value += __shfl_xor_sync(ALL, value, reach);
    return value;
}

// There are slots for 32 warps, and the block has two.
extern "C" __global__ void slots_of_absent_warps(int* out, const int* in) {
    __shared__ int of_warps[32];
    int id = threadIdx.x, sum = warp_sum(in[blockIdx.x * 64 + id]);
    if (id % 32 == 0) of_warps[id / 32] = sum;
    __syncthreads();
    if (id >= 32) return;
    sum = warp_sum(!MENDED || id < 2 ? of_warps[id] : 0); // fault
    if (id == 0) out[blockIdx.x] = sum;
}

extern "C" __global__ void shuffle_after_return(int* out, const int* in, int n) {
    int i = blockIdx.x * 64 + threadIdx.x;
    unsigned inside = __ballot_sync(ALL, i < n);
    if (i >= n) return;
    out[i] = __shfl_xor_sync(MENDED ? inside : ALL, in[i], 1); // fault
}

extern "C" __global__ void ballot_in_a_strided_loop(int* out, const int* in, int n) {
    for (int i = threadIdx.x; (MENDED ? i & ~31 : i) < n; i += 64) {
        unsigned odd = __ballot_sync(ALL, i < n && in[i] % 2); // fault
        if (i % 32 == 0) out[i / 32] = __popc(odd);
    }
}

extern "C" __global__ void syncwarp_in_a_branch(int* out, const int* in) {
    __shared__ int copy[64];
    int id = threadIdx.x, i = blockIdx.x * 64 + id;
    if (id % 32 < 16) {
        copy[id] = in[i];
        __syncwarp(MENDED ? 0xffffu : ALL); // fault
        out[i] = copy[id ^ 15];
    }
}

// The upper half of the warp passes the lower half's mask.
extern "C" __global__ void caller_outside_its_mask(int* out, const int* in) {
    int i = blockIdx.x * 64 + threadIdx.x;
    unsigned mask = 0xffffu << (MENDED ? threadIdx.x & 16 : 0);
    out[i] = __shfl_sync(mask, in[i], 0, 16); // fault
}

extern "C" __global__ void masks_disagree(int* out, const int* in) {
    int i = blockIdx.x * 64 + threadIdx.x;
    unsigned mask = threadIdx.x & 16 ? 0xffff0000u : MENDED ? 0xffffu : ALL;
    out[i] = __shfl_sync(mask, in[i], 0, 16); // fault
}
