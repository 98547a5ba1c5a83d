/* Kernels that do little with each word of memory. */

#define TILE 16

kernel void saxpy(global float* y, global const float* x, float a, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] += a * x[i];
}

kernel void stencil(global float* out, global const float* in, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
    int i = y * width + x;
    out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}

/* The same for any layout: `sx` and `sy` are the elements between neighbours along each axis. */
kernel void strided_stencil(global float* out, global const float* in, int width, int height,
                            int sx, int sy) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
    int i = x * sx + y * sy;
    out[i] = 0.2f * (in[i] + in[i - sx] + in[i + sx] + in[i - sy] + in[i + sy]);
}

kernel void transpose(global float* out, global const float* in, int width, int height) {
    local float tile[TILE][TILE + 1];
    int lx = get_local_id(0), ly = get_local_id(1);
    int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    if (left + lx < width && top + ly < height) tile[ly][lx] = in[(top + ly) * width + left + lx];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (top + lx < height && left + ly < width) out[(left + ly) * height + top + lx] = tile[lx][ly];
}

/* A matrix in compressed sparse rows times a vector, a row to a work-item. */
kernel void spmv(global float* y, global const int* starts, global const int* columns,
                 global const float* values, global const float* x, int rows) {
    int row = get_global_id(0);
    if (row >= rows) return;
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
    y[row] = sum;
}
