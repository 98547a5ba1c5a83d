/* Kernels whose work-groups share local memory between barriers. */

#define BINS 256

/* The sum of each group's values. */
kernel void reduction(global float* sums, global const float* in, local float* partial, int n) {
    int lid = get_local_id(0), i = get_global_id(0);
    partial[lid] = i < n ? in[i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = get_local_size(0) / 2; reach > 0; reach >>= 1) {
        if (lid < reach) partial[lid] += partial[lid + reach];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (lid == 0) sums[get_group_id(0)] = partial[0];
}

/* The running sum within each group. */
kernel void scan(global int* out, global const int* in, local int* sums) {
    int lid = get_local_id(0), size = get_local_size(0);
    sums[lid] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = 1; reach < size; reach *= 2) {
        int earlier = lid >= reach ? sums[lid - reach] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[lid] += earlier;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = sums[lid];
}

kernel void histogram(global uint* counts, global const uchar* in, int n) {
    local uint bins[BINS];
    int lid = get_local_id(0), size = get_local_size(0);
    for (int bin = lid; bin < BINS; bin += size) bins[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) atomic_inc(&bins[in[i]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = lid; bin < BINS; bin += size) atomic_add(&counts[bin], bins[bin]);
}
