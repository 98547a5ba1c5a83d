// The five kernels that every backend needs. One that takes no OpenCL C supplies its own version
// of each, with the same name, parameters (names, order and types) and effect.

// Any block. Launched with cover=n.
kernel void saxpy(global float* y, global const float* x, float a, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] += a * x[i];
}

// Any block. Launched with cover=1. Stores the bits of each scalar.
kernel void scalars(global uint* out, int i, uint u, float f) {
    if (get_global_id(0) == 0) {
        out[0] = as_uint(i);
        out[1] = u;
        out[2] = as_uint(f);
    }
}

// Declares a block of 4 x 2 x 2. Adds each work-item's position to its own element.
__attribute__((reqd_work_group_size(4, 2, 2)))
kernel void place(global uint* out, uint width, uint height, uint depth) {
    uint x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x < width && y < height && z < depth)
        out[(z * height + y) * width + x] += 1 + x + 100 * y + 10000 * z;
}

// Declares a block of 64. Each block sums its 64 elements through local memory.
__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void block_sum(global int* sums, global const int* values) {
    local int partial[64];
    int me = get_local_id(0);
    partial[me] = values[get_global_id(0)];
    for (int step = 32; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < step) partial[me] += partial[me + step];
    }
    if (me == 0) sums[get_group_id(0)] = partial[0];
}

// Any block. Launched with cover=n. Keeps a stream busy for as long as the suite needs.
kernel void spin(global uint* state, uint rounds, int n) {
    int i = get_global_id(0);
    if (i < n) {
        uint value = state[i];
        for (uint turn = 0; turn < rounds; turn++) value = value * 1664525u + 1013904223u;
        state[i] = value;
    }
}
