// One leapfrog step of the damped wave equation. `older` holds the field two steps ago, and gets
// the new one. Each cell of `medium` is (squared wave speed, damping, strength of the source, 0).
kernel void advance(global float* older, global const float* now, global const float4* medium,
                    int width, int height, float phase, float lead) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
    int i = y * width + x;
    float4 cell = medium[i];
    float curvature = now[i - 1] + now[i + 1] + now[i - width] + now[i + width] - 4 * now[i];
    float velocity = (now[i] - older[i]) * (1 - cell.y);
    float push = cell.z == 0 ? 0 : cell.z * sin(phase + lead);
    older[i] = now[i] + velocity + cell.x * curvature + push;
}
