/* The rarer functions come from the C library, always in double precision. */

FOR(real: lgamma tgamma) T NAME(T x) {
    LIBM(NAME, double);
    return libm_NAME(x);
}

FOR(real) T remainder(T x, T y) {
    LIBM(remainder, double, double);
    T rest = libm_remainder(x, y);
    return rest == 0 ? copysign(0, x) : rest; /* glibc can give a zero the wrong sign */
}

/* Periodic boundaries put fmod in inner loops. While the quotient is a small integer, rounding
 * can only make it one too large, and the remainder is exact. */
FOR(real) T fmod(T x, T y) {
    LIBM(fmod, double, double);
    T a = fabs(x), b = fabs(y), quotient = trunc(a / b), rest = subtract_product(a, quotient, b);
    T result = copysign(rest < 0 ? rest + b : rest, x);
    if (RARELY(!((quotient < 0x1p22) & (max(a, b) < 0x1p100) & (b > 0x1p-60))))
        result = libm_fmod(x, y);
    return result;
}
