// Copies between two strided arrays of up to AXES axes, one unit of 1, 2, 4 or 8 bytes an item.
// Offsets and strides are in bytes, and the fastest axis comes first.
typedef struct {
    long dst_offset, src_offset, count, unit, axes;
    long extent[AXES], dst_stride[AXES], src_stride[AXES];
} plan;

kernel void strided_copy(global uchar* dst, global const uchar* src, plan p) {
    for (long i = get_global_id(0); i < p.count; i += get_global_size(0)) {
        long rest = i, to = p.dst_offset, from = p.src_offset;
        for (int axis = 0; axis < p.axes; axis++) {
            long next = rest / p.extent[axis], at = rest - next * p.extent[axis];
            to += at * p.dst_stride[axis];
            from += at * p.src_stride[axis];
            rest = next;
        }
        if (p.unit == 8) *(global ulong*)(dst + to) = *(global const ulong*)(src + from);
        else if (p.unit == 4) *(global uint*)(dst + to) = *(global const uint*)(src + from);
        else if (p.unit == 2) *(global ushort*)(dst + to) = *(global const ushort*)(src + from);
        else dst[to] = src[from];
    }
}
