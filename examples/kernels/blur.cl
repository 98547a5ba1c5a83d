// A box blur whose edges repeat. Each work-item makes ROWS pixels of one column.
kernel void blur(global float* blurred, global const float* image, int width, int height, int radius) {
    int x = get_global_id(0), top = get_global_id(1) * ROWS;
    if (x >= width || top >= height) return;
    float sums[ROWS] = {0};
    for (int y = top - radius; y < top + ROWS + radius; y++) {
        float across = 0;
        for (int dx = -radius; dx <= radius; dx++)
            across += image[clamp(y, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
        for (int row = 0; row < ROWS; row++)
            if (abs(y - top - row) <= radius) sums[row] += across;
    }
    float side = 2 * radius + 1;
    for (int row = 0; row < ROWS && top + row < height; row++)
        blurred[(top + row) * width + x] = sums[row] / (side * side);
}
