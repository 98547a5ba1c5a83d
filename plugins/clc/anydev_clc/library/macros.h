/* What the library's templates share. Users' code never sees this file. */
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma clang diagnostic ignored "-Weverything"

#define INSTANCE static inline __attribute__((always_inline))
#define OVERLOAD __attribute__((overloadable, always_inline))

#define AS(type, x) __builtin_astype((x), type)
#define RARELY(condition) __builtin_expect((condition), 0)
#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define JOIN_EXPANDED(a, b) a##b
#define QUOTE(a) QUOTE_EXPANDED(a)
#define QUOTE_EXPANDED(a) #a

/* PICK(a, b) is a for float and b for double. */
#define PICK_float(a, b) (a)
#define PICK_double(a, b) (b)

/* NV(exp) is libdevice's exp for the current type. */
#define NV_float(name) __nv_##name##f
#define NV_double(name) __nv_##name

/* Declares libm_NAME. Unlike an LLVM intrinsic, a call is never hoisted out of a rare branch. */
#define LIBM(name, ...) double libm_##name(__VA_ARGS__) __asm__(#name)

#ifdef __FMA__
#define HAS_FMA 1
#else
#define HAS_FMA 0
#endif

enum { DEFAULT, RTE, RTZ, RTP, RTN };

/* An image2d_t is the address of this; the backend fills it in. */
struct image {
    ulong data;    /* the pixels on the CPU, a texture object on NVPTX */
    ulong surface; /* a surface object on NVPTX */
    uint width, height, row_pitch, channel_type;
};
#define ADDRESSING(sampler) ((sampler) & 0xe)
#define CHANNEL_BYTES(image) \
    (0x42421421 >> 4 * (FIELD(image, channel_type) - CLK_SIGNED_INT8) & 0xf)

/* In debug mode, ends the launch unless the image's channels are from `first` to `last`. */
#ifdef __ANYDEV_DEBUG__
void __anydev_fault(constant char* message) __asm__("anydev.fault");
#define EXPECT(image, first, last, kind)                                    \
    if (FIELD(image, channel_type) - (first) > (uint)((last) - (first)))    \
        __anydev_fault("an image that does not hold " kind " is read or written as if it did")
#else
#define EXPECT(image, first, last, kind)
#endif
#define EXPECT_float(image) EXPECT(image, CLK_HALF_FLOAT, CLK_FLOAT, "floats")
#define EXPECT_int(image) EXPECT(image, CLK_SIGNED_INT8, CLK_SIGNED_INT32, "signed integers")
#define EXPECT_uint(image) EXPECT(image, CLK_UNSIGNED_INT8, CLK_UNSIGNED_INT32, "unsigned integers")

#ifdef __ANYDEV_NVPTX__
/* The record never changes, and saying so lets its loads leave loops. */
#define FIELD(address, name) _Generic(((struct image*)0)->name, \
    uint: __nvvm_ldg_ui((uint*)((address) + __builtin_offsetof(struct image, name))), \
    ulong: __nvvm_ldg_ul((ulong*)((address) + __builtin_offsetof(struct image, name))))
#define GLOBAL_ORDER __ATOMIC_RELAXED
#else
#define FIELD(address, name) (((global struct image*)(address))->name)
#define GLOBAL_ORDER __ATOMIC_SEQ_CST
#endif
#define ORDER(is_local) ((is_local) ? __ATOMIC_RELAXED : GLOBAL_ORDER)
