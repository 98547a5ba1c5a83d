/* Fences in WGSL. The output refuses one that is for the device. */

FOR(uint: mem_fence read_mem_fence write_mem_fence) void NAME(T flags) {
    fence_at<int>(SEQ_CST, flags & CLK_GLOBAL_MEM_FENCE ? DEVICE : WORK_GROUP);
}
