/* The cells of global memory, made for each page when a launch first touches it. They go by address,
   so arguments that overlap share them, and so do pointers that a kernel loads from memory. */
#include "lock.h"
#include "state.h"
#include "written.h"

enum { CHUNK = 2 << 20, MOST_KEPT = 32 };

struct chunk { struct chunk *next; _Alignas(16) char bytes[CHUNK - 16]; };

/* Fresh memory costs page faults, which take as long as the checks do. */
static struct { _Atomic bool lock; struct chunk *first; uint32_t count; } kept;

/* In a forked child, the thread that held the lock is gone. */
EXPORT void sanitizer_restart(void) {
    if (kept.lock) memset(&kept, 0, sizeof kept);
}

EXPORT bool sanitizer_all_written(uintptr_t start, size_t size) { return all_written(start, size); }

static void *allocate(struct worker *w, size_t size) {
    if ((size_t)(w->room_end - w->room) < size) {
        take(&kept.lock);
        struct chunk *chunk = kept.first;
        if (chunk) kept.first = chunk->next, kept.count--;
        give(&kept.lock);
        if (!chunk) {
            if (!(chunk = allocate_aligned(CHUNK, CHUNK))) return run_out(w), NULL;
            prefer_huge_pages(chunk, CHUNK);
        }
        chunk->next = w->chunks, w->chunks = chunk;
        w->room = chunk->bytes, w->room_end = (char *)(chunk + 1);
    }
    return (w->room += size) - size;
}

void free_pages(struct worker *w) {
    for (struct chunk *chunk; (chunk = w->chunks);) {
        w->chunks = chunk->next;
        take(&kept.lock);
        bool keep = kept.count < MOST_KEPT;
        if (keep) chunk->next = kept.first, kept.first = chunk, kept.count++;
        give(&kept.lock);
        if (!keep) free_aligned(chunk);
    }
}

static uint64_t *new_cells(struct worker *w, uint32_t shift) {
    uint64_t *cells = w->spare[shift];
    w->spare[shift] = NULL;
    return cells ? cells : allocate(w, (PAGE >> shift) * sizeof *cells);
}

/* Stores `made` unless another thread was first, and returns whichever is there. */
static void *publish(_Atomic(void *) *place, void *made) {
    void *there = NULL;
    return atomic_compare_exchange_strong(place, &there, made) ? made : there;
}

static _Atomic(void *) *place_of(struct worker *w, uintptr_t address) {
    _Atomic(void *) *place = &w->check->directory[address >> 36 & (RADIX - 1)];
    for (int shift = 24; shift >= 12; shift -= 12) {
        _Atomic(void *) *level = *place;
        if (!level) {
            if (!(level = allocate(w, RADIX * sizeof *level))) return NULL;
            level = publish(place, memset(level, 0, RADIX * sizeof *level));
        }
        place = &level[address >> shift & (RADIX - 1)];
    }
    return place;
}

/* The widest cell, as a shift, whose bytes are all written or all unwritten. */
static uint32_t widest_cell(const uint8_t bits[PAGE / 8]) {
    uint8_t steps = 0;
    for (int i = 0; i < PAGE / 8; i++) steps |= bits[i] ^ bits[i] >> 1;
    return steps & 0x55 ? 0 : steps & 0x22 ? 1 : 2;
}

static bool is_blank(const uint8_t bits[PAGE / 8]) {
    uint8_t any = 0;
    for (int i = 0; i < PAGE / 8; i++) any |= bits[i];
    return !any;
}

struct page *new_page(struct worker *w, uintptr_t address, uint32_t shift) {
    uint8_t bits[PAGE / 8];
    uintptr_t start = address & -PAGE;
    bool full = read_written(start, bits), blank = !full && is_blank(bits);
    if (!full && !blank) shift = min(shift, widest_cell(bits));
    _Atomic(void *) *place = place_of(w, address);
    struct page *page = allocate(w, sizeof *page);
    uint64_t *cells = new_cells(w, shift);
    char *before = w->parallel ? allocate(w, PAGE) : NULL;
    if (!place || !page || !cells || (w->parallel && !before)) return NULL;

    if (full || blank)
        for (uint32_t i = 0; i < PAGE >> shift; i++) cells[i] = full * DEFINED;
    else
        for (uint32_t at = 0; at < PAGE; at += 1 << shift)
            cells[at >> shift] = (bits[at / 8] >> at % 8 & 1) * DEFINED;
    if (before) memcpy(before, (char *)start, PAGE);
    *page = (struct page){start, cells, shift, false, before, .next = w->pages};
    struct page *there = publish(place, page);
    if (there == page) w->pages = page;
    else w->spare[shift] = cells;
    return there;
}

uint32_t *flag_at(struct worker *w, uintptr_t address) {
    struct page *page = page_at(w->check, address);
    if (!page && !(page = new_page(w, address, 2))) return NULL;
    if (!page->flags && (page->flags = allocate(w, PAGE))) memset(page->flags, 0, PAGE);
    return page->flags ? page->flags + address % PAGE / sizeof *page->flags : NULL;
}

bool split_page(struct worker *w, struct page *page, uint32_t shift) {
    uint64_t *cells = new_cells(w, shift), *old = page->cells;
    if (!cells) return false;
    uint32_t parts = 1 << (page->shift - shift);
    for (uint32_t i = 0; i < PAGE >> shift; i++) cells[i] = copy_cell(w, &cells[i], old[i / parts]);
    memset(old, 0, (PAGE >> page->shift) * sizeof *old);
    w->spare[page->shift] = old;
    page->cells = cells, page->shift = shift;
    return true;
}

/* The rest of a page may be another thread's, or read-only. */
void undo_writes(const struct worker *w) {
    for (const struct page *page = w->pages; page; page = page->next)
        for (uint32_t at = 0; at < PAGE; at++) {
            char *byte = (char *)page->start + at;
            if (page->cells[at >> page->shift] & (WAS_WRITTEN | WAS_ATOMIC) && *byte != page->before[at])
                *byte = page->before[at];
        }
}

static inline __attribute__((always_inline)) void keep_page(const struct page *page, uint32_t shift) {
    uint8_t changed[PAGE / 8], bits[PAGE / 8];
    const uint32_t cells = 8 >> shift, ones = (1 << (1 << shift)) - 1;
    for (uint32_t i = 0; i < PAGE / 8; i++) {
        changed[i] = bits[i] = 0;
        for (uint32_t k = 0; k < cells; k++) {
            uint64_t cell = page->cells[i * cells + k];
            changed[i] |= !!(cell & (WAS_WRITTEN | WAS_ATOMIC)) * ones << (k << shift);
            bits[i] |= !!(cell & DEFINED) * ones << (k << shift);
        }
    }
    update_written(page->start, changed, bits);
}

/* Tells written.c what the launch has changed. */
void keep_definitions(const struct worker *w) {
    for (const struct page *page = w->pages; page; page = page->next)
        if (page->redefined) page->shift == 2 ? keep_page(page, 2) : keep_page(page, page->shift);
}
