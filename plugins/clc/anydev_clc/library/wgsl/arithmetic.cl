/* Exact arithmetic in WGSL, whose division is approximate and whose fma need not be fused. */

/* The same value, which no driver can regroup with what uses it. */
FOR(real) T hidden(T x) { return WGSL(T, "hidden." T_CODE, x); }

/* Whether the device rounds a * b + c once. The argument only gives the type. */
FOR(real) bool fuses(void) { return WGSL(bool, "fuses." T_CODE, (T)0); }

/* Hiding a factor keeps a driver from taking this product for the rounded one. */
FOR(real) T product_error(T a, T b, T product) {
    if (RARELY(!fuses()))
        return error_of_halves(a, b, product);
    return hidden(a) * b - product;
}

FOR(real) T subtract_product(T x, T a, T b) {
    T product = a * b;
    if (RARELY(!fuses()))
        return x - product - error_of_halves(a, b, product);
    return x - hidden(a) * b;
}

/* A float holds the product exactly. The sum is rounded to odd, to be rounded again to a half. */
FOR(half) T fma(T x, T y, T z) {
    float product = (float)x * y, sum = product + z, part = sum - product;
    float error = (product - (sum - part)) + (z - part);
    uint inexact = (error < 0) | (error > 0), inward = inexact & (error < 0) != (sum < 0);
    return AS(float, AS(uint, sum) - inward | inexact);
}

/* Returns the whole number m such that x = m * 2^exponent, for a positive x. */
FOR(real) U mantissa_of(T x, int* exponent) {
    U hidden_bit = (U)1 << T_MANTISSA, bits = AS(U, frexp(x, exponent));
    *exponent -= T_MANTISSA + 1;
    return bits & hidden_bit - 1 | hidden_bit;
}

/* The remainder of a / b, for finite a >= b > 0, by as many bits at a time as fit an integer. */
FOR(real) T long_remainder(T a, T b) {
    int high, low;
    U rest = mantissa_of(a, &high), divisor = mantissa_of(b, &low);
    do {
        int step = min<int>(high - low, T_BITS - T_MANTISSA - 1);
        rest = (rest << step) % divisor;
        high -= step;
    } while (high > low);
    return ldexp(rest, low);
}

/* While the quotient is a small integer, the nearest one leaves an exact remainder. */
FOR(real) T fmod(T x, T y) {
    T a = fabs(x), b = fabs(y), quotient = rint(a / b), rest = subtract_product(a, quotient, b);
    rest = rest < 0 ? rest + b : rest;
    if (RARELY(!((quotient < 0x1p20) & (a < 0x1p100) & (b > 0x1p-60)))) {
        rest = NAN;
        if (isfinite(a) & (a >= b) & (b > 0))
            rest = long_remainder(a, b);
    }
    return a < b ? x : copysign(rest, x);
}

FOR(real) T remainder(T x, T y) {
    T b = fabs(y), rest = fmod(fabs(x), 2 * b), less = rest - b;
    return odd_function(2 * rest > b ? (2 * less >= b ? less - b : less) : rest, x);
}
