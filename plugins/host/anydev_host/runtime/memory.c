/* Copies and fills. An item is a piece of a row, so that one long row is shared out too. */
#include "runtime.h"

enum { PIECE = 64 << 10, INLINE_BYTES = 512 << 10, ROW_COST = 128 };

struct side { char *start; uint64_t row_pitch, slice_pitch; };

/* Laid out as `_BOX` in memory.py. */
struct box { struct side dst, src; uint64_t width, height, depth; };

struct transfer {
    struct task task;
    struct box box;
    char pattern[16];
};

static char *row_of(const struct side *side, uint64_t y, uint64_t z) {
    return side->start + y * side->row_pitch + z * side->slice_pitch;
}

static int copy_bytes(const struct work *work, uint64_t first, uint64_t end, void *, char *) {
    const struct box *box = &((const struct transfer *)work)->box;
    uint64_t pieces = divide_up(box->width, PIECE);
    for (uint64_t row = first / pieces; row * pieces < end; row++) {
        uint64_t from = (max(first, row * pieces) - row * pieces) * PIECE;
        uint64_t to = min((end - row * pieces) * PIECE, box->width);
        uint64_t y = row % box->height, z = row / box->height;
        memcpy(row_of(&box->dst, y, z) + from, row_of(&box->src, y, z) + from, to - from);
    }
    return 0;
}

/* For rows of up to a piece. A constant width turns the call of memcpy into one move. */
static inline __attribute__((always_inline)) void copy_rows_of(const struct box *box, uint64_t width,
                                                               uint64_t row, uint64_t end) {
    uint64_t dst_pitch = box->dst.row_pitch, src_pitch = box->src.row_pitch;
    while (row < end) {
        uint64_t y = row % box->height, z = row / box->height;
        uint64_t count = min(end - row, box->height - y);
        char *dst = row_of(&box->dst, y, z), *src = row_of(&box->src, y, z);
        for (uint64_t i = 0; i < count; i++) memcpy(dst + i * dst_pitch, src + i * src_pitch, width);
        row += count;
    }
}

static int copy_rows(const struct work *work, uint64_t first, uint64_t end, void *, char *) {
    const struct box *box = &((const struct transfer *)work)->box;
    switch (box->width) {
    case 1: copy_rows_of(box, 1, first, end); break;
    case 2: copy_rows_of(box, 2, first, end); break;
    case 4: copy_rows_of(box, 4, first, end); break;
    case 8: copy_rows_of(box, 8, first, end); break;
    case 16: copy_rows_of(box, 16, first, end); break;
    default: copy_rows_of(box, box->width, first, end);
    }
    return 0;
}

static int fill_bytes(const struct work *work, uint64_t first, uint64_t end, void *, char *) {
    const struct transfer *fill = (const struct transfer *)work;
    char *dst = fill->box.dst.start + first * PIECE;
    uint64_t size = min(end * PIECE, fill->box.width) - first * PIECE, done = 0;
    char pattern[16];
    memcpy(pattern, fill->pattern, 16);
    if (__builtin_memcmp(pattern, pattern + 1, 15) == 0) return memset(dst, *pattern, size), 0;
#pragma unroll 4 /* A loop of one store is slower or faster by where the linker puts it. */
    for (; done + 16 <= size; done += 16) memcpy(dst + done, pattern, 16);
    memcpy(dst + done, fill->pattern, size - done);
    return 0;
}

static enum status submit(struct stream *stream, struct transfer *transfer) {
    struct box *box = &transfer->box;
    struct work *work = &transfer->task.work;
    uint64_t rows = box->height * box->depth;
    work->items = rows * divide_up(box->width, PIECE);
    work->grain = divide_up(2 * PIECE, min(box->width, PIECE) + ROW_COST);
    if (rows * (box->width + ROW_COST) <= INLINE_BYTES && run_if_idle(stream, work)) return DONE;
    transfer->task.size = sizeof *transfer;
    struct transfer *kept = malloc(sizeof *kept);
    return enqueue(stream, kept ? memcpy(kept, transfer, sizeof *kept) : NULL);
}

EXPORT enum status host_copy(struct stream *stream, const struct box *box) {
    struct transfer copy = {.task.work.run = box->width > PIECE ? copy_bytes : copy_rows, .box = *box};
    return submit(stream, &copy);
}

EXPORT enum status host_fill(struct stream *stream, char *dst, uint64_t size,
                             const char pattern[16]) {
    struct transfer fill = {
        .task.work.run = fill_bytes,
        .box = {.dst.start = dst, .width = size, .height = 1, .depth = 1},
    };
    memcpy(fill.pattern, pattern, 16);
    return submit(stream, &fill);
}

/* The core's native launcher calls these two. A buffer's item is its address and its length. */

EXPORT enum status host_copy_command(void *, struct stream *stream, const void *, uint64_t **items) {
    struct box box = {{(char *)items[0][0]}, {(char *)items[1][0]}, items[0][1], 1, 1};
    return host_copy(stream, &box);
}

EXPORT enum status host_fill_command(void *, struct stream *stream, const void *, uint64_t **items) {
    char pattern[16];
    for (int i = 0; i < 16; i++) pattern[i] = ((char *)items[1])[i & (*items[2] - 1)];
    return host_fill(stream, (char *)items[0][0], items[0][1], pattern);
}
