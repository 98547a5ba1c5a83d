/* Exponentials, logarithms and roots in WGSL, where they differ from the CPU's. */

FOR(float: native_exp2 half_exp2 exp2) T NAME(T x) { return WGSL(T, "exp2", x); }
FOR(float: native_sqrt half_sqrt sqrt) T NAME(T x) { return WGSL(T, "sqrt", x); }
FOR(float: native_rsqrt half_rsqrt rsqrt) T NAME(T x) { return WGSL(T, "inverseSqrt", x); }
FOR(float) T native_log2(T x) { return WGSL(T, "log2", x); }
FOR(float) T native_divide(T x, T y) { return x * native_recip(y); }

/* A GPU's minimum and maximum drop a NaN. */
FOR(real) T at_most(T x, T high) { return isnan(x) ? x : fmin(x, high); }
FOR(real) T limit(T x, T low, T high) { return isnan(x) ? x : clamp(x, low, high); }

/* The hardware's exponent is cut to 16 bits, so that its product with 8 bits of ln 2 is exact. The
 * factor is a little under 1 / ln 2, so that the rest is positive if the power is infinite. */
FOR(float) T exp(T x) {
    T exponent = AS(T, AS(U, x * 0x1.71547p0) & ~0xff), power = exp2(exponent);
    T rest = exponent * -0x1.c85fe0p-10 + (exponent * -0x1.62p-1 + x);
    return power + power * fmin(rest * (1 + 0.5 * rest), 1);
}

FOR(float) T tanh(T x) {
    T large = 1 - 2 * native_recip(exp2(fabs(x) * (2 * M_LOG2E_F)) + 1);
    return copysign(fabs(x) < 0.625 ? x + x * (x * x * tanh_series(x * x)) : large, x);
}

FOR(float) T rootn(T x, int n) {
    T high = 1 / (T)n, result = pow_split(x, high, subtract_product(1, high, n) * high);
    return n & 1 ? copysign(result, x) : (n == 0) | (x < 0) ? NAN : result;
}

/* A step of Newton's method mends the hardware's guess. */
FOR(float) T cbrt(T x) {
    T a = fabs(x) * (fabs(x) < 1 ? 0x1p24 : 0x1p-24), guess = exp2(native_log2(a) * (1.0 / 3));
    T square = guess * guess;
    T lack = subtract_product(a, square, guess) - product_error(guess, guess, square) * guess;
    T root = (guess + lack / (3 * square)) * (fabs(x) < 1 ? 0x1p-8 : 0x1p8);
    return isfinite(x) & (x != 0) ? copysign(root, x) : x;
}
