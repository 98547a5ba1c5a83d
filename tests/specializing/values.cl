#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef struct { char tag; float3 slope; long offset; short steps[3]; } Line;
typedef union { float f; uint u; } Word;

kernel void bits(global ulong* out, float f, double d, const char c, ulong u, short3 v, Word w) {
    out[0] = as_uint(f);
    out[1] = as_ulong(d);
    out[2] = c;
    out[3] = u;
    out[4] = v.x + 100 * v.y + 10000 * v.z;
    out[5] = w.u;
}

kernel void line(global float* out, Line line, int count) {
    int i = get_global_id(0);
    line.steps[i % 3] += 1000;
    while (count-- > 0) line.offset++;
    out[i] = line.tag * line.slope.z + line.offset + line.steps[i % 3] + line.steps[(i + 1) % 3];
}

kernel void fill(global int* out, int value) { out[get_global_id(0)] = value; }

kernel void caller(global int* out, int value) { fill(out, value + 1); }

kernel void reverse(global int* out, int add) {
    local int cells[64];
    int me = get_local_id(0) + get_local_size(0) * get_local_id(1);
    cells[me] = me + add;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[me] = cells[get_local_size(0) * get_local_size(1) - 1 - me];
}

constant int primes[] = {2, 3, 5, 7};
int pick(constant int* table, int at) { return table[at]; }
kernel void scaled(global int* out, int by) {
    out[get_global_id(0)] = by * pick(primes, get_global_id(0));
}

kernel void every(global int* out, int n) {
    if (get_global_id(0) % n == 0) out[0] = 1;
    out[1] = 4;
}

kernel void divide(global int* out, int by) { *out = by ? 100 / by : -1; }
