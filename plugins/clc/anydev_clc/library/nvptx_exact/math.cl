/* What -cl-fp32-correctly-rounded-divide-sqrt changes on NVIDIA GPUs. */

FOR(float) T sqrt(T x) { return __nvvm_sqrt_rn_f(x); }
