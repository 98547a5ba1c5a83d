// Kernels that show exactly what arrived for each kind of parameter.

typedef struct {
    char tag;
    long count;
    float3 position;
} Record;

kernel void widths(global long* out, char a, uchar b, short c, ushort d, int e, uint f, long g,
                   ulong h) {
    out[0] = a; out[1] = b; out[2] = c; out[3] = d;
    out[4] = e; out[5] = f; out[6] = g; out[7] = h;
}

kernel void by_value(global float* out, char before, Record record, float3 triple, int2 pair,
                     short after) {
    out[0] = before;
    out[1] = record.tag;
    out[2] = record.count >> 32;
    out[3] = record.position.x; out[4] = record.position.y; out[5] = record.position.z;
    out[6] = triple.x; out[7] = triple.y; out[8] = triple.z;
    out[9] = pair.x; out[10] = pair.y;
    out[11] = after;
}

// Changes the second element behind each pointer that is not null.
kernel void pointees(global Record* records, global float4* quads, global float3* triples,
                     global float2* pairs, global void* anything, global uchar* bytes) {
    if (records) records[1].count += records[1].tag + (long)records[1].position.z;
    if (quads) quads[1] = quads[1].wzyx;
    if (triples) triples[1] = triples[1].zyx;
    if (pairs) pairs[1] = pairs[1].yx;
    if (anything) ((global uchar*)anything)[1] = 7;
    if (bytes) bytes[1] = 9;
}

kernel void write_both(global int* first, global int* second) {
    first[0] += 1;
    second[1] += 10;
}
