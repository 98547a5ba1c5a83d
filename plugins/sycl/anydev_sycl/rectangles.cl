// Copy a box whose rows are `width` bytes, in pieces of at most `piece` bytes for each work-item.
kernel void copy_box(global uchar *dst, ulong dst_row, ulong dst_slice,
                     global const uchar *src, ulong src_row, ulong src_slice,
                     ulong width, ulong height, ulong piece, ulong pieces) {
    ulong index = get_global_id(0);
    if (index >= pieces) return;
    ulong per_row = (width + piece - 1) / piece;
    ulong x = index % per_row * piece, y = index / per_row % height, z = index / per_row / height;
    dst += z * dst_slice + y * dst_row + x;
    src += z * src_slice + y * src_row + x;

    ulong length = min(piece, width - x), done = 0;
    for (; done + 16 <= length; done += 16) vstore16(vload16(0, src + done), 0, dst + done);
    for (; done < length; done++) dst[done] = src[done];
}
