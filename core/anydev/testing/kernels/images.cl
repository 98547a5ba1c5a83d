// Each of the first three doubles an image of its kind of channel and adds one.

constant sampler_t EXACT = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void twice_f(write_only image2d_t out, read_only image2d_t in) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, 2 * read_imagef(in, EXACT, at) + 1);
}

kernel void twice_i(write_only image2d_t out, read_only image2d_t in) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagei(out, at, 2 * read_imagei(in, EXACT, at) + 1);
}

kernel void twice_u(write_only image2d_t out, read_only image2d_t in) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imageui(out, at, 2 * read_imageui(in, at) + 1);
}

kernel void sample(global float4* out, read_only image2d_t in, sampler_t sampler,
                   global const float2* points) {
    out[get_global_id(0)] = read_imagef(in, sampler, points[get_global_id(0)]);
}

kernel void measure(global int* out, read_only image2d_t in) {
    out[0] = get_image_height(in);
    out[1] = get_image_width(in);
}
