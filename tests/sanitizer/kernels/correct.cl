/* Correct kernels that a checker could mistake for faulty ones. */

kernel void all_raise_one_flag(global int* flag, global const int* in) {
    if (in[get_global_id(0)] % 2) *flag = 1;
}

kernel void all_write_one_size(global int* out, global const int* in) {
    local int size;
    size = get_local_size(0);
    barrier(CLK_LOCAL_MEM_FENCE); // spare
    out[get_global_id(0)] = size + in[get_global_id(0)];
}

/* Work-items at the edge are clamped to one pixel, and write the same value there. */
kernel void clamped_writes(global float* out, global const float* in, int n) {
    int i = min((int)get_global_id(0), n - 1);
    out[i] = 2 * in[i];
}

kernel void mark_bytes(global uchar* seen, global const int* in) {
    seen[in[get_global_id(0)] % 7] = 1;
}

/* Each byte of a word comes from another group. */
kernel void interleave_bytes(global uchar* out, global const int* in) {
    out[get_local_id(0) * get_num_groups(0) + get_group_id(0)] = in[get_global_id(0)];
}

/* The even elements are read while the odd ones are written. */
kernel void red_black(global short* data, int n) {
    int i = 2 * get_global_id(0) + 1;
    data[i] = data[i - 1] + data[(i + 1) % n];
}

kernel void same_buffer_twice(global int* out, global const int* in) {
    out[get_global_id(0)] = 2 * in[get_global_id(0)];
}

typedef struct { char tag; int value; short extra; } Padded;

kernel void copy_padding(global int* out, global const int* in, global int* room) {
    local Padded tile[64];
    global Padded* records = (global Padded*)room;
    int id = get_local_id(0), i = get_global_id(0);
    tile[id].tag = 1, tile[id].value = in[i], tile[id].extra = 2;
    barrier(CLK_LOCAL_MEM_FENCE);
    records[i] = tile[id ^ 1];
    barrier(CLK_GLOBAL_MEM_FENCE);
    Padded record = records[i ^ 2];
    out[i] = record.tag + record.value + record.extra;
}

kernel void unused_lane(global float* out, global const float* in, global float4* points) {
    int i = get_global_id(0);
    points[i].x = points[i].y = points[i].z = in[i];
    barrier(CLK_GLOBAL_MEM_FENCE);
    float4 point = points[i ^ 1];
    out[i] = point.x + point.y + point.z;
}

/* The whole buffer is staged, but only its written part is used. */
kernel void stage_more_than_is_used(global int* out, global const int* in, global int* room, int n) {
    local int tile[64];
    int id = get_local_id(0), i = get_global_id(0);
    if (i < n) room[i] = in[i];
    tile[id] = room[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < n) out[i] = tile[id ^ 1] + 1;
}

/* The unwritten neighbour is loaded, and then not chosen. */
kernel void load_and_discard(global int* out, global const int* in) {
    local int tile[65];
    int id = get_local_id(0);
    tile[id] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    int next = tile[id + 1];
    out[get_global_id(0)] = id < 63 ? next : 0;
}

kernel void add_floats_by_exchange(global float* total, global const float* in) {
    float seen, mine = in[get_global_id(0)];
    do seen = *(volatile global float*)total;
    while (atomic_cmpxchg((global int*)total, as_int(seen), as_int(seen + mine)) != as_int(seen));
}

kernel void hash_insert(global int* table, global const int* in) {
    int key = in[get_global_id(0)], slot = key * 7 % 128;
    while (atomic_cmpxchg(&table[slot / 2 * 2], 0, key) != 0 &&
           atomic_cmpxchg(&table[slot / 2 * 2 + 1], 0, key) != 0)
        slot = (slot + 2) % 128;
}

kernel void compact(global int* out, global const int* in, global int* count) {
    local int kept, start;
    int id = get_local_id(0), mine = in[get_global_id(0)], place = 0;
    if (id == 0) kept = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (mine % 2) place = atomic_add(&kept, 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id == 0) start = atomic_add(count, kept);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (mine % 2) out[start + place] = mine;
}

/* Blelloch's exclusive scan. */
kernel void up_and_down(global int* out, global const int* in) {
    local int tree[64];
    int id = get_local_id(0);
    tree[id] = in[get_global_id(0)];
    for (int reach = 1; reach < 64; reach *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int right = 2 * reach * (id + 1) - 1;
        if (right < 64) tree[right] += tree[right - reach];
    }
    if (id == 0) tree[63] = 0;
    for (int reach = 32; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int right = 2 * reach * (id + 1) - 1;
        if (right < 64) {
            int left = tree[right - reach];
            tree[right - reach] = tree[right];
            tree[right] += left;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tree[id];
}

/* The group goes round until nothing moves, and every work-item may raise the flag. */
kernel void sort_until_still(global int* out, global const int* in) {
    local int keys[64], moved;
    int id = get_local_id(0), again;
    keys[id] = in[get_global_id(0)];
    do {
        if (id == 0) moved = 0;
        for (int phase = 0; phase < 2; phase++) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (id % 2 == phase && id < 63 && keys[id] > keys[id + 1]) {
                int larger = keys[id];
                keys[id] = keys[id + 1], keys[id + 1] = larger, moved = 1;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        again = moved;
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (again);
    out[get_global_id(0)] = keys[id];
}

/* A whole group leaves before the barrier. */
kernel void one_group_returns(global int* out, global const int* in) {
    local int copy[64];
    if (get_group_id(0) == 1) return;
    copy[get_local_id(0)] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = copy[63 - get_local_id(0)];
}

kernel void last_group_adds(global int* total, global const int* in, volatile global int* sums,
                            global int* done) {
    local int partial[64], last;
    int id = get_local_id(0), groups = get_num_groups(0);
    partial[id] = in[get_global_id(0)];
    for (int reach = 32; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < reach) partial[id] += partial[id + reach];
    }
    if (id == 0) {
        sums[get_group_id(0)] = partial[0];
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        last = atomic_add(done, 1) == groups - 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (last && id < groups) atomic_add(total, sums[id]);
}

kernel void lock_between_groups(volatile global int* total, global const int* in, global int* lock) {
    if (get_local_id(0) != 0) return;
    while (atomic_cmpxchg(lock, 0, 1) != 0) {}
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    for (int k = 0; k < 64; k++) *total += in[get_global_id(0) + k];
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(lock, 0);
}

/* Groups take rows from a queue until it is empty. */
kernel void work_queue(global int* out, global const int* in, global int* next) {
    local int row;
    for (;;) {
        if (get_local_id(0) == 0) row = atomic_add(next, 1);
        barrier(CLK_LOCAL_MEM_FENCE);
        int i = row * 64 + get_local_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i >= 256) return;
        out[i] = in[i] + 1;
    }
}

/* Every work-item writes the length, so each may read it back at once. */
kernel void read_back_one_length(global int* out, global const int* in) {
    local int length;
    int id = get_local_id(0);
    length = in[get_group_id(0)] % 64;
    for (int k = id; k < length; k += 64) out[get_group_id(0) * 64 + k] = length;
}

kernel void read_back_between_groups(global int* out, global const int* in, global int* scale) {
    *scale = 3;
    out[get_global_id(0)] = 1;
    out[get_global_id(0)] += *scale * in[get_global_id(0)];
}

typedef struct { bool checked; int value; } Entry;

/* A flag that nobody sets or tests is copied with the rest. */
kernel void copy_an_unwritten_bool(global int* out, global const int* in) {
    local Entry from[64], to[64];
    int id = get_local_id(0);
    from[id].value = in[get_global_id(0)];
    to[id].checked = from[id].checked, to[id].value = from[id].value;
    out[get_global_id(0)] = to[id].value;
}
