/* An edge-preserving filter of ordinary length and variety, for timing the compilers. */

#define SIDE 16
#define HALO 2
#define SPAN (SIDE + 2 * HALO)

typedef struct {
    float mean, variance, least, most;
} Moments;

float pixel(global const float* image, int x, int y, int width, int height) {
    return image[clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)];
}

Moments measure(local const float* centre) {
    Moments m = {0, 0, INFINITY, -INFINITY};
    for (int j = -1; j <= 1; j++) {
        for (int i = -1; i <= 1; i++) {
            float value = centre[j * SPAN + i];
            m.mean += value;
            m.variance += value * value;
            m.least = fmin(m.least, value);
            m.most = fmax(m.most, value);
        }
    }
    m.mean /= 9;
    m.variance = fmax(m.variance / 9 - m.mean * m.mean, 0.0f);
    return m;
}

float2 gradient(local const float* centre) {
    float across = centre[1 - SPAN] + 2 * centre[1] + centre[1 + SPAN];
    float down = centre[SPAN - 1] + 2 * centre[SPAN] + centre[SPAN + 1];
    across -= centre[-1 - SPAN] + 2 * centre[-1] + centre[SPAN - 1];
    down -= centre[-1 - SPAN] + 2 * centre[-SPAN] + centre[1 - SPAN];
    return (float2)(across, down);
}

float bilateral(local const float* centre, int radius, float range) {
    float sum = 0, total = 0;
    for (int j = -radius; j <= radius; j++) {
        for (int i = -radius; i <= radius; i++) {
            float value = centre[j * SPAN + i];
            float step = (value - *centre) / range;
            float weight = exp(-0.5f * (step * step + (i * i + j * j) * 0.25f));
            sum += weight * value;
            total += weight;
        }
    }
    return sum / total;
}

float tone(float value, int curve) {
    switch (curve) {
    case 0:
        return value;
    case 1:
        return sqrt(value);
    case 2:
        return log(1 + value) / M_LN2_F;
    default:
        return value * value * (3 - 2 * value);
    }
}

kernel void denoise(global float* out, global float* changes, global const float* image,
                    int width, int height, int radius, int curve) {
    local float tile[SPAN * SPAN];
    local float partial[SIDE * SIDE];
    int x = get_global_id(0), y = get_global_id(1);
    int lx = get_local_id(0), ly = get_local_id(1), lid = ly * SIDE + lx;
    int left = get_group_id(0) * SIDE - HALO, top = get_group_id(1) * SIDE - HALO;

    for (int i = lid; i < SPAN * SPAN; i += SIDE * SIDE)
        tile[i] = pixel(image, left + i % SPAN, top + i / SPAN, width, height);
    barrier(CLK_LOCAL_MEM_FENCE);

    local const float* centre = tile + (ly + HALO) * SPAN + lx + HALO;
    Moments m = measure(centre);
    float result = *centre;
    if (m.variance < 1e-4f) {
        result = m.mean;
    } else if (length(gradient(centre)) < 2) {
        result = bilateral(centre, min(radius, HALO), sqrt(m.variance));
    }
    result = tone(clamp(result, m.least, m.most), curve);
    partial[lid] = 0;
    if (x < width && y < height) {
        out[y * width + x] = result;
        partial[lid] = fabs(result - *centre);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int reach = SIDE * SIDE / 2; reach > 0; reach /= 2) {
        if (lid < reach) partial[lid] += partial[lid + reach];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (lid == 0)
        changes[get_group_id(1) * get_num_groups(0) + get_group_id(0)] = partial[0];
}
