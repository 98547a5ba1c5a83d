#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable

#define COPY(name, type, place)                                   \
    kernel void name(read_only type in, write_only type out) {    \
        int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2); \
        write_imagef(out, place, read_imagef(in, place) + 1);     \
    }
COPY(IMAGE1D, image1d_t, x)
COPY(IMAGE1D_ARRAY, image1d_array_t, (int2)(x, y))
COPY(IMAGE2D, image2d_t, (int2)(x, y))
COPY(IMAGE2D_ARRAY, image2d_array_t, (int4)(x, y, z, 0))
COPY(IMAGE3D, image3d_t, (int4)(x, y, z, 0))

kernel void sample(global float *values, read_only image2d_t image, sampler_t sampler) {
    int at = get_global_id(0);
    values[at] = read_imagef(image, sampler, (float2)(values[at], 0.5f)).x;
}
