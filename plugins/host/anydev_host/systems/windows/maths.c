/* The functions of <math.h> that the Universal C Runtime leaves to Microsoft's headers, or that LLVM
   calls in place of others. A `long double` is a `double` here. */
#define SUPPLY __attribute__((weak))

double sin(double), cos(double), sqrt(double), sinh(double), cosh(double), tanh(double);
double fabs(double), hypot(double, double), modf(double, double *);
double frexp(double, int *), ldexp(double, int);
float sinf(float), cosf(float), _hypotf(float, float);

SUPPLY float fabsf(float x) { return fabs(x); }
SUPPLY float frexpf(float x, int *exponent) { return frexp(x, exponent); }
SUPPLY float hypotf(float x, float y) { return _hypotf(x, y); }
SUPPLY float ldexpf(float x, int exponent) { return ldexp(x, exponent); }
SUPPLY void sincosf(float x, float *sine, float *cosine) { *sine = sinf(x), *cosine = cosf(x); }
SUPPLY void sincos(double x, double *sine, double *cosine) { *sine = sin(x), *cosine = cos(x); }

/* What <math.h> calls in unoptimised code. The numbers are its FP_NAN, FP_INFINITE and so on. */
#define CLASS(x) __builtin_fpclassify(0x100, 0x500, 0x400, 0x4400, 0x4000, x)
SUPPLY int __fpclassify(double x) { return CLASS(x); }
SUPPLY int __fpclassifyf(float x) { return CLASS(x); }
SUPPLY int __fpclassifyl(double x) { return CLASS(x); }
SUPPLY int __isnan(double x) { return x != x; }
SUPPLY int __isnanf(float x) { return x != x; }
SUPPLY int __isnanl(double x) { return x != x; }
SUPPLY int __signbit(double x) { return __builtin_signbit(x); }
SUPPLY int __signbitf(float x) { return __builtin_signbit(x); }
SUPPLY int __signbitl(double x) { return __builtin_signbit(x); }

SUPPLY double coshl(double x) { return cosh(x); }
SUPPLY double fabsl(double x) { return fabs(x); }
SUPPLY double frexpl(double x, int *exponent) { return frexp(x, exponent); }
SUPPLY double hypotl(double x, double y) { return hypot(x, y); }
SUPPLY double ldexpl(double x, int exponent) { return ldexp(x, exponent); }
SUPPLY double modfl(double x, double *whole) { return modf(x, whole); }
SUPPLY void sincosl(double x, double *sine, double *cosine) { *sine = sin(x), *cosine = cos(x); }
SUPPLY double sinhl(double x) { return sinh(x); }
SUPPLY double sqrtl(double x) { return sqrt(x); }
SUPPLY double tanhl(double x) { return tanh(x); }
