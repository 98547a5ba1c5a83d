// Runs a list of steps for each block, so that one compile serves any number of programs.
// A step is {operation, who, place, value}. `who` is a thread, or for __syncwarp a warp.
enum { END, READ, WRITE, ADD, READ_BYTE, WRITE_BYTE, BARRIER, SYNCWARP, SIGNAL, WAIT };
enum { SHARED_PLACES = 4 };

template <bool warps, bool flags>
__global__ void run(const int4* steps, int length, int* data, int* signals, int* sums) {
    __shared__ int tile[SHARED_PLACES];
    if (threadIdx.x < SHARED_PLACES) tile[threadIdx.x] = 0;
    __syncthreads();
    int sum = 0;
    for (const int4* at = steps + blockIdx.x * length; at->x != END; at++) {
        int operation = at->x, who = at->y, place = at->z / 4, byte = at->z % 4, value = at->w;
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
            } else if (place < SHARED_PLACES) {
                if (operation == READ) sum += tile[place];
                if (operation == WRITE) tile[place] = value;
                if (operation == ADD) atomicAdd(tile + place, 1);
            } else {
                int* word = data + place;
                if (operation == READ) sum += *word;
                if (operation == WRITE) *word = value;
                if (operation == ADD) atomicAdd(word, 1);
                if (operation == READ_BYTE) sum += ((char*)word)[byte];
                if (operation == WRITE_BYTE) ((char*)word)[byte] = value;
            }
        }
    }
    sums[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}
