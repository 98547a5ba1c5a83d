/* The worker threads, shared by all streams.

   A stream's own thread always works on its job and workers only help, so a kernel that holds
   every worker cannot stop another stream. A job is cut into one lane for each thread. A thread
   takes chunks from its own lane, which keeps the same data in the same core's cache from one
   launch to the next, and then from the others. */
#include "runtime.h"

enum { CHUNKS_PER_LANE = 32 };
#define WORKER_SPIN (100 * MICROSECOND)

struct lane {
    _Alignas(128) _Atomic uint64_t next;
    uint64_t end;
};

struct job {
    const struct work *work;
    struct job *next;
    struct lane *lanes;
    uint64_t lane_count, chunk;
    uint32_t joined;             /* Guarded by the pool's lock, as are `next` and `fault`. */
    struct signal left;          /* Counts the helpers that have finished. */
    _Atomic bool claimed;        /* Every chunk has been taken. */
    _Atomic uint64_t failed_at;  /* The first item of the lowest chunk that failed. */
    char *fault;
};

static struct {
    lock lock;
    struct job *jobs;
    uint32_t threads, workers;
    _Alignas(128) struct signal posted;
} pool;

/* Sets the number of threads. In a forked child it also forgets the parent's. */
EXPORT void host_start(uint32_t threads) {
    reset_system();
    memset(&pool, 0, sizeof pool);
    pool.threads = threads;
    forks++;
}

void trim_scratch(struct scratch *scratch, uint64_t keep) {
    if (scratch->size <= keep) return;
    free_aligned(scratch->memory);
    *scratch = (struct scratch){0};
}

static bool reserve(struct scratch *scratch, uint64_t size) {
    if (size <= scratch->size) return true;
    trim_scratch(scratch, 0);
    size = divide_up(size, 128) * 128;
    scratch->memory = allocate_aligned(128, size);
    scratch->size = scratch->memory ? size : 0;
    return scratch->memory;
}

static void record_fault(struct job *job, uint64_t first, const char *message) {
    acquire(&pool.lock);
    if (first < job->failed_at) {
        job->failed_at = first;
        free(job->fault);
        job->fault = copy_text(message);
    }
    release(&pool.lock);
}

/* Chunks below a fault still run, so that the same one is reported every time. */
static void take_chunks(struct job *job, uint64_t home, void *scratch) {
    char fault[FAULT_BYTES];
    for (uint64_t i = 0; i < job->lane_count && !job->claimed; i++) {
        struct lane *lane = &job->lanes[(home + i) % job->lane_count];
        while (lane->next < lane->end) {
            uint64_t first = atomic_fetch_add(&lane->next, job->chunk);
            if (first >= min(lane->end, job->failed_at)) break;
            if (job->work->run(job->work, first, min(first + job->chunk, lane->end), scratch, fault))
                record_fault(job, first, fault);
        }
    }
    job->claimed = true;
}

static bool help(uint64_t home, struct scratch *scratch) {
    acquire(&pool.lock);
    struct job *job = NULL;
    for (struct job *other = pool.jobs; other; other = other->next)
        if (!other->claimed && (!job || other->joined <= job->joined)) job = other;
    if (job) job->joined++;
    release(&pool.lock);
    if (!job) return false;

    bool able = reserve(scratch, job->work->scratch);
    if (able) take_chunks(job, home, scratch->memory);
    /* The job is on its owner's stack. The lock keeps it there until `notify` has returned. */
    acquire(&pool.lock);
    notify(&job->left, 1);
    release(&pool.lock);
    return able;
}

static void *work_forever(void *index) {
    struct scratch scratch = {0};
    for (;;) {
        uint32_t seen = pool.posted.value;
        if (help((uintptr_t)index, &scratch)) continue;
        if (await_change(&pool.posted, seen, WORKER_SPIN, SECOND)) continue;
        trim_scratch(&scratch, 0);
        await_change(&pool.posted, seen, 0, 3600 * SECOND);
    }
}

static void post(struct job *job) {
    acquire(&pool.lock);
    while (pool.workers + 1 < job->lane_count &&
           start_thread(work_forever, (void *)(uintptr_t)(pool.workers + 1), "anydev-worker"))
        pool.workers++;
    job->next = pool.jobs;
    pool.jobs = job;
    release(&pool.lock);
    notify(&pool.posted, job->lane_count - 1);
}

static void retire(struct job *job) {
    acquire(&pool.lock);
    struct job **link = &pool.jobs;
    while (*link != job) link = &(*link)->next;
    *link = job->next;
    for (uint32_t left; (left = job->left.value) != job->joined;) {
        release(&pool.lock);
        await_change(&job->left, left, WORKER_SPIN, SECOND);
        acquire(&pool.lock);
    }
    release(&pool.lock);
}

static char *no_scratch(void) {
    return copy_text("there is not enough memory for a work-group's local and private arrays; "
                     "use a smaller block");
}

char *run_alone(const struct work *work, struct scratch *scratch) {
    char fault[FAULT_BYTES];
    if (!reserve(scratch, work->scratch)) return no_scratch();
    return work->run(work, 0, work->items, scratch->memory, fault) ? copy_text(fault) : NULL;
}

char *run_shared(const struct work *work, struct scratch *scratch) {
    uint64_t count = min(pool.threads, work->items / work->grain);
    if (count < 2) return run_alone(work, scratch);
    if (!reserve(scratch, work->scratch)) return no_scratch();

    struct lane lanes[count];
    uint64_t share = work->items / count, extra = work->items % count;
    for (uint64_t i = 0, first = 0; i < count; first = lanes[i++].end) {
        atomic_init(&lanes[i].next, first);
        lanes[i].end = first + share + (i < extra);
    }
    struct job job = {
        .work = work,
        .lanes = lanes,
        .lane_count = count,
        .chunk = max(work->grain, divide_up(share, CHUNKS_PER_LANE)),
        .failed_at = UINT64_MAX,
    };
    post(&job);
    take_chunks(&job, 0, scratch->memory);
    retire(&job);
    return job.fault;
}

/* For the sanitizer, whose launches run inside the work of a stream. */
EXPORT char *host_run_work(const struct work *work) {
    struct scratch scratch = {0};
    char *fault = run_shared(work, &scratch);
    trim_scratch(&scratch, 0);
    return fault;
}
