// Copies between two strided arrays of up to AXES axes, in units of the type UNIT. A work-item copies
// up to SHARE units, which all lie along one axis. Offsets and strides are in bytes, and the fastest
// axis comes first.
typedef struct {
    long dst_offset, src_offset;
    long dst_step, src_step;  // from one of a work-item's units to its next
    uint items, axes;
    uint shared_axis, length;  // work-item n along that axis copies the units n * apart + k * step
    uint apart, step;
    long dst_stride[AXES], src_stride[AXES];
    uint extent[AXES], factor[AXES], shift[AXES];  // n / extent is n * factor >> shift
} plan;

kernel void strided_copy(global uchar* dst, global const uchar* src, plan p) {
    uint rest = get_global_id(0), first = 0;
    if (rest >= p.items) return;
    long to = p.dst_offset, from = p.src_offset;
    // Unrolled, since a variable index would make each work-item copy the plan.
#pragma unroll
    for (uint axis = 0; axis < AXES; axis++) {
        if (axis < p.axes) {
            uint next = (ulong)rest * p.factor[axis] >> p.shift[axis];
            uint at = rest - next * p.extent[axis];
            to += at * p.dst_stride[axis];
            from += at * p.src_stride[axis];
            if (axis == p.shared_axis) first = at * p.apart;
            rest = next;
        }
    }
    if (first + (SHARE - 1) * (ulong)p.step < p.length) {
        // All the loads come first, so that they are in flight together.
        UNIT held[SHARE];
#pragma unroll
        for (int k = 0; k < SHARE; k++) held[k] = *(global const UNIT*)(src + from + k * p.src_step);
#pragma unroll
        for (int k = 0; k < SHARE; k++) *(global UNIT*)(dst + to + k * p.dst_step) = held[k];
    } else {
        for (; first < p.length; first += p.step, to += p.dst_step, from += p.src_step)
            *(global UNIT*)(dst + to) = *(global const UNIT*)(src + from);
    }
}
