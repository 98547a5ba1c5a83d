/* What -cl-fp32-correctly-rounded-divide-sqrt changes in WGSL. */

FOR(float) T sqrt(T x) { return WGSL(T, "rounded_sqrt", x); }
