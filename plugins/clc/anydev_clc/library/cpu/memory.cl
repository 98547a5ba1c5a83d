/* Fences on the CPU. */

/* One thread runs a whole work-group, so local memory needs no fence, except for the sanitizer. */
FOR(uint: mem_fence read_mem_fence write_mem_fence) void NAME(T flags) {
    if (flags & CLK_GLOBAL_MEM_FENCE)
        __atomic_thread_fence(__ATOMIC_ACQ_REL);
    else if (SANITIZES)
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

FOR(int) void fence_at(memory_order order, memory_scope scope) {
    if (!IS_WIDE(scope))
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
    else if (order == SEQ_CST)
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
    else
        __atomic_thread_fence(__ATOMIC_ACQ_REL);
}

/* A CPU's atomics are ordered already. The sanitizer must see which of them publish. */
FOR(int) void fence_before(memory_order order, memory_scope scope) {
    if (SANITIZES && order != RELAXED && order != ACQUIRE)
        fence_at<int>(order, scope);
}
FOR(int) void fence_after(memory_order order, memory_scope scope) {}
