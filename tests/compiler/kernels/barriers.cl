#include "common.h"

uint group_sum(local uint* partial, uint mine) {
    partial[LID] = mine;
    for (int reach = MOST / 2; reach; reach /= 2) {
        SYNC;
        if (LID < reach && LID + reach < SIZE) partial[LID] += partial[LID + reach];
    }
    SYNC;
    uint sum = partial[0];
    SYNC;
    return sum;
}

__attribute__((noinline)) uint from_neighbour(local uint* room, uint mine, int distance) {
    room[LID] = mine;
    SYNC;
    mine = room[(LID + distance) % SIZE];
    SYNC;
    return mine;
}

TEST(in_helpers) {
    local uint room[MOST];
    uint x = IN(0);
    for (int i = 0; i < (in[GROUP] & 3); i++)
        for (int j = 0; j <= i; j++) x += group_sum(room, from_neighbour(room, x, j + 1));
    OUT(0) = x;
}

TEST(in_branches) {
    local uint room[MOST];
    uint x = IN(0);
    switch (in[GROUP] % 4) {
    case 0: x = from_neighbour(room, x, 1);
    case 1: x = from_neighbour(room, x * 3, 2); break;
    case 2: return;
    }
    if (GROUP & 1) x += group_sum(room, x); else x -= group_sum(room, ~x);
    OUT(0) = x;
}

TEST(until_settled) {
    local uint label[MOST];
    local bool changed;
    int rounds = 0;
    label[LID] = IN(0);
    while (true) {
        if (LID == 0) changed = false;
        SYNC;
        uint least = min(label[LID], label[(LID + 3) % SIZE]);
        SYNC;
        if (least != label[LID]) label[LID] = least, changed = true;
        SYNC;
        if (!changed) break;
        SYNC;
        rounds++;
    }
    OUT(0) = label[LID], OUT(1) = rounds;
}

TEST(agreeing_only_at_run_time) {
    local uint room[MOST];
    room[LID] = in[GROUP] % 5;
    uint x = IN(0), rounds = room[LID], i;
    SYNC;
    for (i = 0; i < rounds; i++) x += from_neighbour(room, x, i);
    OUT(0) = x, OUT(1) = i;
}

TEST(in_an_irreducible_loop) {
    local uint room[MOST];
    uint x = IN(0), n = 0;
    if (in[GROUP] & 1) goto second;
first:
    x += from_neighbour(room, x, 1);
second:
    x ^= from_neighbour(room, x * 3, 2);
    if (++n < 4) goto first;
    OUT(0) = x;
}

TEST(values_of_every_kind) {
    local uint room[2][MOST];
    struct { char c; double d; short3 s; } record = {IN(0), IN(1), (short3)(IN(2), 1, IN(3))};
    uint table[5] = {IN(0), IN(1)};
    bool odd = IN(4) & 1;
    uchar16 bytes = as_uchar16(vload4(0, in + ID));
    uint* pick = table + IN(5) % 5;
    local uint *from = room[0], *to = room[1];
    from[LID] = IN(6);
    for (int i = 0; i < in[0] % 3 + 2; i++) {
        SYNC;
        to[LID] = from[SIZE - 1 - LID] + *pick;
        local uint* swap = from;
        from = to, to = swap;
        odd ^= from[LID] > 1 << 30;
        bytes = bytes.s123456789abcdef0 + (uchar)from[LID];
        table[i] += odd, record.d += i, record.s = record.s.zxy;
    }
    OUT(0) = from[LID], OUT(1) = odd, OUT(2) = bytes.s3 + bytes.sf, OUT(3) = *pick;
    OUT(4) = record.c + (ulong)record.d + record.s.x;
}

void relax(local uint* restrict mine, global uint* restrict far, int rounds) {
    for (int i = 0; i < rounds; i++) {
        uint seen = mine[0] + far[0];
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (LID == i % SIZE) mine[0] = seen + i, far[0] = seen * 3;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}

kernel void restrict_pointers(global uint* restrict out, global const uint* restrict in) {
    local uint cell;
    global uint* far = out + 8 * GROUP + 7;
    if (LID == 0) cell = in[GROUP];
    uint before = *far;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    relax(&cell, far, in[0] % 3 + 3);
    OUT(0) = cell, OUT(1) = *far - before;
}

TEST(local_atomics) {
    local uint bins[4], next, taken[MOST];
    for (int i = LID; i < 4; i += SIZE) bins[i] = 0;
    if (LID == 0) next = 0;
    SYNC;
    atomic_add(&bins[IN(0) & 1], IN(1));
    if (IN(2) & 1) atomic_max(&bins[2], IN(3));
    for (uint job; (job = atomic_inc(&next)) < SIZE;) taken[job] = in[job], atomic_xor(bins + 3, job);
    SYNC;
    OUT(0) = bins[LID & 3], OUT(1) = taken[LID], OUT(2) = next;
}

TEST(copied_asynchronously) {
    local uint room[MOST];
    event_t done = async_work_group_strided_copy(room, in + GROUP, SIZE, 3, 0);
    wait_group_events(1, &done);
    OUT(0) = room[SIZE - 1 - LID];
}

TEST(local_memory_punned) {
    local union { uchar bytes[4 * MOST]; uint words[MOST]; float4 fours[MOST / 4]; } room;
    local struct { short tag; ulong wide; } records[MOST];
    room.words[LID] = IN(0);
    records[LID].tag = LID, records[LID].wide = (ulong)IN(1) << 9;
    SYNC;
    OUT(0) = room.bytes[LID * 3], OUT(1) = ((local ushort*)&room)[LID];
    OUT(2) = records[SIZE - 1 - LID].wide >> records[LID / 2].tag % 20;
    OUT(3) = (size_t)&room % 16;
}
