/* Math that is exact, or that follows from other functions, on every machine. */

FOR(floating) T fabs(T x) { return __builtin_elementwise_abs(x); }
FOR(real: ceil floor trunc rint round sqrt) T NAME(T x) { return __builtin_elementwise_NAME(x); }
FOR(floating) T copysign(T x, T y) { return __builtin_elementwise_copysign(x, y); }
FOR(real) T fmax(T x, T y) { return __builtin_elementwise_maxnum(x, y); }
FOR(real) T fmin(T x, T y) { return __builtin_elementwise_minnum(x, y); }
FOR(real) T fma(T x, T y, T z) { return __builtin_elementwise_fma(x, y, z); }
FOR(half) T fma(T x, T y, T z) { return to_odd_float<double>((double)x * y + z); }
FOR(real) T mad(T x, T y, T z) { return x * y + z; }
FOR(real) T fdim(T x, T y) { return x <= y ? 0.0 : x - y; }
FOR(real) T maxmag(T x, T y) { return fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y); }
FOR(real) T minmag(T x, T y) { return fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y); }
FOR(float: native_divide half_divide) T NAME(T x, T y) { return x / y; }
FOR(float: native_recip half_recip) T NAME(T x) { return 1 / x; }

FOR(ushort) half nan(T code) { return AS(half, (T)(code & 0x1ff | 0x7e00)); }
FOR(uint) float nan(T code) { return AS(float, code & 0x3fffff | 0x7fc00000); }
FOR(ulong) double nan(T code) { return AS(double, code & 0x7ffffffffffff | 0x7ff8000000000000); }

FOR(floating) T nextafter(T x, T y) {
    T neighbour = AS(T, (U)(AS(U, x) + ((x < y) == (x > 0) ? 1 : -1)));
    neighbour = x == 0 ? copysign(AS(T, (U)1), y) : neighbour;
    return (x != x) | (y != y) ? x + y : x == y ? y : neighbour;
}

FOR(real) T modf(T x, T* whole) {
    *whole = trunc(x);
    return copysign(isinf(x) ? 0.0 : x - *whole, x);
}

FOR(real) T fract(T x, T* whole) {
    *whole = floor(x);
    T part = x - *whole, below_one = AS(T, AS(U, 1.0) - 1);
    return isinf(x) | (x == 0) ? copysign(0, x) : part > below_one ? below_one : part;
}
FOR(half) T fract(T x, T* whole) {
    float wide, part = fract<float>(x, &wide);
    *whole = wide;
    return part > 0x1.ffcp-1f ? 0x1.ffcp-1f : part;
}

/* Two to the power n, for the exponents of normal numbers. */
FOR(real) T power_of_two(int n) { return AS(T, (U)(n + T_BIAS) << T_MANTISSA); }

FOR(real) T frexp(T x, int* exponent) {
    bool tiny = fabs(x) < T_NORMAL, regular = isfinite(x) & (x != 0);
    U bits = AS(U, tiny ? x * 0x1p60 : x), field = AS(U, (T)INFINITY);
    *exponent = regular ? (int)((bits & field) >> T_MANTISSA) - (T_BIAS - 1) - (tiny ? 60 : 0) : 0;
    return regular ? AS(T, bits & ~field | AS(U, 0.5)) : x;
}

FOR(real) int ilogb(T x) {
    int exponent;
    frexp(x, &exponent);
    return x == 0 ? FP_ILOGB0 : isfinite(x) ? exponent - 1 : INT_MAX;
}

FOR(real) T logb(T x) { return x == 0 ? -INFINITY : isfinite(x) ? (T)ilogb(x) : fabs(x); }

/* Only the last product can round, so a subnormal result is right too. */
FOR(real) T ldexp(T x, int n) {
    int exponent;
    T fraction = frexp(x, &exponent);
    n = clamp<int>(clamp<int>(n, -4096, 4096) + exponent, 4 - 2 * T_BIAS, 2 * T_BIAS);
    return fraction * power_of_two(n / 2) * power_of_two(n - n / 2);
}

/* C promises three bits of the quotient, but OpenCL seven. */
FOR(real) T remquo(T x, T y, int* quotient) {
    T divisor = fabs(y), reduced = fmod(fabs(x), 128 * divisor);
    T rest = remainder(reduced, divisor), times = rint(reduced / divisor - rest / divisor);
    int low_bits = (int)(isnan(rest) ? 0.0 : times) & 127;
    *quotient = signbit(x) != signbit(y) ? -low_bits : low_bits;
    return signbit(x) ? -rest : rest;
}

FOR(real) T lgamma_r(T x, int* sign_of_gamma) {
    bool pole = (x <= 0) & (x == floor(x));
    *sign_of_gamma = pole ? 0 : (x < 0) & is_odd(floor(x)) ? -1 : 1;
    return lgamma(x);
}

FOR(real) bool is_odd(T x) { return fabs(x - 2 * trunc(x * 0.5)) == 1; }

FOR(real) T sincos(T x, T* cosine) {
    *cosine = cos(x);
    return sin(x);
}

FOR(real) T tanpi(T x) { return sinpi(x) / cospi(x); }
FOR(real) T acospi(T x) { return acos(x) * (T)M_1_PI; }
FOR(real) T asinpi(T x) { return asin(x) * (T)M_1_PI; }
FOR(real) T atanpi(T x) { return atan(x) * (T)M_1_PI; }
FOR(real) T atan2pi(T y, T x) { return atan2(y, x) * (T)M_1_PI; }

FOR(real) T powr(T x, T y) {
    bool undefined = (x < 0) | isunordered(x, y) | (y == 0) & ((x == 0) | isinf(x));
    T result = pow(fabs(x), y);
    return undefined | (x == 1) & isinf(y) ? NAN : result;
}

/* |x| to the power high + low, where low is what rounding took from the exponent. */
FOR(real) T pow_split(T x, T high, T low) {
    T result = pow(fabs(x), high), corrected = result + result * (low * log(fabs(x)));
    return (low != 0) & (result != 0) & isfinite(result) ? corrected : result;
}

FOR(real) T pown(T x, int n) {
    T high = n, result = pow_split(x, high, T_BITS == 32 ? (int)(n - (long)high) : 0);
    return n == 3 ? x * x * x : n & 1 ? copysign(result, x) : result;
}

FOR(real) T rootn(T x, int n) {
    double inverse = 1 / (double)n;
    T high = inverse;
    T low = T_BITS == 32 ? inverse - high : subtract_product<double>(1, inverse, n) * inverse;
    T result = pow_split(x, high, low);
    return n & 1 ? copysign(result, x) : (n == 0) | (x < 0) ? NAN : result;
}

/* a * b - product exactly, where product is a * b rounded. */
FOR(real) T product_error(T a, T b, T product) {
    if (HAS_FMA)
        return fma(a, b, -product);
    return error_of_halves(a, b, product);
}

FOR(real) T error_of_halves(T a, T b, T product) {
    U mask = ~(U)0 << (T_MANTISSA + 2) / 2;
    T a_high = AS(T, AS(U, a) & mask), a_low = a - a_high;
    T b_high = AS(T, AS(U, b) & mask), b_low = b - b_high;
    return a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
}

/* x - a * b, losing nothing where the two nearly cancel. */
FOR(real) T subtract_product(T x, T a, T b) {
    if (HAS_FMA)
        return fma(-a, b, x);
    T product = a * b;
    return x - product - product_error(a, b, product);
}
