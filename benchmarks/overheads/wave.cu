// wave.cl, for CuPy.
extern "C" __global__ void advance(float* older, const float* now, float courant2, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int i = y * n + x;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
    float around = now[i - 1] + now[i + 1] + now[i - n] + now[i + n];
    older[i] = 2 * now[i] - older[i] + courant2 * (around - 4 * now[i]);
}
