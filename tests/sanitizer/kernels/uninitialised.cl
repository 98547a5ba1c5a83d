/* Reads of local memory, and of buffers from `empty`, that nothing has written. */

/* The work-items past the end leave their elements alone. */
kernel void ragged_sum(global float* out, global const float* in, int n) {
    local float partial[64];
    int id = get_local_id(0), i = get_global_id(0);
    if (MENDED || i < n) partial[id] = i < n ? in[i] : 0;
    for (int reach = 32; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < reach) partial[id] += partial[id + reach]; // fault
    }
    if (id == 0) out[get_group_id(0)] = partial[0];
}

kernel void bins_never_cleared(global int* out, global const int* in) {
    local int bins[16];
    int id = get_local_id(0);
#if MENDED
    if (id < 16) bins[id] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    atomic_add(&bins[in[get_global_id(0)] % 16], 1); // fault
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < 16) out[get_group_id(0) * 16 + id] = bins[id];
}

kernel void halo_never_loaded(global int* out, global const int* in, int n) {
    local int tile[8][9];
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    tile[y][x] = in[row * n + column];
    if (MENDED && x == 7) tile[y][8] = in[row * n + (column + 1) % n];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[row * n + column] = tile[y][x + 1] - tile[y][x]; // fault
}

/* The later groups would find the first one's value, on a device that runs them in turn. */
kernel void set_by_the_first_group(global int* out, global const int* in) {
    local int scale;
    if ((MENDED ? get_local_id(0) : get_global_id(0)) == 0) scale = 3;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = scale * in[get_global_id(0)]; // fault
}

kernel void flag_never_lowered(global int* out, global const int* in) {
    local int found;
#if MENDED
    if (get_local_id(0) == 0) found = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (in[get_global_id(0)] == 128) found = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0 && found) out[get_group_id(0)] = 1; // fault
}

/* The unwritten elements are only copied, to the result. */
kernel void half_a_tile(global int* out, global const int* in) {
    local int tile[128];
    int id = get_local_id(0);
    for (int k = id; k < (MENDED ? 128 : 64); k += 64) tile[k] = in[k];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[2 * id]; // fault
}

typedef struct { int value, weight; } Sample;

kernel void field_never_set(global int* out, global const int* in) {
    local Sample samples[64];
    int id = get_local_id(0);
    samples[id].value = in[get_global_id(0)];
    if (MENDED) samples[id].weight = 2;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = samples[id ^ 1].value * samples[id ^ 1].weight; // fault
}

/* Three bytes of each word are written, and the word is read. */
kernel void word_with_a_gap(global uint* out, global const int* in) {
    local uint words[64];
    int id = get_local_id(0);
    for (int k = 0; k < 3 + MENDED; k++) ((local uchar*)words)[4 * id + k] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = words[id ^ 1] / 3; // fault
}

kernel void accumulate_into_empty(global float* out, global const float* in) {
    int i = get_global_id(0);
    if (MENDED) out[i] = 0;
    for (int k = 0; k < 3; k++) out[i] += in[i]; // fault
}

/* 0 times an unwritten NaN is not 0. */
kernel void scale_by_zero(global float* y, global const float* x, float beta) {
    int i = get_global_id(0);
    if (MENDED && beta == 0) y[i] = x[i];
    else y[i] = x[i] + beta * y[i]; // fault
}

kernel void clear_bins(global int* out, global const int* in) {
    if (get_global_id(0) < 15 + MENDED) out[get_global_id(0)] = 0;
}

kernel void count_into_empty(global int* out, global const int* in) {
    atomic_add(&out[in[get_global_id(0)] % 16], 1); // fault
}

kernel void fill_interior(global int* out, global const int* in, global int* middle) {
    int i = get_global_id(0);
    if (MENDED || i < 127) middle[i] = 2 * in[i];
}

kernel void use_the_border(global int* out, global const int* in, global int* middle) {
    out[get_global_id(0)] = middle[get_global_id(0)] + 1; // fault
}

kernel void mark_odd(global int* out, global const int* in, global uchar* marks) {
    int i = get_global_id(0);
    if (MENDED || in[i] % 2) marks[i] = in[i] % 2;
}

kernel void branch_on_marks(global int* out, global const int* in, global uchar* marks) {
    int i = get_global_id(0);
    if (marks[i]) out[i] = in[i]; // fault
}

kernel void list_some(global int* out, global const int* in, global int* places) {
    int i = get_global_id(0);
    if (MENDED || i != 77) places[i] = 127 - i;
}

kernel void gather_by_list(global int* out, global const int* in, global int* places) {
    out[get_global_id(0)] = in[places[get_global_id(0)] & 127]; // fault
}

kernel void fill_three_lanes(global float* out, global const float* in, global float4* points) {
    int i = get_global_id(0);
    points[i].x = points[i].y = points[i].z = in[i];
    if (MENDED) points[i].w = 1;
}

kernel void use_the_fourth_lane(global float* out, global const float* in, global float4* points) {
    float4 point = points[get_global_id(0)]; // fault
    out[get_global_id(0)] = (point.x + point.y + point.z) * point.w;
}

/* The unwritten value passes through local memory before it is used. */
kernel void stage_the_border(global int* out, global const int* in, global int* middle) {
    local int tile[64];
    tile[get_local_id(0)] = middle[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[get_local_id(0) ^ 1] + 1; // fault
}
