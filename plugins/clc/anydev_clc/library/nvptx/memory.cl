/* Fences on NVIDIA GPUs. */

FOR(uint: mem_fence read_mem_fence write_mem_fence) void NAME(T flags) {
    if (flags & CLK_GLOBAL_MEM_FENCE)
        __nvvm_membar_gl();
    else
        __nvvm_membar_cta();
}

/* Each of these is sequentially consistent. */
FOR(int) void fence_at(memory_order order, memory_scope scope) {
    if (scope == ALL_DEVICES)
        __nvvm_membar_sys();
    else if (scope == DEVICE)
        __nvvm_membar_gl();
    else
        __nvvm_membar_cta();
}
