/* Vector loads and stores, and copies by a whole work-group. */

FOR(all) V vload(size_t offset, const SPACE T* p) { return (V)(EACH(p[offset * N + LANE])); }
FOR(all) void vstore(V data, size_t offset, SPACE T* p) { EACH(p[offset * N + LANE] = data.LANE); }

FOR(half) FLOATS vload_half(size_t offset, const SPACE T* p) { return widen(vload(offset, p)); }
FOR(half) FLOATS vloada_half(size_t offset, const SPACE T* p) {
    return vload_half(0, p + offset * (N == 3 ? 4 : N));
}

FOR(real) void vstore_half(V data, size_t offset, SPACE half* p) {
    EACH(p[offset * N + LANE] = to_floating(data.LANE));
}
FOR(real) void vstorea_half(V data, size_t offset, SPACE half* p) {
    vstore_half(data, 0, p + offset * (N == 3 ? 4 : N));
}

/* Each work-item copies its share at once, so that waiting is only a barrier. For the sanitizer it
 * copies its neighbour's, so that one which reads its own element without waiting is found. */
FOR(all) event_t async_work_group_strided_copy(
    SPACE V* to, const OTHER_SPACE V* from, size_t count, size_t stride, event_t event) {
    size_t width = get_local_size(0), area = width * get_local_size(1);
    size_t first = get_local_id(0) + get_local_id(1) * width + get_local_id(2) * area;
#if SANITIZES
    first = (first + 1) % (area * get_local_size(2));
    ulong hash = (((ulong)to * 1000003 + (ulong)from) * 1000003 + count) * 1000003 + stride;
    event = PRIMITIVE(event_t, "begin_transfer", (event_t, ulong), event, hash);
#endif
    for (size_t i = first; i < count; i += area * get_local_size(2))
        to[IS_LOCAL ? i : i * stride] = from[IS_LOCAL ? i * stride : i];
#if SANITIZES
    PRIMITIVE(void, "leave_transfer", (int), 0);
#endif
    return event;
}
FOR(all) event_t async_work_group_copy(
    SPACE V* to, const OTHER_SPACE V* from, size_t count, event_t event) {
    return async_work_group_strided_copy(to, from, count, 1, event);
}
FOR(int) void wait_group_events(int count, private event_t* events) {
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#if SANITIZES
    for (int i = 0; i < count; i++)
        PRIMITIVE(void, "await_transfers", (event_t), events[i]);
#endif
}

/* Only a hint, and the hardware's own prefetching does as well. */
FOR(all) void prefetch(const global V* p, size_t count) {}

/* Private memory needs no fence, and any flags will do for it. */
FOR(int) cl_mem_fence_flags get_fence(const SPACE void* p) {
    return PRIMITIVE(bool, "is_local", (const void*), p) ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
}
