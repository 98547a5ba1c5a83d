/* Reads the arguments for pointers: buffers, local memory, and NumPy's and other libraries' arrays. */
#pragma once
#include "lifetime.h"
#include "plan.h"

/* The parts of DLPack 1's structures that are read here. */
enum { DLPACK_CPU = 1, DLPACK_READ_ONLY = 1 };
typedef struct Managed {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct Managed *);
    uint64_t flags;
    char *data;
    int32_t device_type, device_id, ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} Managed;
typedef struct {
    uint32_t major, minor;
    void *previous, *allocate;
    int (*export)(PyObject *array, Managed **out);
    void *import, *describe;
    int (*current_stream)(int device_type, int32_t device_id, void **out);
} ExchangeTable;

enum { LIBRARY_TABLE, LIBRARY_READ, LIBRARY_FLAWS, LIBRARY_STREAM }; /* in a libraries.Library */

/* Whether a pointer takes so many bytes of these elements. This may run Python code. */
static int takes(Parameter *p, PyObject *library, PyObject *dtype, uint64_t nbytes) {
    uint64_t granule = p->dtype_granule;
    int same = library == p->dtype_library &&
               (dtype == p->dtype || (PyLong_CheckExact(dtype) && PyLong_AsLongLong(dtype) == PyLong_AsLongLong(p->dtype)));
    if (!same) {
        PyObject *answer = PyObject_CallFunctionObjArgs(p->granule, library, dtype, NULL);
        if (!answer) return 0;
        PyObject *old[] = {p->dtype, p->dtype_library, answer};
        p->dtype_granule = granule = PyLong_AsUnsignedLongLongMask(answer);
        p->dtype = Py_NewRef(dtype), p->dtype_library = Py_NewRef(library);
        for (int i = 0; i < 3; i++) Py_XDECREF(old[i]);
    }
    return nbytes && (granule == 1 || (granule && nbytes % granule == 0));
}

static inline int is_aligned(const Parameter *p, uint64_t address) { return (address & (p->alignment - 1)) == 0; }

static int read_local(Parameter *p, PyObject *local, Call *call, anydev_local *out) {
    if (!Py_IS_TYPE(local, local_type) || !SLOT(local, local_dtype) || !SLOT(local, local_nbytes)) return 0;
    out->offset = (call->shape[ANYDEV_SHARED] + p->alignment - 1) & -(uint64_t)p->alignment;
    out->nbytes = PyLong_AsUnsignedLongLong(SLOT(local, local_nbytes));
    call->shape[ANYDEV_SHARED] = out->offset + out->nbytes;
    return out->nbytes <= call->most_shared && call->shape[ANYDEV_SHARED] <= call->most_shared &&
           takes(p, Py_None, SLOT(local, local_dtype), out->nbytes);
}

/* Checks a buffer's type and length. Its address is read later, by take_buffer. */
static int check_buffer(const Runner *runner, Parameter *p, PyObject *buffer) {
    PyObject *layout = SLOT(buffer, buffer__layout), *dtype = SLOT(layout, layout_launchable_dtype);
    if (SLOT(layout, layout_context) != runner->context) return 0;
    return p->kind == 's' || (dtype != Py_None && takes(p, Py_None, dtype, WORD(layout, layout_nbytes)));
}

/* Returns a buffer's lease, borrowed; None once it is freed. */
static inline PyObject *lease_of(PyObject *buffer) {
    PyObject *root = SLOT(buffer, buffer__root);
    return SLOT(root == Py_None ? buffer : root, buffer__lease);
}

/* Packs a buffer, and fixes its address. It runs no Python code. */
static int take_buffer(const Runner *runner, const Parameter *p, PyObject *buffer, PyObject *lease, anydev_buffer *out) {
    PyObject *layout = SLOT(buffer, buffer__layout);
    uint64_t offset = WORD(layout, layout_offset);
    out->address = WORD(SLOT(lease, lease_resource), resource_raw_handle) + offset + p->shift;
    out->nbytes = p->kind == 's' ? (uint64_t)p->size : WORD(layout, layout_nbytes);
    SET_SLOT(lease, lease_exchange, Py_None);
    return runner->pointers ? is_aligned(p, out->address) : !offset;
}

/* Whether an array's memory came from Device.pinned, whose copies Python waits for. */
static int is_pinned(PyObject *array) {
    PyObject *base = PyObject_GetAttr(array, name_base);
    while (base && PyObject_TypeCheck(base, ndarray_type)) Py_SETREF(base, PyObject_GetAttr(base, name_base));
    int pinned = !base || Py_IS_TYPE(base, export_type);
    Py_XDECREF(base);
    return pinned;
}

static int read_numpy(Parameter *p, PyObject *library, PyObject *array, anydev_buffer *out) {
    Py_buffer view;
    if (is_pinned(array) || PyObject_GetBuffer(array, &view, PyBUF_SIMPLE) < 0) return 0;
    *out = (anydev_buffer){(uintptr_t)view.buf, view.len};
    int ok = !(view.readonly && p->writable);
    PyBuffer_Release(&view);
    PyObject *dtype = ok ? PyObject_GetAttr(array, name_dtype) : NULL;
    ok = dtype && takes(p, library, dtype, out->nbytes);
    Py_XDECREF(dtype);
    return ok;
}

static int read_through_table(const Runner *runner, Parameter *p, PyObject *library, const ExchangeTable *table,
                              PyObject *array, anydev_buffer *out) {
    Managed *tensor;
    if (table->export(array, &tensor)) return 0;
    int ok = tensor->major == 1 && tensor->data && !(tensor->flags & DLPACK_READ_ONLY && p->writable) &&
             tensor->device_type == runner->device_type && tensor->device_id == runner->device_id;
    int64_t count = 1;
    for (int axis = ok ? tensor->ndim - 1 : -1; axis >= 0; count *= tensor->shape[axis--]) {
        if (tensor->strides && tensor->shape[axis] != 1 && tensor->strides[axis] != count) ok = 0;
    }
    PyObject *dtype = ok ? PyLong_FromLongLong((int64_t)tensor->code << 24 | tensor->bits << 16 | tensor->lanes) : NULL;
    if (ok) *out = (anydev_buffer){(uintptr_t)tensor->data + tensor->byte_offset, count * (tensor->bits / 8)};
    if (tensor->deleter) tensor->deleter(tensor); /* the caller holds the array */
    ok = dtype && takes(p, library, dtype, out->nbytes);
    Py_XDECREF(dtype);
    return ok;
}

static int read_through_function(const Runner *runner, Parameter *p, PyObject *library, PyObject *array,
                                 anydev_buffer *out) {
    PyObject *facts = PyObject_CallOneArg(PyTuple_GET_ITEM(library, LIBRARY_READ), array), *dtype;
    unsigned long long address, nbytes;
    int contiguous, device_id;
    int ok = facts && PyArg_ParseTuple(facts, "KKOpi", &address, &nbytes, &dtype, &contiguous, &device_id) &&
             address && contiguous && device_id == runner->device_id && takes(p, library, dtype, nbytes);
    if (ok) *out = (anydev_buffer){address, nbytes};
    Py_XDECREF(facts);
    return ok;
}

static int is_flawless(PyObject *library, PyObject *array) {
    PyObject *flaws = PyTuple_GET_ITEM(library, LIBRARY_FLAWS), *test;
    for (Py_ssize_t next = 0; PyDict_Next(flaws, &next, &test, NULL);) {
        PyObject *answer = PyObject_CallOneArg(test, array);
        Py_XDECREF(answer);
        if (answer != Py_False) return 0;
    }
    return 1;
}

/* Notes a library's current stream in the call. Fails if another library's was a different one. */
static int join_stream(const Runner *runner, PyObject *library, const ExchangeTable *table, Call *call) {
    void *stream = NULL;
    if (library == call->library) return 1;
    if (table) {
        if (table->current_stream(runner->device_type, runner->device_id, &stream)) return 0;
    } else {
        PyObject *answer = PyObject_CallFunction(PyTuple_GET_ITEM(library, LIBRARY_STREAM), "ii", runner->device_type,
                                                 runner->device_id);
        if (answer) stream = PyLong_AsVoidPtr(answer);
        Py_XDECREF(answer);
        if (PyErr_Occurred()) return 0;
    }
    unsigned long long number = stream ? (uintptr_t)stream : (unsigned long long)runner->default_stream;
    if (call->library && call->stream != number) return 0;
    Py_XSETREF(call->library, Py_NewRef(library));
    call->stream = number;
    return 1;
}

static int read_array(const Runner *runner, Parameter *p, PyObject *library, PyObject *array, Call *call,
                      anydev_buffer *out) {
    if (Py_IS_TYPE(array, ndarray_type)) return runner->host_memory && read_numpy(p, library, array, out);
    const ExchangeTable *table = PyLong_AsVoidPtr(PyTuple_GET_ITEM(library, LIBRARY_TABLE));
    if (!is_flawless(library, array)) return 0;
    if (!(table ? read_through_table(runner, p, library, table, array, out)
                : read_through_function(runner, p, library, array, out)))
        return 0;
    if (runner->device_type == DLPACK_CPU) return 1;
    return runner->default_stream >= 0 && join_stream(runner, library, table, call);
}

/* Reads the argument for the pointer that is parameter `index`. */
static int read_pointer(const Runner *runner, Parameter *p, int index, PyObject *value, Call *call) {
    anydev_buffer *out = call->items[index];
    if (Py_IS_TYPE(value, buffer_type)) {
        call->buffers |= (uint64_t)1 << index;
        return check_buffer(runner, p, value);
    }
    if (value == Py_None) return memset(out, 0, sizeof *out), 1;
    if ((PyObject *)Py_TYPE(value) != p->array_type) {
        PyObject *found = PyObject_CallOneArg(runner->library_of, (PyObject *)Py_TYPE(value));
        if (!found) return 0;
        PyObject *old[] = {p->array_type, p->library};
        p->array_type = Py_NewRef(Py_TYPE(value)), p->library = found;
        for (int i = 0; i < 2; i++) Py_XDECREF(old[i]);
        if ((PyObject *)Py_TYPE(value) != p->array_type) return 0; /* a finalizer let another thread in */
    }
    if (p->library == Py_None) return 0;
    PyObject *library = Py_NewRef(p->library);
    int ok = read_array(runner, p, library, value, call, out) && is_aligned(p, out->address);
    Py_DECREF(library);
    *(Py_IS_TYPE(value, ndarray_type) ? &call->numpy_arrays : &call->foreign_arrays) |= (uint64_t)1 << index;
    return ok;
}

/* Whether two of some parameters, one of them writable, may share bytes. */
static int overlap(const Plan *plan, const Call *call, uint64_t which) {
    for (int i = 0; i < plan->count; i++) {
        for (int j = 0; j < i && which >> i & 1; j++) {
            const anydev_buffer *a = call->items[i], *b = call->items[j];
            if (!(which >> j & 1) || !(plan->parameters[i].writable || plan->parameters[j].writable)) continue;
            if (a->address == b->address) return 1;
            if (plan->runner->pointers && a->address < b->address + b->nbytes && b->address < a->address + a->nbytes)
                return 1;
        }
    }
    return 0;
}
