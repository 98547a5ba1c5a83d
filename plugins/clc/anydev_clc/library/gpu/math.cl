/* What follows from the instructions that every GPU has. */

FOR(real) T max(T x, T y) { return fmax(x, y); }
FOR(real) T min(T x, T y) { return fmin(x, y); }

FOR(float: native_exp half_exp) T NAME(T x) { return native_exp2(x * M_LOG2E_F); }
FOR(float: native_exp10 half_exp10) T NAME(T x) { return native_exp2(x * 3.3219280949); }
FOR(float) T native_log(T x) { return native_log2(x) * M_LN2_F; }
FOR(float) T native_log10(T x) { return native_log2(x) * 0.30102999566; }
FOR(float) T native_powr(T x, T y) { return native_exp2(y * native_log2(x)); }
FOR(float) T native_tan(T x) { return native_divide(native_sin(x), native_cos(x)); }
