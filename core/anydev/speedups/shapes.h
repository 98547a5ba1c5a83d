/* Fits a launch's keywords to the plans that modules/shapes.py makes. */
#pragma once
#include "plan.h"

enum { AUTO_BLOCK = 4 }; /* in a key, in place of the count of a block's extents */

static int read_count(PyObject *value, uint64_t *out) {
    int overflow;
    if (!PyLong_CheckExact(value) && !(PyObject_TypeCheck(value, integer_type) && PyIndex_Check(value))) return 0;
    long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    *out = number;
    return number >= 0;
}

/* Reads an integer, or a tuple or list of up to three. Returns how many, or 0. */
static int read_extents(PyObject *value, uint64_t *extents) {
    if (!PyTuple_CheckExact(value) && !PyList_CheckExact(value)) return read_count(value, extents);
    int axis = 0;
    for (; axis < PySequence_Fast_GET_SIZE(value); axis++) {
        if (axis == 3 || !read_count(PySequence_Fast_GET_ITEM(value, axis), extents + axis)) return 0;
    }
    return axis;
}

static int covers(const ShapePlan *plan, const uint64_t *key, const uint64_t *extents) {
    if (memcmp(plan->key, key, sizeof plan->key)) return 0;
    for (int axis = 0; axis < 3; axis++) {
        if (extents[axis] < plan->least[axis] || extents[axis] > plan->most[axis]) return 0;
    }
    return 1;
}

static int read_tiles(PyObject *value, Tiles *out) {
    PyObject *blocks;
    if (value == Py_None) return 1;
    if (!PyArg_ParseTuple(value, "IO!", &out->least_items, &PyTuple_Type, &blocks)) return 0;
    if (PyTuple_GET_SIZE(blocks) > MOST_TILES) return 0;
    for (; out->count < PyTuple_GET_SIZE(blocks); out->count++) {
        unsigned short *block = out->blocks[out->count];
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(blocks, out->count), "HHH", block, block + 1, block + 2)) return 0;
    }
    return 1;
}

static ShapePlan *ask_for_plan(Plan *self, PyObject **given, const uint64_t *key) {
    ShapePlan new = {0};
#define TRIPLE(name) &new.name[0], &new.name[1], &new.name[2]
    PyObject *tiles, *answer = PyObject_Vectorcall(self->plan_shape, given, SHARED, NULL);
    int ok = answer && answer != Py_None &&
             PyArg_ParseTuple(answer, "(KKK)(KKK)(KKK)(KKK)KppKKO", TRIPLE(least), TRIPLE(most), TRIPLE(shortest),
                              TRIPLE(longest), &new.threads, &new.exact, &new.counts_blocks, &new.dims,
                              &new.most_shared, &tiles) &&
             read_tiles(tiles, &new.tiles);
    Py_XDECREF(answer);
    if (!ok) return NULL;
    memcpy(new.key, key, sizeof new.key);
    self->next_shape = (self->next_shape + 1) % SHAPE_PLANS;
    self->shapes[self->next_shape] = new;
    return &self->shapes[self->next_shape];
}

static inline int divides(uint64_t length, uint64_t extent) {
    return extent >> 32 ? extent % length == 0 : (uint32_t)extent % (uint32_t)length == 0; /* which is quicker */
}

static inline uint64_t blocks_for(uint64_t extent, uint64_t length) {
    return (extent >> 32 ? (extent - 1) / length : (uint32_t)(extent - 1) / (uint32_t)length) + 1;
}

/* Does what the docstring of Tiles.choose says, to a flat shape. */
static void try_tiles(const Tiles *tiles, const uint64_t *extents, uint64_t *shape) {
    uint64_t *grid = shape + ANYDEV_GRID, *flat = shape + ANYDEV_BLOCK, counts[3];
    if ((double)extents[0] * extents[1] * extents[2] < tiles->least_items) return;
    for (unsigned int i = 0; i < tiles->count; i++) {
        const unsigned short *block = tiles->blocks[i];
        int axis = 2;
        for (; axis >= 0; axis--) {
            counts[axis] = block[axis] == 1 ? extents[axis] : blocks_for(extents[axis], block[axis]);
            if (counts[axis] * block[axis] > grid[axis] * flat[axis]) break;
        }
        if (axis >= 0) continue;
        if (block[1] <= flat[1] && block[2] <= flat[2]) return;
        for (axis = 0; axis < 3; axis++) grid[axis] = counts[axis], flat[axis] = block[axis];
        return;
    }
}

/* Does what the docstring of ShapePlan says. */
static int fit(ShapePlan *plan, const uint64_t *extents) {
    uint64_t room = plan->threads, shape[6];
    for (int axis = 0; axis < 3; axis++) {
        uint64_t extent = extents[axis], length = Py_MIN(Py_MIN(room, extent), plan->longest[axis]);
        length = Py_MAX(length, plan->shortest[axis]);
        while (plan->exact && !divides(length, extent)) {
            if (length-- == plan->shortest[axis]) return 0;
        }
        shape[ANYDEV_GRID + axis] = plan->counts_blocks || length == 1 ? extent : (extent - 1) / length + 1;
        shape[ANYDEV_BLOCK + axis] = length;
        room /= length;
    }
    if (plan->tiles.count) try_tiles(&plan->tiles, extents, shape);
    memcpy(plan->extents, extents, sizeof plan->extents);
    memcpy(plan->shape, shape, sizeof shape);
    return 1;
}

static int find_shape(Plan *self, PyObject **given, Call *call) {
    uint64_t key[6] = {0}, extents[3] = {1, 1, 1}, shared = 0;
    for (int mode = SIZE; mode <= GRID; mode++) {
        if (given[mode] == Py_None) continue;
        if (key[1] || !(key[1] = read_extents(given[mode], extents))) return 0;
        key[0] = mode;
    }
    if (given[BLOCK] != Py_None && !(key[2] = read_extents(given[BLOCK], key + 3))) {
        if (!PyUnicode_CheckExact(given[BLOCK]) || PyUnicode_Compare(given[BLOCK], name_auto)) return 0;
        key[2] = AUTO_BLOCK;
    }
    if (given[SHARED] && !read_count(given[SHARED], &shared)) return 0;
    if (self->plan_shape == Py_None) {
        memcpy(call->shape, self->shape, sizeof call->shape);
        return !key[1] && !key[2] && !shared;
    }
    ShapePlan *plan = NULL;
    for (int i = 0; i < SHAPE_PLANS && !plan; i++) {
        ShapePlan *each = &self->shapes[(self->next_shape + SHAPE_PLANS - i) % SHAPE_PLANS];
        if (covers(each, key, extents)) plan = each;
    }
    if (!plan && !((plan = ask_for_plan(self, given, key)) && covers(plan, key, extents))) return 0;
    if (memcmp(plan->extents, extents, sizeof extents) && !fit(plan, extents)) return 0;
    memcpy(call->shape, plan->shape, sizeof plan->shape);
    call->shape[ANYDEV_DIMS] = plan->dims;
    call->shape[ANYDEV_SHARED] = shared;
    call->most_shared = plan->most_shared;
    return shared <= plan->most_shared;
}

/* Fills in the item that follows the arguments. Python takes an offset that adds an axis, or a vast grid. */
static inline int find_range(const Plan *self, PyObject *offset, const Call *call, anydev_range *out) {
    const uint64_t *shape = call->shape;
    *out = (anydev_range){shape[ANYDEV_DIMS], self->max_global_id ? ANYDEV_OFFSET_TAG : 0, {0, 0, 0}};
    if (offset == Py_None) return 1;
    if (!read_extents(offset, out->offset)) return 0;
    for (uint64_t axis = 0; axis < 3; axis++) {
        uint64_t start = out->offset[axis], blocks = shape[ANYDEV_GRID + axis], threads = shape[ANYDEV_BLOCK + axis];
        int vast = blocks >> 40 || threads >> 20; /* the sum below could wrap */
        if (start && (axis >= out->dims || vast || start + blocks * threads - 1 > self->max_global_id)) return 0;
    }
    return 1;
}
