// CUDA lets threads that have returned miss a barrier. FXC does not.
__global__ void early_return(int* data, int n) {
    __shared__ int cells[64];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    cells[threadIdx.x] = data[i];
    __syncthreads();
    data[i] = cells[0];
}

__global__ void return_in_a_loop(int* data, int rounds) {
    __shared__ int cells[64];
    for (int round = 0; round < rounds; round++) {
        if (data[threadIdx.x] == round) return;
        cells[threadIdx.x] = round;
        __syncthreads();
        data[threadIdx.x] += cells[threadIdx.x ^ 1];
        __syncthreads();
    }
}

__global__ void float_atomics(float* total, const float* values, int n) {
    __shared__ float partial;
    if (threadIdx.x == 0) partial = 0;
    for (int start = 0; start < n; start += blockDim.x) {
        __syncthreads();
        if (start + threadIdx.x < n) atomicAdd(&partial, values[start + threadIdx.x]);
    }
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(total, partial);
}
