/* Locks, waiting and threads. A lock is one word: unlike a mutex, it is reset by zeroing it. */
#include "threads.h"

#if defined(__x86_64__)
#define relax() __builtin_ia32_pause()
#else
#define relax() ({ __asm__ volatile("isb"); })
#endif

enum { FREE, HELD, CONTENDED };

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
        if (waited > 2 * MICROSECOND) yield_core();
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
enum { USES_X87 = sizeof(long double) > sizeof(double) };

bool has_default_arithmetic(void) {
    uint16_t x87 = X87_DEFAULT;
    if (USES_X87) __asm__ volatile("fnstcw %0" : "=m"(x87));
    return (__builtin_ia32_stmxcsr() & ~SSE_FLAGS) == SSE_DEFAULT && x87 == X87_DEFAULT;
}

static void reset_arithmetic(void) {
    if (USES_X87) __asm__ volatile("fninit");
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
    adopt_thread(start.name);
    reset_arithmetic(); /* A thread inherits its maker's rounding, flushing and traps. */
    return start.run(start.argument);
}

bool start_thread(void *(*run)(void *), void *argument, const char *name) {
    struct start *start = malloc(sizeof *start);
    if (!start) return false;
    *start = (struct start){run, argument, name};
    bool started = create_thread(begin, start);
    if (!started) free(start);
    return started;
}

bool has_stack(size_t bytes) {
    return (uintptr_t)__builtin_frame_address(0) > stack_bottom() + bytes;
}
