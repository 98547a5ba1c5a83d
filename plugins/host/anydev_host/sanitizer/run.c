/* Runs a checked launch, as the one work-group of a launch on the stream's own thread. */
#include "lock.h"
#include "state.h"

enum { MOST_DETAILS = 1 << 18, FEWEST_IN_PARALLEL = 512 };

static bool is_doubt(const struct finding *finding) {
    return finding->kind == UNWRITTEN || finding->kind == LEAKED || finding->kind == ENDLESS;
}

void give_up(struct worker *w) {
    w->check->stopped = true;
    w->head.text[0] = 1;
}

/* A read may find nothing written, or a loop may not end, only because the write that it races with
   has not run yet. So the other work-items go on, and unless it is in local memory the other groups. */
void found(struct worker *w, struct finding finding) {
    if ((finding.local = is_local(w, finding.address))) finding.address -= w->scratch;
    bool explains = is_doubt(&w->finding) && (finding.kind == RACE || finding.kind == FULL);
    if (!w->finding.kind || explains) w->finding = finding;
    if (w->parallel || !is_doubt(&w->finding)) give_up(w);
    else w->head.text[0] = DOUBT;
}

void run_out(struct worker *w) {
    found(w, (struct finding){FULL});
    w->finding.kind = FULL;
}

static void free_worker(struct worker *w) {
    free_pages(w);
    void *owned[] = {
        w->local_cells, w->links[0].all.items, w->links[1].all.items, w->listed.items, w->warps,
        w->items, w->flags.nodes.items, w->flags.views.items, w->flags.frontier.items,
        w->flags.unlocks.items, w->flags.latest.pairs, w->copies.pairs, w->transfers.items, w,
    };
    for (size_t i = 0; i < sizeof owned / sizeof *owned; i++) free(owned[i]);
}

static struct worker *new_worker(struct check *check) {
    const struct plan *plan = check->plan;
    struct worker *w = calloc(1, sizeof *w);
    if (!w) return NULL;
    w->check = check, w->plan = *plan, w->parallel = check->parallel;
    w->head.unit = 1ull << plan->item_shift, w->head.watched = plan->watched;
    offer_accesses(&w->head), offer_order(&w->head), offer_transfers(&w->head);
    w->details = w->parallel ? 0 : MOST_DETAILS;
    w->count = plan->shape[3] * plan->shape[4] * plan->shape[5];
    w->local_size = plan->local_end - plan->local_start;
    w->private_size = plan->scratch - plan->local_end;
    w->local_cells = malloc(((w->local_size >> plan->local_shift) + 1) * sizeof *w->local_cells);
    if (plan->interleaves) {
        w->warps = calloc(divide_up(w->count, LANES), sizeof *w->warps);
        w->items = malloc(w->count * sizeof *w->items);
    }
    if (w->local_cells && (!plan->interleaves || (w->warps && w->items))) return w;
    return free_worker(w), NULL;
}

static void begin_group(struct worker *w, uint64_t group) {
    w->group = group, w->polls = 0;
    w->last = !w->parallel && group + 1 == w->check->work.items;
    memset(w->local_cells, 0, (w->local_size >> w->plan.local_shift) * sizeof *w->local_cells);
    w->links[true].all.count = w->links[true].unused = 0;
    if (w->parallel) w->links[false].all.count = w->links[false].unused = 0;
    if (w->head.spoilt) empty(&w->copies), w->head.spoilt = false;
    if (w->flags.latest.count) empty(&w->flags.latest);
    begin_order(w);
}

/* A finding goes to Python as text: a byte of 1, and then 16 hexadecimal digits for each word. */
static void write_finding(const struct finding *finding, char *text) {
    uint64_t words[sizeof *finding / 8];
    memcpy(words, finding, sizeof words);
    *text++ = 1;
    for (size_t digit = 0; digit < 2 * sizeof words; digit++)
        *text++ = "0123456789abcdef"[words[digit / 16] >> (60 - digit % 16 * 4) & 15];
    *text = 0;
}

static int run_groups(const struct work *work, uint64_t first, uint64_t end, void *scratch, char *fault) {
    struct check *check = (struct check *)work;
    const struct plan *plan = check->plan;
    take(&check->lock);
    struct worker *w = check->idle;
    if (w) check->idle = w->next;
    give(&check->lock);
    if (!w && !(w = new_worker(check))) return write_finding(&(struct finding){FULL}, fault), 1;

    w->scratch = (uintptr_t)scratch, w->local = w->scratch + plan->local_start;
    w->head.cells = (uintptr_t)w->local_cells - (w->local << 3 >> plan->local_shift);
    bool failed = false;
    for (uint64_t group = first; group < end && !check->stopped; group++) {
        begin_group(w, group);
        failed |= plan->run(check->args, plan->shape, group, group + 1, scratch, w->head.text);
        end_transfers(w, failed);
        bool searching = is_doubt(&w->finding) && !w->finding.local && plan->parallel;
        if (failed && (w->parallel || !searching)) check->stopped = true;
        shorten_lists(w);
    }
    if (w->finding.kind) write_finding(&w->finding, fault);
    else if (failed) memcpy(fault, w->head.text, FAULT_BYTES);
    failed |= w->finding.kind != NOTHING;

    take(&check->lock);
    w->next = check->idle, check->idle = w;
    give(&check->lock);
    return failed;
}

/* Returns false if the launch was undone. Otherwise `fault` has its fault, or is empty. */
static bool attempt(const struct plan *plan, void **args, bool parallel, char *fault) {
    struct check *check = calloc(1, sizeof *check);
    if (!check) return write_finding(&(struct finding){FULL}, fault), true;
    check->plan = plan, check->args = args, check->parallel = parallel;
    check->work = (struct work){
        .run = run_groups,
        .items = plan->shape[0] * plan->shape[1] * plan->shape[2],
        .grain = parallel ? 1 : UINT64_MAX,
        .scratch = plan->scratch,
    };
    char *message = plan->run_work(&check->work);
    bool undone = parallel && check->stopped;
    *fault = 0;
    if (message) memcpy(fault, message, __builtin_strlen(message) + 1);
    for (struct worker *w = check->idle; w; w = w->next)
        if (w->finding.kind == FULL) write_finding(&w->finding, fault), undone = false;

    for (struct worker *w = check->idle; w; w = w->next) (undone ? undo_writes : keep_definitions)(w);
    for (struct worker *w = check->idle, *next; w; w = next) next = w->next, free_worker(w);
    free(message), free(check);
    return !undone;
}

/* These two stand in for a kernel's own. The first argument is the plan. */
EXPORT int32_t sanitizer_run(void **args, const uint64_t *, uint64_t, uint64_t, void *, char *fault) {
    const struct plan *plan = args[0];
    const uint64_t *shape = plan->shape, groups = shape[0] * shape[1] * shape[2];
    bool large = groups > 1 && groups * shape[3] * shape[4] * shape[5] >= FEWEST_IN_PARALLEL;
    if (!(plan->parallel && large && attempt(plan, args + 1, true, fault)))
        attempt(plan, args + 1, false, fault);
    return *fault != 0;
}

EXPORT uint64_t sanitizer_scratch(const uint64_t *) { return 0; }
