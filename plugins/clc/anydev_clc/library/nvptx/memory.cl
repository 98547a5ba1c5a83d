/* Fences and texels on NVIDIA GPUs. */

FOR(uint: mem_fence read_mem_fence write_mem_fence) void NAME(T flags) {
    if (flags & CLK_GLOBAL_MEM_FENCE)
        __nvvm_membar_gl();
    else
        __nvvm_membar_cta();
}

/* The texture object widens each channel to 32 bits. It clamps to the edge, but only given
 * floating coordinates: with integers it reads zero outside. */
FOR(float) T4 load_texel(ulong image, int x, int y) {
    T r, g, b, a;
    __asm__("tex.2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6}];"
            : "=f"(r), "=f"(g), "=f"(b), "=f"(a)
            : "l"(FIELD(image, data)), "f"((T)x), "f"((T)y));
    return (T4)(r, g, b, a);
}

/* The instruction's type only names the registers: the texture's format decides the bits. */
FOR(int uint) T4 load_texel(ulong image, int x, int y) {
    return AS(T4, load_texel<float>(image, x, y));
}

/* Surfaces count x in bytes. With .zero, a store outside is dropped. */
FOR(uchar ushort) void store_texel(ulong image, int2 at, T4 color) {
    ushort4 c = __builtin_convertvector(color, ushort4);
    __asm__ volatile("sust.b.2d.v4.b" QUOTE(T_BITS) ".zero [%0, {%1, %2}], {%3, %4, %5, %6};"
                     :
                     : "l"(FIELD(image, surface)), "r"(at.x * (int)sizeof(T4)), "r"(at.y),
                       "h"(c.x), "h"(c.y), "h"(c.z), "h"(c.w));
}

FOR(uint) void store_texel(ulong image, int2 at, T4 color) {
    __asm__ volatile("sust.b.2d.v4.b32.zero [%0, {%1, %2}], {%3, %4, %5, %6};"
                     :
                     : "l"(FIELD(image, surface)), "r"(at.x * (int)sizeof(T4)), "r"(at.y),
                       "r"(color.x), "r"(color.y), "r"(color.z), "r"(color.w));
}
