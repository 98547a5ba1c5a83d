/* The least that a launch can cost: cuLaunchKernel, called from C. */
typedef unsigned long long word;
typedef int launch_kernel(word function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                          unsigned shared, word stream, void** args, void** extra);

int loop(word launch, word function, word stream, word y, word x, float a, int n, unsigned block,
         int count) {
    word range[5] = {1}; /* the last parameter of ptx-2: one dimension, and no offset */
    void* args[] = {&y, &x, &a, &n, range};
    int status = 0;
    for (int i = 0; i < count && !status; i++)
        status = ((launch_kernel*)launch)(function, (n + block - 1) / block, 1, 1, block, 1, 1, 0,
                                          stream, args, 0);
    return status;
}
