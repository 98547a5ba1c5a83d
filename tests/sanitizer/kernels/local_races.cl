/* Races in local memory. Groups have 64 work-items unless a tile says otherwise. */

kernel void reverse(global int* out, global const int* in) {
    local int copy[64];
    int id = get_local_id(0), i = get_global_id(0);
    copy[id] = in[i]; // fault
#if MENDED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    out[i] = copy[63 - id]; // fault
}

kernel void tree_sum(global float* out, global const float* in) {
    local float partial[64];
    int id = get_local_id(0);
    partial[id] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = 32; reach > 0; reach /= 2) {
        if (id < reach) partial[id] += partial[id + reach]; // fault
#if MENDED
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
    if (id == 0) out[get_group_id(0)] = partial[0];
}

/* A step overwrites what a neighbour has yet to read. */
kernel void scan_in_place(global int* out, global const int* in) {
    local int sums[64];
    int id = get_local_id(0);
    sums[id] = in[get_global_id(0)];
    for (int reach = 1; reach < 64; reach *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int earlier = id >= reach ? sums[id - reach] : 0; // fault
#if MENDED
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        sums[id] += earlier; // fault
    }
    out[get_global_id(0)] = sums[id];
}

/* The next tile arrives while the last one is in use. */
kernel void tiled_product(global int* out, global const int* a, int n) {
    local int tile[8][8];
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    int sum = 0;
    for (int start = 0; start < n; start += 8) {
        tile[y][x] = a[row * n + start + x]; // fault
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 8; k++) sum += tile[y][k] * a[(start + k) * n + column]; // fault
#if MENDED
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
    out[row * n + column] = sum;
}

kernel void transpose_tile(global int* out, global const int* in, int n) {
    local int tile[8][9];
    int x = get_local_id(0), y = get_local_id(1);
    int left = 8 * get_group_id(0), top = 8 * get_group_id(1);
    tile[y][x] = in[(top + y) * n + left + x]; // fault
#if MENDED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    out[(left + y) * n + top + x] = tile[x][y]; // fault
}

kernel void difference_along_z(global int* out, global const int* in) {
    local int cube[4][4][4];
    int x = get_local_id(0), y = get_local_id(1), z = get_local_id(2);
    int i = (get_global_id(2) * 4 + y) * 4 + x;
    cube[z][y][x] = in[i]; // fault
#if MENDED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    out[i] = cube[(z + 1) % 4][y][x] - in[i]; // fault
}

/* Written for one row, and launched with eight. */
kernel void rows_share_a_line(global int* out, global const int* in, int n) {
    local int line[64];
    int x = get_local_id(0), i = get_global_id(1) * n + get_global_id(0), start = 0;
#if MENDED
    start = 8 * get_local_id(1);
#endif
    line[start + x] = in[i]; // fault
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = line[start + 7 - x];
}

kernel void count_before_clearing(global int* out, global const int* in) {
    local int bins[16];
    int id = get_local_id(0);
    if (id < 16) bins[id] = 0; // fault
#if MENDED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    atomic_add(&bins[in[get_global_id(0)] % 16], 1); // fault
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < 16) atomic_add(&out[id], bins[id]);
}

kernel void merge_before_counting(global int* out, global const int* in) {
    local int bins[16];
    int id = get_local_id(0);
    if (id < 16) bins[id] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&bins[in[get_global_id(0)] % 16], 1); // fault
#if MENDED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (id < 16) atomic_add(&out[id], bins[id]); // fault
}

kernel void count_without_atomics(global int* out, global const int* in) {
    local int count;
    if (get_local_id(0) == 0) count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
#if MENDED
    if (in[get_global_id(0)] % 2) atomic_add(&count, 1);
#else
    if (in[get_global_id(0)] % 2) count++; // fault
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) out[get_group_id(0)] = count;
}

/* Right only while a single work-item finds the key. */
kernel void first_match(global int* out, global const int* in) {
    local int found;
    int id = get_local_id(0);
    if (id == 0) found = 64;
    barrier(CLK_LOCAL_MEM_FENCE);
#if MENDED
    if (in[get_global_id(0)] % 16 == 3) atomic_min(&found, id);
#else
    if (in[get_global_id(0)] % 16 == 3) found = id; // fault
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id == 0) out[get_group_id(0)] = found;
}

/* All read a reduction's result, and the array is then used again. GPUs usually forgive this. */
kernel void subtract_maximum(global int* out, global const int* in) {
    local int work[64];
    int id = get_local_id(0), mine = in[get_global_id(0)];
    work[id] = mine;
    for (int reach = 32; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < reach) work[id] = max(work[id], work[id + reach]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    int most = work[0]; // fault
#if MENDED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    work[id] = mine - most; // fault
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = work[id ^ 1];
}

static int swap_halves(local int* room, int value) {
    room[get_local_id(0)] = value; // fault
    barrier(CLK_LOCAL_MEM_FENCE);
    return room[get_local_id(0) ^ 32]; // fault
}

kernel void helper_called_twice(global int* out, global const int* in) {
    local int work[64];
    int other = swap_halves(work, in[get_global_id(0)]);
#if MENDED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    out[get_global_id(0)] = swap_halves(work, 2 * other);
}

/* The right halo lands on the tile's last element. */
kernel void halo_off_by_one(global int* out, global const int* in, int n) {
    local int tile[65];
    int id = get_local_id(0), i = get_global_id(0);
    tile[id] = in[i]; // fault
    if (id == 0) tile[63 + MENDED] = in[(i + 64) % n]; // fault
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[id] + tile[id + 1];
}

kernel void bitonic_sort(global int* out, global const int* in) {
    local int keys[64];
    int id = get_local_id(0);
    keys[id] = in[get_global_id(0)];
    for (int run = 2; run <= 64; run *= 2) {
        for (int apart = run / 2; apart > 0; apart /= 2) {
            if (MENDED || apart == run / 2) {
                barrier(CLK_LOCAL_MEM_FENCE);
            }
            int other = id ^ apart;
            if (other < id) continue;
            int a = keys[id], b = keys[other]; // fault
            if ((a > b) == !(id & run)) keys[id] = b, keys[other] = a; // fault
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = keys[id];
}

/* The two buffers never change places. */
kernel void double_buffer(global int* out, global const int* in) {
    local int rows[2][64];
    int id = get_local_id(0), from = 0;
    rows[0][id] = in[get_global_id(0)];
    for (int step = 0; step < 3; step++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int to = MENDED ? 1 - from : 1;
        int next = rows[from][(id + 1) % 64] + 1; // fault
        rows[to][id] = next; // fault
        from = to;
    }
    out[get_global_id(0)] = rows[from][id];
}

/* Only one pair of work-items races, in the one group that holds the value 128. */
kernel void rare_repair(global int* out, global const int* in) {
    local int tile[64];
    int id = get_local_id(0), mine = in[get_global_id(0)];
    tile[id] = mine;
    barrier(CLK_LOCAL_MEM_FENCE); // spare
    if (mine == 128) tile[id] = 0; // fault
#if MENDED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    out[get_global_id(0)] = tile[id ^ 32]; // fault
}

kernel void pack_bits(global uchar* out, global const int* in) {
    local uchar bits[8];
    int id = get_local_id(0), i = get_global_id(0);
    if (id < 8) bits[id] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
#if MENDED
    for (int bit = 0; bit < 8 && id % 8 == 0; bit++) bits[id / 8] |= in[i + bit] % 2 << bit;
#else
    bits[id / 8] |= in[i] % 2 << id % 8; // fault
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < 8) out[get_group_id(0) * 8 + id] = bits[id];
}

/* The work-items that race use different bytes of one word, and then each other's. */
kernel void swap_bytes(global uchar* out, global const int* in) {
    local uchar bytes[64];
    int id = get_local_id(0);
    bytes[id] = in[get_global_id(0)]; // fault
#if MENDED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    out[get_global_id(0)] = bytes[id ^ 1]; // fault
}

kernel void load_as_vectors(global float* out, global const float4* in) {
    local float4 quads[16];
    int id = get_local_id(0);
    if (id < 16) quads[id] = in[get_group_id(0) * 16 + id]; // fault
#if MENDED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    out[get_global_id(0)] = 2 * ((local float*)quads)[id]; // fault
}

typedef struct { float position, mass; } Body;

kernel void tile_of_structs(global float* out, global const float* in) {
    local Body bodies[64];
    int id = get_local_id(0);
    Body mine = {in[get_global_id(0)], 2};
    bodies[id] = mine; // fault
#if MENDED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    float moment = 0;
    for (int k = 0; k < 64; k++) moment += bodies[k].mass * bodies[k].position; // fault
    out[get_global_id(0)] = moment;
}
