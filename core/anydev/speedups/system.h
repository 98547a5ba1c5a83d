/* Threads, locks and the time, on Windows and on POSIX systems. Include it after Python.h. */
#pragma once
#include <stdint.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

typedef SRWLOCK Mutex;
typedef CONDITION_VARIABLE Condition;
#define THREAD_FUNCTION(name) DWORD WINAPI name(void *unused)

static inline void init_mutex(Mutex *mutex) { InitializeSRWLock(mutex); }
static inline void lock(Mutex *mutex) { AcquireSRWLockExclusive(mutex); }
static inline int try_lock(Mutex *mutex) { return TryAcquireSRWLockExclusive(mutex); }
static inline void unlock(Mutex *mutex) { ReleaseSRWLockExclusive(mutex); }
static inline void init_condition(Condition *condition) { InitializeConditionVariable(condition); }
static inline void sleep_on(Condition *condition, Mutex *mutex) { SleepConditionVariableSRW(condition, mutex, INFINITE, 0); }
static inline void wake_one(Condition *condition) { WakeConditionVariable(condition); }
static inline void yield_core(void) { SwitchToThread(); }

static inline int64_t nanoseconds(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return ticks.QuadPart / rate.QuadPart * 1000000000 + ticks.QuadPart % rate.QuadPart * 1000000000 / rate.QuadPart;
}

static inline int start_thread(THREAD_FUNCTION((*function))) {
    HANDLE thread = CreateThread(NULL, 0, function, NULL, 0, NULL);
    if (thread) CloseHandle(thread);
    return thread != NULL;
}

#else
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <time.h>

typedef pthread_mutex_t Mutex;
typedef pthread_cond_t Condition;
#define THREAD_FUNCTION(name) void *name(void *unused)

static inline void init_mutex(Mutex *mutex) { pthread_mutex_init(mutex, NULL); }
static inline void lock(Mutex *mutex) { pthread_mutex_lock(mutex); }
static inline int try_lock(Mutex *mutex) { return pthread_mutex_trylock(mutex) == 0; }
static inline void unlock(Mutex *mutex) { pthread_mutex_unlock(mutex); }
static inline void init_condition(Condition *condition) { pthread_cond_init(condition, NULL); }
static inline void sleep_on(Condition *condition, Mutex *mutex) { pthread_cond_wait(condition, mutex); }
static inline void wake_one(Condition *condition) { pthread_cond_signal(condition); }
static inline void yield_core(void) { sched_yield(); }

static inline int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* The thread takes no signals, since Python's handlers must interrupt the main thread. */
static inline int start_thread(THREAD_FUNCTION((*function))) {
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int started = pthread_create(&thread, NULL, function, NULL) == 0;
    if (started) pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}
#endif
