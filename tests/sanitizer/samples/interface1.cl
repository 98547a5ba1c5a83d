/* It makes every call of the sanitizer's interface 1. Each `fault` leaves out one thing. */

typedef struct { int cells[16]; } Row;

kernel void everything(global int* parts, global const int* in, global int* drawn, global Row* rows,
                       int fault) {
    local int tile[64], last;
    int id = get_local_id(0), group = get_group_id(0);
    event_t copied = async_work_group_copy(tile, in + 64 * group, 64, 0);
    if (fault != 1) wait_group_events(1, &copied);
    int sum = tile[id] + tile[id ^ 1];
    if (fault != 2) sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    tile[id] = sum;
    if (fault != 3) barrier(CLK_LOCAL_MEM_FENCE);
    if (id == 0) {
        parts[group] = tile[63];
        __builtin_memset(rows + 2 * group, 0, sizeof(Row));
        rows[2 * group + 1] = rows[2 * group];
        if (fault != 4) mem_fence(CLK_GLOBAL_MEM_FENCE);
        last = atomic_inc(drawn) == 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (last && id == 0) drawn[1] = parts[0] + parts[fault == 5 ? 2 : 1];
}
