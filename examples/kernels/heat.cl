// One explicit step of the heat equation on rows 1 to `rows`. Rows 0 and rows + 1 are the halo, and
// the first and last columns keep their values.
kernel void diffuse(global float* next, global const float* now, int width, int rows) {
    int x = get_global_id(0) + 1, y = get_global_id(1) + 1;
    if (x >= width - 1 || y > rows) return;
    int i = y * width + x;
    float around = now[i - 1] + now[i + 1] + now[i - width] + now[i + width];
    next[i] = now[i] + 0.2f * (around - 4 * now[i]);
}
