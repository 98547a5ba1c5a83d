/* Barriers that only part of a group reaches, and accesses out of bounds. */

kernel void barrier_inside_the_test(global int* out, global const int* in) {
    local int partial[64];
    int id = get_local_id(0);
    partial[id] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = 32; reach > 0; reach /= 2) {
        if (id < reach) partial[id] += partial[id + reach];
        if (MENDED || id < reach) {
            barrier(CLK_LOCAL_MEM_FENCE); // fault
        }
    }
    if (id == 0) out[get_group_id(0)] = partial[0];
}

kernel void barrier_in_each_branch(global int* out, global const int* in) {
    local int tile[64];
    int id = get_local_id(0), i = get_global_id(0);
#if MENDED
    tile[id] = id < 32 ? in[i] : -in[i];
    barrier(CLK_LOCAL_MEM_FENCE);
#else
    if (id < 32) {
        tile[id] = in[i];
        barrier(CLK_LOCAL_MEM_FENCE); // fault
    } else {
        tile[id] = -in[i];
        barrier(CLK_LOCAL_MEM_FENCE); // fault
    }
#endif
    out[i] = tile[id ^ 32];
}

/* Some work-items go round once more than the others. */
kernel void barrier_in_a_strided_loop(global int* out, global const int* in, int n) {
    local int tiles[2][64];
    int id = get_local_id(0);
    for (int i = id; (MENDED ? i - id : i) < n; i += 64) {
        tiles[i / 64][id] = in[i];
        barrier(CLK_LOCAL_MEM_FENCE); // fault
        if (i < n) out[i] = tiles[i / 64][id ^ 1];
    }
}

static int from_neighbour(local int* room, int id, int value) {
    room[id] = value;
    barrier(CLK_LOCAL_MEM_FENCE); // fault
    return room[id ^ 1];
}

/* The image's last rows end inside a group. */
kernel void barrier_in_a_helper(global int* out, global const int* in, int height) {
    local int room[64];
    int id = get_local_id(1) * 8 + get_local_id(0), row = get_global_id(1);
    int i = row * 16 + get_global_id(0), value = 0;
    if (MENDED || row < height) value = from_neighbour(room, id, in[i]);
    if (row < height) out[i] = value;
}

kernel void no_bounds_test(global int* out, global const int* in, int n) {
    int i = get_global_id(0);
    if (!MENDED || i < n) out[i] = in[i]; // fault
}

kernel void tile_too_small(global int* out, global const int* in) {
    local int tile[64 + MENDED];
    int id = get_local_id(0);
    tile[id + 1] = in[get_global_id(0)]; // fault
    if (id == 0) tile[0] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[id];
}
