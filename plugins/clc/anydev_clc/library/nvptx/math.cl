/* Math on NVIDIA GPUs: libdevice, and the hardware's approximations where the bounds allow. */

FOR(real: acos acosh asin asinh atan atanh cbrt cos cosh cospi erf erfc exp exp2 exp10 expm1
    lgamma log log2 log10 log1p rsqrt sin sinh sinpi tan tanh tgamma)
T NAME(T x) {
    T NV(NAME)(T);
    return NV(NAME)(x);
}

FOR(real: atan2 fmod hypot remainder) T NAME(T x, T y) {
    T NV(NAME)(T, T);
    return NV(NAME)(x, y);
}

/* libdevice can miss a whole result by an ulp, and kernels convert such results to integers. */
FOR(double) T log2(T x) {
    T NV(log2)(T);
    T result = NV(log2)(x);
    return AS(U, x) << 12 ? result : rint(result);
}

FOR(real) T pow(T x, T y) {
    if (y == 2) /* a constant exponent leaves only the product */
        return x * x;
    T NV(pow)(T, T);
    T result = NV(pow)(x, y);
    return (y > 0) & (y == trunc(y)) & (x == trunc(x)) ? rint(result) : result;
}

FOR(real) T sincos(T x, T* cosine) {
    void NV(sincos)(T, T*, T*);
    T sine;
    NV(sincos)(x, &sine, cosine);
    return sine;
}

FOR(long) T mul_hi(T x, T y) { return (__int128)x * y >> 64; }
FOR(ulong) T mul_hi(T x, T y) { return (unsigned __int128)x * y >> 64; }

FOR(float) T sqrt(T x) { return __nvvm_sqrt_approx_f(x); }
FOR(float) T rsqrt(T x) { return __nvvm_rsqrt_approx_f(x); }

/* These flush subnormal numbers to zero, which saves scaling around the instruction. */
FOR(float: native_sqrt half_sqrt) T NAME(T x) { return __nvvm_sqrt_approx_ftz_f(x); }
FOR(float: native_rsqrt half_rsqrt) T NAME(T x) { return __nvvm_rsqrt_approx_ftz_f(x); }
FOR(float: native_exp2 half_exp2) T NAME(T x) { return __nvvm_ex2_approx_ftz_f(x); }

/* The error of these is absolute, which is too much near a zero for the half_ functions. */
FOR(float) T native_recip(T x) { return __nvvm_rcp_approx_ftz_f(x); }
FOR(float) T native_divide(T x, T y) { return __nvvm_div_approx_ftz_f(x, y); }
FOR(float) T native_log2(T x) { return __nvvm_lg2_approx_ftz_f(x); }
FOR(float) T native_sin(T x) { return __nvvm_sin_approx_ftz_f(x); }
FOR(float) T native_cos(T x) { return __nvvm_cos_approx_ftz_f(x); }
