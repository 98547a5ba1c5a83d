/* The layout of a launch in native code: the items of `Launch.packed()`, and the function that
 * `anydev_native_launch` offers. It is valid C and C++, and it never changes within a version of
 * the hook API. All words are in the machine's byte order.
 */
#ifndef ANYDEV_LAUNCH_H
#define ANYDEV_LAUNCH_H

#include <stdint.h>

/* Indices into a launch's `shape`. The grid and the block take three words each, x first. */
enum { ANYDEV_GRID = 0, ANYDEV_BLOCK = 3, ANYDEV_DIMS = 6, ANYDEV_SHARED = 7 };

/* `args[i]` points at the item for parameter i. A value's item is the value itself. */

/* A `global` or `constant` pointer's item: zeros for a null pointer or an empty buffer. On a device
 * without `pointers`, `address` is `int(handle)`, and the buffer starts where that memory does. */
typedef struct { uint64_t address, nbytes; } anydev_buffer;

/* A `local` pointer's item: its place within the launch's `shape[ANYDEV_SHARED]` bytes. */
typedef struct { uint64_t offset, nbytes; } anydev_local;

/* An image's item is `int(handle)`, and a sampler's is its OpenCL C `CLK_` bits. One more such item
 * follows the last parameter's, and repeats `shape[ANYDEV_DIMS]`. */
typedef uint64_t anydev_word;

/* Queue one run of a kernel. `context` is `NativeLaunch.context` and `stream` is `int(stream)`.
 * Each item is aligned to 16 bytes, and is valid until the function returns. Any thread may call,
 * several at once, without the GIL.
 *
 * Return 0 once the work is queued. Any other result must mean that nothing was queued: the core
 * then repeats the launch through `anydev_launch`, which reports the error. */
typedef int anydev_launch_function(void *context, void *stream, const uint64_t shape[8],
                                   void **args);

#endif
