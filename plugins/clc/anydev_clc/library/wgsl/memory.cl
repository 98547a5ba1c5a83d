/* Fences in WGSL, whose atomics are all relaxed. The output refuses one that is for the device. */

FOR(int) void fence_before(memory_order order, memory_scope scope) {
    if (order != RELAXED && order != ACQUIRE)
        fence_at(order, scope);
}
FOR(int) void fence_after(memory_order order, memory_scope scope) {
    if (order != RELAXED && order != RELEASE)
        fence_at(order, scope);
}

FOR(uint: mem_fence read_mem_fence write_mem_fence) void NAME(T flags) {
    fence_at<int>(SEQ_CST, flags & CLK_GLOBAL_MEM_FENCE ? DEVICE : WORK_GROUP);
}
