// One leapfrog step: `older` becomes the next field. The border stays at rest.
kernel void advance(global float* older, global const float* now, float courant2, int n) {
    int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
    float around = now[i - 1] + now[i + 1] + now[i - n] + now[i + n];
    older[i] = 2 * now[i] - older[i] + courant2 * (around - 4 * now[i]);
}
