/* The order that fences, flags and locks give. Groups run on one thread, in order.

   A fence makes a node that covers the accesses before it. An atomic write adds the writer's nodes
   to its address, and an atomic whose result is used takes those of the address. Sets of nodes are
   nodes too, with two parents, so each step costs the same however many groups came before. An
   access is published to a work-item if an ancestor of that item's node covers it. */
#include "state.h"

struct node {
    uint64_t stamp;      /* Below it are the bits that follow. */
    uint32_t parents[2]; /* Nodes count from 1, and parents are below children. */
    uint32_t lanes;      /* Those that passed this fence. A set has none. */
    uint32_t passed;     /* The group's lower ticks came before it. */
    uint32_t floor;      /* And the sub-group's. With HAS_VIEW, the index of a `struct view`. */
    uint32_t mark;
};
enum : uint64_t { BEYOND_GROUP = 1, HAS_VIEW = 2, SEALED = 4 /* A flag has it, so it cannot grow. */ };

enum { LONGEST_LOOK = 1024 };

/* For each lane, the tick at which it last met the one that passed a fence. */
struct view { uint32_t ticks[LANES]; };

/* The fence with which a lock was given back. They are listed so that its later holders need not
   search. Part of the address is enough to tell locks apart. */
struct unlock { uint32_t node, lock; };

static struct node *node_at(const struct flags *flags, uint32_t number) {
    return (struct node *)flags->nodes.items + number - 1;
}

static struct item *running(const struct worker *w) { return &w->items[item_of(w, w->head.now)]; }

static uint32_t add_node(struct worker *w, struct node node) {
    struct node *place = append(&w->flags.nodes, sizeof node);
    if (!place) return run_out(w), 0;
    *place = node;
    return w->flags.nodes.count;
}

static uint32_t join(struct worker *w, uint32_t a, uint32_t b) {
    uint32_t low = min(a, b), high = max(a, b);
    if (!low || low == high) return high;
    const uint32_t *parents = node_at(&w->flags, high)->parents;
    if (parents[0] == low || parents[1] == low) return high;
    return add_node(w, (struct node){w->head.now, {low, high}});
}

static struct node fence_node(struct worker *w, uint32_t id, bool beyond_group) {
    const struct warp *warp = &w->warps[id / LANES];
    struct node node = {
        with_lane(w, w->head.now, 0) | beyond_group * BEYOND_GROUP,
        {w->items[id].known, w->items[id].published}, 1u << id % LANES, w->passed, warp->floors[false],
    };
    if (!warp->uneven) return node;
    struct array *views = &w->flags.views;
    struct view view, *place;
    for (int lane = 0; lane < LANES; lane++)
        view.ticks[lane] = max(node.floor, warp->clocks[false][id % LANES][lane]);
    node.stamp |= HAS_VIEW;
    for (node.floor = views->count - min(views->count, LANES); node.floor < views->count; node.floor++)
        if (!__builtin_memcmp((struct view *)views->items + node.floor, &view, sizeof view)) return node;
    if ((place = append(views, sizeof view))) *place = view;
    else run_out(w), node.stamp &= ~HAS_VIEW;
    return node;
}

void pass_fence(struct worker *w, uint64_t beyond_group) {
    if (!w->plan.publishes) return;
    uint32_t id = item_of(w, w->head.now), count = w->flags.nodes.count;
    struct item *item = running(w);
    struct node new = fence_node(w, id, beyond_group), *last = count ? node_at(&w->flags, count) : NULL;
    bool open = last && last->lanes && !(last->stamp & SEALED) && last->parents[0] == item->known;
    if (open && last->stamp == new.stamp && last->floor == new.floor &&
        last->parents[1] == item->published) {
        /* Lanes that pass a fence one after the other share a node. */
        last->lanes |= new.lanes, item->published = count;
    } else if (open && item->published == count && last->lanes == new.lanes && beyond_group &&
               tick_of(w, last->stamp) + 1 == tick_of(w, new.stamp)) {
        /* So do the fences of one work-item, if no other has heard of the first. */
        new.parents[1] = last->parents[1], *last = new;
    } else
        item->published = add_node(w, new);
    w->head.now = w->head.stamps[id] = stamp(w, next_tick(w, tick_of(w, w->head.now)), id);
}

void share_knowledge(struct worker *w, struct item *first, uint32_t count, uint32_t lanes) {
    uint32_t known = 0, published = 0;
    for (uint32_t i = 0; i < count; i++)
        if (lanes >> i % LANES & 1)
            known = join(w, known, first[i].known), published = join(w, published, first[i].published);
    for (uint32_t i = 0; i < count; i++)
        if (lanes >> i % LANES & 1) first[i].known = known, first[i].published = published;
}

enum { MOST_LOCKS = sizeof ((struct item *)0)->locks / sizeof(uintptr_t) };

/* Forgets a lock, and tells whether the work-item had asked for it. */
static bool drop_lock(struct item *item, uintptr_t address) {
    for (int i = 0; i < MOST_LOCKS; i++)
        if (item->locks[i] == address) {
            for (; i + 1 < MOST_LOCKS; i++) item->locks[i] = item->locks[i + 1];
            item->locks[i] = 0;
            return true;
        }
    return false;
}

/* Returns a flag's new set. A ticket for each work-item is common, so one that `knows` the old set
   makes no node for it if its own new fence will do, and joins the fence of the lane before it. */
static uint32_t publish(struct worker *w, uint32_t old, bool knows) {
    struct item *item = running(w);
    uint32_t own = item->published;
    struct node *fence = node_at(&w->flags, own);
    if (knows && own == w->flags.nodes.count && own != w->flags.searched && old < own &&
        fence->lanes == 1u << item_of(w, w->head.now) % LANES && !(fence->stamp & SEALED) &&
        !fence->parents[1]) {
        struct node *before = old && old + 1 == own ? fence - 1 : NULL;
        if (before && before->lanes && before->stamp == (fence->stamp | SEALED) &&
            before->floor == fence->floor && before->parents[0] == fence->parents[0] &&
            tick_of(w, fence->stamp) + 1 == tick_of(w, w->head.now)) {
            before->lanes |= fence->lanes, w->flags.nodes.count--;
            return item->published = old;
        }
        fence->parents[1] = old;
    }
    fence->stamp |= SEALED;
    return join(w, old, own);
}

uint64_t use_flag(struct worker *w, uintptr_t address, uint64_t how) {
    struct item *item = running(w);
    if (how & LOCKS) {
        drop_lock(item, address);
        for (int i = MOST_LOCKS - 1; i; i--) item->locks[i] = item->locks[i - 1];
        item->locks[0] = address;
    } else if (how & UNLOCKS && drop_lock(item, address)) {
        pass_fence(w, true);
        how = (how & ~KIND) | ATOMIC_WRITE;
        struct unlock *unlock = item->published ? append(&w->flags.unlocks, sizeof *unlock) : NULL;
        if (unlock) *unlock = (struct unlock){item->published, address / 4};
    }
    bool publishes = how & WRITE && item->published;
    if (!publishes && !(how & ACQUIRES)) return how;
    bool in_scratch = address - w->scratch < w->plan.scratch;
    uint32_t *place = in_scratch ? NULL : flag_at(w, address);
    uint32_t old = place ? *place : in_scratch ? look_up(&w->flags.latest, address) : 0;
    if (how & ACQUIRES && !publishes) item->known = join(w, item->known, old);
    if (publishes) {
        uint32_t new = publish(w, old, how & ACQUIRES);
        if (place) *place = new;
        else if (!in_scratch || !put(&w->flags.latest, address, new)) run_out(w);
        if (how & ACQUIRES) item->known = join(w, item->known, new);
    }
    return how;
}

static bool covers(const struct worker *w, const struct node *node, uint64_t record) {
    uint64_t group = group_of(w, record);
    if (!node->lanes || group_of(w, node->stamp) != group) return false;
    if (!(node->stamp & BEYOND_GROUP) && group != w->group) return false;
    uint32_t tick = tick_of(w, record), lane = item_of(w, record) % LANES;
    if (tick < node->passed) return true;
    if (!same_warp(w, record, node->stamp)) return false;
    if (node->lanes >> lane & 1 && tick <= tick_of(w, node->stamp)) return true;
    const struct view *views = w->flags.views.items;
    return tick < (node->stamp & HAS_VIEW ? views[node->floor].ticks[lane] : node->floor);
}

/* The frontier is a heap of the ancestors whose parents have not been looked at, highest first. */
static void reach(struct worker *w, uint32_t number) {
    struct flags *flags = &w->flags;
    if (!number || node_at(flags, number)->mark == flags->search) return;
    node_at(flags, number)->mark = flags->search;
    if (!append(&flags->frontier, sizeof number)) return run_out(w);
    uint32_t *heap = flags->frontier.items, at = flags->frontier.count - 1;
    for (; at && heap[(at - 1) / 2] < number; at = (at - 1) / 2) heap[at] = heap[(at - 1) / 2];
    heap[at] = number;
}

static void drop_highest(struct array *frontier) {
    uint32_t *heap = frontier->items, count = --frontier->count, at = 0;
    for (uint32_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1] > heap[child];
        if (heap[child] <= heap[count]) break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
}

/* The number of the first node that this group or a later one made. */
static uint32_t first_of(const struct worker *w, uint64_t group) {
    uint32_t low = 1, high = w->flags.nodes.count + 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (group_of(w, node_at(&w->flags, middle)->stamp) < group) low = middle + 1;
        else high = middle;
    }
    return low;
}

static uint32_t highest(const struct flags *flags) {
    return flags->frontier.count ? *(uint32_t *)flags->frontier.items : 0;
}

static void expand_highest(struct worker *w) {
    const struct node *node = node_at(&w->flags, highest(&w->flags));
    w->flags.lowest = min(w->flags.lowest, highest(&w->flags));
    drop_highest(&w->flags.frontier);
    reach(w, node->parents[0]), reach(w, node->parents[1]);
}

/* Keeps the last search if it began at an ancestor, as a lock's last holder did. */
static void search_from(struct worker *w, uint32_t known) {
    struct flags *flags = &w->flags;
    uint32_t last = flags->searched;
    bool descends = known == last;
    if (last && known > last)
        for (reach(w, known); highest(flags) > last && !descends; expand_highest(w)) {
            const uint32_t *parents = node_at(flags, highest(flags))->parents;
            descends = parents[0] == last || parents[1] == last;
        }
    flags->searched = known;
    if (descends) return;
    flags->search++, flags->frontier.count = flags->hit = 0, flags->lowest = UINT32_MAX;
    reach(w, known);
}

/* Whether a lock that the running work-item holds was given back after an access, by its group. */
static bool is_under_lock(const struct worker *w, uint64_t record, uint32_t low, uint32_t end) {
    uintptr_t lock = running(w)->locks[0];
    const struct unlock *unlocks = w->flags.unlocks.items;
    uint64_t at = 0;
    if (!lock || is_local(w, lock)) return false;
    for (uint64_t step = 1ull << 32; step; step /= 2)
        if (at + step <= w->flags.unlocks.count && unlocks[at + step - 1].node < end) at += step;
    for (uint32_t tries = LONGEST_LOOK; at-- && tries-- && unlocks[at].node >= low;)
        if (unlocks[at].lock == (uint32_t)(lock / 4) && unlocks[at].node <= running(w)->known &&
            covers(w, node_at(&w->flags, unlocks[at].node), record))
            return true;
    return false;
}

/* The search goes on from where it stopped, so a group that reads all others' results walks once. */
bool is_published(struct worker *w, uint64_t record) {
    struct flags *flags = &w->flags;
    uint32_t known = running(w)->known;
    if (!known) return false;
    uint32_t low = first_of(w, group_of(w, record)), end = first_of(w, group_of(w, record) + 1);
    if (known - low > LONGEST_LOOK && is_under_lock(w, record, low, end)) return true;
    search_from(w, known);
    if (flags->hit && covers(w, node_at(flags, flags->hit), record)) return true;
    for (uint32_t number = min(end - 1, known); number >= low; number--) {
        while (highest(flags) > number) expand_highest(w);
        if (number < flags->lowest && (number = highest(flags)) < low) break;
        const struct node *node = node_at(flags, number);
        if (node->mark == flags->search && covers(w, node, record)) return flags->hit = number;
    }
    return false;
}
