// Faults with cooperative groups and CUB, and correct uses of them.

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

namespace cg = cooperative_groups;

extern "C" __global__ void tile_sync_for_block(int* out, const int* in) {
    __shared__ int copy[64];
    cg::thread_block block = cg::this_thread_block();
    int id = block.thread_rank(), i = blockIdx.x * 64 + id;
    copy[id] = in[i]; // fault
#if MENDED
    block.sync();
#else
    cg::tiled_partition<32>(block).sync();
#endif
    out[i] = copy[63 - id]; // fault
}

extern "C" __global__ void tile_too_narrow(int* out, const int* in) {
    __shared__ int copy[64];
    auto tile = cg::tiled_partition<MENDED ? 16 : 8>(cg::this_thread_block());
    int id = threadIdx.x, i = blockIdx.x * 64 + id;
    copy[id] = in[i]; // fault
    tile.sync();
    out[i] = copy[id ^ 15]; // fault
}

// CUB asks for a barrier before its storage is used for anything else.
extern "C" __global__ void storage_used_again(int* out, const int* in) {
    using Reduce = cub::BlockReduce<int, 64>;
    __shared__ union { Reduce::TempStorage reduce; int copy[64]; } room;
    int id = threadIdx.x, mine = in[blockIdx.x * 64 + id];
    int sum = Reduce(room.reduce).Sum(mine);
#if MENDED
    __syncthreads();
#endif
    room.copy[id] = -mine; // fault
    __syncthreads();
    if (id == 0) out[blockIdx.x] = sum + room.copy[63];
}

extern "C" __global__ void groups_sum(int* out, const int* in) {
    __shared__ int of_tiles[4];
    cg::thread_block block = cg::this_thread_block();
    auto tile = cg::tiled_partition<16>(block);
    int sum = cg::reduce(tile, in[blockIdx.x * 64 + threadIdx.x], cg::plus<int>());
    if (tile.thread_rank() == 0) of_tiles[tile.meta_group_rank()] = sum;
    block.sync();
    if (threadIdx.x == 0) out[blockIdx.x] = of_tiles[0] + of_tiles[1] + of_tiles[2] + of_tiles[3];
}

extern "C" __global__ void coalesced_append(int* out, const int* in, int* count) {
    int mine = in[blockIdx.x * 64 + threadIdx.x], start = 0;
    if (mine % 2 == 0) return;
    cg::coalesced_group active = cg::coalesced_threads();
    if (active.thread_rank() == 0) start = atomicAdd(count, active.size());
    out[active.shfl(start, 0) + active.thread_rank()] = mine;
}

extern "C" __global__ void cub_scan_and_sum(int* out, const int* in) {
    using Scan = cub::BlockScan<int, 64>;
    using Reduce = cub::BlockReduce<int, 64>;
    __shared__ Scan::TempStorage scan;
    __shared__ Reduce::TempStorage reduce;
    __shared__ int total;
    int i = blockIdx.x * 64 + threadIdx.x, running;
    Scan(scan).InclusiveSum(in[i], running);
    int sum = Reduce(reduce).Sum(in[i]);
    if (threadIdx.x == 0) total = sum;
    __syncthreads();
    out[i] = total - running;
}

extern "C" __global__ void cub_ragged_sum(int* out, const int* in, int n) {
    using Reduce = cub::BlockReduce<int, 64>;
    __shared__ Reduce::TempStorage room;
    int i = blockIdx.x * 64 + threadIdx.x;
    int sum = Reduce(room).Sum(i < n ? in[i] : 0, min(64, n - (int)blockIdx.x * 64));
    if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

extern "C" __global__ void use_before_the_wait(int* out, const int* in) {
    __shared__ int tile[64];
    cg::thread_block block = cg::this_thread_block();
    cg::memcpy_async(block, tile, in + blockIdx.x * 64, sizeof(tile)); // fault
    if (MENDED) cg::wait(block);
    out[blockIdx.x * 64 + threadIdx.x] = tile[63 - threadIdx.x]; // fault
    if (!MENDED) cg::wait(block);
}

// Both warps use the storage of one.
extern "C" __global__ void warps_share_storage(int* out, const int* in) {
    __shared__ int slots[2][32];
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    int i = blockIdx.x * 64 + threadIdx.x, *mine = slots[MENDED ? warp.meta_group_rank() : 0];
    mine[warp.thread_rank()] = in[i]; // fault
    warp.sync();
    out[i] = mine[31 - warp.thread_rank()];
}

extern "C" __global__ void cub_sum_twice(int* out, const int* in) {
    using Reduce = cub::BlockReduce<int, 64>;
    __shared__ Reduce::TempStorage room;
    int mine = in[blockIdx.x * 64 + threadIdx.x], first = Reduce(room).Sum(mine);
    __syncthreads();
    int second = Reduce(room).Sum(2 * mine);
    if (threadIdx.x == 0) out[blockIdx.x] = first + second;
}

// CUB asks for the barrier, but each thread ends a scan, and starts the next, at its own slot.
extern "C" __global__ void cub_scan_twice(int* out, const int* in) {
    using Scan = cub::BlockScan<int, 64>;
    __shared__ Scan::TempStorage room;
    int i = blockIdx.x * 64 + threadIdx.x, once, twice;
    Scan(room).InclusiveSum(in[i], once);
    __syncthreads(); // spare
    Scan(room).InclusiveSum(once, twice);
    out[i] = twice;
}
