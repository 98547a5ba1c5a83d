// Standard OpenCL C 1.2, which must mean the same on every device that takes it.

// Each work-item writes where it is, and how large the launch is, for each axis.
kernel void geometry(global uint* out) {
    size_t item = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0)
                + get_global_id(0);
    for (uint axis = 0; axis < 3; axis++) {
        global uint* row = out + (item * 3 + axis) * 7;
        row[0] = get_global_id(axis);
        row[1] = get_local_id(axis);
        row[2] = get_group_id(axis);
        row[3] = get_global_size(axis);
        row[4] = get_local_size(axis);
        row[5] = get_num_groups(axis);
        row[6] = get_work_dim();
    }
}

// It has no bounds check, so it shows every work-item that runs.
kernel void mark(global int* out) {
    out[get_global_id(0)] += 1;
}

int running_total(local int* scratch, int value) {
    int me = get_local_id(0);
    scratch[me] = value;
    for (int step = 1; step < get_local_size(0); step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int earlier = me >= step ? scratch[me - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        scratch[me] += earlier;
    }
    return scratch[me];
}

// Barriers in a loop in a helper in a loop, with a private array alive across them all.
kernel void scan_columns(global int* table, int columns) {
    local int scratch[32];
    int row[4];
    for (int c = 0; c < columns; c++) row[c] = table[get_global_id(0) * columns + c];
    for (int c = 0; c < columns; c++) row[c] = running_total(scratch, row[c]);
    for (int c = 0; c < columns; c++) table[get_global_id(0) * columns + c] = row[c];
}

__attribute__((reqd_work_group_size(8, 8, 1)))
kernel void transpose(global float* out, global const float* in) {
    local float tile[8][9];
    size_t x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = in[get_global_id(1) * get_global_size(0) + get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(get_group_id(0) * 8 + y) * get_global_size(1) + get_group_id(1) * 8 + x] = tile[x][y];
}

// Two local parameters of unlike alignment, beside a local array: none may overlap another.
kernel void three_locals(global float* data, local char* small, local float4* wide) {
    local int fixed[7];
    int me = get_local_id(0), opposite = 6 - me;
    small[me] = me;
    wide[me] = (float4)(data[get_global_id(0)]);
    fixed[me] = 1000 * me;
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = small[opposite] + wide[opposite].x + wide[opposite].w + fixed[opposite];
}

kernel void fill_local(global int* out, local int* space, int n) {
    for (int i = get_local_id(0); i < n; i += get_local_size(0)) space[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_local_id(0); i < n; i += get_local_size(0)) out[i] = space[n - 1 - i];
}

constant float BIAS[3] = {100, 200, 300};

kernel void weigh(global float* out, constant float* weights) {
    size_t i = get_global_id(0);
    out[i] = weights[i % 4] + BIAS[i % 3];
}

kernel void tally(global int* bins, global int* extremes, global int* tickets,
                  global const int* values) {
    local int mine[16];
    int me = get_local_id(0), value = values[get_global_id(0)];
    if (me < 16) mine[me] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&mine[value % 16]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < 16) atomic_add(&bins[me], mine[me]);
    atomic_min(&extremes[0], value);
    atomic_max(&extremes[1], value);
    tickets[get_global_id(0)] = atomic_inc(&extremes[2]);
    if (atomic_cmpxchg(&extremes[3], 0, 1) == 0) atomic_inc(&extremes[4]);
}

kernel void real_math(global float* out, global const float* in) {
    float x = in[get_global_id(0)];
    global float* row = out + get_global_id(0) * 12;
    row[0] = sqrt(x);
    row[1] = exp(x);
    row[2] = log(x);
    row[3] = sin(x);
    row[4] = cos(x);
    row[5] = pow(x, 1.5f);
    row[6] = atan2(x, 2.0f);
    row[7] = tanh(x);
    row[8] = floor(x) + fabs(-x);
    row[9] = clamp(x, 1.0f, 2.0f);
    row[10] = fma(x, x, 1.0f);
    row[11] = dot((float4)(x, 1, 2, 3), (float4)(2)) + length((float2)(3 * x, 4 * x));
}

kernel void integer_math(global int* out, global const int* in) {
    int x = in[get_global_id(0)];
    global int* row = out + get_global_id(0) * 8;
    row[0] = x / 7;
    row[1] = abs(x);
    row[2] = popcount(x);
    row[3] = convert_uchar_sat(x);
    row[4] = convert_int_rte(x * 0.5f);
    row[5] = x << (33 + (x & 1));  // OpenCL C takes a shift's count modulo the width
    int4 negative = (int4)(x) < (int4)(0);  // true is -1 in a vector
    row[6] = negative.z;
    row[7] = select((int4)(1), (int4)(2), negative).w;
}
