kernel void add(global int *data, int amount) { data[get_global_id(0)] += amount; }

kernel void twice(global float4 *out, global const float4 *in) {
    out[get_global_id(0)] = 2 * in[get_global_id(0)];
}

// Assumes more alignment than its parameter has.
kernel void add_cast(global int *data) { ((global int4 *)data)[get_global_id(0)] += 1; }

// Takes long enough to show a missing wait, and then writes 7.
kernel void late(global int *data, int turns) {
    uint state = data[0];
    for (int turn = 0; turn < turns; turn++) state = (state ^ state >> 7) * 69069u + 1;
    data[1] = state;
    data[0] = 7;
}
