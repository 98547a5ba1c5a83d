// Launched with size=1. C's printf rounds by the thread's mode, and takes its point from the locale.
kernel void show(float a) {
    printf("shown %.1f %.3e\n", a, -a);
}
