// sample.spv is this file as `anydev_sycl.compiler.translate` builds it with DPC++ 2025.3.
typedef struct { char tag; double scale; float3 shift; } Settings;

kernel void saxpy(global float *y, global const float *x, float a, uint n) {
    size_t i = get_global_id(0);
    if (i < n) y[i] += a * x[i];
}

__attribute__((reqd_work_group_size(4, 1, 1)))
kernel void reverse(global uint *values) {
    local uint tile[4];
    tile[get_local_id(0)] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    values[get_global_id(0)] = tile[3 - get_local_id(0)];
}

kernel void settle(global float4 *out, Settings settings, float3 offset, local float *scratch) {
    scratch[0] = settings.tag * settings.scale;
    out[0] = (float4)(settings.shift + offset, scratch[0]);
}
