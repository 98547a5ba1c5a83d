/* Clocks, locks, waiting and threads, on futexes: unlike a mutex, one is reset by zeroing it. */
#include "system.h"

#if defined(__x86_64__)
#define SYS_FUTEX 202
#define relax() __builtin_ia32_pause()
#else
#define SYS_FUTEX 98
#define relax() ({ __asm__ volatile("isb"); })
#endif

enum { FUTEX_WAIT = 128, FUTEX_WAKE = 129, CLOCK_MONOTONIC = 1, SIG_SETMASK = 2, DETACHED = 1 };
enum { SIGILL = 4, SIGTRAP = 5, SIGBUS = 7, SIGFPE = 8, SIGSEGV = 11 };
enum { FREE, HELD, CONTENDED };

int pthread_create(uintptr_t *, const thread_attributes *, void *(*)(void *), void *);

int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.seconds * SECOND + time.nanoseconds;
}

static void sleep_on(_Atomic uint32_t *word, uint32_t seen, int64_t timeout) {
    struct timespec time = {timeout / SECOND, timeout % SECOND};
    syscall(SYS_FUTEX, word, (long)FUTEX_WAIT, (long)seen, &time);
}

static void wake(_Atomic uint32_t *word, int count) {
    syscall(SYS_FUTEX, word, (long)FUTEX_WAKE, (long)count);
}

void acquire(lock *word) {
    for (int tries = 0; tries < 200; tries++, relax()) {
        uint32_t expected = FREE;
        if (*word == FREE && atomic_compare_exchange_weak(word, &expected, HELD)) return;
    }
    while (atomic_exchange(word, CONTENDED) != FREE) sleep_on(word, CONTENDED, SECOND);
}

void release(lock *word) {
    if (atomic_exchange(word, FREE) == CONTENDED) wake(word, 1);
}

bool await_change(struct signal *signal, uint32_t seen, int64_t spin, int64_t timeout) {
    for (int64_t start = now(), waited = 0; waited < spin; waited = now() - start) {
        for (int tries = 0; tries < 16; tries++, relax())
            if (signal->value != seen) return true;
        /* The thread that we wait for may need this very core. */
        if (waited > 2 * MICROSECOND) sched_yield();
    }
    signal->sleepers++;
    if (signal->value == seen) sleep_on(&signal->value, seen, timeout);
    signal->sleepers--;
    return signal->value != seen;
}

void notify(struct signal *signal, int count) {
    signal->value++;
    if (signal->sleepers) wake(&signal->value, count);
}

#if defined(__x86_64__)
enum { SSE_FLAGS = 0x3f, SSE_DEFAULT = 0x1f80, X87_DEFAULT = 0x37f };

bool has_default_arithmetic(void) {
    uint16_t x87;
    __asm__ volatile("fnstcw %0" : "=m"(x87));
    return (__builtin_ia32_stmxcsr() & ~SSE_FLAGS) == SSE_DEFAULT && x87 == X87_DEFAULT;
}

static void reset_arithmetic(void) {
    __asm__ volatile("fninit");
    __builtin_ia32_ldmxcsr(SSE_DEFAULT);
}
#else
bool has_default_arithmetic(void) { return __builtin_arm_rsr64("fpcr") == 0; }

static void reset_arithmetic(void) { __builtin_arm_wsr64("fpcr", 0); }
#endif

struct start { void *(*run)(void *), *argument; const char *name; };

static void *begin(void *data) {
    struct start start = *(struct start *)data;
    free(data);
    pthread_setname_np(pthread_self(), start.name);
    /* A thread inherits its maker's rounding, flushing and traps, and the process's locale. */
    reset_arithmetic();
    uselocale(newlocale(0, "C", NULL));
    return start.run(start.argument);
}

bool start_thread(void *(*run)(void *), void *argument, const char *name) {
    struct start *start = malloc(sizeof *start);
    if (!start) return false;
    *start = (struct start){run, argument, name};

    /* Ctrl-C must reach Python's threads. Faults stay open so that faulthandler reports them. */
    signal_set blocked, before;
    sigfillset(&blocked);
    static const int faults[] = {SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&blocked, faults[i]);

    thread_attributes attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 << 20);
    pthread_attr_setdetachstate(&attributes, DETACHED);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    uintptr_t thread;
    bool started = pthread_create(&thread, &attributes, begin, start) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (!started) free(start);
    return started;
}

bool has_stack(size_t bytes) {
    static _Thread_local uintptr_t bottom;
    if (!bottom) {
        thread_attributes attributes;
        void *lowest;
        size_t size;
        bottom = UINTPTR_MAX / 2; /* If the stack is unknown, it never has room. */
        if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
            if (pthread_attr_getstack(&attributes, &lowest, &size) == 0) bottom = (uintptr_t)lowest;
            pthread_attr_destroy(&attributes);
        }
    }
    return (uintptr_t)__builtin_frame_address(0) > bottom + bytes;
}
