/* The REAL driver, less what came after CUDA 12.0: newer functions, PTX past ISA 8.0, and
 * relocatable code from a newer toolkit. All that is left runs on the real GPU. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum { VERSION = 12000, INVALID_VALUE = 1, NEWER_THAN_TOOLKIT = 209, UNSUPPORTED_PTX = 222 };
enum { ERROR_LOG = 5, INPUT_CUBIN = 0, INPUT_PTX = 1 };

static int (*real_create)(unsigned, int *, void **, void **);
static int (*real_add)(void *, int, char *, size_t, const char *, unsigned, int *, void **);
static __thread char *error_log;

int cuDriverGetVersion(int *version) { return *version = VERSION, 0; }

static int create(unsigned count, int *keys, void **values, void **state)
{
    for (unsigned i = 0; i < count; i++)
        if (keys[i] == ERROR_LOG)
            error_log = values[i];
    return real_create(count, keys, values, state);
}

static int add(void *state, int kind, char *data, size_t size, const char *name, unsigned count,
               int *keys, void **values)
{
    int major = 0, minor = 0;
    const char *directive = kind == INPUT_PTX ? strstr(data, ".version") : NULL;
    if (directive && sscanf(directive, ".version %d.%d", &major, &minor) && major * 10 + minor > 80) {
        sprintf(error_log, "fatal   : Unsupported .version %d.%d; current version is '8.0'", major, minor);
        return UNSUPPORTED_PTX;
    }
    if (kind == INPUT_CUBIN) {
        sprintf(error_log, "error   : Input file '%s' newer than toolkit", name);
        return NEWER_THAN_TOOLKIT;
    }
    return real_add(state, kind, data, size, name, count, keys, values);
}

int cuGetProcAddress_v2(const char *name, void **function, int version, long flags, int *found)
{
    __typeof__(cuGetProcAddress_v2) *real = dlsym(dlopen(REAL, RTLD_NOW), "cuGetProcAddress_v2");
    if (version > VERSION)
        return *function = NULL, INVALID_VALUE;
    int status = real(name, function, version, flags, found);
    if (!strcmp(name, "cuDriverGetVersion"))
        *function = cuDriverGetVersion;
    else if (!strcmp(name, "cuLinkCreate"))
        real_create = *function, *function = create;
    else if (!strcmp(name, "cuLinkAddData"))
        real_add = *function, *function = add;
    return status;
}
