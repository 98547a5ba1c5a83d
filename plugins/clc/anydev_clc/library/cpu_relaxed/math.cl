/* What -cl-fast-relaxed-math changes on the CPU. */

FOR(float: cos rsqrt sin tan) T NAME(T x) { return native_NAME(x); }
