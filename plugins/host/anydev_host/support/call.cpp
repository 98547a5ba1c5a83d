// Calls a host function through its thunk. A C++ exception that reached Python would abort it.
#include <stddef.h>

namespace std {
struct exception {
    virtual ~exception() noexcept;
    virtual const char *what() const noexcept;
};
}

extern "C" int snprintf(char *, size_t, const char *, ...), fflush(void *);
extern "C" void *stdout;

using Thunk = void (*)(void **args, void *result, void *function);

// Enough for any vector type, and for a thunk to load a whole register from a smaller value.
#define SLOT(size) __builtin_alloca_with_align((size) + 16, 64 * 8)

// `block` holds the arguments back to back. `sizes` ends with the size of the result.
// Returns false with the exception's text in `output`, or true with the result there.
extern "C" __attribute__((visibility("default"))) bool host_call(
    Thunk thunk, void *function, size_t count, const size_t *sizes, const char *block, char *output,
    size_t output_size) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += (sizes[i] + 63) / 64 * 64;
    void **args = (void **)SLOT(count * sizeof(void *));
    void *result = SLOT(sizes[count]);
    char *slot = (char *)SLOT(total);
    for (size_t i = 0; i < count; block += sizes[i], slot += (sizes[i++] + 63) / 64 * 64)
        args[i] = __builtin_memcpy(slot, block, sizes[i]);
    __builtin_memset(result, 0, sizes[count]);

    bool returned = false;
    try {
        thunk(args, result, function);
        __builtin_memcpy(output, result, sizes[count]);
        returned = true;
    } catch (const std::exception &error) {
        snprintf(output, output_size, "%s", error.what());
    } catch (const char *text) {
        snprintf(output, output_size, "%s", text);
    } catch (...) {
        snprintf(output, output_size, "one that is not a std::exception");
    }
    fflush(stdout);
    return returned;
}
