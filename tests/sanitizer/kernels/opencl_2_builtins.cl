/* Faults with the builtins of OpenCL C 2.0, which Oclgrind lacks. A sub-group has 32 work-items. */

kernel void sub_group_in_lockstep(global int* out, global const int* in) {
    local int copy[64];
    copy[get_local_id(0)] = in[get_global_id(0)]; // fault
#if MENDED
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
#endif
    out[get_global_id(0)] = copy[get_local_id(0) ^ 31]; // fault
}

kernel void barrier_too_narrow(global int* out, global const int* in) {
    local int sums[2];
    int sum = sub_group_reduce_add(in[get_global_id(0)]);
    if (get_sub_group_local_id() == 0) sums[get_sub_group_id()] = sum; // fault
#if MENDED
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
#else
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (get_local_id(0) == 0) out[get_group_id(0)] = sums[0] + sums[1]; // fault
}

kernel void part_of_a_group_reduces(global int* out, global const int* in, int n) {
    int i = get_global_id(0);
    if (!MENDED && i >= n) return;
    int sum = work_group_reduce_add(i < n ? in[i] : 0); // fault
    if (get_local_id(0) == 0) out[get_group_id(0)] = sum;
}

kernel void relaxed_ticket(global int* total, global const int* in, global int* sums,
                           global atomic_int* done) {
    if (get_local_id(0) != 0) return;
    int sum = 0, groups = get_num_groups(0);
    for (int k = 0; k < 64; k++) sum += in[get_global_id(0) + k];
    sums[get_group_id(0)] = sum; // fault
    memory_order order = MENDED ? memory_order_acq_rel : memory_order_relaxed;
    if (atomic_fetch_add_explicit(done, 1, order, memory_scope_device) != groups - 1) return;
    for (int k = 0; k < groups; k++) *total += sums[k]; // fault
}
