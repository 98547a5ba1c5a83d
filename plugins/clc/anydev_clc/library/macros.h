/* What the library's templates share. Users' code never sees this file. */
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma clang diagnostic ignored "-Weverything"

#ifdef __ANYDEV_WGSL__
/* There a correctly rounded division is slow, and no builtin needs one. */
#pragma clang fp reciprocal(on)
#endif

#define INSTANCE static inline __attribute__((always_inline))
#define OVERLOAD __attribute__((always_inline))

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

/* Calls a function of the WGSL output, given its result, its name and a float. Where it takes
 * several types, the name ends in a dot and T_CODE. */
#define WGSL(type, ...) WGSL_AS(JOIN(wgsl_, __COUNTER__), type, __VA_ARGS__)
#define WGSL_AS(f, result, name, x) \
    ({ __attribute__((const)) result f(__typeof__(x)) __asm__("wgsl." name); f(x); })

#ifdef __ANYDEV_SANITIZE__
#define SANITIZES 1
#else
#define SANITIZES 0
#endif

#ifdef __FMA__
#define HAS_FMA 1
#else
#define HAS_FMA 0
#endif

enum { DEFAULT, RTE, RTZ, RTP, RTN };

/* The sanitizer takes an ordered atomic for a fence, so there it has only the fences of c11.cl. */
#if defined(__ANYDEV_NVPTX__) || defined(__ANYDEV_WGSL__) || defined(__ANYDEV_SANITIZE__)
#define GLOBAL_ORDER __ATOMIC_RELAXED
#else
#define GLOBAL_ORDER __ATOMIC_SEQ_CST
#endif
#define ORDER(is_local) ((is_local) ? __ATOMIC_RELAXED : GLOBAL_ORDER)

/* The library is OpenCL C 1.2, where the orders and scopes of later versions are only numbers. */
typedef enum {
    RELAXED = __ATOMIC_RELAXED, ACQUIRE = __ATOMIC_ACQUIRE, RELEASE = __ATOMIC_RELEASE,
    ACQ_REL = __ATOMIC_ACQ_REL, SEQ_CST = __ATOMIC_SEQ_CST
} memory_order;
typedef enum {
    WORK_ITEM = __OPENCL_MEMORY_SCOPE_WORK_ITEM, SUB_GROUP = __OPENCL_MEMORY_SCOPE_SUB_GROUP,
    WORK_GROUP = __OPENCL_MEMORY_SCOPE_WORK_GROUP, DEVICE = __OPENCL_MEMORY_SCOPE_DEVICE,
    ALL_DEVICES = __OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES
} memory_scope;
#define IS_WIDE(scope) ((scope) == DEVICE || (scope) == ALL_DEVICES)
/* No other group sees local memory. */
#define SCOPE(is_local, scope) ((is_local) ? WORK_GROUP : (scope))

#ifdef __ANYDEV_NVPTX__
/* In PTX's memory model a volatile access is a relaxed atomic one, and every card has it. */
#define LOAD(p, order) (*(p))
#define STORE(p, value, order) (*(p) = (value))
#elif defined(__ANYDEV_WGSL__) || defined(__ANYDEV_SANITIZE__)
#define LOAD(p, order) __atomic_load_n(p, RELAXED)
#define STORE(p, value, order) __atomic_store_n(p, value, RELAXED)
#else
#define LOAD(p, order) __atomic_load_n(p, order)
#define STORE(p, value, order) __atomic_store_n(p, value, order)
#endif

/* Calls a primitive, given its result, its name and its parameters' types in brackets. */
#define PRIMITIVE(...) PRIMITIVE_AS(JOIN(primitive_, __COUNTER__), __VA_ARGS__)
#define PRIMITIVE_AS(f, result, name, types, ...) \
    ({ result f types __asm__("anydev." name); f(__VA_ARGS__); })
