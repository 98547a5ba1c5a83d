// FXC refuses a barrier unless it can prove that the whole group reaches it. Each kernel here is
// valid OpenCL C in which that proof is hard, or which needs a loop that the compiler must write.

kernel void barriers_in_loops(global int* data, int rounds) {
    local int cells[64];
    int me = get_local_id(0);
    cells[me] = data[get_global_id(0)];
    for (int round = 0; round < rounds; round++) {
        for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (me < step) cells[me] += cells[me + step];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me == round) data[get_group_id(0)] = cells[0];
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}

// The bound comes from memory that the kernel also writes.
kernel void loop_bounded_by_a_load(global int* data, local int* cells) {
    int me = get_local_id(0), sum = 0;
    for (int i = 0; i < data[0]; i++) {
        cells[me] = data[1 + me] + i;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += cells[get_local_size(0) - 1 - me];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    data[1 + me] = sum;
}

kernel void loop_left_on_a_local_flag(global int* data) {
    local int changed;
    int value = data[get_global_id(0)];
    do {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0) changed = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (value > 1) {
            value /= 2;
            atomic_or(&changed, 1);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (changed);
    data[get_global_id(0)] = value;
}

kernel void divergent_branch_before_a_barrier(global int* data) {
    local int cells[64];
    int me = get_local_id(0), value = data[get_global_id(0)];
    if (value & 1) {
        for (int i = 0; i < value; i++) {
            if (data[i] == me) break;
            value -= data[i];
        }
    } else if (me > 7) {
        atomic_inc(data);
    }
    cells[me] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = cells[me ^ 1];
}

// Whole groups take the branch, though its condition is made of the global id.
kernel void barrier_under_a_global_id(global int* data, int groups) {
    local int cells[64];
    if (get_global_id(0) / get_local_size(0) < groups) {
        cells[get_local_id(0)] = data[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        data[get_global_id(0)] = cells[get_local_id(0) ^ 1];
    }
}

kernel void byte_stores(global uchar* bytes, global short* shorts) {
    local uchar cells[64];
    int me = get_local_id(0);
    for (int i = 0; i < 3; i++) {
        cells[me] = bytes[get_global_id(0)] + i;
        barrier(CLK_LOCAL_MEM_FENCE);
        bytes[get_global_id(0)] = cells[me ^ 1];
        shorts[get_global_id(0)] -= cells[me ^ 2];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

// A loop with two ways in, and then a loop of gotos around barriers.
kernel void gotos(global int* data, int rounds) {
    local int cells[64];
    int me = get_local_id(0), value = data[get_global_id(0)];
    if (value & 1) goto odd;
even:
    value = value / 2 + data[value & 7];
    if (value < 5) goto again;
odd:
    value -= 3;
    if (value > 0) goto even;
again:
    cells[me] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value += cells[me ^ 1];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (--rounds > 0) goto again;
    data[get_global_id(0)] = value;
}
