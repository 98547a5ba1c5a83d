/* Fences and texels on the CPU. */

/* One thread runs a whole work-group, so local memory needs no fence. */
FOR(uint: mem_fence read_mem_fence write_mem_fence) void NAME(T flags) {
    if (flags & CLK_GLOBAL_MEM_FENCE)
        __atomic_thread_fence(__ATOMIC_ACQ_REL);
}

/* The address of the texel nearest to (x, y), in an image with channels of type T. */
FOR(all) global T* texel_address(ulong image, int x, int y) {
    ulong column = clamp<int>(x, 0, FIELD(image, width) - 1);
    ulong row = clamp<int>(y, 0, FIELD(image, height) - 1);
    return (global T*)((global char*)FIELD(image, data) + row * FIELD(image, row_pitch)) + 4 * column;
}

FOR(all) T4 load_channels(ulong image, int x, int y) {
    global T* p = texel_address(image, x, y);
    return (T4)(p[0], p[1], p[2], p[3]);
}

/* Reading an image as the wrong kind of number is undefined, but must stay within its memory. */
FOR(float) T4 load_texel(ulong image, int x, int y) {
    uint type = FIELD(image, channel_type);
    if (type == CLK_FLOAT)
        return load_channels(image, x, y);
    if (type == CLK_HALF_FLOAT)
        return __builtin_convertvector(load_channels<half>(image, x, y), T4);
    return 0;
}

FOR(int uint) T4 load_texel(ulong image, int x, int y) {
    uint bytes = CHANNEL_BYTES(image);
    if (bytes == 4)
        return load_channels(image, x, y);
    T4 raw = bytes == 1 ? __builtin_convertvector(load_channels<uchar>(image, x, y), T4)
                        : __builtin_convertvector(load_channels<ushort>(image, x, y), T4);
    return raw << 32 - 8 * bytes >> 32 - 8 * bytes; /* extends the sign of an int */
}

FOR(uchar ushort uint) void store_texel(ulong image, int2 at, T4 color) {
    if (is_inside<int>(image, at.x, at.y) & CHANNEL_BYTES(image) == sizeof(T)) {
        global T* p = texel_address(image, at.x, at.y);
        p[0] = color.x, p[1] = color.y, p[2] = color.z, p[3] = color.w;
    }
}
