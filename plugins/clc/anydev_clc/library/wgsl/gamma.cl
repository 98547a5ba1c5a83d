/* The gamma function, which the other machines take from a library. */

/* For 0 < x < 10, returns p such that gamma(x) = factor / (1 + p), or that over x below a half. */
FOR(real) T gamma_split(T x, T* factor) {
    *factor = 1;
#pragma nounroll
    for (int k = 1; k < 10 && x >= k + 0.5; k++)
        *factor *= x - k;
    T f = x - floor(x) < 0.5 ? x - floor(x) : x - ceil(x);
    return f * gamma_series(f);
}

/* What Stirling's formula adds to (x - 1/2) log(x) - x. */
FOR(real) T stirling_rest(T x) {
    T inverse = 1 / x;
    return 0.91893853320467274178 + inverse * stirling_series(inverse * inverse);
}

/* The logarithm of gamma(x) as a sum of two numbers, for x >= 10. */
FOR(real) T stirling(T x, T* low) {
    T log_low, log_high = log_extended(x, &log_low) - 1, product = (x - 0.5) * log_high;
    T rest = stirling_rest(x) - 0.5, high = product + rest;
    T product_low = product_error(x - 0.5, log_high, product) + (x - 0.5) * log_low;
    *low = product - high + rest + product_low;
    return high;
}

/* Below zero, gamma(x) = pi / (sinpi(x) |x| gamma(|x|)). */
FOR(real) T tgamma(T x) {
    T a = fabs(x), reflected = (T)M_PI / sinpi(x), result;
    if (a < 10) {
        T factor, inverse = 1 + gamma_split(a, &factor);
        result = a < 0.5 ? 1 / (x * (1 + x * gamma_series(x)))
               : x < 0 ? reflected * inverse / (a * factor)
               : inverse == 1 ? factor : factor / inverse;
    } else {
        /* In two halves, since gamma(|x|) overflows before the reflection underflows. */
        T limited = fmin(a, 200), power = x < 0 ? -0.5 : 0.5, low, high = stirling(limited, &low);
        T root = exp_sum(power * high, power * low);
        result = hidden(root * (x < 0 ? reflected / limited : 1.0)) * root;
    }
    return isnan(x) | (x < 0) & (x == floor(x)) ? NAN : result;
}

FOR(real) T lgamma(T x) {
    T a = fabs(x), factor, p = gamma_split(a, &factor);
    T logarithm = log(a < 0.5 | a >= 10 ? a : factor);
    T result = (a - 0.5) * (logarithm - 1) + (stirling_rest(a) - 0.5);
    if (a < 10)
        result = (a < 0.5 ? -logarithm : logarithm) - log1p(a < 0.5 ? x * gamma_series(x) : p);
    if (x <= -0.5)
        result = -log(fabs(sinpi(x)) * (T)M_1_PI * a) - result;
    return isinf(x) | (x <= 0) & (x == floor(x)) ? INFINITY : result;
}
