__device__ int launches = 5;
__device__ const int table[2] = {1, 2};
__constant__ int step = 1;

extern "C" __global__ void count(int* out, int how) {
    *out = launches;
    launches += step * table[how == 3];
}

extern "C" __global__ void paint(const cudaSurfaceObject_t to, cudaTextureObject_t from, int how) {
    int x = threadIdx.x;
    surf2Dwrite(tex2D<float>(from, x + 0.5f, 0.5f) + (how == 3 ? 2 : 1), to, 4 * x, 0);
}
