/* What a kernel calls before it touches memory: finds the cells, and follows unwritten bytes. */
#include "state.h"

#define INLINE static inline __attribute__((always_inline))

/* An origin has the address, these bits, and the site of the read. One that is only STOP has none. */
enum : uint64_t {
    STOP = 1, ADDRESS = (1ull << 48) - 1,
    PARTLY = 1ull << 48,   /* Some of the bytes are written, so a copy counts as written. */
    UNTOUCHED = 1ull << 49, /* An ELEMENT that not even a copy has reached. */
    READ_AT = 50,
};
enum { MOST_POLLS = 1 << 28 };

static const uint16_t history_of[] = {WAS_READ, WAS_WRITTEN, WAS_ATOMIC, WAS_ATOMIC};

/* What a cell becomes. Most accesses are the first, or follow one of the same work-item. */
INLINE uint64_t changed(struct worker *w, uint64_t *place, uint64_t cell, const struct access *access,
                        bool defined) {
    uint64_t record = w->head.now | (uint32_t)access->how, kind = record & KIND;
    bool own = cell - w->head.now < w->head.unit && !(cell & (LIST | ATOMIC_READ));
    if (!(cell >> SITE_SHIFT))
        cell |= record;
    else if (own && kind == WRITE && (access->local || !w->details))
        cell = record | (cell & CELL_BITS) |
               (cell & WRITE && access->same ? cell & (STRICT | VARIED) : STRICT);
    else if (!(own && kind == READ))
        cell = add_record(w, place, cell, &(struct access[]){*access}[0]);
    cell |= history_of[kind];
    return kind & WRITE ? (cell & ~DEFINED) | defined * DEFINED : cell;
}

/* Returns the cell as it was. Other threads may change it, but never its records. */
INLINE uint64_t change_shared(struct worker *w, uint64_t *place, const struct access *access,
                              bool defined) {
    uint64_t cell = __atomic_load_n(place, __ATOMIC_RELAXED), use = history_of[access->how & KIND], new;
    do {
        if (cell & MANY || (cell & HISTORY && group_of(w, cell) != w->group)) {
            new = cell | MANY | use;
            if (use == WAS_WRITTEN || (new & HISTORY) != use) give_up(w);
        } else
            new = changed(w, place, cell, access, defined);
    } while (new != cell && !__atomic_compare_exchange_n(place, &cell, new, false, __ATOMIC_RELAXED,
                                                         __ATOMIC_RELAXED));
    return cell;
}

/* Returns null if there is no memory. The cell may be wider than asked, in a parallel run. */
INLINE struct page *page_for(struct worker *w, uintptr_t address, uint32_t shift) {
    struct page *page = page_at(w->check, address);
    if (!page && !(page = new_page(w, address, shift))) return NULL;
    if (shift >= page->shift) return page;
    if (w->parallel) return give_up(w), page;
    return split_page(w, page, shift) ? page : NULL;
}

INLINE bool holds(uintptr_t address, uint32_t shift, uint64_t value) {
    if (shift == 2) return !__builtin_memcmp((void *)address, &value, 4);
    return shift ? !__builtin_memcmp((void *)address, &value, 2) : *(uint8_t *)address == (uint8_t)value;
}

static origin visit_private(struct worker *w, uintptr_t address, uint64_t size, uint64_t how,
                            origin from) {
    uint64_t spoilt = 0;
    origin first = 0;
    for (uintptr_t at = address; at < address + size && (from || w->head.spoilt); at++) {
        origin old = look_up(&w->copies, at);
        spoilt += !!old, first = first ? first : old;
        if (!(how & WRITE) || old == from) continue;
        w->head.spoilt = true;
        if (!put(&w->copies, at, from)) run_out(w);
    }
    return !first || spoilt == size ? first : how & FIELDS ? 0 : first | PARTLY;
}

/* Returns the origin of the bytes as they were. */
static origin visit(struct worker *w, uintptr_t address, uint64_t size, uint64_t how, uint64_t value,
                    origin from) {
    if (from & PARTLY) from = 0;
    if (address - w->local - w->local_size < w->private_size)
        return visit_private(w, address, size, how, from);
    bool local = is_local(w, address);
    uint32_t shift = __builtin_ctzll(address | size | 4);
    if (local && shift < w->plan.local_shift)
        return found(w, (struct finding){MISALIGNED, w->head.now | (uint32_t)how, 0, address, size}), 0;
    if (from & UNTOUCHED && !local)
        found(w, (struct finding){LEAKED, w->head.now | from >> READ_AT << SITE_SHIFT,
                                  (uint32_t)how, from & ADDRESS, size});

    uint64_t all = DEFINED, any = 0;
    for (uintptr_t at = address, end = address + size, step; at < end; at += step) {
        struct page *page = local ? NULL : page_for(w, at, shift);
        if (!local && !page) return 0;
        uint32_t width = local ? w->plan.local_shift : page->shift;
        uint64_t *place = local ? w->local_cells + ((at - w->local) >> width)
                                : page->cells + (at % PAGE >> width);
        step = (1 << width) - (at & ((1 << width) - 1));
        struct access access = {at, size, how, local};
        if ((how & KIND) == WRITE && shift >= width && at - address < 8)
            access.same = holds(at, width, value >> 8 * (at - address));
        uint64_t old = *place;
        if (w->parallel && !local) old = change_shared(w, place, &access, !from);
        else *place = changed(w, place, old, &access, !from);
        if (how & WRITE && page && !(old & DEFINED) == !from && !page->redefined)
            atomic_store_explicit(&page->redefined, true, memory_order_relaxed);
        all &= old, any |= old;
    }
    if (all || (any & DEFINED && how & FIELDS)) return 0;
    uint64_t bits = any & DEFINED ? PARTLY : how & ELEMENT && !(any & WAS_WRITTEN) ? UNTOUCHED : 0;
    return (address & ADDRESS) | bits | (uint64_t)((uint32_t)how >> SITE_SHIFT) << READ_AT;
}

/* Groups run in order, so a work-item that waits for a later group would wait for ever. */
static bool is_stalled(struct worker *w, uintptr_t address, uint64_t size, uint64_t how) {
    struct item *item = &w->items[item_of(w, w->head.now)];
    uint64_t value = 0;
    memcpy(&value, (void *)address, min(size, sizeof value));
    w->polls = item->polled == address && item->seen == value ? w->polls + 1 : 0;
    item->polled = address, item->seen = value;
    if (w->polls < MOST_POLLS) return false;
    found(w, (struct finding){STALLED, w->head.now | (uint32_t)how, 0, address, size});
    return true;
}

static __attribute__((noinline)) origin visit_any(struct worker *w, uintptr_t address, uint64_t size,
                                                  uint64_t how, uint64_t value, origin from) {
    if (how & FLAG && how & ATOMIC_READ && is_stalled(w, address, size, how)) return STOP;
    if (how & (FLAG | ATOMIC_READ) && w->plan.publishes) how = use_flag(w, address, how);
    return visit(w, address, size, how, value, from);
}

/* The usual accesses to one global cell: the first, a write after the work-item's own read, and a
   read or an atomic for which an earlier one stands. Returns 0 for the others. */
INLINE uint64_t changed_at_once(const struct worker *w, uint64_t cell, uint64_t how) {
    uint64_t kind = how & KIND, use = history_of[kind], record = w->head.now | (uint32_t)how | use;
    if (cell == DEFINED || (!cell && kind == WRITE)) return record | DEFINED;
    if ((cell & (LIST | DEFINED)) != DEFINED) return 0;
    if (cell & MANY) return (cell & HISTORY) == use && kind != WRITE ? cell : 0;
    if (cell - w->head.now < w->head.unit && !(cell & ATOMIC_READ)) {
        if (kind == READ) return cell | use;
        if (kind == WRITE && !(cell & WRITE) && !w->details) return record | (cell & CELL_BITS) | STRICT;
    }
    bool recent = cell >= w->head.shared && group_of(w, cell) == w->group;
    return recent && (cell & KIND) == kind && kind != WRITE ? cell : 0;
}

static origin access(struct worker *w, uintptr_t address, uint64_t size, uint64_t how, uint64_t value,
                     origin from) {
    struct page *page = page_at(w->check, address);
    bool plain = !from && !(how & FLAG) && !(how & ATOMIC_READ && w->plan.publishes);
    if (page && plain && size == 1u << page->shift && !(address & (size - 1))) {
        uint64_t *place = page->cells + (address % PAGE >> page->shift);
        uint64_t cell = __atomic_load_n(place, __ATOMIC_RELAXED), new = changed_at_once(w, cell, how);
        if (!cell) atomic_store_explicit(&page->redefined, true, memory_order_relaxed);
        if (new && new == cell) return 0;
        if (new && !w->parallel) return *place = new, 0;
        if (new && __sync_bool_compare_and_swap(place, cell, new)) return 0;
    }
    return visit_any(w, address, size, how, value, from);
}

static uint64_t piece_size(uintptr_t bits) { return 1 << __builtin_ctzll(bits | 4); }

static void copy(struct worker *w, uintptr_t to, uintptr_t from, uint64_t size, uint64_t how_to,
                 uint64_t how_from) {
    uint64_t step = piece_size((how_to ? to : 0) | (how_from ? from : 0) | size);
    for (uint64_t done = 0; done < size; done += step) {
        uint64_t at = to - from < size ? size - step - done : done, value = 0; /* as memmove does */
        origin unwritten = how_from ? access(w, from + at, step, how_from, 0, 0) : 0;
        if (step == 4) memcpy(&value, (void *)(from + at), 4);
        else memcpy(&value, (void *)(from + at), step);
        if (how_to) access(w, to + at, step, how_to, value, unwritten & ~UNTOUCHED);
    }
}

static void fill(struct worker *w, uintptr_t to, uint64_t byte, uint64_t size, uint64_t how) {
    for (uint64_t at = 0, step = piece_size(to | size); at < size; at += step)
        access(w, to + at, step, how, byte * 0x01010101, 0);
}

static void use(struct worker *w, origin from, uint64_t site) {
    uint64_t read = w->head.now | from >> READ_AT << SITE_SHIFT;
    if (from == STOP) return found(w, (struct finding){ENDLESS, w->head.now | site << SITE_SHIFT});
    found(w, (struct finding){UNWRITTEN, read, site << SITE_SHIFT, from & ADDRESS});
}

void offer_accesses(struct head *head) {
    head->access = access, head->copy = copy, head->fill = fill, head->use = use;
}
