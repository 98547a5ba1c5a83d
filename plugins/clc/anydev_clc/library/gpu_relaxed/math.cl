/* What -cl-fast-relaxed-math changes on GPUs. */

FOR(float: cos exp exp2 exp10 log log2 log10 rsqrt sin sqrt tan)
T NAME(T x) { return native_NAME(x); }
FOR(float) T powr(T x, T y) { return y == 0 ? 1.0 : native_powr(x, y); }

FOR(float) T pow(T x, T y) {
    T result = powr(fabs(x), y);
    return y == 2 ? x * x : is_odd(y) ? copysign(result, x) : result;
}

FOR(float) T sincos(T x, T* cosine) {
    *cosine = cos(x);
    return sin(x);
}
