/* Faults with OpenCL C 2.0's variables and generic pointers. */

global int carry;
global int carries[2];

kernel void program_variable(global int* out, global const int* in) {
    global int* mine = MENDED ? &carries[get_group_id(0)] : &carry;
    if (get_local_id(0) != 0) return;
    *mine = in[get_global_id(0)]; // fault
    out[get_group_id(0)] = in[get_global_id(0)];
}

static void put(int* place, int value) {
    *place = value; // fault
}

kernel void generic_pointer(global int* out, global const int* in) {
    local int copy[64];
    put(&copy[get_local_id(0)], in[get_global_id(0)]);
#if MENDED
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
#endif
    out[get_global_id(0)] = copy[63 - get_local_id(0)]; // fault
}
