// Faults with fences, locks, variables and dynamic shared memory.

__device__ int sum_of_block(const int* in) {
    int sum = 0;
    for (int k = 0; k < 64; k++) sum += in[blockIdx.x * 64 + k];
    return sum;
}

extern "C" __global__ void fence_for_one_block(int* total, const int* in, volatile int* sums,
                                               int* done) {
    if (threadIdx.x != 0) return;
    sums[blockIdx.x] = sum_of_block(in); // fault
    if (MENDED) __threadfence();
    else __threadfence_block();
    if (atomicAdd(done, 1) != gridDim.x - 1) return;
    for (int k = 0; k < gridDim.x; k++) *total += sums[k]; // fault
}

extern "C" __global__ void fence_before_the_write(int* total, const int* in, volatile int* sums,
                                                  int* done) {
    if (threadIdx.x != 0) return;
    if (!MENDED) __threadfence();
    sums[blockIdx.x] = sum_of_block(in); // fault
    if (MENDED) __threadfence();
    if (atomicAdd(done, 1) != gridDim.x - 1) return;
    for (int k = 0; k < gridDim.x; k++) *total += sums[k]; // fault
}

// Thread 0 reports the block as done while the others are still writing.
extern "C" __global__ void ticket_before_barrier(int* out, const int* in, volatile int* scratch,
                                                 int* done) {
    __shared__ bool last;
    scratch[blockIdx.x * 64 + threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x]; // fault
    __threadfence();
#if MENDED
    __syncthreads();
#endif
    if (threadIdx.x == 0) last = atomicAdd(done, 1) == gridDim.x - 1;
    __syncthreads();
    if (last) out[threadIdx.x] = scratch[threadIdx.x] + scratch[64 + threadIdx.x]; // fault
}

// The first block to finish does the last one's work.
extern "C" __global__ void wrong_ticket(int* total, const int* in, volatile int* sums, int* done) {
    if (threadIdx.x != 0) return;
    sums[blockIdx.x] = sum_of_block(in); // fault
    __threadfence();
    if (atomicAdd(done, 1) != (MENDED ? gridDim.x - 1 : 0)) return;
    for (int k = 0; k < gridDim.x; k++) *total += sums[k]; // fault
}

extern "C" __global__ void flag_without_fence(volatile int* sums, const int* in, int* ready) {
    if (threadIdx.x != 0) return;
    int block = blockIdx.x, sum = sum_of_block(in);
    if (block > 0) {
        while (atomicAdd(&ready[block - 1], 0) == 0) {}
        sum += sums[block - 1]; // fault
    }
    sums[block] = sum; // fault
    if (MENDED) __threadfence();
    atomicExch(&ready[block], 1);
}

extern "C" __global__ void write_after_unlock(volatile int* total, const int* in, int* lock) {
    if (threadIdx.x != 0) return;
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    int sum = *total + sum_of_block(in); // fault
    if (MENDED) *total = sum;
    __threadfence();
    atomicExch(lock, 0);
    if (!MENDED) *total = sum; // fault
}

extern "C" __global__ void a_lock_for_each_block(volatile int* total, const int* in, int* locks) {
    if (threadIdx.x != 0) return;
    int* lock = &locks[MENDED ? 0 : blockIdx.x];
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    *total += sum_of_block(in); // fault
    __threadfence();
    atomicExch(lock, 0);
}

extern "C" __global__ void atomic_for_one_block(int* total, const int* in) {
#if MENDED
    atomicAdd(total, in[blockIdx.x * 64 + threadIdx.x]);
#else
    atomicAdd_block(total, in[blockIdx.x * 64 + threadIdx.x]); // fault
#endif
}

__device__ int staging[128];

// A __device__ array stands where a __shared__ one was meant.
extern "C" __global__ void device_array(int* out, const int* in) {
    int id = threadIdx.x, i = blockIdx.x * 64 + id, start = MENDED ? blockIdx.x * 64 : 0;
    staging[start + id] = in[i]; // fault
    __syncthreads();
    out[i] = staging[start + 63 - id];
}

__device__ unsigned next_slot;

extern "C" __global__ void device_counter(int* out, const int* in) {
#if MENDED
    unsigned slot = atomicInc(&next_slot, 127);
#else
    unsigned slot = next_slot++ % 128; // fault
#endif
    atomicAdd(&out[slot], in[blockIdx.x * 64 + threadIdx.x]);
}

// All extern __shared__ arrays start at one address.
extern "C" __global__ void two_dynamic_arrays(int* out, const int* in) {
    extern __shared__ int keys[];
    extern __shared__ int values[];
    int id = threadIdx.x, i = blockIdx.x * 64 + id, start = MENDED ? 64 : 0;
    keys[id] = in[i]; // fault
    values[start + 63 - id] = -in[i]; // fault
    __syncthreads();
    out[i] = keys[id ^ 1] + values[start + id];
}

// The caller passes two views of one buffer, an element apart.
extern "C" __global__ void overlapping_views(int* out, const int* in) {
    int value = in[threadIdx.x]; // fault
#if MENDED
    __syncthreads();
#endif
    out[threadIdx.x] = value; // fault
}

extern "C" __global__ void copy_too_much(char* out, const int* in) {
    int i = blockIdx.x * 64 + threadIdx.x, record[2] = {in[i], -1};
    memcpy(out + 4 * i, record, MENDED ? 4 : 6); // fault
}

// The reader takes the data before it has seen the flag.
extern "C" __global__ void read_before_the_flag(volatile int* sums, const int* in, int* ready) {
    if (threadIdx.x != 0) return;
    int block = blockIdx.x, earlier = 0;
    if (block > 0) {
        if (!MENDED) earlier = sums[block - 1]; // fault
        while (atomicAdd(&ready[block - 1], 0) == 0) {}
        __threadfence();
        if (MENDED) earlier = sums[block - 1];
    }
    sums[block] = earlier + sum_of_block(in); // fault
    __threadfence();
    atomicExch(&ready[block], 1);
}

// Two blocks wait for the first, and not for each other.
extern "C" __global__ void wait_for_the_wrong_block(volatile int* total, const int* in, int* ready) {
    if (threadIdx.x != 0) return;
    while (blockIdx.x > 0 && atomicAdd(&ready[MENDED ? blockIdx.x - 1 : 0], 0) == 0) {}
    __threadfence();
    *total += sum_of_block(in); // fault
    __threadfence();
    atomicExch(&ready[blockIdx.x], 1);
}

// Tickets and fences order nothing unless a block acts on its ticket.
extern "C" __global__ void ticket_ignored(int* total, const int* in, int* done, int* tickets) {
    if (threadIdx.x != 0) return;
    tickets[blockIdx.x] = atomicAdd(done, 0);
    __threadfence();
    if (MENDED) atomicAdd(total, sum_of_block(in));
    else *total += sum_of_block(in); // fault
    __threadfence();
    atomicAdd(done, 1);
}

// One block skips the lock.
extern "C" __global__ void reader_without_lock(int* total, const int* in, int* lock, int* seen) {
    if (threadIdx.x != 0) return;
    bool adds = blockIdx.x != 2;
    if (MENDED || adds) while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    if (adds) *(volatile int*)total += sum_of_block(in); // fault
    else *seen = *(volatile int*)total; // fault
    __threadfence();
    if (MENDED || adds) atomicExch(lock, 0);
}

extern "C" __global__ void load_with_a_hint(int* data) {
    int i = blockIdx.x * 64 + threadIdx.x;
    int value = __ldcg(&data[i ^ 32]); // fault
#if MENDED
    __syncthreads();
#endif
    data[i] = value; // fault
}

extern "C" __global__ void buffer_from_the_heap(int* out, const int* in) {
    __shared__ int* room;
    int id = threadIdx.x, i = blockIdx.x * 64 + id;
    if (id == 0) room = (int*)malloc(64 * sizeof(int));
    __syncthreads();
    room[id] = in[i]; // fault
#if MENDED
    __syncthreads();
#endif
    out[i] = room[63 - id]; // fault
    __syncthreads();
    if (id == 0) free(room);
}
