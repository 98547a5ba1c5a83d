/* The part of system.c that Linux and macOS share. Include it after the C library's declarations. */

void yield_core(void) { sched_yield(); }

bool create_thread(void *(*run)(void *), void *argument) {
    /* Faults stay open so that faulthandler reports them. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    static const int faults[] = {SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&blocked, faults[i]);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, &attributes, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

void *allocate_aligned(size_t alignment, size_t size) { return aligned_alloc(alignment, size); }

void free_aligned(void *memory) { free(memory); }

void flush_output(void) { fflush(stdout); }
