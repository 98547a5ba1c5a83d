/* Exponentials, logarithms and roots in WGSL, where they differ from the CPU's. */

FOR(float: native_exp2 half_exp2 exp2) T NAME(T x) { return WGSL(T, "exp2", x); }
FOR(float: native_sqrt half_sqrt sqrt) T NAME(T x) { return WGSL(T, "sqrt", x); }
FOR(float: native_rsqrt half_rsqrt rsqrt) T NAME(T x) { return WGSL(T, "inverseSqrt", x); }
FOR(float) T native_log2(T x) { return WGSL(T, "log2", x); }

/* A GPU's minimum and maximum drop a NaN. */
FOR(real) T at_most(T x, T high) { return isnan(x) ? x : fmin(x, high); }
FOR(real) T limit(T x, T low, T high) { return isnan(x) ? x : clamp(x, low, high); }

/* The hardware gets only the fraction. Past the range of normal results it gets the excess too, and
 * so overflows, underflows and keeps a NaN as it should. */
FOR(float) T exp(T x) {
    T bias = shifter() + T_BIAS, shifted = clamp(x, -87, 88) * M_LOG2E_F + bias, n = shifted - bias;
    T r = x - n * ln2_high() - n * ln2_low();
    return exp2(r * M_LOG2E_F) * AS(T, AS(U, shifted) << T_MANTISSA);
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
