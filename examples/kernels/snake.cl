// The snake activation, x + sin(a x)^2 / a, and its gradient, each in one pass over memory.
kernel void forward(global float* y, global const float* x, float a, ulong n) {
    size_t i = get_global_id(0);
    if (i >= n) return;
    float wave = sin(a * x[i]);
    y[i] = x[i] + wave * wave / a;
}

kernel void backward(global float* dx, global const float* dy, global const float* x, float a,
                     ulong n) {
    size_t i = get_global_id(0);
    if (i < n) dx[i] = dy[i] * (1 + sin(2 * a * x[i]));
}
