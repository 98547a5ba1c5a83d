/* Faults that a checker with a short memory, or with narrow counters, would miss. */

/* The writer is also the first, the last and the most frequent reader. */
kernel void one_other_reader(global int* out, global const int* in) {
    local int word;
    int id = get_local_id(0), sum = 0;
    if (id == 0) word = in[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id == 63) sum = word; // fault
    if (id == 40) sum = word + 1;
#if MENDED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (id == 40) word = sum; // fault
    out[get_global_id(0)] = sum;
}

/* Every group reads a setting, and one of them moves it on for the next launch. */
kernel void advance_the_seed(global int* out, global int* seeds) {
    out[get_global_id(0)] = seeds[0] + get_global_id(0); // fault
    barrier(CLK_GLOBAL_MEM_FENCE); // spare
    if (get_global_id(0) == 0) seeds[MENDED] = 7; // fault
}

/* One group asks whether it is the first to visit, and all then set the same mark. */
kernel void first_visit(global int* out, global int* visited) {
    int group = get_group_id(0), id = get_local_id(0);
    if (group == 0) out[id] = !visited[id]; // fault
    barrier(CLK_GLOBAL_MEM_FENCE); // spare
    if (!MENDED || group == 0) visited[id] = 1; // fault
}

/* All end with the same value, but one passes through another on its way. */
kernel void same_value_in_the_end(volatile global int* out, global const int* in) {
    if (!MENDED && get_local_id(0) == 0) out[get_group_id(0)] = -1; // fault
    out[get_group_id(0)] = in[0]; // fault
}

/* The values agree in every byte but the highest. */
kernel void nearly_the_same_value(global int* out, global const int* in) {
    *out = in[0] + (MENDED ? 0 : (int)get_group_id(0) << 24); // fault
}

kernel void lost_increments_of_one(global int* out, global const int* in) {
    if (get_local_id(0) != 0) return;
#if MENDED
    atomic_add(out, 1);
#else
    *out = min(*out + 1, 2); // fault
#endif
}

kernel void after_many_barriers(global int* out, global const int* in, int rounds) {
    local int pair[2];
    int id = get_local_id(0), value = in[id];
    for (int k = 1; k <= rounds; k++) {
        pair[id] = value; // fault
        if (MENDED || k < rounds) {
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        value = pair[1 - id]; // fault
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[id] = value;
}

/* The two groups that race are 65,536 apart. */
kernel void index_in_a_short(global int* out) {
    int i = get_global_id(0);
    out[MENDED ? i : (ushort)i] = i; // fault
}

/* The two work-items that race are 512 apart. */
kernel void largest_group(global int* out) {
    local int tile[1024];
    int id = get_local_id(0);
    tile[id] = id; // fault
#if MENDED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    out[id] = tile[id ^ 512]; // fault
}

/* The pointer comes from a table in memory. */
kernel void through_a_table(global int* out, global const int* in, global int* other) {
    global int* targets[2] = {out, other};
    int i = get_global_id(0);
    targets[in[i] < 0][MENDED ? i : i % 64] = in[i]; // fault
}

kernel void atomic_beside_a_byte(global int* out, global const int* in) {
    atomic_add(&out[0], 1); // fault
    if (get_local_id(0) == 5) ((global uchar*)out)[3 + MENDED] = 1; // fault
}

/* The unwritten value waits in a private array, at an index that is not constant. */
kernel void through_private_memory(global int* out, global const int* in, global int* room) {
    int i = get_global_id(0), kept[4];
    for (int k = 0; k < 3 + MENDED; k++) room[4 * i + k] = k;
    for (int k = 0; k < 4; k++) kept[k] = room[4 * i + k]; // fault
    out[i] = kept[in[i] % 4] + 1;
}

kernel void maximum_of_empty(global int* out, global const int* in) {
    int i = get_global_id(0);
    if (MENDED) out[i] = 0;
    out[i] = max(out[i], in[i]); // fault
}

/* The earlier groups have all written the element. */
kernel void unwritten_in_one_group(global int* out, global const int* in) {
    local int tile[64];
    int id = get_local_id(0), i = get_global_id(0);
    if (MENDED || i != 200) tile[id] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[63 - id] * 2; // fault
}

/* The last work-item would see the full count, on a device that runs them in turn. */
kernel void last_item_reads_the_count(global int* out, global const int* in, global int* kept) {
    local int count;
    int id = get_local_id(0), mine = in[get_global_id(0)];
    if (id == 0) count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (mine % 2) {
        int slot = atomic_add(&count, 1); // fault
        if (slot < 64) kept[get_group_id(0) * 64 + slot] = mine;
    }
#if MENDED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (id == 63) out[get_group_id(0)] = count; // fault
}

kernel void last_item_resets_the_count(global int* out, global const int* in) {
    local int next;
    int id = get_local_id(0);
    if (id == 0) next = 0;
    for (int start = 0; start < 128; start += 64) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int slot = atomic_add(&next, 1); // fault
        if (slot < 64) out[start + slot] = in[start + id];
#if MENDED
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        if (id == 63) next = 0; // fault
    }
}

kernel void last_item_reads_the_maximum(global int* out, global const int* in, global int* leads) {
    int i = get_global_id(0);
    if (atomic_max(&out[0], in[i]) < in[i]) leads[i] = 1; // fault
#if MENDED
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    if (i == 63) out[1] = out[0]; // fault
}
