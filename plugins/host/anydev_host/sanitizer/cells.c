/* The records of one cell: which of them race with a new access, and which must be kept.

   A record is dropped once every later access that would race with it must also race with one that
   is kept. Most cells thus need one record, and only the rest have lists. */
#include "state.h"

/* Only accesses that flags may order can be more than a list holds. See the manual's limits. */
enum { LONGEST = 16, CROWDED = 1 << 20 };

static struct link *link_at(const struct links *links, uint32_t number) {
    return (struct link *)links->all.items + number - 1;
}

static uint32_t first_link(const struct worker *w, uint64_t cell) {
    return (cell & ((1ull << w->plan.group_shift) - 1)) >> SITE_SHIFT;
}

static uint32_t own_lane(const struct worker *w, uint64_t record) {
    return 1u << item_of(w, record) % LANES;
}

static struct link single(const struct worker *w, uint64_t record) {
    return (struct link){record, own_lane(w, record)};
}

static bool is_single(const struct worker *w, struct link link) {
    return link.lanes == own_lane(w, link.record);
}

/* Copies a cell's records, and with `taking` frees its links. */
static int unpack(struct worker *w, uint64_t cell, bool local, bool taking, struct link *records) {
    if (!(cell & LIST)) {
        *records = single(w, cell & ~CELL_BITS);
        return cell >> SITE_SHIFT != 0;
    }
    struct links *links = &w->links[local];
    int count = 0;
    for (uint32_t number = first_link(w, cell); number; number = records[count++].next) {
        struct link link = records[count] = *link_at(links, number);
        if (taking) link_at(links, number)->next = links->unused, links->unused = number;
        if (link.record & PAIR) {
            records[count++] = single(w, link.record & ~PAIR);
            records[count] = single(w, (uint64_t)link.next << 32 | link.lanes);
        }
    }
    return count;
}

/* Returns a cell that has these records, and none of its own bits but LIST. */
static uint64_t pack(struct worker *w, const struct link *records, int count, bool local) {
    if (count == 1 && is_single(w, *records)) return records->record;
    struct links *links = &w->links[local];
    uint64_t first = 0;
    while (count--) {
        uint32_t number = links->unused;
        if (number) links->unused = link_at(links, number)->next;
        else if (!((links->all.count + 1) >> (w->plan.group_shift - SITE_SHIFT)) &&
                 append(&links->all, sizeof(struct link)))
            number = links->all.count;
        else return run_out(w), 0;
        struct link link = {records[count].record, records[count].lanes, first};
        if (!first && count && is_single(w, link) && is_single(w, records[count - 1]))
            link = (struct link){records[--count].record | PAIR, link.record, link.record >> 32};
        *link_at(links, number) = link;
        first = number;
    }
    return stamp(w, 0, 0) | first << SITE_SHIFT | LIST;
}

static void note_list(struct worker *w, uint64_t *place) {
    if (w->parallel || w->last || w->plan.publishes) return;
    uint64_t **noted = append(&w->listed, sizeof place);
    if (noted) *noted = place;
}

uint64_t copy_cell(struct worker *w, uint64_t *place, uint64_t cell) {
    if (!(cell & LIST)) return cell;
    struct link records[LONGEST];
    note_list(w, place);
    return pack(w, records, unpack(w, cell, false, false, records), false) | (cell & CELL_BITS & ~LIST);
}

/* Writes of one value do not race, so a write cannot stand for all that came before it. Such a
   record is kept, with both of these bits, for later writes of the same value. */
enum : uint64_t { OVERWRITTEN = STRICT | VARIED };
static bool is_overwritten(uint64_t record) { return (record & OVERWRITTEN) == OVERWRITTEN; }

static bool conflict(const struct worker *w, uint64_t old, const struct access *access) {
    uint64_t new = access->how, a = old & KIND, b = new & KIND;
    bool same = access->same;
    if (is_overwritten(old) && !same) return false;
    /* An atomic has seen those before it, so whoever draws the last ticket may reset the counter. */
    if (new & GUARDED && old & ATOMIC_READ) return false;
    if (a == WRITE && b == WRITE)
        return !same || old & STRICT || (old & VARIED && group_of(w, old) != w->group);
    if (a == WRITE || b == WRITE) return !(old & new & FLAG);
    return a + b == ATOMIC_WRITE && (a == READ || b == READ);
}

/* Describes a race with one of these lanes, or returns true if flags order them all. */
static bool check(struct worker *w, uint64_t old, uint32_t lanes, uint64_t new,
                  const struct access *access, struct finding *race) {
    EACH_LANE(lane, lanes) {
        uint64_t other = with_lane(w, old, lane);
        if (w->plan.publishes && is_published(w, other)) continue;
        bool unfenced = group_of(w, old) == w->group && tick_of(w, old) < w->passed;
        uint64_t detail = unfenced * UNFENCED | (access->same && !is_overwritten(old)) * SAME_VALUE;
        if (is_in_transfer(w, old) || is_in_transfer(w, new)) detail = IN_TRANSFER;
        *race = (struct finding){RACE, new, other, access->address, access->size, .detail = detail};
        return false;
    }
    return true;
}

/* Whether a later access that races with an old one, which is ordered before a new one, also races
   with the new one. */
static bool replaces(uint64_t new, uint64_t old, bool same) {
    uint64_t a = old & KIND, b = new & KIND;
    if (b == WRITE) return a == WRITE && same && !(old & STRICT);
    return a == b || (b == ATOMIC_WRITE && a == ATOMIC_READ);
}

/* Whether the running work-item made this access since its tick last changed. */
static bool is_just_before(const struct worker *w, struct link link) {
    return with_lane(w, link.record, 0) - with_lane(w, w->head.now, 0) < w->head.unit &&
           link.lanes & own_lane(w, w->head.now);
}

uint64_t add_record(struct worker *w, uint64_t *place, uint64_t cell, const struct access *access) {
    struct link records[LONGEST + 1];
    uint64_t new = w->head.now | (uint32_t)access->how, kind = new & KIND, marks = 0;
    /* A work-item's own write stands for its read. Any other that is not ordered had that value. */
    for (int i = kind == READ ? unpack(w, cell, access->local, false, records) : 0; i--;)
        if ((records[i].record & KIND) == WRITE && is_just_before(w, records[i])) return cell;
    int count = unpack(w, cell, access->local, true, records), kept = 0, alike = -1;
    uint32_t me = own_lane(w, new);
    bool alone = access->local || w->last || w->parallel, needed = true, apart = false;
    bool crowded = w->links[access->local].all.count > CROWDED;

    struct finding race; /* With the latest record, whose value is the one in memory. */
    race.kind = NOTHING;
    for (int i = 0; i < count; i++) {
        uint64_t old = records[i].record;
        bool here = group_of(w, old) == w->group;
        bool settled = here && tick_of(w, old) < (old & WRITE ? w->fenced[access->local] : w->passed);
        if (w->transfers.count && is_in_transfer(w, old)) settled = false;
        if (alone && settled) continue;
        if (is_overwritten(old) && kind == WRITE && !access->same) continue;
        uint32_t unordered = unordered_lanes(w, old, records[i].lanes, access->local);
        if (unordered && conflict(w, old, access) &&
            check(w, old, unordered, new, access, &race))
            unordered = 0;

        if (replaces(new, old, access->same)) {
            if (kind == WRITE && unordered != records[i].lanes) marks |= old & VARIED;
            if (!(records[i].lanes = unordered)) continue;
        } else if (kind == WRITE && !unordered) {
            bool brief = access->local || !w->details;
            w->details -= !brief;
            if (brief && is_just_before(w, records[i])) marks |= STRICT;
            else if (brief && settled && !w->plan.publishes) marks |= VARIED;
            else if (!crowded) records[kept] = records[i], records[kept++].record |= OVERWRITTEN;
            continue;
        }
        if ((old & KIND) == kind && !is_overwritten(old)) {
            apart |= alike >= 0 && !same_warp(w, old, records[alike].record);
            if (!w->plan.interleaves || (!here && !w->plan.publishes)) needed = false;
            alike = kept;
        }
        records[kept++] = records[i];
    }
    if (race.kind) found(w, race);
    new |= marks & STRICT ? STRICT : marks;
    /* Only a barrier of the whole group orders the accesses of two sub-groups, and that of all. */
    if (apart && (!w->plan.publishes || crowded)) needed = false;
    int slot = kept < LONGEST ? kept : alike >= 0 ? alike : kept - 1;
    /* Even a write that another stands for is kept for a while, in case its work-item reads. */
    if (!needed && kind == WRITE) needed = true, slot = apart ? alike : slot;
    for (int i = 0; needed && i < kept; i++)
        if (with_lane(w, records[i].record, 0) == with_lane(w, new, 0))
            records[i].lanes |= me, needed = false;
    if (needed) records[slot] = (struct link){new, me}, kept += slot == kept;

    uint64_t packed = pack(w, records, kept, access->local);
    if (!access->local && packed & ~cell & LIST) note_list(w, place);
    return packed | (cell & CELL_BITS & ~LIST);
}

/* Once a group has ended, nothing orders its accesses before any other's. One of each kind will do,
   and a write for all. */
void shorten_lists(struct worker *w) {
    for (uint64_t i = 0; i < w->listed.count; i++) {
        uint64_t *place = ((uint64_t **)w->listed.items)[i], cell = *place, by_kind[KIND + 1] = {0};
        if (!(cell & LIST)) continue;
        if (w->details && w->details--) continue;
        struct link records[LONGEST];
        int count = unpack(w, cell, false, true, records), kept = 0;
        while (count--) {
            uint64_t record = with_lane(w, records[count].record, __builtin_ctz(records[count].lanes));
            uint64_t *best = &by_kind[record & KIND];
            if (!(*best & OVERWRITTEN) || record & STRICT) *best = record;
            if (is_overwritten(*best)) *best &= ~VARIED;
        }
        if (by_kind[WRITE] && by_kind[READ] && !(by_kind[WRITE] & STRICT)) by_kind[WRITE] |= VARIED;
        if (by_kind[WRITE]) by_kind[READ] = 0;
        for (uint64_t kind = 0; kind <= KIND; kind++)
            if (by_kind[kind]) records[kept++] = single(w, by_kind[kind]);
        *place = pack(w, records, kept, false) | (cell & CELL_BITS & ~LIST);
    }
    w->listed.count = 0;
}
