// Keeps its stream busy, and only then reads and writes. Launch one thread.
__global__ void saxpy_late(float* y, const float* x, float a, int n, long long nanoseconds) {
    long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now) : : "memory");
    while (now - start < nanoseconds);
    for (int i = 0; i < n; i++) y[i] += a * x[i];
}
