/* Fences order a GPU's atomics. WGSL and NVIDIA's cards before sm_70 have only relaxed ones. */

FOR(int) void fence_before(memory_order order, memory_scope scope) {
    if (order != RELAXED && order != ACQUIRE)
        fence_at(order, scope);
}
FOR(int) void fence_after(memory_order order, memory_scope scope) {
    if (order != RELAXED && order != RELEASE)
        fence_at(order, scope);
}
