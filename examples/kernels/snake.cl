// The snake activation, x + sin(a x)^2 / a, and its gradient, each in one pass over memory.
#ifndef T
#define T float
#endif

kernel void forward(global T* y, global const T* x, T a, ulong n) {
    size_t i = get_global_id(0);
    if (i >= n) return;
    T wave = sin(a * x[i]);
    y[i] = x[i] + wave * wave / a;
}

kernel void backward(global T* dx, global const T* dy, global const T* x, T a, ulong n) {
    size_t i = get_global_id(0);
    if (i < n) dx[i] = dy[i] * (1 + sin(2 * a * x[i]));
}
