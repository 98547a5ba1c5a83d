// What every CUDA C++ source sees first: the language's attributes and built-in variables.
// The rest of the prelude is in parts, which are read only if a source names them (see parts.py).
#pragma once

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device))
#define __grid_constant__ __attribute__((grid_constant))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __maxnreg__(count)
#define __cluster_dims__(...) __attribute__((section("anydev.lacks.thread block clusters")))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __inline_hint__
#define __device_builtin__

// A kernel that reaches a function declared with this is refused, with the text and the line.
#define ANYDEV_LACKS(feature) __asm__("anydev.lacks." feature)

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
#define NULL __null

// A function with no execution space is a device function, as under NVRTC's -default-device.
#pragma clang force_cuda_host_device begin

struct uint3 {
    unsigned int x, y, z;
};

struct dim3 {
    unsigned int x, y, z;
    constexpr dim3(unsigned int x = 1, unsigned int y = 1, unsigned int z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const { return uint3{x, y, z}; }
};

// registers.py turns each use of these into calls of the primitives.
extern const __device__ uint3 threadIdx __asm__("anydev.tid");
extern const __device__ uint3 blockIdx __asm__("anydev.ctaid");
extern const __device__ dim3 blockDim __asm__("anydev.ntid");
extern const __device__ dim3 gridDim __asm__("anydev.nctaid");
constexpr int warpSize = 32;

// Clang keeps the name __syncthreads for a builtin of its own.
__device__ void __anydev_barrier(unsigned int fences) __asm__("anydev.barrier");
__device__ inline void __anydev_syncthreads() { __anydev_barrier(3); }
// Clang drops the scope of the second fence, which the sanitizer and some outputs need.
#if defined(__ANYDEV_SANITIZE__) || defined(__ANYDEV_SCOPED_FENCES__)
#define __anydev_block_fence() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#else
#define __anydev_block_fence() __scoped_atomic_thread_fence(__ATOMIC_SEQ_CST, __MEMORY_SCOPE_WRKGRP)
#endif
#define __syncthreads __anydev_syncthreads

// Ends the thread and fails the launch. The text must be a literal; it gains the file and line.
__device__ void __anydev_fault(const char* text) __asm__("anydev.fail");
__device__ void __trap() __asm__("anydev.trap");
__device__ void __brkpt() __asm__("anydev.trap");

// leniency.py refers to this where clang would refuse a declaration of dynamic shared memory.
template <class T> extern __shared__ T __anydev_dynamic[];

extern "C" __device__ int printf(const char* format, ...) __asm__("anydev.printf");
