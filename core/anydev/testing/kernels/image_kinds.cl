typedef read_only image2d_array_t Layers;

float4 corner(read_only image2d_t image) { return read_imagef(image, (int2)(0)); }

kernel void convert(write_only image2d_t to, read_only image2d_t from) {
    write_imageui(to, (int2)(0), convert_uint4(corner(from)));
}

kernel void either(global float4* out, read_only image2d_t image) {
    bool whole = get_image_channel_data_type(image) == CLK_SIGNED_INT16;
    *out = whole ? convert_float4(read_imagei(image, (int2)(0))) : corner(image);
}

kernel void layered(global float4* out, Layers image) {
    *out = read_imagef(image, (int4)(0));
}

kernel void solid(global float4* out, read_only image3d_t image) {
    *out = read_imagef(image, (int4)(0));
}
