/* Races in global memory, within a group and between groups. */

kernel void shift_in_place(global int* data) {
    int i = get_global_id(0);
    int next = data[i / 64 * 64 + (i + 1) % 64]; // fault
#if MENDED
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    data[i] = next; // fault
}

kernel void global_scratch(global int* out, global const int* in, global int* scratch) {
    int i = get_global_id(0);
    scratch[i] = 2 * in[i]; // fault
#if MENDED
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    out[i] = scratch[i ^ 63]; // fault
}

kernel void scatter_with_repeats(global int* out, global const int* in) {
    int i = get_global_id(0), slot = get_group_id(0) * 16 + in[i] % 16;
#if MENDED
    atomic_max(&out[slot], in[i]);
#else
    out[slot] = in[i]; // fault
#endif
}

/* Both (x, y) and (y, x) do the swap. */
kernel void transpose_in_place(global int* matrix, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (MENDED && x >= y) return;
    int a = matrix[y * n + x], b = matrix[x * n + y]; // fault
    matrix[y * n + x] = b, matrix[x * n + y] = a; // fault
}

/* The caller passes one buffer for both. */
kernel void reverse_onto_itself(global int* out, global const int* in) {
    int i = get_global_id(0);
    int value = in[i ^ 63]; // fault
#if MENDED
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    out[i] = value; // fault
}

typedef struct { int low, high; } Range;

/* Two work-items own a field each, but copy the whole struct. */
kernel void update_one_field(global int* out, global const int* in) {
    int i = get_global_id(0);
    global Range* range = (global Range*)out + i / 2;
#if MENDED
    if (i % 2) range->high = in[i];
    else range->low = in[i];
#else
    Range copy = *range; // fault
    if (i % 2) copy.high = in[i];
    else copy.low = in[i];
    *range = copy; // fault
#endif
}

/* A pixel has three bytes, and the fourth is the next pixel's first. */
kernel void grey_to_rgb(global uchar* out, global const int* in) {
    int i = get_global_id(0);
    for (int channel = 0; channel < (MENDED ? 3 : 4); channel++)
        out[3 * i + channel] = in[i]; // fault
}

kernel void take_a_slot(global int* out, global const int* in, global int* count) {
#if MENDED
    int slot = atomic_add(count, 1);
#else
    atomic_add(count, 1); // fault
    int slot = *count - 1; // fault
#endif
    out[slot] = in[get_global_id(0)];
}

kernel void add_group_sums(global int* total, global const int* in) {
    if (get_local_id(0) != 0) return;
    int sum = 0;
    for (int k = 0; k < 64; k++) sum += in[get_global_id(0) + k];
#if MENDED
    atomic_add(total, sum);
#else
    *total += sum; // fault
#endif
}

/* A barrier holds back one group only. */
kernel void barrier_between_groups(global int* out, global const int* in, global int* scratch) {
    int i = get_global_id(0), other = i ^ 64;
    scratch[i] = 2 * in[i]; // fault
    barrier(CLK_GLOBAL_MEM_FENCE); // spare
#if MENDED
    out[i] = 2 * in[other];
#else
    out[i] = scratch[other]; // fault
#endif
}

/* Only the elements at the groups' edges race. */
kernel void smooth_in_place(global int* data, int n) {
    int i = get_global_id(0), last = MENDED ? i | 63 : n - 1;
    int sum = data[i] + data[min(i + 1, last)]; // fault
    barrier(CLK_GLOBAL_MEM_FENCE);
    data[i] = sum; // fault
}

kernel void tiles_overlap(global int* out, int n) {
    int group = get_group_id(0), start = 64 * group, end = min(start + 64 - MENDED, n - 1);
    for (int i = start + get_local_id(0); i <= end; i += 64) out[i] = group + 1; // fault
}

/* The last of many groups wraps round to the first one's element. */
kernel void wrap_around(global int* out, int n) {
    int i = get_global_id(0);
    if (MENDED && i >= n) return;
    out[i % n] = i; // fault
}

kernel void clear_the_total(global int* total, global const int* in) {
#if !MENDED
    if (get_global_id(0) == 0) *total = 0; // fault
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    atomic_add(total, in[get_global_id(0)]); // fault
}

kernel void read_the_total_early(global int* total, global const int* in, global int* seen) {
    atomic_add(total, in[get_global_id(0)]); // fault
    barrier(CLK_GLOBAL_MEM_FENCE); // spare
#if MENDED
    if (get_local_id(0) == 0) seen[get_group_id(0)] = atomic_add(total, 0);
#else
    if (get_local_id(0) == 0) seen[get_group_id(0)] = *total; // fault
#endif
}

kernel void wrong_pitch(global int* out, global const int* in, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    out[y * (MENDED ? width : height) + x] = in[y * width + x]; // fault
}

kernel void forgotten_depth(global int* out, global const int* in) {
    int plane = get_global_id(1) * 4 + get_global_id(0), i = get_global_id(2) * 16 + plane;
    out[MENDED ? i : get_local_id(2) * 16 + plane] = in[i]; // fault
}

/* Each group sets its own 16 bits, but through the word that holds them. */
kernel void halves_of_a_word(global ushort* out, global const int* in) {
    int group = get_group_id(0);
    if (get_local_id(0) != 0) return;
#if MENDED
    out[group] = in[group];
#else
    ((global uint*)out)[group / 2] |= in[group] << group % 2 * 16; // fault
#endif
}

/* Each work-item relaxes an edge of a graph, and reads a level that another may be setting. */
kernel void relax_edges(global int* levels, global const int* in) {
    int i = get_global_id(0), node = in[i] % 64;
#if MENDED
    atomic_max(&levels[node], in[i]);
#else
    if (levels[node] < in[i]) // fault
        levels[node] = in[i]; // fault
#endif
}

/* The last group to finish adds up the others' sums. */
kernel void last_group_without_fence(global int* total, global const int* in,
                                     volatile global int* sums, global int* done) {
    if (get_local_id(0) != 0) return;
    int sum = 0, groups = get_num_groups(0);
    for (int k = 0; k < 64; k++) sum += in[get_global_id(0) + k];
    sums[get_group_id(0)] = sum; // fault
#if MENDED
    mem_fence(CLK_GLOBAL_MEM_FENCE);
#endif
    if (atomic_add(done, 1) != groups - 1) return;
    for (int k = 0; k < groups; k++) *total += sums[k]; // fault
}
