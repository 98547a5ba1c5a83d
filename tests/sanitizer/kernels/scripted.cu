// Each thread does what a script says, so one compile serves any number of programs.

enum Action { NOTHING, READ, WRITE, ADD, PUBLISH, AWAIT };

struct Step {
    int action, shared, offset, size, value;
    // What follows the action: a barrier, or else __syncwarp with this mask unless it is 0.
    int barrier;
    unsigned mask;
};

template <class T> __device__ int read(const unsigned char* place) {
    return *(const T*)place % 251;
}

template <class T> __device__ void write(unsigned char* place, int value) {
    *(T*)place = 0x0101010101010101ull * value;
}

extern "C" __global__ void scripted(unsigned char* memory, const Step* script, int steps,
                                    int* flags, int* sums) {
    __shared__ __align__(8) unsigned char tile[32];
    int me = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    if (threadIdx.x == 0)
        for (int k = 0; k < 4; k++) write<unsigned long long>(tile + 8 * k, 0);
    __syncthreads();
    for (int k = 0; k < steps; k++) {
        Step step = script[me * steps + k];
        unsigned char* place = (step.shared ? tile : memory) + step.offset;
        if (step.action == READ) {
            if (step.size == 1) sum += read<unsigned char>(place);
            if (step.size == 2) sum += read<unsigned short>(place);
            if (step.size == 4) sum += read<unsigned>(place);
            if (step.size == 8) sum += read<unsigned long long>(place);
        } else if (step.action == WRITE) {
            if (step.size == 1) write<unsigned char>(place, step.value);
            if (step.size == 2) write<unsigned short>(place, step.value);
            if (step.size == 4) write<unsigned>(place, step.value);
            if (step.size == 8) write<unsigned long long>(place, step.value);
        } else if (step.action == ADD) {
            atomicAdd((unsigned*)place, 0x10101010u);
        } else if (step.action == PUBLISH) {
            __threadfence();
            atomicExch(&flags[step.value], 1);
        } else if (step.action == AWAIT) {
            while (atomicAdd(&flags[step.value], 0) == 0) {}
            __threadfence();
        }
        if (step.barrier) __syncthreads();
        else if (step.mask) __syncwarp(step.mask);
    }
    sums[me] = sum;
}
