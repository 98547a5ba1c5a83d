kernel void add(global int* y, global const int* x, int a) {
    y[get_global_id(0)] = x[get_global_id(0)] + a;
}

// With a step of 0, it has a data race.
kernel void count(global int* y, int step) { y[get_global_id(0) * step] = get_global_id(0); }

kernel void await_flag(global int* y, volatile global int* flags) {
    atomic_xchg(&flags[0], 1);
    while (!atomic_or(&flags[1], 0)) {}
    *y = 5;
}
