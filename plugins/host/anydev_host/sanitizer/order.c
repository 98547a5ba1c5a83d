/* The order that barriers and sub-group functions give to the accesses of one group.

   Each work-item has a tick, which grows at every such call and at every fence. Those that meet go
   on with a tick above all of theirs, so an access is ordered if its tick is below that of a meeting
   which its work-item took part in. A call with no fence for some memory still orders the reads
   before it, since they have delivered their values. */
#include "state.h"

uint32_t next_tick(struct worker *w, uint32_t tick) {
    if ((tick + 1ull) >> (w->plan.group_shift - w->plan.tick_shift))
        return found(w, (struct finding){TOO_LONG, .detail = tick}), tick;
    w->latest = max(w->latest, tick + 1);
    return tick + 1;
}

static void start_phase(struct worker *w) {
    uint64_t first = stamp(w, w->passed, 0), unit = w->head.unit, count = w->count;
    for (uint64_t item = 0, each = first; item < count; each += unit) w->head.stamps[item++] = each;
    w->head.now = first;
    settle(w);
    /* Unless work-items interleave, the first to read has finished before another writes. */
    w->head.shared = w->plan.interleaves ? UINT64_MAX : first;
}

void begin_order(struct worker *w) {
    w->head.departed = MOST_ITEMS;
    w->latest = w->passed = w->fenced[false] = w->fenced[true] = 1;
    start_phase(w);
    for (uint64_t i = 0; w->warps && i * LANES < w->count; i++)
        memset(&w->warps[i], 0, w->warps[i].uneven ? sizeof *w->warps : offsetof(struct warp, clocks));
    if (w->items) memset(w->items, 0, w->count * sizeof *w->items);
}

static void pass_barrier(struct worker *w, uint64_t fences) {
    w->passed = next_tick(w, w->latest);
    if (fences & GLOBAL_FENCE) w->fenced[false] = w->passed;
    if (fences & LOCAL_FENCE) w->fenced[true] = w->passed;
    start_phase(w);
    if (w->plan.publishes) share_knowledge(w, w->items, w->count, UINT32_MAX);
}

static void merge_clocks(uint32_t clocks[LANES][LANES], uint32_t lanes, uint32_t tick) {
    uint32_t merged[LANES] = {0};
    EACH_LANE(lane, lanes) {
        for (int i = 0; i < LANES; i++)
            merged[i] = merged[i] > clocks[lane][i] ? merged[i] : clocks[lane][i];
        merged[lane] = tick;
    }
    EACH_LANE(lane, lanes) memcpy(clocks[lane], merged, sizeof merged);
}

/* All the lanes have arrived, so the first to leave records the meeting for them. */
static void meet(struct worker *w, uint64_t mask, uint64_t orders_writes, uint64_t site) {
    uint32_t item = item_of(w, w->head.now), first = item & -LANES, me = 1u << item % LANES;
    struct warp *warp = &w->warps[item / LANES];
    if (warp->leaving & me) return (void)(warp->leaving &= ~me);
    if (!(mask & me))
        return found(w, (struct finding){MASK, w->head.now | site << SITE_SHIFT, .detail = mask});
    uint32_t all = UINT32_MAX >> (LANES - min(w->count - first, LANES)), lanes = mask & all, tick = 0;
    uint64_t *stamps = w->head.stamps + first;
    EACH_LANE(lane, lanes) tick = max(tick, tick_of(w, stamps[lane]));
    tick = next_tick(w, tick);
    EACH_LANE(lane, lanes) stamps[lane] = stamp(w, tick, first + lane);
    w->head.now = stamps[item % LANES];
    warp->leaving |= lanes & ~me;
    for (uint64_t writes = 0; writes <= orders_writes; writes++)
        if (lanes == all) warp->floors[writes] = tick;
        else warp->uneven = true, merge_clocks(warp->clocks[writes], lanes, tick);
    if (w->plan.publishes) share_knowledge(w, w->items + first, min(w->count - first, LANES), lanes);
}

uint32_t unordered_lanes(const struct worker *w, uint64_t record, uint32_t lanes, bool local) {
    if (group_of(w, record) != w->group) return lanes;
    if (w->transfers.count && is_in_transfer(w, record)) return lanes;
    uint32_t tick = tick_of(w, record), item = item_of(w, w->head.now);
    bool writes = record & WRITE;
    if (tick < (writes ? w->fenced[local] : w->passed)) return 0;
    if (item_of(w, record) / LANES != item / LANES) return lanes;
    lanes &= ~(1u << item % LANES);
    if (!lanes || !w->warps) return lanes;
    const struct warp *warp = &w->warps[item / LANES];
    if (tick < warp->floors[writes]) return 0;
    EACH_LANE(lane, warp->uneven ? lanes : 0)
        if (tick < warp->clocks[writes][item % LANES][lane]) lanes &= ~(1u << lane);
    return lanes;
}

void offer_order(struct head *head) {
    head->barrier = pass_barrier, head->meet = meet, head->fence = pass_fence;
}
