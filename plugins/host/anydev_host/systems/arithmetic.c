/* The functions that LLVM calls for complex numbers and whole powers, where a system has no shared
   library with them. */
#include <stdbool.h>

#define SUPPLY __attribute__((weak))

double ldexp(double, int), logb(double);

/* Complex numbers. One with an infinite part is infinite, even if the other part is NaN. */

static bool infinite(double a, double b) { return __builtin_isinf(a) || __builtin_isinf(b); }
static bool finite(double a, double b) { return __builtin_isfinite(a) && __builtin_isfinite(b); }
static double unit(double x) { return __builtin_copysign(!!__builtin_isinf(x), x); }
static double number(double x) { return x == x ? x : __builtin_copysign(0, x); }

SUPPLY _Complex double __muldc3(double a, double b, double c, double d) {
    double x = a * c - b * d, y = a * d + b * c;
    bool left = infinite(a, b), right = infinite(c, d);
    bool overflowed = infinite(a * c, b * d) || infinite(a * d, b * c);
    if (x == x || y == y || !(left || right || overflowed)) return __builtin_complex(x, y);
    a = left ? unit(a) : number(a), b = left ? unit(b) : number(b);
    c = right ? unit(c) : number(c), d = right ? unit(d) : number(d);
    return __builtin_complex(__builtin_inf() * (a * c - b * d), __builtin_inf() * (a * d + b * c));
}

/* The exponent that brings the larger part near 1. */
static int scale(double a, double b) {
    a = __builtin_fabs(a), b = __builtin_fabs(b);
    return finite(a, b) && (a || b) ? logb(a > b ? a : b) : 0;
}

SUPPLY _Complex double __divdc3(double a, double b, double c, double d) {
    double factor = 1;
    if (!c && !d) {
        factor = __builtin_copysign(__builtin_inf(), c);
        return __builtin_complex(factor * a, factor * b);
    }
    if (infinite(a, b) && finite(c, d)) a = unit(a), b = unit(b), factor = __builtin_inf();
    else if (infinite(c, d) && finite(a, b)) c = unit(c), d = unit(d), factor = 0;
    int above = scale(a, b), below = scale(c, d);
    a = ldexp(a, -above), b = ldexp(b, -above), c = ldexp(c, -below), d = ldexp(d, -below);
    double norm = c * c + d * d;
    return __builtin_complex(ldexp(factor * (a * c + b * d) / norm, above - below),
                             ldexp(factor * (b * c - a * d) / norm, above - below));
}

SUPPLY _Complex float __mulsc3(float a, float b, float c, float d) { return __muldc3(a, b, c, d); }
SUPPLY _Complex float __divsc3(float a, float b, float c, float d) { return __divdc3(a, b, c, d); }

/* Whole powers */

SUPPLY double __powidf2(double x, int n) {
    double result = 1;
    for (unsigned left = n < 0 ? -(unsigned)n : (unsigned)n; left; left >>= 1, x *= x)
        if (left & 1) result *= x;
    return n < 0 ? 1 / result : result;
}

SUPPLY float __powisf2(float x, int n) { return __powidf2(x, n); }
