// Reads outside an image give zeros, which is the convolution's padding.
constant sampler_t padded = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

// A 3 x 3 convolution and a ReLU. A pixel holds four channels, and a work-item writes one pixel.
// Activations have a row for each y, and `groups` pixels for each x. Weights have a row for each
// group of output channels, and a pixel for each tap and input channel.
kernel void convolve(write_only image2d_t output, read_only image2d_t input,
                     read_only image2d_t weights, int in_groups, int out_groups) {
    int column = get_global_id(0), y = get_global_id(1);
    if (column >= get_image_width(output) || y >= get_image_height(output)) return;
    int x = column / out_groups;
    int2 tap = (int2)(0, column % out_groups);
    float4 sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            for (int group = 0; group < in_groups; group++, tap.x += 4) {
                int2 at = (int2)((x + dx) * in_groups + group, y + dy);
                float4 value = read_imagef(input, padded, at);
                sum += value.x * read_imagef(weights, padded, tap);
                sum += value.y * read_imagef(weights, padded, tap + (int2)(1, 0));
                sum += value.z * read_imagef(weights, padded, tap + (int2)(2, 0));
                sum += value.w * read_imagef(weights, padded, tap + (int2)(3, 0));
            }
    write_imagef(output, (int2)(column, y), fmax(sum, 0.0f));
}
