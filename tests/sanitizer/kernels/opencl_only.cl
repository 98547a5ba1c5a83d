/* Faults that only OpenCL C can have: fence flags, async copies, `local` arguments, images. */

kernel void local_flag_for_global(global int* out, global const int* in, global int* scratch) {
    int i = get_global_id(0);
    scratch[i] = 2 * in[i]; // fault
    barrier(MENDED ? CLK_GLOBAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE);
    out[i] = scratch[i ^ 63]; // fault
}

kernel void global_flag_for_local(global int* out, global const int* in) {
    local int copy[64];
    copy[get_local_id(0)] = in[get_global_id(0)]; // fault
    barrier(MENDED ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);
    out[get_global_id(0)] = copy[63 - get_local_id(0)]; // fault
}

/* One work-item writes a default, and another overwrites it. */
kernel void overwrite_with_local_flag(global int* out, global const int* in) {
    int i = get_global_id(0);
    out[i] = -1; // fault
    barrier(CLK_LOCAL_MEM_FENCE | (MENDED ? CLK_GLOBAL_MEM_FENCE : 0));
    if (in[i] % 2) out[i ^ 1] = in[i]; // fault
}

/* A fence makes nobody wait. */
kernel void fence_for_barrier(global int* out, global const int* in) {
    local int copy[64];
    copy[get_local_id(0)] = in[get_global_id(0)]; // fault
#if MENDED
    barrier(CLK_LOCAL_MEM_FENCE);
#else
    mem_fence(CLK_LOCAL_MEM_FENCE);
#endif
    out[get_global_id(0)] = copy[63 - get_local_id(0)]; // fault
}

kernel void local_argument(global int* out, global const int* in, local int* room) {
    room[get_local_id(0)] = in[get_global_id(0)]; // fault
#if MENDED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    out[get_global_id(0)] = room[63 - get_local_id(0)]; // fault
}

kernel void local_argument_unwritten(global int* out, global const int* in, local int* room) {
    if (MENDED) room[get_local_id(0)] = 0;
    room[get_local_id(0)] += in[get_global_id(0)]; // fault
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = room[63 - get_local_id(0)];
}

kernel void read_before_the_copy_ends(global int* out, global const int* in) {
    local int tile[64];
    event_t copied = async_work_group_copy(tile, in + 64 * get_group_id(0), 64, 0); // fault
    if (MENDED) wait_group_events(1, &copied);
    out[get_global_id(0)] = tile[63 - get_local_id(0)]; // fault
    if (!MENDED) wait_group_events(1, &copied);
}

/* Even the element with a work-item's own index may not have arrived. */
kernel void read_own_element_early(global int* out, global const int* in) {
    local int tile[64];
    event_t copied = async_work_group_copy(tile, in + 64 * get_group_id(0), 64, 0); // fault
    if (MENDED) wait_group_events(1, &copied);
    out[get_global_id(0)] = 2 * tile[get_local_id(0)]; // fault
    if (!MENDED) wait_group_events(1, &copied);
}

kernel void copy_out_before_barrier(global int* out, global const int* in) {
    local int tile[64];
    tile[63 - get_local_id(0)] = in[get_global_id(0)]; // fault
#if MENDED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    event_t copied = async_work_group_copy(out + 64 * get_group_id(0), tile, 64, 0); // fault
    wait_group_events(1, &copied);
}

kernel void copy_over_a_tile_in_use(global int* out, global const int* in) {
    local int tile[64];
    int sum = 0;
    for (int half_ = 0; half_ < 2; half_++) {
        event_t copied = async_work_group_strided_copy(tile, in + half_, 64, 2, 0); // fault
        wait_group_events(1, &copied);
        sum += tile[63 - get_local_id(0)]; // fault
#if MENDED
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
    out[get_global_id(0)] = sum;
}

kernel void copy_by_one_item(global int* out, global const int* in) {
    local int tile[64];
    if (MENDED || get_local_id(0) == 0) {
        event_t copied = async_work_group_copy(tile, in + 64 * get_group_id(0), 64, 0);
        wait_group_events(1, &copied); // fault
    }
    if (get_local_id(0) == 0) out[get_group_id(0)] = tile[0];
}

/* Points of three floats, stored as four. */
kernel void store_four_of_three(global float* out, global const float* in) {
    int i = get_global_id(0);
#if MENDED
    vstore3((float3)(in[i]), i, out);
#else
    vstore4((float4)(in[i]), 0, out + 3 * i); // fault
#endif
}

kernel void store_halves(global half* out, global const float* in) {
    int i = get_global_id(0);
    vstore_half(in[i], MENDED ? i : get_local_id(0), out); // fault
}

/* A barrier does not wait for a copy. */
kernel void barrier_for_a_wait(global int* out, global const int* in) {
    local int tile[64];
    event_t copied = async_work_group_copy(tile, in + 64 * get_group_id(0), 64, 0); // fault
    if (MENDED) wait_group_events(1, &copied);
    else barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[63 - get_local_id(0)]; // fault
    if (!MENDED) wait_group_events(1, &copied);
}

kernel void wait_for_the_other_copy(global int* out, global const int* in) {
    local int first[64], second[64];
    event_t events[2];
    events[0] = async_work_group_copy(first, in, 64, 0);
    events[1] = async_work_group_copy(second, in + 64, 64, 0); // fault
    wait_group_events(1 + MENDED, events);
    out[get_global_id(0)] = first[get_local_id(0)] + second[get_local_id(0)]; // fault
    if (!MENDED) wait_group_events(1, events + 1);
}

/* Waiting for a copy says nothing of the work-items' own writes. */
kernel void wait_for_a_barrier(global int* out, global const int* in) {
    local int tile[64], own[64];
    event_t copied = async_work_group_copy(tile, in, 64, 0);
    own[get_local_id(0)] = in[get_global_id(0)]; // fault
    wait_group_events(1, &copied);
#if MENDED
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    out[get_global_id(0)] = tile[0] + own[63 - get_local_id(0)]; // fault
}

kernel void copy_never_awaited(global int* out, global const int* in) {
    local int tile[64];
    tile[get_local_id(0)] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t copied = async_work_group_copy(out + 64 * get_group_id(0), tile, 64, 0); // fault
    if (MENDED) wait_group_events(1, &copied);
}

/* A builtin's second result goes to one shared variable. */
kernel void result_through_a_pointer(global float* out, global const float* in) {
    local float wholes[64];
    local float* mine = wholes + (MENDED ? get_local_id(0) : 0);
    out[get_global_id(0)] = fract(in[get_global_id(0)] + 0.5f, mine); // fault
}

/* Each work-item asks for its own element, but a copy is the whole group's. */
kernel void copy_for_each_item(global int* out, global const int* in) {
    local int tile[64];
    int start = MENDED ? 0 : get_local_id(0), count = MENDED ? 64 : 1;
    event_t copied = async_work_group_copy(tile + start, in + start, count, 0); // fault
    wait_group_events(1, &copied);
    out[get_global_id(0)] = tile[get_local_id(0)];
}

/* Two work-items fall on each pixel of the smaller image. */
kernel void shrink_an_image(write_only image2d_t small, global const float* in) {
    int i = get_global_id(0);
    if (!MENDED || i % 2 == 0) write_imagef(small, (int2)(i % 64 / 2, i / 64), in[i]); // fault
}

/* CUDA C++ allows this: see correct.cu. */
kernel void return_before_barrier(global int* out, global const int* in, int n) {
    local int tile[64];
    int id = get_local_id(0), i = get_global_id(0);
    if (!MENDED && i >= n) return;
    if (i < n) tile[id] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE); // fault
    if (i < n) out[i] = tile[id ^ 1];
}
