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

// The plan is indexed only by constants. A variable would make each work-item copy it, and crashes
// Mesa 22.3's rusticl even in a loop that is marked for unrolling.
#define AXIS(n)                                                 \
    if ((n) < p.axes) {                                         \
        uint next = (ulong)rest * p.factor[n] >> p.shift[n];    \
        uint at = rest - next * p.extent[n];                    \
        to += at * p.dst_stride[n];                             \
        from += at * p.src_stride[n];                           \
        if ((n) == p.shared_axis) first = at * p.apart;         \
        rest = next;                                            \
    }
#define TWO_AXES(n) AXIS(n) AXIS(n + 1)
#define EIGHT_AXES(n) TWO_AXES(n) TWO_AXES(n + 2) TWO_AXES(n + 4) TWO_AXES(n + 6)

kernel void strided_copy(global uchar* dst, global const uchar* src, plan p) {
    uint rest = get_global_id(0), first = 0;
    if (rest >= p.items) return;
    long to = p.dst_offset, from = p.src_offset;
    TWO_AXES(0) TWO_AXES(2) TWO_AXES(4)
#if AXES == 32
    TWO_AXES(6) EIGHT_AXES(8) EIGHT_AXES(16) EIGHT_AXES(24)
#elif AXES != 6
#error "AXES must be 6 or 32"
#endif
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
