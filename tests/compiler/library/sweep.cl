/* The largest error of a float function, in 1/256 ulps of its double version, and where it is. */

#define SWEEP(f)                                                                            \
    kernel void sweep_##f(global ulong* worst, uint step, uint count) {                     \
        ulong found = 0;                                                                    \
        for (uint i = 0; i < count; i++) {                                                  \
            uint bits = (uint)(i * get_global_size(0) + get_global_id(0)) * step;           \
            float x = as_float(bits);                                                       \
            bool open = isnan(x) | FLUSHES & !isnormal(x) & isfinite(x) & bits << 1 != 0;   \
            found = max(found, upsample(open ? 0 : error(f(x), f((double)x)), bits));       \
        }                                                                                   \
        worst[get_global_id(0)] = found;                                                    \
    }

uint error(float actual, double exact) {
    bool same = as_uint(actual) == as_uint((float)exact) | isnan(actual) & isnan(exact);
    same |= ON_WGPU & actual == 0 & fabs(exact) < FLT_MIN & exact != 0;
    bool special = isnan(actual) | !isfinite(exact) | exact == 0 & actual == 0;
    double size = clamp(fabs(exact), (double)FLT_MIN, (double)FLT_MAX);
    double ulp = as_double(as_ulong(size) >> 52 << 52) * FLT_EPSILON;
    /* An infinity may stand for a number just beyond the largest. */
    double distance = clamp((double)actual, -0x1p128, 0x1p128) - clamp(exact, -0x1p128, 0x1p128);
    return same ? 0 : special ? INT_MAX : (int)fmin(256 * fabs(distance) / ulp + 1, 1e9);
}
