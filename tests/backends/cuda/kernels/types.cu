#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stdint.h>

template <class T> struct complex { T re, im; };
struct Base { int id; };
struct Derived : Base { float weights[2][3]; Derived* next; };
struct Flags { int low : 3; int rest; };
union Either { int i; double d; };
struct Opaque;
enum class Mode : unsigned char { slow, fast };
enum Sign { minus = -1, plus = 1 };
#define REAL double

__global__ void numbers(bool, int8_t, uint16_t, long long, size_t, REAL, Mode, Sign) {}
__global__ void vectors(float3, const float4*, uchar2*, double2, half*, half2, __nv_bfloat16*) {}
__global__ void records(Derived d, Flags f, Either e, const complex<float>* z) {}
__global__ void pointers(void* any, Opaque* opaque, const volatile int* const in, float** table) {}
template <class... Args> __global__ void variadic(Args... args) {}
namespace { __global__ void hidden(void (*callback)(int), const int* first, const int* second) {} }
