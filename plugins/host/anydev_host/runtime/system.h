/* What the runtime needs of Linux. Declared here so that it builds with no libc headers. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

struct timespec { long seconds, nanoseconds; };
typedef struct { _Alignas(16) char opaque[128]; } thread_attributes, signal_set;

void *malloc(size_t), *calloc(size_t, size_t), *aligned_alloc(size_t, size_t), free(void *);
void *memcpy(void *, const void *, size_t), *memset(void *, int, size_t);
char *strdup(const char *);
int fflush(void *), sched_yield(void), clock_gettime(int, struct timespec *);
long syscall(long, ...);
int sigfillset(signal_set *), sigdelset(signal_set *, int);
int pthread_sigmask(int, const signal_set *, signal_set *);
int pthread_attr_init(thread_attributes *), pthread_attr_destroy(thread_attributes *);
int pthread_attr_setstacksize(thread_attributes *, size_t);
int pthread_attr_setdetachstate(thread_attributes *, int);
int pthread_attr_getstack(const thread_attributes *, void **, size_t *);
int pthread_getattr_np(uintptr_t, thread_attributes *);
int pthread_setname_np(uintptr_t, const char *);
void *newlocale(int, const char *, void *), *uselocale(void *);
uintptr_t pthread_self(void);
extern void *stdout;

#define MICROSECOND 1000ll
#define MILLISECOND 1000000ll
#define SECOND 1000000000ll

/* A word that threads can wait on. Changing it costs a system call only while one sleeps. */
struct signal { _Atomic uint32_t value, sleepers; };
typedef _Atomic uint32_t lock;

int64_t now(void);
void acquire(lock *), release(lock *);
/* Wait for the value to leave `seen`: spin for `spin` ns, then sleep for at most `timeout` ns. */
bool await_change(struct signal *, uint32_t seen, int64_t spin, int64_t timeout);
/* Advance the value and wake up to `count` sleepers. */
void notify(struct signal *, int count);
/* The thread has the default floating-point mode and the C locale. */
bool start_thread(void *(*run)(void *), void *argument, const char *name);
bool has_stack(size_t bytes);
/* This thread rounds to nearest, keeps subnormal numbers and traps nothing. */
bool has_default_arithmetic(void);

static inline uint64_t min(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t max(uint64_t a, uint64_t b) { return a > b ? a : b; }
static inline uint64_t divide_up(uint64_t a, uint64_t b) { return a / b + (a % b != 0); }
