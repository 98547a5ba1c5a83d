/* macOS. It has no public futex before 14.4, so a sleeper waits on a condition variable, which it
   shares with all words of the same hash. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <xlocale.h>

#include "system.h"

enum { BUCKET_BITS = 6 };

static struct bucket {
    _Alignas(128) pthread_mutex_t mutex;
    pthread_cond_t changed;
} buckets[1 << BUCKET_BITS];

static locale_t c_locale;

void reset_system(void) {
    for (size_t i = 0; i < 1 << BUCKET_BITS; i++)
        buckets[i] = (struct bucket){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    if (!c_locale) c_locale = newlocale(LC_ALL_MASK, "C", NULL);
}

/* CLOCK_MONOTONIC counts whole microseconds here. */
int64_t now(void) { return clock_gettime_nsec_np(CLOCK_UPTIME_RAW); }

static struct bucket *bucket_of(_Atomic uint32_t *word) {
    return &buckets[(uintptr_t)word * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)];
}

void sleep_on(_Atomic uint32_t *word, uint32_t seen, int64_t timeout) {
    struct bucket *bucket = bucket_of(word);
    struct timespec time = {timeout / SECOND, timeout % SECOND};
    pthread_mutex_lock(&bucket->mutex);
    if (*word == seen) pthread_cond_timedwait_relative_np(&bucket->changed, &bucket->mutex, &time);
    pthread_mutex_unlock(&bucket->mutex);
}

/* Waking fewer than all could pick the sleepers of another word. */
void wake(_Atomic uint32_t *word, int) {
    struct bucket *bucket = bucket_of(word);
    pthread_mutex_lock(&bucket->mutex);
    pthread_cond_broadcast(&bucket->changed);
    pthread_mutex_unlock(&bucket->mutex);
}

void adopt_thread(const char *name) {
    pthread_setname_np(name);
    uselocale(c_locale);
}

uintptr_t stack_bottom(void) {
    pthread_t self = pthread_self();
    return (uintptr_t)pthread_get_stackaddr_np(self) - pthread_get_stacksize_np(self);
}

#include "../posix.h"

void prefer_huge_pages(void *, size_t) {}
