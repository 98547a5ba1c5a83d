// Loads and stores with cache hints, fences, and where a pointer points.
// Prelude for: __ld(c[agsv]|lu)|__st(w[bt]|c[gs])|__threadfence\w*|__cvta_\w+
// Prelude for: __is(Global|Shared|Local|(Grid)?Constant)
#pragma once

namespace __anydev {
template <int bytes> struct word { typedef unsigned long long type; };
template <> struct word<1> { typedef unsigned char type; };
template <> struct word<2> { typedef unsigned short type; };
template <> struct word<4> { typedef unsigned type; };
template <class T> struct same { typedef T type; };

// A copy that the compiler neither drops nor repeats, as a class's assignment cannot be.
template <class T> void copy_uncached(T* to, const T* from, bool storing) {
    typedef typename word<alignof(T)>::type Word;
    for (size_t i = 0; i < sizeof(T) / sizeof(Word); i++)
        if (storing)
            ((volatile Word*)to)[i] = ((const Word*)from)[i];
        else
            ((Word*)to)[i] = ((const volatile Word*)from)[i];
}
template <class T> T load_uncached(const T* p) {
    T value;
    copy_uncached(&value, p, false);
    return value;
}

bool is_shared(const void*) __asm__("anydev.is_local");
bool is_private(const void*) __asm__("anydev.is_private");
} // namespace __anydev

// The pack makes these lose to a source's own templates.
#define ANYDEV_LOAD(name, value)                                                                   \
    template <class T, class... None> T name(const T* p, None...) { return value; }
#define ANYDEV_STORE(name, ...)                                                                    \
    template <class T> void name(T* p, typename __anydev::same<T>::type value) { __VA_ARGS__; }

ANYDEV_LOAD(__ldca, *p) ANYDEV_LOAD(__ldcs, *p) ANYDEV_LOAD(__ldlu, *p)
ANYDEV_STORE(__stwb, *p = value) ANYDEV_STORE(__stcs, *p = value)
// These go past a multiprocessor's cache, so blocks use them to talk to each other.
ANYDEV_LOAD(__ldcg, __anydev::load_uncached(p)) ANYDEV_LOAD(__ldcv, __anydev::load_uncached(p))
ANYDEV_STORE(__stcg, __anydev::copy_uncached(p, &value, true))
ANYDEV_STORE(__stwt, __anydev::copy_uncached(p, &value, true))

inline void __threadfence_block() { __anydev_block_fence(); }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_system() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

inline unsigned __isShared(const void* p) { return __anydev::is_shared(p); }
inline unsigned __isLocal(const void* p) { return __anydev::is_private(p); }
inline unsigned __isGlobal(const void* p) { return !__isShared(p) && !__isLocal(p); }
unsigned __isConstant(const void*) ANYDEV_LACKS("__isConstant");
unsigned __isGridConstant(const void*) ANYDEV_LACKS("__isGridConstant");
size_t __cvta_generic_to_shared(const void*) ANYDEV_LACKS("__cvta_generic_to_shared");
size_t __cvta_generic_to_global(const void*) ANYDEV_LACKS("__cvta_generic_to_global");
void* __cvta_shared_to_generic(size_t) ANYDEV_LACKS("__cvta_shared_to_generic");
void* __cvta_global_to_generic(size_t) ANYDEV_LACKS("__cvta_global_to_generic");
