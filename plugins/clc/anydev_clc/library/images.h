/* What the templates for images share. `images.py` lists their own placeholders. */

/* An image argument is the address of this; the backend fills it in. */
struct image {
    ulong data;    /* the pixels on the CPU, a texture object on NVPTX */
    ulong surface; /* a surface object on NVPTX */
    uint width, height, row_pitch, channel_type;
    uint depth, channels; /* only in convention 2; an array's layers are its depth */
};

#ifdef __ANYDEV_NVPTX__
/* The record never changes, and saying so lets its loads leave loops. */
#define FIELD(address, name) _Generic(((struct image*)0)->name, \
    uint: __nvvm_ldg_ui((uint*)((address) + __builtin_offsetof(struct image, name))), \
    ulong: __nvvm_ldg_ul((ulong*)((address) + __builtin_offsetof(struct image, name))))

/* The coordinates of a texture or surface instruction, from the numbers of its operands. */
#define PLACE(axes, layered, x, y, z, layer) \
    PLACE_##axes##_##layered("%" #x, "%" #y, "%" #z, "%" #layer)
#define PLACE_1_0(x, y, z, layer) "{" x "}"
#define PLACE_1_1(x, y, z, layer) "{" layer ", " x "}"
#define PLACE_2_0(x, y, z, layer) "{" x ", " y "}"
#define PLACE_2_1(x, y, z, layer) "{" layer ", " x ", " y ", " y "}"
#define PLACE_3_0(x, y, z, layer) "{" x ", " y ", " z ", " z "}"
#else
#define FIELD(address, name) (((global struct image*)(address))->name)

/* A row's address is an integer. With a pointer, LLVM would work out every format's addresses
 * ahead of a loop, for each lane, although only one format's are used. */
#define PIXEL_AT(type, row, x) (*(global type*)((row) + (x) * (long)sizeof(type)))
#endif

/* In convention 1, every image is 2-D and RGBA, and none is normalised. */
#define ANY_IMAGE (__ANYDEV_CONVENTION__ > 1)
#define CHANNELS(image) (ANY_IMAGE ? FIELD(image, channels) : 4)
#define HOLDS(image, count, type) \
    (FIELD(image, channel_type) == (type) & CHANNELS(image) == (count))
#define IS_NORMALISED(image) (ANY_IMAGE && FIELD(image, channel_type) <= CLK_UNORM_INT16)
#define CHANNEL_BYTES(image) \
    ((uint)(0x424214210002121UL >> 4 * (FIELD(image, channel_type) - CLK_SNORM_INT8)) & 0xf)
#define ADDRESSING(sampler) ((sampler) & 0xe)

/* Every read and write is inlined, so the less common formats share one copy of their code.
 * A read that is `pure` lets the record's fields stay in registers around it. */
#define SHARED_READ __attribute__((noinline, pure))
#if SANITIZES /* It sees only what is inlined, and must be able to undo every write. */
#define SHARED_WRITE
#else
#define SHARED_WRITE __attribute__((noinline))
#endif

/* The narrower types that `read_imagei` and `read_imageui` read. */
#define CHANNEL_TYPE_int(bits) CLK_SIGNED_INT##bits
#define CHANNEL_TYPE_uint(bits) CLK_UNSIGNED_INT##bits
#define BYTES_int char4
#define BYTES_uint uchar4
#define SHORTS_int short4
#define SHORTS_uint ushort4

/* A whole pixel from what a `tap_` function returns. */
#define PIXEL_red(red) ((float4)(red, 0, 0, 1))
#define PIXEL_floats(pixel) (pixel)
#define PIXEL_halves(pixel) (pixel)
#define PIXEL_texels(pixel) (pixel)

/* The pixels that a linear filter reads along one axis, and the weight of the second. */
typedef struct { int low, high; float weight; } Taps;

/* In debug mode, ends the launch unless the image's channels are from `first` to `last`. */
#ifdef __ANYDEV_DEBUG__
void __anydev_image_fault(constant char* message) __asm__("anydev.fault");
#define EXPECT(image, first, last, also, kind)                                         \
    if (FIELD(image, channel_type) - (first) > (uint)((last) - (first)) && !(also))    \
        __anydev_image_fault("an image that does not hold " kind " is read or written as if it did")
#else
#define EXPECT(image, first, last, also, kind)
#endif
#define EXPECT_float(image) EXPECT(image, CLK_HALF_FLOAT, CLK_FLOAT, IS_NORMALISED(image), "floats")
#define EXPECT_int(image) EXPECT(image, CLK_SIGNED_INT8, CLK_SIGNED_INT32, 0, "signed integers")
#define EXPECT_uint(image) \
    EXPECT(image, CLK_UNSIGNED_INT8, CLK_UNSIGNED_INT32, 0, "unsigned integers")
