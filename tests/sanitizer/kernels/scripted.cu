// Runs a list of steps for each block, so that one compile serves any number of programs.
// A step is {operation, who, place, value}. `who` is a thread, or for __syncwarp a warp.
// The value of an access is its size times 256, plus the byte that a write repeats.
enum { END, READ, WRITE, ADD, BARRIER, SYNCWARP, SIGNAL, WAIT };
enum { SHARED_BYTES = 16 };

template <class T> __device__ int access(T* place, int operation, int byte) {
    if (operation == READ) return *place % 251;
    *place = byte * 0x0101010101010101ull;
    return 0;
}

__device__ int access(char* place, int operation, int size, int byte) {
    if (operation == ADD) atomicAdd((int*)place, 1);
    else if (size == 1) return access(place, operation, byte);
    else if (size == 2) return access((short*)place, operation, byte);
    else if (size == 4) return access((int*)place, operation, byte);
    else return access((long long*)place, operation, byte);
    return 0;
}

template <bool warps, bool flags>
__global__ void run(const int4* steps, int length, char* data, int* signals, int* sums) {
    __shared__ __align__(8) char tile[SHARED_BYTES];
    if (threadIdx.x < SHARED_BYTES / 4) ((int*)tile)[threadIdx.x] = 0;
    __syncthreads();
    int sum = 0;
    for (const int4* at = steps + blockIdx.x * length; at->x != END; at++) {
        int operation = at->x, who = at->y, place = at->z, value = at->w;
        if (operation == BARRIER) {
            __syncthreads();
        } else if (operation == SYNCWARP) {
            if constexpr (warps)
                if (threadIdx.x / 32 == who && value >> threadIdx.x % 32 & 1) __syncwarp(value);
        } else if (threadIdx.x == who) {
            if (operation >= SIGNAL) {
                if constexpr (flags) {
                    if (operation == SIGNAL) __threadfence(), atomicAdd(signals + value, 1);
                    else while (!atomicAdd(signals + value, 0)) {}
                }
            } else if (place < SHARED_BYTES) {
                sum += access(tile + place, operation, value >> 8, value & 255);
            } else {
                sum += access(data + place, operation, value >> 8, value & 255);
            }
        }
    }
    sums[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}
