/* Bitonic and radix sorts of key-value pairs, in the manner of 2010. */
#pragma OPENCL EXTENSION cl_khr_local_int32_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_byte_addressable_store : enable

#define SPAN 256U
#define UMAD(a, b, c) mad24((uint)(a), (uint)(b), (uint)(c))
#define ORDER_PAIR(SPACE)                                                        \
    inline void order_##SPACE(__##SPACE uint2 *a, __##SPACE uint2 *b, uint up) { \
        if ((a->x > b->x) == up) { uint2 t = *a; *a = *b; *b = t; }              \
    }
ORDER_PAIR(local)
ORDER_PAIR(global)

__kernel __attribute__((reqd_work_group_size(SPAN / 2, 1, 1)))
void bitonicLocal(__global uint2 *pairs)
{
    __local uint2 l_pairs[SPAN];
    const unsigned int tid = get_local_id(0);
    pairs += UMAD(get_group_id(0), SPAN, tid);
    l_pairs[tid] = pairs[0];
    l_pairs[tid + SPAN / 2] = pairs[SPAN / 2];

    for (uint size = 2; size <= SPAN; size <<= 1) {
        uint up = (get_global_id(0) & (size / 2)) == 0;
        for (uint stride = size / 2; stride > 0; stride >>= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint pos = 2 * tid - (tid & (stride - 1));
            order_local(&l_pairs[pos], &l_pairs[pos + stride], up);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    pairs[0] = l_pairs[tid];
    pairs[SPAN / 2] = l_pairs[tid + SPAN / 2];
}

__kernel void bitonicMerge(__global uint2 *pairs, uint size, uint stride)
{
    uint i = get_global_id(0), pos = 2 * i - (i & (stride - 1));
    order_global(pairs + pos, pairs + pos + stride, (i & (size / 2)) == 0);
}

/* Exclusive scan over four values per work-item. scratch holds twice the group's size. */
uint4 scan4(uint4 v, volatile __local uint *scratch, uint *total)
{
    int tid = get_local_id(0), n = get_local_size(0), pos = tid + n;
    uint4 sum = (uint4)(0, v.x, v.x + v.y, v.x + v.y + v.z);
    scratch[tid] = 0;
    scratch[pos] = sum.w + v.w;
    for (int offset = 1; offset < n; offset *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint t = scratch[pos] + scratch[pos - offset];
        barrier(CLK_LOCAL_MEM_FENCE);
        scratch[pos] = t;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    *total = scratch[2 * n - 1];
    sum += scratch[pos - 1];
    barrier(CLK_LOCAL_MEM_FENCE);
    return sum;
}

/* Sorts each group's keys by one bit at a time, and counts their top digits. */
__kernel void radixBlocks(__global uint4 *keys, __global uint *counts, __local uint *scratch,
                          const int bits)
{
    __local uint digits[16];
    int tid = get_local_id(0);
    uint4 key = keys[get_global_id(0)];
    if (tid < 16) digits[tid] = 0;

    for (int shift = 0; shift < bits; ++shift) {
        uint zeros;
        uint4 clear = (~key >> shift) & 1, before = scan4(clear, scratch, &zeros);
        uint4 index = (uint4)(4 * tid) + (uint4)(0, 1, 2, 3);
        uint4 rank = select(zeros + index - before, before, clear == 1);
        scratch[rank.s0] = key.s0; scratch[rank.s1] = key.s1;
        scratch[rank.s2] = key.s2; scratch[rank.s3] = key.s3;
        barrier(CLK_LOCAL_MEM_FENCE);
        key = vload4(tid, scratch);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    keys[get_global_id(0)] = key;

    uint *each = (uint *)&key;
#pragma unroll
    for (int i = 0; i < 4; i++) atom_inc(&digits[each[i] >> (bits - 4)]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (tid < 16) counts[get_group_id(0) * 16 + tid] = digits[tid];
}
