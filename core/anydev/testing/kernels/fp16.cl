#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void halves(global half* y, global const half* x) {
    size_t i = get_global_id(0);
    y[i] = y[i] * x[i] + (half)0.5f;
}
