/* The state of one checked launch.

   On one thread, groups run in order and every race is found with both of its accesses. A large
   launch is first tried on many threads, which only prove that no two groups conflict. If they
   cannot, or find any fault, their writes are undone and one thread runs it again. */
#pragma once

#include "interface.h"
#include "table.h"

/* More of a cell's own bits: several groups have used it, and every way in which it was used. */
enum : uint64_t {
    MANY = 1 << 7, WAS_READ = 1 << 8, WAS_WRITTEN = 1 << 9, WAS_ATOMIC = 1 << 10,
    HISTORY = WAS_READ | WAS_WRITTEN | WAS_ATOMIC,
    CELL_BITS = DEFINED | LIST | MANY | HISTORY,
};
enum { LANES = 32, PAGE = 4096 };

/* Laid out as `_Plan` in launching.py. */
struct plan {
    int32_t (*run)(void **args, const uint64_t *shape, uint64_t first, uint64_t end, void *scratch,
                   char *fault);
    char *(*run_work)(const struct work *);
    uint64_t shape[8];
    uint64_t scratch, local_start, local_end; /* Private memory has the rest of the scratch. */
    uint64_t watched;
    uint64_t local_shift; /* A local cell has 1 << local_shift bytes. */
    uint64_t item_shift, tick_shift, group_shift;
    uint64_t interleaves; /* A work-item may stop between two barriers, and others run. */
    uint64_t publishes;   /* Fences and flags may order accesses. */
    uint64_t parallel;
};

/* Read by reports.py. An address in local memory is given as an offset in the scratch memory. */
struct finding {
    enum : uint64_t {
        NOTHING, RACE, UNWRITTEN, LEAKED, MASK, MISALIGNED, STALLED, UNAWAITED, UNEVEN,
        ENDLESS, TOO_LONG, FULL
    } kind;
    uint64_t record, other, address, size, local, detail;
};

enum { UNFENCED = 1, SAME_VALUE = 2, IN_TRANSFER = 4 }; /* The `detail` of a race. */

/* The cells of 4096 bytes of global memory. */
struct page {
    uintptr_t start;
    uint64_t *cells;
    uint32_t shift; /* A cell has 1 << shift bytes. */
    _Atomic bool redefined;
    char *before;   /* In a parallel run, the bytes as they were. */
    uint32_t *flags; /* What has been published at each 4 bytes, if at any. See flags.c. */
    struct page *next;
};

/* One record of a list, for the lanes of its sub-group that made the same access. A stored link
   whose record has PAIR ends its list with two records of one lane each. The second takes the place
   of `lanes` and `next`. */
enum : uint64_t { PAIR = LIST };
struct link { uint64_t record; uint32_t lanes, next; };
struct links { struct array all; uint32_t unused; };

/* In each array, [0] orders earlier reads and [1] earlier writes. Ticks below these are ordered. */
struct warp {
    uint32_t floors[2];
    uint32_t leaving; /* Lanes whose last meeting is recorded, and that have not run since. */
    bool uneven;      /* `clocks` is in use. */
    uint32_t clocks[2][LANES][LANES];
};

struct item {
    uint32_t known, published; /* Nodes of flags.c. */
    uintptr_t locks[4], polled;
    uint64_t seen;
};

struct flags {
    struct array nodes, views, unlocks, frontier;
    struct table latest; /* For the flags in local memory. */
    uint32_t searched, search; /* The node that the frontier came from, and the mark that it left. */
    uint32_t hit;              /* The marked node that last covered an access. */
    uint32_t lowest;           /* Below this, the only marked nodes are on the frontier. */
};

enum { RADIX = 4096 };

struct check {
    struct work work;
    const struct plan *plan;
    void **args;
    bool parallel;
    _Atomic bool stopped, lock;
    struct worker *idle;
    _Atomic(void *) directory[RADIX];
};

struct worker {
    struct head head;
    struct check *check;
    struct plan plan;
    struct worker *next;
    bool parallel, last; /* No group will look at the records of the last one. */
    uintptr_t scratch, local;
    uint64_t local_size, private_size, count, group;
    uint32_t passed, fenced[2]; /* The tick after the last barrier; with a global or a local fence. */
    uint32_t latest;
    uint64_t *local_cells;
    struct links links[2]; /* Global, local. */
    struct array listed;   /* The global cells that this group has given lists. */
    struct warp *warps;
    struct item *items;
    struct flags flags;
    struct table copies; /* The origin of each private byte. */
    struct array transfers; /* The asynchronous copies that nobody has waited for, oldest first. */
    uint32_t begun[MOST_ITEMS];
    bool transferred;
    uint64_t polls;
    uint64_t details; /* How many more overwritten records to keep only so that a report can name them. */
    struct page *pages;
    struct chunk *chunks;
    char *room, *room_end;
    uint64_t *spare[3];
    struct finding finding;
};

static inline uint64_t group_of(const struct worker *w, uint64_t record) {
    return record >> w->plan.group_shift;
}
static inline uint32_t tick_of(const struct worker *w, uint64_t record) {
    return (record & ((1ull << w->plan.group_shift) - 1)) >> w->plan.tick_shift;
}
static inline uint32_t item_of(const struct worker *w, uint64_t record) {
    return (record & ((1ull << w->plan.tick_shift) - 1)) >> w->plan.item_shift;
}
static inline uint64_t stamp(const struct worker *w, uint64_t tick, uint64_t item) {
    return w->group << w->plan.group_shift | tick << w->plan.tick_shift | item << w->plan.item_shift;
}
static inline uint64_t with_lane(const struct worker *w, uint64_t record, uint64_t lane) {
    return (record & ~((LANES - 1) * w->head.unit)) | lane * w->head.unit;
}
static inline bool same_warp(const struct worker *w, uint64_t a, uint64_t b) {
    return group_of(w, a) == group_of(w, b) && item_of(w, a) / LANES == item_of(w, b) / LANES;
}
static inline bool is_local(const struct worker *w, uintptr_t address) {
    return address - w->local < w->local_size;
}
#define EACH_LANE(lane, mask) \
    for (uint32_t rest_##lane = (mask), lane; \
         rest_##lane && (lane = __builtin_ctz(rest_##lane), true); rest_##lane &= rest_##lane - 1)

/* run.c. The first finding stands, except that a race explains a read of unwritten bytes. */
void found(struct worker *, struct finding);
void run_out(struct worker *);
void give_up(struct worker *);

/* accesses.c */
void offer_accesses(struct head *);

/* cells.c */
struct access { uintptr_t address; uint64_t size, how; bool local, same; };
/* Checks an access against a cell, and returns the cell with its record added. */
uint64_t add_record(struct worker *, uint64_t *place, uint64_t cell, const struct access *);
uint64_t copy_cell(struct worker *, uint64_t *place, uint64_t cell);
void shorten_lists(struct worker *);

/* order.c */
void offer_order(struct head *);
void begin_order(struct worker *);
uint32_t next_tick(struct worker *, uint32_t tick);
/* The lanes whose access no barrier or sub-group function orders before the running item's. */
uint32_t unordered_lanes(const struct worker *, uint64_t record, uint32_t lanes, bool local);

/* flags.c */
void pass_fence(struct worker *, uint64_t beyond_group);
/* Takes what a flag has published, and adds to it. Returns `how`, with what that shows of it. */
uint64_t use_flag(struct worker *, uintptr_t address, uint64_t how);
void share_knowledge(struct worker *, struct item *first, uint32_t count, uint32_t lanes);
bool is_published(struct worker *, uint64_t record);

/* transfers.c */
void offer_transfers(struct head *);
bool is_in_transfer(const struct worker *, uint64_t record);
void settle(struct worker *);
void end_transfers(struct worker *, bool failed);

/* pages.c */
struct page *new_page(struct worker *, uintptr_t address, uint32_t shift);
uint32_t *flag_at(struct worker *, uintptr_t address);
bool split_page(struct worker *, struct page *, uint32_t shift);
void undo_writes(const struct worker *);
void keep_definitions(const struct worker *);
void free_pages(struct worker *);

static inline struct page *page_at(const struct check *check, uintptr_t address) {
    _Atomic(void *) const *level = check->directory[address >> 36 & (RADIX - 1)];
    if (level) level = level[address >> 24 & (RADIX - 1)];
    return level ? level[address >> 12 & (RADIX - 1)] : NULL;
}
