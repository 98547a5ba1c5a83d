typedef struct { char tag; float4 place; short steps[3]; long id; } Thing;

kernel void values(global long *out, char a, ushort b, long c, float d, int3 e, uchar2 f, Thing g,
                   long16 h) {
    long all[] = {a, b, c, 4 * d, e.x, e.z, f.y, g.tag, g.place.w, g.steps[2], g.id, h.sf};
    for (int at = 0; at < 12; at++) out[at] = all[at];
}

kernel void spaces(global int *restrict out, constant int *table, local volatile int *shared,
                   global const void *maybe, unsigned int scale) {
    local int own[4];
    int id = get_local_id(0), last = get_local_size(0) - 1;
    shared[id] = table[get_global_id(0)];
    if (id == 0) own[scale % 4] = maybe ? *(global const int *)maybe : -1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = scale * shared[last - id] + own[scale % 4];
}

// Each work-item writes the dimensions, and its id, offset and local size along each axis.
kernel void shape(global long *out) {
    size_t at = 0;
    for (int axis = 2; axis >= 0; axis--)
        at = at * get_global_size(axis) + get_global_id(axis) - get_global_offset(axis);
    out += 10 * at;
    out[0] = get_work_dim();
    for (int axis = 0; axis < 3; axis++) {
        out[1 + axis] = get_global_id(axis);
        out[4 + axis] = get_global_offset(axis);
        out[7 + axis] = get_local_size(axis);
    }
}

__attribute__((reqd_work_group_size(4, 2, 1))) kernel void fixed(global int *out) {
    atomic_add(out, get_local_size(0) * get_local_size(1));
}

kernel void say(int value) { printf("value %d\n", value); }
