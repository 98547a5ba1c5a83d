// Three image filters. A pixel is 0x00BBGGRR, and all arithmetic is on integers,
// so every device must give the same bits.

#define TILE 16
#define RADIUS 4
#define SPAN (TILE + 2 * RADIUS)
#define BINS 256
#define PIXELS_PER_ITEM 64

constant uint WEIGHTS[2 * RADIUS + 1] = {1, 8, 28, 56, 70, 56, 28, 8, 1};

uint pixel_at(global const uint* image, int x, int y, int width, int height) {
    return image[clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)];
}

int brightness(uint pixel) {
    return (77 * (pixel & 255) + 150 * (pixel >> 8 & 255) + 29 * (pixel >> 16 & 255)) >> 8;
}

// The weights sum to 256, so red and blue can share a word without one carrying into the other.
uint weigh(local const uint* first, int step) {
    uint red_blue = 0x00800080, green = 0x00008000;
    for (int k = 0; k <= 2 * RADIUS; k++) {
        red_blue += WEIGHTS[k] * (first[k * step] & 0x00FF00FF);
        green += WEIGHTS[k] * (first[k * step] & 0x0000FF00);
    }
    return (red_blue >> 8 & 0x00FF00FF) | (green >> 8 & 0x0000FF00);
}

// A 9 x 9 Gaussian. A group loads its tile and a border once, then blurs across and down.
kernel __attribute__((reqd_work_group_size(TILE, TILE, 1)))
void blur(global uint* blurred, global const uint* image, int width, int height) {
    local uint tile[SPAN * SPAN];
    local uint across[SPAN * TILE];
    int column = get_local_id(0), row = get_local_id(1);
    int x = get_global_id(0), y = get_global_id(1);
    int left = x - column - RADIUS, top = y - row - RADIUS;

    for (int j = row; j < SPAN; j += TILE)
        for (int i = column; i < SPAN; i += TILE)
            tile[j * SPAN + i] = pixel_at(image, left + i, top + j, width, height);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int j = row; j < SPAN; j += TILE)
        across[j * TILE + column] = weigh(tile + j * SPAN + column, 1);
    barrier(CLK_LOCAL_MEM_FENCE);

    if (x < width && y < height)
        blurred[y * width + x] = weigh(across + row * TILE + column, TILE);
}

// Sobel's gradient of the brightness, from 0 to 255.
kernel void edges(global uint* strength, global const uint* image, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
#define AT(i, j) brightness(pixel_at(image, x + i, y + j, width, height))
    int dx = AT(1, -1) + 2 * AT(1, 0) + AT(1, 1) - AT(-1, -1) - 2 * AT(-1, 0) - AT(-1, 1);
    int dy = AT(-1, 1) + 2 * AT(0, 1) + AT(1, 1) - AT(-1, -1) - 2 * AT(0, -1) - AT(1, -1);
    strength[y * width + x] = min(abs(dx) + abs(dy), 255u);
}

// Adds each pixel's brightness to `counts`. A group counts in local memory first.
kernel __attribute__((reqd_work_group_size(BINS, 1, 1)))
void histogram(global uint* counts, global const uint* image, int pixels) {
    local uint partial[BINS];
    int bin = get_local_id(0);
    partial[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    int first = get_group_id(0) * BINS * PIXELS_PER_ITEM + bin;
    for (int k = 0; k < PIXELS_PER_ITEM; k++) {
        int i = first + k * BINS;
        if (i < pixels) atomic_inc(&partial[brightness(image[i])]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (partial[bin]) atomic_add(&counts[bin], partial[bin]);
}
