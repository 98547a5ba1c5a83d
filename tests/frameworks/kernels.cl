kernel void saxpy(global float* y, global const float* x, float a, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] += a * x[i];
}

kernel void negate(global bool* flags) { flags[get_global_id(0)] = !flags[get_global_id(0)]; }

kernel void copy_bytes(global uchar* out, global const void* in) {
    out[get_global_id(0)] = ((global const uchar*)in)[get_global_id(0)];
}

// It does not read `any`, so an array that should have been refused fails a test without a crash.
kernel void count(global int* launches, global const void* any) { *launches += 1; }
