/* Copies a launch into `context`, reading each part through the header's names. */
#include <anydev_launch.h>

static int read_launch(void *context, void *stream, const uint64_t shape[8], void **args) {
    uint64_t *out = (uint64_t *)context;
    const anydev_buffer *buffer = (const anydev_buffer *)args[0];
    const anydev_local *local = (const anydev_local *)args[2];
    *out++ = (uintptr_t)stream;
    for (int axis = 0; axis < 3; axis++) *out++ = shape[ANYDEV_GRID + axis];
    for (int axis = 0; axis < 3; axis++) *out++ = shape[ANYDEV_BLOCK + axis];
    *out++ = shape[ANYDEV_DIMS];
    *out++ = shape[ANYDEV_SHARED];
    *out++ = buffer->address;
    *out++ = buffer->nbytes;
    *out++ = *(const uint32_t *)args[1];
    *out++ = local->offset;
    *out++ = local->nbytes;
    *out++ = *(const anydev_word *)args[3];
    *out++ = *(const anydev_word *)args[4];
    return 0;
}

#ifdef __cplusplus
extern "C"
#endif
uintptr_t reader_address(void) {
    anydev_launch_function *function = read_launch;
    return (uintptr_t)function;
}
