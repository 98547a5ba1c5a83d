/* 2D images: addressing and filtering, over each machine's load_ and store_ functions.
 * The sampler is nearly always a constant, so that one path of each function remains. */

FOR(int) int get_image_width(image2d_t image) { return FIELD(image, width); }
FOR(int) int get_image_height(image2d_t image) { return FIELD(image, height); }
FOR(int) int get_image_channel_data_type(image2d_t image) { return FIELD(image, channel_type); }
FOR(int) int get_image_channel_order(image2d_t image) { return CLK_RGBA; }
FOR(int) int2 get_image_dim(image2d_t image) {
    return (int2)(FIELD(image, width), FIELD(image, height));
}

FOR(int) bool is_inside(ulong image, int x, int y) {
    return ((uint)x < FIELD(image, width)) & ((uint)y < FIELD(image, height));
}

/* Outside the image this is the nearest edge's texel, or zero for CLK_ADDRESS_CLAMP. */
FOR(float int uint) T4 texel(ulong image, uint sampler, int x, int y) {
    JOIN(EXPECT_, T)(image);
    T4 value = load_texel(image, x, y);
    return ADDRESSING(sampler) != CLK_ADDRESS_CLAMP | is_inside<int>(image, x, y) ? value : (T4)0;
}

/* A coordinate in texels. It stays near the image, so that it always converts to an int. */
FOR(float) T unnormalise(uint sampler, T s, int size) {
    if (ADDRESSING(sampler) == CLK_ADDRESS_REPEAT)
        s -= floor(s);
    if (ADDRESSING(sampler) == CLK_ADDRESS_MIRRORED_REPEAT)
        s = fabs(s - 2 * rint(0.5 * s));
    return clamp(sampler & CLK_NORMALIZED_COORDS_TRUE ? s * size : s, -2, 0x1p24);
}

FOR(int) int wrap(uint sampler, int i, int size) {
    int wrapped = i < 0 ? i + size : i >= size ? i - size : i;
    return ADDRESSING(sampler) == CLK_ADDRESS_REPEAT ? wrapped : i;
}

FOR(float int uint) T4 sample_nearest(ulong image, uint sampler, float2 at) {
    int width = FIELD(image, width), height = FIELD(image, height);
    int x = floor<float>(unnormalise<float>(sampler, at.x, width));
    int y = floor<float>(unnormalise<float>(sampler, at.y, height));
    return texel(image, sampler, wrap<int>(sampler, x, width), wrap<int>(sampler, y, height));
}

FOR(float) T4 sample_linear(ulong image, uint sampler, float2 at) {
    int width = FIELD(image, width), height = FIELD(image, height);
    T u = unnormalise(sampler, at.x, width) - 0.5, v = unnormalise(sampler, at.y, height) - 0.5;
    T a = u - floor(u), b = v - floor(v);
    int x0 = wrap<int>(sampler, floor(u), width), x1 = wrap<int>(sampler, floor(u) + 1, width);
    int y0 = wrap<int>(sampler, floor(v), height), y1 = wrap<int>(sampler, floor(v) + 1, height);
    return (1 - a) * (1 - b) * texel(image, sampler, x0, y0) +
           a * (1 - b) * texel(image, sampler, x1, y0) +
           (1 - a) * b * texel(image, sampler, x0, y1) + a * b * texel(image, sampler, x1, y1);
}

/* T is the coordinates' type here. */
FOR(int) float4 read_imagef(image2d_t image, sampler_t sampler, V at) {
    return texel<float>(image, sampler, at.x, at.y);
}
FOR(int) int4 read_imagei(image2d_t image, sampler_t sampler, V at) {
    return texel<int>(image, sampler, at.x, at.y);
}
FOR(int) uint4 read_imageui(image2d_t image, sampler_t sampler, V at) {
    return texel<uint>(image, sampler, at.x, at.y);
}
FOR(float) float4 read_imagef(image2d_t image, sampler_t sampler, V at) {
    if (sampler & CLK_FILTER_LINEAR)
        return sample_linear(image, sampler, at);
    return sample_nearest(image, sampler, at);
}
FOR(float) int4 read_imagei(image2d_t image, sampler_t sampler, V at) {
    return sample_nearest<int>(image, sampler, at);
}
FOR(float) uint4 read_imageui(image2d_t image, sampler_t sampler, V at) {
    return sample_nearest<uint>(image, sampler, at);
}
FOR(int float) half4 read_imageh(image2d_t image, sampler_t sampler, V at) {
    return __builtin_convertvector(read_imagef(image, sampler, at), half4);
}

/* Writes saturate to the channel's range. Those outside the image are dropped. */
FOR(float half: write_imagef write_imageh) void NAME(image2d_t image, int2 at, V color) {
    EXPECT_float(image);
    float4 wide = __builtin_convertvector(color, float4);
    if (FIELD(image, channel_type) == CLK_HALF_FLOAT)
        store_texel<ushort>(image, at, AS(ushort4, __builtin_convertvector(wide, half4)));
    else
        store_texel<uint>(image, at, AS(uint4, wide));
}

FOR(int uint: write_imagei write_imageui) void NAME(image2d_t image, int2 at, V color) {
    JOIN(EXPECT_, T)(image);
    uint type = FIELD(image, channel_type);
    if (type == CLK_SIGNED_INT8 | type == CLK_UNSIGNED_INT8)
        store_texel<uchar>(image, at, (uchar4)(EACH((uchar)saturate(color.LANE, 8))));
    else if (type == CLK_SIGNED_INT16 | type == CLK_UNSIGNED_INT16)
        store_texel<ushort>(image, at, (ushort4)(EACH((ushort)saturate(color.LANE, 16))));
    else
        store_texel<uint>(image, at, AS(uint4, color));
}

FOR(int uint) T saturate(T x, int bits) { return clamp(x, T_MIN >> 32 - bits, T_MAX >> 32 - bits); }
