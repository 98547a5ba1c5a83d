// saxpy.cl with other kinds of parameter. The struct takes BYTES.
typedef struct {
    float a;
    int n;
#if BYTES > 8
    float spare[BYTES / 4 - 2];
#endif
} Settings;

kernel void with_struct(global float* y, global const float* x, Settings s) {
    int i = get_global_id(0);
    if (i < s.n) y[i] += s.a * x[i];
}

kernel void with_local(global float* y, global const float* x, float a, int n, local float* part) {
    int i = get_global_id(0), me = get_local_id(0);
    if (i >= n) return;
    part[me] = a * x[i];
    y[i] += part[me];
}
