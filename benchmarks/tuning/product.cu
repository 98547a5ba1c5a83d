// C = A B for square matrices whose side every tile divides.
// A block has BX x BY threads, each thread makes TM x TN results, and a step takes BK terms.

extern "C" __global__ void __launch_bounds__(BX * BY)
product(float* __restrict__ c, const float* __restrict__ a, const float* __restrict__ b, int n) {
    constexpr int ROWS = BY * TM, COLUMNS = BX * TN;
    __shared__ float a_tile[ROWS][BK], b_tile[BK][COLUMNS];
    const int x = threadIdx.x, y = threadIdx.y, thread = y * BX + x;
    const int top = blockIdx.y * ROWS, left = blockIdx.x * COLUMNS;
    float sums[TM][TN] = {};

    for (int first = 0; first < n; first += BK) {
        for (int i = thread; i < ROWS * BK; i += BX * BY)
            a_tile[i / BK][i % BK] = a[(top + i / BK) * n + first + i % BK];
        for (int i = thread; i < BK * COLUMNS; i += BX * BY)
            b_tile[i / COLUMNS][i % COLUMNS] = b[(first + i / COLUMNS) * n + left + i % COLUMNS];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < BK; k++)
#pragma unroll
            for (int i = 0; i < TM; i++)
#pragma unroll
                for (int j = 0; j < TN; j++)
                    sums[i][j] += a_tile[y + i * BY][k] * b_tile[k][x + j * BX];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < TM; i++)
#pragma unroll
        for (int j = 0; j < TN; j++)
            c[(top + y + i * BY) * n + left + x + j * BX] = sums[i][j];
}
