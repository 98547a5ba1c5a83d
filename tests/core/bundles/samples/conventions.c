// A host function that takes and returns a struct, calls libm and counts in a global.
#include <math.h>

typedef struct {
    double x;
    int n;
} Pair;

int calls;

Pair grow(Pair pair, const float* power) {
    calls++;
    return (Pair){pow(pair.x, *power), pair.n + 1};
}
