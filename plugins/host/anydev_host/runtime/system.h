/* What the runtime needs of the operating system. Each folder of systems/ defines it in system.c. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MICROSECOND 1000ll
#define MILLISECOND 1000000ll
#define SECOND 1000000000ll

enum { THREAD_STACK = 8 << 20 };

/* Called before all else, and again in a forked child, whose other threads are gone. */
void reset_system(void);
/* Nanoseconds on a clock that never steps. */
int64_t now(void);

/* Sleep for at most `timeout` ns, unless the word has left `seen`. It may also wake for no reason. */
void sleep_on(_Atomic uint32_t *word, uint32_t seen, int64_t timeout);
/* Wake at least `count` sleepers, if there are so many. The word may have been freed. */
void wake(_Atomic uint32_t *word, int count);
void yield_core(void);

/* Start a detached thread with THREAD_STACK bytes of stack, which Ctrl-C never reaches. */
bool create_thread(void *(*run)(void *), void *argument);
/* Give the calling thread a name, and the C locale. */
void adopt_thread(const char *name);
/* The lowest address of the calling thread's stack. If it is unknown, one above every stack. */
uintptr_t stack_bottom(void);

/* `size` is a multiple of `alignment`. */
void *allocate_aligned(size_t alignment, size_t size), free_aligned(void *);
/* Only advice. */
void prefer_huge_pages(void *, size_t);
void flush_output(void);
