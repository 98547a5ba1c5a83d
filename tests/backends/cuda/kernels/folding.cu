// Each kernel's first parameter is its result, and most have an `n` to fold.
#include <cuda_fp16.h>

#define KERNEL extern "C" __global__
#define SUMMING(name) KERNEL void name##_sum(int* out, int n) { \
    for (int i = 0; i < n; i++) out[threadIdx.x] += i * i; }
SUMMING(pasted)

static __global__ void hidden(int* out, const int n, float) { *out = n + 1; }
inline __global__ void inlined(int* out, int n) { *out = n + 2; }
__global__ void twin(int* out, int n) { *out = n + 3; }
__global__ void twin(int* out, unsigned n) { *out = n + 4; }
__device__ int shadowed(int n) { return n + 5; }
__global__ void shadowed(int* out, int n) { *out = shadowed(n); }

namespace outer { namespace inner {
struct Pair { int a, b; };
__global__ void scoped(int* out, int n, const Pair* in, const Pair*) { *out = n + !in; }
extern "C" __global__ void unmangled(int* out, int n) { *out = n + 7; }
} }
namespace v2 { namespace { __global__ void nameless(int* out, int n) { *out = n + 8; } } }

template <class T, int STEP> __global__ void stepped(int* out, T n) { *out = n + STEP; }
template __global__ void stepped<int, -9>(int*, int);
template <class... T> __global__ void packed(int* out, int n, T... more) { *out = (n + ... + more); }

__global__ void renamed(int* out, int n) { *out = n + 10; }
__global__ void other(int* out, int n) { *out = n + 11; }
#define renamed other

__global__ void __launch_bounds__(128, 2) staged(int* out, int n) {
    __shared__ int fixed[32];
    extern __shared__ int dynamic[];
    fixed[threadIdx.x] = dynamic[threadIdx.x] = threadIdx.x;
    __syncthreads();
    assert(n > 0);
    if (out[0] == -1) printf("%d\n", n);
    out[threadIdx.x] = fixed[n] + dynamic[n + 1];
}

constexpr __device__ int squares[] = {0, 1, 4, 9};
static __device__ const float halves[2][2] = {{0.5f, 1.5f}, {2.5f, 3.5f}};
namespace outer { __constant__ const short2 pairs[] = {{1, 2}, {3, 4}}; }
__global__ void looked_up(int* out, int n) {
    static const int table[] = {2, 3, 5, 7, 11, 13, 17, 19};
    const unsigned at = threadIdx.x + n;
    out[threadIdx.x] = table[at % 8] + squares[at % 4] + halves[1][at % 2] + outer::pairs[at % 2].y;
}

struct Table { int n, items[32]; };
__global__ void indexed(int* out, int n, const __grid_constant__ Table table) {
    out[threadIdx.x] = table.items[threadIdx.x] * n;
}

// A launch runs neither a constructor nor a destructor.
class Counted {
    int count;
public:
    __device__ Counted(const Counted& other) : count(other.count + 1) {}
    __device__ ~Counted() { __trap(); }
    __device__ int get() const { return count; }
};
struct Greedy {
    int count;
    template <class T> __device__ Greedy(T&&) : count(-1) {}
};
__global__ void objects(int* out, Counted a, Counted b, Greedy c) {
    *out = a.get() + b.get() + c.count;
}

struct Padded { char tag; double weight; };
template <class T> __device__ void keep(unsigned long long* out, const T& value) {
    unsigned long long bits = 0;
    memcpy(&bits, &value, sizeof value);
    *out = bits;
}
__global__ void exact(unsigned long long* out, float zero, float nan, double tiny, __half half,
                      bool flag, long long wide, short2 pair, __half2 halves, Padded padded) {
    keep(out++, zero), keep(out++, nan), keep(out++, tiny), keep(out++, half), keep(out++, flag);
    keep(out++, wide), keep(out++, pair), keep(out++, halves);
    keep(out++, padded.tag), keep(out++, padded.weight);
}
