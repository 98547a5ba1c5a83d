/* The functions of standard C that neither the Universal C Runtime nor zig's MinGW sources define
   well, and those that LLVM calls in their place. */
#define SUPPLY __attribute__((weak))

/* <math.h>. A `long double` is a `double` here. */

double sin(double), cos(double), sqrt(double), sinh(double), cosh(double), tanh(double);
double fabs(double), hypot(double, double), modf(double, double *);
double frexp(double, int *), ldexp(double, int);
double pow(double, double), remainder(double, double);
float sinf(float), cosf(float), _hypotf(float, float);

SUPPLY float fabsf(float x) { return fabs(x); }
SUPPLY float frexpf(float x, int *exponent) { return frexp(x, exponent); }
SUPPLY float hypotf(float x, float y) { return _hypotf(x, y); }
SUPPLY float ldexpf(float x, int exponent) { return ldexp(x, exponent); }
SUPPLY void sincosf(float x, float *sine, float *cosine) { *sine = sinf(x), *cosine = cosf(x); }
SUPPLY void sincos(double x, double *sine, double *cosine) { *sine = sin(x), *cosine = cos(x); }
SUPPLY double exp10(double x) { return pow(10, x); }
SUPPLY float exp10f(float x) { return pow(10, x); }
SUPPLY double roundeven(double x) {
    return fabs(x) < 0x1p52 ? __builtin_copysign(x - remainder(x, 1), x) : x;
}
SUPPLY float roundevenf(float x) { return roundeven(x); }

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

/* The Universal C Runtime's own lose most of their digits near a negative integer, and the sign of
   a result that underflows. So negative arguments are reflected here. */

__declspec(dllimport) double lgammal(double), tgammal(double);
double round(double), fmod(double, double), log(double);

static bool reflected(double x) { return x < -0.5 && x != round(x); }

/* The product of the gamma function at x and at -x. */
static double reflection(double x) {
    const double pi = 3.14159265358979323846, whole = round(x);
    return (fmod(whole, 2) ? pi : -pi) / (x * sin(pi * (x - whole)));
}

SUPPLY double lgamma(double x) {
    return reflected(x) ? log(fabs(reflection(x))) - lgammal(-x) : lgammal(x);
}

SUPPLY double tgamma(double x) {
    if (!reflected(x)) return tgammal(x);
    double y = -x, factors = 1;
    while (y > 171 && y < 200) factors *= --y; /* The result is still above zero for some. */
    return reflection(x) / factors / tgammal(y);
}

/* <fenv.h>. This is FE_DFL_ENV, as the Universal C Runtime's own header has it. */

SUPPLY const unsigned long __mingw_fe_dfl_env[2] = {0x3f00003f, 0};

/* <wchar.h> */

typedef __WCHAR_TYPE__ wide;
typedef __SIZE_TYPE__ size;

void *memmove(void *, const void *, size);
int __stdio_common_vswscanf(unsigned long long, const wide *, size, const wide *, void *, char *);

SUPPLY wide *wmemcpy(wide *to, const wide *from, size n) { return memmove(to, from, 2 * n); }
SUPPLY wide *wmemmove(wide *to, const wide *from, size n) { return memmove(to, from, 2 * n); }

SUPPLY wide *wmemset(wide *to, wide value, size n) {
    while (n) to[--n] = value;
    return to;
}

SUPPLY const wide *wmemchr(const wide *text, wide value, size n) {
    for (; n; n--, text++)
        if (*text == value) return text;
    return 0;
}

SUPPLY int wmemcmp(const wide *a, const wide *b, size n) {
    for (; n; n--, a++, b++)
        if (*a != *b) return *a - *b;
    return 0;
}

SUPPLY int vswscanf(const wide *text, const wide *format, char *arguments) {
    return __stdio_common_vswscanf(2 /* as MinGW's swscanf */, text, -1, format, 0, arguments);
}
