/* Kernels for blocks of any shape. Work-items that read the same ids add to the same result. */

#define PLACE(axis) (get_global_id(axis) - get_global_offset(axis))
#define GROUP \
    ((get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0))
#define ITEM ((PLACE(2) * get_global_size(1) + PLACE(1)) * get_global_size(0) + PLACE(0))
#define RANK \
    ((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0))
#define SIZE (get_local_size(0) * get_local_size(1) * get_local_size(2))

#define COLUMN(name, axis)                                                     \
    kernel void name(global int* out, global const int* in) {                  \
        local int column[64];                                                  \
        int at = get_local_id(axis), length = get_local_size(axis);            \
        int kept = column[at] = in[GROUP * length + at];                       \
        barrier(CLK_LOCAL_MEM_FENCE);                                          \
        atomic_add(out + GROUP * length + at, column[length - 1 - at] - 2 * kept); \
    }
COLUMN(along_y, 1)
COLUMN(along_z, 2)

kernel void without_barriers(global int* out, global const int* in) {
    atomic_add(out + GROUP * get_local_size(1) + get_local_id(1), in[get_global_id(1)]);
}

#define SCAN(name, axis)                                                \
    kernel void name(global int* out, global const int* in) {           \
        int at = GROUP * get_local_size(axis) + get_local_id(axis);     \
        atomic_add(out + at, work_group_scan_inclusive_add(in[at]));    \
    }
SCAN(scan_along_y, 1)
SCAN(scan_along_z, 2)

kernel void joined(global int* out, global const int* in) {
    int x = get_group_id(0) * get_local_size(0) + get_local_id(0);
    int at = (PLACE(2) * get_global_size(1) + PLACE(1)) * get_global_size(0) + x;
    out[at] += in[at] + 1000 * get_local_id(1) + 7 * get_global_id(0);
}

kernel void not_joined(global int* out, global const int* in) {
    int x = get_group_id(0) * get_local_size(0) + get_local_id(0);
    int at = (PLACE(2) * get_global_size(1) + PLACE(1)) * get_global_size(0) + x;
    out[at] += in[at] + 1000 * get_local_id(0);
}

kernel void linear(global int* out, global const int* in) {
    local int held[64];
    int rank = RANK, size = SIZE, kept = held[rank] = in[GROUP * size + rank];
    kept = work_group_scan_inclusive_add(kept);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[GROUP * size + rank] += held[size - 1 - rank] - 2 * kept;
}

kernel void linear_in_planes(global int* out, global const int* in) {
    int within = get_local_id(1) * get_local_size(0) + get_local_id(0), z = get_local_id(2);
    int at = GROUP * SIZE + z * get_local_size(0) * get_local_size(1) + within;
    for (int i = 0; i <= within % 3; i++) out[at] += in[at] + 1000 * z;
}

/* These two walk memory along y and along z, so each has a second version with lanes that way. */
kernel void rows_in_local(global int* out, global const int* in) {
    local int rows[64][64];
    int x = get_local_id(2) * get_local_size(0) + get_local_id(0), y = get_local_id(1);
    int kept = rows[x][y] = in[ITEM];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ITEM] += rows[x][get_local_size(1) - 1 - y] - 2 * kept;
}

kernel void last_axis_fastest(global int* out, global const int* in) {
    int at = (PLACE(0) * get_global_size(1) + PLACE(1)) * get_global_size(2) + PLACE(2);
    out[at] += in[at] + 100 * get_global_id(0) + 10000 * get_global_id(2);
}

/* LLVM widens the ids on both ways around the loops, and joins the copies. */
kernel void bordered(global int* out, global const int* in) {
    local int tile[600];
    int x = get_local_id(0), y = get_local_id(1), width = get_local_size(0), pitch = width + 2;
    int height = get_local_size(1), start = get_local_id(2) * pitch * (height + 2);
    for (int j = y; j < height + 2; j += height)
        for (int i = x; i < pitch; i += width) tile[start + j * pitch + i] = in[GROUP + 50 * j + i];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ITEM] = tile[start + y * pitch + x + 2] - 3 * tile[start + (y + 2) * pitch + x];
}

/* Short vectors move in runs, by a guessed stride and by data, with some lanes idle. */
#define RECORDS(T)                                                       \
    kernel void records_##T(global T* out, global const T* in, int step) { \
        local T held[128];                                               \
        int rank = RANK, size = SIZE;                                    \
        T own = in[ITEM];                                                \
        held[rank + rank / step * step] = own * own.s0 + 1;              \
        barrier(CLK_LOCAL_MEM_FENCE);                                    \
        int other = (int)own.s1 % size;                                  \
        if (other % 3) own = own * 3 + held[other + other / step * step]; \
        if (rank % 4 != 1) out[GROUP * size + size - 1 - rank] = own * own.s1 - 2; \
    }
RECORDS(float2)
RECORDS(int4)
RECORDS(long2)

kernel void picks(global int4* out, global const int4* in) {
    int i = get_global_id(0), down = -(i / 3 % 2 & 1);
    int4 v = in[i], before = (v < v.yxwz) ^ down;
    out += 5 * i;
    out[0] = shuffle(v, as_uint4(before + (int4)(1, 1, 3, 3)));
    out[1] = shuffle(v, as_uint4(((v > v.zwxy) ^ down) * 2 + (int4)(2, 3, 2, 3)));
    out[2] = shuffle2(v, v * 5, as_uint4(before * 4 + (int4)(4, 5, 6, 7)));
    out[3] = shuffle((int8)(v, -v), as_uint4(v.wzyx));
    out[4] = (int4)(v[(v.x > v.y) + 2 * (v.z > v.w)], v[(v.x > v.y) + (v.y > v.z) + (v.z > v.w)],
                    v.xyz[v.w % 3], v[(uchar)(-(v.x > v.y) << 7 | 1) & 3]);
}
