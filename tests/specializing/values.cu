struct Line { char tag; float3 slope; long long offset; short steps[3]; };
union Word { float f; unsigned u; };

__global__ void bits(unsigned long long* out, float f, double d, const signed char c,
                     unsigned long long u, short3 v, Word w) {
    out[0] = __float_as_uint(f);
    out[1] = __double_as_longlong(d);
    out[2] = c;
    out[3] = u;
    out[4] = v.x + 100 * v.y + 10000 * v.z;
    out[5] = w.u;
}

__global__ void line(float* out, Line line, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    line.steps[i % 3] += 1000;
    while (count-- > 0) line.offset++;
    out[i] = line.tag * line.slope.z + line.offset + line.steps[i % 3] + line.steps[(i + 1) % 3];
}

__global__ void reverse(int* out, int add) {
    __shared__ int cells[64];
    int me = threadIdx.x + blockDim.x * threadIdx.y;
    cells[me] = me + add;
    __syncthreads();
    out[me] = cells[blockDim.x * blockDim.y - 1 - me];
}

__device__ constexpr int primes[] = {2, 3, 5, 7};
__device__ int pick(const int* table, int at) { return table[at]; }
__global__ void scaled(int* out, int by) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = by * pick(primes, i);
}

__global__ void divide(int* out, int by) { *out = by ? 100 / by : -1; }

__global__ void every(int* out, int n) {
    if (threadIdx.x % n == 0) out[0] = 1;
    out[1] = 4;
}

__global__ void edges(unsigned* out, int bits, short2 skip, float limit, int plain) {
    out[0] = (1u << bits) - 1;
    out[1] = ~out[1] >> (32 - skip.y);
    out[2] = (int)limit;
    out[3] = 1u << plain;
}

struct Empty {};
__global__ void flagged(int* out, Empty none, bool yes, int) { *out = yes ? 7 : 9; }

__global__ void twin(int* out, int value) { *out = value; }
__global__ void twin(int* out, float value) { *out = -value; }

template <class T> __global__ void sized(int* out, T value) { *out = sizeof(T) * value; }

__device__ int total;
__global__ void add(int step) { total += step; }
__global__ void count(int* out, int step) { static int calls; *out = calls += step; }
__global__ void recount(int* out, int step) { *out = total + step; }
