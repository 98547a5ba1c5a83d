/* Kernel launches. An item is one work-group. */
#include "runtime.h"

/* In instructions as the compiler estimates them, before vectorisation. Below INLINE_COST a launch
   ends sooner than other threads could be brought in. */
#define INLINE_COST 3e5
#define CHUNK_COST 4e4
enum { KERNEL_STACK = 320 << 10, ARGUMENT_ALIGNMENT = 16 };

/* Laid out as `_Kernel` in launch.py. */
struct kernel {
    int32_t (*run)(void **args, const uint64_t *shape, uint64_t first, uint64_t end, void *scratch,
                   char *fault);
    uint64_t (*scratch)(const uint64_t *shape);
    double cost; /* For one work-item; infinite if a loop makes it unknown. */
    uint64_t argument_count;
    const uint64_t *argument_sizes;
    uint64_t copied; /* The bytes of its arguments, which it may copy to the stack. */
    bool prints;
};

struct launch {
    struct task task;
    __typeof__(((struct kernel *)0)->run) run;
    void **args;
    uint64_t shape[8];
};

static int run_groups(const struct work *work, uint64_t first, uint64_t end, void *scratch,
                      char *fault) {
    const struct launch *launch = (const struct launch *)work;
    return launch->run(launch->args, launch->shape, first, end, scratch, fault);
}

static size_t padded(size_t size) {
    return divide_up(size, ARGUMENT_ALIGNMENT) * ARGUMENT_ALIGNMENT;
}

/* Copies a launch and its arguments into one block. */
static struct task *copy_launch(const struct launch *launch, const struct kernel *kernel) {
    size_t start = padded(sizeof *launch + kernel->argument_count * sizeof(void *)), size = start;
    for (uint64_t i = 0; i < kernel->argument_count; i++) size += padded(kernel->argument_sizes[i]);
    struct launch *kept = malloc(size);
    if (!kept) return NULL;
    *kept = *launch;
    kept->task.size = size;
    kept->args = (void **)(kept + 1);
    char *item = (char *)kept + start;
    for (uint64_t i = 0; i < kernel->argument_count; item += padded(kernel->argument_sizes[i++]))
        kept->args[i] = memcpy(item, launch->args[i], kernel->argument_sizes[i]);
    return &kept->task;
}

/* The caller's floating-point mode and locale must not reach a kernel. Our threads have neither. */
static bool suits_caller(const struct kernel *kernel) {
    return !kernel->prints && has_default_arithmetic() && has_stack(KERNEL_STACK + kernel->copied);
}

static enum status submit(const struct kernel *kernel, struct stream *stream,
                          const uint64_t shape[8], void **args, struct event *report) {
    uint64_t groups = shape[0] * shape[1] * shape[2];
    double group_cost = kernel->cost * (double)(shape[3] * shape[4] * shape[5]);
    struct launch launch = {
        .task.work = {
            .run = run_groups,
            .items = groups,
            .grain = 1 + (uint64_t)(CHUNK_COST / group_cost),
            .scratch = kernel->scratch(shape),
            .prints = kernel->prints,
        },
        .task.report = report,
        .run = kernel->run,
        .args = args,
    };
    memcpy(launch.shape, shape, sizeof launch.shape);
    bool brief = !report && group_cost * (double)groups <= INLINE_COST;
    if (brief && suits_caller(kernel) && run_if_idle(stream, &launch.task.work)) return DONE;
    return enqueue(stream, copy_launch(&launch, kernel));
}

/* The core's native launcher calls this. */
EXPORT enum status host_launch(const struct kernel *kernel, struct stream *stream,
                               const uint64_t shape[8], void **args) {
    return submit(kernel, stream, shape, args, NULL);
}

/* `block` holds the shape and then the arguments, each padded to the alignment. */
EXPORT enum status host_launch_packed(const struct kernel *kernel, struct stream *stream,
                                      char *block, struct event *report) {
    void *args[kernel->argument_count];
    char *item = block + 8 * sizeof(uint64_t);
    for (uint64_t i = 0; i < kernel->argument_count; item += padded(kernel->argument_sizes[i++]))
        args[i] = item;
    return submit(kernel, stream, (const uint64_t *)block, args, report);
}
