/* What launch/plans.py hands to C: a Runner for each device, and a Plan for each kind of call. */
#pragma once
#include "../plugin/anydev_launch.h"
#include "slots.h"

#include <string.h>

enum { MAX_PARAMETERS = 64, ITEM_ALIGNMENT = 16, SHAPE_PLANS = 16 };
enum { SIZE, COVER, GRID, BLOCK, SHARED, STREAM, OFFSET, KEYWORDS };
enum { FAST_PATH_OFF, FAST_PATH_CALLS }; /* in Guard.fast_path_state */

static inline size_t padded(size_t bytes) { return (bytes + ITEM_ALIGNMENT - 1) & ~(size_t)(ITEM_ALIGNMENT - 1); }

/* A NativeLaunch. The function is NULL if the backend offers none. */
typedef struct {
    anydev_launch_function *function;
    void *context;
} Native;

typedef struct {
    PyObject_HEAD
    PyObject *facts; /* a plans.Facts, which owns the borrowed references below */
    PyObject *context, *default_queue, *guests, *library_of, *prepare, *note_launch, *wait, *keep;
    int64_t *state;
    int pointers, host_memory, device_type, device_id;
    long long default_stream; /* DLPack's number for it; -1 if other libraries have no streams here */
    Native poll, record, identify;
} Runner;

/* A plans.Rule, and its last answers. */
typedef struct {
    int kind, source, writable;
    Py_ssize_t size, alignment, shift;
    PyObject *granule, *verbatim, *pack; /* borrowed */
    size_t place;                        /* of its item among the others */
    PyObject *array_type, *library;      /* the type of foreign array that it took last */
    PyObject *dtype, *dtype_library;     /* the elements that it took last */
    uint64_t dtype_granule;
    PyObject *verbatim_dtype;            /* of the NumPy value that it took last as it was */
} Parameter;

/* A tiles.Tiles. With None, `count` is 0. */
enum { MOST_TILES = 40 };
typedef struct {
    unsigned int least_items, count;
    unsigned short blocks[MOST_TILES][3];
} Tiles;

/* A shapes.ShapePlan, the keywords that it is for, and its last answer. */
typedef struct {
    uint64_t key[6]; /* which keyword gives the extents, how many, and then the block's count and extents */
    unsigned long long least[3], most[3], shortest[3], longest[3], threads, dims, most_shared;
    int exact, counts_blocks;
    uint64_t extents[3], shape[6];
    Tiles tiles;
} ShapePlan;

typedef struct {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    PyObject *spec; /* a plans.Spec, which owns the borrowed references below */
    Runner *runner;
    PyObject *names, *module, *plan_shape, *read_result, *fail;
    Native native;
    int disjoint, publishes, count, given, next_shape;
    unsigned long long max_global_id;
    Py_ssize_t result_bytes;
    size_t bytes, dims_place;
    uint64_t shape[8]; /* if there is no `plan_shape` */
    Parameter *parameters;
    ShapePlan *shapes;
} Plan;

/* What is known so far of one call. */
typedef struct {
    uint64_t shape[8], most_shared;
    void *items[MAX_PARAMETERS + 2];
    uint64_t buffers, numpy_arrays, foreign_arrays; /* a bit for each parameter that has one */
    PyObject *library;                              /* that of the last array on a GPU */
    unsigned long long stream;                      /* its current stream */
} Call;
