/* Transposes with no local memory, so that any block suits them. */

kernel void transpose_writes(global float* out, global const float* in, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height) out[x * height + y] = in[y * width + x];
}

kernel void transpose_reads(global float* out, global const float* in, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height) out[y * width + x] = in[x * height + y];
}
