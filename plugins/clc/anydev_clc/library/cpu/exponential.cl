/* Exponentials, logarithms and powers on the CPU.
 * They have no tables or calls, so that they vectorise across work-items. Their only branches are
 * for special arguments, which a vector skips unless a lane has one. */

/* Adding this rounds to an integer, and leaves that integer in the low bits of the sum. */
FOR(real) T shifter(void) { return PICK(0x1.8p23, 0x1.8p52); }

/* Both keep a NaN. */
FOR(real) T at_most(T x, T high) { return min(x, high); }
FOR(real) T limit(T x, T low, T high) { return min(max(x, low), high); }

/* x times 2^n, where shifted is n + shifter() and n is at least -2 * T_BIAS. At that least n the
 * factors are zero, which spares far underflows the processor's slow path for subnormal numbers. */
FOR(real) T scale(T x, T shifted) {
    U both = AS(U, shifted) - AS(U, shifter()) + 2 * T_BIAS, first = both >> 1;
    return x * AS(T, first << T_MANTISSA) * AS(T, both - first << T_MANTISSA);
}

/* ln 2 in two parts. The first is short, so that its product with any exponent is exact. Both are
 * positive, so that an infinite exponent gives an infinite sum. */
FOR(real) T ln2_high(void) { return PICK(0x1.62e4p-1, 0x1.62e42fefa38p-1); }
FOR(real) T ln2_low(void) { return PICK(0x1.7f7d1cp-20, 0x1.ef35793c7673p-45); }
FOR(real) T log10_2_high(void) { return PICK(0x1.344p-2, 0x1.34413509f7p-2); }
FOR(real) T log10_2_low(void) { return PICK(0x1.3509f8p-18, 0x1.3fde623e2566bp-43); }

FOR(real) T limit_exponent(T x) { return limit(x, PICK(-176.0, -1418.0), PICK(90.0, 712.0)); }
FOR(real) T exp_reduced(T r) { return 1 + r * (1 + r * exp_series(r)); }

FOR(real) T exp(T x) {
    x = limit_exponent(x);
    T shifted = x * (T)M_LOG2E + shifter(), n = shifted - shifter();
    return scale(exp_reduced(x - n * ln2_high() - n * ln2_low()), shifted);
}

FOR(real) T exp2(T x) {
    x = limit(x, -2 * T_BIAS, T_BIAS + 2);
    T shifted = x + shifter();
    return scale(exp_reduced((x - (shifted - shifter())) * (T)M_LN2), shifted);
}

FOR(real) T exp10(T x) {
    x = limit(x, PICK(-76.5, -615.9), PICK(39.0, 309.0));
    T shifted = x * 3.3219280948873623479 + shifter(), n = shifted - shifter();
    T r = x - n * log10_2_high() - n * log10_2_low();
    return scale(exp_reduced(r * (T)M_LN10), shifted);
}

/* Returns p such that e^(high + low) = 2^n * (1 + p), and n + shifter(). */
FOR(real) T exp_split(T high, T low, T* shifted) {
    *shifted = high * (T)M_LOG2E + shifter();
    T n = *shifted - shifter(), exact = high - n * ln2_high(), rest = low - n * ln2_low();
    T r = exact + rest;
    return exact + (r * r * exp_series(r) + rest);
}

FOR(real) T exp_sum(T high, T low) {
    T limited = limit_exponent(high), shifted;
    T p = exp_split(limited, limited == high ? low : 0.0, &shifted);
    return scale(1 + p, shifted);
}

FOR(real) T expm1(T x) {
    T shifted, p = exp_split(limit(x, -50, PICK(89.0, 710.0)), 0, &shifted);
    T halved = AS(T, AS(U, shifted) + (T_BIAS - 1) << T_MANTISSA); /* 2^n itself may overflow */
    T result = 2 * (halved * p + (halved - 0.5));
    return fabs(x) < 0x1p-54 ? x : result;
}

/* e^|x| / 2, which is finite a little further than e^|x|. */
FOR(real) T halved_exp(T x) {
    T shifted, p = exp_split(limit_exponent(fabs(x)), 0, &shifted);
    return scale(1 + p, shifted - 1);
}

FOR(real) T cosh(T x) { return halved_exp(x) + 0.25 / halved_exp(x); }

FOR(real) T sinh(T x) {
    T z = x * x, small = x + x * z * sinh_series(z), h = halved_exp(x);
    T large = h - 0.25 / h;
    return copysign(z < 1 ? small : large, x);
}

FOR(real) T tanh(T x) {
    T t = expm1(at_most(2 * fabs(x), 40));
    return copysign(t / (t + 2), x);
}

FOR(real) bool is_positive_normal(T x) {
    return AS(U, x) - AS(U, T_NORMAL) < AS(U, (T)INFINITY) - AS(U, T_NORMAL);
}

/* Returns f such that x = 2^e * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
 * Where the logarithm is infinite or NaN, so is e. */
FOR(real) T log_split(T x, T* e) {
    T bias = shifter() + T_BIAS;
    if (RARELY(!is_positive_normal(x))) {
        T special = x == 0 ? INFINITY : x > 0 ? -INFINITY : NAN;
        bias = (x > 0) & (x < T_NORMAL) ? bias + 60 : special;
        x *= 0x1p60;
    }
    U low = AS(U, (T)M_SQRT1_2), bits = AS(U, x) + (AS(U, 1.0) - low);
    *e = AS(T, bits >> T_MANTISSA | AS(U, shifter())) - bias;
    return AS(T, (bits & ((U)1 << T_MANTISSA) - 1) + low) - 1;
}

/* (log(1 + f) - f) + small. For a double, a division is cheaper than the terms that it saves. */
FOR(float) T log_tail(T f, T small) { return f * f * log_series(f) + small; }
FOR(double) T log_tail(T f, T small) {
    T s = f / (2 + f), z = s * s, square = 0.5 * f * f;
    return s * (square + z * (2.0 / 3 + z * atanh_series(z))) + small - square;
}

FOR(real) T log_plus(T x, T small) {
    T e, f = log_split(x, &e);
    return e * ln2_high() + (f + log_tail(f, e * ln2_low() + small));
}

FOR(real) T log(T x) { return log_plus(x, -0.0); }

FOR(real) T log1p(T x) {
    T u = 1 + x, lost = (x - (u - 1)) / u, result = log_plus(u, isnan(lost) ? 0.0 : lost);
    return u == 1 ? x : result;
}

FOR(real) T log2(T x) {
    T e, f = log_split(x, &e);
    return e + (f * (T)M_LOG2E + log_tail(f, -0.0) * (T)M_LOG2E);
}

FOR(real) T log10(T x) {
    T e, f = log_split(x, &e), small = log_tail(f, -0.0) * (T)M_LOG10E + e * log10_2_low();
    return e * log10_2_high() + (f * (T)M_LOG10E + small);
}

FOR(real) T asinh(T x) {
    T a = fabs(x), near = a + a * a / (1 + sqrt(1 + a * a));
    return copysign(log1p(a > 0x1p28 ? a - 1 : near) + (a > 0x1p28 ? (T)M_LN2 : 0.0), x);
}

FOR(real) T acosh(T x) {
    T t = x - 1, near = t + sqrt(t * t + 2 * t);
    T result = log1p(x > 0x1p28 ? t : near) + (x > 0x1p28 ? (T)M_LN2 : 0.0);
    return x < 1 ? NAN : result;
}

FOR(real) T atanh(T x) { return copysign(0.5 * log1p(2 * fabs(x) / (1 - fabs(x))), x); }

/* s^3 * (2/3 + s^2 * atanh_series(s^2)), as a sum of two numbers where one won't do. */
FOR(float) T atanh_tail(T s, T* low) {
    *low = -0.0;
    return s * (s * s) * (2.0 / 3 + s * s * atanh_series(s * s));
}
FOR(double) T atanh_tail(T s, T* low) {
    T z = s * s, cube = z * s, two_thirds = 2.0 / 3, third = cube * two_thirds;
    T cube_low = product_error(z, s, cube) + product_error(s, s, z) * s;
    T rest = cube * (z * atanh_series(z) + 0x1.5555555555555p-55);
    *low = rest + (product_error(cube, two_thirds, third) + cube_low * two_thirds);
    return third;
}

/* log(x) as a sum of two numbers, since pow multiplies its error by up to the exponent's range.
 * With s = f / (2 + f), log(1 + f) = 2 s + atanh_tail(s). */
FOR(real) T log_extended(T x, T* low) {
    T e, f = log_split(x, &e);
    T divisor = 2 + f, inverse = 1 / divisor, s = f * inverse;
    T s_low = (subtract_product(f, s, divisor) - s * (2 - divisor + f)) * inverse;
    T rest, tail = atanh_tail(s, &rest), z = s * s;
    rest += s_low * (2 + 2 * z * PICK(1.0, 1 + z)) + e * ln2_low();

    T whole = e * ln2_high(), sum = whole + 2 * s;
    rest += whole - sum + 2 * s;
    if (T_BITS == 64) {
        T before = sum;
        sum += tail;
        tail += before - sum;
    }
    rest += tail;
    T high = sum + rest;
    *low = sum - high + rest;
    return high;
}

/* exp_sum for a result that is a normal number, whose exponent is then a matter of adding. */
FOR(real) T exp_sum_normal(T high, T low) {
    T shifted = high * (T)M_LOG2E + shifter(), n = shifted - shifter();
    T fraction = exp_reduced((high - n * ln2_high()) + (low - n * ln2_low()));
    return AS(T, AS(U, fraction) + (AS(U, shifted) << T_MANTISSA));
}

FOR(real) T pow(T x, T y) {
    if (y == 2) /* a constant exponent leaves only the product */
        return x * x;
    T a = fabs(x), log_low, log_high = log_extended(a, &log_low), high = y * log_high;
    T low = product_error(y, log_high, high) + y * log_low, result = exp_sum_normal(high, low);
    if (RARELY((x < 0) | !(fabs(high) < PICK(86.0, 707.0)))) {
        /* Where x is zero or infinite, high is NaN. */
        T extreme = (a > 1) == (y > 0) ? INFINITY : 0.0;
        result = isnan(high) & isordered(x, y) ? extreme : exp_sum(high, low);
        result = (y == 0) | (a == 1) & isinf(y) | (x == 1) ? 1.0 : result;
        result = is_odd(y) ? copysign(result, x) : result;
        result = (x < 0) & (x > -INFINITY) & (y != trunc(y)) ? NAN : result;
    }
    return result;
}

FOR(float) T native_powr(T x, T y) { return y == 0 ? 1.0 : exp2(y * log2(x)); }
FOR(real) T cbrt(T x) { return rootn(x, 3); }

FOR(real) T hypot(T x, T y) {
    T factor = safe_scale(x * x + y * y), a = x * factor, b = y * factor;
    T result = sqrt(a * a + b * b) * invert_scale(factor);
    return isinf(x) | isinf(y) ? INFINITY : result;
}

FOR(double) T rsqrt(T x) { return 1 / sqrt(x); }

/* Halving the exponent gives a guess; two refinements cost less than a root and a division. */
FOR(float) T rsqrt_of_normal(T x) {
    T y = AS(T, 0x5f3759df - (AS(U, x) >> 1));
    y *= 1.5008789 - 0.5 * x * y * y;
    T e = 1 - x * y * y;
    return y + y * e * (0.5 + 0.375 * e);
}

FOR(float) T rsqrt(T x) {
    T result = rsqrt_of_normal(x);
    if (RARELY(!is_positive_normal(0.5 * x)))
        result = 1 / sqrt(x);
    return result;
}

FOR(float) T native_rsqrt(T x) {
    T result = rsqrt_of_normal(x);
    return x < T_NORMAL ? INFINITY : result;
}

FOR(float) T erf(T x) {
    T a = at_most(fabs(x), 4), small = a + a * erf_series(a * a);
    T large = 1 - exp2(erfc_log2_series(a - 1));
    return copysign(a < 1 ? small : large, x);
}

FOR(double) T erf(T x) {
    T a = fabs(x);
    return copysign(a < 1 ? a + a * erf_series(a * a) : 1 - erfc(a), x);
}

FOR(real) T erfc(T x) {
    T a = at_most(fabs(x), PICK(14.0, 38.0)), t = 2 / (2 + a), square = a * a;
    T result = t * erfc_scaled_series(t - 0.5) * exp_sum(-square, -product_error(a, a, square));
    return x == 0 ? 1.0 : x < 0 ? 2 - result : result;
}
