// Calls a host function through its thunk. A C++ exception that reached Python would abort it.
#include <stddef.h>

#if __cpp_exceptions  // off on the systems for which the backend has no C++ runtime
namespace std {
struct exception {
    virtual ~exception() noexcept;
    virtual const char *what() const noexcept;
};
}

extern "C" int snprintf(char *, size_t, const char *, ...);
#endif

using Thunk = void (*)(void **args, void *result, void *function);

// Enough for any vector type, and for a thunk to load a whole register from a smaller value.
#define SLOT(size) __builtin_alloca_with_align((size) + 16, 64 * 8)

// Laid out as `_Plan` in functions.py. `sizes` ends with the size of the result.
struct Plan {
    Thunk thunk;
    void *function;
    size_t count;
    const size_t *sizes;
    void (*flush)();
};

// As in anydev_launch.h.
enum { RETURNED, BUSY, FAILED = -1, MESSAGE_BYTES = 1024 };

static bool invoke(const Plan *plan, void **args, void *result, char *message) {
#if __cpp_exceptions
    auto report = [=](const char *text) {
        snprintf(message, MESSAGE_BYTES, "threw a C++ exception: %s", text);
        return false;
    };
    try {
        plan->thunk(args, result, plan->function);
    } catch (const std::exception &error) {
        return report(error.what());
    } catch (const char *text) {
        return report(text);
    } catch (...) {
        return report("one that is not a std::exception");
    }
#else
    plan->thunk(args, result, plan->function);
#endif
    return true;
}

// The function that `anydev_native_call` offers. A stream starts with the count of its pending work.
extern "C" __attribute__((visibility("default"))) int host_call(
    const Plan *plan, const unsigned *stream, const void *, char **items) {
    if (stream && __atomic_load_n(stream, __ATOMIC_SEQ_CST)) return BUSY;
    const size_t count = plan->count, *sizes = plan->sizes;
    char *output = items[count + 1];
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += (sizes[i] + 63) / 64 * 64;
    void **args = (void **)SLOT(count * sizeof(void *));
    void *result = SLOT(sizes[count]);
    char *slot = (char *)SLOT(total);
    for (size_t i = 0; i < count; slot += (sizes[i++] + 63) / 64 * 64)
        args[i] = __builtin_memcpy(slot, items[i], sizes[i]);
    __builtin_memset(result, 0, sizes[count]);

    bool returned = invoke(plan, args, result, output);
    if (returned) __builtin_memcpy(output, result, sizes[count]);
    plan->flush();
    return returned ? RETURNED : FAILED;
}
