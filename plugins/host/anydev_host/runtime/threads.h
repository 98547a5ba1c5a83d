/* Locks, waiting and threads. */
#pragma once

#include <stdatomic.h>

#include "system.h"

#define EXPORT __attribute__((visibility("default")))

/* Declared here so that the runtime builds with no libc headers. */
void *malloc(size_t), *calloc(size_t, size_t), free(void *);
void *memcpy(void *, const void *, size_t), *memset(void *, int, size_t);

/* A word that threads can wait on. Changing it costs a system call only while one sleeps. */
struct signal { _Atomic uint32_t value, sleepers; };
typedef _Atomic uint32_t lock;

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

static inline char *copy_text(const char *text) {
    size_t size = __builtin_strlen(text) + 1;
    char *copy = malloc(size);
    return copy ? memcpy(copy, text, size) : NULL;
}

static inline uint64_t min(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t max(uint64_t a, uint64_t b) { return a > b ? a : b; }
static inline uint64_t divide_up(uint64_t a, uint64_t b) { return a / b + (a % b != 0); }
