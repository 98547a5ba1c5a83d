/* Windows 10 and later. The declarations are here since <windows.h> is slow to compile. */
#include "system.h"

#define IMPORT __declspec(dllimport)

enum { STACK_SIZE_IS_RESERVATION = 0x10000, PER_THREAD_LOCALE = 1, LC_ALL = 0, STANDARD_OUTPUT = 1 };
enum { MOST_SINGLE_WAKES = 8, NAME_LENGTH = 32 };

IMPORT int QueryPerformanceCounter(int64_t *), QueryPerformanceFrequency(int64_t *);
IMPORT int WaitOnAddress(void *, void *, size_t, unsigned long);
IMPORT void WakeByAddressSingle(void *), WakeByAddressAll(void *);
IMPORT int SwitchToThread(void), CloseHandle(void *);
IMPORT void *GetCurrentThread(void), GetCurrentThreadStackLimits(uintptr_t *, uintptr_t *);
IMPORT long SetThreadDescription(void *, const uint16_t *);
IMPORT void *_beginthreadex(void *, unsigned, void *, void *, unsigned, unsigned *);
IMPORT int _configthreadlocale(int), fflush(void *);
IMPORT char *setlocale(int, const char *);
IMPORT void *_aligned_malloc(size_t, size_t), _aligned_free(void *), *__acrt_iob_func(unsigned);

static int64_t ticks_per_second;

void reset_system(void) { QueryPerformanceFrequency(&ticks_per_second); }

int64_t now(void) {
    int64_t ticks;
    QueryPerformanceCounter(&ticks);
    return ticks / ticks_per_second * SECOND + ticks % ticks_per_second * SECOND / ticks_per_second;
}

void sleep_on(_Atomic uint32_t *word, uint32_t seen, int64_t timeout) {
    WaitOnAddress(word, &seen, sizeof seen, (timeout + MILLISECOND - 1) / MILLISECOND);
}

void wake(_Atomic uint32_t *word, int count) {
    if (count > MOST_SINGLE_WAKES) WakeByAddressAll(word);
    else while (count--) WakeByAddressSingle(word);
}

void yield_core(void) { SwitchToThread(); }

/* Windows handles Ctrl-C on a new thread. The result of `run` is cut to an exit code. */
bool create_thread(void *(*run)(void *), void *argument) {
    void *thread = _beginthreadex(NULL, THREAD_STACK, run, argument, STACK_SIZE_IS_RESERVATION, NULL);
    if (thread) CloseHandle(thread);
    return thread;
}

void adopt_thread(const char *name) {
    uint16_t wide[NAME_LENGTH] = {0};
    for (int i = 0; name[i] && i < NAME_LENGTH - 1; i++) wide[i] = name[i];
    SetThreadDescription(GetCurrentThread(), wide);
    _configthreadlocale(PER_THREAD_LOCALE);
    setlocale(LC_ALL, "C");
}

uintptr_t stack_bottom(void) {
    uintptr_t lowest, highest;
    GetCurrentThreadStackLimits(&lowest, &highest);
    return lowest;
}

void *allocate_aligned(size_t alignment, size_t size) { return _aligned_malloc(size, alignment); }

void free_aligned(void *memory) { _aligned_free(memory); }

void flush_output(void) { fflush(__acrt_iob_func(STANDARD_OUTPUT)); }

void prefer_huge_pages(void *, size_t) {}
