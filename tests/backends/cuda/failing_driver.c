/* A driver that tells its VERSION, answers cuInit with STATUS, and lists no GPU. It refuses every
 * other call, and hides the functions that are newer than itself. */
#include <string.h>

enum { NOT_SUPPORTED = 801 };

int cuDriverGetVersion(int *version) { return *version = VERSION, 0; }
int cuInit(unsigned flags) { return STATUS; }
int cuDeviceGetCount(int *count) { return *count = 0, 0; }
static int refuse(void) { return NOT_SUPPORTED; }

int cuGetProcAddress_v2(const char *name, void **function, int version, long flags, int *found)
{
    *function = version > VERSION                     ? NULL
                : !strcmp(name, "cuInit")             ? (void *)cuInit
                : !strcmp(name, "cuDriverGetVersion") ? (void *)cuDriverGetVersion
                : !strcmp(name, "cuDeviceGetCount")   ? (void *)cuDeviceGetCount
                                                      : (void *)refuse;
    return 0;
}
