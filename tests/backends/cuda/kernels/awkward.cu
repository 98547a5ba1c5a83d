// Declarations whose types depend on function bodies, among text that looks like a body.
#include <cuda_fp16.h>
#include <stdint.h>

#define KERNEL extern "C" __global__ void __launch_bounds__(128)
#define DEFINE_FILL(T)                                   \
    __global__ void fill_##T(T* out, const T value) {    \
        out[threadIdx.x] = value;                        \
    }
#define EACH(i, n) for (int i = 0; i < (n); i++) {

/* __global__ void commented(int* p) { */
__device__ const char text[] = "void f() { \" } {";
__device__ const char raw[] = R"x(void g() { ")" )x";
__device__ char brace[1'0] = {'{', '\'', '"'};

constexpr __device__ int lanes(int n) { if (n > 2) { return 4; } return n; }
constexpr __device__ int twice(int n) { return [](int m) { return 2 * m; }(n); }
__device__ auto widest(float a, double b) { return a + b; }

struct __align__(16) Aligned { float v[lanes(3)]; char tail[twice(3)]; };
typedef struct __attribute__((packed)) { char tag; int value; } Packed;
struct Vector {
    float x, y;
    __device__ Vector(float a) : x(a), y{a} { if (a < 0) { x = y = 0; } }
    __device__ Vector& operator+=(const Vector& o) noexcept { x += o.x; return *this; }
    __device__ float operator[](int i) const { return i ? y : x; }
    __device__ auto operator()() const -> float { return x * y; }
};
struct Shape { int sides; virtual __device__ int area() { return sides; } };

// Only a body completes Box<T>, and nothing completes Lazy<T>.
template <class T = int> struct Box { T items[3]; };
template <class T> struct Lazy { T item; };
template <class T> __device__ T first(const Box<T>* box) { return box->items[0]; }
template <class T> __global__ void unbox(T* out, const Box<T>* box, Lazy<T>*) { *out = first(box); }

// Only bodies use these.
static __device__ Packed hidden[4];
static __constant__ half table[2][3];
namespace { __device__ double anonymous[2]; }
template <class T> __device__ T instance[5];
template <class T> __global__ void child(T* only_named_in_a_body) { *only_named_in_a_body = 1; }
__device__ void* chosen;

KERNEL uses(float* __restrict__ out, const Aligned in, Vector v, Shape* shape, int i) {
#define LATER int16_t
    static int calls;
    hidden[i].value += calls++;
    anonymous[i] += instance<char>[i]++;
    chosen = (void*)child<short>;
    v += Vector(in.v[i]);
    *out = float(table[i][i]) + v[i] + v() + shape->area() + text[i] + raw[i] + brace[i];
}

struct Counted { char by_line[__LINE__]; };
__global__ void later(LATER n, Counted c, decltype(widest(1, 2)) wide, Packed p = Packed{1, 2}) {}

DEFINE_FILL(float)
DEFINE_FILL(uint8_t)

extern "C" {
__global__ void in_a_block(const uint64_t* __restrict__ keys) {}
}
namespace outer::inner {
__global__ void overloaded(int* a);
__global__ void overloaded(int* defined_name) { *defined_name = 1; }
__global__ void overloaded(float2* b) {}
}

#if 1
__global__ void either(int* taken) {
#else
__global__ void either(float* not_taken) {
#endif
    EACH(i, 4) taken[i] = i; }
}
