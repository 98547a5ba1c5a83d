/* Fences and texels on the CPU. */

/* One thread runs a whole work-group, so local memory needs no fence. */
FOR(uint: mem_fence read_mem_fence write_mem_fence) void NAME(T flags) {
    if (flags & CLK_GLOBAL_MEM_FENCE)
        __atomic_thread_fence(__ATOMIC_ACQ_REL);
}

/* The address of a texel, in an image with channels of type T. */
FOR(all) global T4* texel_address(ulong image, int x, int y) {
    return (global T4*)((global char*)FIELD(image, data) + (long)y * FIELD(image, row_pitch)) + x;
}

/* Reading an image as the wrong kind of number is undefined, but must stay within its memory. */
FOR(float) T4 load_inside(ulong image, int x, int y) {
    uint type = FIELD(image, channel_type);
    if (type == CLK_FLOAT)
        return *texel_address(image, x, y);
    if (type == CLK_HALF_FLOAT)
        return __builtin_convertvector(*texel_address<half>(image, x, y), T4);
    return 0;
}

FOR(int uint) T4 load_inside(ulong image, int x, int y) {
    uint bytes = CHANNEL_BYTES(image);
    if (bytes == 4)
        return *texel_address(image, x, y);
    T4 raw = bytes == 1 ? __builtin_convertvector(*texel_address<uchar>(image, x, y), T4)
                        : __builtin_convertvector(*texel_address<ushort>(image, x, y), T4);
    return raw << 32 - 8 * bytes >> 32 - 8 * bytes; /* extends the sign of an int */
}

FOR(float int uint) T4 load_texel(ulong image, int x, int y) {
    int right = FIELD(image, width) - 1, bottom = FIELD(image, height) - 1;
    return load_inside(image, clamp<int>(x, 0, right), clamp<int>(y, 0, bottom));
}

FOR(uchar ushort uint) void store_texel(ulong image, int2 at, T4 color) {
    if (CHANNEL_BYTES(image) == sizeof(T) && is_inside<int>(image, at.x, at.y))
        *texel_address(image, at.x, at.y) = color;
}
