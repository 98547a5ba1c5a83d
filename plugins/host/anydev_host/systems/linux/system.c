/* Linux. The declarations are here so that it builds with no libc headers. */
#include "system.h"

#if defined(__x86_64__)
#define SYS_FUTEX 202
#else
#define SYS_FUTEX 98
#endif

enum { FUTEX_WAIT = 128, FUTEX_WAKE = 129, CLOCK_MONOTONIC = 1, SIG_SETMASK = 2, DETACHED = 1 };
enum { SIGILL = 4, SIGTRAP = 5, SIGBUS = 7, SIGFPE = 8, SIGSEGV = 11 };

struct timespec { long seconds, nanoseconds; };
typedef struct { _Alignas(16) char opaque[128]; } thread_attributes, signal_set;

void *aligned_alloc(size_t, size_t), free(void *);
int fflush(void *), sched_yield(void), clock_gettime(int, struct timespec *);
long syscall(long, ...);
int sigfillset(signal_set *), sigdelset(signal_set *, int);
int pthread_sigmask(int, const signal_set *, signal_set *);
int pthread_attr_init(thread_attributes *), pthread_attr_destroy(thread_attributes *);
int pthread_attr_setstacksize(thread_attributes *, size_t);
int pthread_attr_setdetachstate(thread_attributes *, int);
int pthread_attr_getstack(const thread_attributes *, void **, size_t *);
int pthread_getattr_np(uintptr_t, thread_attributes *);
int pthread_create(uintptr_t *, const thread_attributes *, void *(*)(void *), void *);
int pthread_setname_np(uintptr_t, const char *);
void *newlocale(int, const char *, void *), *uselocale(void *);
uintptr_t pthread_self(void);
extern void *stdout;

void reset_system(void) {} /* A futex has no state but its word. */

int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.seconds * SECOND + time.nanoseconds;
}

void sleep_on(_Atomic uint32_t *word, uint32_t seen, int64_t timeout) {
    struct timespec time = {timeout / SECOND, timeout % SECOND};
    syscall(SYS_FUTEX, word, (long)FUTEX_WAIT, (long)seen, &time);
}

void wake(_Atomic uint32_t *word, int count) {
    syscall(SYS_FUTEX, word, (long)FUTEX_WAKE, (long)count);
}

void yield_core(void) { sched_yield(); }

bool create_thread(void *(*run)(void *), void *argument) {
    /* Faults stay open so that faulthandler reports them. */
    signal_set blocked, before;
    sigfillset(&blocked);
    static const int faults[] = {SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&blocked, faults[i]);

    thread_attributes attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK);
    pthread_attr_setdetachstate(&attributes, DETACHED);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    uintptr_t thread;
    bool started = pthread_create(&thread, &attributes, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

void adopt_thread(const char *name) {
    pthread_setname_np(pthread_self(), name);
    uselocale(newlocale(0, "C", NULL));
}

uintptr_t stack_bottom(void) {
    static _Thread_local uintptr_t bottom;
    if (!bottom) {
        thread_attributes attributes;
        void *lowest;
        size_t size;
        bottom = UINTPTR_MAX / 2;
        if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
            if (pthread_attr_getstack(&attributes, &lowest, &size) == 0) bottom = (uintptr_t)lowest;
            pthread_attr_destroy(&attributes);
        }
    }
    return bottom;
}

void *allocate_aligned(size_t alignment, size_t size) { return aligned_alloc(alignment, size); }

void free_aligned(void *memory) { free(memory); }

void flush_output(void) { fflush(stdout); }
