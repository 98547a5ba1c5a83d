/* The tests find each faulty line by its comment. */

#define I get_global_id(0)

typedef struct { int x, y, z; } Point;
constant short PAIR[] = {1, 2};

int twice_as_far(global const int* p, int i) {
    return p[2 * i]; /* in_a_helper */
}

kernel void past_the_end(global int* a) { a[I] = 1; } /* past_the_end */
kernel void before_the_start(global int* a) { a[I] = a[I - 1]; } /* before_the_start */
kernel void in_a_helper(global int* a) { a[I] = twice_as_far(a, I); }
kernel void in_a_builtin(global int* a) { a[I] = vload4(0, a + I).w; } /* in_a_builtin */
kernel void atomically(global int* a) { atomic_inc(a + I); } /* atomically */
kernel void constant_array(global int* a) { a[I] = PAIR[I]; } /* constant_array */

kernel void whole_struct(global int* a) {
    ((global Point*)a)[I] = *(global Point*)a; /* whole_struct */
}

kernel void local_array(global int* a) {
    local int tile[16];
    tile[get_local_id(0)] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    a[0] = tile[get_local_id(0) + 1]; /* local_array */
}

kernel void private_array(global int* a) {
    int few[3] = {0};
    few[I] = 1; /* private_array */
    a[0] = few[0];
}

kernel void either_array(global int* a) {
    int small[4], large[64], *p = large;
    if (I & 1) p = small;
    p[I] = 1; /* either_array */
}

kernel void local_argument(local int* room) { room[get_local_id(1) * 4 + get_local_id(0)] = 1; }

kernel void missed_barrier(global int* a) {
    if (I >= 40) return;
    barrier(CLK_LOCAL_MEM_FENCE); /* missed */
    a[I] = 1;
}

kernel void different_barriers(global int* a) {
    if (I % 2 == 0)
        barrier(CLK_LOCAL_MEM_FENCE); /* even */
    else
        barrier(CLK_LOCAL_MEM_FENCE); /* odd */
}
