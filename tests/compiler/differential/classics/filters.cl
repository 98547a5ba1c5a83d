// Image filters on packed RGBA pixels and on images.
#define BLOCK_X 16
#define BLOCK_Y 4
#define SORT2(a, b) { uchar4 t = min(p[a], p[b]); p[b] = max(p[a], p[b]); p[a] = t; }

typedef union { unsigned int packed; uchar4 channels; } Pixel;

__kernel void median3x3(__global const unsigned int* source, __global unsigned int* target,
                        int width, int height)
{
    __local uchar4 apron[BLOCK_Y + 2][BLOCK_X + 2];
    const int lx = get_local_id(0), ly = get_local_id(1);
    const int2 corner = (int2)(get_group_id(0) * BLOCK_X, get_group_id(1) * BLOCK_Y);

    for (int y = ly; y < BLOCK_Y + 2; y += BLOCK_Y)
        for (int x = lx; x < BLOCK_X + 2; x += BLOCK_X) {
            int2 at = clamp(corner + (int2)(x, y) - 1, (int2)0, (int2)(width, height) - 1);
            apron[y][x] = as_uchar4(source[mad24(at.y, width, at.x)]);
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (any(corner + (int2)(lx, ly) >= (int2)(width, height))) return;

    uchar4 p[9];
    for (int i = 0; i < 9; i++) p[i] = apron[ly + i / 3][lx + i % 3];
    for (int i = 0; i < 5; i++)
        for (int j = i + 1; j < 9; j++) SORT2(i, j)
    Pixel result;
    result.channels = p[4];
    target[(corner.y + ly) * width + corner.x + lx] = result.packed;
}

__constant sampler_t imageSampler =
    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

__kernel void bilateral(__read_only image2d_t source, __write_only image2d_t target,
                        __constant float* gaussian, const int radius, const float sigma)
{
    int2 at = {get_global_id(0), get_global_id(1)};
    if (at.x >= get_image_width(target) || at.y >= get_image_height(target)) return;

    float4 centre = convert_float4(read_imageui(source, imageSampler, at)), sum = 0.0f;
    float total = 0.0f;
    for (int dy = -radius; dy <= radius; ++dy)
        for (int dx = -radius; dx <= radius; ++dx) {
            float4 color = convert_float4(read_imageui(source, imageSampler, at + (int2)(dx, dy)));
            float weight = gaussian[abs(dx)] * gaussian[abs(dy)]
                         * native_exp(-0.5f * pow(fast_distance(color, centre) / sigma, 2.0f));
            sum += weight * color;
            total += weight;
        }
    write_imageui(target, at, convert_uint4_sat_rte(sum / total));
}
