/* The C launcher: checks and packs the common kinds of call, then runs the backend's C
 * function. It never refuses anything. A call that it does not recognise goes to Kernel._launch,
 * so the rules and their messages exist once, in Python.
 *
 * It reads and writes the __slots__ of the core's Python classes directly; see lifetime.py. */
#include "slots.h"

#include <stdint.h>
#include <string.h>

enum { MAX_PARAMETERS = 64, ARENA_BYTES = 4096, ITEM_ALIGNMENT = 16, SHAPES = 8 };
enum { SIZE, COVER, GRID, BLOCK, SHARED, STREAM, KEYWORDS };
enum { FAST_PATH_OFF, FAST_PATH_CALLS };

typedef int (*launch_function)(void *context, void *stream, const uint64_t *shape, void **args);

static PyObject *keyword_names[KEYWORDS], *name_launch, *name_mark_used, *zero;

static size_t padded(size_t bytes) { return (bytes + ITEM_ALIGNMENT - 1) & ~(size_t)(ITEM_ALIGNMENT - 1); }

/* Whether Lease.prepare_for would have nothing to do. */
static int ready_for(PyObject *resource, PyObject *queue) {
    return SLOT(resource, resource_queue) == queue || PyTuple_GET_SIZE(SLOT(resource, resource_ready)) == 0;
}

/* Notes queued work in Resource.unmarked, where Python could not mark it. Keeps the error that is set. */
static int leave_open(PyObject *resource, PyObject *queue) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    SET_SLOT(queue, queue_used, SLOT(queue, queue_epoch));
    PyObject *item = PyTuple_Pack(1, queue);
    if (item) PyDict_SetItem(SLOT(resource, resource_unmarked), queue, item);
    Py_XDECREF(item);
    PyErr_Restore(type, error, traceback);
    return -1;
}

/* Resource.mark_used, which is only needed itself when the resource moves to another stream. Ctrl-C may end
 * that, so the work is noted even if this fails, or is called with an error set. */
static int mark_used(PyObject *resource, PyObject *queue) {
    if (SLOT(resource, resource_queue) != queue) {
        PyObject *result = PyErr_Occurred() ? NULL : PyObject_CallMethodOneArg(resource, name_mark_used, queue);
        Py_XDECREF(result);
        return result ? 0 : leave_open(resource, queue);
    }
    SET_SLOT(resource, resource_epoch, SLOT(queue, queue_epoch));
    SET_SLOT(queue, queue_used, SLOT(queue, queue_epoch));
    return 0;
}

/* The address of Guard.fast_path_state. The caller keeps the context, and so the array, alive. */
static int64_t *state_address(PyObject *state) {
    Py_buffer view;
    if (PyObject_GetBuffer(state, &view, PyBUF_WRITABLE) < 0) return NULL;
    int64_t *address = view.buf;
    PyBuffer_Release(&view);
    return address;
}

/* Launcher */

typedef struct {
    int kind;           /* 'p'ointer, 'i', 'u', 'f', or any other 'v'alue */
    Py_ssize_t size;    /* a value's size, or a pointer's alignment */
    size_t place;       /* its offset in the arena */
    PyObject *consult;  /* packs a value, or gives a dtype's granule; borrowed from `rules` */
    PyObject *dtype;    /* the dtype that this pointer took last */
    uint64_t granule;
} Parameter;

typedef struct {
    int64_t key[10];    /* the mode, then count and extents of the shape and the block, then shared */
    uint64_t shape[8];
} Shape;

typedef struct {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    launch_function function;
    void *function_context;
    int64_t *state;
    PyObject *plan;     /* the arguments of _arm, which own the borrowed references below */
    PyObject *context, *default_queue, *module, *resolve;
    int pointers, count, next_shape;
    size_t dims_place;
    Parameter parameters[MAX_PARAMETERS];
    Shape shapes[SHAPES];
} Launcher;

/* Reads an int or a tuple of up to three as a count and three extents. */
static int read_extents(PyObject *value, int64_t *key) {
    int is_tuple = PyTuple_CheckExact(value);
    key[0] = is_tuple ? PyTuple_GET_SIZE(value) : 1;
    if (key[0] < 1 || key[0] > 3) return 0;
    for (int axis = 0; axis < key[0]; axis++) {
        PyObject *item = is_tuple ? PyTuple_GET_ITEM(value, axis) : value;
        int overflow;
        if (!PyLong_CheckExact(item)) return 0;
        key[1 + axis] = PyLong_AsLongLongAndOverflow(item, &overflow);
        if (overflow) return 0;
    }
    return 1;
}

/* Python works each shape out; this only remembers its answers. */
static int find_shape(Launcher *self, PyObject **given, uint64_t *shape) {
    int64_t key[10] = {0}, shared[4];
    for (int mode = SIZE; mode <= GRID; mode++) {
        if (given[mode] == Py_None) continue;
        if (key[0] || !read_extents(given[mode], key + 1)) return 0;
        key[0] = mode + 1;
    }
    if (!key[0] || (given[BLOCK] != Py_None && !read_extents(given[BLOCK], key + 5))) return 0;
    if (!PyLong_CheckExact(given[SHARED]) || !read_extents(given[SHARED], shared)) return 0;
    key[9] = shared[1];
    for (int i = 0; i < SHAPES; i++) {
        if (memcmp(self->shapes[i].key, key, sizeof key) == 0) {
            memcpy(shape, self->shapes[i].shape, sizeof self->shapes[i].shape);
            return 1;
        }
    }
    PyObject *answer = PyObject_Vectorcall(self->resolve, given, STREAM, NULL);
    unsigned long long s[8];
    int ok = answer && PyArg_ParseTuple(answer, "(KKK)(KKK)KK", s, s + 1, s + 2, s + 3, s + 4, s + 5, s + 6, s + 7);
    Py_XDECREF(answer);
    if (!ok || !s[0] || !s[1] || !s[2]) return 0;
    Shape *entry = &self->shapes[self->next_shape++ % SHAPES];
    self->next_shape %= SHAPES;
    memcpy(entry->key, key, sizeof key);
    for (int i = 0; i < 8; i++) shape[i] = entry->shape[i] = s[i];
    return 1;
}

static int pack_integer(const Parameter *p, PyObject *value, char *out) {
    if (!PyLong_CheckExact(value) && !PyObject_TypeCheck(value, numpy_integer)) return 0;
    int overflow, bits = 8 * (int)p->size - (p->kind == 'i');
    int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);
    int64_t high = bits >= 63 ? INT64_MAX : ((int64_t)1 << bits) - 1;
    if (overflow || number > high || number < (p->kind == 'i' ? -high - 1 : 0)) return 0;
    if (number == -1 && PyErr_Occurred()) return 0;
    memcpy(out, &number, sizeof number); /* little-endian, as in packing.py */
    return 1;
}

/* Rounds with integers, since a cast would follow the thread's floating-point mode. */
static int pack_float(const Parameter *p, PyObject *value, char *out) {
    if (Py_IS_TYPE(value, numpy_float32)) {
        if (p->size == sizeof(float)) memcpy(out, (char *)value + sizeof(PyObject), sizeof(float));
        return p->size == sizeof(float);
    }
    if (!PyFloat_Check(value) && !PyLong_CheckExact(value)) return 0;
    double number = PyFloat_AsDouble(value);
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    if (!PyFloat_Check(value) && PyErr_Occurred()) return 0;
    if (p->size == sizeof bits) return memcpy(out, &bits, sizeof bits), 1;
    uint64_t size = bits << 1 >> 1, exponent = size >> 52;
    uint32_t narrow = (uint32_t)(bits >> 63) << 31;
    if (size == (uint64_t)2047 << 52) narrow |= 0x7f800000; /* infinity */
    else if (exponent > 1023 - 127 && exponent < 1023 + 127)
        narrow |= (size - ((uint64_t)(1023 - 127) << 52) + (1 << 28) - 1 + (size >> 29 & 1)) >> 29;
    else if (size) return 0; /* NaN, or near either end of the range */
    return memcpy(out, &narrow, sizeof narrow), 1;
}

static int pack_value(const Parameter *p, PyObject *value, char *out) {
    if (p->kind == 'f' ? pack_float(p, value, out) : p->kind != 'v' && pack_integer(p, value, out)) return 1;
    if (PyErr_Occurred()) return 0;
    PyObject *data = PyObject_CallOneArg(p->consult, value);
    int ok = data && PyBytes_Check(data) && PyBytes_GET_SIZE(data) == p->size;
    if (ok) memcpy(out, PyBytes_AS_STRING(data), p->size);
    Py_XDECREF(data);
    return ok;
}

/* Checks a buffer's type and length. This may run Python code, unlike take_buffer. */
static int check_buffer(Launcher *self, Parameter *p, PyObject *buffer) {
    if (buffer == Py_None) return 1;
    if (!Py_IS_TYPE(buffer, buffer_type)) return 0;
    PyObject *layout = SLOT(buffer, buffer__layout), *dtype = SLOT(layout, layout_launchable_dtype);
    if (SLOT(layout, layout_context) != self->context || dtype == Py_None) return 0;
    uint64_t granule = p->granule, nbytes = WORD(layout, layout_nbytes);
    if (dtype != p->dtype) {
        PyObject *answer = PyObject_CallOneArg(p->consult, dtype);
        if (!answer) return 0;
        p->granule = granule = PyLong_AsUnsignedLongLongMask(answer);
        Py_XSETREF(p->dtype, Py_NewRef(dtype));
        Py_DECREF(answer);
    }
    return granule && nbytes && nbytes % granule == 0;
}

/* Packs a buffer that is ready for this queue, and returns its lease, borrowed. */
static PyObject *take_buffer(Launcher *self, const Parameter *p, PyObject *buffer, PyObject *queue, uint64_t *out) {
    PyObject *layout = SLOT(buffer, buffer__layout), *root = SLOT(buffer, buffer__root);
    PyObject *lease = SLOT(root == Py_None ? buffer : root, buffer__lease);
    if (lease == Py_None) return NULL;
    PyObject *resource = SLOT(lease, lease_resource);
    uint64_t offset = WORD(layout, layout_offset);
    out[0] = WORD(resource, resource_raw_handle) + offset;
    out[1] = WORD(layout, layout_nbytes);
    if (self->pointers ? out[0] % p->size : offset) return NULL;
    if (!ready_for(resource, queue)) return NULL;
    SET_SLOT(lease, lease_exchange, Py_None);
    return lease;
}

static int read_keywords(PyObject *const *values, PyObject *names, PyObject **given) {
    for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); i++) {
        int keyword = 0;
        while (keyword < KEYWORDS && keyword_names[keyword] != PyTuple_GET_ITEM(names, i)) keyword++;
        if (keyword == KEYWORDS) return 0;
        given[keyword] = values[i];
    }
    return 1;
}

/* Returns 1 once the launch is queued, 0 if nothing was (perhaps with an error set), or -1. */
static int try_launch(Launcher *self, PyObject *const *args, PyObject *names) {
    PyObject *given[KEYWORDS] = {Py_None, Py_None, Py_None, Py_None, zero, Py_None};
    uint64_t shape[8];
    if (!read_keywords(args + self->count, names, given) || !find_shape(self, given, shape)) return 0;
    PyObject *stream = given[STREAM];
    if (stream != Py_None && (!Py_IS_TYPE(stream, stream_type) || SLOT(stream, stream__context) != self->context))
        return 0;
    PyObject *queue = stream == Py_None ? self->default_queue : SLOT(stream, stream__queue);

    _Alignas(ITEM_ALIGNMENT) char arena[ARENA_BYTES];
    void *items[MAX_PARAMETERS + 1];
    for (int i = 0; i < self->count; i++) {
        Parameter *p = &self->parameters[i];
        items[i] = arena + p->place;
        if (!(p->kind == 'p' ? check_buffer(self, p, args[i]) : pack_value(p, args[i], items[i]))) return 0;
    }
    items[self->count] = memcpy(arena + self->dims_place, &shape[6], sizeof shape[6]);

    /* No Python code runs from here to the call, so nothing can be freed or released meanwhile. */
    if (!self->plan || self->state[FAST_PATH_OFF]) return 0;
    PyObject *leases[MAX_PARAMETERS + 1] = {self->module};
    int held = 1;
    for (int i = 0; i < self->count; i++) {
        if (self->parameters[i].kind != 'p') continue;
        if (args[i] == Py_None) memset(items[i], 0, 2 * sizeof(uint64_t));
        else if (!(leases[held++] = take_buffer(self, &self->parameters[i], args[i], queue, items[i]))) return 0;
    }
    for (int i = 0; i < held; i++) Py_INCREF(leases[i]);
    void *word = (void *)(uintptr_t)WORD(queue, queue_raw_handle);
    int failed, status;
    self->state[FAST_PATH_CALLS]++;
    Py_BEGIN_ALLOW_THREADS
    failed = self->function(self->function_context, word, shape, items);
    Py_END_ALLOW_THREADS
    status = !failed;
    for (int i = 0; i < held && !failed; i++) {
        if (mark_used(SLOT(leases[i], lease_resource), queue) < 0) status = -1;
    }
    self->state[FAST_PATH_CALLS]--;
    for (int i = 0; i < held; i++) Py_DECREF(leases[i]);
    return status;
}

static PyObject *launcher_call(PyObject *object, PyObject *const *args, size_t flags, PyObject *names) {
    Launcher *self = (Launcher *)object;
    if (self->plan && !self->state[FAST_PATH_OFF] && PyVectorcall_NARGS(flags) == self->count) {
        PyObject *plan = Py_NewRef(self->plan); /* another thread may unload the module */
        int status = try_launch(self, args, names);
        Py_DECREF(plan);
        if (status) return status > 0 ? Py_NewRef(Py_None) : NULL;
        if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return NULL; /* Ctrl-C */
        PyErr_Clear();
    }
    PyObject *method = PyObject_GetAttr(object, name_launch);
    PyObject *result = method ? PyObject_Vectorcall(method, args, flags, names) : NULL;
    Py_XDECREF(method);
    return result;
}

static PyObject *launcher_arm(PyObject *object, PyObject *plan) {
    Launcher *self = (Launcher *)object;
    unsigned long long function, context;
    PyObject *state, *rules;
    if (self->plan) Py_RETURN_NONE;
    if (!PyArg_ParseTuple(plan, "KKOOOOpOO!", &function, &context, &state, &self->context, &self->default_queue,
                          &self->module, &self->pointers, &self->resolve, &PyTuple_Type, &rules) ||
        !(self->state = state_address(state)))
        return NULL;
    if (PyTuple_GET_SIZE(rules) > MAX_PARAMETERS) Py_RETURN_NONE;
    self->function = (launch_function)(uintptr_t)function;
    self->function_context = (void *)(uintptr_t)context;
    self->count = (int)PyTuple_GET_SIZE(rules);
    self->dims_place = 0;
    for (int i = 0; i < self->count; i++) {
        Parameter *p = &self->parameters[i];
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(rules, i), "CnO", &p->kind, &p->size, &p->consult)) return NULL;
        p->place = self->dims_place;
        self->dims_place += p->kind == 'p' ? ITEM_ALIGNMENT : padded(p->size);
    }
    if (self->dims_place + ITEM_ALIGNMENT <= ARENA_BYTES) self->plan = Py_NewRef(plan);
    Py_RETURN_NONE;
}

static int launcher_clear(PyObject *object) {
    Launcher *self = (Launcher *)object;
    Py_CLEAR(self->plan);
    for (int i = 0; i < MAX_PARAMETERS; i++) Py_CLEAR(self->parameters[i].dtype);
    return 0;
}

static PyObject *launcher_disarm(PyObject *object, PyObject *unused) {
    launcher_clear(object);
    Py_RETURN_NONE;
}

static int launcher_traverse(PyObject *object, visitproc visit, void *arg) {
    Py_VISIT(((Launcher *)object)->plan);
    return 0;
}

static void launcher_dealloc(PyObject *object) {
    PyObject_GC_UnTrack(object);
    launcher_clear(object);
    Py_TYPE(object)->tp_free(object);
}

static PyObject *launcher_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    Launcher *self = (Launcher *)type->tp_alloc(type, 0);
    if (self) self->vectorcall = launcher_call;
    return (PyObject *)self;
}

static PyMethodDef launcher_methods[] = {
    {"_arm", launcher_arm, METH_VARARGS, NULL},
    {"_disarm", launcher_disarm, METH_NOARGS, NULL},
    {NULL},
};

static PyTypeObject launcher_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "anydev.speedups._launcher.Launcher",
    .tp_basicsize = sizeof(Launcher),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(Launcher, vectorcall),
    .tp_call = PyVectorcall_Call,
    .tp_new = launcher_new,
    .tp_dealloc = launcher_dealloc,
    .tp_traverse = launcher_traverse,
    .tp_clear = launcher_clear,
    .tp_methods = launcher_methods,
};

/* Replay of launches that were packed beforehand. Each is a capsule of this. */

typedef struct {
    launch_function function;
    void *context;
    uint64_t shape[8];
    void *items[]; /* followed by the bytes that they point at */
} Packed;

static void packed_free(PyObject *capsule) { PyMem_Free(PyCapsule_GetPointer(capsule, NULL)); }

/* pack(function, context, shape, items) */
static PyObject *pack(PyObject *module, PyObject *args) {
    unsigned long long function, context, s[8];
    PyObject *items;
    if (!PyArg_ParseTuple(args, "KK(KKKKKKKK)O!", &function, &context, s, s + 1, s + 2, s + 3, s + 4, s + 5, s + 6,
                          s + 7, &PyList_Type, &items))
        return NULL;
    Py_ssize_t count = PyList_GET_SIZE(items);
    size_t bytes = sizeof(Packed) + count * sizeof(void *) + ITEM_ALIGNMENT;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!PyBytes_Check(PyList_GET_ITEM(items, i))) return PyErr_Format(PyExc_TypeError, "items are bytes");
        bytes += padded(PyBytes_GET_SIZE(PyList_GET_ITEM(items, i)));
    }
    Packed *packed = PyMem_Malloc(bytes);
    if (!packed) return PyErr_NoMemory();
    packed->function = (launch_function)(uintptr_t)function;
    packed->context = (void *)(uintptr_t)context;
    for (int i = 0; i < 8; i++) packed->shape[i] = s[i];
    char *next = (char *)padded((size_t)&packed->items[count]);
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *item = PyList_GET_ITEM(items, i);
        packed->items[i] = memcpy(next, PyBytes_AS_STRING(item), PyBytes_GET_SIZE(item));
        next += padded(PyBytes_GET_SIZE(item));
    }
    PyObject *capsule = PyCapsule_New(packed, NULL, packed_free);
    if (!capsule) PyMem_Free(packed);
    return capsule;
}

/* replay(steps, resources, state, queue) returns how many steps it queued. */
static PyObject *replay(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    if (count != 4 || !PyTuple_Check(args[0]) || !PyTuple_Check(args[1]))
        return PyErr_Format(PyExc_TypeError, "replay(steps, resources, state, queue)");
    PyObject *steps = args[0], *resources = args[1], *queue = args[3];
    int64_t *state = state_address(args[2]);
    if (!state) return NULL;
    if (state[FAST_PATH_OFF]) return Py_NewRef(zero);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(resources); i++) {
        if (!ready_for(PyTuple_GET_ITEM(resources, i), queue)) return Py_NewRef(zero);
    }
    void *word = (void *)(uintptr_t)WORD(queue, queue_raw_handle);
    Py_ssize_t done = 0;
    int failed = 0;
    state[FAST_PATH_CALLS]++;
    while (done < PyTuple_GET_SIZE(steps) && !failed && PyErr_CheckSignals() == 0) {
        Packed *step = PyCapsule_GetPointer(PyTuple_GET_ITEM(steps, done), NULL);
        Py_BEGIN_ALLOW_THREADS
        failed = step->function(step->context, word, step->shape, step->items);
        Py_END_ALLOW_THREADS
        done += !failed;
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(resources); i++) mark_used(PyTuple_GET_ITEM(resources, i), queue);
    state[FAST_PATH_CALLS]--;
    return PyErr_Occurred() ? NULL : PyLong_FromSsize_t(done);
}

static PyMethodDef functions[] = {
    {"setup", setup, METH_O, NULL},
    {"pack", pack, METH_VARARGS, NULL},
    {"replay", (PyCFunction)(void (*)(void))replay, METH_FASTCALL, NULL},
    {NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "anydev.speedups._launcher", NULL, -1, functions};

PyMODINIT_FUNC PyInit__launcher(void) {
    const char *keywords[KEYWORDS] = {"size", "cover", "grid", "block", "shared", "stream"};
    for (int i = 0; i < KEYWORDS; i++) {
        if (!(keyword_names[i] = PyUnicode_InternFromString(keywords[i]))) return NULL;
    }
    name_launch = PyUnicode_InternFromString("_launch");
    name_mark_used = PyUnicode_InternFromString("mark_used");
    zero = PyLong_FromLong(0);
    PyObject *module = name_launch && name_mark_used && zero ? PyModule_Create(&definition) : NULL;
    if (module && PyModule_AddType(module, &launcher_type) < 0) Py_CLEAR(module);
    return module;
}
