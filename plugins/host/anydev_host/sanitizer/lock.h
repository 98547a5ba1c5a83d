/* A spin lock, for short stretches of code. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

static inline void take(_Atomic bool *lock) {
    while (atomic_exchange_explicit(lock, true, memory_order_acquire))
        while (atomic_load_explicit(lock, memory_order_relaxed)) {
#ifdef __x86_64__
            __builtin_ia32_pause();
#else
            __asm__ volatile("yield");
#endif
        }
}

static inline void give(_Atomic bool *lock) { atomic_store_explicit(lock, false, memory_order_release); }
