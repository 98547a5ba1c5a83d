/* OpenCL's asynchronous copies. Each work-item copies its share at once, but with a tick that belongs
   to the copy, and nothing orders that tick until the group has waited for the copy's event. */
#include "state.h"

struct transfer { uint64_t number, event, record, arguments; };

static struct transfer *transfer_at(const struct worker *w, uint64_t index) {
    return (struct transfer *)w->transfers.items + index;
}

bool is_in_transfer(const struct worker *w, uint64_t record) {
    for (uint64_t i = 0; i < w->transfers.count; i++)
        if ((transfer_at(w, i)->record ^ record) >> w->plan.tick_shift == 0) return true;
    return false;
}

void settle(struct worker *w) {
    w->head.settled = stamp(w, w->fenced[true], 0);
    if (w->transfers.count)
        w->head.settled = min(w->head.settled, stamp(w, tick_of(w, transfer_at(w, 0)->record), 0));
}

/* All work-items make the same calls in the same order, so their counts say which copy is meant. */
static uint64_t begin_transfer(struct worker *w, uint64_t event, uint64_t arguments, uint64_t site) {
    uint32_t item = item_of(w, w->head.now);
    uint64_t number = ++w->begun[item], index = 0;
    while (index < w->transfers.count && transfer_at(w, index)->number != number) index++;
    if (index == w->transfers.count) {
        if (!append(&w->transfers, sizeof(struct transfer))) return run_out(w), event;
        uint64_t record = stamp(w, next_tick(w, w->latest), item) | site << SITE_SHIFT;
        *transfer_at(w, index) = (struct transfer){number, event ? event : number, record, arguments};
        w->transferred = true;
    }
    if (transfer_at(w, index)->arguments != arguments)
        found(w, (struct finding){UNEVEN, w->head.now | site << SITE_SHIFT, transfer_at(w, index)->record});
    w->head.now = stamp(w, tick_of(w, transfer_at(w, index)->record), item);
    return transfer_at(w, index)->event;
}

static void leave_transfer(struct worker *w, uint64_t) {
    w->head.now = w->head.stamps[item_of(w, w->head.now)];
}

static void await_transfers(struct worker *w, uint64_t event) {
    uint64_t kept = 0;
    for (uint64_t i = 0; i < w->transfers.count; i++)
        if (transfer_at(w, i)->event != event) *transfer_at(w, kept++) = *transfer_at(w, i);
    w->transfers.count = kept;
    settle(w);
}

void end_transfers(struct worker *w, bool failed) {
    if (w->transfers.count && !failed) found(w, (struct finding){UNAWAITED, transfer_at(w, 0)->record});
    if (w->transferred) memset(w->begun, 0, sizeof w->begun);
    w->transfers.count = w->transferred = 0;
}

void offer_transfers(struct head *head) {
    head->begin_transfer = begin_transfer, head->leave_transfer = leave_transfer;
    head->await_transfers = await_transfers;
}
