__constant__ float weights[2][2] = {{1, 2}, {3, 4}};
__device__ int counter = 7;

__global__ void saxpy(float* y, const float* __restrict__ x, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}

extern "C" __global__ void __launch_bounds__(128) weigh(float* out) {
    out[threadIdx.x] = weights[threadIdx.x / 2][threadIdx.x % 2];
    atomicAdd(&counter, 1);
}

// Keeps its stream busy, then writes `value` everywhere.
__global__ void fill_late(float* out, int n, float value, long long nanoseconds) {
    long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < nanoseconds);
    for (int i = 0; i < n; i++) out[i] = value;
}

__global__ void reverse(int* data, int n) {
    extern __shared__ int staged[];
    for (int i = threadIdx.x; i < n; i += blockDim.x) staged[i] = data[i];
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) data[i] = staged[n - 1 - i];
}

__global__ void poke(unsigned long long address) { *(int*)address = 1; }

struct Particle {
    char kind;
    double mass;
    float3 position;
};

namespace physics {
__global__ void unpack(double* out, Particle p) {
    out[0] = p.kind;
    out[1] = p.mass;
    out[2] = p.position.z;
}

template <class T, int N>
__global__ void scale(T* data) { data[threadIdx.x] *= N; }
}

__global__ void mark(float* out) { *out = 32; }
__global__ void mark(double* out) { *out = 64; }
