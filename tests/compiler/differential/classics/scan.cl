// A work-efficient exclusive scan, padded against bank conflicts.
#ifndef DATA_TYPE
#error "define DATA_TYPE"
#endif
#define LOG_BANKS 4
#define PADDED(i) ((i) + ((i) >> LOG_BANKS))

uint upSweep(__local DATA_TYPE* tree)
{
    const uint tid = get_local_id(0);
    uint stride = 1;
    for (uint d = get_local_size(0); d > 0; d >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (tid < d) {
            uint left = mul24(mul24(2u, stride), tid) + stride - 1;
            tree[PADDED(left + stride)] += tree[PADDED(left)];
        }
        stride *= 2;
    }
    return stride;
}

void downSweep(__local DATA_TYPE* tree, uint stride)
{
    const uint tid = get_local_id(0);
    for (uint d = 1; d <= get_local_size(0); d *= 2) {
        stride >>= 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (tid < d) {
            uint left = 2 * stride * tid + stride - 1;
            DATA_TYPE t = tree[PADDED(left)];
            tree[PADDED(left)] = tree[PADDED(left + stride)];
            tree[PADDED(left + stride)] += t;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

__kernel void scanBlocks(__global DATA_TYPE* data, __global DATA_TYPE* totals,
                         __local DATA_TYPE* tree, const uint n)
{
    const uint half_span = get_local_size(0), a = get_local_id(0), b = a + half_span;
    const uint base = get_group_id(0) * 2 * half_span;
    tree[PADDED(a)] = base + a < n ? data[base + a] : 0;
    tree[PADDED(b)] = base + b < n ? data[base + b] : 0;

    uint stride = upSweep(tree);
    if (a == 0) {
        if (totals != 0) totals[get_group_id(0)] = tree[PADDED(2 * half_span - 1)];
        tree[PADDED(2 * half_span - 1)] = 0;
    }
    downSweep(tree, stride);

    if (base + a < n) data[base + a] = tree[PADDED(a)];
    if (base + b < n) data[base + b] = tree[PADDED(b)];
}

// One kernel calling another.
__kernel void scanTotals(__global DATA_TYPE* totals, __local DATA_TYPE* tree, const uint n)
{
    scanBlocks(totals, 0, tree, n);
}

__kernel void addTotals(__global DATA_TYPE* data, __constant DATA_TYPE* totals, const uint n)
{
    __local DATA_TYPE offset;
    if (get_local_id(0) == 0) offset = totals[get_group_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_global_id(0) >= n) return;
    data[get_global_id(0)] += offset;
}
