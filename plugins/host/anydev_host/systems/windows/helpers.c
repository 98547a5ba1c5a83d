/* The functions that LLVM calls for arithmetic that x86-64 has no instruction for. Other systems
   have them in a shared library. */
#include <stdint.h>

#define SUPPLY __attribute__((weak))
#define BITS(type, x) __builtin_bit_cast(type, x)

typedef __int128 i128;
typedef unsigned __int128 u128;

double ldexp(double, int);

/* 128-bit integers */

static u128 magnitude(i128 x) { return x < 0 ? -(u128)x : (u128)x; }

static u128 divide(u128 a, u128 b, u128 *rest) {
    uint64_t upper = a >> 64, lower = a, quotient, left;
    if (!(b >> 64)) {
        uint64_t by = b;
        __asm__("divq %4" : "=a"(quotient), "=d"(left) : "a"(lower), "d"(upper % by), "r"(by) : "cc");
        return *rest = left, (u128)(upper / by) << 64 | quotient;
    }
    quotient = 0;
    for (int shift = __builtin_clzll(b >> 64); shift >= 0; shift--)
        if (a >= b << shift) a -= b << shift, quotient |= 1ull << shift;
    return *rest = a, quotient;
}

SUPPLY u128 __udivti3(u128 a, u128 b) { return divide(a, b, &(u128){0}); }
SUPPLY u128 __umodti3(u128 a, u128 b) { return divide(a, b, &a), a; }

SUPPLY i128 __divti3(i128 a, i128 b) {
    u128 rest, quotient = divide(magnitude(a), magnitude(b), &rest);
    return (a ^ b) < 0 ? -quotient : quotient;
}

SUPPLY i128 __modti3(i128 a, i128 b) {
    u128 rest;
    divide(magnitude(a), magnitude(b), &rest);
    return a < 0 ? -rest : rest;
}

/* Keeps the top 62 bits and a last one for all that was dropped, so that they round as `x` would. */
static int64_t shorten(u128 x, int *shift) {
    for (*shift = 0; x >> 62; ++*shift) x = x >> 1 | (x & 1);
    return x;
}

#define FROM_128(type, x, sign) ({ \
    int shift; \
    type top = (sign) * shorten(x, &shift); \
    (type)ldexp(top, shift); \
})
SUPPLY double __floatuntidf(u128 x) { return FROM_128(double, x, 1); }
SUPPLY float __floatuntisf(u128 x) { return FROM_128(float, x, 1); }
SUPPLY double __floattidf(i128 x) { return FROM_128(double, magnitude(x), x < 0 ? -1 : 1); }
SUPPLY float __floattisf(i128 x) { return FROM_128(float, magnitude(x), x < 0 ? -1 : 1); }

static u128 whole(double x) {
    uint64_t upper = x * 0x1p-64;
    return (u128)upper << 64 | (uint64_t)(x - upper * 0x1p64);
}

SUPPLY u128 __fixunsdfti(double x) { return whole(x); }
SUPPLY u128 __fixunssfti(float x) { return whole(x); }
SUPPLY i128 __fixdfti(double x) { return x < 0 ? -whole(-x) : whole(x); }
SUPPLY i128 __fixsfti(float x) { return x < 0 ? -whole(-x) : whole(x); }

/* 16-bit floats, with `kept` bits of mantissa. They always round to nearest. */

static uint16_t narrow(double x, int kept) {
    uint64_t bits = BITS(uint64_t, x), mantissa = bits & ((1ull << 52) - 1);
    unsigned sign = bits >> 63 << 15, infinity = 0x7fff >> kept << kept;
    int exponent = (int)(bits >> 52 & 0x7ff) - 1023 + (infinity >> (kept + 1));
    if (x != x) return sign | infinity | 1 << (kept - 1) | mantissa >> (52 - kept);
    if (exponent >= (int)(infinity >> kept)) return sign | infinity;
    int dropped = 52 - kept + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 54) return sign;
    mantissa |= 1ull << 52;
    mantissa += (1ull << (dropped - 1)) - 1 + (mantissa >> dropped & 1);
    /* The leading bit adds one to the exponent, and a carry from rounding adds another. */
    return sign | (((exponent < 1 ? 0 : exponent - 1) << kept) + (mantissa >> dropped));
}

SUPPLY _Float16 __truncsfhf2(float x) { return BITS(_Float16, narrow(x, 10)); }
SUPPLY _Float16 __truncdfhf2(double x) { return BITS(_Float16, narrow(x, 10)); }
SUPPLY __bf16 __truncsfbf2(float x) { return BITS(__bf16, narrow(x, 7)); }
SUPPLY __bf16 __truncdfbf2(double x) { return BITS(__bf16, narrow(x, 7)); }

SUPPLY float __extendhfsf2(_Float16 x) {
    uint32_t bits = BITS(uint16_t, x), sign = bits >> 15 << 31, rest = bits & 0x7fff;
    if (rest < 0x400) return BITS(float, sign | BITS(uint32_t, rest * 0x1p-24f));
    uint32_t special = rest > 0x7c00 ? 0x7fc00000 : rest == 0x7c00 ? 0x7f800000 : 0;
    return BITS(float, sign | special | ((rest << 13) + (112 << 23)));
}
