/* Linux. The declarations are here so that it builds with no libc headers. */
#include "system.h"

#if defined(__x86_64__)
#define SYS_FUTEX 202
#else
#define SYS_FUTEX 98
#endif

enum { FUTEX_WAIT = 128, FUTEX_WAKE = 129, CLOCK_MONOTONIC = 1, SIG_SETMASK = 2 };
enum { PTHREAD_CREATE_DETACHED = 1, MADV_HUGEPAGE = 14 };
enum { SIGILL = 4, SIGTRAP = 5, SIGBUS = 7, SIGFPE = 8, SIGSEGV = 11 };

struct timespec { long seconds, nanoseconds; };
typedef struct { _Alignas(16) char opaque[128]; } pthread_attr_t, sigset_t;
typedef uintptr_t pthread_t;

void *aligned_alloc(size_t, size_t), free(void *);
int fflush(void *), sched_yield(void), clock_gettime(int, struct timespec *);
int madvise(void *, size_t, int);
long syscall(long, ...);
int sigfillset(sigset_t *), sigdelset(sigset_t *, int);
int pthread_sigmask(int, const sigset_t *, sigset_t *);
int pthread_attr_init(pthread_attr_t *), pthread_attr_destroy(pthread_attr_t *);
int pthread_attr_setstacksize(pthread_attr_t *, size_t);
int pthread_attr_setdetachstate(pthread_attr_t *, int);
int pthread_attr_getstack(const pthread_attr_t *, void **, size_t *);
int pthread_getattr_np(pthread_t, pthread_attr_t *);
int pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
int pthread_setname_np(pthread_t, const char *);
void *newlocale(int, const char *, void *), *uselocale(void *);
pthread_t pthread_self(void);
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

void adopt_thread(const char *name) {
    pthread_setname_np(pthread_self(), name);
    uselocale(newlocale(0, "C", NULL));
}

uintptr_t stack_bottom(void) {
    static _Thread_local uintptr_t bottom;
    if (!bottom) {
        pthread_attr_t attributes;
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

#include "../posix.h"

void prefer_huge_pages(void *start, size_t size) { madvise(start, size, MADV_HUGEPAGE); }
