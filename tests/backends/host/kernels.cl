kernel void add(global int* y, int a) { y[get_global_id(0)] += a; }

// Runs until the test opens the gate.
kernel void hold(volatile global int* gate) { while (!*gate) {} }

// Ends only once as many groups as there are in the launch run at the same time.
kernel void meet(volatile global int* count) {
    atomic_inc(count);
    while (*count < get_num_groups(0)) {}
}

kernel void say(int n) { printf("said %d\n", n); }
