// Correct uses of fences, locks and warps that a checker could mistake for faulty ones.

#define ALL 0xffffffffu

__device__ int warp_sum(int value) {
    for (int reach = 16; reach > 0; reach /= 2) value += __shfl_xor_sync(ALL, value, reach);
    return value;
}

__device__ int block_sum(int value) {
    __shared__ int of_warps[2];
    value = warp_sum(value);
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
    __syncthreads();
    return of_warps[0] + of_warps[1];
}

__device__ unsigned retired;

// The last block overwrites the first sum with the total, and resets the count by a plain store.
extern "C" __global__ void last_block_resets(volatile int* sums, const int* in) {
    __shared__ bool last;
    int sum = block_sum(in[blockIdx.x * 64 + threadIdx.x]);
    if (threadIdx.x == 0) {
        sums[blockIdx.x] = sum;
        __threadfence();
        last = atomicInc(&retired, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    if (!last) return;
    sum = block_sum(threadIdx.x < gridDim.x ? sums[threadIdx.x] : 0);
    if (threadIdx.x == 0) sums[0] = sum, retired = 0;
}

// Every thread writes and fences, and one takes the ticket.
extern "C" __global__ void all_threads_fence(int* out, const int* in, int* scratch, int* done) {
    scratch[blockIdx.x * 64 + threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x];
    __threadfence();
    __syncthreads();
    if (!__syncthreads_or(threadIdx.x == 0 && atomicAdd(done, 1) == gridDim.x - 1)) return;
    __threadfence();
    for (int k = 0; k < gridDim.x; k++) out[threadIdx.x] += scratch[k * 64 + 63 - threadIdx.x];
}

// One thread fences for the block, after a barrier.
extern "C" __global__ void one_thread_fences(int* out, const int* in, int* scratch, int* done) {
    __shared__ int ticket;
    scratch[blockIdx.x * 64 + threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        ticket = atomicSub(done, 1);
        __threadfence();
    }
    __syncthreads();
    if (ticket != 1 - (int)gridDim.x) return;
    for (int k = 0; k < gridDim.x; k++) out[threadIdx.x] += scratch[k * 64 + 63 - threadIdx.x];
}

// The sums are atomics, and the last block reads their total with a plain load.
extern "C" __global__ void last_block_divides(int* mean, const int* in, int* total, int* done) {
    int sum = block_sum(in[blockIdx.x * 64 + threadIdx.x]);
    if (threadIdx.x != 0) return;
    atomicAdd(total, sum);
    __threadfence();
    if (atomicAdd(done, 1) == gridDim.x - 1) *mean = *(volatile int*)total / (64 * (int)gridDim.x);
}

extern "C" __global__ void last_warp_adds(int* total, const int* in, volatile int* sums, int* done) {
    int i = blockIdx.x * 64 + threadIdx.x, lane = i % 32, warps = 2 * gridDim.x, ticket = 0;
    int sum = warp_sum(in[i]);
    if (lane == 0) {
        sums[i / 32] = sum;
        __threadfence();
        ticket = atomicAdd(done, 1);
        __threadfence();
    }
    __syncwarp(); // spare
    if (__shfl_sync(ALL, ticket, 0) != warps - 1) return;
    sum = warp_sum(lane < warps ? sums[lane] : 0);
    if (lane == 0) *total = sum;
}

// A scan with decoupled look-back. A tile's state is 1 once its sum is out, and 2 for its prefix.
extern "C" __global__ void look_back(volatile int* prefixes, const int* in, volatile int* sums,
                                     volatile int* states, int* next) {
    __shared__ int tile;
    if (threadIdx.x == 0) tile = atomicAdd(next, 1);
    __syncthreads();
    int sum = block_sum(in[tile % gridDim.x * 64 + threadIdx.x]);
    if (threadIdx.x != 0) return;
    sums[tile] = sum;
    __threadfence();
    states[tile] = 1;
    for (int back = tile - 1, state = 1; back >= 0 && state == 1; back--) {
        while ((state = states[back]) == 0) {}
        __threadfence();
        sum += state == 2 ? prefixes[back] : sums[back];
    }
    prefixes[tile] = sum;
    __threadfence();
    states[tile] = 2;
}

// The flag and the value share a word, so no fence is needed.
extern "C" __global__ void packed_chain(int* out, const int* in, unsigned long long* words) {
    int sum = block_sum(in[blockIdx.x * 64 + threadIdx.x]);
    if (threadIdx.x != 0) return;
    unsigned long long word = 0;
    while (blockIdx.x > 0 && (word = atomicAdd(&words[blockIdx.x - 1], 0)) == 0) {}
    out[blockIdx.x] = sum += (int)word;
    atomicExch(&words[blockIdx.x], 1ull << 32 | sum);
}

extern "C" __global__ void locks_for_buckets(volatile int* out, const int* in, int* locks) {
    int mine = in[blockIdx.x * 64 + threadIdx.x], bucket = mine % 16;
    for (bool done = false; !done;) {
        if (atomicCAS(&locks[bucket], 0, 1) != 0) continue;
        __threadfence();
        out[bucket] += mine;
        __threadfence();
        atomicExch(&locks[bucket], 0);
        done = true;
    }
}

// One thread holds the lock for its whole block.
extern "C" __global__ void block_holds_a_lock(volatile int* out, const int* in, int* lock) {
    if (threadIdx.x == 0) {
        while (atomicCAS(lock, 0, 1) != 0) {}
        __threadfence();
    }
    __syncthreads();
    out[63 - threadIdx.x] += in[blockIdx.x * 64 + threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicExch(lock, 0);
    }
}

extern "C" __global__ void ticket_lock(volatile int* total, const int* in, int* turns) {
    int sum = block_sum(in[blockIdx.x * 64 + threadIdx.x]);
    if (threadIdx.x != 0) return;
    int mine = atomicAdd(&turns[0], 1);
    while (atomicAdd(&turns[1], 0) != mine) {}
    __threadfence();
    *total += sum;
    __threadfence();
    atomicAdd(&turns[1], 1);
}

// The first warp waits for the second, with a flag in shared memory.
extern "C" __global__ void warp_hands_over(int* out, const int* in) {
    __shared__ int ready, message;
    if (threadIdx.x == 0) ready = 0;
    __syncthreads();
    if (threadIdx.x == 32) {
        message = in[blockIdx.x];
        __threadfence_block();
        atomicExch(&ready, 1);
    } else if (threadIdx.x == 0) {
        while (atomicAdd(&ready, 0) == 0) {}
        __threadfence_block();
        out[blockIdx.x] = message;
    }
}

extern "C" __global__ void add_doubles_by_exchange(double* total, const int* in) {
    unsigned long long *word = (unsigned long long*)total, seen = *word, assumed;
    do {
        assumed = seen;
        double sum = __longlong_as_double(assumed) + in[blockIdx.x * 64 + threadIdx.x];
        seen = atomicCAS(word, assumed, __double_as_longlong(sum));
    } while (seen != assumed);
}

extern "C" __global__ void halves_apart(int* out, const int* in) {
    __shared__ int copy[64];
    int id = threadIdx.x, i = blockIdx.x * 64 + id;
    if (id & 16) {
        copy[id] = in[i];
        __syncwarp(0xffff0000u);
        out[i] = copy[id ^ 15];
    } else {
        copy[id] = -in[i];
        __syncwarp(0x0000ffffu);
        out[i] = copy[id ^ 15];
    }
}

// Lane 2 is ordered after lane 0 only through lane 1.
extern "C" __global__ void pass_along_lanes(int* out, const int* in) {
    __shared__ int message;
    if (threadIdx.x == 0) message = in[blockIdx.x];
    if (threadIdx.x < 2) {
        __syncwarp(0b011);
    }
    if (threadIdx.x == 1 || threadIdx.x == 2) {
        __syncwarp(0b110);
    }
    if (threadIdx.x == 2) out[blockIdx.x] = message;
}

// The block has 48 threads, so its second warp has 16 lanes.
extern "C" __global__ void short_last_warp(int* out, const int* in) {
    __shared__ int copy[48];
    int i = blockIdx.x * 48 + threadIdx.x;
    copy[threadIdx.x] = in[i];
    __syncwarp();
    out[i] = copy[threadIdx.x ^ 15];
}

// Lanes with equal keys elect one to count for them, in bins of their warp's own.
extern "C" __global__ void count_by_matching(int* out, const int* in) {
    __shared__ int bins[2][16];
    int lane = threadIdx.x % 32, *mine = bins[threadIdx.x / 32];
    if (lane < 16) mine[lane] = 0;
    for (int i = threadIdx.x; i < 128; i += 64) {
        __syncwarp();
        unsigned peers = __match_any_sync(ALL, in[i] % 16);
        if (lane == __ffs(peers) - 1) mine[in[i] % 16] += __popc(peers);
    }
    __syncthreads();
    if (threadIdx.x < 16) out[lane] = bins[0][lane] + bins[1][lane];
}

// Unlike in OpenCL C, nobody waits for a thread that has returned.
extern "C" __global__ void return_before_barrier(int* out, const int* in, int n) {
    __shared__ int tile[64];
    int i = blockIdx.x * 64 + threadIdx.x;
    if (i >= n) return;
    tile[threadIdx.x] = in[i];
    __syncthreads();
    out[i] = tile[threadIdx.x ^ 1];
}

extern "C" __global__ void count_after_return(int* out, const int* in, int n) {
    int i = blockIdx.x * 64 + threadIdx.x;
    if (i >= n) return;
    int odd = __syncthreads_count(in[i] % 2);
    if (threadIdx.x == 0) out[blockIdx.x] = odd;
}
