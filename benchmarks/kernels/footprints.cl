/* Ways to touch `n` elements that cost a race checker different amounts of memory. */

kernel void copy(global T* out, global const T* in, global int* done, int n) {
    out[get_global_id(0)] = in[get_global_id(0)] + 1;
}

kernel void in_place(global T* a, global T* b, global int* done, int n) {
    int i = get_global_id(0);
    T first = a[i], second = b[i];
    a[i] = first + second, b[i] = first - second;
}

/* Each even element is read by two work-items, in a buffer that the kernel writes. */
kernel void red_black(global T* a, global T* b, global int* done, int n) {
    int i = get_global_id(0) | 1;
    global T* mine = get_global_id(0) % 2 ? a : b;
    mine[i] = mine[i - 1] + mine[(i + 1) % n];
}

/* For a launch of one group, with a barrier after each row. */
kernel void one_group(global T* out, global const T* in, global int* done, int n) {
    int size = get_local_size(0);
    for (int i = get_local_id(0); i < n; i += size) {
        out[i] = in[i] + 1;
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}

/* Every work-item writes and fences, and the last group to finish reads all that they wrote. */
kernel void last_group(global T* out, global const T* in, global int* done, int n) {
    local int last;
    out[get_global_id(0)] = in[get_global_id(0)] + 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) last = atomic_inc(&done[0]) == get_num_groups(0) - 1;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (!last) return;
    int sum = 0;
    for (int i = get_local_id(0); i < n; i += get_local_size(0)) sum += out[i];
    atomic_add(&done[1], sum);
}

/* Every work-item writes, fences and draws a ticket of its own. */
kernel void many_tickets(global T* out, global const T* in, global int* done, int n) {
    out[get_global_id(0)] = in[get_global_id(0)] + 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_inc(&done[0]) == n - 1) done[1] = out[0];
}

/* Each work-item takes the lock of its own element. */
kernel void many_locks(global T* out, global T* locks, global int* done, int n) {
    global int* lock = (global int*)locks + get_global_id(0) * sizeof(T) / sizeof(int);
    while (atomic_cmpxchg(lock, 0, 1) != 0) {}
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    out[get_global_id(0)] += 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(lock, 0);
}

/* Each leaf of a tree climbs. The second to arrive at a node joins its children, and goes on. */
kernel void tree_refit(global T* nodes, global T* arrivals, global int* done, int n) {
    int node = get_global_id(0);
    if (node < n / 2) return;
    nodes[node] = 1;
    while (node > 1) {
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        node /= 2;
        if (atomic_inc((global int*)arrivals + node) == 0) return;
        nodes[node] = max(nodes[2 * node], nodes[2 * node + 1]);
    }
}
