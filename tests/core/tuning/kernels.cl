// `how` is the choice. Unless a kernel says otherwise, 0, 1 and 2 give one result, and 3 another.
#define I get_global_id(0)

kernel void bump(global int* p, int how) { p[I] += how == 3 ? 2 : 1; }

kernel void bump_both(global int* p, global int* q, int how) {
    atomic_add(p + I, 1);
    atomic_add(q + I, 10);
}

kernel void with_scratch(global int* out, global int* scratch, int how) {
    scratch[I] = 100 + how;
    out[I] = scratch[I] - (how == 3 ? 0 : how);
}

// 3 leaves the odd elements unwritten. None writes the first.
kernel void square(global float* out, global float* in, int how) {
    if (I > 0 && (how != 3 || I % 2 == 0)) out[I] = in[I] * in[I];
}

// 1 adds backwards, 2 in eight strands, and 3 misses a term.
kernel void total(global float* out, global const float* in, int n, int how) {
    float sums[8] = {0};
    for (int k = how == 3; k < n; k++) sums[how == 2 ? k % 8 : 0] += in[how == 1 ? n - 1 - k : k];
    for (int k = 1; k < 8; k++) sums[0] += sums[k];
    *out = sums[0];
}

kernel void move(global uchar* out, global const uchar* in, float unused) { out[I] = in[I]; }

kernel void triples(global float3* out, int how) {
    ((global float4*)out)[I] = (float4)(1, 2, how == 3 ? 4 : 3, how);
}

typedef struct { uchar id; float value; } Record;

kernel void records(global Record* out, int how) {
    ((global uchar*)(out + I))[1] = how;
    out[I].value = how == 3 ? 2 : 1 + how * 1e-6f;
}

kernel void first_bytes(global void* out, int how) { ((global uchar*)out)[I] = how != 3; }

kernel void drift(global float* x, global const float* v, int how) {
    x[I] = how == 1 ? (x[I] + 0.005f * v[I]) + 0.005f * v[I] : x[I] + 0.01f * v[I];
}

kernel void counted(global float* out, global int* launches, int how) {
    if (how != 3) out[I] = I + 0.5f;
    if (I == 0) *launches += 1;
}

// It needs offsets that rise.
kernel void lengths(global int* out, global int* offsets) {
    int length = 0;
    for (int k = offsets[I]; k != offsets[I + 1]; k++) length += 1 + (k < 0);
    out[I] = length;
}

kernel void spin(global uint* p, int turns) {
    uint waste = 1;  // which never becomes 0, though no compiler can tell
    for (int k = 0; k < turns; k++) waste = (waste ^ waste >> 7) * 2654435761u;
    p[I] += waste != 0;
}

// It writes the whole image, whatever the view.
kernel void paint(write_only image2d_t image, int how) {
    write_imagef(image, (int2)(I, get_global_id(1)), (float4)(how == 3 ? 8 : 7));
}

kernel void paint_layers(write_only image2d_array_t image, int how) {
    write_imagef(image, (int4)(I, get_global_id(1), get_global_id(2), 0), (float4)(how == 3 ? 8 : 7));
}
