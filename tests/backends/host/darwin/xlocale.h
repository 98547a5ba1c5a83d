/* Stands in for the last Darwin header that macos/system.c includes, with the five functions of
   Darwin's that glibc lacks. */
#include <locale.h>
#include <stdint.h>

#define CLOCK_UPTIME_RAW CLOCK_MONOTONIC_RAW
#define pthread_setname_np(name) pthread_setname_np(pthread_self(), name)

static uint64_t clock_gettime_nsec_np(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static int pthread_cond_timedwait_relative_np(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                              const struct timespec *span) {
    uint64_t end = clock_gettime_nsec_np(CLOCK_REALTIME) + span->tv_sec * 1000000000ull + span->tv_nsec;
    return pthread_cond_timedwait(condition, mutex, &(struct timespec){end / 1000000000, end % 1000000000});
}

static size_t stack_of(pthread_t thread, void **lowest) {
    pthread_attr_t attributes;
    size_t size;
    pthread_getattr_np(thread, &attributes);
    pthread_attr_getstack(&attributes, lowest, &size);
    pthread_attr_destroy(&attributes);
    return size;
}

static size_t pthread_get_stacksize_np(pthread_t thread) { return stack_of(thread, &(void *){0}); }

/* The top of the stack. */
static void *pthread_get_stackaddr_np(pthread_t thread) {
    void *lowest;
    size_t size = stack_of(thread, &lowest);
    return (char *)lowest + size;
}
