/* The table of tracked allocations, with a bit for each of their bytes.
 *
 * Where memory for the table runs out, bytes count as written, so that no report is false.
 */
#include "written.h"

#include "lock.h"

#define EXPORT __attribute__((visibility("default")))

/* Declared here so that this builds with no libc headers. */
void *calloc(size_t, size_t), *realloc(void *, size_t), free(void *);
void *memcpy(void *, const void *, size_t), *memmove(void *, const void *, size_t);
void *memset(void *, int, size_t);

/* A word holds the bits of WORD bytes. Allocations start at multiples of that. */
enum { WORD = 64, PAGE = 4096 };
#define ONES (~(uint64_t)0)

struct allocation {
    uintptr_t start;
    size_t size, unwritten;
    uint64_t *words; /* Null until some bytes differ from the others. */
};

/* Laid out as `_BOX` in memory.py. */
struct side { uintptr_t start; uint64_t row_pitch, slice_pitch; };
struct box { struct side dst, src; uint64_t width, height, depth; };

static _Atomic bool busy;
static struct allocation *table; /* In the order of their addresses. */
static size_t count, room;

/* Return the index of the first allocation that ends after an address. */
static size_t first_after(uintptr_t address) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (table[middle].start + table[middle].size > address) high = middle;
        else low = middle + 1;
    }
    return low;
}

/* The part of an allocation that a range overlaps, as offsets in it. `a` is null after the last. */
struct overlap { struct allocation *a; size_t from, to; uintptr_t start, end; };

static struct overlap overlap_at(size_t index, uintptr_t start, uintptr_t end) {
    if (index >= count || table[index].start >= end || start == end) return (struct overlap){};
    struct allocation *a = &table[index];
    size_t from = start > a->start ? start - a->start : 0, to = end - a->start;
    return (struct overlap){a, from, to < a->size ? to : a->size, start, end};
}

#define FOR_OVERLAPS(o, address, size)                                                   \
    for (struct overlap o = overlap_at(first_after(address), address, (address) + (size)); o.a; \
         o = overlap_at(o.a - table + 1, o.start, o.end))
#define FOR_WORDS(i, o) for (size_t i = (o).from / WORD; i * WORD < (o).to; i++)

/* Return the bits of word `i` that lie in an overlap. */
static uint64_t mask_of(const struct overlap *o, size_t i) {
    uint64_t mask = ONES;
    if (o->from > i * WORD) mask <<= o->from % WORD;
    if (o->to < (i + 1) * WORD) mask &= ONES >> (WORD - o->to % WORD);
    return mask;
}

static size_t words_of(const struct allocation *a) { return (a->size + WORD - 1) / WORD; }

static uint64_t load(const struct allocation *a, size_t i) {
    return !a->unwritten ? ONES : a->words && i < words_of(a) ? a->words[i] : 0;
}

/* Return the bits of the WORD bytes from any offset. */
static uint64_t load_from(const struct allocation *a, size_t offset) {
    size_t i = offset / WORD, shift = offset % WORD;
    return shift ? load(a, i) >> shift | load(a, i + 1) << (WORD - shift) : load(a, i);
}

static void store(struct allocation *a, size_t i, uint64_t mask, uint64_t bits) {
    uint64_t old = load(a, i), flips = (old ^ bits) & mask;
    if (!flips) return;
    if (!a->words) {
        if (!(a->words = calloc(words_of(a), sizeof old))) return (void)(a->unwritten = 0);
        if (!a->unwritten) memset(a->words, 0xff, words_of(a) * sizeof old);
    }
    a->words[i] = old ^ flips;
    a->unwritten += __builtin_popcountll(flips & old);
    a->unwritten -= __builtin_popcountll(flips & ~old);
}

static void set_written(uintptr_t start, size_t size) {
    FOR_OVERLAPS(o, start, size) {
        if (o.to - o.from == o.a->size) free(o.a->words), o.a->words = NULL, o.a->unwritten = 0;
        if (o.a->unwritten) FOR_WORDS(i, o) store(o.a, i, mask_of(&o, i), ONES);
    }
}

static void carry(uintptr_t dst, uintptr_t src, size_t size) {
    struct overlap source = overlap_at(first_after(src), src, src + size);
    if (!source.a || !source.a->unwritten || source.to - source.from != size)
        return set_written(dst, size);
    FOR_OVERLAPS(o, dst, size) FOR_WORDS(i, o) {
        size_t first = o.from > i * WORD ? o.from : i * WORD;
        uint64_t bits = load_from(source.a, source.from + (o.a->start + first - dst));
        store(o.a, i, mask_of(&o, i), bits << first % WORD);
    }
}

static void remove_overlaps(uintptr_t start, size_t size) {
    size_t first = first_after(start), end = first;
    for (; end < count && table[end].start < start + size; end++) free(table[end].words);
    if (end > first) memmove(&table[first], &table[end], (count - end) * sizeof *table);
    count -= end - first;
}

static bool make_room(void) {
    if (count < room) return true;
    struct allocation *larger = realloc(table, (2 * room + 64) * sizeof *table);
    if (larger) table = larger, room = 2 * room + 64;
    return larger;
}

/* For the sanitizer */

bool all_written(uintptr_t start, size_t size) {
    uint64_t missing = 0;
    take(&busy);
    FOR_OVERLAPS(o, start, size) {
        if (o.a->unwritten) FOR_WORDS(i, o) {
            if ((missing |= mask_of(&o, i) & ~load(o.a, i))) break;
        }
    }
    give(&busy);
    return !missing;
}

bool read_written(uintptr_t page, uint8_t bits[512]) {
    bool whole = true;
    take(&busy);
    FOR_OVERLAPS(o, page, PAGE) {
        if (o.a->unwritten) FOR_WORDS(i, o) {
            uint64_t word = load(o.a, i) | ~mask_of(&o, i);
            if (word == ONES) continue;
            if (whole) memset(bits, 0xff, PAGE / 8), whole = false;
            memcpy(bits + (o.a->start + i * WORD - page) / 8, &word, sizeof word);
        }
    }
    give(&busy);
    return whole;
}

void update_written(uintptr_t page, const uint8_t changed[512], const uint8_t bits[512]) {
    take(&busy);
    FOR_OVERLAPS(o, page, PAGE) FOR_WORDS(i, o) {
        size_t at = (o.a->start + i * WORD - page) / 8;
        uint64_t mask, word;
        memcpy(&mask, changed + at, sizeof mask), memcpy(&word, bits + at, sizeof word);
        store(o.a, i, mask & mask_of(&o, i), word);
    }
    give(&busy);
}

/* For written.py */

EXPORT void written_track(uintptr_t start, size_t size) {
    take(&busy);
    remove_overlaps(start, size);
    if (make_room()) {
        size_t at = first_after(start);
        memmove(&table[at + 1], &table[at], (count++ - at) * sizeof *table);
        table[at] = (struct allocation){start, size, size};
    }
    give(&busy);
}

EXPORT void written_forget(uintptr_t start, size_t size) {
    take(&busy);
    remove_overlaps(start, size);
    give(&busy);
}

EXPORT void written_set(uintptr_t start, size_t size) {
    take(&busy);
    set_written(start, size);
    give(&busy);
}

static uintptr_t row_of(const struct side *side, uint64_t y, uint64_t z) {
    return side->start + y * side->row_pitch + z * side->slice_pitch;
}

EXPORT void written_copy(const struct box *box) {
    for (uint64_t z = 0; z < box->depth; z++)
        for (uint64_t y = 0; y < box->height; y++) {
            take(&busy);
            carry(row_of(&box->dst, y, z), row_of(&box->src, y, z), box->width);
            give(&busy);
        }
}

/* Stores 1 or 0 for each byte of a range. */
EXPORT void written_get(uintptr_t start, size_t size, bool *flags) {
    memset(flags, true, size);
    take(&busy);
    FOR_OVERLAPS(o, start, size)
        for (size_t at = o.from; at < o.to; at++) flags[o.a->start + at - start] = load_from(o.a, at) & 1;
    give(&busy);
}

/* In a forked child. If a thread that is gone held the lock, the table may be half changed. */
EXPORT void written_restart(void) {
    if (busy) table = NULL, count = room = 0, give(&busy);
}
