#include <complex.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef float float4 __attribute__((vector_size(16)));
typedef struct { float x, y, z; } Point;
typedef struct { int count; double mean; } Summary;
typedef struct { char tag; double weight; float values[3]; } Record;
struct __attribute__((packed)) Packed { char tag; int value; };
struct Hidden;
enum Mode { OFF, ON };

int calls;
float table[2][3] = {{1, 2, 3}, {4, 5, 6}};
static int helper(int x) { return x + 1; }

int count_calls(void) { return calls = helper(calls); }
float table_at(int row, int column) { return table[row][column]; }

void saxpy(float *restrict y, const float *x, float a, size_t n) {
    for (size_t i = 0; i < n; i++) y[i] += a * x[i];
}

// More of each kind than there are registers.
double mixed(int8_t a, float b, uint8_t c, double d, int16_t e, uint16_t f, int32_t g, uint32_t h,
             int64_t i, bool j, enum Mode k, double l, double m, double n, double o, double p,
             double q, float r) {
    return (double)a + b + c + d + e + f + g + h + i + j + k + l + m + n + o + p + q + r;
}

uint64_t largest(void) { return UINT64_MAX; }
int8_t negate(int8_t x) { return -x; }
bool is_null(const struct Hidden *p) { return !p; }
Point scale(Point p, float by) { return (Point){p.x * by, p.y * by, p.z * by}; }
Summary update(Summary s, double x) { return (Summary){s.count + 1, s.mean + x}; }
Record heavier(Record r) { r.weight += r.tag + r.values[2]; return r; }
int unpack(struct Packed p) { return p.tag + p.value; }
float4 twice(float4 v) { return v + v; }
double complex rotate(double complex z) { return z * I; }
float trace(int n, const float m[][3]) { return m[0][0] + m[1][1] + m[n][n]; }
int first(int n, ...) { return n; }

static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

double use_libc(int *values, int n, const char *text) {
    qsort(values, n, sizeof *values, ascending);
    return tgamma(values[n - 1]) + strlen(text);
}

// libm has functions of this name too.
double cbrt(double x) { return -x; }
